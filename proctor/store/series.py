"""Series. One exists while a run names it; all that it has of its own is a pin."""

import sqlalchemy as sa

from proctor.store.database import Database
from proctor.store.runs import HIDDEN
from proctor.store.tables import runs


def sizes(db: Database, team: int) -> dict[str, int]:
    query = (
        sa.select(runs.c.series, sa.func.count())
        .where(runs.c.team_id == team, runs.c.series.is_not(None), runs.c.state != HIDDEN)
        .group_by(runs.c.series)
        .order_by(runs.c.series)
    )
    with db.read() as connection:
        return dict(connection.execute(query).all())


def pinned(db: Database, team: int, name: str) -> str | None:
    query = sa.select(runs.c.public_id).where(runs.c.team_id == team, runs.c.series == name)
    with db.read() as connection:
        found: str | None = connection.scalar(query.where(runs.c.pinned, runs.c.state != HIDDEN))
    return found


def pin(db: Database, team: int, name: str, public_id: str | None) -> None:
    of_series = runs.update().where(runs.c.team_id == team, runs.c.series == name)
    with db.schedule() as connection:
        connection.execute(of_series.values(pinned=runs.c.public_id == (public_id or "")))
