"""Holds the sample's objects to one story, until the tests do something that could change them.

Else `3 < x < 4` could be told two, and a collection could show its length but none of its items.
"""

import mmap
from collections.abc import Iterator
from typing import Any

from .handles import ARITHMETIC, is_a_handle
from .twins import Twin
from .wary_peer import WaryPeer

# The methods by which a container changes.
CHANGES = {
    *("append", "appendleft", "extend", "insert", "add", "update", "setdefault", "sort", "clear"),
    *("pop", "popleft", "popitem", "remove", "discard", "__setitem__", "__delitem__"),
}
_MAY_CHANGE_ANYTHING = {
    *("call", "set", "delete", "__next__", "__enter__", "__exit__", "__set__", "__delete__"),
    *(*CHANGES, *ARITHMETIC),
}
_TOO_FEW = "its tests go through an object that has fewer items than its length"
_ENDED = object()
_IN_MID_COMPARISON = ("offer", "compare")


class Claims(WaryPeer):
    def __init__(self, fd: int, page: mmap.mmap) -> None:
        super().__init__(fd, page)
        self._claims: dict[tuple[int, object], Any] = {}  # By a handle's id, and the question.
        self._lengths: dict[int, int] = {}  # As last told, of objects that were then left alone.
        self._operation = ""

    def ask(self, *request: Any) -> Any:
        operation = request[2] if request[0] == "special" else request[0]
        if operation in _MAY_CHANGE_ANYTHING:
            self._claims.clear()
        if self._lengths and (operation in _MAY_CHANGE_ANYTHING or operation == "get"):
            for one in request[1:]:
                self._lengths.pop(id(one), None)
        outer, self._operation = self._operation, operation
        try:
            return super().ask(*request)
        finally:
            self._operation = outer

    def check_change(self, twin: Twin, items: list[Any]) -> None:
        """The tests may be in the middle of it, and would take its new end for their own."""
        if twin.items is None or self._operation in _MAY_CHANGE_ANYTHING:
            return
        if self._operation in _IN_MID_COMPARISON or len(items) < len(twin.items):
            self.cannot("its tests see a container change as they look at it")

    def _claim(self, operation: str, handle: Any, *more: str) -> Any:
        if (id(handle), operation) not in self._claims:
            self._claims[id(handle), operation] = self.ask(operation, handle, *more)
        return self._claims[id(handle), operation]

    def _as_before(self, handle: Any, question: object, answer: Any) -> Any:
        """For a question that right code may have to hear again."""
        is_a_number = isinstance(answer, int | float) and not is_a_handle(answer)
        before = self._claims.setdefault((id(handle), question), answer) if is_a_number else None
        if is_a_number and before != answer and before == before:  # NaN differs from itself.
            self.cannot(f"its tests use a {type(handle).__name__} that changes by itself")
        return answer

    def _length_of(self, handle: Any) -> int:
        length = int.__index__(self._claim("special", handle, "__len__"))
        if self._lengths.get(id(handle), 0) > length:
            self.cannot(f"its tests use a {type(handle).__name__} that shrinks by itself")
        self._lengths[id(handle)] = length
        return length

    def _of_a_collection(self, handle: Any, name: str, *args: Any) -> Any:
        if name == "__len__":
            return self._length_of(handle)
        if name == "__iter__":
            return self._at_least(self._length_of(handle), self.ask("special", handle, name))
        try:
            return super().special(handle, name, *args)
        except IndexError:  # It would end a loop in silence.
            if args and type(args[0]) is int and 0 <= args[0] < self._length_of(handle):
                self.cannot(_TOO_FEW)
            raise

    def _view_of(self, handle: Any, method: Any) -> Any:
        """What its `keys`, `values` or `items` gives."""
        length, view = self._length_of(handle), method()
        if not hasattr(type(view), "__len__"):
            return self._at_least(length, iter(view))
        if len(view) < length:
            self.cannot(_TOO_FEW)
        return view

    def _at_least(self, length: int, items: Iterator[Any]) -> Iterator[Any]:
        while (item := next(items, _ENDED)) is not _ENDED:
            length -= 1
            yield item
        if length > 0:
            self.cannot(_TOO_FEW)
