"""Has a sandbox compile a batch's Python before it runs any of it: see `guest/python/bytecode.py`.

Bytecode is opaque to the host. Only the sandbox that made it ever loads it.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from proctor.model import SEED
from proctor.sandbox.jobs import (
    CompileJob,
    Finding,
    Job,
    Outcome,
    StrictJob,
    TestsJob,
    decode_outcomes,
)

_MAX_KEPT_BYTES, _MAX_COUNTED_TESTS = 32 << 20, 50_000
# Compiling apart costs a fork, which pays only for several programs, or tests that are used again.
_WORTH_A_FORK = 3
# A larger program would be spared the megabytes that compiling it leaves in its own process.
_MOST_PROGRAM_CHARS = 6 << 10
_MOST_TESTS_CHARS, _MOST_CHARS_TOGETHER = 32 << 10, 512 << 10
# A program that takes the compiler longer costs its batch this, and the batch is run from source.
_SECONDS_TOGETHER = 0.5
_SECONDS_FOR_TESTS = 10.0

Send = Callable[[Sequence[Job], float], list[Outcome]]


class Precompiler:
    """One sandbox's. It keeps the bytecode of tests, which is empty where they cannot have any."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._tests: dict[str, bytes] = {}
        self._uses: Counter[int] = Counter()

    def prepare(self, jobs: Sequence[Job]) -> list[Job | Outcome]:
        """Each job with the bytecode that it can have; or its outcome, if it does not compile."""
        python = {n: job for n, job in enumerate(jobs) if isinstance(job, TestsJob)}
        self._count_uses(list(map(_tests_of, python.values())))
        programs = self._compile_together(_first_small(python))
        for tests in self._not_kept(list(map(_tests_of, python.values()))):
            if self._uses[hash(tests)] >= _WORTH_A_FORK:
                outcomes = self._compile(CompileJob(_SECONDS_FOR_TESTS, SEED, [tests]))
                self._tests[tests] = outcomes[0].body if outcomes else b""

        prepared: list[Job | Outcome] = list(jobs)
        for n, job in python.items():
            outcome = programs.get(n)
            if outcome and outcome.finding is Finding.NOT_COMPILED:
                prepared[n] = outcome
            else:
                prepared[n] = job._replace(
                    bytecode=outcome.body if outcome else b"",
                    tests_bytecode=self._tests.get(_tests_of(job), b""),
                )
        return prepared

    def _count_uses(self, used: list[str]) -> None:
        kept_bytes = sum(map(len, self._tests)) + sum(map(len, self._tests.values()))
        if len(self._uses) > _MAX_COUNTED_TESTS or kept_bytes > _MAX_KEPT_BYTES:
            self._tests.clear()
            self._uses.clear()
        self._uses.update(map(hash, used))

    def _not_kept(self, used: list[str]) -> list[str]:
        return [tests for tests in dict.fromkeys(used) if tests not in self._tests]

    def _compile_together(self, jobs: dict[int, TestsJob]) -> dict[int, Outcome]:
        """Keeps their tests' bytecode, and gives what became of their programs."""
        if len(jobs) < _WORTH_A_FORK:
            return {}
        new_tests = self._not_kept(list(map(_tests_of, jobs.values())))
        programs = [
            (one.program, one.tests, one.seconds, isinstance(one, StrictJob))
            for one in jobs.values()
        ]
        outcomes = self._compile(CompileJob(_SECONDS_TOGETHER, SEED, new_tests, programs))
        self._tests.update(zip(new_tests, (one.body for one in outcomes), strict=False))
        return dict(zip(jobs, outcomes[len(new_tests) :], strict=False))

    def _compile(self, job: CompileJob) -> list[Outcome]:
        """Of the first ones. There are none if the compiler crashed, or ran out of time."""
        (outcome,) = self._send([job], 0)
        if outcome.finding is not Finding.PRODUCED:
            return []
        return decode_outcomes(outcome.body, len(job.tests) + len(job.programs))


def _tests_of(job: TestsJob) -> str:
    """A suite's runner compiles the suite in its own way."""
    return job.driver or job.tests if isinstance(job, StrictJob) else job.tests


def _first_small(jobs: dict[int, TestsJob]) -> dict[int, TestsJob]:
    small, chars = {}, 0
    for n, job in jobs.items():
        size = len(job.program) + len(job.tests)
        is_small = len(job.program) <= _MOST_PROGRAM_CHARS and len(job.tests) <= _MOST_TESTS_CHARS
        if is_small and chars + size <= _MOST_CHARS_TOGETHER:
            small[n] = job
            chars += size
    return small
