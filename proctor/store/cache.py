"""Verdicts by the digest of all that decided them."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from proctor.model import Status, Verdict
from proctor.store.database import Database
from proctor.store.tables import cache

_FIELDS = Verdict._fields[:-1]


def look_up(db: Database, keys: Collection[bytes]) -> dict[bytes, Verdict]:
    query = sa.select(cache.c.key, *(cache.c[name] for name in _FIELDS)).where(
        cache.c.key.in_(keys)
    )
    return {
        bytes(key): Verdict(Status(status), *rest, True)  # type: ignore[call-arg]
        for key, status, *rest in db.rows(query)
    }


def remember(db: Database, verdicts: Mapping[bytes, Verdict]) -> None:
    # In one order, so that two workers with the same programs cannot deadlock.
    rows = [dict(zip(_FIELDS, verdicts[key], strict=False), key=key) for key in sorted(verdicts)]
    if rows:
        with db.write(may_be_lost=True) as connection:
            insert = db.insert(cache).values(created_at=db.now)
            connection.execute(insert.on_conflict_do_nothing(), rows)


def forget_older_than(db: Database, age_seconds: float) -> None:
    db.delete_in_batches(cache.c.key, cache.c.created_at < db.now - age_seconds)
