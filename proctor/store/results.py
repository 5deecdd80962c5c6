"""Questions about a run's verdicts."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from proctor.model import Program, Status, Verdict
from proctor.store.database import Database
from proctor.store.tables import programs, run_tasks, samples, verdicts

_PAGE = 500
_PROGRAM_OF_VERDICT = sa.and_(
    programs.c.run_id == verdicts.c.run_id, programs.c.number == verdicts.c.number
)


class RunTask(NamedTuple):
    task_id: str
    part: str
    digest: str


class Tally(NamedTuple):
    """How many samples of a task came out alike."""

    task: int
    status: Status
    signs: int
    extracted: bool
    passed_base: bool
    cached: bool
    samples: int


class Result(NamedTuple):
    task: int
    fields: str
    program: Program
    verdict: Verdict | None


def tasks_of(db: Database, run: int) -> dict[int, RunTask]:
    query = sa.select(run_tasks.c.number, *(run_tasks.c[name] for name in RunTask._fields))
    with db.read() as connection:
        rows = connection.execute(query.where(run_tasks.c.run_id == run).order_by("number"))
        return {number: RunTask(*rest) for number, *rest in rows}


def tally(db: Database, run: int) -> list[Tally]:
    groups = (
        *(programs.c.task, verdicts.c.status, programs.c.signs),
        *(
            programs.c.extracted,
            verdicts.c.used_fallback,
            verdicts.c.passed_base,
            verdicts.c.cached,
        ),
    )
    query = (
        sa.select(*groups, sa.func.sum(programs.c.copies))
        .join_from(verdicts, programs, _PROGRAM_OF_VERDICT)
        .where(verdicts.c.run_id == run)
        .group_by(*groups)
    )
    with db.read() as connection:
        rows = connection.execute(query)
        return [
            Tally(task, Status(status), signs, extracted or fell_back, base, cached, int(count))
            for task, status, signs, extracted, fell_back, base, cached, count in rows
        ]


def commonest_messages(db: Database, run: int, error: str, limit: int) -> list[tuple[str, int]]:
    """The messages of one kind of exception, with how many samples raised each."""
    count = sa.func.sum(programs.c.copies)
    query = (
        sa.select(verdicts.c.message, count)
        .join_from(verdicts, programs, _PROGRAM_OF_VERDICT)
        .where(verdicts.c.run_id == run, verdicts.c.error == error)
        .group_by(verdicts.c.message)
        .order_by(count.desc(), verdicts.c.message)
        .limit(limit)
    )
    with db.read() as connection:
        return [(message, int(samples)) for message, samples in connection.execute(query)]


def in_order(
    db: Database, run: int, status: Status | None = None, tasks: Collection[int] | None = None
) -> Iterator[Result]:
    """Read a page at a time, so that a slow reader holds no transaction open."""
    program = [programs.c[name] for name in Program._fields]
    verdict = [verdicts.c[name] for name in Verdict._fields]
    query = (
        sa.select(samples.c.number, samples.c.task, samples.c.fields, *program, *verdict)
        .join(
            programs,
            sa.and_(programs.c.run_id == samples.c.run_id, programs.c.number == samples.c.program),
        )
        .outerjoin(verdicts, _PROGRAM_OF_VERDICT)
        .where(samples.c.run_id == run)
        .order_by(samples.c.number)
    )
    if status is Status.UNGRADED:
        query = query.where(verdicts.c.status.is_(None))
    elif status:
        query = query.where(verdicts.c.status == status.value)
    if tasks is not None:
        query = query.where(samples.c.task.in_(tasks))

    split = 3 + len(program)
    with db.read() as connection:
        last = connection.scalar(
            sa.select(sa.func.max(samples.c.number)).where(samples.c.run_id == run)
        )
    # By range, not by LIMIT, which a planner may answer by sorting the whole run for each page.
    for start in range(0, (last or 0) + 1, _PAGE):
        with db.read() as connection:
            page = connection.execute(
                query.where(samples.c.number.between(start, start + _PAGE - 1))
            ).all()
        for row in page:
            found = Verdict(Status(row[split]), *row[split + 1 :]) if row[split] else None
            yield Result(row[1], row[2], Program(*row[3:split]), found)
