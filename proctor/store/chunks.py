"""What happens to a chunk: waiting, sent, leased, and gone once its verdicts are in.

Each claim raises the chunk's epoch, and each write checks it. So a worker that wakes after its
lease has run out changes nothing.

Nothing here takes a lock on the whole store. Whatever looks for chunks passes over those that
another transaction has in hand. The statements are built once, which is half of their cost.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.model import Program, Runtime, State, Verdict
from proctor.model.images import REPOSITORIES
from proctor.store import lifecycle, tables
from proctor.store.database import NOW, Database, as_bytes
from proctor.store.results import by_number
from proctor.store.stored_runs import IS_ACTIVE, Progress
from proctor.store.tables import chunks, programs, run_tasks, runs, teams

WAITING, SENT, LEASED = "waiting", "sent", "leased"
# Charged when a chunk is sent, so that teams take turns before any time is known.
_TURN_SECONDS = 0.05
_RETRY_SECONDS = 1.0
_TURNS_TO_FILL_THE_ROOM, _MOST_SENT_AT_ONCE = 8, 16


class Lease(NamedTuple):
    chunk: int
    epoch: int
    run: int
    public_id: str
    team: int
    environment: str
    programs: list[int]
    plan: str
    backlog: int  # The run's samples that have no verdict.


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
    # For this many seconds, the run's other slots may be at work and yet give no verdict.
    others_may_take: float = 0


def add(db: Database, run: int, environment: str, groups: Sequence[Sequence[int]]) -> None:
    with db.write() as connection:
        _add(connection, run, environment, groups, 0.0)


_ADD = chunks.insert()


def _add(
    connection: sa.Connection, run: int, environment: str, groups: Sequence[Sequence[int]], due: Any
) -> None:
    same = {"run_id": run, "environment": environment, "state": WAITING, "epoch": 0, "due_at": due}
    if rows := [same | {"programs": json.dumps(list(group))} for group in groups if group]:
        connection.execute(_ADD, rows)


def _where_free(*conditions: sa.ColumnElement[bool]) -> sa.Update:
    """An update of the chunks that fit, but for those that another transaction is changing."""
    free = sa.select(chunks.c.id).where(*conditions).with_for_update(skip_locked=True)
    return chunks.update().where(chunks.c.id.in_(free.correlate(None)))


_SECONDS = sa.bindparam("seconds", type_=sa.Double)
_THE_RUN, _THE_TEAM = runs.c.id == sa.bindparam("run"), teams.c.id == sa.bindparam("team")
_THE_CHUNK = chunks.c.id == sa.bindparam("chunk")
_IS_OUT = sa.or_(chunks.c.state == SENT, chunks.c.state == LEASED)
_ANY_WAITING = sa.select(sa.exists().where(chunks.c.state == WAITING))
_IN_FLIGHT = (
    sa.select(chunks.c.environment, sa.func.count())
    .join(runs, runs.c.id == chunks.c.run_id)
    .where(_IS_OUT, ~runs.c.embedded, chunks.c.environment != REPOSITORIES)
    .group_by(chunks.c.environment)
)
_CHARGE_RUN = runs.update().where(_THE_RUN).values(served=runs.c.served + _SECONDS)
_CHARGE_TEAM = (
    teams.update()
    .where(_THE_TEAM)
    .values(served=teams.c.served + _SECONDS / teams.c.weight)
    .values(graded=teams.c.graded + sa.bindparam("more_graded"))
    .values(faults=teams.c.faults + sa.bindparam("more_faults"))
)


def _first_ready(run: sa.ColumnElement[Any], environments: Sequence[str]) -> sa.Select[Any]:
    is_wanted: sa.ColumnElement[bool] = chunks.c.environment.in_(environments)
    if len(environments) == 1:
        # Given an equality, PostgreSQL goes through every run's chunks in the order of their ids.
        is_wanted = chunks.c.environment.between(environments[0], environments[0])
    return (
        sa.select(chunks.c.id)
        .where(chunks.c.run_id == run, chunks.c.state == WAITING)
        # Adding 0 keeps the planner off the index by time, which has no order by id.
        .where(is_wanted, chunks.c.due_at + 0 <= NOW)
        # One environment after another, so that the warm sandboxes stay in use.
        .order_by(chunks.c.environment, chunks.c.id)
        .limit(1)
    )


@lru_cache(maxsize=256)
def _next_turn(*environments: str) -> sa.Select[Any]:
    """The least served team goes first, and within it the least served run."""
    has_work = _first_ready(runs.c.id, environments).scalar_subquery().is_not(None)
    return (
        sa.select(runs.c.id.label("run"), runs.c.team_id.label("team"), teams.c.served)
        .join(teams, teams.c.id == runs.c.team_id)
        .where(IS_ACTIVE, ~runs.c.embedded, has_work)
        .order_by(teams.c.served, runs.c.served, runs.c.total - runs.c.graded)
        .limit(1)
    )


@lru_cache(maxsize=256)
def _move_next(state: str, *environments: str) -> sa.Update:
    """Of the `run`, for so many `seconds`."""
    first = _first_ready(sa.bindparam("run"), environments).with_for_update(skip_locked=True)
    return _moved(state, chunks.c.id == first.correlate(None).scalar_subquery())


@lru_cache(maxsize=256)
def _send_more(count: int, environment: str) -> sa.Update:
    first = _first_ready(sa.bindparam("run"), [environment]).limit(count).correlate(None)
    # As a plain subquery it might be run again, and find further chunks each time.
    chosen = first.with_for_update(skip_locked=True).cte()
    chosen = chosen.prefix_with("MATERIALIZED", dialect="postgresql")
    return _moved(SENT, chunks.c.id.in_(sa.select(chosen.c.id)))


def _moved(state: str, *conditions: sa.ColumnElement[bool]) -> sa.Update:
    return (
        chunks.update()
        .where(*conditions)
        .values(state=state, due_at=NOW + _SECONDS, epoch=chunks.c.epoch + int(state == LEASED))
        .returning(*chunks.c["id", "epoch", "run_id", "environment", "programs"])
    )


def any_waiting(db: Database) -> bool:
    return bool(db.scalar(_ANY_WAITING))


def send(
    db: Database, depths: Mapping[str, int], patience: float, most: int | None = None
) -> Iterator[tuple[int, str]]:
    """Top up each environment's sent and leased chunks to its depth, and all of them to `most`.

    Gives each chunk's id and environment. Processes that do this at the same moment may each send
    a few too many, which only wait in the queue.
    """

    def room_in(out: Counter[str]) -> Counter[str]:
        in_all = sum(depths.values()) if most is None else most - out.total()
        return (Counter(depths) - out) & Counter(dict.fromkeys(depths, in_all))

    # Busy slots make room all the time, and the caller has other things to do.
    left = sum(depths.values())
    while left > 0 and (room := room_in(out := Counter(dict(db.rows(_IN_FLIGHT))))):
        if (turn := db.first(_next_turn(*room))) is None:
            return
        with db.within_run(turn.run) as connection:
            moved = {"run": turn.run, "seconds": patience}
            if (first := connection.execute(_move_next(SENT, *room), moved).first()) is None:
                return  # Another process is sending the last of them, and then goes on.
            sent = [first]
            # One at a time, a large cluster's queue would empty faster than it is filled.
            if more := min(room[first.environment] // _TURNS_TO_FILL_THE_ROOM, _MOST_SENT_AT_ONCE):
                sent += connection.execute(_send_more(more, first.environment), moved)
            seconds = _TURN_SECONDS * len(sent)
            connection.execute(_CHARGE_RUN, {"run": turn.run, "seconds": seconds})
            _charge_team(connection, turn.team, seconds)
        yield from sorted((chunk.id, chunk.environment) for chunk in sent)
        left -= len(sent)
        if not room_in(out + Counter(chunk.environment for chunk in sent)):
            return


def _charge_team(
    connection: sa.Connection, team: int, seconds: float, graded: int = 0, faults: int = 0
) -> None:
    values = {"team": team, "seconds": seconds, "more_graded": graded, "more_faults": faults}
    connection.execute(_CHARGE_TEAM, values)


def charge_calls(db: Database, team: int, seconds: float, graded: int) -> None:
    """Work that was answered in the request counts against the team's share too."""
    with db.write() as connection:
        _charge_team(connection, team, seconds, graded)


