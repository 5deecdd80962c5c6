"""Runs whole programs, and grades them by what they print."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from proctor.errors import Unavailable, shown
from proctor.grading.grader import KILLER, Grader
from proctor.grading.verdicts import verdict_of
from proctor.languages import commands, scripts
from proctor.languages.scripts import Script
from proctor.model import Status, Terms, Verdict
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import Job, Outcome, SandboxDied, Step, decode_steps

_SPARE_BYTES = 64 << 10
_PYTHON_SYNTAX = ("SyntaxError", "IndentationError", "TabError")
_PYTHON_LIMITS = re.compile(r"MemoryError|BlockingIOError|OSError: \[Errno (?:12|24|27|28)\]")


class Ran(NamedTuple):
    job: Job
    steps: list[Step] | None  # None if it kept bringing down its sandbox.


class Case(NamedTuple):
    stdin: str
    stdout: str

    @property
    def room(self) -> int:
        """How much output is kept: ample for the answer with other line ends and spaces."""
        size = len(self.stdout.encode("utf-8", "surrogatepass"))
        return min(3 * size + _SPARE_BYTES, wire.MAX_ANSWER_BYTES)


class ScriptRunner:
    """Its methods answer for as many as `budget` seconds allow, and raise for our faults."""

    def __init__(self, grader: Grader, terms: Terms, language: str) -> None:
        self._grader, self._terms, self._language = grader, terms, language

    def run(self, all_scripts: Sequence[Script], budget: float) -> list[Ran]:
        terms = self._terms
        jobs = [scripts.job_for(s, self._language, terms.limits, terms.seed) for s in all_scripts]
        return list(map(self._ran, jobs, self._grader.run(jobs, budget)))

    def _ran(self, job: Job, outcome: Outcome | None) -> Ran:
        if outcome and outcome.ending != wire.EXITED:
            raise Unavailable(verdict_of(job, outcome, self._terms.limits).detail)
        try:
            return Ran(job, decode_steps(outcome.body) if outcome else None)
        except SandboxDied as error:
            raise Unavailable(f"A sandbox failed: {error}.") from None

    def grade(
        self, work: Sequence[tuple[str, Sequence[Case]]], budget: float
    ) -> list[list[Verdict]]:
        """For each program, a verdict on each of its cases."""
        ran = self.run([Script(code, [(c.stdin, c.room) for c in cs]) for code, cs in work], budget)
        return [self._verdicts(one, cases) for one, (_, cases) in zip(ran, work, strict=False)]

    def _verdicts(self, ran: Ran, cases: Sequence[Case]) -> list[Verdict]:
        if ran.steps is None:
            return [KILLER] * len(cases)
        runs = [step for step in ran.steps if step.kind == wire.RAN]
        if not runs:
            return [self.failure(ran.job, ran.steps[0])] * len(cases)
        return [
            _compared(step, case) if step.succeeded else self.failure(ran.job, step)
            for step, case in zip(runs, cases, strict=True)
        ]

    def failure(self, job: Job, step: Step) -> Verdict:
        """Why a step did not succeed."""
        compiling = step.kind == wire.COMPILED
        seconds = 0.0 if compiling else round(step.seconds, 4)
        said = (step.first * compiling + step.second).decode("utf-8", "replace").strip()
        if step.ending > wire.SIGNALLED or (step.ending == wire.SIGNALLED and not said):
            too_long = compiling and step.ending == wire.OUT_OF_TIME
            ending = wire.COMPILED_TOO_LONG if too_long else step.ending
            return verdict_of(job, Outcome(ending, step.status, seconds), self._terms.limits)
        if self._language == "python":
            status, detail = _explain_python(said)
        else:
            finding = wire.NOT_COMPILED if compiling else wire.RAISED
            status, detail = commands.explain(self._language, finding, said)
        # Here the tests raise nothing, so an assertion that fails is the program's own.
        status = Status.RUNTIME_ERROR if status is Status.WRONG_ANSWER else status
        return Verdict(status, detail or f"It exited with status {step.status}.", seconds)


def _explain_python(stderr: str) -> tuple[Status, str]:
    last_line = stderr.rpartition("\n")[2][:300]
    if last_line.startswith(_PYTHON_SYNTAX) and "Traceback (most recent call last)" not in stderr:
        return Status.COMPILE_ERROR, last_line
    exhausted = _PYTHON_LIMITS.match(last_line)
    return Status.RESOURCE_LIMIT if exhausted else Status.RUNTIME_ERROR, last_line


def _compared(step: Step, case: Case) -> Verdict:
    seconds = round(step.seconds, 4)
    if step.size > len(step.first):
        return Verdict(
            Status.WRONG_ANSWER, f"It printed {step.size:,} bytes, far too many.", seconds
        )
    printed, expected = _tidy(step.first), _tidy(case.stdout.encode("utf-8", "surrogatepass"))
    if printed == expected:
        return Verdict(Status.PASSED, "", seconds)
    pairs = enumerate(zip(printed, expected, strict=False))
    line = next((n for n, (a, b) in pairs if a != b), min(len(printed), len(expected)))
    got, wanted = (
        shown(lines[line].decode("utf-8", "replace")) if line < len(lines) else "the end"
        for lines in (printed, expected)
    )
    return Verdict(Status.WRONG_ANSWER, f"Line {line + 1} is {got}, not {wanted}.", seconds)


def _tidy(output: bytes) -> list[bytes]:
    """Its lines, without blank space at the end of each or of the whole."""
    return [line.rstrip() for line in output.rstrip().splitlines()]
