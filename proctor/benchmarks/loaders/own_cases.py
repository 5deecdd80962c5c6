"""Tasks with `cases` in proctor's own form: of standard input and output, or of arguments."""

from collections.abc import Iterator
from typing import Any

from proctor.benchmarks.loaders import own_fields, own_tests
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.benchmarks.loaders.packing import MAX_CASES
from proctor.errors import shown
from proctor.files import long_integers
from proctor.files.spooled import SpooledList
from proctor.languages.language import BadTests
from proctor.model import Task
from proctor.model.cases import Case, CaseRules
from proctor.model.task_fields import OF_CASES
from proctor.model.tests import Cases

_OF_STDIN, _OF_A_FUNCTION = {"stdin", "stdout"}, {"args", "expected"}


def tests_of(row: TaskRow) -> Cases:
    given = row.get_json("cases")
    if given == []:
        raise BadTests('its "cases" are empty, so any code would pass.')
    if not isinstance(given, list | SpooledList) or len(given) > MAX_CASES:
        raise ValueError(f'its "cases" should be a list of 1 to {MAX_CASES:,} objects.')
    first = next(iter(given))
    function = ""
    if isinstance(first, dict) and first.get("args") is not None:
        function = row.text("entry_point").strip().replace("().", ".")
        if not function:
            raise ValueError('cases with "args" need an "entry_point": the function to call.')
    rules = own_fields.with_own_rules(CaseRules(function), row)
    return row.packer.tests(_calls(given) if function else _stdins(given), rules)


def _has_only(case: Any, names: set[str]) -> bool:
    """A table gives every case the fields of all, and fills in null."""
    return isinstance(case, dict) and all(case[name] is None for name in case.keys() - names)


def _stdins(given: list[Any] | SpooledList) -> Iterator[Case]:
    for number, case in enumerate(given, 1):
        if not _has_only(case, _OF_STDIN) or case.get("stdout") is None:
            raise ValueError(
                f'its case {number} should have "stdin" and "stdout", and nothing else; '
                'or all should have "args" and "expected".'
            )
        for name, value in case.items():
            if not isinstance(value, str | None):
                raise ValueError(f'its "{name}" should be text, not {shown(value)}.')
        yield Case(case.get("stdin") or "", case["stdout"])


def _calls(given: list[Any] | SpooledList) -> Iterator[Case]:
    for number, case in enumerate(given, 1):
        is_whole = _has_only(case, _OF_A_FUNCTION) and "expected" in case
        if not (is_whole and isinstance(case.get("args"), list)):
            raise ValueError(
                f'its case {number} should have a list "args" and "expected", and nothing else.'
            )
        yield Case(long_integers.dumps(case["args"]), long_integers.dumps(case["expected"]))


def _task_from(row: TaskRow) -> Task:
    row.require_text("task_id")
    return own_tests.task_with(tests_of(row), row, row.text("task_id"))


def _recognises(row: TaskRow) -> bool:
    return row.has("cases") and not row.text("test")


LOADER = Loader(
    fields=(
        "task_id",
        "prompt",
        "cases",
        "entry_point",
        "language",
        "canonical_solution",
        *OF_CASES,
    ),
    recognises=_recognises,
    task_from=_task_from,
)
