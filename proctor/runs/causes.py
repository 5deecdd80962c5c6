"""Counts a run's failures by their cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from proctor.model.comparison import CauseChange
from proctor.model.report import Cause
from proctor.store.results import Tally

_MOST_CAUSES, _MOST_EXAMPLES = 30, 3

ByCause = dict[str, Counter[str]]  # For each cause, its samples by task.


def by_cause(tallies: Iterable[Tally], names: Mapping[int, str]) -> ByCause:
    """Of the tasks that `names` has."""
    counts: ByCause = defaultdict(Counter)
    for tally in tallies:
        if tally.cause and tally.task in names:
            counts[tally.cause][names[tally.task]] += tally.samples
    return counts


def largest(counts: ByCause) -> list[Cause]:
    ordered = sorted(counts, key=lambda cause: (-counts[cause].total(), cause))
    return [
        Cause(cause=cause, samples=counts[cause].total(), examples=_examples(counts[cause]))
        for cause in ordered[:_MOST_CAUSES]
    ]


def largest_changes(base: ByCause, new: ByCause, samples: tuple[int, int]) -> list[CauseChange]:
    """By their share of each run's `samples`, since one run may have ten times as many."""

    def growth(cause: str) -> int:
        return new[cause].total() * samples[0] - base[cause].total() * samples[1]

    def change(cause: str) -> CauseChange:
        before = Counter({task: count * samples[1] for task, count in base[cause].items()})
        after = Counter({task: count * samples[0] for task, count in new[cause].items()})
        moved = after - before if growth(cause) > 0 else before - after
        examples = _examples(moved or after)
        return CauseChange(
            cause=cause, base=base[cause].total(), new=new[cause].total(), examples=examples
        )

    def rank(cause: str) -> tuple[object, ...]:
        # A fault that turns one cause into another is named by the one that grew.
        return -abs(growth(cause)), -growth(cause), -new[cause].total(), cause

    return list(map(change, sorted({*base, *new}, key=rank)[:_MOST_CAUSES]))


def _examples(by_task: Counter[str]) -> list[str]:
    return sorted(by_task, key=lambda task: (-by_task[task], len(task), task))[:_MOST_EXAMPLES]
