"""Which workers get an added environment's work.

Workers may have different packages under one name. Each such *build* has a queue of its own, and
a run or a call goes to only one. A run's chunks start under the bare name, which no worker takes,
and are moved to a build's queue. Once the run has a verdict from there, they stay.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from proctor.store import workers
from proctor.store.chunks import LEASED, SENT, WAITING
from proctor.store.database import Database
from proctor.store.stored_runs import IS_ACTIVE, Progress
from proctor.store.tables import chunks, runs
from proctor.store.workers import Build, WorkerInfo

_WORKER_NEWS_SECONDS = 1.0


class Offer(NamedTuple):
    """A build, and the live workers that have it."""

    build: Build
    workers: list[WorkerInfo]

    @property
    def slots(self) -> int:
        return sum(worker.slots for worker in self.workers)


class Variant(NamedTuple):
    """One of several builds that have one name."""

    build: str
    workers: list[str]
    packages: list[str]  # Those that not all of the builds have.


def name_in(queue: str) -> str:
    """The environment's."""
    return queue.partition("@")[0]


def offers(alive: Iterable[WorkerInfo]) -> dict[str, list[Offer]]:
    """By name. New work goes to the first: that with the most slots, or else the newest."""
    by_queue: dict[str, Offer] = {}
    for worker in alive:
        for build in worker.builds.values():
            known = by_queue.get(build.queue, Offer(build, []))
            newest = max(build, known.build, key=lambda one: one.added_at)
            by_queue[build.queue] = Offer(newest, [*known.workers, worker])
    by_name = defaultdict(list)
    for offer in sorted(by_queue.values(), key=lambda one: (-one.slots, -one.build.added_at)):
        by_name[offer.build.name].append(offer)
    return dict(by_name)


def differences(alive: Iterable[WorkerInfo]) -> dict[str, list[Variant]]:
    """For each name that has several builds, in the order of `offers`."""
    found = {}
    for name, of_name in offers(alive).items():
        packages = [set(offer.build.packages.split()) for offer in of_name]
        common = set.intersection(*packages)
        found[name] = [
            Variant(offer.build.digest, [one.name for one in offer.workers], sorted(own - common))
            for offer, own in zip(of_name, packages, strict=True)
        ]
    return {name: variants for name, variants in found.items() if len(variants) > 1}


def may_go_on_in(build: Build, queue: str, progress: Progress) -> bool:
    """Whether a run's chunks of that queue could move there, and all its verdicts still agree."""
    begun = {one.packages for one in progress.runtimes if one.environment == build.name}
    return not begun or (build.packages in begun and queue in (build.name, build.queue))


def route_runs(db: Database, alive: Sequence[WorkerInfo]) -> None:
    """Finds a build for the waiting chunks that have none, or whose own has gone."""
    able = [worker for worker in alive if worker.slots]
    if not (by_name := offers(able)):
        return
    served = {queue for worker in able for queue in worker.queues}
    stranded = (
        sa.select(chunks.c.run_id, chunks.c.environment)
        .join(runs, runs.c.id == chunks.c.run_id)
        .where(IS_ACTIVE, ~runs.c.embedded)
        .where(chunks.c.state == WAITING, chunks.c.environment.not_in(served))
    )
    for run, queue in db.rows(stranded.distinct()):
        builds = [offer.build for offer in by_name.get(name_in(queue), ())]
        with db.read() as connection:
            build = _first_fitting(connection, run, queue, builds)
        if build:
            move(db, run, queue, build, build.queue)


def move(db: Database, run: int, queue: str, build: Build, new_queue: str) -> bool:
    """False if the run has verdicts from another build. Slots that hold its chunks lose them."""
    in_queue = chunks.update().where(chunks.c.run_id == run, chunks.c.environment == queue)
    with db.schedule() as connection:
        db.hold_run(connection, run)
        if not _first_fitting(connection, run, queue, [build]):
            return False
        if new_queue != queue:
            is_out = chunks.c.state.in_([SENT, LEASED])
            connection.execute(in_queue.where(is_out).values(state=WAITING, due_at=0))
            connection.execute(in_queue.values(environment=new_queue))
    return True


def _first_fitting(
    connection: sa.Connection, run: int, queue: str, builds: Sequence[Build]
) -> Build | None:
    stored = builds and connection.scalar(sa.select(runs.c.progress).where(runs.c.id == run))
    if not stored:
        return None
    progress = Progress.from_json(stored)
    return next((build for build in builds if may_go_on_in(build, queue, progress)), None)


class CallRoutes:
    """An API process's recent news of where new calls go."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._queues: dict[str, str] = {}
        self._seen_at = 0.0

    def queue_for(self, name: str) -> str:
        """For an added environment. It is the bare name if no worker has it."""
        with self._lock:
            now = time.monotonic()
            if name not in self._queues or now - self._seen_at > _WORKER_NEWS_SECONDS:
                by_name = offers(one for one in workers.alive(self._db) if one.slots)
                self._queues = {name: found[0].build.queue for name, found in by_name.items()}
                self._seen_at = now
            return self._queues.get(name, name)
