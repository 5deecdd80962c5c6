"""A run's tasks and samples as a person reads them. A task's tests and solution are left out."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from proctor.errors import BadRow, InputError, NotFound
from proctor.files.source import Record
from proctor.model import AnswerForm, State, Status, Task, Verdict
from proctor.runs.reporting import TaskCount, task_counts
from proctor.runs.task_names import task_name, tasks_named
from proctor.samples.fields import Named
from proctor.samples.shapes import BadShape, read_row
from proctor.store import browsing, results
from proctor.store.browsing import ProgramOutcome
from proctor.store.database import Database
from proctor.store.runs import Run
from proctor.store.task_cache import TaskCache

__all__ = ["ProgramOutcome", "RunBrowser", "SampleView", "TaskView"]


class TaskView(NamedTuple):
    number: int
    name: str
    language: str
    prompt: str
    prompt_is_code: bool
    suffix: str  # What follows the gap, in a task of infilling.


class SampleView(NamedTuple):
    position: int  # Among the run's samples, from 1.
    task: TaskView
    program: int
    copies: int  # How many of the run's samples have this program.
    reply: str | None  # None if its row does not tell which field that was.
    code: str
    result: dict[str, Any]  # What its result row adds to its own fields.
    fields: dict[str, Any]

    @property
    def is_graded_as_given(self) -> bool:
        return bool(self.reply) and self.code in (self.reply, f"{self.task.prompt}{self.reply}")

    @property
    def prompt_lines(self) -> int:
        """How many of the code's first lines are the prompt's, and can be left out of a list."""
        prompt, failed_at = self.task.prompt, self.result.get("failure", {}).get("line")
        goes_on = self.code.startswith(prompt) and self.code[len(prompt) :].strip()
        lines = prompt.count("\n")
        return lines if goes_on and not (failed_at and failed_at <= lines) else 0


class RunBrowser:
    """For one request, on a run of code."""

    def __init__(self, db: Database, run: Run) -> None:
        if run.plan.kind != "code":
            raise NotFound("A multiple-choice run has no code to show. See its results instead.")
        self._db, self._run = db, run
        self._contents = TaskCache(db)

    @cached_property
    def _tasks(self) -> dict[int, results.RunTask]:
        return results.tasks_of(self._db, self._run.id)

    def task_counts(self) -> list[TaskCount]:
        """Empty until the run has completed."""
        return task_counts(self._db, self._run) if self._run.state is State.COMPLETED else []

    def task_named(self, name: str) -> int:
        return tasks_named(self._run, self._tasks, name)[0]

    def task(self, number: int) -> TaskView:
        if number not in self._tasks:
            raise NotFound("The run has no such task.")
        task = self._content_of(number)
        return TaskView(
            number=number,
            name=task_name(self._tasks[number]),
            language=task.language,
            prompt=task.prompt,
            prompt_is_code=task.form is not AnswerForm.PROGRAM,
            suffix=task.suffix if task.form is AnswerForm.SPAN else "",
        )

    def _content_of(self, number: int) -> Task:
        digest = self._tasks[number].digest
        return self._contents.get([digest])[digest]

    def outcomes_of_task(self, task: int) -> list[ProgramOutcome]:
        return browsing.outcomes_of_task(self._db, self._run, task)

    def outcomes_from(
        self, start: int, limit: int, status: Status | None = None, cause: str | None = None
    ) -> list[ProgramOutcome]:
        """With no `status`, those of the programs that failed."""
        return browsing.outcomes_from(self._db, self._run, start, limit, status, cause)

    def first_samples(self, outcomes: Sequence[ProgramOutcome]) -> Iterator[SampleView]:
        """One sample for each program, read only when it is reached, since it may be large."""
        first = browsing.first_samples(self._db, self._run, (one.number for one in outcomes))
        return (self.sample(first[one.number] + 1) for one in outcomes)

    def sample(self, position: int) -> SampleView:
        if not 1 <= position <= self._run.total:
            raise NotFound(f"The run's samples are numbered from 1 to {self._run.total:,}.")
        stored = browsing.sample(self._db, self._run.id, position - 1)
        verdict = stored.verdict or Verdict(Status.UNGRADED, f"The run is {self._run.state}.")
        code = stored.program.source(self._content_of(stored.task))
        fields = json.loads(stored.fields)
        return SampleView(
            position=position,
            task=self.task(stored.task),
            program=stored.program_number,
            copies=stored.copies,
            reply=_reply_in(fields, self._run.plan.options.field),
            code=(stored.program.fallback or "") if verdict.used_fallback else code,
            result=verdict.row_fields(),
            fields=fields,
        )

    def twins_of(self, sample: SampleView, limit: int) -> list[int]:
        """The positions of samples with its program: all, or if there are too many, the next."""
        if sample.copies == 1:
            return []
        if sample.copies <= limit:
            start, limit = 0, sample.copies
        else:
            start = sample.position
        numbers = browsing.samples_of_program(self._db, self._run, sample.program, start, limit)
        return [number + 1 for number in numbers if number + 1 != sample.position]


def _reply_in(fields: dict[str, Any], field: str | None) -> str | None:
    """A reply is stored only as a part of its row, so it is found as it was at intake.

    A row that held several replies was split, and each part has its own as `completion`.
    """
    for name in (field, "completion"):
        try:
            entries = read_row(Record(fields, 0), Named(name, "task_id")).entries
        except (BadRow, BadShape, InputError):
            continue
        if len(entries) == 1:
            return entries[0].text or ""
    return None
