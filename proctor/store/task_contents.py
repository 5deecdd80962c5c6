"""The tasks of runs. Each is stored once, and kept for as long as it is needed."""

import threading
from collections.abc import Collection, Sequence

import cachetools
import sqlalchemy as sa

from proctor.model import Task
from proctor.store import packs
from proctor.store.database import Database, as_bytes
from proctor.store.tables import run_tasks, tasks

# A task is kept for a while after its last use. So one that was used lately is safe from being
# cleared away, and a run need not write it again.
_LATELY_SECONDS, _KEEP_TASKS_SECONDS = 600, 3600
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
        packs.note_uses(db, connection, uses)


def forget_unused_tasks(db: Database, age_seconds: float = _KEEP_TASKS_SECONDS) -> None:
    """The age keeps a task that a run is just about to refer to."""
    in_use = sa.exists().where(run_tasks.c.digest == tasks.c.digest)
    stale = tasks.c.used_at < db.now - age_seconds
    db.delete_in_batches(tasks.c.digest, sa.and_(stale, ~in_use))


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
