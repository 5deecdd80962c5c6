"""Which runs can be compared with a given one."""

from collections.abc import Iterable, Iterator

from proctor.history.pairs import task_names
from proctor.model import State
from proctor.model.comparison import family
from proctor.store.database import Database
from proctor.store.runs import Run


def comparable(db: Database, candidates: Iterable[Run], other: Run | None) -> Iterator[Run]:
    """Those that have completed, and share a benchmark and a task with `other` if it is given."""
    completed = (run for run in candidates if run.state is State.COMPLETED)
    if other is None:
        yield from completed
        return
    if other.state is not State.COMPLETED:
        return
    its_tasks = set(task_names(db, other))
    for run in completed:
        is_related = run.id != other.id and _kin(run) == _kin(other)
        if is_related and (
            _must_overlap(run, other) or its_tasks.intersection(task_names(db, run))
        ):
            yield run


def _kin(run: Run) -> tuple[str, str]:
    return run.plan.kind, family(run.plan.benchmark)


def _must_overlap(one: Run, other: Run) -> bool:
    """This spares reading the tasks of most runs."""
    same_set = (one.plan.benchmark, one.plan.benchmark_sha256) == (
        other.plan.benchmark,
        other.plan.benchmark_sha256,
    )
    attempted = one.plan.tasks_attempted + other.plan.tasks_attempted
    return same_set and attempted > one.plan.tasks_total
