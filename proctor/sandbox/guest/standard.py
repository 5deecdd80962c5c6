"""The standard judge: program and tests in one process, as human-eval runs them."""

import builtins
import mmap
from marshal import dumps, loads
from types import CodeType
from typing import Any, NoReturn

from . import findings, watching


def empty_globals() -> dict[str, Any]:
    return {"__builtins__": vars(builtins)}


# Made ahead. Each child has a copy of its own.
_NAMESPACE, _SEEN = empty_globals(), watching.Seen()


def compile_source(source: bytes, file: str) -> CodeType:
    # As text, so that a coding comment means nothing and a lone surrogate is an error.
    return compile(source.decode("utf-8", "surrogatepass"), file, "exec", dont_inherit=True)


def as_bytecode(code: CodeType) -> bytes:
    """Empty if it holds a constant set, whose order `marshal` would change."""
    return b"" if _holds_a_set(code) else dumps(code)


def _holds_a_set(constant: object) -> bool:
    if isinstance(constant, CodeType):
        return any(map(_holds_a_set, constant.co_consts))
    return isinstance(constant, frozenset)


def compile_program(source: bytes) -> CodeType:
    return compile_source(source + b"\n", findings.PROGRAM_FILE)


def compile_candidate(source: bytes) -> CodeType:
    """A further blank line ends a trailing backslash, as the start of the tests would."""
    return compile_program(source + b"\n")


def compile_as_one(program: bytes, tests: bytes) -> CodeType:
    """As human-eval does. That can succeed where a part does not."""
    return compile_source(program + b"\n" + tests, findings.PROGRAM_FILE)


def compile_watched(tests: bytes) -> CodeType:
    """As they are, where a line that looks like an `assert` is in fact part of a string."""
    text = tests.decode("utf-8", "surrogatepass")
    try:
        code = compile(watching.watched(text), findings.TESTS_FILE, "exec", dont_inherit=True)
        if watching.MARK.encode() not in dumps(code):
            return code
    except (SyntaxError, ValueError):
        pass
    return compile_source(tests, findings.TESTS_FILE)


def produce(page: mmap.mmap, code: bytes, program: bytes, tests: bytes) -> NoReturn:
    """Run the host's code, and report the text that it leaves in `result`."""
    namespace = empty_globals()
    namespace.update(program=program, tests=tests)
    try:
        exec(compile_source(code, findings.PROGRAM_FILE), namespace)
        findings.produce(page, namespace["result"].encode())
    except BaseException as error:
        findings.report(page, findings.of_exception(error))


def judge(page: mmap.mmap, parts: list[bytes]) -> NoReturn:
    program, tests, bytecode, tests_bytecode, prelude = parts
    program_lines = 0
    try:
        steps = [
            loads(bytecode) if bytecode else compile_program(program),
            loads(tests_bytecode) if tests_bytecode else compile_watched(tests),
        ]
    except Exception:
        program_lines = len((program + b"\n").splitlines())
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
