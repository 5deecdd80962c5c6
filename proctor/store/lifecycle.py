"""What happens to a run: it is written while hidden, published, ended, reopened and deleted."""

import json
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.errors import Conflict, NotFound, OverQuota, Unavailable
from proctor.model import Program, State
from proctor.model.run import MAX_LABELS
from proctor.store import tables
from proctor.store.database import Database, as_bytes
from proctor.store.stored_runs import (
    DETAILS,
    HIDDEN,
    IS_ACTIVE,
    JUST_DELETED,
    QUESTIONS,
    TALLIES,
    UNATTENDED,
    Plan,
    Progress,
    Run,
    visible,
)
from proctor.store.tables import chunks, runs, teams

PARKED = "parked"  # A chunk of a run that ended early. A retry wakes it.
# How long a process may be silent before the run that it is writing is cleared away.
ABANDONED_AFTER = 600.0
# Of slot time, for a team that has been idle: enough for a small run to go through in one go.
_HEAD_START_SECONDS = 3.0
_REPORT_SECONDS = 15.0


class RequestKey(NamedTuple):
    """A client's name for a request, and a digest of the request itself."""

    key: str
    digest: str


class NewProgram(NamedTuple):
    task: int
    program: Program
    signs: int


def _new_run(db: Database, team: int, plan: Plan, total: int) -> Any:
    """The statement that makes a hidden run, and returns its row."""
    return (
        runs.insert()
        .values(public_id=secrets.token_hex(6), team_id=team, state=HIDDEN, embedded=False)
        .values(plan=json.dumps(plan.model_dump()), series=plan.options.series)
        .values(total=total, graded=0, served=0, progress=Progress({}).to_json())
        .values(created_at=db.now, expires_at=db.now + ABANDONED_AFTER)
        .values(pinned=False, to_announce=False)
        .returning(runs)
    )


def begin(db: Database, team: int, plan: Plan, total: int, *, embedded: bool) -> int:
    with db.write() as connection:
        statement = _new_run(db, team, plan, total).values(embedded=embedded)
        return int(connection.execute(statement).one().id)


def add_samples(
    db: Database,
    run: int,
    samples: Iterable[tuple[int, int, int, str]],
    programs: Iterable[tuple[int, int, NewProgram]],
) -> None:
    """A sample is its number, task, program and fields; a program its number, copies and self."""
    sample_rows = [(run, *sample) for sample in samples]
    program_rows = [
        (run, number, task, copies, signs, follows, extracted, as_bytes(code), _maybe(fallback))
        for number, copies, (task, (code, follows, extracted, fallback), signs) in programs
    ]
    with db.write() as connection:
        db.insert_many(connection, tables.samples, sample_rows)
        db.insert_many(connection, tables.programs, program_rows)
        connection.execute(_kept_alive(db, run))


def _maybe(text: str | None) -> bytes | None:
    return None if text is None else as_bytes(text)


def keep_alive(db: Database, run: int, seconds: float) -> None:
    """An embedded run is cancelled unless its process does this again within that time."""
    db.change(_kept_alive(db, run).where(IS_ACTIVE).values(expires_at=db.now + seconds))


def _kept_alive(db: Database, run: int) -> sa.Update:
    return runs.update().where(runs.c.id == run).values(expires_at=db.now + ABANDONED_AFTER)


def publish(db: Database, run: int, request: RequestKey | None) -> Run:
    """Make a hidden run real. If an earlier run answers the same request, that one is returned."""
    with db.schedule() as connection:
        row = connection.execute(
            runs.select().where(runs.c.id == run, runs.c.expires_at > 0)
        ).first()
        if row is None:
            raise Unavailable("Storing the run took so long that it was cleared away. Try again.")
        if request and (earlier := _earlier_answer(connection, row.team_id, request)):
            return earlier
        if not row.embedded:
            _check_quota(connection, row.team_id, row.total)
        key, digest = request or (None, None)
        return _activate(connection, row, request_key=key, request_digest=digest, created_at=db.now)


