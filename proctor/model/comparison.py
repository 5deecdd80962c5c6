"""Two runs side by side, and a series of them, as the library, the API and `--json` give them."""

import math
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from proctor.errors import NotFound
from proctor.model.config import MIXED_JUDGES, Judge
from proctor.model.report import Report, scores_of
from proctor.model.run import DIGEST_LABEL, SETUP_LABEL, State

Baseline = Literal["previous", "best", "pinned"]
_CAUSES_TOLD = 3
_BEFORE_A_STEP = re.compile(r"(?i)^(?:(?:global[-_ ]?)?step|checkpoint|ckpt|iter(?:ation)?)[-_= ]?")
_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[,\s](?=\d{3}(?!\d))")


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


class CauseChange(BaseModel):
    cause: str
    base: int
    new: int
    examples: list[str] = Field(description="The tasks on which it changed most.")


class ShownSample(BaseModel):
    status: str
    detail: str
    code: str
    copies: int


class Comparison(BaseModel):
    base: Report
    new: Report
    tasks: int = Field(description="How many both runs have. All figures are over these.")
    metrics: dict[str, Change] = Field(
        description="If a gate compared the two, its metric is first."
    )
    gained: list[TaskChange] = Field(description="By the first metric, largest change first.")
    lost: list[TaskChange]
    statuses: dict[str, CountChange]
    causes: list[CauseChange] = Field(
        default_factory=list, description="Of failures, largest change first."
    )
    extracted: CountChange
    cut_off: CountChange
    warnings: list[str]
    samples: dict[str, list[ShownSample]] | None = Field(
        None, description="For `task`: some of its samples in `base` and in `new`."
    )

    @property
    def sizes(self) -> CountChange:
        """How many samples each run has of the shared tasks."""
        counts = self.statuses.values()
        return CountChange(base=sum(one.base for one in counts), new=sum(one.new for one in counts))

    def shares(self, count: CountChange | CauseChange) -> tuple[float, float]:
        """Of the base's samples, and of the new run's. One run may have ten times as many."""
        sizes = self.sizes
        return count.base / sizes.base, count.new / sizes.new

    def why_it_fell(self) -> list[str]:
        """A sentence for each of the few causes that grew most."""
        before, after = self.sizes.base, self.sizes.new
        grown = [one for one in self.causes if one.new * before > one.base * after]
        sentences = []
        for one in grown[:_CAUSES_TOLD]:
            more = one.new - one.base
            count = f"{more:,} more {'sample fails' if more == 1 else 'samples fail'}"
            if before != after:
                count = f"{one.new / after:.1%} of samples, up from {one.base / before:.1%}, fail"
            sentences.append(f"{count} with {one.cause} (see {', '.join(one.examples)}).")
        return sentences


class Series(BaseModel):
    name: str
    pins: list[str] = Field([], description="The pinned runs: one for each benchmark and judge.")
    runs: list[Report] = Field(
        description="By their `step` label where they have one, else by age."
    )

    @computed_field(description="The last of `pins`, if any.")  # type: ignore[prop-decorator]
    @property
    def pinned(self) -> str | None:
        return self.pins[-1] if self.pins else None

    def baseline_for(
        self, run: Report, way: Baseline | None, metric: str
    ) -> tuple[Report | None, int]:
        """The baseline, and from how many runs it was picked for its score.

        The best of many was partly lucky, so a p-value against it is multiplied by that number.
        With no `way` it is the pinned run if its benchmark has one, else the previous.
        """
        fit = [one for one in self.runs if one.id == run.id or _may_be_baseline(one, run, metric)]
        if run.id not in (one.id for one in fit):
            raise NotFound(f"Run {run.id} is not in the series any more.")
        pins = self._pins_for(run)
        pinned = next(filter(None, (_by_pin(pin, run, fit) for pin in pins)), None)
        has_pin = pinned or any(
            _of_one_benchmark(pin, run) and _pin_may_stand_in(pin, run) for pin in pins
        )
        if way == "pinned" or (way is None and has_pin):
            return (None if pinned and pinned.id == run.id else pinned), 1
        earlier = _on_the_tasks_of(run, _earlier_than(run, fit))
        # Another run of the same checkpoint says nothing of a change.
        earlier = [one for one in earlier if not _of_one_step(one, run)] or earlier
        if way == "best" and earlier:
            return max(earlier, key=lambda one: scores_of(one)[metric]), len(earlier)
        return (earlier[-1] if earlier else None), 1

    def lacks_tasks(self, run: Report) -> bool:
        """Whether it has fewer than other runs of its setup. A series may keep to a subset."""
        return not run.complete and any(
            one.state is State.COMPLETED
            and one.tasks.attempted > run.tasks.attempted
            and one.labels.get(SETUP_LABEL) == run.labels.get(SETUP_LABEL)
            and _of_one_benchmark(one, run)
            for one in self.runs
        )

    def pin_of_another_judge(self, run: Report) -> Report | None:
        """Where its benchmark has a pin, but not for its own judge."""
        alike = [one for one in self.runs if _of_one_benchmark_and_judge(one, run)]
        pins = (pin for pin in self._pins_for(run) if _of_one_benchmark(pin, run))
        return next(pins, None) if self.pinned_among(alike) is None else None

    def is_pinned(self, run: Report) -> bool:
        """Whether it is the pinned run, or another grading of the pinned run's file."""
        return self.pinned_among([run]) is not None

    def pinned_among(self, runs: list[Report]) -> int | None:
        """The position of the pinned run, or else of the first other grading of its file."""
        for pin in self._pins_for(runs[0]):
            if found := [n for n, run in enumerate(runs) if _of_one_file(pin, run)]:
                return min(found, key=lambda n: runs[n].id != pin.id)
        return None

    def pins_replaced_by(self, run: Report) -> list[str]:
        """Those whose file has been graded on its tasks, by its judge."""
        alike = [one for one in self.runs if _of_one_benchmark_and_judge(one, run)]
        return [
            pin.id for pin in self._pins_for(run) if any(_of_one_file(pin, one) for one in alike)
        ]

    def _pins_for(self, run: Report) -> list[Report]:
        """Every pinned run, with that of its own benchmark and judge first."""
        pinned = (one for one in reversed(self.runs) if one.id in self.pins)
        return sorted(
            pinned,
            key=lambda one: (not _of_one_benchmark(one, run), judge_of(one) != judge_of(run)),
        )


