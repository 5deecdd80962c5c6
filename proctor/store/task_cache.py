"""The stored tasks that a process has used lately."""

import threading
from collections.abc import Collection

import cachetools

from proctor.model import Task
from proctor.store import chunks
from proctor.store.database import Database

_ENTRY_BYTES = 1000


class TaskCache:
    def __init__(self, db: Database, most_chars: int = 16 << 20) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._tasks = cachetools.LRUCache[str, Task](most_chars, getsizeof=_size)

    def get(self, digests: Collection[str]) -> dict[str, Task]:
        with self._lock:
            found = {digest: self._tasks[digest] for digest in digests if digest in self._tasks}
        if missing := set(digests) - found.keys():
            loaded = chunks.tasks_by_digest(self._db, missing)
            with self._lock:
                self._tasks.update(
                    {
                        key: task
                        for key, task in loaded.items()
                        if _size(task) <= self._tasks.maxsize
                    }
                )
            found |= loaded
        return found


def _size(task: Task) -> int:
    return task.size_in_memory + _ENTRY_BYTES