def _activate(connection: sa.Connection, run: sa.Row[Any], **values: Any) -> Run:
    """A newcomer starts level with the least served: no old debts, and little credit for idling."""
    sharing = sa.and_(IS_ACTIVE, ~runs.c.embedded)
    least = sa.select(sa.func.min(runs.c.served)).where(sharing, runs.c.team_id == run.team_id)
    served = connection.scalar(least)
    if served is None:
        by_team = dict(connection.execute(sa.select(teams.c.id, teams.c.served)).all())
        busy = set(connection.scalars(sa.select(runs.c.team_id).where(sharing)))
        if busy:
            level = min(by_team[team] for team in busy)
            start = min(level, max(by_team[run.team_id], level - _HEAD_START_SECONDS))
        else:
            start = max(by_team.values()) + _HEAD_START_SECONDS
        connection.execute(teams.update().where(teams.c.id == run.team_id).values(served=start))
    activated = connection.execute(
        runs.update()
        .where(runs.c.id == run.id)
        .values(state=State.QUEUED.value, served=served or 0, **values)
        .returning(runs)
    )
    return Run.of(activated.one())


def record_choices(
    db: Database,
    team: int,
    plan: Plan,
    statuses: Mapping[str, int],
    summary: dict[str, Any],
    content: str,
    questions: str,
    request: RequestKey | None,
    *,
    embedded: bool,
) -> Run:
    """A multiple-choice run. Its rows are small and never change, so they are kept in one piece.

    The `questions` are another, since a comparison has no need of their text.
    """
    total = sum(statuses.values())
    key, digest = request or (None, None)
    with db.schedule() as connection:
        if request and (earlier := _earlier_answer(connection, team, request)):
            return earlier
        row = connection.execute(
            _new_run(db, team, plan, total)
            .values(state=State.COMPLETED.value, graded=total, ended_at=db.now)
            .values(embedded=embedded, to_announce=not embedded)
            .values(progress=Progress(statuses).to_json())
            .values(summary=json.dumps(summary), request_key=key, request_digest=digest)
        ).one()
        details = [(row.id, DETAILS, content), (row.id, QUESTIONS, questions)]
        connection.execute(tables.details.insert().values(details))
    return Run.of(row)


def check_quota(db: Database, team: int, samples: int) -> None:
    with db.read() as connection:
        _check_quota(connection, team, samples)


def _check_quota(connection: sa.Connection, team: int, samples: int) -> None:
    quota = connection.scalar(sa.select(teams.c.quota).where(teams.c.id == team))
    if quota is None:
        return
    waiting = connection.scalar(
        sa.select(sa.func.coalesce(sa.func.sum(runs.c.total - runs.c.graded), 0)).where(
            IS_ACTIVE, ~runs.c.embedded, runs.c.team_id == team
        )
    )
    if waiting + samples > quota:
        raise OverQuota.of(samples, waiting or 0, quota)


def answer_to(db: Database, team: int, request: RequestKey) -> Run | None:
    with db.read() as connection:
        return _earlier_answer(connection, team, request)


def _earlier_answer(connection: sa.Connection, team: int, request: RequestKey) -> Run | None:
    same_key = runs.select().where(runs.c.team_id == team, runs.c.request_key == request.key)
    row = connection.execute(same_key).first()
    if row and row.request_digest != request.digest:
        raise Conflict(f"That Idempotency-Key named another request, run {row.public_id}.")
    return Run.of(row) if row else None


def _row_of(connection: sa.Connection, run: int) -> sa.Row[Any]:
    row = connection.execute(visible(None).where(runs.c.id == run)).first()
    if row is None:
        raise NotFound(JUST_DELETED)
    return row


def claim_report(db: Database, run: int) -> bool:
    """For a run that has every verdict. False if another process has just begun its report."""
    is_free = sa.func.coalesce(runs.c.stuck_since, 0) < db.now - _REPORT_SECONDS
    claim = runs.update().where(runs.c.id == run, is_free).values(stuck_since=db.now)
    return bool(db.change(claim))


def complete(db: Database, run: int, summary: dict[str, Any], details: str, tallies: str) -> bool:
    with db.schedule() as connection:
        ended = end(db, connection, run, State.COMPLETED, summary=json.dumps(summary), fault=None)
        if ended:
            rows = [(run, DETAILS, details), (run, TALLIES, tallies)]
            connection.execute(tables.details.insert().values(rows))
        return ended


