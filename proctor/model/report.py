"""A run's report, as the library, the API and `--json` give it."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from proctor.model import State

# A second scoring of a run, with each patch's changes to tests left out.
WITHOUT_TEST_CHANGES = "without test changes"


def optional(description: str, **checks: Any) -> Any:
    """A field that is left out of the JSON while it is None."""
    return Field(None, description=description, exclude_if=lambda value: value is None, **checks)


class Metric(BaseModel):
    value: float | None = Field(description="A fraction, not rounded; null if it has no value.")
    stderr: float | None = optional("For multiple choice.")
    ci95: tuple[float, float] | None = optional("The 95% interval, over tasks.")
    reason: str | None = optional("Why there is no value.")


class SampleCounts(BaseModel):
    total: int
    graded: int
    passed: int


class TaskCounts(BaseModel):
    attempted: int
    total: int


class Slice(BaseModel):
    samples: SampleCounts
    tasks: TaskCounts
    metrics: dict[str, Metric]
    official: dict[str, float] | None = optional("For CRUXEval: as in the report.")


class Gap(BaseModel):
    """How much higher one part scores than another, on the tasks that have samples in both."""

    parts: tuple[str, str]
    tasks: int
    metrics: dict[str, Metric] = Field(description="The first's less the second's, task by task.")


class Cause(BaseModel):
    cause: str = Field(examples=["NameError: List", "endless loop"])
    samples: int
    examples: list[str] = Field(description="The tasks with the most such samples.")


class Tokens(BaseModel):
    prompt: int
    completion: int = Field(description="Thoughts included.")
    samples: int = Field(description="How many samples the server counted them for.")


class CutOff(BaseModel):
    samples: int
    share: float = Field(description="Of all the run's samples.")


class Provenance(BaseModel):
    """What it takes to repeat the run."""

    benchmark_sha256: str
    benchmark_origin: str | None = optional("Its address on the Hub, with the commit.")
    proctor_version: str
    runtime: str | None = None
    image: str | None = None
    sandbox: str | None = None
    judge: str | None = None
    extract: str | None = None
    limits: dict[str, float | int] = Field(default_factory=dict)
    seconds_per: dict[str, tuple[float, float]] | None = optional(
        "Its tasks' shortest and longest time limit, for a `sample` and for a `case`."
    )
    seed: int | None = None
    packages: dict[str, list[str]] | None = optional("By added environment, each as name==version.")
    images: dict[str, str] | None = optional("Of repository tasks: each one's digest, by name.")
    since: str | None = optional("The first day of its tasks.")
    until: str | None = optional("The last day of its tasks.")
    extracted: int = Field(0, description="Samples whose code was taken out of their text.")
    deduplicated: int = Field(0, description="Samples that repeat an earlier one of the run.")
    cached: int = Field(0, description="Samples whose verdict came from an earlier run.")
    generation: dict[str, Any] | None = optional(
        "The settings that all samples were generated with."
    )

    def limits_in_words(self) -> tuple[str, str]:
        """Of time and of memory, to tell two runs apart. Empty where no code ran."""
        if not self.limits:
            return "", ""
        return f"timeout {self.limits['seconds']:g} s", f"memory {self.limits['memory_mb']} MiB"

    def judge_and_time_limits(self) -> Iterator[str]:
        """In words. For a run of code."""
        if self.seconds_per is None:  # An earlier release did not record what the limit was for.
            yield f"{self.judge} judge, a time limit of {self.limits['seconds']:g} s"
            return
        if "sample" in self.seconds_per:  # Cases are graded alike, whichever judge was asked for.
            yield f"{self.judge} judge"
        for unit, (shortest, longest) in self.seconds_per.items():
            seconds = f"{longest:g}" if shortest == longest else f"{shortest:g} to {longest:g}"
            yield f"{seconds} s a {unit}"


class Report(BaseModel):
    id: str
    name: str | None
    files: list[str] | None = optional("The names of the files that its samples came in.")
    benchmark: str
    state: State
    samples: SampleCounts
    tasks: TaskCounts
    complete: bool = Field(description="Whether the score covers every task of the benchmark.")
    metrics: dict[str, Metric]
    slices: dict[str, Slice] = Field(default_factory=dict)
    gap: Gap | None = optional("For both parts of hintless-humaneval.")
    baselines: dict[str, float] | None = optional(
        "For multiple choice: chance, and what people score."
    )
    unreadable: int | None = optional("For multiple choice: answers that name no ending.")
    broken_tasks: dict[str, str] | None = optional(
        "Those that cannot grade a sample here, and why."
    )
    official: dict[str, float] | None = optional(
        "For SWE-bench: each metric over all of its tasks, where one with no verdict fails. "
        "For CRUXEval: without the answers that its own tool drops."
    )
    official_without_test_changes: dict[str, float] | None = optional(
        "The same, with each patch's changes to tests and their configuration left out."
    )
    changed_tests: list[str] | None = optional("The tasks whose patches made such changes.")
    statuses: dict[str, int]
    causes: list[Cause] | None = optional(
        "Of a completed run of code: why samples failed, largest first."
    )
    tokens: Tokens | None = optional("What `proctor generate` used for the samples.")
    cut_off: CutOff | None = optional(
        "Of a completed run of code: the replies that ended before the model had finished."
    )
    warnings: list[str]
    error: str | None = Field(None, description="Why a failed run could not be graded.")
    series: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    created_at: str = Field(description="ISO 8601, in UTC.")
    seconds: float | None = Field(None, description="From the run's start to its end.")
    provenance: Provenance

    @property
    def title(self) -> str:
        """What a person knows it by."""
        if self.name or not self.files:
            return self.name or self.id
        folder, _, file = self.files[0].rstrip("/").rpartition("/")
        # Each checkpoint's folder may have a samples.jsonl.
        title = f"{folder.rpartition('/')[2]}/{file}".removeprefix("/")
        return title if len(self.files) == 1 else f"{title} and {len(self.files) - 1} more"

    def to_dict(self) -> dict[str, Any]:
        """The report as plain JSON data."""
        data: dict[str, Any] = json.loads(self.to_json())
        return data

    def to_json(self, indent: int | None = None) -> str:
        # Not model_dump_json, which cannot write a lone surrogate.
        return json.dumps(self.model_dump(), indent=indent)


def scores_of(report: Report) -> dict[str, float]:
    """Its metrics that have a value, in their order."""
    return {name: one.value for name, one in report.metrics.items() if one.value is not None}
