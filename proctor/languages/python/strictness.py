"""What the strict judge needs to know of a task's tests, and whether it can take them at all.

Only the task decides this, so a sample has no say in it.
"""

import ast
import builtins
import re
import sys
from typing import NamedTuple

from proctor.languages.python import preludes, prompts
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model import Task
from proctor.model.tests import Asserts, RunToEnd
from proctor.sandbox.jobs import TOOLS_OF_TESTS
from proctor.sizes import cached_by_size

# Another library's objects could be neither copied nor compared.
_LIBRARIES = {"solution", "pytest", "numpy", "scipy", "mock", "parameterized"}
# By these, tests would run the sample's code themselves, or look for its effects in their process.
_MODULES_APART = {
    *("asyncio", "concurrent", "multiprocessing", "subprocess", "threading", "ctypes", "xml"),
    *("importlib", "imp", "runpy", "pkgutil", "doctest", "inspect", "dis", "code"),
    *("pickle", "marshal", "shelve", "gc", "weakref", "tracemalloc", "logging", "warnings"),
}
_NAMES_APART = {"eval", "exec", "compile", "capfd", "capfdbinary", "caplog", "recwarn"}
_ATTRIBUTES_APART = {
    *("warns", "deprecated_call", "assertWarns", "assertWarnsRegex", "assertLogs", "assertNoLogs"),
    *(
        "asdict",
        "astuple",
        "FunctionType",
        "getrefcount",
        "settrace",
        "setprofile",
        "IsolatedAsyncioTestCase",
    ),
}
_TEXT_APART = re.compile(
    r"""['"/]solution\.py\b|\bglobals\(\)(?:\[|\.get)|['"] in (?:globals|dir)\(\)"""
    r"|\basync def\b|\bas(?:dict|tuple)\(|\bast\.parse\b|allow_pickle"
    r"|\bis_dataclass\b|__dataclass_\w+|(?<=assert )os\.(?:environ|getenv|getcwd)"
)
_PATCH = re.compile(
    r"""\b(?:patch(?:\.\w+)?|monkeypatch\.setattr)\(\s*+(['"]?)([\w.]+)\1(?:,\s*+['"](\w+)['"])?"""
    r"|^[ \t]*+()(\w+\.\w+)() *=(?!=)",
    re.MULTILINE,
)
_LOOKS_FOR_FILES = re.compile(
    r"\b(r?glob|iglob|listdir|scandir|iterdir|os\.walk)\(|\b(?:if|skip\w*+)\b.*\b(exists|is_?file)\("
)
_EXACT_TYPE = re.compile(r"\btype\(.{1,200}?\) *(?:is|==|,) *(\w+)")
# What the sample's process is told of, when the tests patch it.
_PATCHABLE = re.compile(
    r"(?:solution|__main__)\b|builtins\.(?:input|print)$|sys\.(?:std(?:in|out|err)|argv)\b|os\.environ"
)
# Tests often leave these to the answer's imports, where the answer could put its own.
_USUAL_MODULES = """
    math cmath re json os sys random itertools collections functools string time io
    heapq bisect copy operator statistics decimal fractions
"""
_USUAL_IMPORTS = {
    **{name: f"import {name}" for name in (*_USUAL_MODULES.split(), "numpy", "pytest", "unittest")},
    "np": "import numpy as np",
    "isclose": "from math import isclose",
    "deepcopy": "from copy import deepcopy",
    "approx": "from pytest import approx",
}


class Strictly(NamedTuple):
    why_not: str  # Empty if the strict judge can take the task.
    helpers: str = ""  # Code that the tester runs before the tests.
    asked_for: tuple[str, ...] = ()  # The names that are the sample's even if the tests have them.
    for_the_sample: str = ""  # Code that its process runs first.


