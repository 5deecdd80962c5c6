"""Plain data as bytes, for the strict judge. Decoding runs no code of the sender's choice.

Each side numbers the mutable containers that it meets, in the same order. A container met again
is sent as its number, which keeps sharing and cycles, and lets a reply say what became of the
arguments of a call.
"""

import struct
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

MAX_BYTES = 16 << 20
MAX_DEPTH = 150

_SIZE, _FLOAT, _COMPLEX = struct.Struct("<I"), struct.Struct("<d"), struct.Struct("<dd")
_CONSTANTS = {b"N": None, b"T": True, b"F": False}
_MUTABLE: dict[bytes, type] = {b"l": list, b"d": dict, b"s": set, b"q": deque, b"y": bytearray}
_KEYS, _VALUES, _ITEMS = (type(view) for view in ({}.keys(), {}.values(), {}.items()))  # type: ignore[var-annotated]
_IMMUTABLE: dict[bytes, type] = {
    b"t": tuple,
    b"z": frozenset,
    b"K": _KEYS,
    b"V": _VALUES,
    b"M": _ITEMS,
}
_FROM_ITEMS: dict[bytes, Callable[[list[Any]], object]] = {
    b"t": tuple,
    b"z": frozenset,
    b"K": lambda items: dict.fromkeys(items).keys(),
    b"V": lambda items: dict(enumerate(items)).values(),
    b"M": lambda items: dict(items).items(),
    b"I": iter,
}
# Long lists of one kind of number are common answers, and are packed in one call.
_PACKED = {int: b"q", float: b"d"}
_MIXED = b"*"


class NotPlain(Exception):
    """A value of a type that cannot cross. Its argument is the type's name."""


class TooLarge(Exception):
    """A value past MAX_BYTES or MAX_DEPTH."""


class Malformed(Exception):
    """Bytes that no encoder wrote."""


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(type(value), getattr(sys.modules[module], name))


def _is_plain_array(value: Any) -> bool:
    return _is_instance(value, "numpy", "ndarray") and value.dtype.kind in "biufcUS"


class Encoder:
    """`known` are containers that the other side has numbered already.

    With `iterators`, an iterator is added to that list and sent as its position, to be drawn from
    later. Without, as in the tests' process, it is drawn dry now, and a numpy array stays an array.
    """

    def __init__(
        self, known: Iterable[Any] = (), iterators: list[Iterator[Any]] | None = None
    ) -> None:
        self.data = bytearray()
        self.containers = list(known)
        self._numbers = {id(container): n for n, container in enumerate(self.containers)}
        self._iterators = iterators

    def value(self, value: Any, depth: int = 0) -> None:
        data, kind = self.data, type(value)
        if depth > MAX_DEPTH or len(data) > MAX_BYTES:
            raise TooLarge
        if value is None or kind is bool:
            data += b"N" if value is None else b"T" if value else b"F"
        elif issubclass(kind, int):
            size = int.bit_length(value) // 8 + 1
            self._blob(b"i", int.to_bytes(value, size, "little", signed=True))
        elif issubclass(kind, str):
            self._blob(b"u", str.encode(value, "utf-8", "surrogatepass"))
        elif issubclass(kind, float):
            data += b"f" + _FLOAT.pack(value)
        elif id(value) in self._numbers:
            data += b"@" + _SIZE.pack(self._numbers[id(value)])
        elif not self._collection(value, depth):
            self._rarer_value(value, depth)

    def contents(self, container: Any, depth: int = 0) -> None:
        if isinstance(container, bytearray):
            self._blob(b"", bytes(container))
        elif isinstance(container, dict):
            self._items([part for pair in container.items() for part in pair], depth)
        elif _is_instance(container, "numpy", "ndarray"):
            self._items(container.ravel().tolist(), depth)
        else:
            self._items(container, depth)

    def _collection(self, value: Any, depth: int) -> bool:
        for tag, base in _MUTABLE.items():
            if issubclass(type(value), base):
                self.data += tag
                self._new_container(value, depth)
                return True
        for tag, base in _IMMUTABLE.items():
            if issubclass(type(value), base):
                self.data += tag
                self._items(value, depth)
                return True
        return False

    def _new_container(self, container: Any, depth: int) -> None:
        self._numbers[id(container)] = len(self.containers)
        self.containers.append(container)
        self.contents(container, depth)

    def _rarer_value(self, value: Any, depth: int) -> None:
        kind = type(value)
        if issubclass(kind, bytes):
            self._blob(b"b", bytes(memoryview(value)))
        elif issubclass(kind, complex):
            self.data += b"c" + _COMPLEX.pack(value.real, value.imag)
        elif kind is range:
            self.data += b"r"
            self._items((value.start, value.stop, value.step), depth)
        elif _is_instance(value, "fractions", "Fraction"):
            self.data += b"/"
            self._items((value.numerator, value.denominator), depth)
        elif _is_instance(value, "decimal", "Decimal"):
            self._blob(b"D", str(sys.modules["decimal"].Decimal(value)).encode())
        elif _is_instance(value, "numpy", "floating"):
            self.value(float(value), depth)
        elif self._iterators is None and _is_plain_array(value):
            self.data += b"A"
            self._items((value.shape, value.dtype.str), depth)
            self._new_container(value, depth)
        elif _is_instance(value, "numpy", "generic") or _is_instance(value, "numpy", "ndarray"):
            self.value(value.tolist(), depth + 1)
        elif not hasattr(kind, "__next__"):
            raise NotPlain(kind.__name__)
        elif self._iterators is None:
            self.data += b"I"
            self._items(_drain(value), depth)
        else:
            self.data += b"g" + _SIZE.pack(len(self._iterators))
            self._iterators.append(value)

    def _blob(self, tag: bytes, blob: bytes) -> None:
        if len(self.data) + len(blob) > MAX_BYTES:
            raise TooLarge
        self.data += tag + _SIZE.pack(len(blob)) + blob

    def _items(self, collection: Collection[Any], depth: int) -> None:
        items = list(collection)
        self.data += _SIZE.pack(len(items))
        if len(items) > 8 and (code := _PACKED.get(type(items[0]))):
            try:
                if len(set(map(type, items))) == 1:
                    return self._blob(code, struct.pack(f"<{len(items)}{code.decode()}", *items))
            except struct.error:  # An int past 64 bits.
                pass
        self.data += _MIXED
        for item in items:
            self.value(item, depth + 1)
        return None