def add_labels(db: Database, run: int, labels: Mapping[str, str]) -> None:
    with db.schedule() as connection:
        plan = json.loads(_row_of(connection, run).plan)
        plan["options"]["labels"] |= labels
        if len(plan["options"]["labels"]) > MAX_LABELS:
            raise Conflict(f"A run may have {MAX_LABELS} labels.")
        connection.execute(runs.update().where(runs.c.id == run).values(plan=json.dumps(plan)))


def cancel(db: Database, run: int) -> bool:
    """False if it had ended already."""
    with db.schedule() as connection:
        return end(db, connection, run, State.CANCELLED)


def fail(db: Database, run: int, fault: str, summary: dict[str, Any] | None = None) -> None:
    """It has a `summary` if every sample has its verdict, and still there is no score."""
    with db.schedule() as connection:
        end(db, connection, run, State.FAILED, fault=fault, summary=summary and json.dumps(summary))


def end(db: Database, connection: sa.Connection, run: int, state: State, **values: Any) -> bool:
    """False if it had ended already."""
    db.hold_run(connection, run)
    ended = connection.execute(
        runs.update()
        .where(runs.c.id == run, IS_ACTIVE)
        .values(state=state.value, ended_at=db.now, to_announce=~runs.c.embedded, **values)
    )
    connection.execute(chunks.update().where(chunks.c.run_id == run).values(state=PARKED))
    return bool(ended.rowcount)


def reopen(db: Database, run: int, *, embedded: bool) -> None:
    """Queue what a failed or cancelled run left ungraded.

    The service may also take over an embedded run that has not ended. If its process lives after
    all, both share the work.
    """
    with db.schedule() as connection:
        db.hold_run(connection, run)
        row = _row_of(connection, run)
        is_taken_over = row.embedded and not embedded and row.state != State.COMPLETED
        if row.state not in (State.FAILED, State.CANCELLED) and not is_taken_over:
            raise Conflict(f"Run {row.public_id} is {row.state}, so there is nothing to retry.")
        if row.summary:
            raise Conflict(f"Run {row.public_id}'s tasks are broken. Mend them, and grade anew.")
        if not embedded:
            _check_quota(connection, row.team_id, row.total - row.graded)
        cleared = {"stuck_since": None, "fault": None, "ended_at": None}
        _activate(connection, row, embedded=embedded, **cleared)
        connection.execute(_kept_alive(db, run))
        connection.execute(
            chunks.update().where(chunks.c.run_id == run).values(state="waiting", due_at=0)
        )


def pin(db: Database, team: int, public_id: str | None, in_place_of: list[str]) -> None:
    ids = [public_id or "", *in_place_of]
    changed = runs.update().where(runs.c.team_id == team, runs.c.public_id.in_(ids))
    with db.schedule() as connection:
        connection.execute(changed.values(pinned=runs.c.public_id == ids[0]))


def delete(db: Database, run: int) -> None:
    """Hidden at once, then removed in batches. If we die first, `abandoned` finds the rest."""
    with db.schedule() as connection:
        db.hold_run(connection, run)
        connection.execute(
            runs.update()
            .where(runs.c.id == run)
            .values(state=HIDDEN, expires_at=0, request_key=None)
        )
        connection.execute(chunks.delete().where(chunks.c.run_id == run))
    for table in (
        tables.verdicts,
        tables.samples,
        tables.programs,
        tables.run_tasks,
        tables.details,
    ):
        db.delete_in_batches(table.c.number, table.c.run_id == run)
    db.change(runs.delete().where(runs.c.id == run))


def abandoned(db: Database) -> list[int]:
    """Hidden runs whose process has gone."""
    query = sa.select(runs.c.id).where(runs.c.expires_at < db.now, runs.c.state == HIDDEN)
    return [run for (run,) in db.rows(query)]


def cancel_unattended(db: Database) -> None:
    """Embedded runs whose process has gone silent. One that was only paused reopens its run."""
    query = sa.select(runs.c.id).where(IS_ACTIVE, runs.c.embedded, runs.c.expires_at < db.now)
    if db.first(query):
        with db.schedule() as connection:
            for run in connection.scalars(query).all():
                end(db, connection, run, State.CANCELLED, fault=UNATTENDED)


def ended_before(db: Database, age_seconds: float, limit: int) -> list[int]:
    query = (
        sa.select(runs.c.id)
        .where(runs.c.ended_at < db.now - age_seconds, ~runs.c.pinned)
        .limit(limit)
    )
    with db.read() as connection:
        return list(connection.scalars(query))