@cached_by_size(32 << 20, lambda task: 2 * task.size)
def plan_for(task: Task) -> Strictly:
    # Under the standard judge, the sample then sees the tests' names.
    shares_names = isinstance(task.tests, RunToEnd | Asserts)
    tests, prompt = task.tests.source, prompts.code_of(task)
    try:
        facts = Facts(tests)
    except Unreadable:  # They fail under either judge, and say why.
        return Strictly("")
    if why_not := _why_not_with_files(task, facts, shares_names):
        return Strictly(why_not)
    of_the_prompt = prompt.defines - prompt.unfinished if prompt else set()
    lacked = facts.free - of_the_prompt
    imports = _imports_for(task, facts, lacked)
    canonical = prompts.code_in(task.solution)
    asked_for = {
        *({task.entry_point} - (lacked & TOOLS_OF_TESTS.keys())),  # It may be only a guess.
        *(lacked if len(lacked) == 1 and not facts.of_solution else ()),
        *(name for name in task.tests.names_needed if hasattr(builtins, name)),
        *(prompt.unfinished if prompt else ()),
        *((canonical.functions & facts.used) - of_the_prompt if canonical else ()),
    }
    prelude = preludes.code_of(task.prelude, tests) if task.prelude else ""
    helpers = [prompt.whole if prompt else "", *filter(None, (prelude, *imports.values()))]
    classes = _data_classes(tests) if shares_names and ast.ClassDef in facts.kinds else ""
    twice = re.findall(r"^class (\w+)", f"{helpers[0]}\n{classes}", re.MULTILINE)
    if exact := set(twice) & set(_EXACT_TYPE.findall(tests)):
        return Strictly(f"its tests want the very class {min(exact)}, of which each side has one")
    names = tuple(sorted(asked_for - imports.keys() - {""}))
    return Strictly("", "\n".join(helpers), names, classes)


def _why_not_with_files(task: Task, facts: Facts, shares_names: bool) -> str:
    """The tests run the task's modules too."""
    modules = {path: text for path, text in task.files if path.endswith(".py")}
    own = {path.removesuffix(".py").partition("/")[0] for path in modules}
    if len(modules) < len(task.files) and "numpy" in facts.modules:
        return "numpy might read a file of the task that the sample has changed"
    if task.files and (found := _LOOKS_FOR_FILES.search(task.tests.source)):
        return f"its tests use {found[1] or found[2]}, and the sample could remove the task's files"
    for path, text in modules.items() if own & facts.modules else ():
        try:
            of_module = Facts(text)
        except Unreadable:
            continue
        if ast.ClassDef in of_module.kinds and "test" not in path:
            return f"its tests and the sample would each have their own classes of {path}"
        if why_not := _why_not(of_module, text, own, shares_names=False):
            return why_not
    return _why_not(facts, task.tests.source, own, shares_names)


def _why_not(facts: Facts, tests: str, own_modules: set[str], shares_names: bool) -> str:
    foreign = facts.modules - sys.stdlib_module_names - _LIBRARIES - own_modules - {""}
    used = {
        *foreign,
        *facts.modules & _MODULES_APART,
        *(facts.used & _NAMES_APART) - facts.builtins_under_test - _defined(facts),
        *{name for _, name in facts.attributes} & _ATTRIBUTES_APART,
        *(found[0] for found in _TEXT_APART.finditer(tests)),
    }
    if used:
        return f"its tests use {min(used)}, which needs the sample in their own process"
    for found in _PATCH.finditer(tests):
        target = ".".join(filter(None, (found[2], found[3], found[5])))
        is_of_a_module = (
            found[1] or target.partition(".")[0] in facts.module_names - facts.of_solution
        )
        if is_of_a_module and not _PATCHABLE.match(target):
            return f"its tests patch {target}, which the sample's process would not see"
    idle = [
        one.name for one in facts.definitions if one.is_a_function and one.name not in facts.used
    ]
    if shares_names and idle and "globals" not in facts.used:
        return f"its tests define {idle[0]} for the sample to call"
    return ""


def _defined(facts: Facts) -> set[str]:
    return {one.name for one in facts.definitions} | facts.of_solution


def _imports_for(task: Task, facts: Facts, lacked: set[str]) -> dict[str, str]:
    """By name, for those that the tests lack and that are no part of the task."""
    imports = {name: _USUAL_IMPORTS[name] for name in lacked & _USUAL_IMPORTS.keys()}
    if canonical := prompts.code_in(task.solution):
        imports = {name: one for name, one in imports.items() if name not in canonical.functions}
        imports |= {name: canonical.imports[name] for name in lacked & canonical.imports.keys()}
    owners = {owner for owner, _ in facts.attributes}
    is_all_there_is = lacked <= imports.keys() and not facts.of_solution
    return {
        name: statement
        for name, statement in sorted(imports.items())
        if name in owners or (statement.startswith("from") and not is_all_there_is)
    }


def _data_classes(tests: str) -> str:
    """Those with no method of their own, such as a list's node, which a sample may have to make."""
    found = [
        ast.unparse(one)
        for one in statements_of(tests)
        if isinstance(one, ast.ClassDef)
        and not (one.bases or one.decorator_list)
        and all(getattr(member, "name", "") in ("__init__", "__repr__") for member in one.body)
    ]
    return "\n".join(["from __future__ import annotations", *found, ""]) if found else ""
