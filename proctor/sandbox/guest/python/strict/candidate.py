"""The sample's process: it runs the program, and answers the tester.

The sample may change any of this, so nothing here guards the tests. It makes right code work.
"""

import builtins
import io
import marshal
import operator
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from ... import wire
from .. import findings
from ..standard import compile_candidate, compile_source
from . import codec
from .handles import ASKED_OF_THE_PEER, PLAIN_BASES
from .lending import MODULES_OF_TESTS
from .peer import Peer

_PLAIN = {bool, *PLAIN_BASES}


def serve(fd: int, program: str, bytecode: bytes, prelude: str) -> NoReturn:
    candidate = Candidate(fd, program, bytecode, prelude)
    while True:
        candidate.answer_next()


class Candidate(Peer):
    def __init__(self, fd: int, program: str, bytecode: bytes, prelude: str) -> None:
        super().__init__(fd, first_twin=1)
        self._program, self._bytecode, self._prelude = program, bytecode, prelude
        self._module = sys.modules["solution"] = ModuleType("solution")
        self.namespace = vars(self._module)
        self.namespace.update(__builtins__=vars(builtins), __file__=os.path.abspath("solution.py"))
        self._outputs: list[_Output] = []
        # It refuses these, and so learns that a failure may not be the sample's.
        ASKED_OF_THE_PEER.update(("__code__", "__dataclass_fields__"))

    def answer_next(self) -> None:
        with self._lock:  # A thread of the sample's may be calling back meanwhile.
            request = self.receive()
        self.answer(request)

    def perform(self, operation: str, target: Any, *args: Any) -> Any:
        try:
            if operation == "load":
                return self._load(dict(target))
            action = _OWN_OPERATIONS.get(operation)
            return action(target, *args) if action else super().perform(operation, target, *args)
        finally:
            self._pass_on_output()

    def call(self, handle: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self._pass_on_output()
        return super().call(handle, args, keywords)

    def special(self, handle: Any, name: str, *args: Any) -> Any:
        if name == "__exit__":  # A traceback cannot cross.
            args = (*args[:2], None)
        return super().special(handle, name, *args)

    def send(self, message: list[Any]) -> None:
        try:
            super().send(message)
        except (codec.TooLarge, MemoryError, RecursionError):
            os._exit(wire.TOO_LARGE_TO_CROSS)

    def _load(self, of_the_tests: dict[str, Any]) -> Any:
        """Gives the program's module, or the finding that ends its tests."""
        try:
            code = marshal.loads(self._bytecode or b"N") or compile_candidate(self._program)
        except Exception as error:
            return findings.not_compiled(error)
        self._use_streams_of_the_tests(of_the_tests)
        try:
            if self._prelude:
                exec(compile_source(self._prelude, findings.PRELUDE_FILE), self.namespace)
            exec(code, self.namespace)
        except BaseException as error:
            return findings.of_exception(error)
        return self._module

    def _use_streams_of_the_tests(self, of_the_tests: dict[str, Any]) -> None:
        for name in of_the_tests.keys() & {"stdout", "stderr"}:
            self._outputs.append(output := _Output(of_the_tests[name]))
            setattr(sys, name, output.stream)
        for name in of_the_tests.keys() & {"input", "print"}:
            setattr(builtins, name, of_the_tests[name])
        if "stdin" in of_the_tests:
            sys.stdin = _Input(of_the_tests["stdin"])

    def _pass_on_output(self) -> None:
        for output in self._outputs:
            if text := output.take():
                Peer.call(self, output.write_in_tester, (text,), {})

    def known_class(self, module: str, name: str) -> type | None:
        found = None
        if module not in MODULES_OF_TESTS[1:] and not module.startswith("unittest"):
            found = getattr(sys.modules.get(module), name, None)
        return found if isinstance(found, type) else None

    def from_description(self, *description: Any) -> Any:
        if description[0] == "library":
            return operator.attrgetter(description[2])(import_module(description[1]))
        return super().from_description(*description)

    def cannot(self, reason: str) -> NoReturn:
        raise TypeError("a class of the tests cannot be extended here")

    def line_of(self, error: BaseException) -> int:
        return findings.of_exception(error)[2]


class _Output(io.BytesIO):
    def __init__(self, write_in_tester: Any) -> None:
        super().__init__()
        self.write_in_tester = write_in_tester
        self.stream = io.TextIOWrapper(self, "utf-8", "backslashreplace", write_through=True)

    def take(self) -> str:
        with suppress(Exception):  # The program may have wrapped this anew, or replaced it.
            sys.stdout.flush()
        text = self.getvalue().decode(errors="replace")
        self.truncate(self.seek(0))
        return text

    def close(self) -> None:
        pass


class _Input(io.TextIOWrapper):
    def __init__(self, read_in_tester: Any) -> None:
        super().__init__(io.BytesIO())
        self._read_in_tester = read_in_tester

    def read(self, size: int | None = -1) -> Any:
        return self._read_in_tester(False, size)

    def readline(self, size: int = -1) -> Any:  # type: ignore[override]
        return self._read_in_tester(True, size)


def _offer(value: Any) -> tuple[Any, ...]:
    """A plain value that it says it equals, if it has one, as `Money(3)` has 3."""
    for form in _plain_forms(value):
        with suppress(Exception):
            plain = form()
            if type(plain) in _PLAIN and (value == plain) is True:
                return (plain,)
    return ()


def _plain_forms(value: Any) -> Iterator[Callable[[], Any]]:
    for kind, plain in ((Mapping, dict), (Set, set), (Sequence, list), (Sequence, tuple)):
        if isinstance(value, kind):
            yield lambda plain=plain: plain(value)  # type: ignore[misc]
    state = list(_state_of(value).values())
    yield from ((lambda part=part: part) for part in (*state, tuple(state)))
    yield from (lambda: float(value), lambda: str(value))


def _state_of(value: Any) -> dict[str, Any]:
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    state = {
        name: getattr(value, name) for name in slots if name[:2] != "__" and hasattr(value, name)
    }
    return state | getattr(value, "__dict__", {})


def _compared(left: Any, name: str, right: Any) -> Any:
    """A class that says yes whatever it is compared with has compared nothing."""
    method = getattr(type(left), name)
    answer = method(left, right)
    if answer is not True or left is right or type(method) is not FunctionType:
        return answer
    with suppress(Exception):
        if name in ("__lt__", "__gt__"):
            return getattr(operator, name)(right, left) is not True
        if name == "__eq__" and _state_of(right):
            return (left == _unlike(right)) is not True
        if name == "__eq__" and _state_of(left):
            return (_unlike(left) == right) is not True
    return True


def _unlike(value: Any) -> Any:
    """Of its class, with other attributes."""
    other = object.__new__(type(value))
    for name in _state_of(value):
        object.__setattr__(other, name, object())
    return other


def _surround(folder: str, variables: Any, arguments: Any, recursion_limit: int) -> None:
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[:] = arguments
    sys.setrecursionlimit(max(recursion_limit, sys.getrecursionlimit()))


_OWN_OPERATIONS: dict[str, Callable[..., Any]] = {
    "offer": _offer,
    "compare": _compared,
    "surround": _surround,
    "seed": lambda module, *args: import_module(module).seed(*args),
}
