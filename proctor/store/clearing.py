"""Deleting runs, and finding what is due to be cleared away."""

import sqlalchemy as sa

from proctor.store import tables
from proctor.store.database import Database
from proctor.store.lookup import HIDDEN, IS_ACTIVE
from proctor.store.tables import chunks, runs

_DELETE_BATCH = 5000


def delete(db: Database, run: int) -> None:
    """Hidden at once, then removed in batches. If we die first, `abandoned` finds the rest."""
    with db.schedule() as connection:
        connection.execute(
            runs.update()
            .where(runs.c.id == run)
            .values(state=HIDDEN, expires_at=0, request_key=None)
        )
        connection.execute(chunks.delete().where(chunks.c.run_id == run))
    for table in (
        tables.verdicts,
        tables.samples,
        tables.programs,
        tables.run_tasks,
        tables.details,
    ):
        of_run = table.c.run_id == run
        batch = sa.select(table.c.number).where(of_run).limit(_DELETE_BATCH)
        removed = _DELETE_BATCH
        while removed == _DELETE_BATCH:
            statement = table.delete().where(of_run, table.c.number.in_(batch))
            removed = db.change(statement)
    db.change(runs.delete().where(runs.c.id == run))


def abandoned(db: Database) -> tuple[list[int], list[int]]:
    """Hidden runs, and embedded ones, whose process has gone."""
    query = sa.select(runs.c.id).where(runs.c.expires_at < db.now)
    with db.read() as connection:
        hidden = list(connection.scalars(query.where(runs.c.state == HIDDEN)))
        return hidden, list(connection.scalars(query.where(IS_ACTIVE, runs.c.embedded)))


def ended_before(db: Database, age_seconds: float, limit: int) -> list[int]:
    query = (
        sa.select(runs.c.id)
        .where(runs.c.ended_at < db.now - age_seconds, ~runs.c.pinned)
        .limit(limit)
    )
    with db.read() as connection:
        return list(connection.scalars(query))
