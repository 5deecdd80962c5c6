"""Runs a program and its unittest or pytest suite, and tells what became of each test.

It is sent into the sandbox as source, and may meet Python 3.10 there. `main` runs in the sample's
own process, for the standard judge, and `main_apart` in the strict judge's tester.
"""

import ast
import builtins
import contextlib
import io
import json
import os
import re
import shutil
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

_PROGRAM_FILE, _TESTS_FILE = "solution.py", "test_solution.py"
_MOST_MESSAGE_CHARS = 2000
_MOST_LISTED, _MOST_LISTED_CHARS = 1000, 300
_MOST_PRODUCED_CHARS = 512 << 10
_OF_THE_SET_UP = ("ModuleNotFoundError", "ImportError", "FixtureLookupError", "UsageError")
_SIGNS = {
    "Eq": "==",
    "NotEq": "!=",
    "Lt": "<",
    "LtE": "<=",
    "Gt": ">",
    "GtE": ">=",
    "Is": "is",
    "IsNot": "is not",
    "In": "in",
    "NotIn": "not in",
}
# A runner obeys these where it finds them beside the tests.
_FOR_A_RUNNER = re.compile(
    r"pytestmark|pytest_\w+|(setup|teardown)_(module|function)|(setUp|tearDown)Module|__test__"
)


class Tally:
    def __init__(self) -> None:
        self.total: int | None = None  # Until the tests have been found.
        self.passed = 0
        self.failure: dict[str, Any] | None = None  # The first.
        self.program_file, self.program_lines = _PROGRAM_FILE, sys.maxsize
        self.line_in_program: Callable[[BaseException], int] = self._line_in_traceback
        self.is_the_programs: Callable[[BaseException], object] = self._line_in_traceback
        # For feedback: each test's name and its failure's message, and where notes go.
        self.listed: list[list[str]] | None = None
        self.output: Any = sys.stdout

    def note(self, test: str, error: BaseException | None = None) -> None:
        """A test that has passed may yet fail, as it is torn down."""
        if self.listed is None or not test or len(self.listed) > _MOST_LISTED:
            return
        message = f"{_name_of_error(error)}: {_message_of(error)}" if error else ""
        if error and self.listed[-1:] == [[test[:_MOST_LISTED_CHARS], ""]]:
            self.listed.pop()
        self.listed.append([test[:_MOST_LISTED_CHARS], message[:_MOST_LISTED_CHARS]])

    def fail(self, test: str, error: BaseException, *, compiling: bool = False) -> None:
        self.note(test, error)
        # A control run looks past its stub, for what no earlier test could have supplied.
        is_of_a_stub = self.failure and self.failure["error"] == "StubWasUsed"
        if self.failure is None or (is_of_a_stub and _name_of_error(error) in _OF_THE_SET_UP):
            self.failure = {
                "test": test[:200],
                "error": _name_of_error(error)[:200],
                "message": _message_of(error)[:_MOST_MESSAGE_CHARS],
                "line": self.line_in_program(error),
                "compiling": compiling,
            }

    def _line_in_traceback(self, error: BaseException) -> int:
        """The innermost that it passed through; 0 if none."""
        lines = [
            line
            for frame, line in traceback.walk_tb(error.__traceback__)
            if os.path.basename(frame.f_code.co_filename) == self.program_file
            and (line or 0) <= self.program_lines
        ]
        if lines and hasattr(self.output, "note_lines"):
            self.output.note_lines(lines)
        return lines[-1] or 0 if lines else 0

    def skip(self, test: str, error: BaseException | None) -> None:
        """A test that skips itself does not count. A sample may not skip its tests."""
        if error and any(map(self.is_the_programs, filter(None, (error, error.__context__)))):
            self.fail(test, error)
        elif str(error).startswith("could not import"):  # Wrong code might pass without it.
            self.fail(test, ModuleNotFoundError(str(error)))
        elif self.total:
            self.total -= 1


