"""Samples that bring their own tests: code, or stdin and stdout cases."""

import ast
import builtins
import warnings
from functools import lru_cache
from typing import Any, NamedTuple

from proctor.errors import shown
from proctor.grading.scripts import Case
from proctor.languages import LANGUAGES, language_named
from proctor.languages.brackets import end_of_main
from proctor.languages.toolchains import TOOLCHAINS
from proctor.model import Extraction, Program, Sample, Task
from proctor.samples import markdown
from proctor.samples.extraction import extract
from proctor.samples.shapes import BadRow

MAX_CASES = 1000
_TEST_RUNNERS = ("unittest.main", "pytest.main")


class OwnSample(NamedTuple):
    task: Task
    program: Program
    fields: dict[str, Any]
    cases: list[Case]


def brings_tests(row: object) -> bool:
    return isinstance(row, dict) and "code" in row and bool(row.keys() & {"test", "cases"})


def read_sample(row: Any, mode: Extraction) -> OwnSample:
    """Raises BadRow."""
    if not brings_tests(row) or (row.get("test") is None) == (row.get("cases") is None):
        raise BadRow('it needs "code", and either "test" or "cases".')
    code, test, entry_point = (_text(row, name) for name in ("code", "test", "entry_point"))
    language = language_named(_text(row, "language") or "python")
    if language is None:
        raise BadRow(f"there is no language {shown(row['language'])}. Use {', '.join(LANGUAGES)}.")
    cases = [] if row.get("cases") is None else _cases(row["cases"])
    if not cases and not test.strip():
        raise BadRow('its "test" is empty, so any code would pass.')
    if language == "python" and not cases:
        test, entry_point = _python_tests(test, entry_point)
    elif not cases:
        test = test.strip().removeprefix("<?php").removesuffix("?>")
        if TOOLCHAINS[language].closing_braces and end_of_main(test, language) is None:
            raise BadRow(f'in {language}, "test" must hold the main function, which runs it.')
    task = Task("its own tests", "", test, entry_point, language, own_tests=True)
    fields = {name: value for name, value in row.items() if name not in ("test", "cases")}
    return OwnSample(task, _program(code, task, mode), fields, cases)


def _text(row: dict[str, Any], name: str) -> str:
    value = row.get(name)
    if not isinstance(value, str | None):
        raise BadRow(f'its "{name}" should be text, not {shown(value)}.')
    return value or ""


def _cases(given: object) -> list[Case]:
    if not isinstance(given, list) or not 0 < len(given) <= MAX_CASES:
        raise BadRow(f'its "cases" should be a list of 1 to {MAX_CASES:,} objects.')
    for number, case in enumerate(given, 1):
        if not isinstance(case, dict) or case.get("stdout") is None or case.keys() - Case._fields:
            raise BadRow(f'its case {number} should have "stdin" and "stdout", and nothing else.')
    return [Case(_text(case, "stdin"), _text(case, "stdout")) for case in given]


def _program(code: str, task: Task, mode: Extraction) -> Program:
    given = Program(code if code.strip() else "", follows_prompt=False)
    if mode in (Extraction.NONE, Extraction.BASE) or not markdown.may_have_parts(code):
        return given
    if task.language == "python" and task.entry_point and task.test:
        return extract(Sample(0, code, {}, whole=True), task, mode)[0]
    reply = markdown.read_reply(code)
    blocks = [block for block in reply.blocks if block.code.strip()]
    named = [block.code for block in blocks if language_named(block.language) == task.language]
    found = named or [block.code for block in blocks if not block.language] or [reply.prose.strip()]
    if mode is Extraction.CHAT:
        return Program(found[-1], follows_prompt=False, extracted=True)
    return given._replace(fallback=found[-1])


@lru_cache(maxsize=64)
def _python_tests(test: str, entry_point: str) -> tuple[str, str]:
    """The tests as they will run, and the one function of the sample that they call, if it is so.

    Only the tests decide this, so a sample has no say in which judge it meets.
    """
    if entry_point and not entry_point.isidentifier():
        raise BadRow(f'its "entry_point" should be the name of a function: {shown(entry_point)}.')
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(test)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadRow(f'its "test" does not parse: {error}.') from None
    nodes = list(ast.walk(tree))
    used = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
    defined = {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    if "check" in defined - used and entry_point:
        return f"{test}\ncheck({entry_point})", entry_point
    idle = [name for name in defined - used if name == "check" or name.lower().startswith("test")]
    if (idle and "globals" not in used) or any(runner in test for runner in _TEST_RUNNERS):
        raise BadRow(
            'its "test" must run its checks itself, with no test runner. Call each test function '
            'at its end; or, for a `check(candidate)`, give "entry_point".'
        )
    if "__name__" in used:
        # A sample's own main block must stay idle, so this is set only after the sample has run.
        test = f"__name__ = '__main__'; exec(compile({test!r}, '<tests>', 'exec'))"
    return test, entry_point or _only_function(nodes, used)


def _only_function(nodes: list[ast.AST], used: set[str]) -> str:
    bound = set(vars(builtins))
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        else:
            bound.add(getattr(node, "name", None) or getattr(node, "arg", None) or "")
    free = used - bound
    # A capital is the mark of a class, whose objects cannot cross to the strict judge's tests.
    if len(free) != 1 or (name := free.pop())[0].isupper():
        return ""
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    as_function = [call.func for call in calls]
    as_function += [a for c in calls if getattr(c.func, "id", "") == "check" for a in c.args]
    uses = [node for node in nodes if getattr(node, "id", None) == name]
    return name if set(uses) <= set(as_function) else ""
