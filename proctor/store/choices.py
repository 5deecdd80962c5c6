"""Multiple-choice runs. Their rows are small and never change, so they are kept in one piece."""

import json
from collections.abc import Mapping
from typing import Any

from proctor.model import State
from proctor.store import runs
from proctor.store.database import Database
from proctor.store.plan import Plan
from proctor.store.runs import RequestKey, Run
from proctor.store.tables import details


def record(
    db: Database,
    team: int,
    plan: Plan,
    statuses: Mapping[str, int],
    summary: dict[str, Any],
    content: str,
    request: RequestKey | None,
    *,
    embedded: bool,
) -> Run:
    total = sum(statuses.values())
    key, digest = request or (None, None)
    with db.schedule() as connection:
        if request and (earlier := runs.earlier_answer(connection, team, request)):
            return earlier
        row = connection.execute(
            runs.new_run(db, team, plan, total)
            .values(state=State.COMPLETED.value, graded=total, ended_at=db.now)
            .values(embedded=embedded, to_announce=not embedded)
            .values(progress=runs.Progress(statuses).to_json())
            .values(summary=json.dumps(summary), request_key=key, request_digest=digest)
        ).one()
        connection.execute(details.insert().values(run_id=row.id, number=0, content=content))
    return Run.of(row)
