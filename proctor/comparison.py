"""Two runs side by side, and a series of them, as the library, the API and `--json` give them."""

import math
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from proctor.model import State
from proctor.report import Report

Baseline = Literal["previous", "best", "pinned"]


class Change(BaseModel):
    base: float
    new: float
    difference: float
    ci95: tuple[float, float]
    p_value: float = Field(description="Two-sided, paired by task.")
    gained: int = Field(description="How many tasks scored higher.")
    lost: int


class TaskChange(BaseModel):
    task_id: str
    base: float
    new: float


class CountChange(BaseModel):
    base: int
    new: int


class ShownSample(BaseModel):
    status: str
    detail: str
    code: str
    copies: int


class Comparison(BaseModel):
    base: Report
    new: Report
    tasks: int = Field(description="How many both runs have. All figures are over these.")
    metrics: dict[str, Change]
    gained: list[TaskChange] = Field(description="By the first metric, largest change first.")
    lost: list[TaskChange]
    statuses: dict[str, CountChange]
    extracted: CountChange
    cut_off: CountChange
    warnings: list[str]
    samples: dict[str, list[ShownSample]] | None = Field(
        None, description="For `task`: some of its samples in `base` and in `new`."
    )


class Series(BaseModel):
    name: str
    pinned: str | None = Field(description="The run that is its baseline, if one was pinned.")
    runs: list[Report] = Field(
        description="By their `step` label where they have one, else by age."
    )

    def baseline_for(
        self, run: Report, way: Baseline | None, metric: str
    ) -> tuple[Report | None, int]:
        """The baseline, and from how many runs it was picked for its score.

        The best of many was partly lucky, so a p-value against it is multiplied by that number.
        With no `way` it is the pinned run if there is one, else the previous.
        """
        fit = [one for one in self.runs if one.id == run.id or _may_be_baseline(one, run, metric)]
        if way == "pinned" or (way is None and self.pinned):
            return next((one for one in fit if one.id == self.pinned != run.id), None), 1
        earlier = fit[: [one.id for one in fit].index(run.id)]
        # Another run of the same checkpoint says nothing of a change.
        step = run.labels.get("step")
        earlier = [one for one in earlier if not step or one.labels.get("step") != step] or earlier
        if way == "best" and earlier:
            return max(earlier, key=lambda one: one.metrics[metric].value or 0), len(earlier)
        return (earlier[-1] if earlier else None), 1


def family(benchmark: str) -> str:
    """`mbxp` and `mbxp:go` can be compared on the tasks that they share."""
    return benchmark.partition(":")[0]


def _may_be_baseline(one: Report, run: Report, metric: str) -> bool:
    has_metric = metric in one.metrics and one.metrics[metric].value is not None
    whole = one.state is State.COMPLETED and one.complete
    return whole and has_metric and family(one.benchmark) == family(run.benchmark)


def _number(step: str) -> float:
    scale = {"k": 1e3, "m": 1e6, "b": 1e9}.get(step[-1:].lower())
    return float(step[:-1]) * scale if scale else float(step)


def in_order(oldest_first: Iterable[Report]) -> list[Report]:
    """A run with no step stays after the run that came before it."""
    keyed, last = [], -math.inf
    for report in oldest_first:
        try:
            step = _number(report.labels["step"])
            last = step if math.isfinite(step) else last
        except (KeyError, ValueError):
            pass
        keyed.append((last, report))
    return [report for _, report in sorted(keyed, key=lambda pair: pair[0])]
