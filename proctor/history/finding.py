"""Finds the runs that a user means: one by its name, or many by a search."""

import re
from collections.abc import Collection, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice

from proctor.errors import Conflict, NotFound, shown
from proctor.model.comparison import family, is_step
from proctor.model.decision import HIDDEN_LABELS
from proctor.model.options import MAX_TEXT
from proctor.model.run import is_run_id
from proctor.store import stored_runs
from proctor.store.database import Database
from proctor.store.stored_runs import Run
from proctor.wording import first_few

_START_OF_ID = re.compile("[0-9a-f]{4,11}")
_MOST_LISTED = 10


def run_named(db: Database, team: int, name: str, *, ids_of_every_team: bool = False) -> Run:
    """By its id, the start of its id, its name, or SERIES@STEP.

    A whole id always means that run. Any other name must fit exactly one.
    Names and series belong to a team, so they are looked for in `team` alone.
    """
    team_of_ids = None if ids_of_every_team else team
    if is_run_id(name) and (run := stored_runs.with_id(db, team_of_ids, name)):
        return run
    searches = [_at_step(db, team, name)]
    if len(name) <= MAX_TEXT:
        searches.append(stored_runs.with_name(db, team, name))
    if _START_OF_ID.fullmatch(name):
        searches.append(stored_runs.with_id_starting(db, team_of_ids, name))
    found = {run.id: run for search in searches for run in islice(search, _MOST_LISTED + 1)}
    candidates = [found[number] for number in sorted(found, reverse=True)]
    if not candidates:
        raise NotFound(_why_there_is_none(db, team, name))
    if len(candidates) > 1:
        raise _ambiguous(name, candidates)
    return candidates[0]


def _at_step(db: Database, team: int, name: str) -> Iterator[Run]:
    series, _, step = name.rpartition("@")
    if series and step:
        yield from (run for run in newest(db, team, series=series) if is_step(_step_of(run), step))


def _step_of(run: Run) -> str:
    return run.plan.options.labels.get("step", "")


def _why_there_is_none(db: Database, team: int, name: str) -> str:
    series, _, step = name.rpartition("@")
    if series and (members := list(newest(db, team, series=series))):
        steps = dict.fromkeys(shown(_step_of(run)) for run in members if _step_of(run))
        known = (
            f"Its steps are {first_few(list(steps))}."
            if steps
            else "A run gets its step from --label step=N."
        )
        return f"The series {shown(series)} has no run at step {shown(step)}. {known}"
    return (
        f"There is no run {shown(name)}. Give a run's id, at least its first 4 characters, "
        "its name, or SERIES@STEP. `proctor runs list` shows the runs."
    )


def _ambiguous(name: str, candidates: list[Run]) -> Conflict:
    if len(candidates) > _MOST_LISTED:
        heading = f"{shown(name)} fits more than {_MOST_LISTED} runs. These are the newest."
    else:
        heading = f"{shown(name)} fits {len(candidates)} runs."
    return Conflict(f"{heading} Name one by its id:", *map(_described, candidates[:_MOST_LISTED]))


def _described(run: Run) -> str:
    started = datetime.fromtimestamp(run.created_at, UTC)
    facts = [run.public_id, f"{started:%Y-%m-%d %H:%M} UTC", run.plan.benchmark, run.state]
    if name := run.plan.options.name:
        facts.append(shown(name))
    return "  ".join(facts)


def newest(
    db: Database,
    team: int | None,
    before: int | None = None,
    *,
    series: str | None = None,
    benchmark: str | None = None,
    labels: Mapping[str, str] | None = None,
    search: str = "",
) -> Iterator[Run]:
    benchmarks = [] if benchmark is None else [benchmark]
    words = search.casefold().split()
    found = stored_runs.newest(db, team, before, series)
    return (run for run in found if fits(run, benchmarks, labels or {}) and _mentions(run, words))


def fits(run: Run, benchmarks: Collection[str], labels: Mapping[str, str]) -> bool:
    """Whether it has all of the labels, and is of one of the benchmarks if any are given."""
    name = run.plan.benchmark
    has_labels = labels.items() <= run.plan.options.labels.items()
    return has_labels and (not benchmarks or name in benchmarks or family(name) in benchmarks)


def _mentions(run: Run, words: list[str]) -> bool:
    """Whether each word starts its id, or is in what the list of runs says of it."""
    if not words:
        return True
    options = run.plan.options
    # A short word would turn up by chance in the digests that nightly runs have as labels.
    labels = (f"{k}={v}" for k, v in options.labels.items() if k not in HIDDEN_LABELS)
    about = (options.name, *run.plan.files, run.plan.benchmark, options.series, run.state, *labels)
    text = " ".join(filter(None, about)).casefold()
    return all(word in text or run.public_id.startswith(word) for word in words)


def runs_of_series(db: Database, team: int, name: str) -> list[Run]:
    """Newest first."""
    found = list(newest(db, team, series=name))
    if not found:
        raise NotFound(f"There is no series {shown(name)}. A run joins one with --series.")
    return found
