"""Has the supervisor do, on code of our own, what nearly every child will do.

Python fills its caches and specializes its bytecode as it goes. Without this, each child would do
that again, and copy every page that it wrote to on the way.
"""

import marshal
import mmap
import os

from . import calls, codec, findings, standard, watching

# Python specializes a function within its first ten calls.
_ROUNDS = 12
_PROGRAM = b"""
import math
from typing import Any, List, Optional, Tuple

def same(value, *others: Tuple[List[int], List[float], List[str], List[Any]]) -> Optional[int]:
    if value is None:
        raise TypeError(len(others))
    return value
"""
_TESTS = b"""
def check(candidate):
    assert candidate(value) == 0, "wrong"
check(same)
"""
_VALUES = (None, True, 1, 1.5, "a", [1, "a"], (1, 2))


def rehearse(page: mmap.mmap) -> None:
    program = marshal.dumps(standard.compile_program(_PROGRAM))
    tests = marshal.dumps(standard.compile_watched(_TESTS))
    read_end, write_end = os.pipe()
    for value in _VALUES * _ROUNDS:
        _fail_a_test(page, program, tests, value)
        _cross(read_end, write_end, value)
    os.close(read_end)
    os.close(write_end)
    page.madvise(mmap.MADV_REMOVE)


def _fail_a_test(page: mmap.mmap, program: bytes, tests: bytes, value: object) -> None:
    seen = watching.Seen()
    namespace = standard.empty_globals() | {watching.NAME: seen, "value": value}
    try:
        exec(marshal.loads(program), namespace)
        exec(marshal.loads(tests), namespace)
    except (AssertionError, TypeError) as error:
        values = seen.values(error, findings.TESTS_FILE)
        findings.leave(page, findings.of_exception(error), values)


def _cross(read_end: int, write_end: int, value: object) -> None:
    calls.send(write_end, calls.CALL, calls.encoded(((value,), ())))
    codec.Decoder(calls.receive(read_end)[1]).value()
