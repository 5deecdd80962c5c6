"""Packs of large tests. Each is stored once, and kept for as long as anything uses it.

A pack's *owners* are the tasks of runs, registered benchmarks, and uploads that are being read.
On PostgreSQL, whoever adds or drops an owner then locks the pack, so that one sees the other.
"""

import secrets
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import cachetools
import sqlalchemy as sa

from proctor.errors import Conflict, TooLarge, Unavailable
from proctor.sizes import batches
from proctor.store import teams
from proctor.store.database import Database
from proctor.store.tables import benchmarks, pack_uses, packs, run_tasks, runs
from proctor.store.tables import teams as team_rows
from proctor.wording import in_bytes

_UPLOAD = "upload:"
# An upload that has stored nothing for this long was that of a process that died.
_UPLOAD_SECONDS = 3600
_ASKED_AT_ONCE = 5000
# Of what one transaction deletes, since other writers wait. A small pack counts as the least.
_DELETED_BYTES, _LEAST_BYTES = 32 << 20, 64 << 10
# An upload counts its team's bytes anew after so many, to see those of the team's other uploads.
_BYTES_BETWEEN_COUNTS = 256 << 20


class Upload:
    """Holds the packs of one file while it is read. On closing, those with no other owner go.

    It is held to the quota of the `team`, if one is given.
    """

    def __init__(self, db: Database, team: int | None = None) -> None:
        self._db, self._team = db, team
        self._owner = f"{_UPLOAD}{team}:{secrets.token_hex(8)}"
        self._digests: set[str] = set()
        self._sure_to_fit = 0

    def __enter__(self) -> "Upload":
        return self

    def __exit__(self, *_: object) -> None:
        for digests in _in_order(self._digests):
            is_ours = sa.and_(pack_uses.c.owner == self._owner, pack_uses.c.digest.in_(digests))
            _drop_uses(self._db, is_ours)

    def store(self, contents: Mapping[str, bytes]) -> None:
        """By digest."""
        db = self._db
        self._digests.update(contents)
        # Committed first, since a pack that another upload inserts meanwhile is not locked here.
        with db.write() as connection:
            _add_uses(db, connection, [(digest, self._owner) for digest in contents])
        with db.write() as connection:
            for digest in sorted(contents.keys() - _kept(connection, contents.keys())):
                insert = db.insert(packs).on_conflict_do_nothing()
                connection.execute(insert, {"digest": digest, "content": contents[digest]})
        self._sure_to_fit -= sum(map(len, contents.values()))
        if self._sure_to_fit < 0:
            self.check_quota()

    def check_quota(self, more_bytes: int = 0) -> None:
        if self._team is None or not (quota := teams.storage_quota(self._db, self._team)):
            return
        room = quota - bytes_of(self._db, self._team) - more_bytes
        if room < 0:
            raise TooLarge(
                f"These tasks would take the team past its storage quota of {in_bytes(quota)}. "
                "Remove a benchmark or delete runs, or ask an admin for a larger quota."
            )
        self._sure_to_fit = min(room, _BYTES_BETWEEN_COUNTS)


def note_uses(db: Database, connection: sa.Connection, uses: Iterable[tuple[str, str]]) -> None:
    """Each is a stored pack's digest, and its new owner's."""
    wanted = set(uses)
    _add_uses(db, connection, wanted)
    digests = {digest for digest, _ in wanted}
    if digests - _kept(connection, digests):
        raise Conflict("The benchmark was removed or replaced while it was being used. Try again.")


def _add_uses(db: Database, connection: sa.Connection, uses: Collection[tuple[str, str]]) -> None:
    # In one order, so that two writers cannot deadlock.
    if rows := [{"digest": digest, "owner": owner} for digest, owner in sorted(uses)]:
        upsert = db.insert(pack_uses).values(used_at=db.now)
        connection.execute(
            upsert.on_conflict_do_update(
                index_elements=["digest", "owner"], set_={"used_at": db.now}
            ),
            rows,
        )


def _kept(connection: sa.Connection, digests: Collection[str]) -> set[str]:
    """Those that are stored. They stay so until the transaction ends."""
    queries = (_locked(some, read=True) for some in _in_order(digests))
    return {digest for query in queries for digest in connection.scalars(query)}


