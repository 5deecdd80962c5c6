"""Runs over time: lists of them, and series."""

from collections.abc import Collection, Iterator, Mapping

from proctor.errors import Conflict, NotFound, shown
from proctor.model import DIGEST_LABELS, State
from proctor.model.comparison import Series, family, in_order
from proctor.runs.reporting import report_of
from proctor.store import runs, series
from proctor.store.database import Database
from proctor.store.runs import Run

_PAGE = 100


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
    while page := runs.newest(db, team, _PAGE, before, series):
        yield from (
            run for run in page if fits(run, benchmarks, labels or {}) and _mentions(run, words)
        )
        before = page[-1].id


def fits(run: Run, benchmarks: Collection[str], labels: Mapping[str, str]) -> bool:
    """Whether it has all of the labels, and is of one of the benchmarks if any are given."""
    name = run.plan.benchmark
    has_labels = labels.items() <= run.plan.options.labels.items()
    return has_labels and (not benchmarks or name in benchmarks or family(name) in benchmarks)


def _mentions(run: Run, words: list[str]) -> bool:
    """Whether each word starts its id, or is in its name, benchmark, series, state or labels."""
    if not words:
        return True
    options = run.plan.options
    # A short word would turn up by chance in the digests that nightly runs have as labels.
    labels = (f"{k}={v}" for k, v in options.labels.items() if k not in DIGEST_LABELS)
    about = (options.name, run.plan.benchmark, options.series, run.state, *labels)
    text = " ".join(filter(None, about)).casefold()
    return all(word in text or run.public_id.startswith(word) for word in words)


def runs_of_series(db: Database, team: int, name: str) -> list[Run]:
    """Newest first."""
    found = list(newest(db, team, series=name))
    if not found:
        raise NotFound(f"There is no series {shown(name)}. A run joins one with --series.")
    return found


def series_named(db: Database, team: int, name: str) -> Series:
    reports = [report_of(db, run) for run in runs_of_series(db, team, name)]
    return Series(name=name, pinned=series.pinned(db, team, name), runs=in_order(reversed(reports)))


def pin_baseline(db: Database, team: int, name: str, run_id: str | None) -> Series:
    """None takes the pin away."""
    found = series_named(db, team, name)
    report = next((one for one in found.runs if one.id == run_id), None)
    if run_id is not None and report is None:
        raise NotFound(f"The series {shown(name)} has no run {shown(run_id)}.")
    if report and (report.state is not State.COMPLETED or found.lacks_tasks(report)):
        raise Conflict(f"Run {run_id} is incomplete, and so cannot be a baseline.")
    series.pin(db, team, name, run_id)
    return found.model_copy(update={"pinned": run_id})
