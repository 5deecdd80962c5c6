"""All that a loop can read, in a form that can be compared: points 6, 8 and 9 of the argument."""

import builtins
import math
import sys
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

from .admitting import PURE_BUILTINS, SCALARS, GiveUp
from .counters import Growing, start_and_step

PROGRAM_FILE = "<program>"
_MOST_BYTES = 1 << 20
_MOST_VALUES_LOOKED_AT = 60_000


class Snapshot:
    """Two are equal in their `parts` only if the loop cannot tell their states apart."""

    values_looked_at = 0  # By them all.

    def __init__(self, allows_dicts: bool, rounds_on: int = 0) -> None:
        """With `rounds_on`, each `Growing` is taken as it should be that many rounds later."""
        self._rounds_on = rounds_on
        self.parts: list[object] = []
        self._allows_dicts, self._bytes = allows_dicts, 0
        self._numbers: dict[int, int] = {}  # Of the objects met so far, by id.
        self._mutables: list[Any] = []

    def may_leave_a_trail(self, later: "Snapshot") -> bool:
        """Whether a container that the loop has since let go of leads to a newer one, or to itself.

        Someone outside the loop may hold it, and so hide a chain that grows, or garbage to come.
        """
        dropped_later: set[int] = set()  # In the snapshot's order, which a cycle cannot keep to.
        for one in reversed(self._mutables):
            if id(one) not in later._numbers:
                items = one.items() if type(one) is dict else one
                if any(_leads_past(dropped_later, item) for item in items):
                    return True
                dropped_later.add(id(one))
        return False

    def add_name(self, scope: dict[str, Any], name: str, *, only_added_to: bool = False) -> None:
        if name not in scope:
            self.parts.append("unbound")
        elif only_added_to and type(scope[name]) in (int, Growing, float):
            self.parts.append((float if type(scope[name]) is float else int,))
        else:
            self.add(scope[name])

    def add(self, value: Any) -> None:
        Snapshot.values_looked_at += 1
        # At each mention, as equal texts may or may not be one.
        self._bytes += sys.getsizeof(value)
        if Snapshot.values_looked_at > _MOST_VALUES_LOOKED_AT or self._bytes > _MOST_BYTES:
            raise GiveUp
        kind = type(value)
        if kind is range:  # Equal ranges may differ, as the empty ones do.
            self.parts.append((kind, value.start, value.stop, value.step))
        elif kind is Growing:
            start, step = start_and_step(value)
            self._add_all(kind, (start + self._rounds_on * step, step))
        elif kind in SCALARS or _never_changes(value):
            self.parts.append((kind, value))
        elif kind is float and not math.isnan(value):
            self.parts.append((kind, value.hex()))
        elif kind is tuple:
            self._add_all(kind, value)
        elif id(value) in self._numbers:
            self.parts.append(("again", self._numbers[id(value)]))
        else:
            self._numbers[id(value)] = len(self._numbers)
            self._mutables.append(value)
            self._add_mutable(value)

    def _add_mutable(self, value: Any) -> None:
        if type(value) is list:
            self._add_all(list, value)
        elif type(value) is dict and self._allows_dicts:
            self._add_all(dict, list(value.items()))
        elif type(value) is FunctionType and value.__code__.co_filename == PROGRAM_FILE:
            self._add_function(value)
        else:
            raise GiveUp

    def _add_all(self, kind: type, items: Any) -> None:
        self.parts.append((kind, len(items)))
        for item in items:
            self.add(item)

    def _add_function(self, function: FunctionType) -> None:
        self.parts.append((FunctionType, function))  # The same one, and so with the same cells.
        self.add(function.__defaults__)
        self.add(tuple((function.__kwdefaults__ or {}).values()))
        self.add(tuple(cell.cell_contents for cell in function.__closure__ or ()))
        for name in _names_in(function.__code__):
            self.add_name(function.__globals__, name)


def _leads_past(containers: set[int], value: Any) -> bool:
    if type(value) is tuple:
        return any(_leads_past(containers, item) for item in value)
    return type(value) not in (*SCALARS, float, Growing) and id(value) not in containers


def _never_changes(value: Any) -> bool:
    if type(value) not in (BuiltinFunctionType, type):
        return value is math
    name = value.__name__
    return value is vars(math).get(name) or (
        name in PURE_BUILTINS and value is vars(builtins)[name]
    )


def _names_in(code: CodeType) -> list[str]:
    """That may be globals, in it or in the functions inside it."""
    if "__imports" in code.co_names:
        raise GiveUp
    inner = (name for one in code.co_consts if type(one) is CodeType for name in _names_in(one))
    return [name for name in (*code.co_names, *inner) if not name.startswith("__")]
