"""What was settled when a run was taken in. Stored with the run, as JSON."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from proctor.model import SEED, GradingConfig, Limits
from proctor.model.options import RunOptions


class Plan(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: Literal["code", "choice"] = "code"
    benchmark: str
    benchmark_sha256: str
    proctor_version: str
    options: RunOptions
    tasks_attempted: int
    tasks_total: int
    warnings: list[str]
    # For multiple choice: its labels are secret.
    private: bool = False
    # The rest is for code.
    limits: Limits = Limits()  # The largest, leaving aside what a task asks for by itself.
    limits_are_shared: bool = True  # Else each task has those of its kind.
    judge: str = ""  # The one that grades, where that is not the one asked for.
    seconds_per: dict[str, tuple[float, float]] | None = None  # As in the report's provenance.
    seed: int = SEED
    own_tasks: bool = False
    environments: list[str] = Field([], alias="languages")  # Those of its tasks.
    deduplicated: int = 0
    # Each k to report, and why it cannot be computed, if it cannot.
    ks: list[tuple[int, str | None]] = []
    # Each slice, and how many tasks the benchmark has in it.
    slices: dict[str, int] = {}
    generation: dict[str, Any] | None = None

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        return cls(**json.loads(text))

    @property
    def shared_limits(self) -> Limits | None:
        return self.limits if self.limits_are_shared else None

    def grading_config(self, team: int, limits: Limits) -> GradingConfig:
        options = self.options
        stop_early = options.stop_early is not False
        return GradingConfig(
            team, options.judge, limits, options.cache, self.seed, self.own_tasks, stop_early
        )


BASE_SLICE = "base"  # HumanEval+'s original tests alone.


def slices_of(part: str) -> set[str]:
    """A task of `go:Dutch` counts in that slice, in `go`, and in `Dutch`.

    One of `atcoder,hard` counts in `atcoder` and in `hard`.
    """
    return {name for one in part.split(",") for name in (one, *one.split(":"))} - {""}
