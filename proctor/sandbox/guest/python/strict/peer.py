"""One end of the line between the tester and the sample. Either may ask, and both answer.

A request names an operation, an object that the receiver has lent, and further arguments. While a
side waits for its reply it answers the other's requests, which is how callbacks work.
"""

import _thread
import builtins
import copy
import os
import struct
import sys
from abc import ABCMeta
from collections.abc import Callable, Sequence
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from . import codec, handles, twins
from .handles import IMMUTABLE_BASES, PLAIN_BASES, SPECIALS, Mirror, Shape

_SIZE = struct.Struct("<I")
_COPIED_BASES = (object, *PLAIN_BASES)
# So that a recursion that goes through both sides gets as deep as it would in one.
_FRAMES_OF_A_CROSSING, _MOST_NESTED_REQUESTS = 14, 500
# A reply's first item. Where the result is one of the request's arguments, SAME gives its place.
RETURNED, SAME, RAISED = "returned", "same", "raised"


class Peer:
    """Each side's subclass says what it lends, and what the other's objects may decide."""

    def __init__(self, fd: int, first_twin: int) -> None:
        self.twins = twins.Twins(first_twin)
        self.shapes: dict[type, Shape] = {}
        self.hashes: dict[int, int | None] = {}  # By each handle's id.
        self.namespace: dict[str, Any] = {}
        self._fd, self._lock = fd, _thread.RLock()
        self._is_reading = False
        self._depth = 0  # Of the requests that it is answering.
        # Each table is by number, and has another by id. Objects last as long as the connection.
        self._lent: list[Any] = []
        self._lent_numbers: dict[int, int] = {}
        self._borrowed: dict[int, Any] = {}
        self._borrowed_numbers: dict[int, int] = {}
        self._mirrors: dict[type, type] = {}  # For the instances of classes that both sides have.
        self._members: dict[Mirror, list[Any]] = {}
        handles.peer = self

    # What the subclasses decide.

    def known_class(self, module: str, name: str) -> type | None:
        """This process's own, to use in place of the other's class of that name."""
        raise NotImplementedError

    def cannot(self, reason: str) -> NoReturn:
        raise NotImplementedError

    def namesake_of(self, module: str, name: str) -> type | None:
        """A class that the prompt defines is there twice, once in each process."""
        found = self.namespace.get(name)
        return found if isinstance(found, type) and type(found) is not Mirror else None

    def may_copy(self, container: Any) -> bool:
        return True

    def check_value(self, value: Any) -> None:
        """A copy that has just arrived."""

    def check_change(self, twin: twins.Twin, items: list[Any]) -> None:
        """Before the twin gets those items."""

    def rethrown(self, error: BaseException, line: int, request: Sequence[Any]) -> BaseException:
        return error

    def line_of(self, error: BaseException) -> int:
        """Where in the sample's program it was raised; 0 if elsewhere."""
        return 0

    # Asking.

    def get(self, handle: Any, name: str) -> Any:
        return self.ask("get", handle, name)

    def call(self, handle: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return self.ask("call", handle, tuple(keywords.items()), *args)

    def members_of(self, kind: Mirror) -> list[Any]:
        """An Enum's, which never change."""
        if kind not in self._members:
            self._members[kind] = list(self.ask("special", kind, "__iter__"))
        return self._members[kind]

    def special(self, handle: Any, name: str, *args: Any) -> Any:
        shape = self.shapes[type(handle)]
        if name in shape.specials and not self._is_reading:
            return self.ask("special", handle, name, *args)
        if name == "__ne__" and "__eq__" in shape.specials and not self._is_reading:
            is_equal = self.special(handle, "__eq__", *args)
            return is_equal if is_equal is NotImplemented else not is_equal
        return self.on_its_copy(handle, name, *args)

    def on_its_copy(self, handle: Any, name: str, *args: Any) -> Any:
        base = self.shapes[type(handle)].base
        method = getattr(base, name, None) if base in PLAIN_BASES else None
        return method(handle, *args) if method else NotImplemented

    def ask(self, *request: Any) -> Any:
        with self._lock:
            self.send(list(request))
            while (message := self.receive())[0] not in (RETURNED, SAME, RAISED):
                self.answer(message)
        if message[0] == RAISED:
            raise self.rethrown(message[1], message[2], request)
        return self.seen_again(request[message[1]]) if message[0] == SAME else message[1]

    # Answering.

    def answer(self, request: list[Any]) -> None:
        """It empties `request`, so that the arguments need no twins once the reply has gone."""
        extra_frames = _FRAMES_OF_A_CROSSING * (self._depth < _MOST_NESTED_REQUESTS)
        sys.setrecursionlimit(sys.getrecursionlimit() + extra_frames)
        self._depth += 1
        reply = self._reply_to(request)
        self._depth -= 1
        sys.setrecursionlimit(sys.getrecursionlimit() - extra_frames)
        request.clear()
        with self._lock:
            self.send(reply)

    def _reply_to(self, request: list[Any]) -> list[Any]:
        try:
            result = self.perform(*request)
        except BaseException as error:
            line = self.line_of(error)
            error.__traceback__ = None  # Its frames may hold all of the memory.
            return [RAISED, error, line]
        place = next((n for n, argument in enumerate(request) if argument is result), 0)
        # A copy of a text or a tuple would be another object.
        return [SAME, place] if place > 2 else [RETURNED, result]

    def perform(self, operation: str, target: Any, *args: Any) -> Any:
        return _OPERATIONS[operation](target, *args)

    # The bytes.

    def send(self, message: list[Any]) -> None:
        data = codec.Writer(self).message(message)
        rest = memoryview(_SIZE.pack(len(data)) + data)
        while rest:
            rest = rest[os.write(self._fd, rest) :]

    def receive(self) -> list[Any]:
        """Raises EOFError once the other process has gone."""
        (size,) = _SIZE.unpack(self._read(_SIZE.size))
        if size > 2 * codec.MAX_BYTES:
            raise ValueError("too long")
        data = self._read(size)
        # To fill a set or a dict compares its keys, and no request can go out in mid-message.
        self._is_reading = True
        try:
            return codec.Reader(data, self).message()
        finally:
            self._is_reading = False

    def _read(self, size: int) -> bytes:
        pieces = []
        while size:
            if not (piece := os.read(self._fd, min(size, 1 << 20))):
                raise EOFError
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    # Objects that are not copied.

    def is_lent(self, value: object) -> bool:
        return id(value) in self._lent_numbers

    def described(self, value: Any) -> Sequence[Any]:
        if id(value) in self._borrowed_numbers:
            return "yours", self._borrowed_numbers[id(value)]
        if id(value) in self._lent_numbers:
            return "again", self._lent_numbers[id(value)]
        number = self._lent_numbers[id(value)] = len(self._lent)
        self._lent.append(value)
        if issubclass(type(value), type):
            return "class", number, *(_USUAL_CLASSES.get(id(value)) or _description_of(value))
        return "object", number, type(value), _hash_of(value), self._copy_of(value)

    def _copy_of(self, value: Any) -> Any:
        """For a subclass of a plain type or an exception: its value as that type."""
        kind = type(value)
        if issubclass(kind, BaseException):
            args = value.__reduce__()[1] if kind.__module__ == "builtins" else value.args
            if hasattr(kind, "subgroup"):  # A list is filled too late for its constructor.
                args = (value.message, tuple(value.args[1]))
            return args, value.__cause__, tuple(vars(value).items())
        if base := next((one for one in twins.KINDS if issubclass(kind, one)), None):
            is_copied = base is not kind and self.may_copy(value)
            return self.twins.add(value, twins.KINDS.index(base)) if is_copied else None
        plain: Any = next((one for one in IMMUTABLE_BASES if issubclass(kind, one)), None)
        if plain in (tuple, frozenset):
            return plain(plain.__iter__(value))
        return plain and plain.__getnewargs__(value)[0]

    def from_description(self, *description: Any) -> Any:
        form, number, *rest = description
        if form == "yours":
            return self._lent[number]
        if form == "again":
            return self.seen_again(self._borrowed[number])
        if number in self._borrowed:
            raise ValueError("no new number")
        stand_in = self._class_for(*rest) if form == "class" else self._handle_for(*rest)
        self._borrowed[number] = stand_in
        if form != "class" or type(stand_in) is Mirror:  # Each side describes those that both have.
            self._borrowed_numbers[id(stand_in)] = number
        return stand_in

    def seen_again(self, stand_in: Any) -> Any:
        return stand_in

    def _class_for(
        self, module: str, name: str, doc: str | None, bases: Any, specials: Any, overrides: Any
    ) -> type:
        known = self.known_class(module, name)
        if known and (known in _COPIED_BASES or _is_error(known)):
            return known
        specials = str.split(specials)
        namesake = known or self.namesake_of(module, name)
        kept = [one for one in bases if type(one) is Mirror or _can_be_extended(one)]
        if namesake and issubclass(namesake, BaseException):  # `except` believes no `__class__`.
            kept = [namesake]
        mirror: type = handles.mirror_of(name, doc, kept, frozenset(specials))
        if isinstance(namesake, ABCMeta):  # Its subclasses' handles pass for it too.
            namesake.register(mirror)
        base = next(filter(_can_be_extended, mirror.__mro__), None)
        overrides = {*overrides, *(name for name in specials if hasattr(base, name))}
        self.shapes[mirror] = Shape(frozenset(specials), frozenset(overrides), base, namesake)
        self._mirrors[known or mirror] = mirror
        return known or mirror

    def _handle_for(self, kind: Any, known_hash: int | None, its_copy: Any) -> Any:
        if issubclass(kind, BaseException) and type(kind) is not Mirror:
            return _exception(kind, *its_copy)
        mirror = self._mirrors.get(kind) or self._class_for("", kind.__name__, None, (), "", ())
        base: Any = self.shapes[mirror].base
        if base in IMMUTABLE_BASES:
            handle = base.__new__(mirror, its_copy)
        elif base in twins.KINDS:
            handle = base.__new__(mirror)
            self.twins.add(handle, twins.KINDS.index(base), its_copy)
        elif base:
            handle = _exception(mirror, its_copy[0], its_copy[1], ())
        else:
            handle = object.__new__(mirror)
        # With no equality of its own, it is told apart here, whatever the other side claims.
        has_own_equality = base or "__eq__" in self.shapes[mirror].specials
        self.hashes[id(handle)] = known_hash if has_own_equality else id(handle) >> 4
        return handle


def _special(target: Any, name: str, *args: Any) -> Any:
    if name not in SPECIALS or not hasattr(type(target), name):
        raise TypeError(f"{type(target).__name__!r} object has no {name}")
    return getattr(type(target), name)(target, *args)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda target, keywords, *args: target(*args, **dict(keywords)),
    "get": getattr,
    "set": setattr,
    "delete": delattr,
    "dir": dir,
    "copy": lambda target, is_deep: copy.deepcopy(target) if is_deep else copy.copy(target),
    "special": _special,
}


