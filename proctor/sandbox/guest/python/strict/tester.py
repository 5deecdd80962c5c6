"""The tester's process: it runs the tests and their runner, and none of the sample.

A fork costs more than most tests do. So where the host has seen that a task's tests can keep no
state, one process tests several of its samples in turn, each over a socket of its own.
"""

import __future__

import builtins
import gc
import marshal
import mmap
import os
import re
import resource
import sys
from collections.abc import Sequence
from importlib import import_module
from types import CodeType, ModuleType
from typing import Any, NoReturn

from ... import wire
from ...jobs import TOOLS_OF_TESTS, StrictJob
from .. import findings, watching
from ..standard import compile_watched, empty_globals
from . import given_files
from .handles import Mirror, is_a_handle
from .referee import Referee

# What a sample may say of itself. Anything else would let it pass, or blame its task.
_FAILURES = (wire.NOT_COMPILED, wire.RAISED, wire.EXHAUSTED, wire.CALLED_EXIT)
# A process that has grown more might have too little memory left for the next sample's answers.
_MOST_GROWTH_KIB = 6 << 10
_OF_ANY_MODULE = ("__path__", "__file__", "__all__", "__test__", "__bases__", "__wrapped__")
_PATCHES_INPUT = re.compile(r"""builtins\.input|['"]input['"]""")
_PATCHES_PRINT = re.compile(r"""builtins\.print|['"]print['"]""")
_SURROUNDINGS = re.compile(r"chdir|environ|[sd]e[tl]env|argv|setrecursionlimit")


def serve(page: mmap.mmap, fds: Sequence[int], job: StrictJob) -> NoReturn:
    try:
        # A signature may name what only the answer imports.
        flags = __future__.annotations.compiler_flag
        helpers = compile(job.helpers, "<prompt>", "exec", flags, dont_inherit=True)
        bytecode = job.tests_bytecode
        checks = marshal.loads(bytecode) if bytecode else compile_watched(job.driver or job.tests)
    except BaseException as error:
        findings.report(page, findings.not_compiled(error))
    _import_nothing_from(os.getcwd())
    sys.modules["solution"] = ModuleType("solution")
    modules, peak, seed = len(sys.modules), _peak_kib(), sys.modules["random"].seed
    for fd in fds:
        os.read(fd, 1)  # The supervisor has taken the last report.
        sample = Sample(Referee(fd, page, job.tests), helpers, job)
        if job.driver:
            _drive(page, sample, checks, job)
        finding, values = _judge(sample, checks)
        has_changed = len(sys.modules) != modules or _peak_kib() > peak + _MOST_GROWTH_KIB
        if has_changed or finding[0] == wire.EXHAUSTED or fd == fds[-1]:
            break
        del sample
        gc.collect()
        vars(sys.modules["random"])["seed"] = seed
        seed(job.seed)
        findings.leave(page, finding, values, wire.TESTER_STAYS)
        os.close(fd)
    findings.report(page, finding, values)


def _peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class _NoModules:
    def find_spec(self, *_: object) -> None:
        return None


def _import_nothing_from(scratch: str) -> None:
    """The sample can write there, and many tests put their own folder on the path."""

    def finder_for(folder: str) -> Any:
        if f"{os.path.realpath(folder)}/".startswith(f"{scratch}/"):
            return _NoModules()
        raise ImportError

    sys.path_hooks.insert(0, finder_for)


def _drive(page: mmap.mmap, sample: "Sample", driver: CodeType, job: StrictJob) -> NoReturn:
    namespace = empty_globals()
    exec(driver, namespace)
    findings.produce(page, namespace["main_apart"](sample, job.tests, **job.options).encode())


def _judge(sample: "Sample", tests: CodeType) -> tuple[findings.Finding, bytes]:
    """Gives the finding and the values seen."""
    seen = watching.Seen(sample.referee.limit_sample)
    namespace = {watching.NAME: seen}
    try:
        if failure := sample.load(namespace):
            return failure, b""
        exec(tests, namespace)
    except BaseException as error:
        sample.give_up_if_in_doubt()
        values = seen.values(error, findings.TESTS_FILE)
        kind, test_line, _, name, message = findings.of_exception(error)
        line = sample.line_of(error)
        kind = wire.RAISED if line and kind == wire.CHECK_FAILED else kind
        return (kind, test_line, line, name, message), values
    return findings.PASSED, b""


