"""Runs a program and its tests as the sample's judge does: points 4 and 5 of the argument."""

import ast
import builtins
import gc
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from .admitting import MODULES, GiveUp, check_safe, has_a_fixed_hash
from .instrumenting import Instrumenter
from .loops import Proved
from .snapshots import PROGRAM_FILE, Snapshot

_MODULES_OF_TESTS = {*MODULES, "random"}
# Far below the usual, so that no run gets further here than it would there.
_RECURSION_LIMIT = 200
_MOST_DEPTH = 50  # Of what crosses. The strict judge's own limit is far higher.
# In all calls together, since the tests may keep as many copies as there is one object here.
_MOST_BYTES_CROSSING = 1 << 20


def _across_processes(
    function: Callable[..., object], name: str, allows_dicts: bool
) -> Callable[..., object]:
    """The strict judge's tests get the same values as ours do, so long as all are plain."""
    crossing = _Crossing(allows_dicts)

    def candidate(*arguments: object) -> object:
        given = crossing.admit(arguments)
        try:
            result = function(*arguments)
        except StopIteration:  # The tests might go on, past the checks below.
            raise GiveUp from None
        # Each container is sent back, even one that the program has taken out of the arguments.
        crossing.admit((result, given))
        # What crosses is a copy. That makes no difference if the program can keep no part of it.
        kept = Snapshot(allows_dicts=False)
        kept.add(function)
        if (list,) in {part[:1] for part in kept.parts if type(part) is tuple}:
            raise GiveUp
        return result

    candidate.__name__ = candidate.__qualname__ = name
    return candidate


class _Crossing:
    """All that passes between the tests and the program, in either direction."""

    def __init__(self, allows_dicts: bool) -> None:
        # A copy of a dict that has lost a key has another layout.
        self._kinds_of_container = (list, tuple, dict) if allows_dicts else (list, tuple)
        self._bytes = 0

    def admit(self, value: Any) -> list[Any]:
        """Gives the containers in it."""
        containers = []
        pending = [(value, 0)]
        while pending:
            value, depth = pending.pop()
            self._bytes += sys.getsizeof(value)
            if self._bytes > _MOST_BYTES_CROSSING or depth > _MOST_DEPTH:
                raise GiveUp
            if type(value) in self._kinds_of_container:
                containers.append(value)
                items = (*value, *value.values()) if type(value) is dict else value
                pending += ((item, depth + 1) for item in items)
            elif type(value) is range or not has_a_fixed_hash(value):
                raise GiveUp
        return containers


def _parsed(source: str, modules: set[str]) -> ast.Module:
    tree = ast.parse(source)
    check_safe(tree, modules)
    return tree


def _parsed_prompt(prompt: str) -> ast.Module:
    """The strict judge's tests may use its helpers. It may end with a bare signature."""
    try:
        return _parsed(prompt, _MODULES_OF_TESTS)
    except SyntaxError:
        return _parsed(prompt + "\n" + " " * 32 + "pass", _MODULES_OF_TESTS)


def _may_remove_a_key(tree: ast.AST) -> bool:
    """A dict then has a hidden layout, which its iterators can show."""
    nodes = list(ast.walk(tree))
    # `name` is that of an import. A Counter's operators remove keys.
    names = {getattr(one, part, "") for one in nodes for part in ("attr", "name")}
    has_del = any(isinstance(one, ast.Delete) for one in nodes)
    return has_del or not names.isdisjoint(("pop", "popitem", "clear", "Counter"))


def _compiled(tree: ast.Module, instrumenter: Instrumenter, file: str) -> CodeType:
    return compile(ast.fix_missing_locations(instrumenter.visit(tree)), file, "exec")


def _run(program: str, tests: str, prompt: str, strict_entry_point: str) -> None:
    tree = _parsed(program, MODULES)
    trees_of_tests = _parsed(tests, _MODULES_OF_TESTS), _parsed_prompt(prompt)
    allows_dicts = not any(map(_may_remove_a_key, (tree, *trees_of_tests)))
    instrumenter = Instrumenter(tree, allows_dicts, watches_loops=True)
    code = _compiled(tree, instrumenter, PROGRAM_FILE)
    checks, helpers = (
        _compiled(one, Instrumenter(one, allows_dicts, watches_loops=False), "<tests>")
        for one in trees_of_tests
    )
    namespace = {"__builtins__": vars(builtins), **instrumenter.helpers()}
    gc.disable()
    gc.freeze()  # So that the one collection finds all of the program's garbage, and no other.
    sys.setrecursionlimit(_RECURSION_LIMIT)
    exec(code, namespace)
    if strict_entry_point:
        candidate = _across_processes(
            namespace[strict_entry_point], strict_entry_point, allows_dicts
        )
        exec(helpers, namespace := instrumenter.helpers())
        namespace["candidate"] = namespace[strict_entry_point] = candidate
    exec(checks, namespace)


def endless_line(program: str, tests: str, prompt: str, strict_entry_point: str) -> int:
    """The line of a loop that never ends; 0 if none is proved."""
    try:
        _run(program, tests, prompt, strict_entry_point)
    except Proved as proof:
        return proof.line
    except BaseException:
        return 0
    return 0
