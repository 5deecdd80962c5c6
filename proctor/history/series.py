"""A series of runs: its pins, and a trend for each benchmark, judged against baselines."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from proctor.errors import Conflict, NotFound, shown
from proctor.history.finding import runs_of_series
from proctor.history.gates import Gate, awaits_gate, decision_on, gate_of
from proctor.model.comparison import Change, Series, family, in_order, judge_of
from proctor.model.report import Report, scores_of
from proctor.model.run import SETUP_LABEL, State
from proctor.runs.reporting import report_of
from proctor.scoring.paired import is_regression
from proctor.store import lifecycle, stored_runs
from proctor.store.database import Database

# Gives the change in a metric from one run to another, or None if they have no task in common.
Measure = Callable[[Report, Report, str], Change | None]

# How far back a baseline is looked for, so that a long series takes no longer for each step.
_MOST_STEPS_BACK = 25
_LONGEST_SETTING, _DIGEST_DIGITS = 24, 8


def series_named(db: Database, team: int, name: str) -> Series:
    runs = in_order(report_of(db, run) for run in reversed(runs_of_series(db, team, name)))
    return _with_its_pins(db, team, name, runs)


def _with_its_pins(db: Database, team: int, name: str, runs: list[Report]) -> Series:
    pinned = stored_runs.pinned_in(db, team, name)
    return Series(name=name, pins=[run.id for run in runs if run.id in pinned], runs=runs)


def pin_baseline(db: Database, team: int, name: str, run_id: str | None) -> Series:
    """It replaces only the pin of its own benchmark and judge. None takes every pin away."""
    found = series_named(db, team, name)
    report = next((one for one in found.runs if one.id == run_id), None)
    if run_id is not None and report is None:
        raise NotFound(f"The series {shown(name)} has no run {shown(run_id)}.")
    if report and (report.state is not State.COMPLETED or found.lacks_tasks(report)):
        raise Conflict(f"Run {run_id} is incomplete, and so cannot be a baseline.")
    replaced = found.pins_replaced_by(report) if report else found.pins
    lifecycle.pin(db, team, run_id, in_place_of=replaced)
    return _with_its_pins(db, team, name, found.runs)


class Step(NamedTuple):
    run: Report
    baseline: Report | None = None
    difference: float | None = None
    regressed: bool = False
    p_value: float | None = None  # Only where the run was tested, here or by a gate.
    gate: Gate | None = None


class Trend:
    """The runs of a series that have the same tasks and judge, in the series' order."""

    def __init__(self, series: Series, runs: list[Report]) -> None:
        self.runs = runs
        scored = (name for run in runs[::-1] for name in scores_of(run))
        decisions = (decision_on(run) for run in runs[::-1])
        gated = (one.gate_metric for one in decisions if one)
        self.metric = next(chain(gated, scored, runs[-1].metrics))
        self._series = series
        self._pin = series.pinned_among(runs)

    @property
    def pinned(self) -> Report | None:
        return None if self._pin is None else self.runs[self._pin]

    def setup_beside(self, trends: list["Trend"]) -> list[str]:
        """What tells it from the others of its benchmark and judge."""
        last = self.runs[-1]
        own = _setup_of(last)
        others = [
            run
            for run in (trend.runs[-1] for trend in trends if trend is not self)
            if (run.benchmark, judge_of(run)) == (last.benchmark, judge_of(last))
        ]
        told = [one for one in own if any(one not in _setup_of(run) for run in others)]
        version = last.provenance.benchmark_sha256
        versions = {run.provenance.benchmark_sha256 for run in others if _setup_of(run) == own}
        if versions - {version}:
            told.append(f"version {version[:_DIGEST_DIGITS]}")
        if version in versions and SETUP_LABEL in last.labels:
            told.append(f"setup {last.labels[SETUP_LABEL][:_DIGEST_DIGITS]}")
        return told

    def baseline_of(self, index: int) -> Report | None:
        """That of its gate; or else the pinned run, if that is earlier, or the previous step."""
        run = self.runs[index]
        if gate := gate_of(run):
            wanted = gate.decision and gate.decision.gate_baseline
            return next((one for one in self._series.runs if one.id == wanted), None)
        if awaits_gate(run) or self.metric not in scores_of(run):
            return None
        if self._pin is not None and self._pin < index:
            return self.pinned if self.metric in scores_of(self.runs[self._pin]) else None
        recent = self.runs[max(0, index - _MOST_STEPS_BACK) : index + 1]
        series = Series(name="", runs=recent)
        return series.baseline_for(run, "previous", self.metric)[0]

    def baseline(self) -> Report | None:
        """That of the last run that has a score, or else the pinned run."""
        scored = [n for n, run in enumerate(self.runs) if self.metric in scores_of(run)]
        if not scored:
            return self.pinned
        if decision_on(self.runs[scored[-1]]):
            return self.baseline_of(scored[-1])
        is_pinned = scored[-1] == self._pin
        return self.pinned if is_pinned else self.baseline_of(scored[-1]) or self.pinned

    def step(self, index: int, measure: Measure) -> Step:
        run, baseline = self.runs[index], self.baseline_of(index)
        # A gate knew the team's own threshold, and how many runs were tested that night.
        if gate := gate_of(run):
            made, regressed = gate.decision, gate.outcome == "regressed"
            if made is None:
                return Step(run, regressed=regressed, gate=gate)
            return Step(run, baseline, made.gate_change, regressed, made.gate_p, gate)
        if baseline is None:
            return Step(run)
        before, after = (scores_of(one)[self.metric] for one in (baseline, run))
        if run.complete and baseline.complete and after >= before:
            return Step(run, baseline, after - before)
        if (change := measure(baseline, run, self.metric)) is None:
            return Step(run)
        regressed = is_regression(change.difference, change.p_value)
        return Step(run, baseline, change.difference, regressed, change.p_value)


def _setup_of(run: Report) -> list[str]:
    """In words. The model is no part of it, since a series goes from one model to the next."""
    source = run.provenance
    words = [f"extract {source.extract}"] if source.extract else []
    words += filter(None, source.limits_in_words())
    settings = sorted((source.generation or {}).items())
    return words + [_in_brief(key, value) for key, value in settings if key != "model"]


def _in_brief(key: str, value: object) -> str:
    """A long text, such as a template, is named by its digest."""
    text = str(value)
    if len(text) > _LONGEST_SETTING:
        text = hashlib.sha256(ascii(text).encode()).hexdigest()[:_DIGEST_DIGITS]
    return f"{key[:_LONGEST_SETTING]} {text}"


def trends_of(series: Series) -> list[Trend]:
    """Nightly entries that grade the same tasks with different options get a trend each."""
    by_tasks = defaultdict(list)
    for run in series.runs:
        by_tasks[family(run.benchmark), run.provenance.benchmark_sha256, judge_of(run)].append(run)
    groups = []
    for runs in by_tasks.values():
        by_setup = defaultdict(list)
        for run in runs:
            by_setup[run.labels.get(SETUP_LABEL)].append(run)
        has_several_setups = len(by_setup.keys() - {None}) > 1
        groups += list(by_setup.values()) if has_several_setups else [runs]
    return [Trend(series, runs) for runs in groups]
