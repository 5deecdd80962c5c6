"""A run's report, from what the store holds at any moment."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime

from proctor.environments.builtin import command_that_provides
from proctor.model import State, Status
from proctor.model.images import REPOSITORIES
from proctor.model.report import (
    CutOff,
    Metric,
    Provenance,
    Report,
    SampleCounts,
    TaskCounts,
)
from proctor.store import chunks, routing, workers
from proctor.store.database import Database
from proctor.store.stored_runs import Plan, Run
from proctor.wording import first_few

_NO_METRICS = {
    State.QUEUED: "the run has not ended",
    State.RUNNING: "the run has not ended",
    State.FAILED: "some samples are ungraded; retry the run",
    State.CANCELLED: "the run was cancelled",
}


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
            f"Start one with `proctor worker`. Its host may first need {commands}."
        )
