"""Reads a file of tasks. In a user's own, each row's fields show which loader it needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.loaders import (
    contests,
    humaneval,
    multipl_e_tasks,
    own_fields,
    own_tasks,
    repository_tasks,
    shapes,
)
from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable
from proctor.benchmarks.loaders.packing import Packer, Store
from proctor.benchmarks.task_lists import collected, ids_of
from proctor.errors import InputError, TooLarge, shown
from proctor.files import hub
from proctor.files.names import KEYS_OF_TASKS, simple
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.harnesses import harness_for
from proctor.languages.language import BadTests
from proctor.model import DEFAULT_LANGUAGE, Task
from proctor.model.task_fields import OF_ANY_TASK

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
    tasks: Sequence[Task]
    omitted: dict[str, str]  # The ids of the tasks that cannot be graded, and why not.
    origin: str = ""  # Its address on the Hub, with the commit, if it came from there.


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
    id_keys = (*KEYS_OF_TASKS, simple(mapping.get("task_id", "task_id")))
    hashes: dict[str, int] = {}  # Of the tasks so far, by id.
    omitted: dict[str, str] = {}
    faults, packer = Faults(), Packer(store)

    def each_task() -> Iterator[Task]:
        for position, record in enumerate(read_records(source, faults, id_keys=id_keys)):
            try:
                if not isinstance(record.value, dict):
                    raise ValueError("a task should be an object, with a task_id and its tests.")
                row = TaskRow(record.value, mapping, language, packer, position)
                task = task_from(row)
                if task.task_id not in hashes:
                    hashes[task.task_id] = hash(task)
                    yield task
                elif not (row.may_repeat and hashes[task.task_id] == hash(task)):
                    raise ValueError(f"the task {shown(task.task_id)} is there twice.")
            except Unusable as unusable:
                omitted[unusable.task_id] = unusable.why
            except TooLarge as error:
                raise TooLarge(f"{source.place(record)}: {error}") from None
            except ValueError as error:
                faults.add(f"{source.place(record)}: {error}")

    with faults.gathered():
        tasks = collected(each_task())
    if not tasks:
        why = f" that can be graded: they are {min(omitted.values())}" if omitted else ""
        raise InputError(f"{source.name} holds no tasks{why}.")
    packer.flush()
    return TaskSet(tasks, omitted, source.name if hub.is_address(source.name) else "")


def task_in(row: TaskRow, *, id_if_it_has_none: str) -> Task:
    """Raises ValueError."""
    return _task_and_loader(row, id_if_it_has_none)[0]


def _task_and_loader(row: TaskRow, id_if_it_has_none: str = "") -> tuple[Task, Loader]:
    may_be_left_out = shapes.is_of_a_training_set(row)
    try:
        of_its_set = [place.shape for place in shapes.places_in(row)]
        shapes.put_in_our_fields(row)
        if id_if_it_has_none and not (row.has("task_id") or multipl_e_tasks.is_its_task(row)):
            row.put("task_id", id_if_it_has_none)
        loader = next((one for one in _LOADERS if one.recognises(row)), None)
        if loader is None and may_be_left_out:
            raise BadTests("it has no tests.")
        loader = loader or humaneval.LOADER  # That says what is missing.
        task = shapes.completed(loader.task_from(row), row, of_its_set)
        harness_for(task).validate()
    except ValueError as error:
        if isinstance(error, Unusable | TooLarge) or not (may_be_left_out or row.is_published):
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
    languages: set[str] = set()

    def checked_task(row: TaskRow) -> Task:
        task, loader = _task_and_loader(row)
        used.add(loader)
        languages.add(task.language)
        return task

    found = read_task_file(source, checked_task, mapping or {}, store=store)
    tasks = found.tasks
    if all(loader.sorts_by_id for loader in used):
        order = sorted(range(len(tasks)), key=ids_of(tasks).__getitem__)
        tasks = collected(map(tasks.__getitem__, order))
    if len(languages) > 1:
        tasks = in_parts_by_language(tasks)
    return found._replace(tasks=tasks)


def in_parts_by_language(tasks: Sequence[Task]) -> Sequence[Task]:
    return collected(replace(task, part=task.language) for task in tasks)
