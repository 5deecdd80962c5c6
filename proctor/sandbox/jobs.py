"""What goes into a sandbox and what comes out, and their form as bytes.

Nothing that comes out is trusted: a sample may have written any of it.
"""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

from proctor.sandbox.guest import wire


class SandboxDied(Exception):
    """The sandbox ended, or answered nonsense. The sample that was running may be the cause."""


class Job(NamedTuple):
    mode: int
    seconds: float
    seed: int
    code: str
    tests: str
    prompt: str = ""
    entry_point: str = ""
    # The rest is for the host alone.
    longest: float = 0  # Seconds, where the job has steps beside its run.
    shows_tests: bool = True  # Whether a line of `tests` means anything to a user.


class Outcome(NamedTuple):
    ending: int
    status: int
    seconds: float
    finding: int = 0
    test_line: int = 0
    program_line: int = 0
    name: bytes = b""
    body: bytes = b""

    @property
    def message(self) -> str:
        return self.body[: 4 * wire.MAX_MESSAGE_CHARS].decode("utf-8", "replace")


class Step(NamedTuple):
    """A script's compiling, one of its runs, or a file fetched from it."""

    kind: int
    ending: int
    status: int
    seconds: float
    size: int  # Of the first part, before it was cut.
    first: bytes
    second: bytes

    @property
    def succeeded(self) -> bool:
        return (self.ending, self.status) == (wire.EXITED, 0)


def encode_batch(jobs: Sequence[Job], compiled_tests: Sequence[bytes], budget: float) -> bytes:
    headers = [wire.BATCH.pack(len(jobs), budget)]
    parts: list[bytes] = []
    places: dict[str | bytes, tuple[int, int]] = {}
    end = wire.BATCH.size + len(jobs) * wire.JOB.size
    for job, compiled in zip(jobs, compiled_tests, strict=True):
        spans: list[int] = []
        for part in (job.code, job.prompt, job.entry_point, job.tests, compiled or ""):
            if part not in places:
                data = part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part
                places[part] = (end, len(data))
                parts.append(data)
                end += len(data)
            spans += places[part]
        headers.append(wire.JOB.pack(job.mode, job.seed, job.seconds, *spans))
    return b"".join([wire.LENGTH.pack(end), *headers, *parts])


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
            outcomes.append(Outcome(ending, status, seconds, body=report))
            continue
        finding, test_line, program_line, name_size, _ = wire.REPORT.unpack_from(report)
        name_end = wire.REPORT.size + name_size
        name, body = report[wire.REPORT.size : name_end][:200], report[name_end:]
        outcomes.append(
            Outcome(ending, status, seconds, finding, test_line, program_line, name, body)
        )
    return outcomes


def decode_steps(body: bytes) -> list[Step]:
    steps, position = [], 0
    while position < len(body):
        try:
            *fields, first, second = wire.STEP.unpack_from(body, position)
        except struct.error:
            raise SandboxDied("its answer was cut short") from None
        start = position + wire.STEP.size
        position = start + first + second
        step = Step(*fields, body[start : start + first], body[start + first : position])  # type: ignore[call-arg]
        if position > len(body) or not 0 <= step.seconds < math.inf:
            raise SandboxDied("its answer made no sense")
        steps.append(step)
    return steps
