"""Slots that grade one embedded run. They take its chunks from the store, with no queue."""

import threading

from proctor.sandbox.pool import Pool
from proctor.scheduling.upkeep import Upkeep
from proctor.scheduling.worker import Worker
from proctor.settings import Settings
from proctor.store import chunks
from proctor.store.chunks import Lease
from proctor.store.database import Database
from proctor.store.stored_runs import Run

# An idle process looks this often for what another has handed back.
_LOOK_AGAIN_SECONDS = 0.05


class EmbeddedSlots:
    def __init__(self, db: Database, settings: Settings, pool: Pool, run: Run) -> None:
        self._db, self._settings, self._run = db, settings, run
        self._has_news = threading.Event()
        self._worker = Worker(db, settings, pool, None, run.plan.environments, self._has_news.set)
        self._upkeep = Upkeep(db, settings, None, self._worker, embedded=run.id)
        self._errors: list[Exception] = []
        self._looking, self._look_now = threading.Lock(), threading.Event()
        self._stopping = False
        self._threads = [
            threading.Thread(target=self._serve, daemon=True) for _ in range(settings.workers)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()
        self._upkeep.start()

    def wait(self, seconds: float) -> bool:
        """Whether they have graded the run's last chunk. Raises what a slot has raised."""
        if has_news := self._has_news.wait(seconds):
            self._has_news.clear()
        if self._errors:
            raise self._errors[0]
        return has_news

    def stop(self) -> None:
        """Closes the pool. Chunks in hand go back to waiting."""
        self._stopping = True
        self._look_now.set()
        self._worker.stop()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(timeout=10)
        self._upkeep.stop()

    def _serve(self) -> None:
        try:
            while lease := self._next_lease():
                self._worker.work_on(lease)
                self._look_now.set()
        except Exception as error:
            self._errors.append(error)
            self._has_news.set()

    def _next_lease(self) -> Lease | None:
        """None once stopped. Only one idle slot asks the store, and the rest wait behind it."""
        environments, seconds = self._run.plan.environments, self._settings.lease_seconds
        with self._looking:
            while not self._stopping:
                self._look_now.clear()
                if lease := chunks.take(self._db, self._run.id, environments, seconds):
                    return lease
                self._look_now.wait(_LOOK_AGAIN_SECONDS)
        return None
