"""One night's work."""

import glob
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from proctor.errors import InputError, NotFound, ProctorError, Unavailable
from proctor.model.comparison import CauseChange, Change, Comparison, Series, judge_of
from proctor.model.decision import (
    FINAL_OUTCOMES,
    LACKS_TASKS,
    Decision,
    below_min_drop,
    too_few_to_tell,
)
from proctor.model.options import RunOptions
from proctor.model.report import Report, scores_of
from proctor.model.run import DIGEST_LABEL, GATE_LABEL, SETUP_LABEL, State
from proctor.nightly import files, serving
from proctor.nightly.config import Config, Entry, entries_in
from proctor.nightly.steps import steps_in
from proctor.scoring.paired import holm, is_regression, p_value
from proctor.wording import counted

if TYPE_CHECKING:
    from proctor.service.local import AnyClient

Outcome = Literal[
    "steady",
    "regressed",
    "incomplete",
    "inconclusive",
    "no baseline",
    "no new file",
    "still being written",
    "bad input",
    "not graded",
]
NOT_COMPARED = ("no baseline", "inconclusive")


class Line(BaseModel):
    """What became of one file, or of an entry that had none."""

    series: str
    outcome: Outcome
    benchmark: str | None = None
    file: str | None = None
    run: str | None = None
    baseline: str | None = None
    metric: str | None = None
    score: float | None = None
    change: Change | None = None
    # After Holm's correction across the night.
    adjusted_p: float | None = None
    causes: list[CauseChange] = []
    notes: list[str] = []
    # Its entry's tasks and options, as in the run's label.
    setup: str | None = None
    reported_at: str = Field(default_factory=lambda: datetime.now(UTC).isoformat("T", "seconds"))


@dataclass
class _Item:
    line: Line
    entry: Entry
    path: Path
    digest: str
    step: str | None
    report: Report | None = None


