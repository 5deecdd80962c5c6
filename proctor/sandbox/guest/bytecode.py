"""Compiles a batch's programs and tests in one jailed process, which runs none of them.

In a new fork, the compiler's cold start is a fifth of a sample's cost. Whatever is unusual gets no
bytecode here, and its own process compiles it as if this step did not exist.
"""

import mmap
import sys
import time
from collections.abc import Iterator
from types import CodeType
from typing import NoReturn

from . import findings, standard, wire

# Compiling is part of a sample's time, so only what makes no difference may be done for it.
_SHARE_OF_THE_TIME = 0.01
_MOST_BYTES = wire.MAX_REPORT_BYTES - wire.REPORT.size
_NOTHING = findings.as_product(b"")


def compile_batch(page: mmap.mmap, batch: bytes) -> NoReturn:
    """Produces the outcomes of as many of its jobs as fit: bytecode, a syntax error, or nothing."""
    # So that what is too deeply nested for a sample's own process is too deep here as well.
    sys.setrecursionlimit(sys.getrecursionlimit() // 2)
    outcomes = bytearray()
    for mode, limit, program, tests in _jobs_in(batch):
        started = time.process_time()
        try:
            report = _report_on(mode, program, tests)
        except Exception:
            report = _NOTHING
        seconds = time.process_time() - started
        if seconds > limit * _SHARE_OF_THE_TIME or len(report) > _MOST_BYTES - wire.OUTCOME.size:
            report = _NOTHING
        if len(outcomes) + wire.OUTCOME.size + len(report) > _MOST_BYTES:
            break
        outcomes += wire.OUTCOME.pack(wire.REPORTED, 0, seconds, len(report)) + report
    findings.produce(page, bytes(outcomes))


def _jobs_in(batch: bytes) -> Iterator[tuple[int, float, bytes, bytes]]:
    count, _ = wire.BATCH.unpack_from(batch)
    for number in range(count):
        job = wire.JOB.unpack_from(batch, wire.BATCH.size + number * wire.JOB.size)
        program, tests = (batch[job[n] : job[n] + job[n + 1]] for n in (wire.CODE, wire.TESTS))
        yield job[0], job[2], program, tests


def _report_on(mode: int, program: bytes, tests: bytes) -> bytes:
    if mode == wire.COMPILE_TESTS:
        return _as_product(standard.compile_watched(tests))
    if mode == wire.STRICT:
        try:
            return _as_product(standard.compile_candidate(program))
        except SyntaxError as error:
            return findings.as_report(findings.not_compiled(error))
    try:
        return _as_product(standard.compile_program(program))
    except SyntaxError:
        try:
            standard.compile_as_one(program, tests)
        except SyntaxError as error:
            return findings.as_report(findings.not_compiled(error))
    return _NOTHING


def _as_product(code: CodeType) -> bytes:
    return findings.as_product(standard.as_bytecode(code))
