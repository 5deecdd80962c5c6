"""Tasks, and their packs of cases. Each is stored once, and kept for as long as it is needed."""

import threading
from collections.abc import Collection, Iterable, Mapping, Sequence

import cachetools
import sqlalchemy as sa

from proctor.errors import Unavailable
from proctor.model import Task
from proctor.store.database import Database, as_bytes
from proctor.store.tables import benchmarks, pack_uses, packs, run_tasks, tasks

_BEING_READ = ""
_PACKS_AT_ONCE = 16  # Few, since each may be large and other writers wait.
# A task is kept for a while after its last use. So one that was used lately is safe from being
# cleared away, and a run need not write it again.
_LATELY_SECONDS, _KEEP_TASKS_SECONDS = 600, 3600
_TASKS_AT_ONCE = 5000
_ENTRY_BYTES = 1000


def add_tasks(db: Database, run: int, numbered: Sequence[tuple[int, Task]]) -> None:
    """Their content is shared between runs."""
    rows = [
        (run, number, as_bytes(task.task_id), task.part, task.digest) for number, task in numbered
    ]
    by_digest = {task.digest: task for _, task in numbered}
    used_lately = sa.select(tasks.c.digest).where(
        tasks.c.digest.in_(by_digest), tasks.c.used_at > db.now - _LATELY_SECONDS
    )
    with db.write() as connection:
        # In one order, so that two writers cannot deadlock.
        if digests := sorted(by_digest.keys() - set(connection.scalars(used_lately))):
            upsert = db.insert(tasks).values(used_at=db.now)
            connection.execute(
                upsert.on_conflict_do_update(index_elements=["digest"], set_={"used_at": db.now}),
                [{"digest": digest, "content": by_digest[digest].as_json} for digest in digests],
            )
        db.insert_many(connection, run_tasks, rows)
        uses = ((pack, task.digest) for _, task in numbered for pack in task.tests.pack_digests)
        note_uses(db, connection, uses)


def add_packs(db: Database, contents: Mapping[str, bytes]) -> None:
    """By digest. Unless `note_uses` follows, they are cleared away in time."""
    with db.write() as connection:
        # First, so that the packs that are there now stay.
        note_uses(db, connection, ((digest, _BEING_READ) for digest in contents))
        known = set(
            connection.scalars(sa.select(packs.c.digest).where(packs.c.digest.in_(contents)))
        )
        for digest in sorted(contents.keys() - known):
            insert = db.insert(packs).on_conflict_do_nothing()
            connection.execute(insert, {"digest": digest, "content": contents[digest]})


def note_uses(db: Database, connection: sa.Connection, uses: Iterable[tuple[str, str]]) -> None:
    """Each is a pack's digest and its owner's."""
    # In one order, so that two writers cannot deadlock.
    if rows := [{"digest": digest, "owner": owner} for digest, owner in sorted(set(uses))]:
        upsert = db.insert(pack_uses).values(used_at=db.now)
        connection.execute(
            upsert.on_conflict_do_update(
                index_elements=["digest", "owner"], set_={"used_at": db.now}
            ),
            rows,
        )


def forget_unused_tasks(db: Database, age_seconds: float = _KEEP_TASKS_SECONDS) -> None:
    """The age keeps a task that a run is just about to refer to."""
    in_use = sa.exists().where(run_tasks.c.digest == tasks.c.digest)
    stale = tasks.c.used_at < db.now - age_seconds
    batch = sa.select(tasks.c.digest).where(stale, ~in_use).limit(_TASKS_AT_ONCE)
    db.change(tasks.delete().where(stale, tasks.c.digest.in_(batch)))


def forget_unused_packs(db: Database, age_seconds: float = 6 * 3600) -> None:
    """The age keeps the packs of a file that is still being read."""
    owner = pack_uses.c.owner
    is_over = sa.and_(
        pack_uses.c.used_at < db.now - age_seconds,
        ~sa.exists().where(tasks.c.digest == owner),
        owner.not_in(sa.select(benchmarks.c.sha256)),
    )
    is_unused = ~sa.exists().where(pack_uses.c.digest == packs.c.digest)
    if not db.scalar(sa.select(sa.exists().where(is_over))):
        return
    db.change(pack_uses.delete().where(is_over))
    with db.read() as connection:
        unused = list(connection.scalars(sa.select(packs.c.digest).where(is_unused)))
    for start in range(0, len(unused), _PACKS_AT_ONCE):
        batch = packs.c.digest.in_(unused[start : start + _PACKS_AT_ONCE])
        db.change(packs.delete().where(batch, is_unused))


class TaskCache:
    """The tasks that a process has used lately."""

    def __init__(self, db: Database, most_chars: int = 16 << 20) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._tasks = cachetools.LRUCache[str, Task](most_chars, getsizeof=_size)

    def get(self, digests: Collection[str]) -> dict[str, Task]:
        with self._lock:
            found = {digest: self._tasks[digest] for digest in digests if digest in self._tasks}
        if missing := set(digests) - found.keys():
            query = sa.select(tasks.c.digest, tasks.c.content).where(tasks.c.digest.in_(missing))
            loaded = {digest: Task.from_json(content) for digest, content in self._db.rows(query)}
            with self._lock:
                for digest, task in loaded.items():
                    if _size(task) <= self._tasks.maxsize:
                        self._tasks[digest] = task
            found |= loaded
        return found


def _size(task: Task) -> int:
    return task.size_in_memory + _ENTRY_BYTES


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
