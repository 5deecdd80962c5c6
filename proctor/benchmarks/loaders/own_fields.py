"""Reads the fields by which a task, or a sample of a call, says how it is to be graded."""

import math
from dataclasses import replace
from typing import Any

from proctor.benchmarks.loaders.loader import TaskRow
from proctor.errors import InputError, shown
from proctor.harnesses.comparing import COMPARISONS
from proctor.languages import language_named
from proctor.model import DEFAULT_LANGUAGE, Task
from proctor.model.cases import CaseRules
from proctor.model.options import RunOptions
from proctor.model.task_fields import NOT_TAKEN, NOT_TAKEN_BESIDE_OURS, OF_ANY_TASK
from proctor.model.tests import Cases


def with_own_rules(rules: CaseRules, row: TaskRow) -> CaseRules:
    if row.has("compare"):
        rules = rules._replace(compare=_one_of(row, "compare", COMPARISONS))
    if row.has("prelude"):
        rules = rules._replace(prelude=_one_of(row, "prelude", ("contest",)))
    if row.has("tolerance"):
        rules = rules._replace(tolerance=_tolerance(row.get("tolerance")))
    if row.has("checker"):
        if other := next(filter(row.has, ("compare", "tolerance")), None):
            raise ValueError(f'its "checker" judges every answer, so "{other}" would do nothing.')
        row.require_text("checker")
        rules = rules._replace(checker=row.text("checker"))
    return rules


def _one_of(row: TaskRow, name: str, choices: tuple[str, ...]) -> str:
    if row.text(name) not in choices:
        raise ValueError(f'its "{name}" is {shown(row.get(name))}. Use {", ".join(choices)}.')
    return row.text(name)


def _tolerance(value: Any) -> float:
    try:
        tolerance = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        tolerance = math.nan
    if not 0 <= tolerance < math.inf:
        raise ValueError(f'its "tolerance" should be a number such as 1e-6, not {shown(value)}.')
    return tolerance


def with_own_needs(task: Task, row: TaskRow, *, has_our_fields: bool) -> Task:
    """Every field that says how to grade is used here or by the row's loader, or is refused."""
    _refuse_unused(task, row, NOT_TAKEN | (NOT_TAKEN_BESIDE_OURS if has_our_fields else {}))
    if row.has("prelude") and not isinstance(task.tests, Cases):
        task = replace(task, prelude=_one_of(row, "prelude", ("contest",)))
    given = {name: row.get(name) for name in OF_ANY_TASK if row.has(name)}
    if not given:
        return task
    try:
        checked = RunOptions.parse(given)
        check_environment(checked.environment, task.language)
    except ValueError as error:
        raise ValueError(str(error).replace("Option ", "its ")) from None
    own = checked.environment or ""
    return replace(task, timeout=checked.timeout, memory=checked.memory, own_environment=own)


def _refuse_unused(task: Task, row: TaskRow, not_taken: dict[str, str]) -> None:
    unused = dict(not_taken)
    if row.get("module") == "solution":
        del unused["module"]
    if not isinstance(task.tests, Cases):
        unused |= dict.fromkeys(("compare", "tolerance", "checker"), 'It is for "cases".')
        unused["cases"] = "It has other tests too: keep one kind."
        if task.language != DEFAULT_LANGUAGE or not task.tests.source:
            unused["prelude"] = 'It is for Python, with "cases" or a "test".'
    elif row.has("cases"):
        unused |= dict.fromkeys(("input_output", "test_list"), 'It has "cases" too: keep one kind.')
    if getattr(task.tests, "runner", None) != row.get("runner"):
        unused["runner"] = "It is for a suite of Python tests."
    if row.has("language") and language_named(row.text("language")) not in (None, task.language):
        unused["language"] = f"Its tests are for {task.language}."
    for name, advice in unused.items():
        if row.has(name) and row.get_large(name) not in ([], {}, "[]", "{}"):
            raise ValueError(f'its "{name}" cannot be used. {advice}')


def check_environment(name: str | None, language: str = DEFAULT_LANGUAGE) -> None:
    if name in (None, language):
        return
    if language != DEFAULT_LANGUAGE or language_named(name or ""):
        raise InputError(
            f"The environment {name} cannot run {language}. Added environments are Python's."
        )