def _description_of(kind: type) -> tuple[Any, ...]:
    if kind in _COPIED_BASES or _is_builtin_error(kind):
        return kind.__module__, kind.__name__, None, (), "", ()
    ours = [one for one in kind.__mro__ if one not in _COPIED_BASES and not _is_builtin_error(one)]
    names = {name for one in ours for name, member in vars(one).items() if member is not None}
    if "__missing__" in names:
        names.add("__getitem__")
    base = next(filter(_can_be_extended, kind.__mro__), None)
    if base is None:
        names |= {"__str__", "__repr__", "__format__"}
    overrides = tuple(name for name in names if base and hasattr(base, name))
    doc = kind.__doc__ if type(kind.__doc__) is str else None
    specials = " ".join(names & SPECIALS)
    return str(kind.__module__), kind.__name__, doc, kind.__bases__, specials, overrides


def _is_error(kind: type) -> bool:
    return issubclass(kind, BaseException)


def _is_builtin_error(kind: type) -> bool:
    return _is_error(kind) and getattr(builtins, kind.__name__, None) is kind


def _can_be_extended(kind: type) -> bool:
    return type(kind) is not Mirror and (kind in PLAIN_BASES or _is_error(kind))


# Every sample needs these, and to read a class's members would copy many pages of its fork.
_USUAL_CLASSES = {id(kind): _description_of(kind) for kind in (object, ModuleType, FunctionType)}


def _hash_of(value: object) -> int | None:
    try:
        return hash(value)
    except Exception:
        return None


def _exception(kind: Any, args: Any, cause: Any, attributes: Any) -> Any:
    """No `__init__` is run but Python's own."""
    builtin: Any = next(filter(_is_builtin_error, kind.__mro__))
    try:
        error = builtin.__new__(kind, *args)
        builtin.__init__(error, *args)
    except TypeError:
        error = builtin.__new__(kind)
        BaseException.__init__(error, *args)
    object.__setattr__(error, "__cause__", cause)
    for name, value in attributes:
        if not name.startswith("_") and not hasattr(kind, name):
            vars(error)[name] = value
    return error
