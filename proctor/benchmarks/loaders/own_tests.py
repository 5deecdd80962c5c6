"""Tasks whose `test` is not in HumanEval's layout: a suite, or code that runs its own checks."""

import ast
import re
from contextlib import suppress
from typing import NamedTuple

from proctor.benchmarks.loaders import humaneval
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.languages import LANGUAGES
from proctor.languages.language import BadTests
from proctor.languages.python.facts import Facts
from proctor.languages.python.suites import suite_in
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.model.tests import Tests
from proctor.sizes import cached_by_size

_DEFINES_CHECK = re.compile(r"^(?:def check\(|check ?=)", re.MULTILINE)
_STARTS_CODE = re.compile(r"^(?:def|async def|class|import|from) ", re.MULTILINE)


def tests_of(row: TaskRow) -> Tests:
    test, entry_point = row.text("test"), row.text("entry_point").strip()
    if not test.strip():
        raise BadTests('its "test" is empty, so any code would pass.')
    if row.language != DEFAULT_LANGUAGE and row.has("runner"):
        raise ValueError(f'a "runner" is for Python, not {row.language}.')
    return _suite_of(row) or LANGUAGES[row.language].own_tests(test, entry_point)


def _suite_of(row: TaskRow) -> Tests | None:
    test, runner = row.text("test"), str(row.get("runner") or "")
    if row.language != DEFAULT_LANGUAGE or (
        _DEFINES_CHECK.search(test) and not runner and row.has("entry_point")
    ):
        return None
    return suite_in(test, runner, row.text("entry_point").strip())


def _recognises(row: TaskRow) -> bool:
    if not row.has_text("test") or row.has("test_list"):
        return False
    if humaneval.LOADER.recognises(row) or _DEFINES_CHECK.search(row.text("test")):
        return _suite_of(row) is not None
    return row.language == DEFAULT_LANGUAGE or not row.has("prompt")


def task_with(tests: Tests, row: TaskRow, task_id: str) -> Task:
    """Its prompt is a part of the program where it is code, and otherwise only describes it."""
    prompt, names = row.text("prompt"), tests.names_needed
    code = _code_in(prompt) if names and row.language == DEFAULT_LANGUAGE else None
    if code and not row.has("entry_point"):
        # The answer is what the prompt begins or lacks, and not one of its helpers.
        names = tuple(sorted(names, key=lambda name: (name != code.begins, name in code.defines)))
    return Task(
        task_id=task_id,
        prompt=prompt,
        tests=tests,
        entry_point=next(iter(names), ""),
        language=row.language,
        solution=row.text("canonical_solution"),
        form=AnswerForm.CONTINUATION if code else AnswerForm.PROGRAM,
    )


class _Code(NamedTuple):
    begins: str  # The function or class that it leaves to be written, if any.
    defines: set[str]


@cached_by_size(4 << 20, len)
def _code_in(prompt: str) -> _Code | None:
    if not _STARTS_CODE.search(prompt):
        return None
    for ending in ("", "\n" + " " * 32 + "pass"):  # It may end with a bare signature.
        with suppress(Unreadable):
            statements = list(statements_of(prompt + ending))
            last = statements[-1]
            has_a_return = any(isinstance(node, ast.Return) for node in ast.walk(last))
            begins = "" if has_a_return else getattr(last, "name", "")
            return _Code(begins, Facts(prompt + ending).bound)
    return None


def _task_from(row: TaskRow) -> Task:
    row.require_text("task_id")
    return task_with(tests_of(row), row, row.text("task_id"))


LOADER = Loader((*humaneval.LOADER.fields, "runner"), _recognises, _task_from)
