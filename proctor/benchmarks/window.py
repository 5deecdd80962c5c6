"""The tasks of a span of days, as scores on LiveCodeBench are quoted."""

import hashlib

from proctor.benchmarks.benchmark import Benchmark
from proctor.errors import InputError

OUTSIDE = "of another date"


def within(benchmark: Benchmark, since: str | None, until: str | None) -> Benchmark:
    """Both days are included."""
    if not (since or until):
        return benchmark
    days = sorted(task.date for task in benchmark.tasks)
    if not (days and days[0]):
        raise InputError(
            f"--since and --until need tasks with dates, which {benchmark.name} does not have."
        )
    kept, omitted = [], benchmark.omitted
    for task in benchmark.tasks:
        if (since or task.date) <= task.date <= (until or task.date):
            kept.append(task)
        else:
            omitted[task.task_id] = OUTSIDE
    if not kept:
        raise InputError(
            f"{benchmark.name} has no task in that window. "
            f"Its tasks are dated {days[0]} to {days[-1]}."
        )
    ids = [task.task_id for task in kept]
    sha256 = hashlib.sha256(ascii((benchmark.sha256, ids)).encode()).hexdigest()
    narrowed = Benchmark.of(benchmark.name, kept, sha256, omitted)
    narrowed.is_users_own = benchmark.is_users_own
    return narrowed
