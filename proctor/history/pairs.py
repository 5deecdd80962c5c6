"""Which runs can be compared, and their comparison, task by task."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from proctor.errors import Conflict, InputError
from proctor.extraction.signs import Sign
from proctor.history.gates import decision_between
from proctor.model import State, Status
from proctor.model.comparison import (
    CauseChange,
    Change,
    Comparison,
    CountChange,
    ShownSample,
    TaskChange,
    family,
)
from proctor.model.report import Report
from proctor.runs.browsing import tasks_named
from proctor.runs.reporting import report_of
from proctor.runs.tallies import (
    MOST_CAUSES,
    ByCause,
    by_cause,
    example_tasks,
    tallies_of,
    task_counts,
)
from proctor.scoring.estimates import pass_at_k
from proctor.scoring.paired import difference_with_interval, p_value
from proctor.store import results, stored_runs
from proctor.store.database import Database
from proctor.store.stored_runs import Run
from proctor.wording import first_few

MOST_LISTED = 1000


class _Scores(NamedTuple):
    by_task: dict[str, float]
    step: float


def compare(
    db: Database,
    base: Run,
    new: Run,
    task: str | None = None,
    *,
    has_the_store: bool = False,
    most_listed: int | None = MOST_LISTED,
) -> Comparison:
    reports = [report_of(db, run) for run in (base, new)]
    for report in reports:
        if report.state is not State.COMPLETED:
            raise Conflict(f"Run {report.id} is {report.state}. Only completed runs have scores.")
    if family(reports[0].benchmark) != family(reports[1].benchmark):
        raise InputError(
            f"These are runs of different benchmarks, {reports[0].benchmark} and "
            f"{reports[1].benchmark}, so their scores cannot be compared."
        )
    before, after = _scores(db, base), _scores(db, new)
    names = [name for name in before if name in after]
    if not names:
        raise InputError(
            f"These runs have no metric in common: one has {', '.join(before)}, "
            f"and the other {', '.join(after)}."
        )
    if made := decision_between(*reports):
        names.sort(key=lambda name: name != made.gate_metric)
    shared = [task for task in before[names[0]].by_task if task in after[names[0]].by_task]
    if not shared:
        raise InputError("These runs have no task in common.")

    first = [
        TaskChange(
            task_id=task, base=before[names[0]].by_task[task], new=after[names[0]].by_task[task]
        )
        for task in shared
        if before[names[0]].by_task[task] != after[names[0]].by_task[task]
    ]
    first.sort(key=lambda one: -abs(one.new - one.base))
    if (base.plan.private or new.plan.private) and not has_the_store:
        first = []  # Which rows were right would tell their labels.

    old_counts, old_causes = _count_samples(db, base, before, set(shared))
    new_counts, new_causes = _count_samples(db, new, after, set(shared))
    totals = tuple(sum(counts[status] for status in Status) for counts in (old_counts, new_counts))
    warnings = list(_differences(reports[0], reports[1], len(shared)))
    unexplained = [one.id for one in reports if one.causes is None]
    if unexplained and base.plan.kind == "code":
        old_causes = new_causes = {}
        warnings.append(
            f"Run {unexplained[0]} was graded before proctor kept the causes of failures. "
            "Grade its file again to compare those."
        )

    def counts(name: str) -> CountChange:
        return CountChange(base=old_counts[name], new=new_counts[name])

    return Comparison(
        base=reports[0],
        new=reports[1],
        tasks=len(shared),
        metrics={name: _change(before[name], after[name], shared) for name in names},
        gained=[one for one in first if one.new > one.base][:most_listed],
        lost=[one for one in first if one.new < one.base][:most_listed],
        statuses={
            status: counts(status)
            for status in map(str, Status)
            if old_counts[status] or new_counts[status]
        },
        causes=_cause_changes(old_causes, new_causes, (totals[0], totals[1])),
        extracted=counts("extracted"),
        cut_off=counts("cut_off"),
        warnings=warnings,
        samples=None
        if task is None
        else {"base": _samples(db, base, task), "new": _samples(db, new, task)},
    )


def change_in(db: Database, base: Run, new: Run, metric: str) -> Change | None:
    """Only this part of comparing two completed runs that have it. None if they share no task."""
    before, after = _scores(db, base)[metric], _scores(db, new)[metric]
    shared = [task for task in before.by_task if task in after.by_task]
    return _change(before, after, shared) if shared else None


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


def task_names(db: Database, run: Run) -> list[str]:
    """Those that a completed run has samples of."""
    if run.plan.kind == "choice":
        return list(_scores(db, run)["acc"].by_task)
    return [one.name for one in task_counts(db, run)]


def _scores(db: Database, run: Run) -> dict[str, _Scores]:
    """By metric."""
    if run.plan.kind == "choice":
        stored = json.loads(stored_runs.details_of(db, run.id))
        rows = list(map(str, stored["row"]))
        return {
            name: _Scores(dict(zip(rows, right, strict=True)), 1)
            for name, right in stored["right"].items()
        }
    counts = task_counts(db, run)
    fewest = min(one.samples for one in counts)
    ks = sorted({1, *(k for k, reason in run.plan.ks if not reason)})
    return {
        f"pass@{k}": _Scores(
            {one.name: pass_at_k(one.samples, one.passed, k) for one in counts}, k / fewest
        )
        for k in ks
    }


def _count_samples(
    db: Database, run: Run, scores: dict[str, _Scores], tasks: Collection[str]
) -> tuple[Counter[str], ByCause]:
    """Of these tasks: the samples with each status, `extracted` and `cut_off`; and by cause."""
    if run.plan.kind == "choice":
        right = scores["acc"].by_task
        return Counter(Status.PASSED if right[task] else Status.WRONG_ANSWER for task in tasks), {}
    names = {one.number: one.name for one in task_counts(db, run) if one.name in tasks}
    tallies = [tally for tally in tallies_of(db, run) if tally.task in names]
    counts: Counter[str] = Counter()
    for tally in tallies:
        counts[tally.status] += tally.samples
        counts["extracted"] += tally.samples if tally.extracted else 0
        counts["cut_off"] += tally.samples if tally.signs & Sign.CUT_OFF else 0
    return counts, by_cause(tallies, names)


def _cause_changes(base: ByCause, new: ByCause, samples: tuple[int, int]) -> list[CauseChange]:
    """By their share of each run's `samples`, since one run may have ten times as many."""

    def growth(cause: str) -> int:
        return new[cause].total() * samples[0] - base[cause].total() * samples[1]

    def change(cause: str) -> CauseChange:
        before = Counter({task: count * samples[1] for task, count in base[cause].items()})
        after = Counter({task: count * samples[0] for task, count in new[cause].items()})
        moved = after - before if growth(cause) > 0 else before - after
        examples = example_tasks(moved or after)
        return CauseChange(
            cause=cause, base=base[cause].total(), new=new[cause].total(), examples=examples
        )

    def rank(cause: str) -> tuple[object, ...]:
        # A fault that turns one cause into another is named by the one that grew.
        return -abs(growth(cause)), -growth(cause), -new[cause].total(), cause

    return list(map(change, sorted({*base, *new}, key=rank)[:MOST_CAUSES]))


