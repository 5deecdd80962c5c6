"""The items that wait in a scheduler, and whose turn it is. The scheduler's lock guards it."""

import math
import time
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

from proctor.calls.messages import BatchConfig, Item
from proctor.environments.builtin import needs_an_image
from proctor.model.images import REPOSITORIES

_BATCH_ITEMS, _BATCH_CHARS = 16, 2 << 20
_FIRST_TRY_SECONDS = 0.5


class _Line(NamedTuple):
    """Calls that take turns with each other."""

    team: int
    tries_used: int = 0
    is_long: bool = False


class Call:
    def __init__(self, items: Sequence[Item], request: bytes | None) -> None:
        self.items = items
        self.request = request  # Its digest, if the call may be given short tries.
        self.tries_used = 0
        self.is_long = False  # One of its jobs has outlasted its turn, and was stopped for that.
        self.team = items[0].config.grading.team
        self.size = sum(item.size for item in items)
        self.cases_left = sum(item.cases for item in items)
        self.waiting_since = time.monotonic()
        self.results: dict[int, Any] = {}
        self.faults = 0
        self.future: Future[list[Any]] = Future()

    @property
    def line(self) -> _Line:
        return _Line(self.team, self.tries_used, self.is_long)


class Turn(NamedTuple):
    call: Call
    positions: list[int]


# A team's calls take turns too, so that one full of endless loops does not hold up the rest.
_Round = OrderedDict[Call, deque[int]]


class Backlog:
    def __init__(self) -> None:
        # By environment, then by line, in the order of their last turns.
        self._rounds: dict[str, dict[_Line, _Round]] = {}

    @property
    def environments(self) -> list[str]:
        return [environment for environment, rounds in self._rounds.items() if rounds]

    def add(self, call: Call, positions: Sequence[int]) -> None:
        for position in reversed(positions):
            rounds = self._rounds.setdefault(call.items[position].config.environment, {})
            calls = rounds.setdefault(call.line, OrderedDict())
            calls.setdefault(call, deque()).appendleft(position)

    def remove(self, call: Call) -> list[int]:
        """Gives the positions that were waiting."""
        line, positions = call.line, list[int]()
        for rounds in self._rounds.values():
            if call in rounds.get(line, ()):
                positions += rounds[line].pop(call)
                if not rounds[line]:
                    del rounds[line]
        return positions

    def longest_wait(self, team: int) -> float:
        rounds = (by_team.get(_Line(team)) for by_team in self._rounds.values())
        firsts = [next(iter(calls)).waiting_since for calls in rounds if calls]
        return time.monotonic() - min(firsts) if firsts else 0.0

    def next_turn(
        self,
        environment: str,
        slots: int,
        held: Counter[int],
        weights: Mapping[int, float],
        *,
        slot_is_free: bool,
        has_room_for_long: Callable[[int], bool],
    ) -> Turn | None:
        """For the team that holds the fewest batches for its weight, which shares slots by time.

        A longer try waits here until a slot is free, where a shorter one can still overtake it.
        A long call waits until its team `has_room_for_long`.
        """
        rounds = self._rounds[environment]

        def precedence(line: _Line) -> tuple[float, bool, int]:
            return held[line.team] / weights.get(line.team, 1), not line.is_long, line.tries_used

        def is_ready(line: _Line) -> bool:
            if line.is_long:
                return has_room_for_long(line.team)
            return slot_is_free or not line.tries_used

        ready = list(filter(is_ready, rounds))
        if not ready:
            return None
        key = min(ready, key=precedence)
        calls = rounds.pop(key)
        call, waiting = calls.popitem(last=False)
        # A command takes so long to start that nothing is gained by sending several together.
        is_slow = needs_an_image(environment) or environment == REPOSITORIES
        most = 1 if is_slow else math.ceil(len(waiting) / slots)
        most = min(most, _BATCH_ITEMS)
        config, positions, size = call.items[waiting[0]].config, list[int](), 0
        while waiting and len(positions) < most and size < _BATCH_CHARS:
            if call.items[waiting[0]].config != config:
                break
            size += call.items[waiting[0]].size
            positions.append(waiting.popleft())
        call.waiting_since = time.monotonic()
        if waiting:
            calls[call] = waiting
        if calls:
            rounds[key] = calls
        return Turn(call, positions)


def short_try(config: BatchConfig, tries_used: int) -> BatchConfig:
    """In a crowd, a program first gets a short time limit, which doubles each time it runs out.

    Shorter tries go first. So a right answer waits only until the endless programs have had about
    as much time as it needs itself, and never for their whole time limit. The limit is left as it
    is once a short try would save less than half of it.
    """
    limits = config.grading.limits
    seconds = _FIRST_TRY_SECONDS * 2**tries_used
    if seconds > limits.seconds / 2:
        return config
    return config._replace(grading=replace(config.grading, limits=replace(limits, seconds=seconds)))
