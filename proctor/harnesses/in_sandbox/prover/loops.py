"""Watches each entry into a loop for a proof: points 7, 10 and 12 of the argument."""

import ast
import gc
import sys
from collections.abc import Iterator
from types import FrameType, GeneratorType

from .admitting import GiveUp
from .counters import Growing
from .snapshots import Snapshot

_TURNS_BEFORE_LOOKING, _VALUES_BEFORE_COUNTERS = 64, 15_000
# A multiple of the short cycles that a loop may go through as it counts, such as odd and even.
_TURNS_IN_A_ROUND = 60


class Proved(BaseException):
    def __init__(self, line: int) -> None:
        self.line = line


class Loop:
    """What the source shows of one `while`."""

    def __init__(self, node: ast.While, allows_dicts: bool) -> None:
        self.line, self.allows_dicts = node.lineno, allows_dicts
        nodes = [inner for part in (node.test, *node.body) for inner in ast.walk(part)]
        # At a `yield`, other code runs between two turns. An import reaches past the snapshot.
        leaving = (ast.Yield, ast.YieldFrom, ast.Import, ast.ImportFrom)
        self.is_provable = not any(isinstance(one, leaving) for one in nodes)
        targets = {
            one.target
            for one in nodes
            if isinstance(one, ast.AugAssign) and isinstance(one.op, ast.Add | ast.Sub)
        }
        names = [one for one in nodes if isinstance(one, ast.Name)]
        self.names = sorted({one.id for one in names})
        self.only_added_to = set(self.names) - {one.id for one in names if one not in targets}
        self.only_added_to -= {one.name for one in nodes if isinstance(one, ast.FunctionDef)}
        self.assigned = sorted(set(_assigned_in(node)) - self.only_added_to)


def _assigned_in(node: ast.AST) -> Iterator[str]:
    """By statements of its own scope, so that one more assignment there changes no name's scope."""
    match node:
        case ast.AugAssign(target=ast.Name(id=name)):
            yield name
        case ast.Assign(targets=targets):
            for target in targets:
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                yield from (part.id for part in parts if isinstance(part, ast.Name))
        case ast.stmt() if not isinstance(node, ast.FunctionDef):
            for child in ast.iter_child_nodes(node):
                yield from _assigned_in(child)


class Entry:
    """One entry into a loop. The program calls it at the head of each turn."""

    # The one that tries counters. From then on a `Growing` may be anywhere, so no other looks.
    last: "Entry | None" = None

    def __init__(self, loop: Loop) -> None:
        self._loop, self._turns = loop, 0
        self._kept: Snapshot | None = None
        self._ints: dict[str, int] = {}
        self._has_repeated = False

    def turn(self) -> dict[str, int] | None:
        """Gives a step for each name, when the program is to make those `Growing`."""
        self._turns += 1
        if Entry.last is self:
            return self._follow_counters(sys._getframe(1))
        if not Entry.last and self._turns > _TURNS_BEFORE_LOOKING and self._loop.is_provable:
            self._look_for_a_repeat(sys._getframe(1))
        return None

    def _look_for_a_repeat(self, frame: FrameType) -> None:
        """By Brent's method."""
        state = self._state(frame)
        is_due = (self._turns - _TURNS_BEFORE_LOOKING).bit_count() == 1
        if self._repeats(state) or is_due:
            self._kept = state
        if Snapshot.values_looked_at > _VALUES_BEFORE_COUNTERS:
            Entry.last, self._ints = self, self._ints_in(frame)
            self._turns, self._has_repeated = 0, False

    def _follow_counters(self, frame: FrameType) -> dict[str, int] | None:
        """One round shows the steps, and the next ones are run with them."""
        if self._turns == _TURNS_IN_A_ROUND:
            now = self._ints_in(frame)
            moves = {name: now.get(name, was) - was for name, was in self._ints.items()}
            if steps := {name: step for name, step in moves.items() if step}:
                return steps
            raise GiveUp
        if self._turns % _TURNS_IN_A_ROUND == 0:
            if not self._repeats(self._state(frame)):
                raise GiveUp
            self._kept = self._state(frame, rounds_on=1)
        return None

    def begin_round(self) -> None:
        """The program has made the names `Growing`."""
        self._kept = self._state(sys._getframe(1), rounds_on=1)

    def _ints_in(self, frame: FrameType) -> dict[str, int]:
        scope = {**frame.f_globals, **frame.f_locals}
        return {name: scope[name] for name in self._loop.assigned if type(scope.get(name)) is int}

    def _state(self, frame: FrameType, rounds_on: int = 0) -> Snapshot:
        loop, snapshot = self._loop, Snapshot(self._loop.allows_dicts, rounds_on)
        for scope in (frame.f_locals, frame.f_globals):
            for name in loop.names:
                snapshot.add_name(scope, name, only_added_to=name in loop.only_added_to)
        return snapshot

    def _repeats(self, state: Snapshot) -> bool:
        """Only the second repeat is a proof: the garbage of the first may still have been held."""
        if self._kept is None or self._kept.parts != state.parts:
            return False
        if self._kept.may_leave_a_trail(state) or Growing.has_given_up:
            raise GiveUp
        self._kept = None
        if self._has_repeated:
            raise GiveUp if _has_left_garbage() else Proved(self._loop.line)
        self._has_repeated = True
        return True


def _has_left_garbage() -> bool:
    """Garbage in cycles holds memory until it is collected, whenever that may be."""

    # The collector closes a generator first, and then does not count the cycle that this broke.
    def generators() -> int:
        return sum(type(one) is GeneratorType for one in gc.get_objects())

    before = generators()
    return gc.collect() > 0 or generators() != before
