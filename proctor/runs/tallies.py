"""How many of a run's samples passed on each task, and failed with each cause."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from proctor.model import Status
from proctor.model.report import Cause
from proctor.store import results, stored_runs
from proctor.store.database import Database
from proctor.store.results import Tally
from proctor.store.stored_runs import Run

MOST_CAUSES, _MOST_EXAMPLES = 30, 3

ByCause = dict[str, Counter[str]]  # For each cause, its samples by task.


class TaskCount(NamedTuple):
    number: int
    name: str
    samples: int
    passed: int


def task_counts(db: Database, run: Run) -> list[TaskCount]:
    """Of a completed run of code."""
    counts = [TaskCount(*values) for values in json.loads(stored_runs.details_of(db, run.id))]
    if len({one.name for one in counts}) == len(counts):
        return counts
    tasks = results.tasks_of(db, run.id)  # Earlier releases gave two parts' tasks one name.
    return [one._replace(name=tasks[one.number].name) for one in counts]


def tallies_of(db: Database, run: Run) -> list[Tally]:
    """Of a completed run of code. They are stored, since counting a large run takes seconds."""
    stored = stored_runs.tallies_of(db, run.id)
    if stored is None:
        return results.tally(db, run.id)
    rows = json.loads(stored)
    return [Tally._make((task, Status(status), *rest)) for task, status, *rest in rows]


def by_cause(tallies: Iterable[Tally], names: Mapping[int, str]) -> ByCause:
    """Of the tasks that `names` has."""
    counts: ByCause = defaultdict(Counter)
    for tally in tallies:
        if tally.cause and tally.task in names:
            counts[tally.cause][names[tally.task]] += tally.samples
    return counts


def largest_causes(counts: ByCause) -> list[Cause]:
    ordered = sorted(counts, key=lambda cause: (-counts[cause].total(), cause))
    return [
        Cause(cause=cause, samples=counts[cause].total(), examples=example_tasks(counts[cause]))
        for cause in ordered[:MOST_CAUSES]
    ]


def example_tasks(by_task: Counter[str]) -> list[str]:
    return sorted(by_task, key=lambda task: (-by_task[task], len(task), task))[:_MOST_EXAMPLES]