def unsend(db: Database, chunk: int) -> None:
    """For a chunk whose message could not be published."""
    db.change(_where_free(chunks.c.id == chunk, chunks.c.state == SENT).values(_WAITS_AGAIN))


_WAITS_AGAIN = {"state": WAITING, "due_at": 0}
_OTHER_TEAMS = teams.alias()
_LEAST_SERVED_OTHER = (
    sa.select(sa.func.min(_OTHER_TEAMS.c.served))
    .where(_OTHER_TEAMS.c.id != teams.c.id)
    .scalar_subquery()
)
_CLAIM = _moved(LEASED, _THE_CHUNK, chunks.c.state == SENT)
_CLAIMED_RUN = (
    sa.select(*runs.c["public_id", "team_id", "plan", "state"], teams.c.served)
    .add_columns((runs.c.total - runs.c.graded).label("backlog"))
    .add_columns((teams.c.served - _TURN_SECONDS > _LEAST_SERVED_OTHER).label("may_yield"))
    .join_from(runs, teams, teams.c.id == runs.c.team_id)
    .where(_THE_RUN)
)
_UNDO_CLAIM = chunks.update().where(_THE_CHUNK).values(epoch=chunks.c.epoch - 1, **_WAITS_AGAIN)


def claim(db: Database, chunk: int, lease_seconds: float) -> Lease | None:
    """None for a message that is late or repeated.

    If a less served team has come along since the chunk was sent, one of its chunks is claimed
    instead. So a newcomer waits for a free slot, and not for the queue as well.
    """
    # If this is undone, another worker may get the same lease. Only the first to finish counts.
    with db.write(may_be_lost=True) as connection:
        claimed = connection.execute(_CLAIM, {"chunk": chunk, "seconds": lease_seconds}).first()
        if claimed is None:
            return None
        run = connection.execute(_CLAIMED_RUN, {"run": claimed.run_id}).one()
        turn = run.may_yield and connection.execute(_next_turn(claimed.environment)).first()
        if turn and turn.team != run.team_id and turn.served < run.served - _TURN_SECONDS:
            moved = {"run": turn.run, "seconds": lease_seconds}
            if sooner := connection.execute(_move_next(LEASED, claimed.environment), moved).first():
                connection.execute(_UNDO_CLAIM, {"chunk": chunk})
                claimed, run = sooner, connection.execute(_CLAIMED_RUN, {"run": turn.run}).one()
    return _begin(db, claimed, run)


