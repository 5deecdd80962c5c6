"""A user's own tasks. Each row's fields show which family's rules it follows."""

from collections.abc import Mapping

from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.loaders import contests, humaneval, own_cases, own_fields, own_tests
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.benchmarks.loaders.packing import Store
from proctor.benchmarks.task_files import TaskSet, read_task_file
from proctor.files.source import Source
from proctor.harnesses import harness_for
from proctor.model import Task
from proctor.model.task_fields import OF_ANY_TASK

# A family comes after those that it builds on, and its rows may fit them too. So the last is first.
_OF_THE_CATALOGUE = (entry.loader for entry in CATALOGUE.values())
_IN_ORDER = [
    humaneval.LOADER,
    own_tests.LOADER,
    *_OF_THE_CATALOGUE,
    contests.LOADER,
    own_cases.LOADER,
]
_LOADERS = [*dict.fromkeys(_IN_ORDER)][::-1]
_OF_LOADERS = (name for loader in reversed(_LOADERS) for name in loader.fields)
FIELDS = tuple(dict.fromkeys((*_OF_LOADERS, *OF_ANY_TASK)))


def read_tasks(
    source: Source, mapping: Mapping[str, str] | None = None, store: Store | None = None
) -> TaskSet:
    """`mapping` gives the file's names for FIELDS. With no `store`, cases stay in memory."""
    used: set[Loader] = set()

    def checked_task(row: TaskRow) -> Task:
        # Where none fits, HumanEval's says what is missing.
        loader = next((one for one in _LOADERS if one.recognises(row)), humaneval.LOADER)
        used.add(loader)
        is_ours = loader in (own_tests.LOADER, own_cases.LOADER, humaneval.LOADER)
        task = own_fields.with_own_needs(loader.task_from(row), row, has_our_fields=is_ours)
        harness_for(task).validate()
        return task

    found = read_task_file(source, checked_task, mapping or {}, store=store)
    if all(loader.sorts_by_id for loader in used):
        found.tasks.sort(key=lambda task: task.task_id)
    return found
