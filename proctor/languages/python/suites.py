"""Tells a user's tests that need a runner from those that run themselves."""

import ast
import builtins
import re

from proctor.errors import shown
from proctor.languages.language import BadTests
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model.tests import Suite
from proctor.sizes import cached_by_size

RUNNERS = ("pytest", "unittest")
_TEST = re.compile(r"^[ \t]*+(?:async )?def test\w*+\(", re.MULTILINE)
_STARTS_A_RUNNER = re.compile(
    r"^(?![\s#]|(?:def|class|if|from|import)\b).*\b(?:(?:unittest|pytest)\.main|TextTestRunner)\(",
    re.MULTILINE,
)
_CHECKS_MORE = re.compile(
    r"^\s*+(?:def|class|assert(?!.*(?:wasSuccessful|result)))\b", re.MULTILINE
)


class _Layout:
    """Where a file's tests are."""

    def __init__(self, code: str) -> None:
        self.functions: set[str] = set()
        self.plain_classes: set[str] = set()  # That only pytest would find.
        self.test_cases: set[str] = set()
        self.called: set[str] = set()  # Or used in some other way outside the tests.
        self.asserts_under_guard = False
        self._bases = {"TestCase", "IsolatedAsyncioTestCase"}
        for statement in statements_of(code):
            self._note(statement)

    def _note(self, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) if name.startswith(
                "test"
            ):
                self.functions.add(name)
                calls = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
                self.called |= {one.id for one in calls if isinstance(one, ast.Name)} - {name}
                return
            case ast.ClassDef(name=name, bases=bases):
                base_names = {ast.unparse(base).rpartition(".")[2] for base in bases}
                if base_names & (self._bases | self.test_cases) or any(
                    one.endswith("TestCase") for one in base_names
                ):
                    self.test_cases.add(name)
                elif name.startswith("Test") and (bases or _has_test_methods(statement)):
                    self.plain_classes.add(name)
                return
            case ast.ImportFrom(names=aliases):
                self._bases |= {
                    one.asname for one in aliases if one.asname and one.name in self._bases
                }
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
                checks = (
                    ast.unparse(one) for one in ast.walk(statement) if isinstance(one, ast.Assert)
                )
                self.asserts_under_guard |= any(map(_CHECKS_MORE.match, checks))
        self.called |= {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}

    @property
    def needs_a_runner(self) -> bool:
        idle = (self.functions | self.plain_classes) - self.called
        return bool(self.test_cases or (idle and "globals" not in self.called))


def _has_test_methods(definition: ast.ClassDef) -> bool:
    return any(getattr(member, "name", "").startswith("test") for member in definition.body)


def count_tests(code: str) -> int:
    """As they are written. A runner may find more."""
    return len(_TEST.findall(code))


@cached_by_size(8 << 20, lambda code, runner, entry_point: len(code))
def suite_in(code: str, runner: str, entry_point: str) -> Suite | None:
    """None for tests that need no runner, where none was asked for. Raises BadTests."""
    if runner and runner not in RUNNERS:
        raise BadTests(f'its "runner" is {shown(runner)}. Use {" or ".join(RUNNERS)}.')
    if not (runner or _TEST.search(code) or "TestCase" in code):
        return None
    try:
        facts, layout = Facts(code), _Layout(code)
    except Unreadable as error:
        raise BadTests(f'its "test" {error}') from None
    if not (runner or layout.needs_a_runner):
        return None
    only_pytest_finds = layout.functions | layout.plain_classes
    runner = runner or ("pytest" if only_pytest_finds or "pytest" in facts.modules else "unittest")
    if not _TEST.search(code) or (runner == "unittest" and not layout.test_cases):
        raise BadTests(f'its "test" has no test that {runner} would find, so none would run.')
    if runner == "unittest" and only_pytest_finds:
        raise BadTests('its "test" has tests outside a TestCase, which only pytest would run.')
    if layout.asserts_under_guard:
        raise BadTests('its "test" asserts under `if __name__`, which a runner would skip.')
    entry = entry_point.partition(".")[0].removesuffix("()")
    needs = dict.fromkeys(filter(None, [entry, *sorted(facts.of_solution), *sorted(facts.free)]))
    return Suite(_without_its_own_run(code), runner, tuple(needs))


def _without_its_own_run(code: str) -> str:
    """Many suites end by starting a runner and exiting with its result."""
    found = _STARTS_A_RUNNER.search(code)
    if not found or _CHECKS_MORE.search(code, found.start()):
        return code
    try:
        Facts(code[: found.start()])
    except Unreadable:  # That line was inside a text or a bracket.
        return code
    return code[: found.start()]


@cached_by_size(8 << 20, lambda suite: 2 * len(suite.code))
def with_names_of_solution(suite: Suite) -> str:
    """Its file, in which the program's names are there without an import.

    A name of the program's hides a built-in one only where it is what the suite tests.
    """
    words = set(re.findall(r"\b(?!__)[^\W\d]\w*+", suite.code)) - vars(builtins).keys()
    wanted = tuple(sorted(words.union(suite.needs)))
    line = (
        f"import {suite.runner}, solution; globals().update("
        f"(name, one) for name, one in solution.__for_tests__.items() if name in {wanted!r})"
    )
    lines, start = suite.code.split("\n"), Facts(suite.code).last_future_line
    return "\n".join([*lines[:start], line, *lines[start:]])
