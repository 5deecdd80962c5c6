"""A run as it is stored, with its plan and its progress, and the ways to find one."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from proctor.errors import NotFound, shown
from proctor.model import SEED, GradingConfig, Limits, Runtime, State
from proctor.model.options import RunOptions
from proctor.model.report import Tokens
from proctor.store import tables
from proctor.store.database import Database
from proctor.store.tables import runs

HIDDEN = "hidden"
IS_ACTIVE = runs.c.state.in_([State.QUEUED.value, State.RUNNING.value])
JUST_DELETED = "The run has just been deleted."
UNATTENDED = "The command that was grading it has been killed, or is paused."
DETAILS, TALLIES, QUESTIONS = 0, 1, 2  # The numbers of a run's rows in `details`.
_PAGE = 100
BASE_SLICE = "base"  # HumanEval+'s original tests alone.


class Plan(BaseModel):
    """What was settled when a run was taken in. Stored with the run, as JSON."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: Literal["code", "choice"] = "code"
    benchmark: str
    benchmark_sha256: str
    benchmark_origin: str = ""
    proctor_version: str
    options: RunOptions
    tasks_attempted: int
    tasks_total: int
    warnings: list[str]
    files: list[str] = Field([], exclude_if=lambda names: not names)
    # For multiple choice: its labels are secret.
    private: bool = False
    # The rest is for code.
    limits: Limits = Limits()  # The largest, leaving aside what a task asks for by itself.
    limits_are_shared: bool = True  # Else each task has those of its kind.
    judge: str = ""  # "mixed" in a run of 0.2.0 that both judges graded.
    seconds_per: dict[str, tuple[float, float]] | None = None  # As in the report's provenance.
    seed: int = SEED
    own_tasks: bool = False
    environments: list[str] = Field([], alias="languages")  # Those of its tasks.
    deduplicated: int = 0
    # Each k to report, and why it cannot be computed, if it cannot.
    ks: list[tuple[int, str | None]] = []
    # Those that its benchmark's own tool reports, where that drops some answers.
    official_ks: list[int] = Field([], exclude_if=lambda ks: not ks)
    # The two parts between which it reports the gap, if it has samples of both.
    paired_parts: list[str] = Field([], exclude_if=lambda parts: not parts)
    # Each slice, and how many tasks the benchmark has in it.
    slices: dict[str, int] = {}
    generation: dict[str, Any] | None = None
    tokens: Tokens | None = Field(None, exclude_if=lambda tokens: tokens is None)
    # The ids of the tasks with no sample, where a published summary lists them.
    unattempted: list[str] = Field([], exclude_if=lambda ids: not ids)

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        return cls(**json.loads(text))

    @property
    def shared_limits(self) -> Limits | None:
        return self.limits if self.limits_are_shared else None

    @property
    def stops_early(self) -> bool:
        options = self.options
        return not options.feedback if options.stop_early is None else options.stop_early

    def grading_config(self, team: int, limits: Limits) -> GradingConfig:
        options = self.options
        return GradingConfig(
            team,
            options.judge,
            limits,
            options.cache,
            self.seed,
            self.own_tasks,
            stop_early=self.stops_early,
            feedback=bool(options.feedback),
        )


def slices_of(part: str) -> set[str]:
    """A task of `go:Dutch` counts in that slice, in `go`, and in `Dutch`.

    One of `atcoder,hard` counts in `atcoder` and in `hard`.
    """
    return {name for one in part.split(",") for name in (one, *one.split(":"))} - {""}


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

    @property
    def is_unattended(self) -> bool:
        return self.state is State.CANCELLED and self.fault == UNATTENDED

    @cached_property
    def plan(self) -> Plan:
        """Read on first use, so that one which cannot be read holds up no other run."""
        return Plan.from_json(self.stored_plan)


def visible(team: int | None) -> sa.Select[Any]:
    query = runs.select().where(runs.c.state != HIDDEN)
    return query if team is None else query.where(runs.c.team_id == team)


_WITH_ID = visible(None).where(runs.c.public_id == sa.bindparam("public_id"))


