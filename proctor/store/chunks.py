"""What happens to a chunk: waiting, sent, leased, and gone once its verdicts are in.

Each claim raises the chunk's epoch, and each write checks it. So a worker that wakes after its
lease has run out changes nothing.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.model import Program, Runtime, State, Verdict
from proctor.store import lifecycle, tables
from proctor.store.database import Database, as_bytes
from proctor.store.results import by_number
from proctor.store.stored_runs import IS_ACTIVE, Progress
from proctor.store.tables import chunks, programs, run_tasks, runs, teams

WAITING, SENT, LEASED = "waiting", "sent", "leased"
# Charged when a chunk is sent, so that teams take turns before any time is known.
_TURN_SECONDS = 0.05
_RETRY_SECONDS = 1.0


class Lease(NamedTuple):
    chunk: int
    epoch: int
    run: int
    public_id: str
    team: int
    environment: str
    programs: list[int]
    plan: str


class Assigned(NamedTuple):
    number: int
    task: int
    copies: int
    signs: int
    task_digest: str
    program: Program


class Graded(NamedTuple):
    """What a slot made of a chunk. Its programs with no verdict go back to waiting."""

    verdicts: Sequence[tuple[Assigned, Verdict]]
    runtimes: Collection[Runtime]
    seconds: float
    fault: str | None = None
    hopeless: bool = False  # Trying again cannot mend the fault.


def add(db: Database, run: int, environment: str, groups: Sequence[Sequence[int]]) -> None:
    with db.write() as connection:
        _add(connection, run, environment, groups, 0.0)


def _add(
    connection: sa.Connection, run: int, environment: str, groups: Sequence[Sequence[int]], due: Any
) -> None:
    if rows := [{"programs": json.dumps(list(group))} for group in groups if group]:
        values = {
            "run_id": run,
            "environment": environment,
            "state": WAITING,
            "epoch": 0,
            "due_at": due,
        }
        connection.execute(chunks.insert().values(**values), rows)


_ANY_WAITING = sa.select(sa.exists().where(chunks.c.state == WAITING))


def any_waiting(db: Database) -> bool:
    return bool(db.scalar(_ANY_WAITING))


def send(
    db: Database,
    depths: Mapping[str, int],
    patience: float,
    only: int | None = None,
    most: int | None = None,
) -> list[tuple[int, str]]:
    """Top up each environment's sent and leased chunks to its depth, and all of them to `most`.

    The least served team goes first, and within it the least served run. `only` is an embedded run.
    Returns each chunk's id and environment.
    """
    scope = ~runs.c.embedded if only is None else runs.c.id == only
    in_flight = (
        sa.select(chunks.c.environment, sa.func.count())
        .join(runs, runs.c.id == chunks.c.run_id)
        .where(chunks.c.state.in_([SENT, LEASED]), scope)
        .group_by(chunks.c.environment)
    )
    sent: list[tuple[int, str]] = []
    # If this is undone, the chunks are waiting again, and `claim` ignores their messages.
    with db.schedule(may_be_lost=True) as connection:
        out: Counter[str] = Counter(dict(connection.execute(in_flight).all()))
        while (room := Counter(depths) - out) and (most is None or out.total() < most):
            turn = connection.execute(_next_turn(db, list(room)).where(scope)).first()
            if turn is None:
                break
            environment = connection.scalar(
                chunks.update()
                .where(chunks.c.id == turn.chunk)
                .values(state=SENT, due_at=db.now + patience)
                .returning(chunks.c.environment)
            )
            if only is None:
                _charge_run(connection, turn.id, _TURN_SECONDS)
                _charge_team(connection, turn.team_id, _TURN_SECONDS)
            out[environment] += 1
            sent.append((turn.chunk, environment))
    return sent


def _next_turn(db: Database, environments: list[str]) -> sa.Select[Any]:
    is_wanted: sa.ColumnElement[bool] = chunks.c.environment.in_(environments)
    if len(environments) == 1:
        # Given an equality, PostgreSQL goes through every run's chunks in the order of their ids.
        is_wanted = chunks.c.environment.between(environments[0], environments[0])
    first_ready = (
        sa.select(chunks.c.id)
        .where(chunks.c.run_id == runs.c.id, chunks.c.state == WAITING)
        # Adding 0 keeps the planner off the index by time, which has no order by id.
        .where(is_wanted, chunks.c.due_at + 0 <= db.now)
        # One environment after another, so that the warm sandboxes stay in use.
        .order_by(chunks.c.environment, chunks.c.id)
        .limit(1)
        .scalar_subquery()
    )
    return (
        sa.select(runs.c.id, runs.c.team_id, first_ready.label("chunk"))
        .join(teams, teams.c.id == runs.c.team_id)
        .where(IS_ACTIVE, first_ready.is_not(None))
        .order_by(teams.c.served, runs.c.served, runs.c.total - runs.c.graded)
        .limit(1)
    )


def _charge_run(connection: sa.Connection, run: int, seconds: float, **values: Any) -> None:
    connection.execute(
        runs.update().where(runs.c.id == run).values(served=runs.c.served + seconds, **values)
    )


def _charge_team(
    connection: sa.Connection, team: int, seconds: float, graded: int = 0, faults: int = 0
) -> None:
    connection.execute(
        teams.update()
        .where(teams.c.id == team)
        .values(served=teams.c.served + seconds / teams.c.weight)
        .values(graded=teams.c.graded + graded, faults=teams.c.faults + faults)
    )


def charge_calls(db: Database, team: int, seconds: float, graded: int) -> None:
    """Work that was answered in the request counts against the team's share too."""
    with db.schedule() as connection:
        _charge_team(connection, team, seconds, graded)