class _Test(NamedTuple):
    """A run against its baseline, before the night's p-values are corrected together."""

    item: _Item
    comparison: Comparison
    change: Change
    picked_from: int
    lacks_tasks: bool

    def p_value(self) -> float:
        return min(1.0, self.change.p_value * self.picked_from)

    def least_p_value(self) -> float:
        """What it would be if every task had been lost."""
        return min(1.0, p_value([-1.0] * self.comparison.tasks) * self.picked_from)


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
        self,
        runs: "AnyClient",
        config: Config,
        folder: Path,
        notify: Callable[[str], None],
        out: Path | None = None,
    ) -> None:
        self._out = (out or folder / config.out).absolute()
        self._runs, self._config, self._folder, self._notify = runs, config, folder, notify
        self._lines: list[Line] = []
        self._items: list[_Item] = []
        # By series, setup and file. Two entries may gate one run.
        self._submitted: dict[tuple[str, str, str], Report] = {}
        # For runs from before setups were recorded: the setup of the first entry that has the file.
        self._assumed_setups: dict[str, str] = {}

    def run(self) -> list[Line]:
        for number, given in enumerate(self._config.entry, 1):
            line = Line(series=str(given.get("series", f"entry {number}")), outcome="no new file")
            with _kept_to(line):
                self._look_into(entries_in(given, self._folder))
            if line.notes:
                self._lines.append(line)

        unfinished = files.still_being_written(
            [one.path for one in self._items if one.entry.files], self._config.settle_seconds
        )
        # All of them before any is waited for, so that the whole cluster works.
        for item in self._items:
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

    def mark_as_reported(self) -> None:
        """Last of all, so that a night that is cut short leaves its runs for the next to gate."""
        by_run = defaultdict(list)
        for item in self._items:
            if item.report:
                by_run[item.report.id].append(item)
        for run, items in by_run.items():
            if all(item.line.outcome in FINAL_OUTCOMES for item in items):
                worst = min(items, key=lambda item: FINAL_OUTCOMES.index(item.line.outcome))
                try:
                    self._runs.add_labels(run, _labels_of(worst))
                except ProctorError as error:
                    self._notify(f"Run {run} will be reported again: {error}")

    def _look_into(self, entries: list[Entry]) -> None:
        """Those of one list of benchmarks, which keep the model's server busy together."""
        entries = serving.with_windows(entries, self._folder, self._notify)
        faults = {}
        if entries[0].request():
            faults = serving.generate_tonights(entries, self._out, self._folder, self._notify)
        for entry in entries:
            line = Line(series=entry.series, outcome="no new file", setup=entry.setup())
            line.benchmark = entry.benchmark
            with _kept_to(line):
                if fault := faults.get(entry.setup()):
                    raise fault
            with _kept_to(line):  # An earlier night's file may still be waiting for its gate.
                self._find_new(entry, line)
            if line.notes:
                self._lines.append(line)

    def _find_new(self, entry: Entry, line: Line) -> None:
        setup, pattern = entry.setup(), entry.files
        if pattern is None:
            folder = serving.folder_for(entry, self._out)
            pattern = os.path.join(glob.escape(str(folder)), "*.jsonl")
        paths = files.matching(pattern, self._folder)
        digests = {path: files.digest(path) for path in paths}
        steps = _steps_of(entry, paths, str(self._folder / pattern))
        found = {digests[path]: path for path in reversed(paths)}
        history = self._history(entry.series, setup, found)
        known = {one.labels.get(DIGEST_LABEL): one for one in history}
        new = [d for d in reversed(found) if d not in known or GATE_LABEL not in known[d].labels]
        for digest in new:
            path = found[digest]
            own = Line(series=entry.series, outcome="not graded", file=str(path), setup=setup)
            own.benchmark = entry.benchmark
            if entry.step and path not in steps:
                own.notes.append(f"The pattern of `step` finds nothing in {entry.model or path}.")
            self._lines.append(own)
            self._items.append(_Item(own, entry, path, digest, steps.get(path), known.get(digest)))
        if not (new or line.notes):
            seen = "all were graded before" if paths else "is the pattern right?"
            line.notes.append(f"No new file tonight: {pattern} matches {len(paths)}; {seen}")
            if history and history[-1].labels.get(GATE_LABEL) == "regressed":
                line.notes.append(f"Its newest run, {history[-1].id}, had regressed.")
        line.notes += _notes_on_copies(digests, found, new, steps)

    def _history(self, series: str, setup: str, digests: Container[str]) -> list[Report]:
        """The series' runs that have this setup."""
        try:
            runs = self._runs.series(series).runs
        except NotFound:
            return []
        for run in runs:
            if run.labels.get(DIGEST_LABEL, "") in digests:
                self._assumed_setups.setdefault(run.id, setup)
        assumed = self._assumed_setups
        return [run for run in runs if run.labels.get(SETUP_LABEL, assumed.get(run.id)) == setup]

    def _submit(self, item: _Item) -> None:
        key = (item.entry.series, item.entry.setup(), item.digest)
        if key in self._submitted:
            report = self._submitted[key]
        elif item.report is None or _cannot_be_retried(item.report):
            report = self._submit_file(item)
        else:
            report = self._runs.report(item.report.id)
            if report.state is not State.COMPLETED:
                self._notify(f"{item.entry.series}: taking up the unfinished run {report.id}")
                report = self._runs.retry(report.id)
        item.report = self._submitted[key] = report

    def _submit_file(self, item: _Item) -> Report:
        entry, path = item.entry, item.path
        self._notify(f"{entry.series}: grading {path}")
        labels = {"step": item.step} if item.step else {}
        labels |= RunOptions.parse(entry.options).labels
        labels |= {DIGEST_LABEL: files.digest(path), SETUP_LABEL: entry.setup()}
        options: dict[str, Any] = {"name": (entry.model or path.name)[:200]}
        options |= entry.run_options() | {"series": entry.series, "labels": labels}
        problems = entry.problems and self._folder / entry.problems
        return self._runs.submit(path, problems=problems, **options)

    def _gate(self) -> None:
        tests = []
        for item in self._items:
            if item.report:
                with _kept_to(item.line):
                    if test := self._compare(item, item.report):
                        tests.append(test)
        p_values = [test.p_value() for test in tests]
        for n, (test, adjusted) in enumerate(zip(tests, holm(p_values), strict=True)):
            at_worst = holm([*p_values[:n], test.least_p_value(), *p_values[n + 1 :]])[n]
            _decide(test, adjusted, could_regress=is_regression(-1, at_worst))

    def _compare(self, item: _Item, report: Report) -> _Test | None:
        line, entry = item.line, item.entry
        line.run, line.benchmark = report.id, report.benchmark
        if report.state is not State.COMPLETED:
            raise Unavailable(report.error or f"The run is {report.state}.")
        scores = scores_of(report)
        metric = line.metric = entry.metric or next(iter(scores), "")
        if metric not in scores:
            raise InputError(
                f"The run has no {metric or 'score'}. It has {', '.join(scores) or 'none'}."
            )
        line.score = scores[metric]
        line.notes += report.warnings
        series = self._runs.series(entry.series)
        baseline, picked_from = series.baseline_for(report, entry.baseline, metric)
        if entry.baseline in (None, "pinned") and (pin := series.pin_of_another_judge(report)):
            line.notes.append(
                f"The pinned run {pin.id} is not its baseline, as the {judge_of(pin)} judge "
                "graded that."
            )
        if baseline is None:
            could_have_one = series.baseline_for(report, "previous", metric)[0]
            if could_have_one and not series.is_pinned(report):
                raise InputError(
                    f"Its baseline is to be a pinned run that has {metric}, and there is none. "
                    "Choose one with `proctor series pin`."
                )
            line.outcome = "no baseline"
            if last := self._last_if_not_compared(series, report):
                line.outcome = "inconclusive"
                line.notes.append(
                    f"It has no baseline, and nor had run {last.id}. That takes a run of an "
                    f"earlier step, on the same tasks, that has {metric}."
                )
            return None
        comparison = self._runs.compare(baseline.id, report.id)
        line.baseline, line.change = baseline.id, comparison.metrics[metric]
        line.causes = comparison.causes
        line.notes += comparison.warnings
        has_all_it_was_asked_for = report.complete or entry.generate.get("limit")
        lacks_tasks = not has_all_it_was_asked_for and (
            series.lacks_tasks(report) or comparison.tasks < baseline.tasks.attempted
        )
        return _Test(item, comparison, line.change, picked_from, lacks_tasks)

    def _last_if_not_compared(self, series: Series, report: Report) -> Report | None:
        """The last file that its entry gated, with any setup, if that had no baseline either."""
        of_other_entries = {line.setup for line in self._lines} - {report.labels.get(SETUP_LABEL)}
        gated = (
            one
            for one in series.runs
            if GATE_LABEL in one.labels
            and one.labels.get(SETUP_LABEL) not in of_other_entries
            and one.labels.get(DIGEST_LABEL) != report.labels.get(DIGEST_LABEL)
        )
        last = max(gated, key=lambda one: one.created_at, default=None)
        return last if last and last.labels[GATE_LABEL] in NOT_COMPARED else None


