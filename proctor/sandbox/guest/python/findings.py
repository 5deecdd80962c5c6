"""How a child tells what became of the tests."""

import errno
import mmap
from collections.abc import Callable
from os import _exit
from typing import NoReturn

from .. import wire

PROGRAM_FILE, TESTS_FILE, PRELUDE_FILE = "<string>", "<tests>", "<prelude>"
# EAGAIN is the jail's answer to a new process.
_LIMIT_ERRORS = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE, errno.EAGAIN)

# Finding, line in the tests, line in the program, the exception's name, its message.
Finding = tuple[int, int, int, str, str]
PASSED: Finding = (wire.PASSED, 0, 0, "", "")
# Where notes are kept, it is given the program's lines in each traceback.
note_lines: Callable[[list[int]], object] | None = None


def _packed(kind: int, lines: tuple[int, int], name: bytes, body: bytes, values: bytes) -> bytes:
    return wire.REPORT.pack(kind, *lines, len(name), len(body), len(values)) + name + body + values


def as_product(product: bytes) -> bytes:
    return _packed(wire.PRODUCED, (0, 0), b"", product, b"")


def as_report(finding: Finding) -> bytes:
    kind, test_line, program_line, name, message = finding
    return _packed(kind, (test_line, program_line), _encode(name), _encode(message), b"")


def produce(page: mmap.mmap, product: bytes) -> NoReturn:
    report = as_product(product)
    page[: len(report)] = report
    _exit(0)


def leave(page: mmap.mmap, finding: Finding, values: bytes, flag: int = 0) -> None:
    kind, test_line, program_line, name, message = finding
    report = _packed(0, (test_line, program_line), _encode(name), _encode(message), values)
    page[: len(report)] = report
    page[0] = kind | flag  # Last, since the supervisor may be looking.


def report(page: mmap.mmap, finding: Finding, values: bytes = b"") -> NoReturn:
    """Leave the finding for the supervisor, and end the process at once."""
    leave(page, finding, values)
    _exit(0)


def _encode(text: str) -> bytes:
    return text[: wire.MAX_MESSAGE_CHARS].encode("utf-8", "backslashreplace")


def message_of(error: BaseException) -> str:
    try:
        return str.__str__(str(error))[: wire.MAX_MESSAGE_CHARS]
    except BaseException:
        return "(its message cannot be printed)"


def not_compiled(error: BaseException) -> Finding:
    return (wire.NOT_COMPILED, 0, 0, type(error).__name__, message_of(error))


def of_exception(error: BaseException, program_lines: int = 0) -> Finding:
    """`program_lines` is given where the tests follow the program in one source."""
    test_line = program_line = 0
    raised_by_tests, lines = False, []
    trace = error.__traceback__
    while trace is not None:
        file, line = trace.tb_frame.f_code.co_filename, max(trace.tb_lineno or 0, 0)
        if file == TESTS_FILE:
            test_line, raised_by_tests = line, True
        elif file == PROGRAM_FILE and 0 < program_lines < line:
            test_line, raised_by_tests = line - program_lines, True
        elif file == PROGRAM_FILE:
            program_line, raised_by_tests = line, False
            lines.append(line)
        trace = trace.tb_next
    # Frees what the sample's frames hold, which matters when it has used up its memory.
    error.__traceback__ = None
    if note_lines and lines:
        note_lines(lines)

    message = message_of(error)
    if isinstance(error, AssertionError) and raised_by_tests:
        kind = wire.CHECK_FAILED
    elif isinstance(error, SystemExit):
        kind = wire.CALLED_EXIT
    elif (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno in _LIMIT_ERRORS)
        or (isinstance(error, RuntimeError) and message == "can't start new thread")
    ):
        kind = wire.EXHAUSTED
    else:
        kind = wire.RAISED
    return (kind, test_line, program_line, type(error).__name__, message)
