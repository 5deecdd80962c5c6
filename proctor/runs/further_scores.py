"""The scores that only some benchmarks have, beside pass@k."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from proctor.extraction.signs import Sign
from proctor.model import Status
from proctor.model.report import Gap, Metric
from proctor.scoring.estimates import pass_at_k
from proctor.scoring.paired import difference_with_interval
from proctor.store.results import RunTask, Tally
from proctor.store.stored_runs import Plan
from proctor.wording import counted


def by_task(tallies: Sequence[Tally]) -> tuple[Counter[int], Counter[int]]:
    """How many samples each task has, and how many of them passed."""
    samples: Counter[int] = Counter()
    passed: Counter[int] = Counter()
    for tally in tallies:
        samples[tally.task] += tally.samples
        passed[tally.task] += tally.samples * (tally.status is Status.PASSED)
    return samples, passed


def without_dropped_answers(tallies: Sequence[Tally], plan: Plan) -> dict[str, float] | None:
    """As CRUXEval's tool scores them. A task with no pass scores 0, whatever was dropped."""
    if not plan.official_ks:
        return None
    samples, passed = by_task(tallies)
    kept, _ = by_task([tally for tally in tallies if not tally.signs & Sign.DROPPED])

    def score(k: int) -> float:
        each = (pass_at_k(kept[task], c, min(k, kept[task])) for task, c in passed.items() if c)
        return math.fsum(each) / len(samples)

    ks = sorted({*plan.official_ks, *(k for k, _ in plan.ks)})
    return {f"pass@{k}": score(k) for k in ks if k <= min(samples.values())}


def warnings_on_dropped_answers(tallies: Sequence[Tally]) -> list[str]:
    if not (count := sum(tally.samples for tally in tallies if tally.signs & Sign.DROPPED)):
        return []
    return [
        f"The official score leaves out {counted(count, 'sample')} with no call of f for an input, "
        "or with the task's own call for an output. In proctor's pass@k they fail."
    ]


def gap_between_parts(
    tallies: Sequence[Tally], tasks: Mapping[int, RunTask], plan: Plan
) -> Gap | None:
    """Two tasks are a pair if their ids end in the same number."""
    if not plan.paired_parts:
        return None
    samples, passed = by_task(tallies)
    one, other = plan.paired_parts
    firsts, seconds = (
        {tasks[n].task_id.rpartition("/")[2]: n for n in samples if tasks[n].part == part}
        for part in (one, other)
    )
    if not (pairs := [(firsts[number], seconds[number]) for number in firsts.keys() & seconds]):
        return None
    fewest = min(samples[task] for pair in pairs for task in pair)

    def change(first: int, second: int, k: int) -> float:
        scores = [pass_at_k(samples[task], passed[task], k) for task in (first, second)]
        return scores[0] - scores[1]

    metrics = {}
    for k, reason in plan.ks:
        metrics[f"pass@{k}"] = Metric(value=None, reason=reason)
        if k <= fewest:
            value, ci95 = difference_with_interval([change(*two, k) for two in pairs], k / fewest)
            metrics[f"pass@{k}"] = Metric(value=value, ci95=ci95)
    return Gap(parts=(one, other), tasks=len(pairs), metrics=metrics)
