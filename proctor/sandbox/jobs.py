"""What goes into a sandbox and what comes out, and their form as bytes.

Nothing that comes out is trusted: a sample may have written any of it.
"""

import itertools
import json
import math
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from proctor.sandbox.guest import watching, wire

# Of a program's output. One that has no files fetched from it may have twice as much.
MAX_ANSWER_BYTES = wire.MAX_ANSWER_BYTES
# How the guest rewrites Python tests, and the name under which it reports what a call returned.
watched, RETURNED = watching.watched, watching.NAME
_MOST_SEEN_BYTES = 16 << 10
_MOST_SHARING = 40  # Each has a pair of sockets open from the start.


class SandboxDied(Exception):
    """The sandbox ended, or answered nonsense. The sample that was running may be the cause."""


class Mode(IntEnum):
    """What the supervisor is to do with a job."""

    STANDARD = wire.STANDARD  # Run Python code and its tests in one process.
    STRICT = wire.STRICT  # Run them in a process each.
    COMPILE = wire.COMPILE  # Compile the jobs of another batch, and run none of them.
    COMPILE_TESTS = wire.COMPILE_TESTS
    PRODUCE = wire.PRODUCE  # Run Python code, and report the text that it leaves in `result`.
    COMMANDS = wire.COMMANDS  # Compile and run a file that holds its own tests.
    SCRIPT = wire.SCRIPT  # Run a whole program on each of some inputs.


class Ending(IntEnum):
    """How a process ended, as the supervisor saw it. A sample cannot forge this."""

    REPORTED = wire.REPORTED
    EXITED = wire.EXITED
    SIGNALLED = wire.SIGNALLED
    OUT_OF_TIME = wire.OUT_OF_TIME
    TOO_MANY_THREADS = wire.TOO_MANY_THREADS
    TOO_MUCH_SCRATCH = wire.TOO_MUCH_SCRATCH
    COMPILED_TOO_LONG = wire.COMPILED_TOO_LONG
    ENDLESS = wire.ENDLESS
    STARVED = wire.STARVED
    DISK_FULL = wire.DISK_FULL
    JAIL_FAILED = wire.JAIL_FAILED

    @property
    def was_stopped(self) -> bool:
        """Whether the supervisor ended it, as against its ending by itself."""
        return self not in (Ending.REPORTED, Ending.EXITED, Ending.SIGNALLED)


class Finding(IntEnum):
    """What the process that ran the tests says of them."""

    NONE = 0
    PASSED = wire.PASSED
    CHECK_FAILED = wire.CHECK_FAILED
    NOT_COMPILED = wire.NOT_COMPILED
    RAISED = wire.RAISED
    EXHAUSTED = wire.EXHAUSTED
    CALLED_EXIT = wire.CALLED_EXIT
    NOT_PLAIN = wire.NOT_PLAIN
    INAPPLICABLE = wire.INAPPLICABLE
    PRODUCED = wire.PRODUCED

    @classmethod
    def _missing_(cls, value: object) -> "Finding":
        return cls.NONE


# What a sample may say of itself.
_OWN_FAILURES = (
    *(Finding.NOT_COMPILED, Finding.RAISED, Finding.EXHAUSTED),
    *(Finding.CALLED_EXIT, Finding.NOT_PLAIN),
)


class StepKind(IntEnum):
    COMPILED = wire.COMPILED
    RAN = wire.RAN
    FETCHED = wire.FETCHED


class Job(NamedTuple):
    mode: Mode
    seconds: float
    seed: int
    code: str
    tests: str
    prompt: str = ""  # For a script, its inputs. For code that produces, its `program`.
    entry_point: str = ""
    prelude: str = ""  # Code that runs before the program, and takes none of its lines.
    prover: str = ""  # Code that looks for an endless loop, if the job is slow to end.
    may_share_tester: bool = False  # Its tests keep no state from one sample to the next.
    bytecode: bytes = b""
    tests_bytecode: bytes = b""
    # The rest is for the host alone.
    longest: float = 0  # Seconds, where the job has steps beside its run.
    shows_tests: bool = True  # Whether a line of `tests` means anything to a user.

    @property
    def users_code(self) -> tuple[str, ...]:
        """The sample's, and that of its tests."""
        has_a_driver = self.mode is Mode.PRODUCE and self.prompt
        return (self.prompt if has_a_driver else self.code, self.tests, self.prelude)


class Outcome(NamedTuple):
    ending: Ending
    status: int
    seconds: float
    finding: Finding = Finding.NONE
    test_line: int = 0
    program_line: int = 0
    name: bytes = b""
    body: bytes = b""
    seen: bytes = b""

    @property
    def values(self) -> dict[str, str]:
        """Those that failed tests had seen, as texts by name."""
        texts = self.seen.decode("utf-8", "replace").split("\0")
        return dict(zip(texts[::2], texts[1::2], strict=False))

    @property
    def message(self) -> str:
        return self.body[: 4 * wire.MAX_MESSAGE_CHARS].decode("utf-8", "replace")