def _drain(iterator: Iterator[Any]) -> list[Any]:
    items = [item for _, item in zip(range(MAX_BYTES // 8), iterator, strict=False)]
    if len(items) == MAX_BYTES // 8:
        raise TooLarge
    return items


class Decoder:
    """`remote_iterator` stands in for the sender's iterator at a position.

    With `arrays` the sender may have numpy allocate what it likes, so that is only for the tests.
    """

    def __init__(
        self,
        data: bytes,
        known: Iterable[Any] = (),
        remote_iterator: Callable[[int], Iterator[Any]] | None = None,
        *,
        arrays: bool = False,
    ) -> None:
        self.containers = list(known)
        self._data, self._arrays = data, arrays
        self._position = 0
        self._remote_iterator = remote_iterator

    def value(self) -> Any:
        return self._guarded(lambda: self._value(0))

    def refill(self, container: Any) -> None:
        """Replace what `container` holds with what `Encoder.contents` sent."""
        self._guarded(lambda: self._fill(container, 0))

    @staticmethod
    def _guarded(decode: Callable[[], Any]) -> Any:
        try:
            return decode()
        except (TypeError, ValueError, ArithmeticError, LookupError, struct.error) as error:
            raise Malformed(type(error).__name__) from None

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise Malformed("cut short")
        return self._data[start : self._position]

    def _size(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def _value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise Malformed("nested too deeply")
        tag = self._take(1)
        if tag == b"i":
            return int.from_bytes(self._take(self._size()), "little", signed=True)
        if tag == b"u":
            return self._take(self._size()).decode("utf-8", "surrogatepass")
        if tag == b"f":
            return _FLOAT.unpack(self._take(_FLOAT.size))[0]
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag in _MUTABLE:
            container = _MUTABLE[tag]()
            self.containers.append(container)
            self._fill(container, depth)
            return container
        if tag in _FROM_ITEMS:
            return _FROM_ITEMS[tag](self._items(depth))
        if tag == b"@":
            return self.containers[self._size()]
        return self._rarer_value(tag, depth)

    def _rarer_value(self, tag: bytes, depth: int) -> Any:
        if tag == b"b":
            return self._take(self._size())
        if tag == b"c":
            return complex(*_COMPLEX.unpack(self._take(_COMPLEX.size)))
        if tag == b"r":
            return range(*self._items(depth))
        if tag == b"/":
            from fractions import Fraction

            # Only ints: from the text "1e999999999" Fraction would compute the number.
            numerator, denominator = map(int.__index__, self._items(depth))
            return Fraction(numerator, denominator)
        if tag == b"D":
            from decimal import Decimal

            return Decimal(self._take(self._size()).decode("ascii"))
        if tag == b"g" and self._remote_iterator:
            return self._remote_iterator(self._size())
        if tag == b"A" and self._arrays:
            import numpy

            self.containers.append(array := numpy.empty(*self._items(depth)))
            self._fill(array, depth)
            return array
        raise Malformed("unknown tag")

    def _fill(self, container: Any, depth: int) -> None:
        items: Any = (
            self._take(self._size()) if isinstance(container, bytearray) else self._items(depth)
        )
        if _is_instance(container, "numpy", "ndarray"):
            if container.flags.writeable:
                container.flat = items
            return
        container.clear()
        if isinstance(container, dict):
            container.update(dict(zip(items[::2], items[1::2], strict=True)))
        elif isinstance(container, set):
            container.update(items)
        else:
            container.extend(items)

    def _items(self, depth: int) -> list[Any]:
        count, layout = self._size(), self._take(1)
        if layout == _MIXED:
            return [self._value(depth + 1) for _ in range(count)]
        if layout not in _PACKED.values():
            raise Malformed("unknown layout")
        return list(struct.unpack(f"<{count}{layout.decode()}", self._take(self._size())))