def _name_of_error(error: BaseException) -> str:
    """pytest raises `Failed` for a failed check, and also for a test that it cannot start."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
    has_started = not {_PROGRAM_FILE, _TESTS_FILE}.isdisjoint(map(os.path.basename, files))
    name = type(error).__name__
    return "UsageError" if name == "Failed" and not has_started else name


def _message_of(error: BaseException) -> str:
    fixture = (
        getattr(error, "argname", None) if type(error).__name__ == "FixtureLookupError" else None
    )
    return f"There is no fixture {fixture!r}." if fixture else str(error)


class _Failed(Exception):
    """The tally says how."""


@contextlib.contextmanager
def _noting(tally: Tally, *, compiling: bool = False) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        tally.fail("", error, compiling=compiling)
        raise _Failed from None


def _compiled(source: str, file: str, tally: Tally) -> CodeType:
    with _noting(tally, compiling=True):
        return compile(source, file, "exec", dont_inherit=True)


@contextlib.contextmanager
def _ignoring_refusals() -> Iterator[None]:
    with contextlib.suppress(PermissionError):
        yield


def _write(name: str, text: str) -> None:
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)


def _load_solution(prelude: str, program: str, tally: Tally) -> ModuleType:
    code = _compiled(program, os.path.abspath(_PROGRAM_FILE), tally)
    _write(_PROGRAM_FILE, program)
    module = ModuleType("solution")
    vars(module).update(__file__=code.co_filename, __builtins__=builtins)
    # Tests that were written for one file patch its names as those of `__main__`.
    sys.modules["solution"] = sys.modules["__main__"] = module
    with _noting(tally):
        if prelude:
            exec(prelude, vars(module))
        exec(code, vars(module))
        _hide_from_the_runner(vars(module))
    return module


def _hide_from_the_runner(names: dict[str, Any]) -> None:
    """The program's own marks, hooks and fixtures must not come along with its other names."""
    names["__for_tests__"] = for_tests = {
        name: value
        for name, value in names.items()
        if not (_FOR_A_RUNNER.fullmatch(name) or _is_a_fixture(value))
    }
    public = names.get("__all__", [name for name in names if not name.startswith("_")])
    names["__all__"] = [name for name in public if name in for_tests]


def _is_a_fixture(value: object) -> bool:
    is_marked = type(value) is FunctionType and hasattr(value, "_pytestfixturefunction")
    return is_marked or type(value).__name__ == "FixtureFunctionDefinition"  # From pytest 8.4.