def _by_pin(pin: Report, run: Report, fit: list[Report]) -> Report | None:
    """Each setup takes its own run of the pinned file."""
    is_fit = any(one is pin for one in fit)
    if is_fit and _of_one_setup(pin, run):
        return pin
    for one in fit:
        if _of_one_file(pin, one) and _of_one_setup(one, run):
            return one
    return pin if is_fit and _pin_may_stand_in(pin, run) else None


def _pin_may_stand_in(pin: Report, run: Report) -> bool:
    return judge_of(pin) == judge_of(run) and _may_stand_in(pin, run)


def family(benchmark: str) -> str:
    """`mbxp` and `mbxp:go` can be compared on the tasks that they share."""
    return benchmark.partition(":")[0]


def judge_of(run: Report) -> str | None:
    """The one asked for. In version 0.2.0 the strict judge left some tasks to the other."""
    return Judge.STRICT if run.provenance.judge == MIXED_JUDGES else run.provenance.judge


def _may_be_baseline(one: Report, run: Report, metric: str) -> bool:
    is_graded = one.state is State.COMPLETED
    return is_graded and metric in scores_of(one) and family(one.benchmark) == family(run.benchmark)


def _on_the_tasks_of(run: Report, earlier: list[Report]) -> list[Report]:
    """Those that have the whole benchmark, the largest subset, or one of this run's size."""
    earlier = [one for one in earlier if _of_one_benchmark(one, run)] or earlier
    sizes = (run.tasks.attempted, max((one.tasks.attempted for one in earlier), default=0))
    return [one for one in earlier if one.complete or one.tasks.attempted in sizes]


def _of_one_benchmark(one: Report, run: Report) -> bool:
    return one.provenance.benchmark_sha256 == run.provenance.benchmark_sha256


def _of_one_benchmark_and_judge(one: Report, run: Report) -> bool:
    return _of_one_benchmark(one, run) and judge_of(one) == judge_of(run)


def _earlier_than(run: Report, ordered: list[Report]) -> list[Report]:
    """Those of its own setup. With none, as after a change of options, those of earlier files."""
    before = takewhile(lambda one: one.id != run.id, ordered)
    of_earlier_files = takewhile(lambda one: not _of_one_file(one, run), ordered)
    own = [one for one in before if _of_one_setup(one, run)]
    return own or [one for one in of_earlier_files if _may_stand_in(one, run)]


def _of_one_file(one: Report, run: Report) -> bool:
    digest = run.labels.get(DIGEST_LABEL)
    return one.id == run.id or (digest is not None and one.labels.get(DIGEST_LABEL) == digest)


def _of_one_step(one: Report, run: Report) -> bool:
    return is_step(one.labels.get("step", ""), run.labels.get("step", ""))


def _of_one_setup(one: Report, run: Report) -> bool:
    """Several nightly entries may share a series, each with its own tasks and options."""
    if SETUP_LABEL in one.labels and SETUP_LABEL in run.labels:
        return one.labels[SETUP_LABEL] == run.labels[SETUP_LABEL]
    if SETUP_LABEL not in one.labels | run.labels:
        return judge_of(one) == judge_of(run)
    shown = {"benchmark_sha256", "judge", "extract", "limits"}
    return one.provenance.model_dump(include=shown) == run.provenance.model_dump(include=shown)


def _may_stand_in(one: Report, run: Report) -> bool:
    if SETUP_LABEL not in one.labels | run.labels:
        return judge_of(one) == judge_of(run)
    are_both_nightly = SETUP_LABEL in one.labels and SETUP_LABEL in run.labels
    return _of_one_benchmark(one, run) or not are_both_nightly


def step_number(step: str) -> float | None:
    """The value of a step such as `1,000`, `1.2M` or `checkpoint-500`. None if it has none."""
    step = _BETWEEN_THOUSANDS.sub("", _BEFORE_A_STEP.sub("", step.strip()))
    exponent = {"k": "e3", "m": "e6", "b": "e9"}.get(step[-1:].lower())
    try:
        number = float(step[:-1].rstrip() + exponent if exponent else step)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def bare_step(step: str) -> str:
    """`500` for `checkpoint-500`."""
    return step if step_number(step) is None else _BEFORE_A_STEP.sub("", step.strip())


def is_step(label: str, step: str) -> bool:
    """Whether both name one step, as `4k` and `4000` do."""
    if (number := step_number(step)) is None:
        return bool(step) and label == step
    return step_number(label) == number


def in_order(oldest_first: Iterable[Report]) -> list[Report]:
    """A run with no step stays after the run that came before it."""
    keyed, last = [], -math.inf
    for report in oldest_first:
        if (step := step_number(report.labels.get("step", ""))) is not None:
            last = step
        keyed.append((last, report))
    return [report for _, report in sorted(keyed, key=lambda pair: pair[0])]
