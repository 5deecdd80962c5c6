"""Compiles a batch's programs and tests in one jailed process, which runs none of them.

In a new fork, the compiler's cold start is a fifth of a sample's cost. Whatever is unusual gets no
bytecode here, and its own process compiles it as if this step did not exist.
"""

import mmap
import sys
import time
from functools import partial
from types import CodeType
from typing import NoReturn

from .. import wire
from ..jobs import CompileJob
from . import findings, standard

# Compiling is part of a sample's time, so only what makes no difference may be done for it.
_SHARE_OF_THE_TIME = 0.01
_MOST_BYTES = wire.MAX_REPORT_BYTES - wire.REPORT.size
_NOTHING = findings.as_product(b"")


def compile_batch(page: mmap.mmap, job: CompileJob) -> NoReturn:
    """Produces as many outcomes as fit, the tests' first: bytecode, a syntax error, or nothing."""
    # So that what is too deeply nested for a sample's own process is too deep here as well.
    sys.setrecursionlimit(sys.getrecursionlimit() // 2)
    # Tests are compiled once for many samples, so the time that they take is no sample's.
    steps = [(partial(_report_on_tests, tests), float("inf")) for tests in job.tests]
    for program, tests, limit, is_strict in job.programs:
        steps.append((partial(_report_on_program, program, tests, is_strict), limit))
    outcomes = bytearray()
    for step, limit in steps:
        started = time.process_time()
        try:
            report = step()
        except Exception:
            report = _NOTHING
        seconds = time.process_time() - started
        if seconds > limit * _SHARE_OF_THE_TIME or len(report) > _MOST_BYTES - wire.OUTCOME.size:
            report = _NOTHING
        if len(outcomes) + wire.OUTCOME.size + len(report) > _MOST_BYTES:
            break
        outcomes += wire.OUTCOME.pack(wire.REPORTED, 0, seconds, len(report)) + report
    findings.produce(page, bytes(outcomes))


def _report_on_tests(tests: str) -> bytes:
    return _as_product(standard.compile_watched(tests))


def _report_on_program(program: str, tests: str, is_strict: bool) -> bytes:
    compile_alone = standard.compile_candidate if is_strict else standard.compile_program
    try:
        return _as_product(compile_alone(program))
    except SyntaxError as error:
        if is_strict:
            return findings.as_report(findings.not_compiled(error))
    try:
        standard.compile_as_one(program, tests)
    except SyntaxError as error:
        return findings.as_report(findings.not_compiled(error))
    return _NOTHING


def _as_product(code: CodeType) -> bytes:
    return findings.as_product(standard.as_bytecode(code))
