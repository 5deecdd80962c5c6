"""Reads a file of tasks. In a user's own, each row's fields show which loader it needs."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.loaders import (
    contests,
    humaneval,
    own_fields,
    own_tasks,
    repository_tasks,
    shapes,
)
from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable
from proctor.benchmarks.loaders.packing import Packer, Store
from proctor.errors import InputError, TooLarge, shown
from proctor.files.names import ID_KEYS, simple
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.harnesses import harness_for
from proctor.languages.language import BadTests
from proctor.model import DEFAULT_LANGUAGE, Task
from proctor.model.task_fields import OF_ANY_TASK

# Of a file's tasks, which stay in memory, without the cases that go to the store.
_MOST_HELD_CHARS = 128 << 20
# A family comes after those that it builds on, and its rows may fit them too. So the last is first.
_OF_THE_CATALOGUE = (entry.loader for entry in CATALOGUE.values())
_IN_ORDER = [
    humaneval.LOADER,
    own_tasks.WITH_A_TEST,
    *_OF_THE_CATALOGUE,
    contests.LOADER,
    own_tasks.WITH_CASES,
    repository_tasks.OWN,
]
_LOADERS = [*dict.fromkeys(_IN_ORDER)][::-1]
_OF_LOADERS = (name for loader in reversed(_LOADERS) for name in loader.fields)
FIELDS = tuple(dict.fromkeys((*_OF_LOADERS, *OF_ANY_TASK)))


class TaskSet(NamedTuple):
    tasks: list[Task]
    omitted: dict[str, str]  # The ids of the tasks that cannot be graded, and why not.


def read_task_file(
    source: Source,
    task_from: Callable[[TaskRow], Task],
    mapping: Mapping[str, str],
    language: str = DEFAULT_LANGUAGE,
    store: Store | None = None,
) -> TaskSet:
    """`mapping` gives the file's names for our fields. `language` is for rows that name none.

    With no `store`, cases stay in memory.
    """
    id_keys = (*ID_KEYS, simple(mapping.get("task_id", "task_id")))
    tasks: dict[str, Task] = {}
    omitted: dict[str, str] = {}
    faults, packer, held = Faults(), Packer(store), 0
    with faults.gathered():
        for position, record in enumerate(read_records(source, faults, id_keys=id_keys)):
            try:
                if not isinstance(record.value, dict):
                    raise ValueError("a task should be an object, with a task_id and its tests.")
                row = TaskRow(record.value, mapping, language, packer, position)
                task = task_from(row)
                first = tasks.setdefault(task.task_id, task)
                if first is not task and not (row.may_repeat and first == task):
                    raise ValueError(f"the task {shown(task.task_id)} is there twice.")
                held += task.size_in_memory
                if held > _MOST_HELD_CHARS:
                    raise TooLarge("the tasks so far have more than 128 MiB beside their cases.")
            except Unusable as unusable:
                omitted[unusable.task_id] = unusable.why
            except TooLarge as error:
                raise TooLarge(f"{source.place(record)}: {error}") from None
            except ValueError as error:
                faults.add(f"{source.place(record)}: {error}")
    if not tasks:
        why = f" that can be graded: they are {min(omitted.values())}" if omitted else ""
        raise InputError(f"{source.name} holds no tasks{why}.")
    packer.flush()
    return TaskSet(list(tasks.values()), omitted)


def _task_and_loader(row: TaskRow) -> tuple[Task, Loader]:
    of_its_set = [place.shape for place in shapes.places_in(row)]
    try:
        shapes.put_in_our_fields(row)
        # Where none fits, HumanEval's says what is missing.
        loader = next((one for one in _LOADERS if one.recognises(row)), humaneval.LOADER)
        task = shapes.completed(loader.task_from(row), row, of_its_set)
        harness_for(task).validate()
    except BadTests as error:
        if isinstance(error, Unusable) or not row.is_published:
            raise
        raise Unusable(shapes.id_of(row), f"with faulty tests: {error}", str(error)) from None
    is_ours = loader in (own_tasks.WITH_A_TEST, own_tasks.WITH_CASES, humaneval.LOADER)
    has_our_fields = is_ours and not row.is_published
    return own_fields.with_own_needs(task, row, has_our_fields=has_our_fields), loader


def read_tasks(
    source: Source, mapping: Mapping[str, str] | None = None, store: Store | None = None
) -> TaskSet:
    """`mapping` gives the file's names for FIELDS. With no `store`, cases stay in memory."""
    used: set[Loader] = set()

    def checked_task(row: TaskRow) -> Task:
        task, loader = _task_and_loader(row)
        used.add(loader)
        return task

    found = read_task_file(source, checked_task, mapping or {}, store=store)
    if all(loader.sorts_by_id for loader in used):
        found.tasks.sort(key=lambda task: task.task_id)
    return found