def _change(before: _Scores, after: _Scores, tasks: list[str]) -> Change:
    changes = [after.by_task[task] - before.by_task[task] for task in tasks]
    difference, ci95 = difference_with_interval(changes, max(before.step, after.step))
    return Change(
        base=sum(before.by_task[task] for task in tasks) / len(tasks),
        new=sum(after.by_task[task] for task in tasks) / len(tasks),
        difference=difference,
        ci95=ci95,
        p_value=p_value(changes),
        gained=sum(change > 0 for change in changes),
        lost=sum(change < 0 for change in changes),
    )


def _differences(base: Report, new: Report, shared: int) -> Iterator[str]:
    if not base.tasks.attempted == new.tasks.attempted == shared:
        yield (
            f"The runs have {base.tasks.attempted:,} and {new.tasks.attempted:,} tasks. "
            f"They are compared on the {shared:,} that both have."
        )
    elif base.provenance.benchmark_sha256 != new.provenance.benchmark_sha256:
        yield "The tasks have the same ids but not the same content."
    for name in ("judge", "extract", "limits", "runtime"):
        old, now = getattr(base.provenance, name), getattr(new.provenance, name)
        if old != now:
            yield f"The runs differ in {name}, which may explain the change: {old}, then {now}."
    asked, asked_now = base.provenance.generation or {}, new.provenance.generation or {}
    settings = sorted((asked.keys() | asked_now.keys()) - {"model", "seed", "benchmark"})
    changed = [name[:40] for name in settings if asked.get(name) != asked_now.get(name)]
    if asked and asked_now and changed:
        named = first_few(changed)
        yield f"The models were asked differently, which may explain the change: {named}."
    old_images, new_images = base.provenance.images or {}, new.provenance.images or {}
    if changed := [name for name, now in new_images.items() if old_images.get(name, now) != now]:
        yield f"The runs differ in images, which may explain the change: {first_few(changed)}."
    if changed := sorted(_packages(base) ^ _packages(new)):
        yield f"The runs differ in packages, which may explain the change: {first_few(changed)}."


def _packages(report: Report) -> set[str]:
    return {one for packages in (report.provenance.packages or {}).values() for one in packages}


def _samples(db: Database, run: Run, name: str) -> list[ShownSample]:
    if run.plan.kind == "choice":
        raise InputError("A multiple-choice run has no code to show. See its results instead.")
    task = tasks_named(run, results.tasks_of(db, run.id), name)[0]
    return results.programs_of(db, run.id, task=task, limit=20)
