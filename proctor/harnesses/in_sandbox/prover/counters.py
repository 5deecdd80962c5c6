"""Stands in for an int that grows for ever: point 11 of the argument.

It has only operations whose result is right for every round. Whatever else a program does with it
raises, and so ends the prover's run. It has no `__index__`, so no builtin can take it for a number.
"""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from .admitting import GiveUp


def _give_up(*_: object) -> NoReturn:
    Growing.has_given_up = True  # In case a builtin swallows the exception.
    raise GiveUp


def _comparing(compare: Callable[[int, int], bool]) -> Any:
    return lambda self, other: compare(_sign(_sum(self, other, -1)), 0)


class Growing:
    """`start + k * step` in round k. The step is not 0."""

    __slots__ = ("_start", "_step")
    has_given_up = False

    def __init__(self, start: int, step: int) -> None:
        self._start, self._step = start, step

    def __add__(self, other: object) -> "Number":
        return _sum(self, other, 1)

    def __sub__(self, other: object) -> "Number":
        return _sum(self, other, -1)

    def __rsub__(self, other: object) -> "Number":
        return _sum(other, self, -1)

    def __mul__(self, other: object) -> "Number":
        return _sum(0, self, _constant(other))

    def __neg__(self) -> "Number":
        return self * -1

    def __abs__(self) -> "Number":
        return self * _sign(self)

    def __floordiv__(self, other: object) -> "Number":
        divisor = self._dividing_its_step(other)
        return Growing(self._start // divisor, self._step // divisor)

    def __mod__(self, other: object) -> int:
        return self._start % self._dividing_its_step(other)

    def __bool__(self) -> bool:
        return _sign(self) != 0

    def _dividing_its_step(self, other: object) -> int:
        divisor = _constant(other)
        return _give_up() if self._step % divisor else divisor

    __radd__, __rmul__ = __add__, __mul__
    __eq__, __ne__ = _comparing(operator.eq), _comparing(operator.ne)
    __lt__, __le__ = _comparing(operator.lt), _comparing(operator.le)
    __gt__, __ge__ = _comparing(operator.gt), _comparing(operator.ge)
    # Every object has these, and they would show that it is no int. `isinstance` reads the last.
    __hash__ = __repr__ = _give_up
    __class__ = property(_give_up)


Number = int | Growing


def grown(value: object, step: int) -> Growing:
    return Growing(value, step) if type(value) is int else _give_up()


def start_and_step(value: object) -> tuple[int, int]:
    if type(value) is Growing:
        return value._start, value._step
    return _constant(value), 0


def _constant(value: Any) -> int:
    return int(value) if type(value) in (int, bool) else _give_up()


def _sum(first: object, second: object, times: int) -> Number:
    """`first + second * times`."""
    (start, step), (other_start, other_step) = start_and_step(first), start_and_step(second)
    start, step = start + other_start * times, step + other_step * times
    return Growing(start, step) if step else start


def _sign(value: Number) -> int:
    """In every round."""
    start, step = start_and_step(value)
    if step and start * step <= 0:  # It is at 0, or on its way there.
        _give_up()
    return (start > 0) - (start < 0)


class Sliced:
    """What a program slices. Every bound past an end of a sequence gives the same slice."""

    def __init__(self, items: Any) -> None:
        self._items = items

    def __getitem__(self, part: slice) -> Any:
        return self._items[self._fixed(part)]

    def __delitem__(self, part: slice) -> None:
        del self._items[self._fixed(part)]

    def __setitem__(self, part: slice, values: Any) -> None:
        fixed = self._fixed(part)
        if fixed is not part and type(values) is not list:  # Drawing them could change the length.
            _give_up()
        self._items[fixed] = values

    def _fixed(self, part: slice) -> slice:
        if Growing not in (type(part.start), type(part.stop)):
            return part
        return slice(self._fixed_bound(part.start), self._fixed_bound(part.stop), part.step)

    def _fixed_bound(self, bound: object) -> object:
        if type(bound) is not Growing:
            return bound
        if type(self._items) not in (list, tuple, str):
            _give_up()
        start, step = start_and_step(bound)
        is_past_an_end = start >= len(self._items) if step > 0 else start < -len(self._items)
        return start if is_past_an_end else _give_up()


def range_of_a_for(function: Any, start: Any, stop: Any) -> Any:
    """`for _ in function(start, stop)`, where one empty range is as good as another."""
    grows = function is range and Growing in (type(start), type(stop))
    return () if grows and _sign(_sum(start, stop, -1)) >= 0 else function(start, stop)
