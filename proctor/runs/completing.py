"""Scores a run once all of its samples have verdicts, and stores the summary."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from proctor.errors import NotFound, Unavailable
from proctor.extraction.signs import Sign
from proctor.grading import blame
from proctor.model import Extraction, Status, Verdict
from proctor.model.images import REPOSITORIES
from proctor.model.report import (
    WITHOUT_TEST_CHANGES,
    Metric,
    SampleCounts,
    Slice,
    TaskCounts,
)
from proctor.model.verdict import CANONICAL_FAILS
from proctor.runs import checks, further_scores
from proctor.runs.repository_reports import flaky_tasks, official_scores
from proctor.runs.tallies import TaskCount, by_cause, largest_causes
from proctor.scoring.estimates import mean_with_interval, pass_at_k
from proctor.store import lifecycle, results, stored_runs
from proctor.store.database import Database
from proctor.store.results import Tally
from proctor.store.stored_runs import BASE_SLICE, Plan, Run, slices_of
from proctor.wording import counted, first_few

log = logging.getLogger(__name__)

_LARGE_RUN = 20_000
_TASKS_AT_A_TIME = 500


def complete_graded_runs(db: Database, only: int | None = None) -> None:
    for run in stored_runs.fully_graded(db, only):
        # Every process comes upon it, and they would all count a large run at once.
        if run.total >= _LARGE_RUN and not lifecycle.claim_report(db, run.id):
            continue
        try:
            _complete(db, run)
        except NotFound:
            continue  # It has just been deleted.
        except Unavailable:
            raise
        except Exception as error:  # Or it would be tried for ever, ahead of every other run.
            log.exception("unexpected error", extra={"run": run.public_id})
            lifecycle.fail(db, run.id, f"proctor could not make the report: {error!r:.300}")


def _complete(db: Database, run: Run) -> None:
    tasks, tallies = results.tasks_of(db, run.id), results.tally(db, run.id)
    faults = {}
    if suspects := sorted({one.task for one in tallies if one.status is Status.UNGRADED}):
        faults = _settle_blame(db, run, suspects)
        tallies = results.tally(db, run.id)
    statuses: Counter[str] = Counter()
    for tally in tallies:
        statuses[tally.status] += tally.samples
    broken = {tasks[number].name: fault for number, fault in faults.items()}
    tallies = [tally for tally in tallies if tally.task not in faults]
    if not tallies:
        name, fault = next(iter(broken.items()))
        error = f"No task can grade its samples. {name}: {fault}"
        lifecycle.fail(db, run.id, error, {"statuses": statuses, "broken_tasks": broken})
        return
    samples, passed = further_scores.by_task(tallies)
    counts = [TaskCount(n, tasks[n].name, samples[n], passed[n]) for n in sorted(samples)]
    summary = _summary(db, run, tallies, tasks, broken)
    causes = by_cause(tallies, {one.number: one.name for one in counts})
    summary["causes"] = [cause.model_dump() for cause in largest_causes(causes)]
    summary |= {"statuses": statuses, "tasks_scored": len(counts)}
    if lifecycle.complete(db, run.id, summary, json.dumps(counts), json.dumps(tallies)):
        log.info("run completed", extra={"run": run.public_id, "samples": run.total})


def _settle_blame(db: Database, run: Run, suspects: list[int]) -> dict[int, str]:
    """Gives those of the tasks that are broken, and how. All their samples are then ungraded."""
    faults = {}
    for start in range(0, len(suspects), _TASKS_AT_A_TIME):
        changed: dict[int, Verdict] = {}
        batch = suspects[start : start + _TASKS_AT_A_TIME]
        for task, before in results.verdicts_on(db, run.id, batch).items():
            after = dict(zip(before, blame.settled(list(before.values())), strict=True))
            changed |= {n: verdict for n, verdict in after.items() if verdict != before[n]}
            if (first := next(iter(after.values()))).blames_task:
                faults[task] = first.detail
        results.replace_verdicts(db, run.id, changed)
    return dict(sorted(faults.items()))


def _summary(
    db: Database,
    run: Run,
    tallies: list[Tally],
    tasks: Mapping[int, results.RunTask],
    broken: dict[str, str],
) -> dict[str, Any]:
    """The part of the report that needs every verdict. `tallies` lack the `broken` tasks."""
    plan = run.plan
    members = defaultdict(list)
    for tally in tallies:
        for name in slices_of(tasks[tally.task].part):
            members[name].append(tally)
    if BASE_SLICE in plan.slices:
        members[BASE_SLICE] = [
            t._replace(status=Status.PASSED) if t.passed_base else t for t in tallies
        ]
    if WITHOUT_TEST_CHANGES in plan.slices:
        members[WITHOUT_TEST_CHANGES] = [
            t._replace(status=Status.PASSED if t.passed_base else Status.WRONG_ANSWER)
            for t in tallies
        ]
    slices = {name: _scored(members[name], plan, plan.slices[name]) for name in sorted(members)}
    whole = _scored(tallies, plan, plan.tasks_total)
    metrics = whole.metrics

    warnings = further_scores.warnings_on_dropped_answers(tallies)
    scored = plan.tasks_attempted - len(broken)
    if broken:
        name, fault = next(iter(broken.items()))
        warnings.append(
            f"The score covers {scored:,} of {plan.tasks_total:,} tasks. It leaves out "
            f"{counted(len(broken), 'task')} that cannot grade a sample "
            f"({first_few(list(broken))}). {name}: {fault.rstrip('.')}. "
            "`broken_tasks` in the report's JSON has each cause."
        )
    share = scored / (plan.tasks_total - len(broken))
    scores = [f"{name} {m.value * share:.4f}" for name, m in metrics.items() if m.value is not None]
    official: dict[str, Any] = {"official": whole.official} if whole.official else {}
    if without_changes := slices.pop(WITHOUT_TEST_CHANGES, None):
        official, said = official_scores(plan, tallies, tasks, metrics, without_changes)
        warnings += said
    elif share < 1 and scores:
        warnings.append(f"With the missing tasks as failures, the score is {', '.join(scores)}.")
    missing_modules = results.commonest_messages(db, run.id, "ModuleNotFoundError", 50)
    warnings += checks.warnings_on_verdicts(tallies, plan.options.extract, missing_modules)
    warnings += checks.warnings_on_refusals(
        results.commonest_messages(db, run.id, "PermissionError", 50)
    )
    unsolved = _failed_by_their_own_solutions(db, run)
    if unsolved:
        warnings.append(
            f"The canonical solution fails here too, on {counted(len(unsolved), 'task')} "
            f"({first_few(list(unsolved))}). They count in the score, but do not blame the model "
            "for them. `broken_tasks` in the report's JSON has each cause."
        )
    if flaky := flaky_tasks(db, run, tasks):
        warnings.append(
            f"`benchmarks verify` found {counted(len(flaky), 'task')} flaky "
            f"({first_few(list(flaky))}). A failure there counts, but may not be the model's."
        )
    extracted = sum(tally.samples for tally in tallies if tally.extracted)
    if extracted and plan.options.extract is Extraction.AUTO:
        rescued = sum(t.samples for t in tallies if t.extracted and t.status is Status.PASSED)
        unfit = "were no bare patch" if plan.environments == [REPOSITORIES] else "did not compile"
        warnings.append(
            f"Code was extracted from {counted(extracted, 'sample')} that {unfit} "
            f"as given; {rescued:,} of them passed. --extract none grades the text as it is."
        )
    gap = further_scores.gap_between_parts(tallies, tasks, plan)
    return official | {
        **({"gap": gap.model_dump()} if gap else {}),
        "metrics": {name: metric.model_dump() for name, metric in metrics.items()},
        "slices": {name: one.model_dump() for name, one in slices.items()},
        "warnings": warnings,
        "broken_tasks": flaky | broken | unsolved or None,
        "extracted": extracted,
        "cut_off": sum(tally.samples for tally in tallies if tally.signs & Sign.CUT_OFF),
        "cached": sum(tally.samples for tally in tallies if tally.cached),
    }


def _failed_by_their_own_solutions(db: Database, run: Run) -> dict[str, str]:
    marks = results.commonest_messages(db, run.id, CANONICAL_FAILS, run.total)
    causes = (json.loads(mark) for mark, _ in marks)
    return dict(sorted(causes, key=lambda cause: (len(cause[0]), cause)))


def _scored(tallies: list[Tally], plan: Plan, tasks_total: int) -> Slice:
    samples, passed = further_scores.by_task(tallies)
    metrics = {}
    for k, reason in plan.ks:
        metrics[f"pass@{k}"] = Metric(value=None, reason=reason)
        if k <= min(samples.values()):
            value, ci95 = mean_with_interval(
                [pass_at_k(n, passed[t], k) for t, n in samples.items()]
            )
            metrics[f"pass@{k}"] = Metric(value=value, ci95=ci95)
    return Slice(
        samples=SampleCounts(total=samples.total(), graded=samples.total(), passed=passed.total()),
        tasks=TaskCounts(attempted=len(samples), total=tasks_total),
        metrics=metrics,
        official=further_scores.without_dropped_answers(tallies, plan),
    )
