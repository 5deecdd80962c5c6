"""The standard judge: program and tests in one process, as human-eval runs them."""

import builtins
import mmap
from marshal import dumps, loads
from types import CodeType
from typing import Any, NoReturn

from ..jobs import DriverJob
from . import findings, watching


def empty_globals() -> dict[str, Any]:
    return {"__builtins__": vars(builtins)}


# Made ahead. Each child has a copy of its own.
_NAMESPACE, _SEEN = empty_globals(), watching.Seen()


def compile_source(source: str, file: str) -> CodeType:
    # As text, so that a coding comment means nothing and a lone surrogate is an error.
    return compile(source, file, "exec", dont_inherit=True)


def as_bytecode(code: CodeType) -> bytes:
    """Empty if it holds a constant set, whose order `marshal` would change."""
    return b"" if _holds_a_set(code) else dumps(code)


def _holds_a_set(constant: object) -> bool:
    if isinstance(constant, CodeType):
        return any(map(_holds_a_set, constant.co_consts))
    return isinstance(constant, frozenset)


def compile_program(source: str) -> CodeType:
    return compile_source(source + "\n", findings.PROGRAM_FILE)


def compile_candidate(source: str) -> CodeType:
    """A further blank line ends a trailing backslash, as the start of the tests would."""
    return compile_program(source + "\n")


def compile_as_one(program: str, tests: str) -> CodeType:
    """As human-eval does. That can succeed where a part does not."""
    return compile_source(program + "\n" + tests, findings.PROGRAM_FILE)


def compile_watched(tests: str) -> CodeType:
    """As they are, where a line that looks like an `assert` is in fact part of a string."""
    try:
        code = compile(watching.watched(tests), findings.TESTS_FILE, "exec", dont_inherit=True)
        if watching.MARK.encode() not in dumps(code):
            return code
    except (SyntaxError, ValueError):
        pass
    return compile_source(tests, findings.TESTS_FILE)


def drive(page: mmap.mmap, job: DriverJob) -> NoReturn:
    namespace = empty_globals()
    try:
        exec(compile_source(job.driver, findings.PROGRAM_FILE), namespace)
        product = namespace["main"](job.program, job.tests, job.prelude, **job.options)
        findings.produce(page, product.encode())
    except BaseException as error:
        findings.report(page, findings.of_exception(error))


def judge(
    page: mmap.mmap, program: str, bytecode: bytes, prelude: str, tests: str, tests_bytecode: bytes
) -> NoReturn:
    program_lines = 0
    try:
        steps = [
            loads(bytecode) if bytecode else compile_program(program),
            loads(tests_bytecode) if tests_bytecode else compile_watched(tests),
        ]
    except Exception:
        program_lines = len(f"{program}\n".encode(errors="replace").splitlines())
        try:
            steps = [compile_as_one(program, tests)]
        except Exception as error:
            findings.report(page, findings.not_compiled(error))

    namespace, seen = _NAMESPACE, _SEEN
    try:
        if prelude:
            exec(compile_source(prelude, findings.PRELUDE_FILE), namespace)
        for step in steps[:-1]:
            exec(step, namespace)
        namespace[watching.NAME] = seen
        exec(steps[-1], namespace)
    except BaseException as error:
        values = seen.values(error, findings.TESTS_FILE)
        findings.report(page, findings.of_exception(error, program_lines), values)
    findings.report(page, findings.PASSED)
