"""A worker's slots for calls. Runs never use them, so a call does not wait behind a run."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from proctor.calls.messages import Answer, Batch, CallQueues, Judged
from proctor.calls.run_code import run_script
from proctor.errors import Unavailable
from proctor.grading.caching import grade_with_cache
from proctor.grading.cancelling import Cancellation, Cancelled
from proctor.grading.grader import Grader
from proctor.model import GradingConfig, Judge, Work
from proctor.model.images import REPOSITORIES
from proctor.sandbox.memory import NeedsMoreMemory
from proctor.scheduling.upkeep import attempt
from proctor.scheduling.worker import REST_SECONDS, Worker, fault_in
from proctor.store.database import Database, StoreUnavailable

# After this long a slot starts no more of a batch's items, and hands them back.
_BATCH_SECONDS = 0.25
_LONG_AFTER_SECONDS = 0.5

Results = list[tuple[int, Any]]
GraderFor = Callable[[GradingConfig], Grader]


def call_slots_beside(slots: int) -> int:
    """At least two, so that one endless sample does not hold up every call."""
    return max(2, slots) if slots else 0


@dataclass(eq=False)
class _InHand:
    batch: Batch
    cancellation: Cancellation = field(default_factory=Cancellation)
    is_long: bool = False  # Another thread has taken over its slot.
    was_stopped: bool = False  # It would have been long, and there was no room for that.

    @property
    def heartbeat(self) -> str:
        return json.dumps(Answer(self.batch.id, is_long=self.is_long))


class CallSlots:
    def __init__(self, db: Database, worker: Worker, queues: CallQueues) -> None:
        self._db, self._worker, self._queues = db, worker, queues
        self._count = call_slots_beside(worker.info.slots)
        self._in_hand: set[_InHand] = set()
        self._lock = threading.Lock()  # So that a batch does not both end and become long.
        self._draining = threading.Event()

    def start(self) -> None:
        """Repository tasks take minutes, so they have as many slots again."""
        for _ in range(self._count):
            self._start_a_slot()
            if REPOSITORIES in self._worker.pool.backends:
                self._start_a_slot(for_repositories=True)

    def _start_a_slot(self, *, for_repositories: bool = False) -> None:
        threading.Thread(target=self._serve, args=(for_repositories,), daemon=True).start()

    def drain(self) -> None:
        self._draining.set()

    def beat(self) -> None:
        if in_hand := self._in_hand.copy():
            self._queues.beat({one.batch.config.environment for one in in_hand})
        for one in in_hand:
            self._queues.answer(one.batch.scheduler, one.heartbeat)

    def stop_unwanted(self) -> None:
        """Ends the samples whose caller has gone."""
        if in_hand := self._in_hand.copy():
            withdrawn = self._queues.withdrawn([one.batch.id for one in in_hand])
            for one in in_hand:
                if one.batch.id in withdrawn:
                    one.cancellation.cancel()

    def free_held_slots(self) -> None:
        """A function keeps its state from case to case, so its job cannot be cut into turns.

        One that outlasts its turn goes on beside the slots instead. With no room there it is
        stopped, and its scheduler sends it again later. It then starts from its first case.
        """
        moved = []
        with self._lock:
            for one in self._in_hand:
                config, seconds = one.batch.config, one.cancellation.seconds_in_sandbox
                if one.is_long or not config.may_run_long or seconds < _LONG_AFTER_SECONDS:
                    continue
                if self._has_room_for(config.grading):
                    one.is_long = True
                    moved.append(one)
                    self._start_a_slot()
                else:
                    one.was_stopped = True
                    one.cancellation.cancel()
        for one in moved:
            self._queues.answer(one.batch.scheduler, one.heartbeat)

    def _has_room_for(self, wanting: GradingConfig) -> bool:
        """Always for one of each team. Most of a memory limit is left to the slots themselves."""
        long = [one.batch.config.grading for one in self._in_hand if one.is_long]
        if all(one.team != wanting.team for one in long):
            return True
        memory_mb = sum(one.limits.memory_mb for one in (*long, wanting))
        limit_mb = self._worker.pool.capacity_mb
        return len(long) < self._count and (limit_mb is None or memory_mb <= limit_mb / 3)

    def _serve(self, for_repositories: bool) -> None:
        has_slot, turn = True, 0

        def serve_one() -> None:
            nonlocal has_slot
            if (message := self._queues.take(queues[turn:] + queues[:turn])) is not None:
                one = _InHand(Batch.from_json(message))
                try:
                    self._work_on(one)
                finally:
                    has_slot = not one.is_long

        while has_slot and not self._draining.is_set():
            served = self._worker.info.queues
            queues = [queue for queue in served if (queue == REPOSITORIES) == for_repositories]
            turn = (turn + 1) % (len(queues) or 1)  # The first that has work is served.
            if not (queues and self._worker.has_store and attempt(serve_one)):
                self._draining.wait(REST_SECONDS)

    def _work_on(self, one: _InHand) -> None:
        batch, started = one.batch, time.monotonic()
        with self._lock:
            self._in_hand.add(one)
        try:
            answer = self._answer(batch, one.cancellation)
        finally:
            with self._lock:
                self._in_hand.remove(one)
        if answer.fault and self._draining.is_set():  # We ended its sandbox ourselves.
            answer = Answer(batch.id, [])
        answer = answer._replace(seconds=time.monotonic() - started, is_long=one.was_stopped)
        self._queues.answer(batch.scheduler, json.dumps(answer))
        if answer.fault:
            raise Unavailable(f"our fault: {answer.fault}")

    def _answer(self, batch: Batch, cancellation: Cancellation) -> Answer:
        def grader_for(grading: GradingConfig) -> Grader:
            return Grader(
                self._worker.pool,
                grading,
                batch.config.environment,
                cancellation,
                pack_content=self._worker.packs.content_of,
                may_stop_midway=True,
            )

        try:
            return Answer(batch.id, self._results(batch, grader_for))
        except Cancelled:
            return Answer(batch.id, [])
        except NeedsMoreMemory as error:
            refusal = self._worker.refusal(batch.config.environment, error.needed_mb)
            return Answer(batch.id, [], refusal=refusal)
        except StoreUnavailable:  # Another worker may well reach it.
            self._worker.has_store = False
            return Answer(batch.id, [])
        except Exception as error:
            return Answer(batch.id, [], 0, fault_in(error))

    def _results(self, batch: Batch, grader_for: GraderFor) -> Results:
        config = batch.config.grading
        if batch.to_run:
            return [(0, run_script(grader_for(config), batch.to_run[0]))]
        results = self._graded(batch.to_grade, grader_for(config))
        for n, (verdict, _) in list(results.items()):
            if verdict.needs_standard_judge and batch.config.may_change_judge:
                standard = grader_for(replace(config, judge=Judge.STANDARD))
                results[n] = self._graded([batch.to_grade[n]], standard)[0]
        return list(results.items())

    def _graded(self, work: Sequence[Work], grader: Grader) -> dict[int, Judged]:
        verdicts = grade_with_cache(self._db, grader, work, _BATCH_SECONDS)
        for verdict in verdicts.values():
            if verdict.is_our_fault:
                raise Unavailable(verdict.detail)
        return {n: Judged(verdict, grader.config.judge) for n, verdict in verdicts.items()}