def unsend(db: Database, ids: Sequence[int]) -> None:
    """For chunks whose message could not be published."""
    with db.schedule() as connection:
        still_sent = chunks.update().where(chunks.c.id.in_(ids), chunks.c.state == SENT)
        connection.execute(still_sent.values(state=WAITING, due_at=0))


_OTHER_TEAMS = teams.alias()
_LEAST_SERVED_OTHER = (
    sa.select(sa.func.min(_OTHER_TEAMS.c.served))
    .where(_OTHER_TEAMS.c.id != teams.c.id)
    .scalar_subquery()
)
_SENT_CHUNK = (
    sa.select(chunks.c.environment, runs.c.embedded, runs.c.team_id, teams.c.served)
    .add_columns((teams.c.served - _TURN_SECONDS > _LEAST_SERVED_OTHER).label("may_yield"))
    .join_from(chunks, runs, runs.c.id == chunks.c.run_id)
    .join(teams, teams.c.id == runs.c.team_id)
    .where(chunks.c.id == sa.bindparam("chunk"), chunks.c.state == SENT)
)


def claim(db: Database, chunk: int, lease_seconds: float) -> Lease | None:
    """None for a message that is late or repeated.

    If a less served team has come along since the chunk was sent, one of its chunks is claimed
    instead. So a newcomer waits for a free slot, and not for the queue as well.
    """
    # If this is undone, another worker may get the same lease. Only the first to finish counts.
    with db.schedule(may_be_lost=True) as connection:
        sent = connection.execute(_SENT_CHUNK, {"chunk": chunk}).first()
        if sent is None:
            return None
        if sent.may_yield and not sent.embedded:
            sooner = _next_turn(db, [sent.environment]).where(
                ~runs.c.embedded, teams.c.id != sent.team_id
            )
            if turn := connection.execute(
                sooner.where(teams.c.served < sent.served - _TURN_SECONDS)
            ).first():
                connection.execute(
                    chunks.update().where(chunks.c.id == chunk).values(state=WAITING, due_at=0)
                )
                chunk = turn.chunk
        row = connection.execute(
            chunks.update()
            .where(chunks.c.id == chunk)
            .values(state=LEASED, epoch=chunks.c.epoch + 1, due_at=db.now + lease_seconds)
            .returning(chunks.c.epoch, chunks.c.run_id, chunks.c.environment, chunks.c.programs)
        ).one()
        run = connection.execute(
            runs.update()
            .where(runs.c.id == row.run_id)
            .values(state=State.RUNNING.value)
            .returning(runs.c.public_id, runs.c.team_id, runs.c.plan)
        ).one()
    numbers = json.loads(row.programs)
    return Lease(
        chunk, row.epoch, row.run_id, run.public_id, run.team_id, row.environment, numbers, run.plan
    )