class _UnittestResult(unittest.TestResult):
    def __init__(self, tally: Tally) -> None:
        super().__init__()
        self._tally = tally

    def addSuccess(self, test: Any) -> None:
        self._tally.passed += 1
        self._tally.note(_name_of(test))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.addSuccess(test)

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._tally.fail(_name_of(test), AssertionError("It was expected to fail."))

    def addError(self, test: Any, err: Any) -> None:
        self._tally.fail(_name_of(test), err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self._tally.skip(_name_of(test), sys.exc_info()[1])


def _name_of(test: Any) -> str:
    return str(getattr(test, "_testMethodName", None) or test)


def _run_classes(classes: list[Any], tally: Tally) -> None:
    with _noting(tally):
        suite = unittest.TestSuite(map(unittest.TestLoader().loadTestsFromTestCase, classes))
        tally.total = suite.countTestCases()
        suite.run(_UnittestResult(tally))
    if tally.failure is None:  # A class that skips itself says so only once.
        tally.total = tally.passed


def with_unittest(prelude: str, program: str, tests: str, tally: Tally) -> None:
    solution = vars(_load_solution(prelude, program, tally))
    of_the_program = set(map(id, list(solution.values())))
    _write(_TESTS_FILE, tests)
    _run_unittest(tests, {"__builtins__": builtins}, lambda one: id(one) in of_the_program, tally)


def _run_unittest(
    tests: str, namespace: dict[str, Any], is_the_programs: Callable[[Any], bool], tally: Tally
) -> None:
    # Under the program's name, so that a test that patches `__name__ + ".x"` patches the program.
    namespace.update(__name__="solution", __file__=os.path.abspath(_TESTS_FILE), unittest=unittest)
    code = _compiled(tests, _TESTS_FILE, tally)
    with _noting(tally):
        exec(code, namespace)
    for hook in ("setUpModule", "tearDownModule"):  # unittest looks for them under that name.
        vars(sys.modules["solution"])[hook] = namespace.get(hook)
    classes = [
        value
        for value in namespace.values()
        if not is_the_programs(value)
        and isinstance(value, type)
        and issubclass(value, unittest.TestCase)
    ]
    _run_classes(list(dict.fromkeys(classes)), tally)


class _Swallowed(io.StringIO):
    def read(self, *_: object) -> str:
        raise OSError

    readline = readlines = read  # type: ignore[assignment]


def in_one_module(name: str, prelude: str, program: str, tests: str, tally: Tally) -> None:
    """Its class TestCases is run."""
    tally.program_file, tally.program_lines = f"{name}.py", program.count("\n") + 1
    module = ModuleType(name)
    vars(module).update(__builtins__=builtins, __file__=tally.program_file)
    exec(prelude, vars(module))
    sys.stdin = sys.stdout = sys.stderr = _Swallowed()
    code = _compiled(f"{program}\n{tests}", tally.program_file, tally)
    with _noting(tally):
        exec(code, vars(module))
        sys.modules[name] = module
        test_class = module.TestCases
    _run_classes([test_class], tally)


class _PytestPlugin:
    def __init__(self, tally: Tally, is_the_programs: Callable[[Any], bool]) -> None:
        self._tally, self._is_the_programs = tally, is_the_programs
        self._has_passed: set[str] = set()
        self._has_failed = ""  # The latest test that did, perhaps in a subtest.
        self._error: BaseException | None = None

    def pytest_pycollect_makeitem(self, obj: object) -> list[Any] | None:
        """A program's own function is no test, whatever its name."""
        return [] if self._is_the_programs(obj) else None

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if call.when == "collect":
            error = call.excinfo.value
            is_wrapped = type(error).__name__ == "CollectError"
            self._tally.fail("", (is_wrapped and error.__cause__) or error)

    def pytest_collection_finish(self, session: Any) -> None:
        if self._tally.failure is None:
            self._tally.total = len(session.items)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        # pytest swaps unittest's skip for its own, and only then tells of a TestCase's failure.
        before = call.excinfo
        yield
        self._error = (before or call.excinfo) and (before or call.excinfo).value

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = report.nodeid.partition("::")[2]
        if report.failed:
            self._tally.fail(name, self._error or AssertionError(str(report.longrepr)))
            self._has_passed.discard(name)
            self._has_failed = name
        elif report.skipped:
            is_expected = hasattr(report, "wasxfail") and type(self._error).__name__ != "XFailed"
            self._tally.skip(name, None if is_expected else self._error)
        elif report.when == "call" and name != self._has_failed:
            self._has_passed.add(name)
            self._tally.note(name)
        if report.when == "teardown" and self._tally.listed is not None:
            self._tally.output.write(report.capstdout + report.capstderr)
        self._tally.passed = len(self._has_passed)


def with_pytest(prelude: str, program: str, tests: str, tally: Tally) -> None:
    of_the_program = set(map(id, vars(_load_solution(prelude, program, tally)).values()))
    _write(_TESTS_FILE, tests)
    _run_pytest([_PytestPlugin(tally, lambda one: id(one) in of_the_program)], tally)


def _run_pytest(plugins: list[object], tally: Tally) -> None:
    import pytest

    session = vars(pytest).pop("ready_session")  # See the guest's ready_pytest.py.
    vars(pytest)["main"] = lambda *_, **__: 0
    pytest.hookimpl(hookwrapper=True)(_PytestPlugin.pytest_runtest_makereport)
    sys.meta_path[:0] = session.finders
    for plugin in plugins:
        session.config.pluginmanager.register(plugin)
    with _noting(tally), contextlib.suppress(KeyboardInterrupt, pytest.exit.Exception):
        session.config.hook.pytest_collection(session=session)
        session.config.hook.pytest_runtestloop(session=session)


class _FromMemory:
    """The sample can read and write the folder, so the tests' file there is empty.

    The sample starts only when pytest has looked at the folder, and is about to import that file.
    """

    def __init__(self, sample: Any, tests: str) -> None:
        self._sample, self._tests = sample, tests

    def pytest_pycollect_makemodule(self, module_path: Any, parent: Any) -> Any:
        import pytest

        collector: Any = pytest.Module.from_parent(parent, path=module_path)
        collector._getobj = lambda: self._imported(str(module_path))
        return collector

    def _imported(self, path: str) -> ModuleType:
        module = sys.modules["test_solution"] = ModuleType("test_solution")
        vars(module).update(__file__=path, pytest=sys.modules["pytest"], __shown__=_shown)
        tree = ast.parse(self._tests, path)
        _explain_asserts(tree)
        self._sample.load_or_end(vars(module))
        exec(compile(tree, path, "exec", dont_inherit=True), vars(module))
        return module


def _explain_asserts(block: ast.AST) -> None:
    """pytest's own rewriting takes longer than most suites, and asks much of a sample's objects."""
    for part in ("body", "orelse", "finalbody", "handlers", "cases"):
        for node in getattr(block, part, ()):
            if not isinstance(node, ast.Assert):
                _explain_asserts(node)
            elif node.msg is None:
                node.msg = _explanation_of(node.test)


def _explanation_of(check: ast.expr) -> ast.expr:
    """It changes `check` to keep the values that it compares."""
    place: Any = {"lineno": check.lineno, "col_offset": 0}
    if not (isinstance(check, ast.Compare) and len(check.ops) == 1):
        return ast.Constant(f"assert {ast.unparse(check)}", **place)
    check.left = ast.NamedExpr(ast.Name("__left__", ast.Store(), **place), check.left, **place)
    right = ast.Name("__right__", ast.Store(), **place)
    check.comparators = [ast.NamedExpr(right, check.comparators[0], **place)]
    shown, *values = (
        ast.Name(name, ast.Load(), **place) for name in ("__shown__", "__left__", "__right__")
    )
    sign = ast.Constant(_SIGNS[type(check.ops[0]).__name__], **place)
    return ast.Call(shown, [sign, *values], [], **place)


def _shown(sign: str, left: object, right: object) -> str:
    from _pytest._io.saferepr import saferepr

    return f"assert {saferepr(left)} {sign} {saferepr(right)}"


def main(
    program: str, tests: str, prelude: str, runner: str, shared_module: str, lists_tests: bool
) -> str:
    run: Any = with_pytest if runner == "pytest" else with_unittest
    if shared_module:
        run = partial(in_one_module, shared_module)
    else:
        _ready_for_suites()
    return _tallied(partial(run, prelude, program, tests), lists_tests)


def main_apart(sample: Any, tests: str, runner: str, lists_tests: bool) -> str:
    """`sample` is the strict judge's."""

    def run(tally: Tally) -> None:
        tally.line_in_program, tally.is_the_programs = sample.line_of, sample.has_raised
        _write(_TESTS_FILE, "")
        if runner == "pytest":
            _run_pytest([_PytestPlugin(tally, sample.owns), _FromMemory(sample, tests)], tally)
        else:
            sample.load_or_end(namespace := {"__name__": "solution"})
            _run_unittest(tests, namespace, sample.owns, tally)
        if tally.failure:
            sample.give_up_if_in_doubt()

    _ready_for_suites()
    return _tallied(run, lists_tests)


def _ready_for_suites() -> None:
    vars(unittest)["main"] = lambda *_, **__: None
    # The usual jail lets nobody change a file's mode or times, which copying a file tries to.
    for name in ("copymode", "copystat"):
        setattr(shutil, name, _ignoring_refusals()(getattr(shutil, name)))


def _tallied(run: Callable[[Tally], None], lists_tests: bool) -> str:
    """A line for the tally, and one for the list of tests."""
    # An empty folder of its own, apart from where temporary files go.
    os.mkdir("work")
    os.chdir("work")
    tally = Tally()
    tally.listed = [] if lists_tests else None
    encode = json.JSONEncoder().encode  # Tests may patch `json`, and leave it so.
    with contextlib.suppress(_Failed):
        run(tally)
    if tally.total is not None:
        # A subtest or a fixture may fail or skip apart from its test.
        tally.total = max(tally.total, tally.passed, int(bool(tally.failure)))
        tally.passed = min(tally.passed, tally.total - bool(tally.failure))
    counts, listed = encode([tally.passed, tally.total, tally.failure]), tally.listed or []
    while len(lines := f"{counts}\n{encode(listed)}") > _MOST_PRODUCED_CHARS:
        del listed[len(listed) // 2 :]
    return lines
