"""Keeps what the call in a test's `assert` returned, so that a failure can show it.

    assert candidate(2) == 4    becomes    assert __seen__() @ candidate(2) == 4

`@` binds tighter than a comparison, so the call's end need not be found. That takes a hundredth of
the time of parsing the tests. Values are described without running any of the sample's code.
"""

import re
import signal
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from types import FrameType, ModuleType
from typing import Any

NAME = "__seen__"
MARK = f"{NAME}() @ "
_BEFORE_THE_CALL = re.compile(
    r"""^[ \t]*assert\b [ (]* (?:not\b[ (]*)? (?:(?:abs|math\.isclose|math\.fabs)\()?
    (?: (?:[^()=\n'"]|'[^'\n\\]*'|"[^"\n\\]*"){1,200} ==\ * )?  # An expected value.
    (?=(?!not\b)[A-Za-z_][\w.]*\ ?\()""",
    re.MULTILINE | re.VERBOSE,
)
MOST_CHARS = 200
_MOST_BITS, _MOST_VARIABLES = 600, 12
_BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", dict: "{}"}
_MOST_CALLS = 1000  # Past that, describing could take a share of the sample's time.
_NUMPY_SCALARS = (
    "<class 'numpy.int",
    "<class 'numpy.uint",
    "<class 'numpy.float",
    "<class 'numpy.bool",
)
_WRITTEN_IN_PYTHON = 1 << 9  # Among a type's flags.
_name_of = vars(type)["__name__"].__get__  # A metaclass could run code for `kind.__name__`.


def watched(tests: str) -> str:
    return _BEFORE_THE_CALL.sub(rf"\g<0>{MARK}", tests)


class Seen:
    """The tests know it as NAME. Tests of our own making put texts straight into `told`.

    It keeps only a description, since to hold the value could fill the memory or delay a finalizer.
    """

    def __init__(self, limit_sample: Callable[[float], object] | None = None) -> None:
        # To some seconds of CPU time from now, or with 0 to none. SIGPROF means a timeout.
        self.limit_sample = limit_sample or partial(signal.setitimer, signal.ITIMER_PROF)
        self._returned, self._line, self._calls = "", 0, 0
        self.told: dict[str, str] = {}

    def __call__(self) -> "Seen":
        self._line = 0
        return self

    def __matmul__(self, value: object) -> object:
        self._calls += 1
        if self._calls <= _MOST_CALLS:
            try:
                self._returned, self._line = described(value), sys._getframe(1).f_lineno
            except Exception:  # It has no memory or stack left, or a thread is changing the value.
                self._line = 0
        return value

    def values(self, error: BaseException, tests_file: str) -> bytes:
        """Names and texts, with NUL between them. NAME is for what the failing line's call gave."""
        failing, trace = None, error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_code.co_filename == tests_file:
                failing = trace
            trace = trace.tb_next
        if failing is None:
            return b""
        try:
            texts = self.told or _variables(failing.tb_frame)
            if self._line == failing.tb_lineno:
                texts[NAME] = self._returned
            joined = "\0".join(f"{name}\0{text}" for name, text in texts.items())
            return joined.encode("utf-8", "backslashreplace")[: 4 * MOST_CHARS * _MOST_VARIABLES]
        except BaseException:
            return b""


def _variables(frame: FrameType) -> dict[str, str]:
    """An `assert` in a loop names its input by them."""
    code, scope = frame.f_code, frame.f_locals
    names = (*code.co_varnames, *code.co_cellvars) or code.co_names
    data = (name for name in names if name in scope and _is_data(scope[name]))
    return {name: described(scope[name]) for name in islice(data, _MOST_VARIABLES)}


def _is_data(value: object) -> bool:
    return not callable(value) and type(value) is not ModuleType


def described(value: object) -> str:
    """Like `repr`, in bounded time. A subclass is shown as the built-in type that it extends."""
    text = _described(value, MOST_CHARS)
    return text if len(text) <= MOST_CHARS else f"{text[: MOST_CHARS - 1]}…"


def _described(value: Any, room: int) -> str:
    """May be longer than `room`, and is then not whole."""
    kind = type(value)
    if value is None or kind is bool:
        return repr(value)
    if issubclass(kind, int):
        bits = int.bit_length(value)
        return int.__repr__(value) if bits <= _MOST_BITS else f"<int of {bits:,} bits>"
    for base in (str, bytes):
        if issubclass(kind, base):
            return repr(base.__getitem__(value, slice(room)))
    for number in (float, complex):
        if issubclass(kind, number):
            return number.__repr__(value)
    for container in _BRACKETS:
        if issubclass(kind, container):
            return _described_items(value, container, room)
    is_compiled = type(kind) is type and not kind.__flags__ & _WRITTEN_IN_PYTHON
    if is_compiled and repr(kind).startswith(_NUMPY_SCALARS):
        return repr(value.item())
    return f"<{str.__str__(_name_of(kind))}>"


def _described_items(value: Any, container: Any, room: int) -> str:
    parts: list[str] = []
    room -= 4  # Which also bounds the depth.
    for item in dict.items(value) if container is dict else container.__iter__(value):
        if room <= 0:
            parts.append("…")
            break
        pieces = item if container is dict else (item,)
        parts.append(": ".join(_described(piece, room) for piece in pieces))
        room -= len(parts[-1]) + 2
    if not parts and container in (set, frozenset):
        return "set()"
    brackets = _BRACKETS[container]
    comma = "," if container is tuple and len(parts) == 1 else ""
    return f"{brackets[0]}{', '.join(parts)}{comma}{brackets[1]}"
