"""Questions about a run's verdicts.

None of them joins two of a run's tables. A new run is not in PostgreSQL's statistics, so its
planner takes it for one row, and picks a join whose time grows with the square of the run.

An index on a sample's task or program would slow the writing of every run. So a search for the few
samples that a person asks to see passes over a run's rows at most once, and stops when it has them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from proctor.model import Program, Status, Verdict
from proctor.model.comparison import ShownSample
from proctor.sizes import batches
from proctor.store.database import Database, among
from proctor.store.stored_runs import Run, check_not_deleted
from proctor.store.tables import programs, run_tasks, samples, verdicts

_PAGE_ROWS, _PAGE_CHARS = 500, 1 << 20
_FIRST_RANGE, _RANGE_OF_UNGRADED = 500, 20_000
_NO_FAILURES = (Status.PASSED.value, Status.UNGRADED.value)


class RunTask(NamedTuple):
    task_id: str
    part: str
    digest: str
    shares_ids: bool = False  # Its run has several parts with the same ids.

    @property
    def name(self) -> str:
        """Its id, after its part where the id alone is not unique."""
        return (
            f"{self.part} {self.task_id}" if ":" in self.part or self.shares_ids else self.task_id
        )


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


class StoredSample(NamedTuple):
    task: int
    fields: str
    program_number: int
    copies: int
    program: Program
    verdict: Verdict | None


def tasks_of(db: Database, run: int) -> dict[int, RunTask]:
    query = sa.select(run_tasks.c.number, *(run_tasks.c[name] for name in RunTask._fields[:-1]))
    with db.read() as connection:
        rows = connection.execute(query.where(run_tasks.c.run_id == run).order_by("number")).all()
        check_not_deleted(connection, run)
    shares_ids = len({row.task_id for row in rows}) < len(rows)
    return {number: RunTask._make((*rest, shares_ids)) for number, *rest in rows}


def by_number(
    connection: sa.Connection,
    table: sa.Table,
    run: int,
    numbers: Collection[int],
    columns: Sequence[str | sa.ColumnElement[Any]],
) -> dict[int, Any]:
    """Some rows of a run. Each has its `number`, and then the `columns`."""
    query = _numbered(table, tuple(columns), connection.dialect.name)
    first, last = min(numbers, default=0), max(numbers, default=0)
    wanted = {"run": run, "numbers": list(numbers), "first": first, "last": last}
    return {row[0]: row for row in connection.execute(query, wanted).all()}


@cache
def _numbered(table: sa.Table, columns: tuple[Any, ...], dialect: str) -> sa.Select[Any]:
    chosen = (table.c[one] if isinstance(one, str) else one for one in columns)
    return sa.select(table.c.number, *chosen).where(
        table.c.run_id == sa.bindparam("run"),
        among(table.c.number, "numbers", dialect),
        # Without it, PostgreSQL reads all of a run that it takes for small, and then filters.
        table.c.number.between(sa.bindparam("first"), sa.bindparam("last")),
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
    return [(message, int(samples)) for message, samples in db.rows(query)]


def verdicts_on(db: Database, run: int, tasks: Collection[int]) -> dict[int, dict[int, Verdict]]:
    """By task, and then by program."""
    columns = (verdicts.c[name] for name in ("task", "number", *Verdict._fields))
    query = sa.select(*columns).where(verdicts.c.run_id == run, verdicts.c.task.in_(tasks))
    found: dict[int, dict[int, Verdict]] = {}
    for task, number, status, *rest in db.rows(query.order_by("number")):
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
) -> Iterator[StoredSample]:
    """Raises NotFound if the run is deleted meanwhile, and never ends early.

    It reads a page at a time, so that a slow reader holds no transaction open.
    """
    last = db.scalar(sa.select(sa.func.max(samples.c.number)).where(samples.c.run_id == run))
    for start in range(0, (last or 0) + 1, _PAGE_ROWS):
        for page in batches(_sizes(db, run, start, tasks), lambda one: one.chars, _PAGE_CHARS):
            for result in samples_numbered(db, run, [one.number for one in page]):
                if status in (None, result.verdict.status if result.verdict else Status.UNGRADED):
                    yield result


class _SampleSize(NamedTuple):
    number: int
    chars: int


_CODE_SIZE = [
    sa.func.length(programs.c.code) + sa.func.coalesce(sa.func.length(programs.c.fallback), 0)
]


def _sizes(db: Database, run: int, start: int, tasks: Collection[int] | None) -> list[_SampleSize]:
    query = (
        sa.select(samples.c.number, samples.c.program, sa.func.length(samples.c.fields))
        .where(samples.c.run_id == run, samples.c.number.between(start, start + _PAGE_ROWS - 1))
        .order_by(samples.c.number)
    )
    with db.read() as connection:
        rows: Any = connection.execute(
            query if tasks is None else query.where(samples.c.task.in_(tasks))
        ).all()
        by_program = by_number(connection, programs, run, {row.program for row in rows}, _CODE_SIZE)
        check_not_deleted(connection, run)
    return [_SampleSize(n, chars + by_program[program][1]) for n, program, chars in rows]


def samples_numbered(db: Database, run: int, numbers: Sequence[int]) -> Iterator[StoredSample]:
    with db.read() as connection:
        given = by_number(connection, samples, run, numbers, ("task", "program", "fields"))
        wanted = {row.program for row in given.values()}
        code = by_number(connection, programs, run, wanted, ("copies", *Program._fields))
        graded = by_number(connection, verdicts, run, wanted, Verdict._fields)
        check_not_deleted(connection, run)
    for number in numbers:
        _, task, program, fields = given[number]
        _, copies, *parts = code[program]
        row = graded.get(program)
        verdict = row and Verdict(Status(row[1]), *row[2:])
        yield StoredSample(task, fields, program, copies, Program(*parts), verdict)


def programs_of(db: Database, run: int, task: int, limit: int) -> list[ShownSample]:
    names = ("number", "status", "detail", "copies", "used_fallback")
    query = sa.select(*(verdicts.c[name] for name in names)).filter_by(run_id=run, task=task)
    with db.read() as connection:
        rows = connection.execute(query.order_by("number").limit(limit)).all()
        numbers = [row.number for row in rows]
        found = by_number(connection, programs, run, numbers, ("code", "fallback"))
    return [
        ShownSample(
            status=row.status,
            detail=row.detail,
            code=program.fallback if row.used_fallback else program.code,
            copies=row.copies,
        )
        for row in rows
        if (program := found.get(row.number))
    ]


class ProgramOutcome(NamedTuple):
    number: int
    copies: int
    status: str
    cause: str | None


def outcomes_of_task(db: Database, run: Run, task: int) -> list[ProgramOutcome]:
    """Of each of its programs."""
    found = {}
    if run.graded < run.total:
        every = sa.select(programs.c.number, programs.c.copies).filter_by(run_id=run.id, task=task)
        found = {number: _ungraded(number, copies) for number, copies in db.rows(every)}
    graded = db.rows(_outcomes(run).where(verdicts.c.task == task))
    found |= {row[0]: ProgramOutcome._make(row) for row in graded}
    return sorted(found.values())


def _ungraded(number: int, copies: int) -> ProgramOutcome:
    return ProgramOutcome(number, copies, Status.UNGRADED.value, None)


def outcomes_from(
    db: Database, run: Run, start: int, limit: int, status: Status | None, cause: str | None
) -> list[ProgramOutcome]:
    """Of the programs from number `start` on that fit. With no `status`, only failures fit."""
    if status is Status.UNGRADED and cause is None:
        return _ungraded_from(db, run, start, limit)
    if status:
        query = _outcomes(run).where(verdicts.c.status == status.value)
    else:
        query = _outcomes(run).where(verdicts.c.status.not_in(_NO_FAILURES))
    if cause is not None:
        query = query.where(verdicts.c.cause == cause)
    return list(map(ProgramOutcome._make, _first_rows(db, run, query, start, limit)))


def _ungraded_from(db: Database, run: Run, start: int, limit: int) -> list[ProgramOutcome]:
    """Those with no verdict, and those whose task could not grade them."""
    found: list[ProgramOutcome] = []
    with db.read() as connection:
        while start < run.total and len(found) < limit:
            every, graded = (
                sa.select(table.c.number, table.c.copies).where(
                    table.c.run_id == run.id,
                    table.c.number >= start,
                    table.c.number < start + _RANGE_OF_UNGRADED,
                )
                for table in (programs, verdicts)
            )
            rest = every.except_(graded.where(verdicts.c.status != Status.UNGRADED.value))
            rows = connection.execute(rest.order_by("number").limit(limit - len(found)))
            found += (_ungraded(*row) for row in rows)
            start += _RANGE_OF_UNGRADED
        check_not_deleted(connection, run.id)
    return found


def _outcomes(run: Run) -> sa.Select[Any]:
    columns = (verdicts.c[name] for name in ProgramOutcome._fields)
    return sa.select(*columns).where(verdicts.c.run_id == run.id)


def samples_of_program(db: Database, run: Run, program: int, start: int, limit: int) -> list[int]:
    """The numbers of its samples, from `start` on."""
    query = sa.select(samples.c.number).filter_by(run_id=run.id, program=program)
    # Programs are numbered as they first appear, so none has a sample before its own number.
    return [row.number for row in _first_rows(db, run, query, max(start, program), limit)]


def _first_rows(db: Database, run: Run, query: sa.Select[Any], start: int, limit: int) -> list[Any]:
    """In the order of their `number`, from `start` on.

    It asks for ever longer ranges of numbers. Given only a limit, PostgreSQL may read all of the
    run and sort what it found, where it could have stopped at the first row.
    """
    number = query.selected_columns.number
    rows: list[Any] = []
    length = _FIRST_RANGE
    with db.read() as connection:
        while start < run.total and len(rows) < limit:
            in_range = query.where(number >= start, number < start + length).order_by(number)
            rows += connection.execute(in_range.limit(limit - len(rows)))
            start, length = start + length, length * 4
        check_not_deleted(connection, run.id)
    return rows


def first_samples(db: Database, run: Run, program_numbers: Iterable[int]) -> dict[int, int]:
    """By program. Each search starts where the last one ended."""
    found, start = {}, 0
    for program in sorted(program_numbers):
        (start,) = samples_of_program(db, run, program, start, 1)
        found[program] = start
    return found
