"""What happens to a run: it is written while hidden, published, ended and reopened."""

import json
import secrets
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.errors import Conflict, NotFound, OverQuota, Unavailable, shown
from proctor.model import MAX_LABELS, Program, Runtime, State, Task
from proctor.store import packs, tables
from proctor.store.database import Database, as_bytes
from proctor.store.plan import Plan
from proctor.store.tables import chunks, runs, teams

HIDDEN = "hidden"
PARKED = "parked"  # A chunk of a run that ended early. A retry wakes it.
IS_ACTIVE = runs.c.state.in_([State.QUEUED.value, State.RUNNING.value])
# How long a process may be silent before its hidden or embedded run is cleared away.
ABANDONED_AFTER = 600.0
JUST_DELETED = "The run has just been deleted."
_DETAILS, _TALLIES = 0, 1  # The numbers of a run's rows in `details`.
# A task is kept for a while after its last use. So one that was used lately is safe from being
# cleared away, and a run need not write it again.
_LATELY_SECONDS, KEEP_TASKS_SECONDS = 600, 3600
# Of slot time, for a team that has been idle: enough for a small run to go through in one go.
_HEAD_START_SECONDS = 3.0


class RequestKey(NamedTuple):
    """A client's name for a request, and a digest of the request itself."""

    key: str
    digest: str


class Progress(NamedTuple):
    """What a run's verdicts so far add up to. Stored, a runtime's environment is its `language`."""

    statuses: Mapping[str, int]
    runtimes: Sequence[Runtime] = ()

    @classmethod
    def from_json(cls, text: str) -> "Progress":
        stored = json.loads(text)
        runtimes = [Runtime(one.pop("language"), **one) for one in stored["runtimes"]]
        return cls(stored["statuses"], runtimes)

    def to_json(self) -> str:
        runtimes = [
            {"language": one.pop("environment")} | one for one in map(asdict, self.runtimes)
        ]
        return json.dumps({"statuses": self.statuses, "runtimes": runtimes})

    def plus(self, statuses: Counter[str], runtimes: Collection[Runtime]) -> "Progress":
        distinct = dict.fromkeys([*self.runtimes, *runtimes])
        return Progress(statuses + Counter(self.statuses), list(distinct))


@dataclass(frozen=True)
class Run:
    id: int
    public_id: str
    team_id: int
    state: State
    embedded: bool
    stored_plan: str
    total: int
    graded: int
    progress: Progress
    fault: str | None
    summary: dict[str, Any] | None
    created_at: float
    ended_at: float | None

    @classmethod
    def of(cls, row: sa.Row[Any]) -> "Run":
        values: dict[str, Any] = row._asdict() | {
            "state": State(row.state),
            "stored_plan": row.plan,
            "progress": Progress.from_json(row.progress),
            "summary": json.loads(row.summary or "null"),
        }
        return cls(**{name: values[name] for name in cls.__dataclass_fields__})

    @cached_property
    def plan(self) -> Plan:
        """Read on first use, so that one which cannot be read holds up no other run."""
        return Plan.from_json(self.stored_plan)


class NewProgram(NamedTuple):
    task: int
    program: Program
    signs: int


def new_run(db: Database, team: int, plan: Plan, total: int) -> Any:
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
        statement = new_run(db, team, plan, total).values(embedded=embedded)
        return int(connection.execute(statement).one().id)


def add_tasks(db: Database, run: int, tasks: Sequence[tuple[int, Task]]) -> None:
    """`tasks` come with their numbers. Their content is shared between runs."""
    rows = [(run, number, as_bytes(task.task_id), task.part, task.digest) for number, task in tasks]
    by_digest = {task.digest: task for _, task in tasks}
    used_lately = sa.select(tables.tasks.c.digest).where(
        tables.tasks.c.digest.in_(by_digest), tables.tasks.c.used_at > db.now - _LATELY_SECONDS
    )
    with db.write() as connection:
        # In one order, so that two writers cannot deadlock.
        if digests := sorted(by_digest.keys() - set(connection.scalars(used_lately))):
            upsert = db.insert(tables.tasks).values(used_at=db.now)
            connection.execute(
                upsert.on_conflict_do_update(index_elements=["digest"], set_={"used_at": db.now}),
                [{"digest": digest, "content": by_digest[digest].as_json} for digest in digests],
            )
        db.insert_many(connection, tables.run_tasks, rows)
        uses = ((pack, task.digest) for _, task in tasks for pack in task.tests.pack_digests)
        packs.note_uses(db, connection, uses)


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
        _keep_alive(db, connection, run)


def _maybe(text: str | None) -> bytes | None:
    return None if text is None else as_bytes(text)


def keep_alive(db: Database, run: int) -> None:
    with db.write() as connection:
        _keep_alive(db, connection, run)


def _keep_alive(db: Database, connection: sa.Connection, run: int) -> None:
    connection.execute(
        runs.update().where(runs.c.id == run).values(expires_at=db.now + ABANDONED_AFTER)
    )


