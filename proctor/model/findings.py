"""What `verify` may find of a task, and what it may be asked."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from proctor.model.config import Judge
from proctor.model.options import RunOptions

TASKS_AT_ONCE = 200  # In one request.


class Soundness(StrEnum):
    """A task's finding is the first of these that applies."""

    BAD_TESTS = "bad_tests"
    NO_SOLUTION = "no_solution"
    FLAKY = "flaky"
    SOLUTION_FAILS = "solution_fails"
    WEAK = "weak"
    SOUND = "sound"

    @property
    def is_a_problem(self) -> bool:
        """Many benchmarks are published with no solutions."""
        return self not in (Soundness.NO_SOLUTION, Soundness.SOUND)


class TaskFinding(BaseModel):
    row: int = Field(description="Its place among the tasks, from 0.")
    task_id: str
    part: str = ""
    finding: Soundness
    detail: str


class Findings(BaseModel):
    findings: list[TaskFinding] = Field(description="Of the first one or more tasks from `start`.")
    tasks: int | None = Field(description="How many the benchmark has, if one was named.")


class VerifyOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)

    benchmark: str | None = Field(None, description="Without one, the body is a file of tasks.")
    start: int = Field(0, ge=0, description="The place of the first task that is to be verified.")
    repeat: int | None = Field(
        None, ge=1, le=100, description="Runs of a solution. Default: 8, or 3 for a patch."
    )
    judge: Judge = Field(Judge.STANDARD, description="Tests that it cannot take are `bad_tests`.")
    timeout: float | None = None
    memory: int | None = None
    environment: str | None = None
    map: list[str] = Field([], description="OURS=THEIRS: the file's name for a field.")

    @property
    def of_a_run(self) -> RunOptions:
        return RunOptions.parse(self.model_dump(include={"timeout", "memory", "environment"}))