def _is_held(lease: Lease) -> sa.ColumnElement[bool]:
    # Ending or deleting a run takes its chunks out of this state in the same transaction.
    return sa.and_(
        chunks.c.id == lease.chunk, chunks.c.epoch == lease.epoch, chunks.c.state == LEASED
    )


def renew(db: Database, leases: Collection[Lease], lease_seconds: float) -> None:
    with db.schedule() as connection:
        for lease in leases:
            held = chunks.update().where(_is_held(lease))
            connection.execute(held.values(due_at=db.now + lease_seconds))


def release_expired(db: Database) -> int:
    """Chunks whose message was lost or whose worker died go back to waiting, at no cost to them."""
    expired = sa.and_(chunks.c.state.in_([SENT, LEASED]), chunks.c.due_at < db.now)
    if not db.scalar(sa.select(sa.exists().where(expired))):
        return 0
    with db.schedule() as connection:
        return connection.execute(chunks.update().where(expired).values(state=WAITING)).rowcount


def assigned(db: Database, lease: Lease) -> list[Assigned]:
    names = ("task", "copies", "signs", *Program._fields)
    with db.read() as connection:
        rows = by_number(connection, programs, lease.run, lease.programs, names)
        wanted = {row.task for row in rows.values()}
        tasks = by_number(connection, run_tasks, lease.run, wanted, ("digest",))
    return [
        Assigned(number, task, copies, signs, tasks[task].digest, Program(*parts))
        for _, (number, task, copies, signs, *parts) in sorted(rows.items())
        if task in tasks  # Else the run is being deleted.
    ]


def finish(db: Database, lease: Lease, graded: Graded, patience: float) -> bool | None:
    """Record the verdicts and hand back the rest.

    Returns whether the run has nothing more to grade, or None if the lease was lost. A run that
    has had only faults for `patience` seconds fails.
    """
    rows = [
        (
            lease.run,
            one.number,
            *verdict_values(v),
            v.cached,
            one.task,
            one.copies,
            one.signs,
            one.program.extracted,
        )
        for one, v in graded.verdicts
    ]
    counts: Counter[str] = Counter()
    for one, verdict in graded.verdicts:
        counts[verdict.status.value] += one.copies
    done = {one.number for one, _ in graded.verdicts}
    rest = [number for number in lease.programs if number not in done]

    with db.schedule() as connection:
        if not connection.execute(chunks.delete().where(_is_held(lease))).rowcount:
            return None
        db.insert_many(connection, tables.verdicts, rows)
        columns = (runs.c.progress, runs.c.total, runs.c.graded, runs.c.stuck_since)
        run = connection.execute(
            sa.select(*columns, db.now.label("now")).where(runs.c.id == lease.run)
        ).one()
        if graded.fault:
            _add(connection, lease.run, lease.environment, [rest], run.now + _RETRY_SECONDS)
        else:
            # In two, so that another slot can share a stretch of slow samples.
            _add(connection, lease.run, lease.environment, [rest[::2], rest[1::2]], 0.0)

        stuck_since = None if done else run.stuck_since or (run.now if graded.fault else None)
        _charge_team(
            connection, lease.team, graded.seconds, counts.total(), int(bool(graded.fault))
        )
        _charge_run(
            connection,
            lease.run,
            graded.seconds,
            graded=run.graded + counts.total(),
            progress=Progress.from_json(run.progress).plus(counts, graded.runtimes).to_json(),
            stuck_since=stuck_since,
            **({"fault": graded.fault} if graded.fault or done else {}),
        )
        out_of_patience = graded.fault and stuck_since and run.now - stuck_since >= patience
        if graded.hopeless or out_of_patience:
            return lifecycle.end(db, connection, lease.run, State.FAILED)
        return bool(run.graded + counts.total() == run.total)


def verdict_values(verdict: Verdict) -> tuple[Any, ...]:
    """In the order of the columns that `verdicts` and `cache` share."""
    status, *values, _cached = verdict
    return (status.value, *(as_bytes(one) if type(one) is str else one for one in values))


def environments_waiting(db: Database, run: int) -> set[str]:
    query = sa.select(chunks.c.environment).where(chunks.c.run_id == run).distinct()
    with db.read() as connection:
        return set(connection.scalars(query))
