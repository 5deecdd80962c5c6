"""A run's report."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from proctor.environments.builtin import command_that_provides
from proctor.errors import NotFound, Unavailable
from proctor.extraction.signs import Sign
from proctor.grading import blame
from proctor.model import Extraction, State, Status, Verdict
from proctor.model.images import REPOSITORIES
from proctor.model.report import (
    WITHOUT_TEST_CHANGES,
    Cause,
    CutOff,
    Metric,
    Provenance,
    Report,
    SampleCounts,
    Slice,
    TaskCounts,
)
from proctor.model.verdict import CANONICAL_FAILS
from proctor.runs import checks, further_scores
from proctor.runs.repository_reports import flaky_tasks, official_scores
from proctor.scoring.estimates import mean_with_interval, pass_at_k
from proctor.store import chunks, lifecycle, results, routing, stored_runs, workers
from proctor.store.database import Database
from proctor.store.results import Tally
from proctor.store.stored_runs import BASE_SLICE, Plan, Run, slices_of
from proctor.wording import counted, first_few

log = logging.getLogger(__name__)

_LARGE_RUN = 20_000
_TASKS_AT_A_TIME = 500
_NO_METRICS = {
    State.QUEUED: "the run has not ended",
    State.RUNNING: "the run has not ended",
    State.FAILED: "some samples are ungraded; retry the run",
    State.CANCELLED: "the run was cancelled",
}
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


def tallies_of(db: Database, run: Run) -> list[results.Tally]:
    """Of a completed run of code. They are stored, since counting a large run takes seconds."""
    stored = stored_runs.tallies_of(db, run.id)
    if stored is None:
        return results.tally(db, run.id)
    rows = json.loads(stored)
    return [results.Tally._make((task, Status(status), *rest)) for task, status, *rest in rows]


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
    summary["causes"] = [cause.model_dump() for cause in _largest_causes(causes)]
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


def by_cause(tallies: Iterable[Tally], names: Mapping[int, str]) -> ByCause:
    """Of the tasks that `names` has."""
    counts: ByCause = defaultdict(Counter)
    for tally in tallies:
        if tally.cause and tally.task in names:
            counts[tally.cause][names[tally.task]] += tally.samples
    return counts


def _largest_causes(counts: ByCause) -> list[Cause]:
    ordered = sorted(counts, key=lambda cause: (-counts[cause].total(), cause))
    return [
        Cause(cause=cause, samples=counts[cause].total(), examples=example_tasks(counts[cause]))
        for cause in ordered[:MOST_CAUSES]
    ]


def example_tasks(by_task: Counter[str]) -> list[str]:
    return sorted(by_task, key=lambda task: (-by_task[task], len(task), task))[:_MOST_EXAMPLES]


def _summary(
    db: Database,
    run: Run,
    tallies: list[results.Tally],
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


def _scored(tallies: list[results.Tally], plan: Plan, tasks_total: int) -> Slice:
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


def report_of(db: Database, run: Run) -> Report:
    plan, summary = run.plan, run.summary or {}
    counts = Counter(summary.get("statuses") or run.progress.statuses)
    graded = run.graded - counts[Status.UNGRADED]
    if run.state.ended:
        counts[Status.UNGRADED] = run.total - graded
    tasks = summary.get("tasks_scored", plan.tasks_attempted)
    why_not = "its tasks are broken" if summary else _NO_METRICS.get(run.state)
    pending = {f"pass@{k}": Metric(value=None, reason=reason or why_not) for k, reason in plan.ks}
    cut_off = summary.get("cut_off")
    return Report(
        id=run.public_id,
        name=plan.options.name,
        files=plan.files or None,
        benchmark=plan.benchmark,
        state=run.state,
        samples=SampleCounts(total=run.total, graded=graded, passed=counts[Status.PASSED]),
        tasks=TaskCounts(attempted=tasks, total=plan.tasks_total),
        complete=tasks == plan.tasks_total,
        metrics=summary.get("metrics", pending),
        slices=summary.get("slices", {}),
        gap=summary.get("gap"),
        baselines=summary.get("baselines"),
        broken_tasks=summary.get("broken_tasks"),
        official=summary.get("official"),
        official_without_test_changes=summary.get("official_without_test_changes"),
        changed_tests=summary.get("changed_tests"),
        unreadable=summary.get("unreadable"),
        statuses={status.value: counts[status] for status in Status if counts[status]},
        causes=summary.get("causes"),
        tokens=plan.tokens,
        cut_off=None if cut_off is None else CutOff(samples=cut_off, share=cut_off / run.total),
        warnings=[*plan.warnings, *summary.get("warnings", []), *_live_warnings(db, run, plan)],
        error=run.fault if run.state is State.FAILED else None,
        series=plan.options.series,
        labels=plan.options.labels,
        created_at=datetime.fromtimestamp(run.created_at, UTC).isoformat(timespec="seconds"),
        seconds=None if run.ended_at is None else round(run.ended_at - run.created_at, 3),
        provenance=_provenance(run, plan),
    )


def _provenance(run: Run, plan: Plan) -> Provenance:
    common = {"benchmark_sha256": plan.benchmark_sha256, "proctor_version": plan.proctor_version}
    if plan.kind == "choice":
        return Provenance(**common)
    summary = run.summary or {}
    return Provenance(
        **common,
        runtime=_each(run, "description"),
        image=_each(run, "image", but_for=REPOSITORIES),
        images=_images(run) or None,
        sandbox=_each(run, "sandbox"),
        judge=plan.judge or plan.options.judge.value,
        extract=plan.options.extract.value,
        limits=asdict(plan.limits),
        seconds_per=plan.seconds_per,
        seed=plan.seed,
        benchmark_origin=plan.benchmark_origin or None,
        packages=_packages(run) or None,
        since=plan.options.since,
        until=plan.options.until,
        extracted=summary.get("extracted", 0),
        deduplicated=plan.deduplicated,
        cached=summary.get("cached", 0),
        generation=plan.generation,
    )


def _packages(run: Run) -> dict[str, list[str]]:
    """Workers may differ, and then a package is there with each of its versions."""
    found = defaultdict(set)
    for runtime in run.progress.runtimes:
        found[runtime.environment].update(runtime.packages.split())
    return {name: sorted(packages) for name, packages in found.items() if packages}


def _images(run: Run) -> dict[str, str]:
    """Workers may differ, and then an image is there with each of its digests."""
    found = defaultdict(set)
    for runtime in run.progress.runtimes:
        if runtime.environment == REPOSITORIES and runtime.image:
            found[runtime.image].add(runtime.fingerprint)
    return {name: " ".join(sorted(found[name])) for name in sorted(found)}


def _each(run: Run, aspect: str, but_for: str = "") -> str | None:
    runtimes = (one for one in run.progress.runtimes if one.environment != but_for)
    values = {getattr(runtime, aspect) for runtime in runtimes} - {None}
    return "; ".join(sorted(values)) or None


def _live_warnings(db: Database, run: Run, plan: Plan) -> Iterator[str]:
    for environment, count in Counter(one.environment for one in run.progress.runtimes).items():
        if count > 1 and environment != REPOSITORIES:
            yield (
                f"Its {environment} samples were graded on {count} different runtimes, which may "
                "disagree. Give every worker the same version, sandbox and image."
            )
    if differing := [name for name, digests in _images(run).items() if " " in digests]:
        yield f"Its workers had different images under one name: {first_few(differing)}."
    retry = f"`proctor runs retry {run.public_id}`"
    if run.is_unattended:
        yield f"{run.fault} {retry} grades the rest."
    elif run.state is State.FAILED and not run.summary:
        yield f"{run.fault} Once that is mended, {retry} finishes the run, with the same options."
    if run.state.ended:
        return
    if run.fault:
        yield f"Trying again after a fault of ours: {run.fault}"
    if not run.embedded:
        yield from _warnings_on_workers(db, run, plan)


def _warnings_on_workers(db: Database, run: Run, plan: Plan) -> Iterator[str]:
    able = [worker for worker in workers.alive(db) if worker.slots]
    served = {queue for worker in able for queue in worker.queues}
    if served.issuperset(plan.environments):
        return
    by_name, unserved = routing.offers(able), set()
    for queue in sorted(chunks.environments_waiting(db, run.id)):
        name = routing.name_in(queue)
        builds = [offer.build for offer in by_name.get(name, ())]
        if queue in served:
            if len(builds) > 1:
                yield (
                    f"The workers have {len(builds)} different sets of packages as {name}, and "
                    "this run goes to only one of them. /v1/workers shows how they differ."
                )
        elif not builds:
            unserved.add(name)
        elif not any(routing.may_go_on_in(build, queue, run.progress) for build in builds):
            yield (
                f"The run began with packages in {name} that no live worker has now, so it is "
                "waiting. Restore those in its `provenance`, or cancel it and submit it again."
            )
    if unserved:
        commands = " and ".join(f"`{command_that_provides(name)}`" for name in sorted(unserved))
        yield (
            f"No live worker grades {', '.join(sorted(unserved))}, so the run is waiting. "
            f"Start one with `proctor worker`, after {commands}."
        )
