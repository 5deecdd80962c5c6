"""Containers that have crossed. Each has a twin in the other process, while both sides hold it.

Only one process runs at a time. As it hands over, it sends the items of each twin that it changed.
So a change to an argument comes back, and `node.children.append(x)` in the tests is not lost.
"""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from operator import is_
from typing import Any

from . import values

# A subclass comes before its base.
KINDS: tuple[Any, ...] = (list, set, deque, bytearray, Counter, OrderedDict, defaultdict, dict)
ARRAY = len(KINDS)
_MOST_TO_REORDER = 1000
_NUMBER_OF_KIND = {kind: number for number, kind in enumerate(KINDS)}


def kind_of(value: Any) -> int | None:
    """For a container of just such a type."""
    kind = type(value)
    if kind.__name__ == "ndarray" and kind.__module__ == "numpy":
        return ARRAY if values.has_plain_items(value) else None
    return _NUMBER_OF_KIND.get(kind)


def traits_of(container: Any, kind: int) -> tuple[Any, ...]:
    """What it takes to make an empty one like it."""
    if kind == ARRAY:
        return container.dtype.str, container.shape, container.tobytes()
    if KINDS[kind] is deque:
        return (), container.maxlen
    return (container.default_factory,) if KINDS[kind] is defaultdict else ()


def made(kind: int, traits: list[Any]) -> Any:
    if kind == ARRAY:
        return values.array_of(*traits)
    return KINDS[kind](*traits) if KINDS[kind] in (deque, defaultdict) else KINDS[kind]()


class Twin:
    """It uses its kind's own methods, and never those of a subclass."""

    __slots__ = ("container", "items", "kind")

    def __init__(self, container: Any, kind: int) -> None:
        self.container, self.kind = container, None if kind == ARRAY else KINDS[kind]
        # As the other side has them; None until it does.
        self.items: Any = None if self.kind else self._items_now()

    def _items_now(self) -> list[Any]:
        container, kind = self.container, self.kind
        if kind is None:
            return [container.tobytes()]
        if kind is bytearray:
            return [bytes(memoryview(container))]
        if issubclass(kind, dict):
            order = OrderedDict if kind is OrderedDict else dict
            return [*order.keys(container), *order.values(container)]
        return [*kind.__iter__(container)]

    def changes(self) -> list[Any] | None:
        """Its items, if the other side has others. They then count as sent."""
        now, before = self._items_now(), self.items
        is_raw = self.kind in (None, bytearray)
        is_as_long = before is not None and len(now) == len(before)
        if is_as_long and (now == before if is_raw else all(map(is_, now, before))):
            return None
        self.items = now
        return now

    def fill(self, items: list[Any]) -> None:
        container, kind = self.container, self.kind
        if kind is None:
            if container.flags.writeable:
                container[...] = values.array_of(container.dtype.str, container.shape, *items)
        elif issubclass(kind, dict):
            self._fill_dict(items[: len(items) // 2], items[len(items) // 2 :])
        elif kind is list:
            list.__setitem__(container, slice(None), items)
        elif kind is set:
            self._fill_set(items)
        else:
            kind.clear(container)
            kind.extend(container, items[0] if kind is bytearray else items)
        self.items = self._items_now()

    def _fill_set(self, items: list[Any]) -> None:
        """A set's order depends on how it was built. The usual ways are tried, to get the same."""
        for way in (list, frozenset, reversed, dict.fromkeys, lambda them: frozenset(them[::-1])):
            set.clear(self.container)
            set.update(self.container, way(items))
            if len(items) > _MOST_TO_REORDER or all(map(is_, set.__iter__(self.container), items)):
                return

    def _fill_dict(self, keys: list[Any], values: list[Any]) -> None:
        order: Any = OrderedDict if self.kind is OrderedDict else dict
        # Its keys stay if they can, since the tests may be going through them.
        if [*order.keys(self.container)] != keys[: order.__len__(self.container)]:
            order.clear(self.container)
        for key, value in zip(keys, values, strict=True):
            order.__setitem__(self.container, key, value)

    def references(self) -> int:
        return sys.getrefcount(self.container)


_HELD_BY_ITS_TWIN_ALONE = Twin([], 0).references()


class Twins:
    """By number. One side gives even numbers, and the other odd ones."""

    def __init__(self, first_number: int) -> None:
        self.by_number: dict[int, Twin] = {}
        self.numbers: dict[int, int] = {}  # By each container's id.
        self._next = first_number
        self._unchecked: list[int] = []

    def add(self, container: Any, kind: int, number: int | None = None) -> int:
        if number is None:
            number, self._next = self._next, self._next + 2
            self._unchecked.append(number)
        elif number in self.by_number or number % 2 == self._next % 2:
            raise ValueError("no new number")
        self.by_number[number], self.numbers[id(container)] = Twin(container, kind), number
        return number

    def changed(self) -> Iterator[tuple[int, list[Any]]]:
        """Also those that are added meanwhile, as these items are written."""
        self._unchecked = list(self.by_number)
        for number in self._unchecked:
            if (items := self.by_number[number].changes()) is not None:
                yield number, items

    def release_unheld(self) -> list[int]:
        """Those that nothing in this process can see any more. Each comes before what it holds."""
        released = []
        for number in self._unchecked:
            if self.by_number[number].references() == _HELD_BY_ITS_TWIN_ALONE:
                self.remove(number)
                released.append(number)
        self._unchecked = []
        return released

    def remove(self, number: int) -> None:
        del self.numbers[id(self.by_number.pop(number).container)]
