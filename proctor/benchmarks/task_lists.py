"""Lists of tasks. A large one stays on a disk or in the store, and only its ids are in memory."""

import hashlib
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple, overload

import cachetools

from proctor.model import Task
from proctor.sizes import batches

_MOST_CHARS_IN_MEMORY, _GROUP_CHARS, _MOST_RECENT_CHARS = 16 << 20, 128 << 10, 8 << 20
_CHARS_BESIDE_ITS_TEXTS = 500


class Index(NamedTuple):
    """Stored data. A group is a line of JSON for each of some tasks, and goes by its digest."""

    ids: list[str]
    parts: dict[str, int]  # How many tasks each has.
    digests: list[str]
    sizes: list[int]  # How many tasks each group has.


class TasksApart(Sequence[Task]):
    """Safe across threads."""

    def __init__(self, index: Index, content_of: Callable[[str], bytes]) -> None:
        self.index_of_groups, self.content_of = index, content_of
        self._starts = list(accumulate(index.sizes, initial=0))
        # A run asks for a task several times in a row, and often for its neighbours next.
        groups = cachetools.LRUCache[Any, list[bytes]](4)
        tasks = cachetools.LRUCache[Any, Task](_MOST_RECENT_CHARS, getsizeof=_size_of)
        self._lines_of = cachetools.cached(groups, lock=threading.Lock())(self._load)
        self._task_at = cachetools.cached(tasks, lock=threading.Lock())(self._parse)

    def _load(self, group: int) -> list[bytes]:
        return self.content_of(self.index_of_groups.digests[group]).split(b"\n")

    def _parse(self, position: int) -> Task:
        group = bisect_right(self._starts, position) - 1
        return Task.from_json(self._lines_of(group)[position - self._starts[group]].decode())

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, place: int) -> Task: ...
    @overload
    def __getitem__(self, place: slice) -> list[Task]: ...
    def __getitem__(self, place: int | slice) -> Task | list[Task]:
        positions = range(len(self))[place]
        if isinstance(positions, int):
            return self._task_at(positions)
        return list(map(self._task_at, positions))

    def __iter__(self) -> Iterator[Task]:
        for group in range(len(self.index_of_groups.sizes)):
            yield from (Task.from_json(line.decode()) for line in self._load(group))


def collected(tasks: Iterable[Task]) -> Sequence[Task]:
    """In memory if they are few, and else in a temporary file."""
    rest = iter(tasks)
    first = next(batches(rest, _size_of, _MOST_CHARS_IN_MEMORY), [])
    if sum(map(_size_of, first)) < _MOST_CHARS_IN_MEMORY:
        return first
    file, lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
    places: dict[str, tuple[int, int]] = {}

    def content_of(digest: str) -> bytes:
        start, size = places[digest]
        with lock:
            file.seek(start)
            return file.read(size)

    weakref.finalize(content_of, file.close)
    index, parts = Index([], {}, [], []), Counter[str]()
    for group in batches(chain(first, rest), _size_of, _GROUP_CHARS):
        content = "\n".join(task.as_json for task in group).encode()
        index.digests.append(hashlib.sha256(content).hexdigest())
        index.sizes.append(len(group))
        index.ids.extend(task.task_id for task in group)
        parts.update(task.part for task in group)
        places[index.digests[-1]] = file.tell(), file.write(content)
    return TasksApart(index._replace(parts=dict(parts)), content_of)


def ids_of(tasks: Sequence[Task]) -> list[str]:
    if isinstance(tasks, TasksApart):
        return tasks.index_of_groups.ids
    return [task.task_id for task in tasks]


def sizes_of_parts(tasks: Sequence[Task]) -> dict[str, int]:
    if isinstance(tasks, TasksApart):
        return tasks.index_of_groups.parts
    return Counter(task.part for task in tasks)


def _size_of(task: Task) -> int:
    return task.size_in_memory + _CHARS_BESIDE_ITS_TEXTS
