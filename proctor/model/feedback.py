"""What the option `feedback` adds to a row, so that a model can mend its code. All is bounded."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, TypedDict

from proctor.model.verdict import Status, Verdict

_MOST_TESTS, _MOST_MESSAGES = 1000, 50
_NAME_CHARS, _MESSAGE_CHARS, _TEXT_CHARS = 200, 500, 4000


class TestResult(TypedDict):
    name: str
    passed: bool
    message: str


def result_of(name: str, verdict: Verdict) -> TestResult:
    message = verdict.detail
    if verdict.got is not None and verdict.got not in message:
        message = f"{message} (got {verdict.got})"
    return {"name": name, "passed": verdict.status is Status.PASSED, "message": message}


def with_tests(verdict: Verdict, tests: Iterable[TestResult]) -> Verdict:
    kept, messages = [], 0
    for test in islice(tests, _MOST_TESTS):
        messages += bool(test["message"])
        message = test["message"][:_MESSAGE_CHARS] if messages <= _MOST_MESSAGES else ""
        kept.append(test | {"name": test["name"][:_NAME_CHARS], "message": message})
    return verdict.with_extras(tests=kept)


def with_texts(verdict: Verdict, traceback: str, output: str) -> Verdict:
    """A compiler's first error matters most, and a traceback's last line."""
    is_compiled = verdict.status is not Status.COMPILE_ERROR
    traceback = traceback[-_TEXT_CHARS:] if is_compiled else traceback[:_TEXT_CHARS]
    return verdict.with_extras(traceback=traceback, output=output[:_TEXT_CHARS])


def with_tests_of(verdict: Verdict, parts: Sequence[Verdict]) -> Verdict:
    """For one that stands for those, if they list their tests."""
    if not any(part.extras for part in parts):
        return verdict
    tests = [test for part in parts for test in _tests_in(part)]
    return with_tests(verdict, tests) if tests else verdict


def with_numbered_tests_of(bare: Verdict, private: Verdict) -> Verdict:
    """Only which of them passed, since a name or a message could show what a test is."""
    tests: list[TestResult] = [
        {"name": f"Test {number}", "passed": test["passed"], "message": ""}
        for number, test in enumerate(_tests_in(private), 1)
    ]
    return with_tests(bare, tests) if tests else bare


def row_fields(verdict: Verdict, *, is_wanted: bool) -> dict[str, Any]:
    """If feedback is wanted, each row has all of its fields. Tests that are not counted are one."""
    fields = verdict.row_fields()
    if not is_wanted:
        return fields
    is_one_test = verdict.tests_total is None and verdict.status is not Status.UNGRADED
    tests = [result_of("test", verdict)] if is_one_test else []
    blank = {"tests": tests, "traceback": "", "output": ""}
    return fields | {name: value for name, value in blank.items() if name not in fields}


def _tests_in(verdict: Verdict) -> list[TestResult]:
    tests: list[TestResult] = json.loads(verdict.extras or "{}").get("tests", [])
    return tests
