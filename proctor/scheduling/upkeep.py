"""The periodic work that makes runs finish whatever dies. Every API and worker does all of it."""

import logging
import threading
from collections.abc import Callable

from proctor.errors import Unavailable
from proctor.runs.completing import complete_graded_runs
from proctor.scheduling.dispatch import Dispatcher
from proctor.scheduling.worker import Worker
from proctor.settings import Settings
from proctor.store import cache, chunks, lifecycle, packs, task_contents, workers
from proctor.store.database import Database
from proctor.store.shrinking import shrink

log = logging.getLogger(__name__)

_DAY = 86400


class Upkeep:
    """Each duty has its own thread, so that a slow one cannot make a lease run out.

    It is given the service's `dispatcher`, or else the one `embedded` run that it looks after.
    Of a command's several processes, only the first `tends_store`.
    """

    def __init__(
        self,
        db: Database,
        settings: Settings,
        dispatcher: Dispatcher | None,
        worker: Worker | None,
        *,
        embedded: int | None = None,
        tends_store: bool = True,
    ) -> None:
        self._embedded, self._tends_store = embedded, tends_store
        self._db, self._settings, self._dispatcher, self._worker = db, settings, dispatcher, worker
        self._stopping = threading.Event()
        beat = settings.lease_seconds / 5
        self._threads: list[threading.Thread] = []
        if tends_store:
            self.add_duty(self._reconcile, min(1.0, beat))
        self.add_duty(self._beat, beat)
        if embedded is None:
            self.add_duty(self._tidy, 60.0)

    def add_duty(self, duty: Callable[[], None], seconds: float) -> None:
        self._threads.append(
            threading.Thread(target=self._repeat, args=(duty, seconds), daemon=True)
        )

    def start(self) -> None:
        self._beat()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in filter(threading.Thread.is_alive, self._threads):
            thread.join(timeout=5)
        if self._worker and self._embedded is None:
            attempt(lambda: workers.retire(self._db, self._worker.info.name))  # type: ignore[union-attr]

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            attempt(duty)

    def _beat(self) -> None:
        if self._worker is None:
            return
        self._worker.renew_leases()
        if self._embedded is None:
            self._worker.announce()
        else:
            lifecycle.keep_alive(self._db, self._embedded, self._settings.lease_seconds)

    def _reconcile(self) -> None:
        if released := chunks.release_expired(self._db):
            log.info("unclaimed or abandoned chunks wait again", extra={"chunks": released})
        complete_graded_runs(self._db, self._embedded)
        if self._dispatcher:
            lifecycle.cancel_unattended(self._db)
            self._dispatcher.top_up()

    def _tidy(self) -> None:
        if self._tends_store:
            tidy_store(self._db, self._settings)
        if self._worker:
            self._worker.pool.end_idle()
            for backend in set(self._worker.pool.backends.values()):
                backend.reap()


def tidy_store(db: Database, settings: Settings) -> None:
    """Clear away what dead processes have left, and what is past its time."""
    lifecycle.cancel_unattended(db)
    half_written = lifecycle.abandoned(db)
    days = settings.keep_runs_days
    for run in (*half_written, *(lifecycle.ended_before(db, days * _DAY, 100) if days else ())):
        lifecycle.delete(db, run)
    cache.forget_older_than(db, settings.keep_cache_days * _DAY)
    free_space(db)


def free_space(db: Database) -> None:
    """Of the tasks and tests that nothing uses any more."""
    task_contents.forget_unused_tasks(db)
    packs.forget_unused(db)
    shrink(db)


def attempt(duty: Callable[[], None]) -> bool:
    """For work that will be tried again anyway. Whether it succeeded."""
    try:
        duty()
    except Unavailable as error:
        log.warning("%s", error)
    except Exception:
        log.exception("unexpected error")
    else:
        return True
    return False
