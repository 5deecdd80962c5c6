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
from .snapshots import MOST_BYTES, PROGRAM_FILE, Snapshot

# Far below the usual, so that no run gets further here than it would there.
_RECURSION_LIMIT = 200
_MOST_DEPTH = 50  # Of what crosses. The strict judge's own limit is far higher.


def _across_processes(function: Callable[..., object], allows_dicts: bool) -> Callable[..., object]:
    """The strict judge's tests get the same values as ours do, so long as all are plain."""

    def candidate(*arguments: object) -> object:
        given = _require_plain(arguments)
        if not allows_dicts and dict in map(type, given):  # A copy has another layout.
            raise GiveUp
        result = function(*arguments)
        # Each container is sent back, even one that the program has taken out of the arguments.
        _require_plain((result, given))
        # What crosses is a copy. That makes no difference if the program can keep no part of it.
        kept = Snapshot(allows_dicts=False)
        kept.add(function)
        if (list,) in {part[:1] for part in kept.parts if type(part) is tuple}:
            raise GiveUp
        return result

    return candidate


def _require_plain(value: Any) -> list[Any]:
    """Gives the containers in it."""
    containers, size = [], 0
    pending = [(value, 0)]
    while pending:
        value, depth = pending.pop()
        size += sys.getsizeof(value)
        if size > MOST_BYTES or depth > _MOST_DEPTH:
            raise GiveUp
        if type(value) in (list, tuple, dict):
            containers.append(value)
            items = (*value, *value.values()) if type(value) is dict else value
            pending += ((item, depth + 1) for item in items)
        elif type(value) is range or not has_a_fixed_hash(value):
            raise GiveUp
    return containers


def _compiled_tests(source: bytes) -> CodeType:
    tree = ast.parse(source.decode())
    check_safe(tree, {*MODULES, "random"})
    return compile(tree, "<tests>", "exec")


def _compiled_prompt(prompt: bytes) -> CodeType:
    """The strict judge's tests may use its helpers. It may end with a bare signature."""
    try:
        return _compiled_tests(prompt)
    except SyntaxError:
        return _compiled_tests(prompt + b"\n" + b" " * 32 + b"pass")


def _run(program: bytes, tests: bytes, prompt: bytes, strict_entry_point: str) -> None:
    tree = ast.parse(program.decode())
    check_safe(tree, MODULES)
    instrumenter = Instrumenter(tree)
    code = compile(ast.fix_missing_locations(instrumenter.visit(tree)), PROGRAM_FILE, "exec")
    checks, helpers = _compiled_tests(tests), _compiled_prompt(prompt)
    namespace = {"__builtins__": vars(builtins), **instrumenter.helpers()}
    gc.disable()
    gc.freeze()  # So that the one collection finds all of the program's garbage, and no other.
    sys.setrecursionlimit(_RECURSION_LIMIT)
    exec(code, namespace)
    if strict_entry_point:
        candidate = _across_processes(namespace[strict_entry_point], instrumenter.allows_dicts)
        exec(helpers, namespace := {})
        namespace["candidate"] = namespace[strict_entry_point] = candidate
    exec(checks, namespace)


def endless_line(program: bytes, tests: bytes, prompt: bytes, strict_entry_point: bytes) -> int:
    """The line of a loop that never ends; 0 if none is proved."""
    try:
        _run(program, tests, prompt, strict_entry_point.decode())
    except Proved as proof:
        return proof.line
    except BaseException:
        return 0
    return 0
