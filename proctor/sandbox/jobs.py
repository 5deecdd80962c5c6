"""What goes into a sandbox and what comes out, as the host sees them.

Nothing that comes out is trusted: a sample may have written any of it.
"""

import itertools
import json
import math
import re
import struct
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from proctor.sandbox.guest import jobs as guest_jobs
from proctor.sandbox.guest import wire
from proctor.sandbox.guest.jobs import TOOLS_OF_TESTS as TOOLS_OF_TESTS
from proctor.sandbox.guest.jobs import CommandJob as CommandJob
from proctor.sandbox.guest.jobs import Commands as Commands
from proctor.sandbox.guest.jobs import CompileJob as CompileJob
from proctor.sandbox.guest.jobs import DriverJob as DriverJob
from proctor.sandbox.guest.jobs import Job as Job
from proctor.sandbox.guest.jobs import PythonScriptJob as PythonScriptJob
from proctor.sandbox.guest.jobs import Runs as Runs
from proctor.sandbox.guest.jobs import ScriptJob as ScriptJob
from proctor.sandbox.guest.jobs import StandardJob as StandardJob
from proctor.sandbox.guest.jobs import StrictJob as StrictJob
from proctor.sandbox.guest.python import watching

# Of a program's output. One that has no files fetched from it may have twice as much.
MAX_ANSWER_BYTES = wire.MAX_ANSWER_BYTES
# How the guest rewrites Python tests, and the name under which it reports what a call returned.
watched, RETURNED = watching.watched, watching.NAME
TOO_LARGE_TO_CROSS = wire.TOO_LARGE_TO_CROSS
TestsJob = StandardJob | StrictJob
WholeProgramJob = ScriptJob | PythonScriptJob
_TEXTS = (str, bytes)
_MOST_SEEN_BYTES = 16 << 10
_MOST_SHARING = 40  # Each has a pair of sockets open from the start.


class SandboxDied(Exception):
    """The sandbox ended, or answered nonsense. The sample that was running may be the cause."""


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
    OVER_ITS_SHARE = wire.OVER_ITS_SHARE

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


class Notes(NamedTuple):
    """What a sample printed, and the program's lines in each of its tracebacks."""

    output: str
    paths: list[list[int]]

    @classmethod
    def of(cls, output: bytes, paths: Sequence[bytes]) -> "Notes":
        lines = [re.findall(rb"\d{1,9}", path)[-wire.MAX_NOTED_LINES :] for path in paths]
        return cls(output.decode("utf-8", "replace"), [list(map(int, one)) for one in lines if one])

    @classmethod
    def in_page(cls, page: bytes) -> "Notes":
        output, paths = page[: wire.NOTES_HALF_BYTES], page[wire.NOTES_HALF_BYTES :]
        return cls.of(output.rstrip(b"\0"), paths.split(b"\n"))

    @classmethod
    def in_stderr(cls, errors: bytes) -> "Notes":
        """Of a process that answers calls."""
        pieces = re.split(rb"%b([\d ]*+)\n" % wire.NOTED_LINES, errors)
        return cls.of(b"".join(pieces[::2]), pieces[1::2])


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
    notes: "Notes | None" = None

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


def size_of(job: Sequence[object]) -> int:
    return sum([len(field) for field in job if isinstance(field, _TEXTS)])


def longest_seconds(job: Job) -> float:
    """That all of its steps together may be charged."""
    runs = job.runs if isinstance(job, WholeProgramJob) else None
    steps = 1 + (len(runs.input_sizes) + runs.timed_lines if runs else 0)
    compiling = job.commands.compile_seconds if isinstance(job, CommandJob | ScriptJob) else 0
    return job.seconds * steps + compiling


def encode_batch(jobs: Sequence[Job], budget: float) -> bytes:
    return guest_jobs.encode_batch(list(_with_sharers(jobs)), budget)


def _with_sharers(jobs: Sequence[Job]) -> Iterator[Job]:
    def tester_of(job: Job) -> object:
        if isinstance(job, StrictJob) and job.may_share_tester:
            return job.tests, job.helpers, job.asked_for, job.seed
        return object()

    for _, group in itertools.groupby(jobs, tester_of):
        row = list(group)
        for number, job in enumerate(row):
            sharers = min(len(row) - number, _MOST_SHARING)
            yield job._replace(sharers=sharers) if isinstance(job, StrictJob) else job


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
        position, notes = start + size, None
        if ending & wire.WITH_NOTES and size >= 2 * wire.NOTES_HALF_BYTES:
            ending, start = ending ^ wire.WITH_NOTES, start + 2 * wire.NOTES_HALF_BYTES
            notes = Notes.in_page(frame[position - size : start])
        sane = ending <= wire.JAIL_FAILED and 0 <= seconds < math.inf
        if not sane or position > len(frame) or len(outcomes) == jobs:
            raise SandboxDied("its answer made no sense")
        report = frame[start:position]
        if ending != wire.REPORTED or len(report) < wire.REPORT.size:
            outcomes.append(Outcome(Ending(ending), status, seconds, body=report, notes=notes))
            continue
        finding, test_line, program_line, name_size, body_size, _ = wire.REPORT.unpack_from(report)
        lines = (test_line, program_line)
        name_end = wire.REPORT.size + name_size
        body_end = name_end + body_size
        name, body = report[wire.REPORT.size : name_end][:200], report[name_end:body_end]
        seen = report[body_end : body_end + _MOST_SEEN_BYTES]
        told = (Finding(finding), *lines, name, body, seen, notes)
        outcomes.append(Outcome(Ending.REPORTED, status, seconds, *told))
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
