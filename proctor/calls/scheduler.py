"""Takes an API process's calls, feeds them to the workers in turns, and gathers the answers."""

import contextlib
import itertools
import json
import math
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass
from typing import Any

import cachetools

from proctor.calls.backlog import Backlog, Call, Turn, short_try
from proctor.calls.messages import WAIT_SECONDS, Answer, Batch, CallQueues, Item, Share
from proctor.calls.outstanding import Outstanding, Sent
from proctor.calls.run_code import ran_out_of_time
from proctor.calls.slots import call_slots_beside
from proctor.environments.builtin import PYTHON, command_that_provides
from proctor.errors import Unavailable
from proctor.scheduling.dispatch import queue_depth
from proctor.scheduling.upkeep import attempt
from proctor.store import chunks, teams, workers
from proctor.store.database import Database
from proctor.store.routing import name_in

# A team's queue is full at this many cases for each slot, this much text, or this long a wait.
_CASES_PER_SLOT, _MOST_CHARS, _LONGEST_WAIT = 512, 256 << 20, 10.0
# A slot sends a heartbeat every second. After this long without one, its batch is sent again, and
# after the second figure without one from any slot of its environment, its call fails.
_RESEND_SECONDS, _SILENCE_SECONDS = 3.0, 30.0
_MOST_FAULTS, _FEWEST_PIECES = 3, 4
_LONG_PAUSE_SECONDS = 2.0
# For the running mean of a team's seconds for a batch.
_FIRST_GUESS_SECONDS, _BATCHES_REMEMBERED = 0.02, 8
_WORKER_NEWS_SECONDS = 2.0
_MOST_REMEMBERED, _REMEMBERED_SECONDS = 10_000, 600


@dataclass
class _Usage:
    seconds: float = 0.0
    graded: int = 0


