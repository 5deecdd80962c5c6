"""Questions about a run's verdicts.

None of them joins two of a run's tables. A new run is not in PostgreSQL's statistics, so its
planner takes it for one row, and picks a join whose time grows with the square of the run.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.model import Program, Status, Verdict
from proctor.sizes import batches
from proctor.store.database import Database
from proctor.store.runs import check_not_deleted
from proctor.store.tables import programs, run_tasks, samples, verdicts

_PAGE_ROWS, _PAGE_CHARS = 500, 1 << 20


class RunTask(NamedTuple):
    task_id: str
    part: str
    digest: str


class Tally(NamedTuple):
    """How many samples of a task came out alike. A completed run stores these, in this order."""

    task: int
    status: Status
    signs: int
    extracted: bool
    passed_base: bool
    cached: bool
    cause: str | None
    samples: int


class Result(NamedTuple):
    task: int
    fields: str
    program: Program
    verdict: Verdict | None


def tasks_of(db: Database, run: int) -> dict[int, RunTask]:
    query = sa.select(run_tasks.c.number, *(run_tasks.c[name] for name in RunTask._fields))
    with db.read() as connection:
        rows = connection.execute(query.where(run_tasks.c.run_id == run).order_by("number")).all()
        check_not_deleted(connection, run)
        return {number: RunTask(*rest) for number, *rest in rows}


def by_number(
    connection: sa.Connection,
    table: sa.Table,
    run: int,
    numbers: Collection[int],
    columns: Sequence[str],
) -> dict[int, Any]:
    """Some rows of a run. The first of the columns is `number`."""
    query = sa.select(*(table.c[name] for name in columns)).where(_numbered(table, run, numbers))
    return {row[0]: row for row in connection.execute(query)}


def _numbered(table: sa.Table, run: int, numbers: Collection[int]) -> sa.ColumnElement[bool]:
    return sa.and_(
        table.c.run_id == run,
        table.c.number.in_(numbers),
        # Without it, PostgreSQL reads all of a run that it takes for small, and then filters.
        table.c.number.between(min(numbers, default=0), max(numbers, default=0)),
    )


def tally(db: Database, run: int) -> list[Tally]:
    groups = [verdicts.c[name] for name in ("used_fallback", *Tally._fields[:-1])]
    query = sa.select(*groups, sa.func.sum(verdicts.c.copies)).where(verdicts.c.run_id == run)
    with db.read() as connection:
        rows: Any = connection.execute(query.group_by(*groups)).all()
        check_not_deleted(connection, run)
        return [
            Tally(task, Status(status), signs, extracted or fell_back, *rest, int(count))  # type: ignore[call-arg]
            for fell_back, task, status, signs, extracted, *rest, count in rows
        ]


def commonest_messages(db: Database, run: int, error: str, limit: int) -> list[tuple[str, int]]:
    """The messages of one kind of exception, with how many samples raised each."""
    count = sa.func.sum(verdicts.c.copies)
    query = (
        sa.select(verdicts.c.message, count)
        .where(verdicts.c.run_id == run, verdicts.c.error == error)
        .group_by(verdicts.c.message)
        .order_by(count.desc(), verdicts.c.message)
        .limit(limit)
    )
    with db.read() as connection:
        return [(message, int(samples)) for message, samples in connection.execute(query)]


def verdicts_on(db: Database, run: int, tasks: Collection[int]) -> dict[int, dict[int, Verdict]]:
    """By task, and then by program."""
    columns = (verdicts.c[name] for name in ("task", "number", *Verdict._fields))
    query = sa.select(*columns).where(verdicts.c.run_id == run, verdicts.c.task.in_(tasks))
    found: dict[int, dict[int, Verdict]] = {}
    with db.read() as connection:
        for task, number, status, *rest in connection.execute(query.order_by("number")):
            found.setdefault(task, {})[number] = Verdict(Status(status), *rest)
    return found


def replace_verdicts(db: Database, run: int, by_program: Mapping[int, Verdict]) -> None:
    one = sa.and_(verdicts.c.run_id == run, verdicts.c.number == sa.bindparam("program"))
    rows = [
        verdict._asdict() | {"program": number, "status": verdict.status.value}
        for number, verdict in sorted(by_program.items())
    ]
    if rows:
        with db.write() as connection:
            connection.execute(verdicts.update().where(one), rows)


def in_order(
    db: Database, run: int, status: Status | None = None, tasks: Collection[int] | None = None
) -> Iterator[Result]:
    """Raises NotFound if the run is deleted meanwhile, and never ends early.

    It reads a page at a time, so that a slow reader holds no transaction open.
    """
    with db.read() as connection:
        last = connection.scalar(
            sa.select(sa.func.max(samples.c.number)).where(samples.c.run_id == run)
        )
    for start in range(0, (last or 0) + 1, _PAGE_ROWS):
        for page in batches(_sizes(db, run, start, tasks), lambda one: one.chars, _PAGE_CHARS):
            for result in _results(db, run, page):
                if status in (None, result.verdict.status if result.verdict else Status.UNGRADED):
                    yield result


class _SampleSize(NamedTuple):
    number: int
    program: int
    chars: int


def _sizes(db: Database, run: int, start: int, tasks: Collection[int] | None) -> list[_SampleSize]:
    length = sa.func.length
    query = (
        sa.select(samples.c.number, samples.c.program, length(samples.c.fields))
        .where(samples.c.run_id == run, samples.c.number.between(start, start + _PAGE_ROWS - 1))
        .order_by(samples.c.number)
    )
    code_size = length(programs.c.code) + sa.func.coalesce(length(programs.c.fallback), 0)
    with db.read() as connection:
        rows: Any = connection.execute(
            query if tasks is None else query.where(samples.c.task.in_(tasks))
        ).all()
        code_sizes = connection.execute(
            sa.select(programs.c.number, code_size).where(
                _numbered(programs, run, {row.program for row in rows})
            )
        )
        by_program = dict(code_sizes.all())
        check_not_deleted(connection, run)
    return [_SampleSize(n, program, chars + by_program[program]) for n, program, chars in rows]


def _results(db: Database, run: int, page: list[_SampleSize]) -> Iterator[Result]:
    sample_numbers, numbers = [one.number for one in page], {one.program for one in page}
    with db.read() as connection:
        given = by_number(connection, samples, run, sample_numbers, ("number", "task", "fields"))
        found = by_number(connection, verdicts, run, numbers, ("number", *Verdict._fields))
        code = by_number(connection, programs, run, numbers, ("number", *Program._fields))
        check_not_deleted(connection, run)
    for sample in page:
        _, task, fields = given[sample.number]
        row = found.get(sample.program)
        verdict = row and Verdict(Status(row[1]), *row[2:])
        yield Result(task, fields, Program(*code[sample.program][1:]), verdict)


class GradedProgram(NamedTuple):
    number: int
    copies: int
    status: str
    detail: str
    code: str


def programs_of(db: Database, run: int, task: int, limit: int) -> list[GradedProgram]:
    query = (
        sa.select(
            *(verdicts.c[name] for name in GradedProgram._fields[:-1]), verdicts.c.used_fallback
        )
        .where(verdicts.c.run_id == run, verdicts.c.task == task)
        .order_by(verdicts.c.number)
        .limit(limit)
    )
    with db.read() as connection:
        rows = connection.execute(query).all()
        code = by_number(
            connection, programs, run, [row.number for row in rows], ("number", "code", "fallback")
        )
    return [
        GradedProgram._make((*row[:-1], code[row.number][2 if row.used_fallback else 1]))
        for row in rows
        if row.number in code
    ]
