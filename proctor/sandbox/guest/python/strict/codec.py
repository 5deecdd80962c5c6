"""A message as bytes. Reading one runs no code of the sender's choice.

A message is some values, then the items of each twin that is new or has changed, and then the
numbers of the twins that the sender has let go.
"""

import math
import struct
from collections.abc import Sequence
from typing import Any, Protocol

from . import twins, values
from .twins import Twin, Twins

MAX_BYTES = 256 << 20
_MAX_DEPTH = 200  # Of tuples. Other containers are written one after another.

_SIZE, _FLOAT = struct.Struct("<I"), struct.Struct("<d")
_CONSTANTS: dict[bytes, Any] = {
    b"N": None,
    b"T": True,
    b"F": False,
    b".": ...,
    b"?": NotImplemented,
}
_CONSTANTS[b"~"] = math.nan  # In a container, it equals itself.
_TAG_OF_CONSTANT = {id(value): tag for tag, value in _CONSTANTS.items()}
# Long lists of one kind of number are common, and are packed in one call.
_PACKED = {int: b"q", float: b"d"}
_MIXED = b"*"


class TooLarge(Exception):
    """A message past MAX_BYTES, or a value that is nested too deeply."""


class Objects(Protocol):
    """What becomes of the values that are not copied."""

    twins: Twins

    def may_copy(self, container: Any) -> bool: ...

    def described(self, value: Any) -> Sequence[Any]: ...

    def check_value(self, value: Any) -> None: ...

    def check_change(self, twin: Twin, items: list[Any]) -> None: ...

    def seen_again(self, stand_in: Any) -> Any: ...

    def from_description(self, *description: Any) -> Any: ...


class Writer:
    def __init__(self, objects: Objects) -> None:
        self._data, self._objects, self._twins = bytearray(), objects, objects.twins

    def message(self, contents: list[Any]) -> bytearray:
        """It empties `contents`, so that a container that nothing else holds needs no twin."""
        self._items(contents, 0)
        contents.clear()
        self._changes()
        self._data += b"$"
        self._items(self._twins.release_unheld(), 0)
        return self._data

    def _changes(self) -> None:
        for number, items in self._twins.changed():
            self._data += b"=" + _SIZE.pack(number)
            self._items(items, 0)

    def _value(self, value: Any, depth: int) -> None:
        kind = type(value)
        if kind is int:
            self._blob(b"i", value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True))
        elif kind is str:
            self._blob(b"u", value.encode("utf-8", "surrogatepass"))
        elif kind is float and value is not math.nan:
            self._data += b"f" + _FLOAT.pack(value)
        elif id(value) in _TAG_OF_CONSTANT:
            self._data += _TAG_OF_CONSTANT[id(value)]
        elif kind is bytes:
            self._blob(b"b", value)
        elif id(value) in self._twins.numbers:
            self._data += b"@" + _SIZE.pack(self._twins.numbers[id(value)])
        else:
            tag, parts = self._parts_of(value)
            self._data += tag
            self._items(parts, depth + 1)

    def _parts_of(self, value: Any) -> tuple[bytes, Sequence[Any]]:
        if type(value) is tuple:
            return b"t", value
        if type(value) is frozenset:
            return b"z", [*value]
        kind = twins.kind_of(value)
        if kind is not None and self._objects.may_copy(value):
            return b"n", (self._twins.add(value, kind), kind, *twins.traits_of(value, kind))
        if (parts := values.parts_of(value)) is not None:
            return b"v", parts
        return b"o", self._objects.described(value)

    def _blob(self, tag: bytes, blob: bytes) -> None:
        if len(self._data) + len(blob) > MAX_BYTES:
            raise TooLarge
        self._data += tag + _SIZE.pack(len(blob))
        self._data += blob

    def _items(self, items: Sequence[Any], depth: int) -> None:
        if depth > _MAX_DEPTH or len(self._data) > MAX_BYTES:
            raise TooLarge
        self._data += _SIZE.pack(len(items))
        if len(items) > 8 and (code := _PACKED.get(type(items[0]))):
            try:
                if len(set(map(type, items))) == 1:
                    return self._blob(code, struct.pack(f"<{len(items)}{code.decode()}", *items))
            except struct.error:  # An int past 64 bits.
                pass
        self._data += _MIXED
        for item in items:
            self._value(item, depth)
        return None


class Reader:
    """Bytes that no writer wrote raise some Exception."""

    def __init__(self, data: bytes, objects: Objects) -> None:
        self._data, self._position = data, 0
        self._objects, self._twins = objects, objects.twins

    def message(self) -> list[Any]:
        contents = self._items(0)
        while self._take(1) == b"=":
            twin, items = self._twins.by_number[self._size()], self._items(0)
            self._objects.check_change(twin, items)
            twin.fill(items)
        for number in self._items(0):
            self._twins.remove(number)
        return contents

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise ValueError("cut short")
        return self._data[start : self._position]

    def _size(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def _value(self, depth: int) -> Any:
        tag = self._take(1)
        if tag == b"i":
            return int.from_bytes(self._take(self._size()), "little", signed=True)
        if tag == b"u":
            return self._take(self._size()).decode("utf-8", "surrogatepass")
        if tag == b"f":
            return _FLOAT.unpack(self._take(_FLOAT.size))[0]
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag == b"b":
            return self._take(self._size())
        if tag == b"@":
            return self._objects.seen_again(self._twins.by_number[self._size()].container)
        return self._from_parts(tag, self._items(depth + 1))

    def _from_parts(self, tag: bytes, parts: list[Any]) -> Any:
        if tag == b"t":
            return tuple(parts)
        if tag == b"z":
            return frozenset(parts)
        if tag == b"n":
            number, kind, *traits = parts
            self._twins.add(container := twins.made(kind, traits), kind, number)
            self._objects.check_value(container)
            return container
        if tag == b"v":
            self._objects.check_value(value := values.from_parts(*parts))
            return value
        if tag == b"o":
            return self._objects.from_description(*parts)
        raise ValueError("unknown tag")

    def _items(self, depth: int) -> list[Any]:
        if depth > _MAX_DEPTH:
            raise ValueError("nested too deeply")
        count, layout = self._size(), self._take(1)
        if layout == _MIXED:
            return [self._value(depth) for _ in range(count)]
        if layout not in _PACKED.values():
            raise ValueError("unknown layout")
        return list(struct.unpack(f"<{count}{layout.decode()}", self._take(self._size())))