class Sample:
    """As the tests and their runner see it."""

    owns = staticmethod(is_a_handle)

    def __init__(self, referee: Referee, helpers: CodeType, job: StrictJob) -> None:
        self.referee, self._helpers, self._job = referee, helpers, job
        self.line_of, self.give_up_if_in_doubt = referee.line_of, referee.give_up_if_in_doubt
        self.has_raised = referee.is_of_the_sample
        self._surroundings: object = None

    def load(self, namespace: dict[str, Any]) -> findings.Finding | None:
        """Starts the program, and readies the tests' `namespace`. Gives any failure to start."""
        names = namespace["__builtins__"] = _Names(vars(builtins))
        self.referee.namespace = namespace
        if self._job.files:
            names["open"] = given_files.guard(self._job.files, self.referee.cannot)
        exec(self._helpers, namespace)
        self._share_surroundings()
        loaded = self.referee.ask("load", tuple(self._streams().items()))
        if not is_a_handle(loaded):
            return _checked(loaded)
        names.sample = self
        self._solution = sys.modules["solution"] = _Solution(loaded, self.referee)
        for name in self._job.asked_for:
            namespace.pop(name, None)
            names.pop(name, None)
        return None

    def value_of(self, name: str) -> Any:
        """For a name that the tests lack. Raises AttributeError if the program does too."""
        value = getattr(self._solution, name)
        if name not in TOOLS_OF_TESTS or name in self._job.asked_for:
            return value
        library, kind = import_module(TOOLS_OF_TESTS[name]), type(value).__name__
        if kind == "module":
            return library
        if value is not getattr(library, name) and kind != "builtin_function_or_method":
            self.referee.cannot(
                f"its tests use {name} without importing it, and the sample has one"
            )
        return getattr(library, name)

    def load_or_end(self, namespace: dict[str, Any]) -> None:
        if failure := self.load(namespace):
            self.referee.end_with(failure)
        sys.modules["__main__"] = sys.modules["solution"]

    def _streams(self) -> dict[str, Any]:
        """Only those that the tests watch, as each use is a call. The tests may replace them."""
        tests, streams = self._job.tests, dict[str, Any]()
        if "capsys" in tests or "stdout" in tests or "stderr" in tests:
            streams["stdout"] = lambda text: sys.stdout.write(text)
            streams["stderr"] = lambda text: sys.stderr.write(text)
        if "stdin" in tests:
            streams["stdin"] = lambda line, n: (sys.stdin.readline if line else sys.stdin.read)(n)
        if _PATCHES_INPUT.search(tests):
            streams["input"] = lambda *prompt: builtins.input(*prompt)
        if _PATCHES_PRINT.search(tests):
            streams["print"] = lambda *args, **keywords: builtins.print(*args, **keywords)
        return streams

    def _share_surroundings(self) -> None:
        tests = self._job.tests
        if self._job.driver or _SURROUNDINGS.search(tests):
            self._send_surroundings()
        if _SURROUNDINGS.search(tests):
            self.referee.before_each_call = self._send_surroundings
        if ".seed(" in tests:
            for module in ("random", "numpy.random") if "numpy" in tests else ("random",):
                self._share_seeds(import_module(module))

    def _send_surroundings(self) -> None:
        now = os.getcwd(), tuple(os.environ.items()), tuple(sys.argv), sys.getrecursionlimit()
        if now != self._surroundings:
            self._surroundings = now
            self.referee.ask("surround", *now)

    def _share_seeds(self, module: Any) -> None:
        real = module.seed

        def seed(*args: Any) -> None:
            real(*args)
            self.referee.ask("seed", module.__name__, *args)

        module.seed = seed


class _Solution(ModuleType):
    """The sample's module. A star imports none of its names, which `_Names` supplies instead."""

    def __init__(self, handle: Any, referee: Referee) -> None:
        super().__init__("solution")
        vars(self).update(__all__=[], __of_the_sample__=(handle, referee))

    def __getattr__(self, name: str) -> Any:
        if name in _OF_ANY_MODULE:
            raise AttributeError(name)
        handle, referee = self.__of_the_sample__
        value = referee.ask("get", handle, name)
        if type(value) is Mirror and name[0].isupper():
            referee.classes_under_test.add(value)
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "__dict__":  # Plain tests set it, to make a module of the sample's names.
            handle, referee = self.__of_the_sample__
            referee.ask("set", handle, name, value)

    def __delattr__(self, name: str) -> None:
        handle, referee = self.__of_the_sample__
        referee.ask("delete", handle, name)

    def __dir__(self) -> list[str]:
        return dir(self.__of_the_sample__[0])


class _Names(dict[str, Any]):
    """The tests' builtins. The sample is asked only for a name that would otherwise be missing."""

    sample: Sample | None = None  # Until its program has started.

    def __missing__(self, name: str) -> Any:
        try:
            value = self.sample.value_of(name)  # type: ignore[union-attr]
        except AttributeError:
            return vars(builtins)[name]
        if callable(value):  # Anything else is a variable, which may change.
            self[name] = value
        return value


def _checked(finding: Any) -> findings.Finding:
    is_sound = type(finding) is tuple and tuple(map(type, finding)) == (int, int, int, str, str)
    if not is_sound or finding[0] not in _FAILURES:
        return (wire.RAISED, 0, 0, "", "it garbled its answer to the tests")
    kind, _, line, name, message = finding
    return (kind, 0, line if 0 <= line < 1 << 31 else 0, name, message)
