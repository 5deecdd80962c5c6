"""Samples that bring their own tests: code, or cases of standard input and output."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from proctor.benchmarks.loaders import contests, livecodebench, own_fields, own_tasks
from proctor.benchmarks.loaders.loader import TaskRow
from proctor.benchmarks.loaders.packing import Packer
from proctor.errors import TooLarge, shown
from proctor.extraction.extract import extract
from proctor.files.large_json import Spooled
from proctor.files.names import ID_KEYS, simple
from proctor.harnesses import harness_for
from proctor.languages import COMMAND_LANGUAGES, LANGUAGES, language_named
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Extraction, Program, Sample, Task, Verdict
from proctor.model.tests import Check, Tests

_TEST_FIELDS = {"test", "cases"}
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
    has_code, has_tests = "code" in row, bool(row.keys() & _TEST_FIELDS)
    names_a_task = not set(ID_KEYS).isdisjoint(map(simple, row))
    return (has_code and has_tests) or ((has_code or has_tests) and not names_a_task)


def read_sample(given: Any, mode: Extraction, packer: Packer) -> CallSample | Refused:
    """Raises ValueError where the caller is at fault, and not the row's tests."""
    row = TaskRow(given if isinstance(given, dict) else {}, {}, DEFAULT_LANGUAGE, packer)
    if language_named(_text(row, "language") or DEFAULT_LANGUAGE) is None:
        raise ValueError(
            f"there is no language {shown(row.get('language'))}. Use {', '.join(LANGUAGES)}."
        )
    task_from, test_fields = _kind_of(given, row)
    fields = {key: given[key] for key in given if key not in test_fields}
    if any(isinstance(value, Spooled) for value in fields.values()):
        raise TooLarge("a field has more than 4 MiB. Only its cases may.")
    has_our_fields = task_from in (_with_cases, _with_test)
    try:
        task = task_from(row)
        harness_for(task).validate()
    except TooLarge:
        raise
    except ValueError as error:
        why = str(error)
        return Refused(Verdict.on_broken_task(why[:1].upper() + why[1:]), fields)
    task = own_fields.with_own_needs(task, row, has_our_fields=has_our_fields)
    if task.form is AnswerForm.PROGRAM and task.prompt:  # It need not travel with the task.
        task = replace(task, prompt="")
    program, _ = extract(Sample(0, _text(row, "code"), {}), task, mode)
    return CallSample(task, program, fields)


def _kind_of(given: Any, row: TaskRow) -> tuple[Callable[[TaskRow], Task], set[str]]:
    """What makes its task, and the fields that its result does not repeat."""
    has_cases, has_test = (row.get_large(name) is not None for name in ("cases", "test"))
    if isinstance(given, dict) and "code" in given:
        if has_cases and not has_test:
            return _with_cases, {*_TEST_FIELDS, "checker"}
        is_code = has_test and not contests.holds_cases(row.get_large("test"))
        if is_code and not has_cases:
            return _with_test, _TEST_FIELDS
        for family in (livecodebench, contests):
            if not has_cases and family.LOADER.recognises(row):
                test_fields = {*_TEST_FIELDS, *family.FIELDS_OF_CASES, "checker"}
                return partial(_of_a_data_set, family.tests_of), test_fields
    raise ValueError('it needs "code", and either "test" or "cases".')


def _with_cases(row: TaskRow) -> Task:
    return own_tasks.task_with(own_tasks.cases_of(row), row, _TASK_ID)


def _with_test(row: TaskRow) -> Task:
    _, entry_point, prompt = (_text(row, name) for name in ("test", "entry_point", "prompt"))
    language = COMMAND_LANGUAGES.get(row.language)
    if not (language and language.syntax.begins_a_function(prompt)):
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
