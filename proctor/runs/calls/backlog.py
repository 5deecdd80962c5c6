"""The units that wait at a desk, and whose turn it is. The desk's lock guards all of it."""

import time
from collections import Counter, OrderedDict, deque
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
        self.waiting_since = time.monotonic()
        self.results: dict[int, Any] = {}
        self.faults = 0
        self.future: Future[list[Any]] = Future()


class Turn(NamedTuple):
    call: Call
    positions: list[int]


# A team's calls take turns too, so that one full of endless loops does not hold up the rest.
_Round = OrderedDict[Call, deque[int]]


class Backlog:
    def __init__(self) -> None:
        # By language, then by team and slowness, in the order of their last turns.
        self._rounds: dict[str, dict[tuple[int, bool], _Round]] = {}

    @property
    def languages(self) -> list[str]:
        return [language for language, rounds in self._rounds.items() if rounds]

    def add(self, call: Call, positions: Sequence[int]) -> None:
        for position in reversed(positions):
            rounds = self._rounds.setdefault(call.units[position].manner.language, {})
            calls = rounds.setdefault((call.team, call.slow), OrderedDict())
            calls.setdefault(call, deque()).appendleft(position)

    def longest_wait(self, team: int) -> float:
        rounds = (by_team.get((team, False)) for by_team in self._rounds.values())
        firsts = [call.waiting_since for calls in rounds if calls and (call := _first(calls))]
        return time.monotonic() - min(firsts) if firsts else 0.0

    def next_turn(
        self, language: str, lanes: int, held: Counter[int], weights: Mapping[int, float]
    ) -> Turn | None:
        """For the team that holds the fewest pieces for its weight, which shares lanes by time."""
        rounds = self._rounds[language]
        for key in [key for key, calls in rounds.items() if not _first(calls)]:
            del rounds[key]
        if not rounds:
            return None
        key = min(rounds, key=lambda key: (held[key[0]] / weights.get(key[0], 1), key[1]))
        calls = rounds[key] = rounds.pop(key)
        call, waiting = calls.popitem(last=False)
        most = min(_PIECE_UNITS, -(-len(waiting) // lanes)) if language == "python" else 1
        manner, positions, size = call.units[waiting[0]].manner, list[int](), 0
        while waiting and len(positions) < most and size < _PIECE_CHARS:
            if call.units[waiting[0]].manner != manner:
                break
            size += call.units[waiting[0]].size
            positions.append(waiting.popleft())
        call.waiting_since = time.monotonic()
        if waiting:
            calls[call] = waiting
        return Turn(call, positions)


def _first(calls: _Round) -> Call | None:
    """Drops those at the front that have ended."""
    while calls and next(iter(calls)).future.done():
        calls.popitem(last=False)
    return next(iter(calls), None)