def _steps_of(entry: Entry, paths: list[Path], pattern: str) -> dict[Path, str]:
    names = {path: entry.model or str(path) for path in paths}
    steps = steps_in(dict.fromkeys(names.values()), pattern if entry.files else "", entry.step)
    return {path: steps[name] for path, name in names.items() if name in steps}


def _notes_on_copies(
    digests: dict[Path, str], firsts: dict[str, Path], new: list[str], steps: dict[Path, str]
) -> Iterator[str]:
    """On a step whose file repeats another's, until a later file has been gated."""
    for path, digest in reversed(digests.items()):
        first = firsts[digest]
        if path == first and digest not in new:
            return
        if path in steps and steps[path] != steps.get(first):
            yield (
                f"{path} is not graded, since it is the same as {first}, byte for byte. "
                "Did its job load the right weights?"
            )


def _cannot_be_retried(report: Report) -> bool:
    """All of its tasks were broken. They may have been mended since."""
    return report.state is State.FAILED and bool(report.broken_tasks)


def _labels_of(item: _Item) -> dict[str, str]:
    line = item.line
    if not line.change:
        return {GATE_LABEL: line.outcome}
    decision = Decision(
        gate_metric=line.metric,
        gate_baseline=line.baseline,
        gate_change=line.change.difference,
        gate_p=line.adjusted_p,
        gate_min_drop=item.entry.min_drop,
    )
    return {GATE_LABEL: line.outcome} | decision.as_labels()


def _decide(test: _Test, adjusted_p: float, *, could_regress: bool) -> None:
    line, min_drop = test.item.line, test.item.entry.min_drop
    difference, tasks = test.change.difference, test.comparison.tasks
    line.adjusted_p = adjusted_p
    if is_regression(difference, adjusted_p, min_drop):
        line.outcome = "regressed"
        line.notes[:0] = test.comparison.why_it_fell()
    elif test.lacks_tasks:
        line.outcome = "incomplete"
        line.notes.append(f"{LACKS_TASKS} If you mean to keep to this subset, start a new series.")
    elif is_regression(difference, 0, min_drop) and not could_regress:
        line.outcome = "inconclusive"
        line.notes.append(f"{too_few_to_tell(counted(tasks, 'task'))} Use more tasks.")
    else:
        line.outcome = "steady"
        if is_regression(difference, adjusted_p):
            line.notes.append(below_min_drop(min_drop))
