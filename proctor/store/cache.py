"""Verdicts by the digest of all that decided them."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from proctor.model import Status, Verdict
from proctor.store.chunks import verdict_values
from proctor.store.database import NOW, Database, among
from proctor.store.tables import cache

_FIELDS = Verdict._fields[:-1]
_THE_TIME = sa.select(NOW)


@functools.cache
def _with_keys(dialect: str) -> sa.Select[Any]:
    return sa.select(cache.c.key, *cache.c[_FIELDS]).where(among(cache.c.key, "keys", dialect))


def look_up(db: Database, keys: Collection[bytes]) -> dict[bytes, Verdict]:
    with db.read_in_turn() as connection:
        query = _with_keys(connection.dialect.name)
        rows: Any = connection.execute(query, {"keys": list(keys)}).all()
    return {
        bytes(key): Verdict(Status(status), *rest, True)  # type: ignore[call-arg]
        for key, status, *rest in rows
    }


def remember(db: Database, verdicts: Mapping[bytes, Verdict]) -> None:
    # In one order, so that two workers with the same programs cannot deadlock.
    keys = sorted(verdicts)
    while keys:
        try:
            with db.write(may_be_lost=True) as connection:
                now = connection.scalar(_THE_TIME)
                rows = [(key, *verdict_values(verdicts[key]), now) for key in keys]
                db.insert_many(connection, cache, rows)
            return
        except IntegrityError:
            # Seldom: another slot has graded some of the same programs meanwhile.
            if not (known := look_up(db, keys)):
                raise
            keys = [key for key in keys if key not in known]


def forget_older_than(db: Database, age_seconds: float) -> None:
    db.delete_in_batches(cache.c.key, cache.c.created_at < db.now - age_seconds)