class CallScheduler:
    """The lock guards all of its state, and is never held while Redis or the store is asked.

    Each of a server's `processes` has one, with an equal part of a team's room in the queue.
    """

    def __init__(self, db: Database, queues: CallQueues, processes: int = 1) -> None:
        self._db, self._queues, self._processes = db, queues, processes
        self._name, self._numbers = secrets.token_hex(8), itertools.count()
        self._lock = threading.RLock()
        self._backlog = Backlog()
        self._out = Outstanding()
        self._heard_at: dict[str, float] = {}  # From any slot, by environment.
        self._long_paused_until: dict[int, float] = {}  # By team, as the next.
        self._usual_seconds: defaultdict[int, float] = defaultdict(lambda: _FIRST_GUESS_SECONDS)
        self._calls: dict[Future[list[Any]], Call] = {}
        self._cases: Counter[int] = Counter()
        self._chars: Counter[int] = Counter()
        # By request, so that one which is sent again after a 504 goes on where it was.
        self._tries_used = cachetools.TTLCache[bytes, int](_MOST_REMEMBERED, _REMEMBERED_SECONDS)
        self._unbilled: defaultdict[int, _Usage] = defaultdict(_Usage)
        self._slots: Counter[str] = Counter()
        self._weights: dict[int, float] = {}
        self._workers_seen_at = -math.inf
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        with self._lock:
            for call in list(self._calls.values()):
                _settle(call, Unavailable("The server is stopping."))

    def submit(
        self, items: Sequence[Item], *, may_wait: bool = False, request: bytes | None = None
    ) -> Future[list[Any]]:
        """A result for each item. Cancelling the future stops them, those that are running too.

        Raises Unavailable at once when the queue is full. For a caller who `may_wait`, only memory
        fills it. A script that comes with its `request`'s digest gets short tries in a crowd.
        """
        call = Call(items, request)
        environments = {item.config.environment for item in items}
        with self._lock:
            is_old_news = time.monotonic() - self._workers_seen_at > _WORKER_NEWS_SECONDS
            must_look = is_old_news or not environments <= self._slots.keys()
        if must_look:
            self._look_at_workers()
        with self._lock:
            if missing := environments - self._slots.keys():
                raise _no_worker(min(missing))
            slots = max(self._slots[environment] for environment in environments)
            is_long = self._cases[call.team] * self._processes >= _CASES_PER_SLOT * slots
            is_late = self._backlog.longest_wait(call.team) > _LONGEST_WAIT
            if self._chars[call.team] > _MOST_CHARS or ((is_long or is_late) and not may_wait):
                raise Unavailable("The team's queue of calls is full. Try again in a moment.")
            self._calls[call.future] = call
            self._cases[call.team] += call.cases_left
            self._chars[call.team] += call.size
            if request:
                call.tries_used = self._tries_used.get(request, 0)
            self._backlog.add(call, range(len(items)))
            # A callback that held the call would make a cycle, and keep its samples in memory.
            call.future.add_done_callback(self._forget)
        self._top_up()
        return call.future

    def need_a_worker(self, environment: str) -> None:
        """Raises Unavailable if none grades in it."""
        if environment not in self._slots:
            self._look_at_workers()
        if environment not in self._slots:
            raise _no_worker(environment)

    def _forget(self, future: Future[list[Any]]) -> None:
        with self._lock:
            call = self._calls.pop(future)
            self._backlog.remove(call)
            self._cases[call.team] -= call.cases_left
            self._chars[call.team] -= call.size

    def _top_up(self) -> None:
        fresh = []
        with self._lock:
            for environment in self._backlog.environments:
                while sent := self._next_for(environment):
                    self._out.add(sent)
                    fresh.append(sent)
        for sent in fresh:
            self._send(sent)

    def _next_for(self, environment: str) -> Sent | None:
        out, slots = self._out, self._slots[environment]
        if out.short_in[environment] >= queue_depth(slots):
            return None

        def has_room_for_long(team: int) -> bool:
            is_paused = time.monotonic() < self._long_paused_until.get(team, -math.inf)
            return not is_paused and (
                out.long_in[environment] < slots or not out.long_of_team[team]
            )

        # A call is cut only for the slots that it can expect, since each batch costs Redis time.
        expected = max(slots // max(len(self._calls), 1), min(slots, _FEWEST_PIECES))
        turn = self._backlog.next_turn(
            environment,
            expected,
            out.of_team,
            self._weights,
            slot_is_free=out.short_in[environment] < slots,
            has_room_for_long=has_room_for_long,
        )
        if turn is None:
            return None
        team, batch = turn.call.team, self._batch_for(turn, is_crowded=len(self._calls) > slots)
        share = Share(team, self._usual_seconds[team] / self._weights.get(team, 1))
        return Sent(turn, batch, share, turn.call.is_long)

    def _batch_for(self, turn: Turn, *, is_crowded: bool) -> Batch:
        items = [turn.call.items[position] for position in turn.positions]
        config = items[0].config
        if turn.call.request and is_crowded:
            config = short_try(config, turn.call.tries_used)
        name = f"{self._name}-{next(self._numbers)}"
        return Batch.of(name, self._name, config, items)

    def _send(self, sent: Sent) -> None:
        try:
            self._queues.send(sent.environment, sent.batch.id, sent.batch.to_json(), sent.share)
        except Unavailable as error:
            self._give_up(sent, error)

    def _give_up(self, sent: Sent, error: Unavailable) -> None:
        with self._lock:
            self._out.discard(sent)
        _settle(sent.turn.call, error)

    def _listen(self) -> None:
        while not self._stopping.is_set():
            if not attempt(self._hear_one):
                self._stopping.wait(WAIT_SECONDS)

    def _hear_one(self) -> None:
        if (message := self._queues.next_answer(self._name)) is None:
            return
        answer = Answer(*json.loads(message))
        with self._lock:
            sent = self._out.by_id.get(answer.batch)
            if sent is None:
                return
            sent.sent = self._heard_at[sent.environment] = time.monotonic()
            if answer.results is not None:
                self._out.discard(sent)
                self._record(sent, answer)
            elif answer.is_long:
                self._out.mark_long(sent)
        self._top_up()

    def _record(self, sent: Sent, answer: Answer) -> None:
        turn, results = sent.turn, answer.results or ()
        call = turn.call
        self._unbilled[call.team].seconds += answer.seconds
        surprise = min(answer.seconds, _LONGEST_WAIT) - self._usual_seconds[call.team]
        self._usual_seconds[call.team] += surprise / _BATCHES_REMEMBERED
        if sent.is_long:
            # If it was stopped, the room that we had counted on is another scheduler's or worker's.
            pause = _LONG_PAUSE_SECONDS if answer.is_long else 0
            self._long_paused_until[call.team] = time.monotonic() + pause
        if call.future not in self._calls:
            return
        if answer.is_long:
            waiting = self._backlog.remove(call)
            call.is_long = True
            self._backlog.add(call, waiting)
        was_short_try = sent.batch.config != call.items[turn.positions[0]].config
        if call.request and was_short_try and any(ran_out_of_time(one) for _, one in results):
            call.tries_used = self._tries_used[call.request] = call.tries_used + 1
            results = ()
        self._unbilled[call.team].graded += len(results)
        call.results.update((turn.positions[n], result) for n, result in results)
        cases = sum(call.items[turn.positions[n]].cases for n, _ in results)
        call.cases_left -= cases
        self._cases[call.team] -= cases
        call.faults = 0 if results else call.faults + bool(answer.fault)
        if answer.refusal:
            _settle(call, Unavailable(answer.refusal))
        elif answer.fault and call.faults > _MOST_FAULTS:
            _settle(call, Unavailable(answer.fault))
        elif len(call.results) == len(call.items):
            _settle(call, [call.results[position] for position in range(len(call.items))])
        else:
            left = [position for position in turn.positions if position not in call.results]
            self._backlog.add(call, left)

    def withdraw_unwanted(self) -> None:
        """Several times a second: frees the slots of the calls that have ended."""
        with self._lock:
            ended = (sent for sent in self._out.by_id.values() if sent.turn.call.future.done())
            unwanted = [sent for sent in ended if not sent.withdrawn]
        for sent in unwanted:
            was_waiting = self._queues.withdraw(sent.batch.id)
            with self._lock:
                sent.withdrawn = True
                if was_waiting:
                    self._out.discard(sent)
        if unwanted:
            self._top_up()

    def tend(self) -> None:
        """Once a second: makes up for lost messages and dead workers, and bills the teams."""
        attempt(self._listen_for_others_slots)
        for sent in self._overdue():
            self._send(sent)
        self._top_up()
        with self._lock:
            is_in_use = bool(self._unbilled or self._calls)
        if is_in_use:
            self._look_at_workers()
        with self._lock:
            unbilled, self._unbilled = self._unbilled, defaultdict(_Usage)
        for team, usage in unbilled.items():
            chunks.charge_calls(self._db, team, usage.seconds, usage.graded)

    def _listen_for_others_slots(self) -> None:
        """Slots that are alive may all be at work for other API processes."""
        with self._lock:
            since = time.monotonic() - _RESEND_SECONDS
            awaited = {sent.environment for sent in self._out.by_id.values()}
            silent = [name for name in awaited if self._heard_at.get(name, since) <= since]
        for environment in filter(self._queues.has_beaten, silent):
            with self._lock:
                self._heard_at[environment] = time.monotonic()

    def _overdue(self) -> list[Sent]:
        """The batches to send again. Those that are past hope, or unwanted, are dropped."""
        again = []
        with self._lock:
            now = time.monotonic()
            for sent in list(self._out.by_id.values()):
                heard = max(sent.first_sent, self._heard_at.get(sent.environment, -math.inf))
                if now - heard > _SILENCE_SECONDS and not sent.turn.call.future.done():
                    _settle(
                        sent.turn.call, Unavailable("No worker has had a call slot free for 30 s.")
                    )
                if now - sent.sent <= _RESEND_SECONDS:
                    continue
                if sent.withdrawn:
                    self._out.discard(sent)
                elif not sent.turn.call.future.done():
                    sent.sent = now
                    again.append(sent)
        return again

    def _look_at_workers(self) -> None:
        asked_at = time.monotonic()
        slots: Counter[str] = Counter()
        for worker in workers.alive(self._db):
            slots.update(dict.fromkeys(worker.queues, call_slots_beside(worker.slots)))
        weights = {team.id: team.weight for team in teams.all_teams(self._db)}
        with self._lock:
            if asked_at < self._workers_seen_at:  # Another thread has newer news.
                return
            self._slots, self._weights, self._workers_seen_at = +slots, weights, asked_at
            # A worker that is stopping has no slots, but finishes the batches that it holds.
            sent = {one.environment for one in self._out.by_id.values()}
            gone = {queue for queue in sent - slots.keys() if name_in(queue) != queue}
            for environment in gone | (set(self._backlog.environments) - self._slots.keys()):
                for call in list(self._calls.values()):
                    if any(item.config.environment == environment for item in call.items):
                        _settle(call, _no_worker(environment))


def _no_worker(queue: str) -> Unavailable:
    if (environment := name_in(queue)) != queue:
        return Unavailable(f"The workers with this build of {environment} have gone. Try again.")
    fix = "" if environment == PYTHON.name else f" after `{command_that_provides(environment)}`"
    return Unavailable(f"No live worker grades {environment}. Start one{fix}.")


def _settle(call: Call, outcome: list[Any] | Exception) -> None:
    with contextlib.suppress(InvalidStateError):  # It has been cancelled, or has failed already.
        if isinstance(outcome, Exception):
            call.future.set_exception(outcome)
        else:
            call.future.set_result(outcome)
