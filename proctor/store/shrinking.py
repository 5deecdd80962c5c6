"""Gives a SQLite store's unused pages back to its disk. PostgreSQL's autovacuum reuses its own."""

import logging
import shutil
import sqlite3
import time
from typing import Any

import sqlalchemy as sa

from proctor.store.database import Database, StoreUnavailable
from proctor.store.stored_runs import IS_ACTIVE

log = logging.getLogger(__name__)

_INCREMENTAL = 2  # SQLite's number for that kind of `auto_vacuum`.
_SPARE_BYTES = 1 << 20  # So much is soon used again.
# Other writers wait meanwhile, and get their turns in the pauses.
_PAGES_AT_ONCE, _PAUSE_SECONDS = 2000, 0.02
# A store of an earlier release must be written anew, once. That is worth it from this share unused.
_WORTH_REWRITING = 0.25


def make_shrinkable(db: Database) -> None:
    """It writes the whole store anew, and other writers wait until that is done."""
    if db.is_sqlite:
        with db.read() as connection:
            connection.exec_driver_sql(f"PRAGMA auto_vacuum = {_INCREMENTAL}")
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def shrink(db: Database) -> None:
    """If it cannot just now, a later call does it."""
    if not db.is_sqlite:
        return
    unused, page_bytes = _pragma(db, "freelist_count"), _pragma(db, "page_size")
    if unused * page_bytes < _SPARE_BYTES:
        return
    pages = _pragma(db, "page_count")
    try:
        if _is_shrinkable(db):
            for _ in range(0, unused, _PAGES_AT_ONCE):
                _give_back_some(db)
            _pragma(db, "wal_checkpoint(PASSIVE)")
        elif unused >= pages * _WORTH_REWRITING and _may_rewrite(db, (pages - unused) * page_bytes):
            make_shrinkable(db)
    except (StoreUnavailable, sqlite3.OperationalError) as error:
        log.warning("The store could not be shrunk: %s", error)


def _pragma(db: Database, name: str) -> int:
    return int(db.scalar(sa.text(f"PRAGMA {name}")))


def _is_shrinkable(db: Database) -> bool:
    return _pragma(db, "auto_vacuum") == _INCREMENTAL


def _give_back_some(db: Database) -> None:
    with db.read() as connection:
        driver: Any = connection.connection.driver_connection
        # As a script, since Python would stop a statement after the first page.
        driver.executescript(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    time.sleep(_PAUSE_SECONDS)


def _may_rewrite(db: Database, used_bytes: int) -> bool:
    """Not while a run's leases would run out, nor without room for a copy and its log."""
    has_room = shutil.disk_usage(db.name).free > 2 * used_bytes
    return has_room and not db.scalar(sa.select(sa.exists().where(IS_ACTIVE)))
