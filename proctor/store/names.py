"""Looks for the runs that a user may mean by a name, or by the start of an id."""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from proctor.store.database import Database
from proctor.store.runs import Run, visible
from proctor.store.tables import runs

_PAGE = 20


def with_id_starting(db: Database, team: int | None, start: str) -> Iterator[Run]:
    """`start` is hexadecimal digits."""
    return _newest_first(db, visible(team).where(runs.c.public_id.startswith(start)))


def with_name(db: Database, team: int, name: str) -> Iterator[Run]:
    # The name is inside the plan's JSON. The database narrows the search, but would also take a
    # label called "name", and SQLite ignores case.
    mentions_it = runs.c.plan.contains(f'"name": {json.dumps(name)}', autoescape=True)
    found = _newest_first(db, visible(team).where(mentions_it))
    return (run for run in found if run.plan.options.name == name)


def _newest_first(db: Database, query: sa.Select[Any]) -> Iterator[Run]:
    page = query = query.order_by(runs.c.id.desc()).limit(_PAGE)
    while True:
        with db.read() as connection:
            found = [Run.of(row) for row in connection.execute(page)]
        yield from found
        if len(found) < _PAGE:
            return
        page = query.where(runs.c.id < found[-1].id)