def publish(db: Database, run: int, request: RequestKey | None) -> Run:
    """Make a hidden run real. If an earlier run answers the same request, that one is returned."""
    with db.schedule() as connection:
        row = connection.execute(
            runs.select().where(runs.c.id == run, runs.c.expires_at > 0)
        ).first()
        if row is None:
            raise Unavailable("Storing the run took so long that it was cleared away. Try again.")
        if request and (earlier := earlier_answer(connection, row.team_id, request)):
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
        return earlier_answer(connection, team, request)


def earlier_answer(connection: sa.Connection, team: int, request: RequestKey) -> Run | None:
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


def check_not_deleted(connection: sa.Connection, run: int) -> None:
    """Ask after reading a run's rows: it is hidden before any of them is removed."""
    if not connection.scalar(
        sa.select(sa.exists().where(runs.c.id == run, runs.c.state != HIDDEN))
    ):
        raise NotFound(JUST_DELETED)


def progress_of_active(db: Database, public_ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """The state and the number of graded samples, for those of the runs that have not ended."""
    query = sa.select(runs.c.public_id, runs.c.state, runs.c.graded).where(
        runs.c.public_id.in_(public_ids), IS_ACTIVE
    )
    with db.read() as connection:
        return {run: (state, graded) for run, state, graded in connection.execute(query)}


def with_id(db: Database, team: int | None, public_id: str) -> Run | None:
    """`team` is None for a caller who has the store itself, and so every team's runs."""
    with db.read() as connection:
        row = connection.execute(visible(team).where(runs.c.public_id == public_id)).first()
    return Run.of(row) if row else None


def find(db: Database, team: int | None, public_id: str) -> Run:
    """As `with_id`, for an id that came from the store."""
    run = with_id(db, team, public_id)
    if run is None:
        raise NotFound(f"There is no run {shown(public_id)}. `proctor runs list` shows the ids.")
    return run


def newest(
    db: Database, team: int | None, limit: int, before: int | None = None, series: str | None = None
) -> list[Run]:
    query = visible(team).order_by(runs.c.id.desc()).limit(limit)
    query = query if series is None else query.where(runs.c.series == series)
    with db.read() as connection:
        rows = connection.execute(query if before is None else query.where(runs.c.id < before))
        return [Run.of(row) for row in rows]


def visible(team: int | None) -> sa.Select[Any]:
    query = runs.select().where(runs.c.state != HIDDEN)
    return query if team is None else query.where(runs.c.team_id == team)


def fully_graded(db: Database, only: int | None = None) -> list[Run]:
    """Runs that have every verdict, and no report yet."""
    query = runs.select().where(IS_ACTIVE, runs.c.graded == runs.c.total)
    with db.read() as connection:
        rows = connection.execute(query if only is None else query.where(runs.c.id == only))
        return [Run.of(row) for row in rows]


def complete(db: Database, run: int, summary: dict[str, Any], details: str, tallies: str) -> bool:
    with db.schedule() as connection:
        ended = end(db, connection, run, State.COMPLETED, summary=json.dumps(summary), fault=None)
        if ended:
            rows = [(run, _DETAILS, details), (run, _TALLIES, tallies)]
            connection.execute(tables.details.insert().values(rows))
        return ended


def details_of(db: Database, run: int) -> str:
    found = _stored_detail(db, run, _DETAILS)
    if found is None:
        raise NotFound(JUST_DELETED)
    return found


def tallies_of(db: Database, run: int) -> str | None:
    """None for a run that completed before these were kept."""
    return _stored_detail(db, run, _TALLIES)


def _stored_detail(db: Database, run: int, number: int) -> str | None:
    query = sa.select(tables.details.c.content).filter_by(run_id=run, number=number)
    with db.read() as connection:
        found: str | None = connection.scalar(query)
    return found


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
    ended = connection.execute(
        runs.update()
        .where(runs.c.id == run, IS_ACTIVE)
        .values(state=state.value, ended_at=db.now, to_announce=~runs.c.embedded, **values)
    )
    connection.execute(chunks.update().where(chunks.c.run_id == run).values(state=PARKED))
    return bool(ended.rowcount)


def reopen(db: Database, run: int, *, embedded: bool) -> None:
    """Queue what a failed or cancelled run left ungraded."""
    with db.schedule() as connection:
        row = _row_of(connection, run)
        if row.state not in (State.FAILED, State.CANCELLED):
            raise Conflict(f"Run {row.public_id} is {row.state}, so there is nothing to retry.")
        if row.summary:
            raise Conflict(f"Run {row.public_id}'s tasks are broken. Mend them, and grade anew.")
        if not embedded:
            _check_quota(connection, row.team_id, row.total - row.graded)
        cleared = {"stuck_since": None, "fault": None, "ended_at": None}
        _activate(connection, row, embedded=embedded, **cleared)
        _keep_alive(db, connection, run)
        connection.execute(
            chunks.update().where(chunks.c.run_id == run).values(state="waiting", due_at=0)
        )
