"""The workers that are alive, and the work that waits for them."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.model import State
from proctor.store.chunks import LEASED
from proctor.store.database import Database
from proctor.store.stored_runs import IS_ACTIVE
from proctor.store.tables import chunks, runs, teams, workers


class Build(NamedTuple):
    """What a worker has under an added environment's name."""

    name: str
    digest: str  # It is the same on any host that has the same packages.
    packages: str  # As in a Runtime.
    added_at: float

    @property
    def queue(self) -> str:
        return f"{self.name}@{self.digest}"


class WorkerInfo(NamedTuple):
    name: str
    slots: int
    environments: list[str]
    sandbox: str
    memory_mb: int | None = None  # That its sandboxes may use together, if there is a limit.
    builds: Mapping[str, Build] = {}  # Of those environments that were added.

    @property
    def queues(self) -> list[str]:
        return [self.builds[one].queue if one in self.builds else one for one in self.environments]


class Backlog(NamedTuple):
    team: str
    runs: int
    samples: int
    longest_wait: float  # Of a run that has not started, in seconds.


def announce(db: Database, worker: WorkerInfo, alive_seconds: float) -> None:
    values = worker._asdict() | {
        "environments": json.dumps(worker.environments),
        "builds": json.dumps(worker.builds),
        "expires_at": db.now + alive_seconds,
    }
    insert = db.insert(workers).values(**values)
    db.change(insert.on_conflict_do_update(index_elements=["name"], set_=values))


def retire(db: Database, name: str) -> None:
    long_dead = workers.c.expires_at < db.now - 3600
    db.change(workers.delete().where(sa.or_(workers.c.name == name, long_dead)))


def alive(db: Database) -> list[WorkerInfo]:
    query = workers.select().where(workers.c.expires_at > db.now).order_by(workers.c.name)
    return list(map(_info_in, db.rows(query)))


def _info_in(row: sa.Row[Any]) -> WorkerInfo:
    builds = {name: Build(*fields) for name, fields in json.loads(row.builds).items()}
    environments = json.loads(row.environments)
    return WorkerInfo(row.name, row.slots, environments, row.sandbox, row.memory_mb, builds)


def slots_for_a_new_run(db: Database) -> int:
    """Its share of the live slots, beside the runs that have not ended. 0 if no slot is live."""
    live = sa.select(sa.func.sum(workers.c.slots)).where(workers.c.expires_at > db.now)
    sharing = sa.select(sa.func.count()).where(IS_ACTIVE, ~runs.c.embedded)
    slots, others = db.first(sa.select(live.scalar_subquery(), sharing.scalar_subquery()))
    return math.ceil(int(slots or 0) / (int(others) + 1))


def backlog(db: Database) -> list[Backlog]:
    waited = sa.case((runs.c.state == State.QUEUED.value, db.now - runs.c.created_at), else_=0.0)
    query = (
        sa.select(
            teams.c.name,
            sa.func.count(),
            sa.func.sum(runs.c.total - runs.c.graded),
            sa.func.max(waited),
        )
        .join_from(runs, teams, teams.c.id == runs.c.team_id)
        .where(IS_ACTIVE, ~runs.c.embedded)
        .group_by(teams.c.name)
    )
    return [Backlog(name, n, int(left), wait) for name, n, left, wait in db.rows(query)]


def busy_slots(db: Database) -> int:
    query = (
        sa.select(sa.func.count())
        .join_from(chunks, runs, runs.c.id == chunks.c.run_id)
        .where(chunks.c.state == LEASED, ~runs.c.embedded)
    )
    return db.scalar(query) or 0