def take(db: Database, run: int, environments: Sequence[str], lease_seconds: float) -> Lease | None:
    """A run's next chunk, with no message. None if there is none just now."""
    with db.write(may_be_lost=True) as connection:
        moved = {"run": run, "seconds": lease_seconds}
        if (taken := connection.execute(_move_next(LEASED, *environments), moved).first()) is None:
            return None
        of_run = connection.execute(_CLAIMED_RUN, {"run": run}).one()
    return _begin(db, taken, of_run)


def take_turn(db: Database, environment: str, lease_seconds: float) -> Lease | None:
    """The service's next chunk of a queue that has no messages, charged as if it had been sent."""
    if (turn := db.first(_next_turn(environment))) is None:
        return None
    if lease := take(db, turn.run, [environment], lease_seconds):
        with db.within_run(turn.run) as connection:
            connection.execute(_CHARGE_RUN, {"run": turn.run, "seconds": _TURN_SECONDS})
            _charge_team(connection, turn.team, _TURN_SECONDS)
    return lease


def _begin(db: Database, chunk: sa.Row[Any], run: sa.Row[Any]) -> Lease:
    if run.state == State.QUEUED:
        is_queued = sa.and_(runs.c.id == chunk.run_id, runs.c.state == State.QUEUED.value)
        with db.write(may_be_lost=True) as connection:
            connection.execute(runs.update().where(is_queued).values(state=State.RUNNING.value))
    owners, numbers = (chunk.run_id, run.public_id, run.team_id), json.loads(chunk.programs)
    return Lease(chunk.id, chunk.epoch, *owners, chunk.environment, numbers, run.plan, run.backlog)


# Ending or deleting a run takes its chunks out of this state in the same transaction.
_IS_HELD = sa.and_(_THE_CHUNK, chunks.c.epoch == sa.bindparam("held"), chunks.c.state == LEASED)
_RENEW = _where_free(_IS_HELD).values(due_at=NOW + _SECONDS)


