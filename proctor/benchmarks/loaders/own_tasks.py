"""Tasks in proctor's own forms.

One has a `test` that is not in HumanEval's layout: a suite, or code that runs its own checks.
The other has `cases`: of standard input and output, or of arguments.
"""

import re
from collections.abc import Iterator
from typing import Any

from proctor.benchmarks.loaders import humaneval, mbpp, own_fields
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.benchmarks.loaders.packing import MAX_CASES
from proctor.errors import shown
from proctor.files import long_integers
from proctor.files.large_json import SpooledList
from proctor.languages import LANGUAGES
from proctor.languages.language import BadTests
from proctor.languages.python import own_tests, prompts
from proctor.languages.python.suites import suite_in
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.model.cases import Case, CaseRules
from proctor.model.task_fields import OF_CASES, OF_PYTHON_TESTS
from proctor.model.tests import Cases, Tests

_DEFINES_CHECK = re.compile(r"^(?:def check\(|check ?=)", re.MULTILINE)
_A_LIST_AS_TEXT = re.compile(r"""\[\s*+["'].*["']\s*+\]\s*+""", re.DOTALL)
_OF_STDIN, _OF_A_FUNCTION = {"stdin", "stdout"}, {"args", "expected"}


def test_of(row: TaskRow) -> Tests:
    is_a_list = _is_a_list(row)
    pieces = own_tests.tidied(mbpp.lines_in(row, "test")) if is_a_list else [row.text("test")]
    if not "".join(pieces).strip():
        raise BadTests('its "test" is empty, so any code would pass.')
    # As in a file of MBPP's rows, both run.
    pieces = [own_fields.for_solution(one, row) for one in mbpp.lines_in(row, "test_list") + pieces]
    if row.language != DEFAULT_LANGUAGE and row.has("runner"):
        raise ValueError(f'a "runner" is for Python, not {row.language}.')
    test = "\n".join(pieces)
    if suite := _suite_of(row, test):
        return suite
    whole = LANGUAGES[row.language].own_tests(test, row.text("entry_point").strip())
    is_counted = is_a_list and row.language == DEFAULT_LANGUAGE
    return own_tests.counted(pieces, whole) if is_counted else whole


def _is_a_list(row: TaskRow) -> bool:
    """A table holds one as text."""
    test = row.get("test")
    return isinstance(test, list) or bool(_A_LIST_AS_TEXT.fullmatch(row.text("test")))


def _suite_of(row: TaskRow, test: str) -> Tests | None:
    runner = str(row.get("runner") or "")
    if row.language != DEFAULT_LANGUAGE or (
        _DEFINES_CHECK.search(test) and not runner and row.has("entry_point")
    ):
        return None
    return suite_in(test, runner, row.text("entry_point").strip())


def _has_own_test(row: TaskRow) -> bool:
    if row.is_published or _is_a_list(row):
        return row.has("test") and not row.has("test_list")
    if not row.has_text("test") or row.has("test_list"):
        return False
    if row.has("module"):
        return True
    if humaneval.LOADER.recognises(row) or _DEFINES_CHECK.search(row.text("test")):
        return _suite_of(row, row.text("test")) is not None
    return row.language == DEFAULT_LANGUAGE or not row.has("prompt")


def task_with(tests: Tests, row: TaskRow, task_id: str) -> Task:
    """Its prompt is a part of the program where it is code, and otherwise only describes it."""
    prompt, names = row.text("prompt"), tests.names_needed
    code = prompts.code_in(prompt) if names and row.language == DEFAULT_LANGUAGE else None
    if code and not prompt.endswith("\n"):
        prompt += "\n"
    if code and not row.has("entry_point"):
        # The answer is what the prompt begins or lacks, and not one of its helpers.
        begun = [name for name in names if name in code.unfinished]
        lacked = [name for name in names if name not in code.defines]
        names = (*reversed(begun), *lacked, *({code.last} & set(names)), *names)
    return Task(
        task_id=task_id,
        prompt=prompt,
        tests=tests,
        entry_point=next(iter(names), ""),
        language=row.language,
        solution=row.text("canonical_solution"),
        form=AnswerForm.CONTINUATION if code else AnswerForm.PROGRAM,
    )


def _task_with_a_test(row: TaskRow) -> Task:
    row.require_text("task_id")
    return task_with(test_of(row), row, row.text("task_id"))


WITH_A_TEST = Loader(
    (*humaneval.LOADER.fields, "runner", *OF_PYTHON_TESTS), _has_own_test, _task_with_a_test
)


def cases_of(row: TaskRow) -> Cases:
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


def _task_with_cases(row: TaskRow) -> Task:
    row.require_text("task_id")
    return task_with(cases_of(row), row, row.text("task_id"))


WITH_CASES = Loader(
    fields=(
        "task_id",
        "prompt",
        "cases",
        "entry_point",
        "language",
        "canonical_solution",
        *OF_CASES,
    ),
    recognises=lambda row: row.has("cases") and not row.get("test"),
    task_from=_task_with_cases,
)