def _locked(digests: Collection[str], *, read: bool) -> sa.Select[Any]:
    query = sa.select(packs.c.digest).where(packs.c.digest.in_(digests))
    return query.order_by(packs.c.digest).with_for_update(read=read)


def _in_order(digests: Collection[str]) -> Iterator[Sequence[str]]:
    return batches(sorted(digests), lambda _: 1, _ASKED_AT_ONCE)


def forget_unused(db: Database, upload_seconds: float = _UPLOAD_SECONDS) -> None:
    owner, other = pack_uses.c.owner, pack_uses.alias()
    live_uploads = sa.select(other.c.owner).where(
        other.c.owner.startswith(_UPLOAD), other.c.used_at > db.now - upload_seconds
    )
    has_no_owner = sa.and_(
        owner.not_in(sa.select(benchmarks.c.sha256)),
        ~sa.exists().where(run_tasks.c.digest == owner),
        owner.not_in(live_uploads.distinct()),
    )
    _drop_uses(db, has_no_owner)


def _drop_uses(db: Database, condition: sa.ColumnElement[bool]) -> None:
    """And the packs that had no others."""
    query = (
        sa.select(pack_uses, _size_of(db, packs.c.content).label("size"))
        .outerjoin_from(pack_uses, packs, packs.c.digest == pack_uses.c.digest)
        .where(condition)
    )
    # A use that has been renewed since has another time, and stays.
    delete = pack_uses.delete().where(*(one == sa.bindparam(one.name) for one in pack_uses.c))
    is_unused = ~sa.exists().where(pack_uses.c.digest == packs.c.digest)
    found = sorted(db.rows(query))
    for uses in batches(found, lambda use: max(use.size or 0, _LEAST_BYTES), _DELETED_BYTES):
        digests = {use.digest for use in uses}
        with db.write() as connection:
            connection.execute(delete, [use._asdict() for use in uses])
            connection.execute(_locked(digests, read=False)).all()
            connection.execute(packs.delete().where(packs.c.digest.in_(digests), is_unused))


def bytes_of(db: Database, team: int) -> int:
    """Its benchmarks, and the packs of those, of its runs and of its uploads. Each counts once."""

    def owned_by(owners: sa.Select[Any]) -> sa.Select[Any]:
        return sa.select(pack_uses.c.digest).where(pack_uses.c.owner.in_(owners))

    registered = sa.select(benchmarks.c.sha256)
    tasks_run = sa.select(run_tasks.c.digest).join(runs, runs.c.id == run_tasks.c.run_id)
    used = sa.union(
        owned_by(registered.where(benchmarks.c.team_id == team)),
        owned_by(tasks_run.where(runs.c.team_id == team)),
        sa.select(pack_uses.c.digest).where(pack_uses.c.owner.startswith(f"{_UPLOAD}{team}:")),
    )
    shared = owned_by(registered.where(benchmarks.c.team_id.not_in(sa.select(team_rows.c.id))))
    own = sa.except_(sa.select(used.subquery()), shared)
    totals = (
        sa.select(sa.func.sum(_size_of(db, packs.c.content))).where(packs.c.digest.in_(own)),
        sa.select(sa.func.sum(_size_of(db, benchmarks.c.content))).filter_by(team_id=team),
    )
    return sum(int(db.scalar(total) or 0) for total in totals)


def _size_of(db: Database, column: sa.Column[Any]) -> sa.ColumnElement[int]:
    """Neither database reads a pack to tell."""
    return sa.func.length(column) if db.is_sqlite else sa.func.octet_length(column)


class PackCache:
    """The packs that a process has used lately."""

    def __init__(self, db: Database, most_bytes: int) -> None:
        self._db = db
        recent = cachetools.LRUCache[object, bytes](most_bytes, getsizeof=len)
        # Slots that want a pack at the same time load it once.
        self.content_of = cachetools.cached(recent, condition=threading.Condition())(self._load)

    def _load(self, digest: str) -> bytes:
        content = self._db.scalar(sa.select(packs.c.content).where(packs.c.digest == digest))
        if content is None:
            raise Unavailable("Some of a task's cases are gone from the store. Add its file again.")
        return bytes(content)