class Step(NamedTuple):
    """A script's compiling, one of its runs, or a file fetched from it."""

    kind: StepKind
    ending: Ending
    status: int
    seconds: float
    size: int  # Of the output, before it was cut.
    output: bytes  # Its stdout, or the file's content.
    errors: bytes  # Its stderr, or the file's path.

    @property
    def is_cut(self) -> bool:
        return self.size > len(self.output)

    @property
    def succeeded(self) -> bool:
        return (self.ending, self.status) == (Ending.EXITED, 0)


def encode_batch(jobs: Sequence[Job], budget: float) -> bytes:
    headers = [wire.BATCH.pack(len(jobs), budget)]
    parts: list[bytes] = []
    places: dict[str | bytes, tuple[int, int]] = {}
    end = wire.BATCH.size + len(jobs) * wire.JOB.size
    for job, sharing in zip(jobs, _sharing_a_tester(jobs), strict=True):
        spans: list[int] = []
        texts = (job.code, job.prompt, job.entry_point, job.tests)
        for part in (*texts, job.bytecode or "", job.tests_bytecode or "", job.prover, job.prelude):
            if part not in places:
                data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
                places[part] = (end, len(data))
                parts.append(data)
                end += len(data)
            spans += places[part]
        headers.append(wire.JOB.pack(job.mode, job.seed, job.seconds, *spans, sharing))
    return b"".join([*headers, *parts])


def _sharing_a_tester(jobs: Sequence[Job]) -> Iterator[int]:
    """For each job, how many in a row have the same tests, counting from it."""

    def tester_of(job: Job) -> object:
        shares = job.mode is Mode.STRICT and job.may_share_tester
        return (job.tests, job.prompt, job.entry_point, job.seed) if shares else object()

    for _, row in itertools.groupby(jobs, tester_of):
        yield from (min(left, _MOST_SHARING) for left in range(len(list(row)), 0, -1))


def decode_outcomes(frame: bytes, jobs: int) -> list[Outcome]:
    """The outcomes of the first one or more of `jobs` jobs."""
    outcomes: list[Outcome] = []
    position = 0
    while position < len(frame) or not outcomes:
        try:
            ending, status, seconds, size = wire.OUTCOME.unpack_from(frame, position)
        except struct.error:
            raise SandboxDied("its answer was cut short") from None
        start = position + wire.OUTCOME.size
        position = start + size
        sane = ending <= wire.JAIL_FAILED and 0 <= seconds < math.inf
        if not sane or position > len(frame) or len(outcomes) == jobs:
            raise SandboxDied("its answer made no sense")
        report = frame[start:position]
        if ending != wire.REPORTED or size < wire.REPORT.size:
            outcomes.append(Outcome(Ending(ending), status, seconds, body=report))
            continue
        finding, test_line, program_line, name_size, body_size, _ = wire.REPORT.unpack_from(report)
        lines = (test_line, program_line)
        name_end = wire.REPORT.size + name_size
        body_end = name_end + body_size
        name, body = report[wire.REPORT.size : name_end][:200], report[name_end:body_end]
        seen = report[body_end : body_end + _MOST_SEEN_BYTES]
        outcomes.append(
            Outcome(Ending.REPORTED, status, seconds, Finding(finding), *lines, name, body, seen)
        )
    return outcomes


def decode_steps(body: bytes) -> list[Step]:
    steps, position = [], 0
    while position < len(body):
        try:
            kind, ending, status, seconds, size, *kept = wire.STEP.unpack_from(body, position)
        except struct.error:
            raise SandboxDied("its answer was cut short") from None
        start = position + wire.STEP.size
        middle, position = start + kept[0], start + sum(kept)
        is_known = kind <= wire.FETCHED and ending <= wire.JAIL_FAILED
        if not is_known or position > len(body) or not 0 <= seconds < math.inf:
            raise SandboxDied("its answer made no sense")
        output, errors = body[start:middle], body[middle:position]
        steps.append(Step(StepKind(kind), Ending(ending), status, seconds, size, output, errors))
    return steps


def decode_answers(step: Step, most: int) -> list[bytes | Outcome]:
    """Of a process that answers calls: each value as JSON, or the report of a failure.

    A last line that is not whole is left out.
    """
    return list(map(_decode_answer, step.output.split(b"\n", most)[:-1]))


def _decode_answer(line: bytes) -> bytes | Outcome:
    if line.startswith(wire.RETURNED):
        return line[1:]
    try:
        number, _, program_line, name, message = json.loads(line[1 : 16 * wire.MAX_MESSAGE_CHARS])
        finding, texts = Finding(number), (name.encode()[:200], message.encode())
        if finding in _OWN_FAILURES and type(program_line) is int:
            return Outcome(Ending.REPORTED, 0, 0.0, finding, 0, program_line, *texts)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    return Outcome(Ending.REPORTED, 0, 0.0, Finding.RAISED, body=b"It garbled its answer")