def is_held(db: Database, lease: Lease) -> bool:
    held = sa.select(sa.exists().where(_IS_HELD)).params(chunk=lease.chunk, held=lease.epoch)
    return bool(db.scalar(held))


def renew(db: Database, leases: Collection[Lease], lease_seconds: float) -> None:
    each = [{"chunk": one.chunk, "held": one.epoch, "seconds": lease_seconds} for one in leases]
    with db.write() as connection:
        connection.execute(_RENEW, each)


_HAS_EXPIRED = sa.and_(_IS_OUT, chunks.c.due_at < NOW)
_ANY_EXPIRED = sa.select(sa.exists().where(_HAS_EXPIRED))


def release_expired(db: Database) -> int:
    """Chunks whose message was lost or whose worker died go back to waiting, at no cost to them."""
    if not db.scalar(_ANY_EXPIRED):
        return 0
    return db.change(_where_free(_HAS_EXPIRED).values(state=WAITING))


def assigned(db: Database, lease: Lease) -> list[Assigned]:
    names = ("task", "copies", "signs", *Program._fields)
    with db.read_in_turn() as connection:
        rows = by_number(connection, programs, lease.run, lease.programs, names)
        wanted = {row[1] for row in rows.values()}
        tasks = by_number(connection, run_tasks, lease.run, wanted, ("digest",))
    return [
        Assigned(number, task, copies, signs, tasks[task][1], Program(*parts))
        for _, (number, task, copies, signs, *parts) in sorted(rows.items())
        if task in tasks  # Else the run is being deleted.
    ]


_REMOVE = chunks.delete().where(_IS_HELD)
_PROGRESS = (
    sa.select(*runs.c["progress", "total", "graded", "stuck_since", "fault"], NOW.label("now"))
    .where(_THE_RUN)
    .with_for_update()
)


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
        counts[verdict.status] += one.copies
    done = {one.number for one, _ in graded.verdicts}
    rest = [number for number in lease.programs if number not in done]

    with db.within_run(lease.run) as connection:
        if not connection.execute(_REMOVE, {"chunk": lease.chunk, "held": lease.epoch}).rowcount:
            return None
        db.insert_many(connection, tables.verdicts, rows)
        if graded.fault:
            retry_at = connection.execute(sa.select(NOW)).scalar_one() + _RETRY_SECONDS
            _add(connection, lease.run, lease.environment, [rest], retry_at)
        else:
            # In two, so that another slot can share a stretch of slow samples.
            pieces = [rest[::2], rest[1::2]] if len(rest) > len(done) else [rest]
            _add(connection, lease.run, lease.environment, pieces, 0.0)

        # Only from here on do the run's slots take turns.
        run = connection.execute(_PROGRESS, {"run": lease.run}).one()
        stuck_since = None if done else run.stuck_since or (run.now if graded.fault else None)
        changes = {
            "graded": run.graded + counts.total(),
            "progress": Progress.from_json(run.progress).plus(counts, graded.runtimes).to_json(),
            "stuck_since": stuck_since,
            "fault": graded.fault or (None if done else run.fault),
        }
        connection.execute(_CHARGE_RUN, {"run": lease.run, "seconds": graded.seconds} | changes)
        _charge_team(
            connection, lease.team, graded.seconds, counts.total(), int(bool(graded.fault))
        )
    if graded.fault and graded.others_may_take and _has_any_leased(db, lease.run):
        patience += graded.others_may_take
    out_of_patience = graded.fault and stuck_since and run.now - stuck_since >= patience
    if graded.fault and (graded.hopeless or out_of_patience):
        lifecycle.fail(db, lease.run, graded.fault)
        return True
    return bool(changes["graded"] == run.total)


def _has_any_leased(db: Database, run: int) -> bool:
    leased = sa.exists().where(chunks.c.run_id == run, chunks.c.state == LEASED)
    return bool(db.scalar(sa.select(leased)))


def verdict_values(verdict: Verdict) -> tuple[Any, ...]:
    """In the order of the columns that `verdicts` and `cache` share."""
    status, *values, _cached = verdict
    return (status.value, *[as_bytes(one) if type(one) is str else one for one in values])


def environments_waiting(db: Database, run: int) -> set[str]:
    query = sa.select(chunks.c.environment).where(chunks.c.run_id == run).distinct()
    with db.read() as connection:
        return set(connection.scalars(query))
