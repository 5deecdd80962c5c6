"""Takes an API process's calls, keeps the lanes fed in turns, and gathers the answers."""

import contextlib
import itertools
import json
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any

from proctor.errors import InputError, Unavailable
from proctor.runs.calls.backlog import Backlog, Call, Turn
from proctor.runs.calls.lanes import lanes_beside
from proctor.runs.calls.line import WAIT_SECONDS, Line
from proctor.runs.calls.messages import Answer, Piece, Unit
from proctor.runs.dispatch import queue_depth
from proctor.runs.upkeep import attempt
from proctor.store import chunks, teams, workers
from proctor.store.database import Database

# A team's queue is full at any of these.
_UNITS_PER_LANE, _MOST_CHARS, _LONGEST_WAIT = 512, 256 << 20, 10.0
# A lane reports each second. After these many, a piece is sent again, and then given up on.
_RESEND_SECONDS, _SILENCE_SECONDS = 3.0, 30.0
_MOST_FAULTS = 3


@dataclass
class _Sent:
    turn: Turn
    piece: Piece
    heard: float = field(default_factory=time.monotonic)
    sent: float = field(default_factory=time.monotonic)


class Desk:
    def __init__(self, db: Database, line: Line) -> None:
        self._db, self._line = db, line
        self._name, self._numbers = secrets.token_hex(8), itertools.count()
        self._lock = threading.RLock()
        self._backlog = Backlog()
        self._sent: dict[str, _Sent] = {}
        self._calls: set[Call] = set()
        self._units: Counter[int] = Counter()
        self._chars: Counter[int] = Counter()
        self._unbilled: defaultdict[int, list[Any]] = defaultdict(lambda: [0.0, 0])
        self._lanes: Counter[str] = Counter()
        self._weights: dict[int, float] = {}
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        for call in list(self._calls):
            _settle(call, Unavailable("The server is stopping."))

    def is_crowded(self, language: str) -> bool:
        return len(self._calls) >= self._lanes[language]

    def submit(
        self, units: Sequence[Unit], *, may_wait: bool = False, slow: bool = False
    ) -> Future[list[Any]]:
        """A result for each unit. Cancelling the future drops those that have not started.

        Raises Unavailable at once when the queue is full. For a caller who `may_wait`, only memory
        fills it. A `slow` call goes behind its team's others.
        """
        call = Call(units, slow)
        languages = {unit.manner.language for unit in units}
        if languages - self._lanes.keys():
            self._look_at_workers()
        if missing := languages - self._lanes.keys():
            raise _no_worker(min(missing))
        with self._lock:
            lanes = max(self._lanes[language] for language in languages)
            is_long = self._units[call.team] >= _UNITS_PER_LANE * lanes
            is_late = self._backlog.longest_wait(call.team) > _LONGEST_WAIT
            if self._chars[call.team] > _MOST_CHARS or ((is_long or is_late) and not may_wait):
                raise Unavailable("The team's queue of calls is full. Try again in a moment.")
            self._calls.add(call)
            self._units[call.team] += len(units)
            self._chars[call.team] += call.size
            self._backlog.add(call, range(len(units)))
        call.future.add_done_callback(lambda _: self._forget(call))
        self._top_up()
        return call.future

    def _forget(self, call: Call) -> None:
        with self._lock:
            self._calls.remove(call)
            self._units[call.team] -= len(call.units) - len(call.results)
            self._chars[call.team] -= call.size

    def _top_up(self) -> None:
        fresh = []
        with self._lock:
            held = Counter(sent.turn.call.team for sent in self._sent.values())
            out = Counter(sent.piece.manner.language for sent in self._sent.values())
            for language in self._backlog.languages:
                lanes = self._lanes[language]
                for _ in range(queue_depth(lanes) - out[language]):
                    turn = self._backlog.next_turn(language, lanes, held, self._weights)
                    if turn is None:
                        break
                    held[turn.call.team] += 1
                    units = [turn.call.units[position] for position in turn.positions]
                    name = f"{self._name}-{next(self._numbers)}"
                    piece = Piece(name, self._name, units[0].manner, [u[1:3] for u in units])
                    fresh.append(self._sent.setdefault(name, _Sent(turn, piece)))
        for sent in fresh:
            self._send(sent)

    def _send(self, sent: _Sent) -> None:
        sent.sent = time.monotonic()
        try:
            self._line.send(sent.piece.manner.language, sent.piece.id, sent.piece.to_json())
        except Unavailable as error:
            self._give_up(sent, error)

    def _give_up(self, sent: _Sent, error: Unavailable) -> None:
        with self._lock:
            self._sent.pop(sent.piece.id, None)
        _settle(sent.turn.call, error)

    def _listen(self) -> None:
        while not self._stopping.is_set():
            if not attempt(self._hear_one):
                self._stopping.wait(WAIT_SECONDS)

    def _hear_one(self) -> None:
        if (message := self._line.next_answer(self._name)) is None:
            return
        answer = Answer(*json.loads(message))
        with self._lock:
            sent = self._sent.get(answer.piece)
            if sent is None:
                return
            sent.heard = sent.sent = time.monotonic()
            if answer.results is not None:
                del self._sent[answer.piece]
                self._record(sent.turn, answer)
        self._top_up()

    def _record(self, turn: Turn, answer: Answer) -> None:
        call, results = turn.call, answer.results or ()
        self._unbilled[call.team][0] += answer.seconds
        self._unbilled[call.team][1] += len(results)
        if call not in self._calls:
            return
        call.results.update((turn.positions[n], result) for n, result in results)
        self._units[call.team] -= len(results)
        call.faults = 0 if results else call.faults + bool(answer.fault)
        if answer.fault and (answer.hopeless or call.faults > _MOST_FAULTS):
            _settle(call, (InputError if answer.hopeless else Unavailable)(answer.fault))
        elif len(call.results) == len(call.units):
            _settle(call, [call.results[position] for position in range(len(call.units))])
        else:
            left = [position for position in turn.positions if position not in call.results]
            self._backlog.add(call, left)

    def tend(self) -> None:
        """Once a second: makes up for lost messages and dead workers, and bills the teams."""
        now = time.monotonic()
        for sent in list(self._sent.values()):
            if now - sent.heard > _SILENCE_SECONDS:
                self._give_up(sent, Unavailable("No worker has had a lane free for 30 s."))
            elif now - sent.sent > _RESEND_SECONDS and not sent.turn.call.future.done():
                self._send(sent)
            elif now - sent.sent > _RESEND_SECONDS:
                self._give_up(sent, Unavailable("Its call has ended."))
            if sent.turn.call.future.done():
                attempt(lambda: self._line.withdraw(sent.piece.id))  # noqa: B023
        self._top_up()
        with self._lock:
            unbilled = dict(self._unbilled)
            self._unbilled.clear()
        if unbilled or self._calls:
            self._look_at_workers()
        else:
            self._lanes = Counter()  # So that the next call does not go by old news.
        for team, (seconds, graded) in unbilled.items():
            chunks.charge_calls(self._db, team, seconds, graded)

    def _look_at_workers(self) -> None:
        lanes: Counter[str] = Counter()
        for worker in workers.alive(self._db):
            lanes.update(dict.fromkeys(worker.languages, lanes_beside(worker.slots)))
        self._weights = {team.id: team.weight for team in teams.all_teams(self._db)}
        self._lanes = +lanes
        for language in set(self._backlog.languages) - self._lanes.keys():
            for call in list(self._calls):
                if any(unit.manner.language == language for unit in call.units):
                    _settle(call, _no_worker(language))


def _no_worker(language: str) -> Unavailable:
    fix = "" if language == "python" else f" after `proctor images build {language}`"
    return Unavailable(f"No live worker grades {language}. Start one{fix}.")


def _settle(call: Call, outcome: list[Any] | Exception) -> None:
    with contextlib.suppress(InvalidStateError):  # It has been cancelled, or has failed already.
        if isinstance(outcome, Exception):
            call.future.set_exception(outcome)
        else:
            call.future.set_result(outcome)