def with_id(db: Database, team: int | None, public_id: str) -> Run | None:
    """`team` is None for a caller who has the store itself, and so every team's runs."""
    row = db.first(_WITH_ID, public_id=public_id)
    return Run.of(row) if row and team in (None, row.team_id) else None


def find(db: Database, team: int | None, public_id: str) -> Run:
    """As `with_id`, for an id that came from the store."""
    run = with_id(db, team, public_id)
    if run is None:
        raise NotFound(f"There is no run {shown(public_id)}. `proctor runs list` shows the ids.")
    return run


def newest(
    db: Database, team: int | None, before: int | None = None, series: str | None = None
) -> Iterator[Run]:
    query = visible(team) if series is None else visible(team).where(runs.c.series == series)
    return _newest_first(db, query if before is None else query.where(runs.c.id < before))


def with_id_starting(db: Database, team: int | None, start: str) -> Iterator[Run]:
    """`start` is hexadecimal digits."""
    return _newest_first(db, visible(team).where(runs.c.public_id.startswith(start)))


def with_name(db: Database, team: int, name: str) -> Iterator[Run]:
    # The name is inside the plan's JSON. The database narrows the search, but would also take a
    # label called "name", and SQLite ignores case.
    mentions_it = runs.c.plan.contains(f'"name": {json.dumps(name)}', autoescape=True)
    found = _newest_first(db, visible(team).where(mentions_it))
    return (run for run in found if run.plan.options.name == name)


def _newest_first(db: Database, query: sa.Select[Any]) -> Iterator[Run]:
    page = query = query.order_by(runs.c.id.desc()).limit(_PAGE)
    while True:
        found = [Run.of(row) for row in db.rows(page)]
        yield from found
        if len(found) < _PAGE:
            return
        page = query.where(runs.c.id < found[-1].id)


def series_sizes(db: Database, team: int) -> dict[str, int]:
    """A series exists while a run names it. All that it has of its own is a pin."""
    query = (
        sa.select(runs.c.series, sa.func.count())
        .where(runs.c.team_id == team, runs.c.series.is_not(None), runs.c.state != HIDDEN)
        .group_by(runs.c.series)
        .order_by(runs.c.series)
    )
    return dict(db.rows(query))


def pinned_in(db: Database, team: int, name: str) -> set[str]:
    query = sa.select(runs.c.public_id).where(runs.c.team_id == team, runs.c.series == name)
    return {run for (run,) in db.rows(query.where(runs.c.pinned, runs.c.state != HIDDEN))}


def progress_of_active(db: Database, public_ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """The state and the number of graded samples, for those of the runs that have not ended."""
    query = sa.select(runs.c.public_id, runs.c.state, runs.c.graded).where(
        runs.c.public_id.in_(public_ids), IS_ACTIVE
    )
    return {run: (state, graded) for run, state, graded in db.rows(query)}


def fully_graded(db: Database, only: int | None = None) -> list[Run]:
    """Runs that have every verdict, and no report yet."""
    query = runs.select().where(IS_ACTIVE, runs.c.graded == runs.c.total)
    rows = db.rows(query if only is None else query.where(runs.c.id == only))
    return [Run.of(row) for row in rows]


def check_not_deleted(connection: sa.Connection, run: int) -> None:
    """Ask after reading a run's rows: it is hidden before any of them is removed."""
    if not connection.scalar(
        sa.select(sa.exists().where(runs.c.id == run, runs.c.state != HIDDEN))
    ):
        raise NotFound(JUST_DELETED)


def details_of(db: Database, run: int) -> str:
    found = _stored_detail(db, run, DETAILS)
    if found is None:
        raise NotFound(JUST_DELETED)
    return found


def tallies_of(db: Database, run: int) -> str | None:
    """None for a run that completed before these were kept."""
    return _stored_detail(db, run, TALLIES)


def questions_of(db: Database, run: int) -> str | None:
    """Of a multiple-choice run. None for one that was scored before these were kept."""
    return _stored_detail(db, run, QUESTIONS)


def _stored_detail(db: Database, run: int, number: int) -> str | None:
    query = sa.select(tables.details.c.content).filter_by(run_id=run, number=number)
    found: str | None = db.scalar(query)
    return found
