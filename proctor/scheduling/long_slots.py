"""A worker's slots for repository tasks, beside its others, so that no short run waits for one.

They take their chunks from the store, with no queue: asking once a second is nothing beside a task
that takes minutes, and Celery has only one window of messages for all of a worker's queues.
"""

import threading

from proctor.model.images import REPOSITORIES
from proctor.scheduling.upkeep import attempt
from proctor.scheduling.worker import Worker
from proctor.settings import Settings
from proctor.store import chunks
from proctor.store.chunks import Lease
from proctor.store.database import Database

_LOOK_AGAIN_SECONDS = 1.0


class LongSlots:
    def __init__(self, db: Database, settings: Settings, worker: Worker) -> None:
        self._db, self._settings, self._worker = db, settings, worker
        self._looking, self._draining = threading.Lock(), threading.Event()
        self._threads = [
            threading.Thread(target=self._serve, daemon=True) for _ in range(settings.workers)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def drain(self) -> None:
        self._draining.set()

    def join(self) -> None:
        """After the worker has stopped, until they have handed back their chunks."""
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(timeout=10)

    def _serve(self) -> None:
        while not self._draining.is_set():
            if not attempt(self._serve_one):
                self._draining.wait(_LOOK_AGAIN_SECONDS)

    def _serve_one(self) -> None:
        if lease := self._next_lease():
            self._worker.work_on(lease)

    def _next_lease(self) -> Lease | None:
        """Only one idle slot asks the store, and the rest wait behind it."""
        with self._looking:
            while not self._draining.is_set():
                if lease := chunks.take_turn(self._db, REPOSITORIES, self._settings.lease_seconds):
                    return lease
                self._draining.wait(_LOOK_AGAIN_SECONDS)
        return None
