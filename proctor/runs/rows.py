"""A run's result rows."""

import json
from collections.abc import Iterator
from typing import Any

from proctor.choice import scores
from proctor.model import State, Status, Verdict
from proctor.runs.task_names import tasks_named
from proctor.store import results
from proctor.store.database import Database
from proctor.store.plan import BASE_SLICE
from proctor.store.runs import Run
from proctor.store.task_cache import TaskCache


def result_rows(
    db: Database,
    run: Run,
    status: Status | None = None,
    task_id: str | None = None,
    *,
    cause: str | None = None,
    has_the_store: bool = False,
) -> Iterator[dict[str, Any]]:
    """In input order. Raises NotFound at once, not at the first row, for an unknown task.

    Nothing is secret from a caller who `has_the_store`.
    """
    if run.plan.kind == "choice":
        rows = scores.result_rows(db, run, reveal=has_the_store or not run.plan.private)
        return (
            row
            for row in rows
            if status in (None, row.get("status"))
            and task_id in (None, str(row["row"]))
            and cause is None
        )
    tasks = results.tasks_of(db, run.id)
    wanted = None if task_id is None else tasks_named(run, tasks, task_id)
    why = run.fault if run.state is State.FAILED else f"The run is {run.state}."
    ungraded = Verdict(Status.UNGRADED, why or "")
    contents = TaskCache(db)

    def row(result: results.Result) -> dict[str, Any]:
        verdict = result.verdict or ungraded
        fields: dict[str, Any] = json.loads(result.fields) | verdict.row_fields()
        if BASE_SLICE in run.plan.slices:
            fields["passed_base"] = verdict.passed_base if result.verdict else None
        if verdict.used_fallback:
            fields["graded_code"] = result.program.fallback
        elif result.program.extracted:
            digest = tasks[result.task].digest
            fields["graded_code"] = result.program.source(contents.get([digest])[digest])
        return fields

    found = results.in_order(db, run.id, status, wanted)
    return (row(one) for one in found if cause in (None, one.verdict and one.verdict.cause))
