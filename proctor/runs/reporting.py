"""A run's report and result rows."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from proctor.benchmarks.benchmark import loose
from proctor.errors import NotFound, shown
from proctor.model import Extraction, State, Status, Task, Verdict
from proctor.report import Metric, Provenance, Report, SampleCounts, TaskCounts
from proctor.runs import checks
from proctor.runs.plan import Plan
from proctor.scoring.estimates import mean_with_interval, pass_at_k
from proctor.store import chunks, results, runs, workers
from proctor.store.database import Database
from proctor.store.runs import Run

log = logging.getLogger(__name__)

_NO_METRICS = {
    State.QUEUED: "the run has not ended",
    State.RUNNING: "the run has not ended",
    State.FAILED: "some samples are ungraded; retry the run",
    State.CANCELLED: "the run was cancelled",
}


def complete_graded_runs(db: Database, only: int | None = None) -> None:
    for run in runs.fully_graded(db, only):
        if runs.complete(db, run.id, _summary(db, run)):
            log.info("run completed", extra={"run": run.public_id, "samples": run.total})


def _summary(db: Database, run: Run) -> dict[str, Any]:
    """The part of the report that needs every verdict, computed once."""
    plan = Plan(**run.plan)
    tallies = results.tally(db, run.id)
    samples: Counter[int] = Counter()
    passed: Counter[int] = Counter()
    for tally in tallies:
        samples[tally.task] += tally.samples
        passed[tally.task] += tally.samples * (tally.status is Status.PASSED)
    metrics = {}
    for k, reason in plan.ks:
        metrics[f"pass@{k}"] = Metric(value=None, reason=reason)
        if not reason:
            value, ci95 = mean_with_interval(
                [pass_at_k(n, passed[t], k) for t, n in samples.items()]
            )
            metrics[f"pass@{k}"] = Metric(value=value, ci95=ci95)

    warnings = []
    share = plan.tasks_attempted / plan.tasks_total
    scores = [f"{name} {m.value * share:.4f}" for name, m in metrics.items() if m.value is not None]
    if share < 1 and scores:
        warnings.append(f"With the missing tasks as failures, the score is {', '.join(scores)}.")
    missing_modules = results.commonest_messages(db, run.id, "ModuleNotFoundError", 50)
    warnings += checks.warnings_on_verdicts(tallies, plan.options.extract, missing_modules)
    extracted = sum(tally.samples for tally in tallies if tally.extracted)
    if extracted and plan.options.extract is Extraction.AUTO:
        rescued = sum(t.samples for t in tallies if t.extracted and t.status is Status.PASSED)
        warnings.append(
            f"Code was extracted from {checks.counted(extracted, 'sample')} that did not compile "
            f"as given; {rescued:,} of them passed. --extract none grades the text as it is."
        )
    return {
        "metrics": {name: metric.model_dump() for name, metric in metrics.items()},
        "warnings": warnings,
        "extracted": extracted,
        "cached": sum(tally.samples for tally in tallies if tally.cached),
    }


def report_of(db: Database, run: Run) -> Report:
    plan, summary = Plan(**run.plan), run.summary or {}
    counts = Counter(run.progress["statuses"])
    if run.state.ended:
        counts[Status.UNGRADED] = run.total - run.graded
    pending = {
        f"pass@{k}": Metric(value=None, reason=reason or _NO_METRICS.get(run.state))
        for k, reason in plan.ks
    }
    return Report(
        id=run.public_id,
        name=plan.options.name,
        benchmark=plan.benchmark,
        state=run.state,
        samples=SampleCounts(total=run.total, graded=run.graded, passed=counts[Status.PASSED]),
        tasks=TaskCounts(attempted=plan.tasks_attempted, total=plan.tasks_total),
        complete=plan.tasks_attempted == plan.tasks_total,
        metrics=summary.get("metrics", pending),
        statuses={status.value: counts[status] for status in Status if counts[status]},
        warnings=[*plan.warnings, *summary.get("warnings", []), *_live_warnings(db, run, plan)],
        error=run.fault if run.state is State.FAILED else None,
        series=plan.options.series,
        labels=plan.options.labels,
        created_at=datetime.fromtimestamp(run.created_at, UTC).isoformat(timespec="seconds"),
        seconds=None if run.ended_at is None else round(run.ended_at - run.created_at, 3),
        provenance=Provenance(
            benchmark_sha256=plan.benchmark_sha256,
            proctor_version=plan.proctor_version,
            runtime=_each(run, "description"),
            image=_each(run, "image"),
            sandbox=_each(run, "sandbox"),
            judge=plan.options.judge.value,
            extract=plan.options.extract.value,
            limits=asdict(plan.limits),
            seed=plan.seed,
            extracted=summary.get("extracted", 0),
            deduplicated=plan.deduplicated,
            cached=summary.get("cached", 0),
        ),
    )


def _each(run: Run, aspect: str) -> str | None:
    values = {runtime[aspect] for runtime in run.progress["runtimes"]} - {None}
    return "; ".join(sorted(values)) or None


def _live_warnings(db: Database, run: Run, plan: Plan) -> Iterator[str]:
    for language, count in Counter(r["language"] for r in run.progress["runtimes"]).items():
        if count > 1:
            yield (
                f"Its {language} samples were graded on {count} different runtimes, which may "
                "disagree. Give every worker the same version, sandbox and image."
            )
    if run.state is State.FAILED:
        yield f"{run.fault} `proctor runs retry {run.public_id}` grades the rest."
    if run.state.ended:
        return
    if run.fault:
        yield f"Trying again after a fault of ours: {run.fault}"
    if not run.embedded:
        able = [worker for worker in workers.alive(db) if worker.slots]
        served = {language for worker in able for language in worker.languages}
        if unserved := sorted(
            (set(plan.languages) - served) & chunks.languages_waiting(db, run.id)
        ):
            yield (
                f"No live worker grades {', '.join(unserved)}, so the run is waiting. "
                "Start one with `proctor worker`."
            )


def result_rows(
    db: Database, run: Run, status: Status | None = None, task_id: str | None = None
) -> Iterator[dict[str, Any]]:
    """In input order. Raises NotFound at once, not at the first row, for an unknown task."""
    tasks = results.tasks_of(db, run.id)
    wanted = None
    if task_id is not None:
        wanted = [n for n, task in tasks.items() if task.task_id == task_id] or [
            n for n, task in tasks.items() if loose(task.task_id) == loose(task_id[:200])
        ]
        if not wanted:
            raise NotFound(f"Run {run.public_id} has no samples of a task {shown(task_id)}.")
    why = run.fault if run.state is State.FAILED else f"The run is {run.state}."
    ungraded = Verdict(Status.UNGRADED, why or "")
    contents: dict[str, Task] = {}

    def row(result: results.Result) -> dict[str, Any]:
        verdict = result.verdict or ungraded
        fields: dict[str, Any] = json.loads(result.fields)
        fields.update(
            passed=verdict.status is Status.PASSED if result.verdict else None,
            result=verdict.result,
            status=verdict.status.value,
            detail=verdict.detail,
            seconds=verdict.seconds,
        )
        if verdict.used_fallback:
            fields["graded_code"] = result.program.fallback
        elif result.program.extracted:
            digest = tasks[result.task].digest
            if digest not in contents:
                contents.update(chunks.tasks_by_digest(db, [digest]))
            fields["graded_code"] = result.program.source(contents[digest])
        return fields

    return map(row, results.in_order(db, run.id, status, wanted))
