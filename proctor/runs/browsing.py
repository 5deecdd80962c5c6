"""A run's samples, as result rows and as a person reads them. No task's tests are shown."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from proctor.benchmarks.benchmark import loose
from proctor.choice import answers
from proctor.choice.answers import Answer
from proctor.errors import BadRow, InputError, NotFound, Refused, shown
from proctor.files.source import Record
from proctor.model import AnswerForm, State, Status, Task, Verdict, feedback
from proctor.model.report import Report
from proctor.runs.reporting import report_of
from proctor.runs.tallies import TaskCount, task_counts
from proctor.samples.fields import Named
from proctor.samples.shapes import BadShape, read_row
from proctor.store import results
from proctor.store.database import Database
from proctor.store.results import ProgramOutcome, RunTask
from proctor.store.stored_runs import BASE_SLICE, Run
from proctor.store.task_contents import TaskCache
from proctor.wording import counted

__all__ = ["Answer", "ProgramOutcome", "RunBrowser", "SampleView", "TaskView"]
_LONGEST_LOOSE_NAME = 300
_NEVER_STARTED = (Status.NO_CODE, Status.COMPILE_ERROR, Status.BAD_PATCH)
_STOPPED = (Status.TIMEOUT, Status.RESOURCE_LIMIT, Status.EARLY_EXIT)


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
    tests: str  # How it fared on them, if they are counted.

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
    """For one request. A multiple-choice run has only its report and its answers."""

    def __init__(self, db: Database, run: Run) -> None:
        self._db, self.run = db, run
        self._contents = TaskCache(db)

    @cached_property
    def report(self) -> Report:
        return report_of(self._db, self.run)

    def of_code(self) -> Self:
        if self.run.plan.kind != "code":
            raise NotFound("A multiple-choice run has no code to show. See its results instead.")
        return self

    @property
    def has_secret_labels(self) -> bool:
        return self.run.plan.private

    def answers(self, metric: str) -> list[Answer]:
        if self.run.plan.kind != "choice":
            raise NotFound("Only a multiple-choice run has questions.")
        if self.has_secret_labels:
            raise Refused("The labels of this set are private, so its questions are not listed.")
        return answers.answers_of(self._db, self.run, metric)

    @cached_property
    def _tasks(self) -> dict[int, results.RunTask]:
        return results.tasks_of(self._db, self.run.id)

    def task_counts(self) -> list[TaskCount]:
        """Empty until the run has completed."""
        return task_counts(self._db, self.run) if self.run.state is State.COMPLETED else []

    def task_named(self, name: str) -> int:
        return tasks_named(self.run, self._tasks, name)[0]

    def task(self, number: int) -> TaskView:
        if number not in self._tasks:
            raise NotFound("The run has no such task.")
        task = self._content_of(number)
        return TaskView(
            number=number,
            name=self._tasks[number].name,
            language="diff" if task.form is AnswerForm.PATCH else task.language,
            prompt=task.prompt,
            prompt_is_code=task.form not in (AnswerForm.PROGRAM, AnswerForm.PATCH),
            suffix=task.suffix if task.form is AnswerForm.SPAN else "",
        )

    def _content_of(self, number: int) -> Task:
        digest = self._tasks[number].digest
        return self._contents.get([digest])[digest]

    def outcomes_of_task(self, task: int) -> list[ProgramOutcome]:
        return results.outcomes_of_task(self._db, self.run, task)

    def outcomes_from(
        self, start: int, limit: int, status: Status | None = None, cause: str | None = None
    ) -> list[ProgramOutcome]:
        """With no `status`, those of the programs that failed."""
        return results.outcomes_from(self._db, self.run, start, limit, status, cause)

    def first_samples(self, outcomes: Sequence[ProgramOutcome]) -> Iterator[SampleView]:
        """One sample for each program, read only when it is reached, since it may be large."""
        first = results.first_samples(self._db, self.run, (one.number for one in outcomes))
        return (self.sample(first[one.number] + 1) for one in outcomes)

    def sample(self, position: int) -> SampleView:
        if not 1 <= position <= self.run.total:
            raise NotFound(f"The run's samples are numbered from 1 to {self.run.total:,}.")
        (stored,) = results.samples_numbered(self._db, self.run.id, [position - 1])
        verdict = stored.verdict or _in_place_of_a_verdict(self.run)
        fields, task = json.loads(stored.fields), self._content_of(stored.task)
        stops_early = self.run.plan.stops_early and task.tests.may_stop_early
        return SampleView(
            position=position,
            task=self.task(stored.task),
            program=stored.program_number,
            copies=stored.copies,
            reply=_reply_in(fields, self.run.plan.options.field),
            code=_code_of(stored, task),
            result=verdict.row_fields(),
            fields=fields,
            tests=_tests_in_words(verdict, stops_early=stops_early),
        )

    def twins_of(self, sample: SampleView, limit: int) -> list[int]:
        """The positions of samples with its program: all, or if there are too many, the next."""
        if sample.copies == 1:
            return []
        if sample.copies <= limit:
            start, limit = 0, sample.copies
        else:
            start = sample.position
        numbers = results.samples_of_program(self._db, self.run, sample.program, start, limit)
        return [number + 1 for number in numbers if number + 1 != sample.position]


def _in_place_of_a_verdict(run: Run) -> Verdict:
    why = run.fault if run.state is State.FAILED else f"The run is {run.state}."
    return Verdict(Status.UNGRADED, why or "")


def _tests_in_words(verdict: Verdict, *, stops_early: bool) -> str:
    """A test that never ran is not said to have failed."""
    passed, total = verdict.tests_passed or 0, verdict.tests_total
    if not total or verdict.status is Status.UNGRADED:
        return ""
    tests = counted(total, "test")
    if verdict.status in _NEVER_STARTED:
        return f"{tests}, not run"
    if verdict.status in _STOPPED and not passed:  # Some may have passed, and gone unreported.
        return f"{tests}, not finished"
    if stops_early and (left := total - passed - 1) > 0:
        return f"{tests}: {passed:,} passed, 1 failed, {left:,} not run"
    return f"{passed:,} of {tests} passed"


def result_rows(
    db: Database,
    run: Run,
    status: Status | None = None,
    task_id: str | None = None,
    *,
    cause: str | None = None,
    has_the_store: bool = False,
) -> Iterator[dict[str, Any]]:
    """In input order. Raises NotFound at once, not at the first row, for an unknown task.

    Nothing is secret from a caller who `has_the_store`.
    """
    if run.plan.kind == "choice":
        reveal = has_the_store or not run.plan.private
        if status and not reveal:
            raise Refused("The labels of this set are private, so its rows have no status.")
        rows = answers.result_rows(db, run, reveal=reveal)
        return (
            row
            for row in rows
            if status in (None, row.get("status"))
            and task_id in (None, str(row["row"]))
            and cause is None
        )
    tasks = results.tasks_of(db, run.id)
    wanted = None if task_id is None else tasks_named(run, tasks, task_id)
    ungraded = _in_place_of_a_verdict(run)
    contents = TaskCache(db)

    def row(result: results.StoredSample) -> dict[str, Any]:
        verdict = result.verdict or ungraded
        told = feedback.row_fields(verdict, is_wanted=bool(run.plan.options.feedback))
        fields: dict[str, Any] = json.loads(result.fields) | told
        if BASE_SLICE in run.plan.slices:
            fields["passed_base"] = verdict.passed_base if result.verdict else None
        if verdict.used_fallback:
            fields["graded_code"] = result.program.fallback
        elif result.program.extracted:
            digest = tasks[result.task].digest
            fields["graded_code"] = result.program.source(contents.get([digest])[digest])
        return fields

    found = results.in_order(db, run.id, status, wanted)
    return (row(one) for one in found if cause in (None, one.verdict and one.verdict.cause))


def task_rows(db: Database, run: Run) -> Iterator[dict[str, Any]]:
    """For each task that has samples: its pass rate, and the first sample that passed."""
    if run.plan.kind != "code":
        raise InputError("A multiple-choice run has one result for each question already.")
    return _task_rows(db, run)


def _task_rows(db: Database, run: Run) -> Iterator[dict[str, Any]]:
    tasks, contents = results.tasks_of(db, run.id), TaskCache(db)
    samples, graded, passed = Counter[int](), Counter[int](), Counter[int]()
    first_passing: dict[int, int] = {}
    for number, one in enumerate(results.in_order(db, run.id)):
        status = one.verdict.status if one.verdict else Status.UNGRADED
        samples[one.task] += 1
        graded[one.task] += status is not Status.UNGRADED
        if status is Status.PASSED:
            passed[one.task] += 1
            first_passing.setdefault(one.task, number)
    for task, (task_id, part, digest, _) in tasks.items():
        row: dict[str, Any] = {"task_id": task_id, **({"part": part} if part else {})}
        row |= {"samples": samples[task], "graded": graded[task], "passed": passed[task]}
        row["pass_rate"] = passed[task] / graded[task] if graded[task] else None
        row |= {"completion": None, "code": None}
        if task in first_passing:
            (one,) = results.samples_numbered(db, run.id, [first_passing[task]])
            row["completion"] = _reply_in(json.loads(one.fields), run.plan.options.field)
            row["code"] = _code_of(one, contents.get([digest])[digest])
        yield row


def _code_of(sample: results.StoredSample, task: Task) -> str:
    """The program that ran."""
    used_fallback = sample.verdict and sample.verdict.used_fallback
    return (sample.program.fallback or "") if used_fallback else sample.program.source(task)


def tasks_named(run: Run, tasks: Mapping[int, RunTask], name: str) -> list[int]:
    """Their numbers, by name or id, or else by a loose spelling of either. Raises NotFound."""
    names = {number: (task.name, task.task_id) for number, task in tasks.items()}
    spelling = loose(name[:_LONGEST_LOOSE_NAME])
    found = [number for number, known in names.items() if name in known] or [
        number for number, known in names.items() if spelling in map(loose, known)
    ]
    if not found:
        raise NotFound(f"Run {run.public_id} has no samples of a task {shown(name)}.")
    # Several parts may have one id. The task that is shown by that name comes first.
    return sorted(found, key=lambda number: names[number][0] != name)


def _reply_in(fields: dict[str, Any], field: str | None) -> str | None:
    """A reply is stored only as a part of its row, so it is found as it was at intake.

    A row that held several replies was split, and each part has its own as `completion`.
    """
    for name in (field, "completion"):
        try:
            row = read_row(Record(fields, 0), Named(name, "task_id"))
        except (BadRow, BadShape, InputError):
            continue
        entries = [row.unsplit] if row.unsplit and name == "completion" else row.entries
        if len(entries) == 1:
            return entries[0].text or ""
    return None
