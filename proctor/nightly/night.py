"""One night's work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ValidationError

from proctor.comparison import Change
from proctor.errors import InputError, NotFound, ProctorError, Unavailable
from proctor.model import State
from proctor.nightly import files
from proctor.nightly.config import Config, Entry, explained
from proctor.options import RunOptions
from proctor.report import Report
from proctor.scoring.paired import holm, is_regression

if TYPE_CHECKING:
    from proctor.client import Client
    from proctor.local import Local

Outcome = Literal[
    "steady",
    "regressed",
    "no baseline",
    "no new file",
    "still being written",
    "bad input",
    "not graded",
]


class Line(BaseModel):
    """What became of one file, or of an entry that had none."""

    series: str
    outcome: Outcome
    file: str | None = None
    run: str | None = None
    baseline: str | None = None
    metric: str | None = None
    score: float | None = None
    change: Change | None = None
    # After Holm's correction across the night.
    adjusted_p: float | None = None
    notes: list[str] = []


@dataclass
class _Item:
    line: Line
    entry: Entry
    path: Path
    report: Report | None = None


@contextmanager
def _kept_to(line: Line) -> Iterator[None]:
    """A fault goes on its own line, and the night goes on."""
    try:
        yield
    except ProctorError as error:
        line.outcome = "bad input" if isinstance(error, InputError) else "not graded"
        line.notes.append(str(error))


class Night:
    def __init__(
        self, runs: "Client | Local", config: Config, folder: Path, notify: Callable[[str], None]
    ) -> None:
        self._runs, self._config, self._folder, self._notify = runs, config, folder, notify
        self._lines: list[Line] = []
        self._items: list[_Item] = []

    def run(self) -> list[Line]:
        for number, given in enumerate(self._config.entry, 1):
            line = Line(series=str(given.get("series", f"entry {number}")), outcome="no new file")
            with _kept_to(line):
                try:
                    self._find_new(Entry(**given), line)
                except ValidationError as error:
                    raise explained(error) from None
            if line.notes:
                self._lines.append(line)

        unfinished = files.still_being_written(
            [one.path for one in self._items], self._config.settle_seconds
        )
        for (
            item
        ) in self._items:  # All of them before any is waited for, so the whole cluster works.
            if item.path in unfinished:
                item.line.outcome = "still being written"
            else:
                with _kept_to(item.line):
                    self._submit(item)
        for item in self._items:
            with _kept_to(item.line):
                item.report = item.report and self._runs.wait(item.report.id)
        self._gate()
        return self._lines

    def _find_new(self, entry: Entry, line: Line) -> None:
        RunOptions.parse(entry.options)
        try:
            known = {one.labels.get("sha256"): one for one in self._runs.series(entry.series).runs}
        except NotFound:
            known = {}
        paths = files.matching(entry.files, self._folder)
        new = {files.digest(path): path for path in reversed(paths)}
        new = {
            d: path
            for d, path in new.items()
            if d not in known or known[d].state is not State.COMPLETED
        }
        for digest, path in reversed(new.items()):
            own = Line(series=entry.series, outcome="not graded", file=str(path))
            self._lines.append(own)
            self._items.append(_Item(own, entry, path, known.get(digest)))
        if not new:
            seen = "all were graded before" if paths else "is the pattern right?"
            line.notes.append(f"No new file tonight: {entry.files} matches {len(paths)}; {seen}")

    def _submit(self, item: _Item) -> None:
        entry, path = item.entry, item.path
        if item.report:  # An earlier night left it unfinished.
            item.report = (
                self._runs.retry(item.report.id) if item.report.state.ended else item.report
            )
            return
        self._notify(f"{entry.series}: grading {path}")
        steps = list(entry.step.finditer(str(path)))
        labels = {"step": steps[-1][min(1, entry.step.groups)]} if steps else {}
        labels |= RunOptions.parse(entry.options).labels | {"sha256": files.digest(path)}
        options: dict[str, Any] = {"name": path.name[:200], "benchmark": entry.benchmark}
        options |= entry.options | {"series": entry.series, "labels": labels}
        item.report = self._runs.submit(
            path,
            problems=entry.problems and self._folder / entry.problems,
            **options,
        )

    def _gate(self) -> None:
        gated = []
        for item in self._items:
            if item.report:
                with _kept_to(item.line):
                    if (p := self._compare(item.line, item.entry, item.report)) is not None:
                        gated.append((item, p))
        for (item, _), adjusted in zip(gated, holm([p for _, p in gated]), strict=True):
            line = item.line
            assert line.change
            regressed = is_regression(line.change.difference, adjusted, item.entry.min_drop)
            line.adjusted_p, line.outcome = adjusted, "regressed" if regressed else "steady"

    def _compare(self, line: Line, entry: Entry, report: Report) -> float | None:
        line.run = report.id
        if report.state is not State.COMPLETED:
            raise Unavailable(report.error or f"The run is {report.state}.")
        scores = {name: one.value for name, one in report.metrics.items() if one.value is not None}
        metric = line.metric = entry.metric or next(iter(scores), "")
        if metric not in scores:
            raise InputError(
                f"The run has no {metric or 'score'}. It has {', '.join(scores) or 'none'}."
            )
        line.score = scores[metric]
        line.notes += report.warnings
        baseline, picked_from = self._runs.series(entry.series).baseline_for(
            report, entry.baseline, metric
        )
        if baseline is None:
            line.outcome = "no baseline"
            return None
        comparison = self._runs.compare(baseline.id, report.id)
        line.baseline, line.change = baseline.id, comparison.metrics[metric]
        line.notes += comparison.warnings
        return min(1.0, line.change.p_value * picked_from)
