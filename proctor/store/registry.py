"""Benchmarks that users have added."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from proctor.errors import Unavailable
from proctor.store import packs
from proctor.store.database import Database
from proctor.store.tables import benchmarks

# In place of a team: a benchmark that every team may use.
EVERY_TEAM = 0
# And for a large file of the catalogue, which is kept here once read, and which no team sees.
NO_TEAM = -1


class Registered(NamedTuple):
    team_id: int
    name: str
    kind: str
    size: int
    sha256: str


def register(
    db: Database,
    entry: Registered,
    content: str,
    *,
    replace: bool,
    pack_digests: Iterable[str] = (),
) -> bool:
    """False if the name is taken."""
    values = entry._asdict() | {"content": content}
    insert = db.insert(benchmarks).values(**values)
    if replace:
        insert = insert.on_conflict_do_update(index_elements=["team_id", "name"], set_=values)
    else:
        insert = insert.on_conflict_do_nothing()
    with db.write() as connection:
        if connection.execute(insert.returning(benchmarks.c.name)).first() is None:
            return False
        packs.note_uses(db, connection, ((digest, entry.sha256) for digest in pack_digests))
    return True


def remove(db: Database, entry: Registered) -> None:
    db.change(benchmarks.delete().filter_by(team_id=entry.team_id, name=entry.name))


def visible_to(db: Database, team: int) -> dict[str, Registered]:
    """A team's own hides a shared one of the same name."""
    query = (
        sa.select(*(benchmarks.c[name] for name in Registered._fields))
        .where(benchmarks.c.team_id.in_([EVERY_TEAM, team]))
        .order_by(benchmarks.c.team_id, benchmarks.c.name)
    )
    return {row.name: Registered(*row) for row in db.rows(query)}


def find(db: Database, team: int, name: str) -> Registered | None:
    query = sa.select(*(benchmarks.c[field] for field in Registered._fields))
    row = db.first(query.filter_by(team_id=team, name=name))
    return Registered(*row) if row else None


def content_of(db: Database, entry: Registered) -> str:
    query = sa.select(benchmarks.c.content).filter_by(
        team_id=entry.team_id, name=entry.name, sha256=entry.sha256
    )
    content: str | None = db.scalar(query)
    if content is None:
        raise Unavailable(
            f"The benchmark {entry.name} has just been replaced or removed. Try again."
        )
    return content
