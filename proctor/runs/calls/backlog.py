"""The units that wait at a desk, and whose turn it is. The desk's lock guards all of it."""

import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from proctor.runs.calls.messages import Unit

_PIECE_UNITS, _PIECE_CHARS = 16, 2 << 20


class Call:
    def __init__(self, units: Sequence[Unit], slow: bool) -> None:
        self.units, self.slow = units, slow
        self.team = units[0].manner.terms.team
        self.size = sum(unit.size for unit in units)
        self.arrived = time.monotonic()
        self.results: dict[int, Any] = {}
        self.faults = 0
        self.future: Future[list[Any]] = Future()


class Turn(NamedTuple):
    call: Call
    positions: list[int]


class Backlog:
    def __init__(self) -> None:
        # By language, then by team and slowness, in the order of their last turns.
        self._queues: dict[str, dict[tuple[int, bool], deque[tuple[Call, int]]]] = {}

    @property
    def languages(self) -> list[str]:
        return [language for language, queues in self._queues.items() if queues]

    def add(self, call: Call, positions: Sequence[int], *, first: bool = False) -> None:
        for position in reversed(positions) if first else positions:
            queues = self._queues.setdefault(call.units[position].manner.language, {})
            waiting = queues.setdefault((call.team, call.slow), deque())
            (waiting.appendleft if first else waiting.append)((call, position))

    def longest_wait(self, team: int) -> float:
        now = time.monotonic()
        queues = (by_team.get((team, False)) for by_team in self._queues.values())
        return max((now - q[0][0].arrived for q in queues if q and _has_work(q)), default=0.0)

    def next_turn(
        self, language: str, lanes: int, held: Counter[int], weights: Mapping[int, float]
    ) -> Turn | None:
        """For the team that holds the fewest pieces for its weight, which shares lanes by time."""
        queues = self._queues[language]
        for key in [key for key, waiting in queues.items() if not _has_work(waiting)]:
            del queues[key]
        if not queues:
            return None
        key = min(queues, key=lambda key: (held[key[0]] / weights.get(key[0], 1), key[1]))
        waiting = queues[key] = queues.pop(key)
        most = min(_PIECE_UNITS, -(-len(waiting) // lanes)) if language == "python" else 1
        call, first = waiting.popleft()
        positions, size = [first], call.units[first].size
        while waiting and len(positions) < most and size < _PIECE_CHARS:
            its_call, position = waiting[0]
            if its_call is not call or call.units[position].manner != call.units[first].manner:
                break
            positions.append(waiting.popleft()[1])
            size += call.units[position].size
        return Turn(call, positions)


def _has_work(waiting: deque[tuple[Call, int]]) -> bool:
    """Drops what is left at the front of calls that have ended."""
    while waiting and waiting[0][0].future.done():
        waiting.popleft()
    return bool(waiting)
