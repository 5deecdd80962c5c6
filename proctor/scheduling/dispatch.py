"""Keeps the queue shallow and fair: a little more than the slots can take, in turns."""

import math
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Protocol

from proctor.errors import Unavailable
from proctor.model.images import REPOSITORIES
from proctor.settings import Settings
from proctor.store import chunks, routing, workers
from proctor.store.database import Database

_WORKER_NEWS_SECONDS = 1.0


class Publisher(Protocol):
    """Carries a chunk's id to a slot. It may lose or repeat one; the store is the truth."""

    def publish(self, chunk: int, environment: str) -> None:
        """Raises Unavailable, and does not hang."""

    def check(self) -> None:
        """Raises Unavailable if nothing could be published now."""


class Slots:
    """A Publisher that is its own queue, with threads as slots, for when there is no Redis."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._stopping = False

    def publish(self, chunk: int, environment: str) -> None:
        self._queue.put(chunk)

    def check(self) -> None:
        pass

    def start(self, count: int, work: Callable[[int], None]) -> None:
        def serve() -> None:
            while (chunk := self._queue.get()) is not None and not self._stopping:
                work(chunk)

        self._threads = [threading.Thread(target=serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def stop(self, end_work_in_hand: Callable[[], None]) -> None:
        self._stopping = True
        for _ in self._threads:
            self._queue.put(None)
        end_work_in_hand()
        for thread in self._threads:
            thread.join(timeout=10)


def queue_depth(slots: int) -> int:
    """What is queued beyond the slots keeps them busy, and is all that a newcomer waits for."""
    return slots + 1 + slots // 4 if slots else 0


class Dispatcher:
    """For the service's runs. An embedded run's slots take its chunks by themselves."""

    def __init__(self, db: Database, settings: Settings, publisher: Publisher) -> None:
        self._db, self._settings, self.publisher = db, settings, publisher
        self._slots: Counter[tuple[str, ...]] = Counter()  # By the queues that they take.
        self._slots_seen_at = -math.inf
        self._topping_up, self._has_room = threading.Lock(), False

    @property
    def slots(self) -> int:
        """Those of all live workers, when chunks were last sent."""
        return self._slots.total()

    def top_up(self) -> None:
        if chunks.any_waiting(self._db):
            self._look_at_workers()
            self._send()

    def top_up_after_a_chunk(self) -> None:
        """One slot at a time does so for all, and makes do with recent news of the workers."""
        self._has_room = True
        while self._has_room and self._topping_up.acquire(blocking=False):
            try:
                self._has_room = False
                if time.monotonic() - self._slots_seen_at > _WORKER_NEWS_SECONDS:
                    self.top_up()
                else:
                    self._send()
            finally:
                self._topping_up.release()

    def _send(self) -> None:
        depths: Counter[str] = Counter()
        most = 0
        for environments, slots in self._slots.items():
            depth = queue_depth(slots)
            depths.update(dict.fromkeys(environments, depth))
            most += depth
        del depths[REPOSITORIES]  # Its slots take their chunks by themselves.
        patience = self._settings.lease_seconds / 2
        for chunk, environment in chunks.send(self._db, depths, patience, most):
            try:
                self.publisher.publish(chunk, environment)
            except Unavailable:
                chunks.unsend(self._db, chunk)
                raise

    def _look_at_workers(self) -> None:
        slots: Counter[tuple[str, ...]] = Counter()
        alive = workers.alive(self._db)
        for worker in alive:
            slots[tuple(worker.queues)] += worker.slots
        self._slots, self._slots_seen_at = +slots, time.monotonic()
        routing.route_runs(self._db, alive)
