"""Reads the fields by which a task, or a sample of a call, says how it is to be graded."""

import math
import re
from dataclasses import replace
from typing import Any

from proctor.benchmarks.loaders.loader import TaskRow
from proctor.errors import InputError, shown
from proctor.harnesses import harness_for
from proctor.harnesses.comparing import COMPARISONS
from proctor.languages import language_named
from proctor.languages.python import preludes
from proctor.languages.scripts import path_in_scratch
from proctor.model import DEFAULT_LANGUAGE, Task
from proctor.model.cases import CaseRules
from proctor.model.images import REPOSITORIES
from proctor.model.options import RunOptions
from proctor.model.task_fields import (
    NOT_TAKEN,
    NOT_TAKEN_BESIDE_OURS,
    NOT_TAKEN_IN_A_REPOSITORY,
    OF_ANY_TASK,
)
from proctor.model.tests import Cases

_MODULE = re.compile(r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+")
_IMPORT = re.compile(r"^([ \t]*+import )([\w., \t]++)", re.MULTILINE)
_MOST_FILES = 100
# The runner would not obey them, or writes them itself.
_NOT_FILES_OF_A_TASK = ("conftest.py", "pytest.ini", "solution.py", "test_solution.py")


def with_own_rules(rules: CaseRules, row: TaskRow) -> CaseRules:
    if row.has("compare"):
        rules = rules._replace(compare=_one_of(row, "compare", COMPARISONS))
    if row.has("prelude"):
        rules = rules._replace(prelude=_one_of(row, "prelude", preludes.OWN))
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


def for_solution(code: str, row: TaskRow) -> str:
    """Code that imports the sample as the row's `module`, made to import it as `solution`."""
    if not row.has("module"):
        return code
    module = row.text("module").removesuffix(".py")
    if not _MODULE.fullmatch(module):
        raise ValueError(
            f'its "module" should be a name to import, not {shown(row.get("module"))}.'
        )
    if module == "solution":
        return code
    name = re.escape(module)
    package, _, last = module.rpartition(".")

    def aliased(found: re.Match[str]) -> str:
        alone = re.sub(rf"(?<![\w.])(?<!as ){name}(?=\s*+(?:,|$))", f"solution as {last}", found[2])
        return found[1] + re.sub(rf"(?<![\w.]){name}(?= as )", "solution", alone)

    code = _IMPORT.sub(aliased, code)
    code = re.sub(rf"\bfrom \.?{name} import\b", "from solution import", code)
    code = re.sub(rf"""((?:patch[\w.]*+|setattr)\(\s*+["']){name}\b""", r"\1solution", code)
    if package:
        code = re.sub(rf"""(?<![\w."'/]){name}\.""", f"{last}.", code)
    from_package = rf"(?m)\bfrom {re.escape(package) or '[.]'} import {last}[ \t]*+$"
    return re.sub(from_package, f"import solution as {last}", code)


def _files_of(row: TaskRow) -> tuple[tuple[str, str], ...]:
    given = row.get_json("files") or {}
    try:  # Parquet has a map as pairs, and gives each row the paths of all, filled in with null.
        files = {path: text for path, text in dict(given).items() if text is not None}
    except (TypeError, ValueError):
        files = {"": None}
    if len(files) > _MOST_FILES or not all(isinstance(text, str) for text in files.values()):
        raise ValueError(f'its "files" should give the text of up to {_MOST_FILES} files, by path.')
    paths = {path_in_scratch(path): text for path, text in files.items()}
    if clash := {folder for path in paths for folder in path.parents} & paths.keys():
        raise ValueError(f"{shown(str(clash.pop()))} cannot be both a file and a folder.")
    # A task may come with a stub of the answer, which the sample replaces.
    answer = row.text("module").removesuffix(".py").replace(".", "/") or "solution"
    files = {str(path): text for path, text in paths.items() if str(path) != f"{answer}.py"}
    if ours := files.keys() & set(_NOT_FILES_OF_A_TASK):
        raise ValueError(f'its "files" cannot have {min(ours)}. Put what it holds in "test".')
    return tuple(
        (path, for_solution(text, row) if path.endswith(".py") else text)
        for path, text in sorted(files.items())
    )


def with_own_needs(task: Task, row: TaskRow, *, has_our_fields: bool) -> Task:
    """Every field that says how to grade is used here or by the row's loader, or is refused."""
    if task.tests.image:
        _refuse(row, NOT_TAKEN_IN_A_REPOSITORY)
        return _with_own_limits(task, row)
    _refuse_unused(task, row, NOT_TAKEN | (NOT_TAKEN_BESIDE_OURS if has_our_fields else {}))
    if row.has("prelude") and not isinstance(task.tests, Cases):
        task = replace(task, prelude=_one_of(row, "prelude", preludes.OWN))
    if row.has("files"):
        task = replace(task, files=_files_of(row))
    return _with_own_limits(task, row)


def _with_own_limits(task: Task, row: TaskRow) -> Task:
    given = {name: row.get(name) for name in OF_ANY_TASK if row.has(name)}
    if not given:
        return task
    try:
        checked = RunOptions.parse(given)
        check_environment(checked.environment, task.language)
        harness_for(task).limits(checked, None)
    except ValueError as error:
        raise ValueError(str(error).replace("Option ", "its ")) from None
    own = checked.environment or ""
    return replace(task, timeout=checked.timeout, memory=checked.memory, own_environment=own)


def _refuse_unused(task: Task, row: TaskRow, not_taken: dict[str, str]) -> None:
    unused = dict(not_taken)
    if task.language != DEFAULT_LANGUAGE or not task.tests.source:
        names = ("files",) if row.get("module") == "solution" else ("files", "module")
        unused |= dict.fromkeys(names, 'It is for Python, with a "test".')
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
    _refuse(row, unused)


def _refuse(row: TaskRow, unused: dict[str, str]) -> None:
    for name, advice in unused.items():
        if row.has(name) and row.get_large(name) not in ([], {}, "[]", "{}"):
            raise ValueError(f'its "{name}" cannot be used. {advice}')


def check_environment(name: str | None, language: str = DEFAULT_LANGUAGE) -> None:
    if name in (None, language):
        return
    if language != DEFAULT_LANGUAGE or language_named(name or "") or name == REPOSITORIES:
        raise InputError(
            f"The environment {name} cannot run {language}. Added environments are Python's."
        )
