"""How a run shows its tasks, and finds them by what a user typed."""

from collections.abc import Mapping

from proctor.benchmarks.benchmark import loose
from proctor.errors import NotFound, shown
from proctor.store.results import RunTask
from proctor.store.runs import Run

_LONGEST_LOOSE_NAME = 300


def task_name(task: RunTask) -> str:
    return f"{task.part} {task.task_id}" if ":" in task.part else task.task_id


def tasks_named(run: Run, tasks: Mapping[int, RunTask], name: str) -> list[int]:
    """Their numbers, by name or id, or else by a loose spelling of either. Raises NotFound."""
    names = {number: (task_name(task), task.task_id) for number, task in tasks.items()}
    spelling = loose(name[:_LONGEST_LOOSE_NAME])
    found = [number for number, known in names.items() if name in known] or [
        number for number, known in names.items() if spelling in map(loose, known)
    ]
    if not found:
        raise NotFound(f"Run {run.public_id} has no samples of a task {shown(name)}.")
    # Several parts may have one id. The task that is shown by that name comes first.
    return sorted(found, key=lambda number: names[number][0] != name)
