"""A worker's slots for calls. Runs never use them, so a call does not wait behind a run."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from proctor.calls.messages import Answer, Batch, CallQueues, Judged
from proctor.calls.run_code import run_script
from proctor.errors import Unavailable
from proctor.grading.caching import grade_with_cache
from proctor.grading.cancelling import Cancellation, Cancelled
from proctor.grading.grader import Grader
from proctor.model import GradingConfig, Judge, Work
from proctor.sandbox.memory import NeedsMoreMemory
from proctor.scheduling.upkeep import attempt
from proctor.scheduling.worker import REST_SECONDS, Worker, fault_in
from proctor.store.database import Database, StoreUnavailable

# After this long a slot starts no more of a batch's items, and hands them back.
_BATCH_SECONDS = 0.25

Results = list[tuple[int, Any]]
GraderFor = Callable[[GradingConfig], Grader]


def call_slots_beside(slots: int) -> int:
    """At least two, so that one endless sample does not hold up every call."""
    return max(2, slots) if slots else 0


class CallSlots:
    def __init__(self, db: Database, worker: Worker, queues: CallQueues) -> None:
        self._db, self._worker, self._queues = db, worker, queues
        self._in_hand: dict[Cancellation, Batch] = {}
        self._draining = threading.Event()
        count = call_slots_beside(worker.info.slots)
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(count)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def drain(self) -> None:
        self._draining.set()

    def beat(self) -> None:
        for batch in self._in_hand.copy().values():
            self._queues.answer(batch.scheduler, json.dumps(Answer(batch.id)))

    def stop_unwanted(self) -> None:
        """Ends the samples whose caller has gone."""
        if in_hand := self._in_hand.copy():
            withdrawn = self._queues.withdrawn([batch.id for batch in in_hand.values()])
            for cancellation, batch in in_hand.items():
                if batch.id in withdrawn:
                    cancellation.cancel()

    def _serve(self) -> None:
        environments = list(self._worker.pool.backends)
        while not self._draining.is_set():
            environments.append(environments.pop(0))  # The first that has work is served.
            if not (self._worker.has_store and attempt(lambda: self._serve_one(environments))):
                self._draining.wait(REST_SECONDS)

    def _serve_one(self, environments: Sequence[str]) -> None:
        if (message := self._queues.take(environments)) is None:
            return
        batch, cancellation = Batch.from_json(message), Cancellation()
        self._in_hand[cancellation] = batch
        started = time.monotonic()
        try:
            answer = self._answer(batch, cancellation)
        finally:
            del self._in_hand[cancellation]
        if answer.fault and self._draining.is_set():  # We ended its sandbox ourselves.
            answer = Answer(batch.id, [])
        answer = answer._replace(seconds=time.monotonic() - started)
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
