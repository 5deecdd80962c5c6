"""Samples that bring their own tests: code, or cases of standard input and output."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from proctor.benchmarks.loaders import (
    contests,
    livecodebench,
    own_fields,
    own_tasks,
    repository_tasks,
    shapes,
)
from proctor.benchmarks.loaders.loader import TaskRow
from proctor.benchmarks.loaders.packing import Packer
from proctor.errors import TooLarge, shown
from proctor.extraction.extract import extract
from proctor.files.large_json import Spooled
from proctor.files.names import ID_KEYS, simple
from proctor.harnesses import harness_for
from proctor.languages import COMMAND_LANGUAGES, LANGUAGES, language_named
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Extraction, Program, Sample, Task, Verdict
from proctor.model.task_fields import OF_TESTS
from proctor.model.tests import Check, Tests

_NOT_REPEATED = {*OF_TESTS, "checker", "generated_checker", "files", "inferences"}
_NEEDS = 'it needs "code", and either "test" or "cases".'
_TASK_ID = "its own tests"


class CallSample(NamedTuple):
    task: Task
    program: Program
    fields: dict[str, Any]  # What its result row repeats.


class Refused(NamedTuple):
    """A sample whose own tests cannot be used. That costs the call's other samples nothing."""

    verdict: Verdict
    fields: dict[str, Any]


def brings_tests(row: object) -> bool:
    """Or seems meant to."""
    if not isinstance(row, dict):
        return False
    names_a_task = not set(ID_KEYS).isdisjoint(map(simple, row))
    if repository_tasks.is_own(TaskRow(row, {}, DEFAULT_LANGUAGE)):
        return True
    if "code" in row:
        return not names_a_task or bool(row.keys() & set(OF_TESTS))
    return bool(row.keys() & {"test", "cases"}) and not names_a_task


def read_samples(given: Any, mode: Extraction, packer: Packer) -> list[CallSample | Refused]:
    """One for each of its `code`. Raises ValueError where the caller is at fault, not the tests."""
    if isinstance(given, dict) and repository_tasks.is_own(TaskRow(given, {}, DEFAULT_LANGUAGE)):
        return _of_a_repository(given, mode)
    if not (isinstance(given, dict) and "code" in given):
        raise ValueError(_NEEDS)
    replies = given["code"] if isinstance(given["code"], list) else [given["code"]]
    fields = {key: given[key] for key in given if key not in _NOT_REPEATED}
    if any(isinstance(value, Spooled) for value in fields.values()):
        raise TooLarge("a field has more than 4 MiB. Only its cases may.")
    if not (replies and all(isinstance(reply, str | None) for reply in replies)):
        raise ValueError(
            f'its "code" should be text or a list of texts, not {shown(given["code"])}.'
        )
    # A sample's own text is no solution of its task.
    row = TaskRow(given | {"code": None, "completion": None}, {}, DEFAULT_LANGUAGE, packer)
    task = _task_of(row)
    if isinstance(task, Verdict):
        return [Refused(task, fields | {"code": reply}) for reply in replies]
    return [
        CallSample(
            task, extract(Sample(0, reply or "", {}), task, mode)[0], fields | {"code": reply}
        )
        for reply in replies
    ]


def _of_a_repository(given: dict[str, Any], mode: Extraction) -> list[CallSample | Refused]:
    key = next((name for name in ("model_patch", "patch", "code") if name in given), "")
    replies = given[key] if isinstance(given.get(key), list) else [given.get(key)]
    if not (key and replies and all(isinstance(reply, str | None) for reply in replies)):
        raise ValueError('it needs text in "patch", or a reply with a diff in "code".')
    row = TaskRow(given, {}, DEFAULT_LANGUAGE)
    left_out = (*_NOT_REPEATED, "must_pass", "canonical_solution")
    fields = {name: given[name] for name in given if name not in left_out}
    try:
        task = replace(repository_tasks.own_task(row, _TASK_ID), prompt="")
    except TooLarge:
        raise
    except ValueError as error:
        verdict = Verdict.on_broken_task(str(error)[:1].upper() + str(error)[1:])
        return [Refused(verdict, fields | {key: reply}) for reply in replies]
    task = own_fields.with_own_needs(task, row, has_our_fields=True)
    samples = (Sample(0, reply or "", {}, whole=key != "code") for reply in replies)
    return [
        CallSample(task, extract(sample, task, mode)[0], fields | {key: reply})
        for sample, reply in zip(samples, replies, strict=True)
    ]


def _task_of(row: TaskRow) -> Task | Verdict:
    if language_named(_text(row, "language") or DEFAULT_LANGUAGE) is None:
        raise ValueError(
            f"there is no language {shown(row.get('language'))}. Use {', '.join(LANGUAGES)}."
        )
    try:
        of_its_set = [place.shape for place in shapes.places_in(row)]
        shapes.put_in_our_fields(row)
        task_from = _kind_of(row)
        task = task_from and shapes.completed(task_from(row), row, of_its_set)
        if task:
            harness_for(task).validate()
    except TooLarge:
        raise
    except ValueError as error:
        why = str(error)
        return Verdict.on_broken_task(why[:1].upper() + why[1:])
    if task is None:
        raise ValueError(_NEEDS)
    has_our_fields = task_from in (_with_cases, _with_test) and not row.is_published
    task = own_fields.with_own_needs(task, row, has_our_fields=has_our_fields)
    # A prompt that only describes the task need not travel with it.
    return replace(task, prompt="") if task.form is AnswerForm.PROGRAM else task


def _kind_of(row: TaskRow) -> Callable[[TaskRow], Task] | None:
    """What makes its task. None if it has no kind of tests, or two."""
    has_cases, has_test = (row.get_large(name) is not None for name in ("cases", "test"))
    if has_cases:
        return None if has_test else _with_cases
    if has_test and not shapes.holds_cases(row.get_large("test")):
        return _with_test
    for family in (livecodebench, contests):
        if family.LOADER.recognises(row):
            return partial(_of_a_data_set, family.tests_of)
    has_empty_tests = any(row.get_large(name) is not None for name in OF_TESTS)
    return _with_test if has_empty_tests else None  # It says so.


def _with_cases(row: TaskRow) -> Task:
    return own_tasks.task_with(own_tasks.cases_of(row), row, _TASK_ID)


def _with_test(row: TaskRow) -> Task:
    if not isinstance(row.get("test"), list):
        _text(row, "test")
    entry_point, prompt = _text(row, "entry_point"), _text(row, "prompt")
    language = COMMAND_LANGUAGES.get(row.language)
    if not (language and language.syntax.begins_a_function(prompt) and row.has_text("test")):
        return own_tasks.task_with(own_tasks.test_of(row), row, _TASK_ID)
    tests = Check(row.text("test"))
    solution = row.text("canonical_solution")
    return Task(_TASK_ID, prompt, tests, entry_point, row.language, solution=solution)


def _of_a_data_set(tests_of: Callable[[TaskRow, str], Tests], row: TaskRow) -> Task:
    tests = tests_of(row, "")
    entry_point = next(iter(tests.names_needed), "")
    return Task(_TASK_ID, "", tests, entry_point, row.language, form=AnswerForm.PROGRAM)


def _text(row: TaskRow, name: str) -> str:
    if not isinstance(row.get(name), str | None):
        raise ValueError(f'its "{name}" should be text, not {shown(row.get(name))}.')
    return row.text(name)
