"""What a run of patches adds to its report, and the summary file of SWE-bench's harness."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from proctor.errors import Conflict, InputError
from proctor.extraction.signs import Sign
from proctor.model import State, Status, Verdict
from proctor.model.images import REPOSITORIES
from proctor.model.report import WITHOUT_TEST_CHANGES, Metric, Slice
from proctor.sizes import batches
from proctor.store import cache, results
from proctor.store.database import Database
from proctor.store.results import RunTask, Tally
from proctor.store.stored_runs import Plan, Run
from proctor.wording import counted, first_few

_KEYS_AT_A_TIME = 500


def official_scores(
    plan: Plan,
    tallies: Sequence[Tally],
    tasks: Mapping[int, RunTask],
    metrics: Mapping[str, Metric],
    without_changes: Slice,
) -> tuple[dict[str, Any], list[str]]:
    """Fields of the report, and warnings. `tallies` lack the tasks that could not be graded."""
    scored = len({tally.task for tally in tallies})

    def over_all(of: Mapping[str, Metric]) -> dict[str, float]:
        values = {name: one.value for name, one in of.items() if one.value is not None}
        return {name: value * scored / plan.tasks_total for name, value in values.items()}

    def in_words(scores: Mapping[str, float]) -> str:
        return ", ".join(f"{name} {value:.2%}" for name, value in scores.items())

    changing = sorted({tasks[t.task].name for t in tallies if t.signs & Sign.CHANGES_TESTS})
    official, without = over_all(metrics), over_all(without_changes.metrics)
    warnings = []
    if scored < plan.tasks_total and official:
        at_least = "at least " if scored < plan.tasks_attempted else ""
        warnings.append(
            f"The official score is over all {plan.tasks_total:,} tasks, with a patch or not: "
            f"{at_least}{in_words(official)}."
        )
    if changing and official:
        count = sum(t.samples for t in tallies if t.signs & Sign.CHANGES_TESTS)
        warnings.append(
            f"Tests or their configuration were changed in {counted(count, 'sample')} "
            f"({first_few(changing)}). Without those changes, the score over all tasks is "
            f"{in_words(without)}, beside the official {in_words(official)}. "
            "`changed_tests` in the report's JSON has each task."
        )
    fields = {"official": official, "official_without_test_changes": without}
    return fields | {"changed_tests": changing}, warnings


def note_flaky(db: Database, team: int, task_digest: str, why: str) -> None:
    """No control run can show that, so what `verify` found is kept with the cached verdicts."""
    cache.remember(db, {_flaky_key(team, task_digest): Verdict(Status.UNGRADED, why)})


def flaky_tasks(db: Database, run: Run, tasks: Mapping[int, RunTask]) -> dict[str, str]:
    if REPOSITORIES not in run.plan.environments:
        return {}
    names = {_flaky_key(run.team_id, task.digest): task.name for task in tasks.values()}
    found = (cache.look_up(db, keys) for keys in batches(names, lambda _: 1, _KEYS_AT_A_TIME))
    return dict(sorted((names[key], one.detail) for some in found for key, one in some.items()))


def _flaky_key(team: int, task_digest: str) -> bytes:
    return hashlib.sha256(f"flaky {team} {task_digest}".encode()).digest()[:20]


def swe_bench_summary(db: Database, run: Run) -> dict[str, Any]:
    """Version 2 of that file. Its harness calls it an error where the tests did not end."""
    if WITHOUT_TEST_CHANGES not in run.plan.slices:
        raise InputError(
            f"Run {run.public_id} is of {run.plan.benchmark}, not of SWE-bench's tasks."
        )
    if run.state is not State.COMPLETED:
        raise Conflict(
            f"Run {run.public_id} is {run.state}, and only a completed run has a summary."
        )
    tasks, tallies = results.tasks_of(db, run.id), results.tally(db, run.id)
    if run.total > len(tasks):
        task, _ = Counter(t.task for t in tallies for _ in range(t.samples)).most_common(1)[0]
        raise InputError(
            f"SWE-bench's summary is of one patch for each task, and {tasks[task].name} has more. "
            "Grade the ones to submit as a run of their own: their verdicts are cached."
        )
    statuses = {tasks[tally.task].task_id: tally.status for tally in tallies}

    def having(*wanted: Status) -> list[str]:
        return sorted(name for name, status in statuses.items() if status in wanted)

    unresolved = (Status.WRONG_ANSWER, Status.EARLY_EXIT, Status.RESOURCE_LIMIT)
    ids = {
        "submitted": sorted(statuses),
        "completed": having(Status.PASSED, *unresolved),
        "resolved": having(Status.PASSED),
        "unresolved": having(*unresolved),
        "infra_failure": having(Status.UNGRADED),
        "ambiguous_failure": having(Status.TIMEOUT),
        "empty_patch": having(Status.NO_CODE),
        "error": having(Status.BAD_PATCH, Status.TIMEOUT, Status.UNGRADED),
    }
    reasons = dict.fromkeys(ids["infra_failure"], "container_unavailable")
    reasons |= dict.fromkeys(ids["ambiguous_failure"], "tests_timed_out")
    return {
        "total_instances": run.plan.tasks_total,
        **{f"{kind}_instances": len(names) for kind, names in ids.items()},
        **{f"{kind}_ids": names for kind, names in ids.items()},
        "incomplete_ids": sorted(run.plan.unattempted),
        "failure_reasons": dict(sorted(reasons.items())),
        "schema_version": 2,
    }
