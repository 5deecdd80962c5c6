"""What a sample's own Python tests are: whether they check anything, and which judge suits them.

Only the tests decide this, so a sample has no say in which judge it meets.
"""

import ast
import builtins
import re
import warnings
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from random import Random
from typing import NamedTuple

from proctor.errors import shown
from proctor.samples.replies import BadRow

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TEST_RUNNERS = re.compile(r"\bTestCase\s*\)\s*:|\b(?:unittest|pytest)\.main\b")
_MAY_FAIL = re.compile(r"(?i)assert|raise|exit|quit|fail|abort|expect|exec")
_ENTRY_POINT = re.compile(r"[^\W\d]\w*(?:(?:\(\))?\.\w+)?")
# Tests that import anything else may well expect objects, or output, that cannot cross to them.
_PLAIN_MODULES = {
    *("__future__", "math", "cmath", "random", "copy", "string", "itertools", "functools"),
    *("operator", "typing", "json", "fractions", "decimal"),
}
_PLAIN_TYPES = (int, float, complex, str, bytearray, list, dict, set, Fraction, Decimal, Random)
_PLAIN_ATTRIBUTES = {name for kind in _PLAIN_TYPES for name in dir(kind)} | {"args"}


class Prepared(NamedTuple):
    test: str  # As it will run.
    needs: tuple[str, ...]  # The names that the sample has to define, the entry point first.
    suits_strict_judge: bool


@lru_cache(maxsize=64)
def prepared(test: str, entry_point: str) -> Prepared:
    if entry_point and not _ENTRY_POINT.fullmatch(entry_point):
        raise BadRow(f'its "entry_point" should be the name of a function: {shown(entry_point)}.')
    tree = _parsed(test)
    if entry_point and "check" in {getattr(one, "name", "") for one in tree.body} - _used(tree):
        test = f"{test}\ncheck({entry_point})"
        tree = _parsed(test)
    if _checks_nothing(tree) or _TEST_RUNNERS.search(test):
        raise BadRow(
            'its "test" must run its checks itself, with no test runner. Call each test function '
            'at its end; or, for a `check(candidate)`, give "entry_point".'
        )
    if not _MAY_FAIL.search(test) and any(isinstance(n, ast.Compare) for n in ast.walk(tree)):
        raise BadRow('its "test" compares and never asserts, so wrong code would pass.')
    free = _used(tree) - _bound(tree) | _builtins_under_test(tree)
    # A sample's own main block must stay idle, so the name is set only after the sample has run.
    start = ["__name__ = '__main__'"] if "__name__" in _used(tree) else []
    start += ["import math"] if "math" in free - {entry_point} else []  # MBPP's tests assume it.
    futures = [one.end_lineno or 0 for one in tree.body if _imports(one) == {"__future__"}]
    lines = test.split("\n")
    lines[max(futures, default=0) : max(futures, default=0)] = start
    entry = entry_point.partition(".")[0].removesuffix("()")
    needs = (*[entry] * bool(entry), *sorted(free - {"math", entry}))
    suits = len(needs) == 1 and "." not in entry_point and _is_plain(tree)
    return Prepared("\n".join(lines), needs, suits and _only_calls(tree, *needs))


def _parsed(test: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(test)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BadRow(f'its "test" does not parse: {error}.') from None


def _used(tree: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _bound(tree: ast.AST) -> set[str]:
    bound = set(vars(builtins))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        else:
            bound.add(getattr(node, "name", None) or getattr(node, "arg", None) or "")
    return bound


def _builtins_under_test(tree: ast.Module) -> set[str]:
    """Nobody asserts `pow(2, 3) == 8` of Python's own `pow`, so the sample is to define one."""
    return {
        node.test.left.func.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Assert)
        and isinstance(node.test, ast.Compare)
        and isinstance(node.test.left, ast.Call)
        and isinstance(node.test.left.func, ast.Name)
        and _used(node.test) <= vars(builtins).keys()
    }


def _imports(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Import):
        return {alias.name.partition(".")[0] for alias in node.names}
    return {(node.module or "").partition(".")[0]} if isinstance(node, ast.ImportFrom) else set()


def _checks_nothing(tree: ast.Module) -> bool:
    """Or leaves out some of its checks, in a function that nothing calls."""
    used = _used(tree)
    for one in tree.body:
        if isinstance(one, _DEFINITIONS) and not used & {one.name, "globals"}:
            asserts = any(isinstance(node, ast.Assert) for node in ast.walk(one))
            if one.name == "check" or one.name.lower().startswith("test"):
                return True
            if asserts and not _has_loose(tree, ast.Assert) and "check" not in used:
                return True
    return not _has_loose(tree, ast.Assert, ast.Call, ast.Raise)


def _has_loose(tree: ast.Module, *kinds: type) -> bool:
    """Outside its definitions."""
    loose = (one for one in tree.body if not isinstance(one, _DEFINITIONS))
    return any(isinstance(node, kinds) for one in loose for node in ast.walk(one))


def _is_plain(tree: ast.Module) -> bool:
    """Whether the tests need no objects from the sample, and lend it nothing of their own."""
    nodes = list(ast.walk(tree))
    modules = {"math", *(node.asname or node.name for node in nodes if isinstance(node, ast.alias))}
    for node in nodes:
        if _imports(node) - _PLAIN_MODULES or isinstance(node, ast.ClassDef):
            return False
        if isinstance(node, ast.Attribute):
            of_a_module = getattr(node.value, "id", "") in modules
            if node.attr == "seed" or not (of_a_module or node.attr in _PLAIN_ATTRIBUTES):
                return False
    # A function that the tests define and never use is there for the sample to call.
    return {one.name for one in tree.body if isinstance(one, _DEFINITIONS)} <= _used(tree)


def _only_calls(tree: ast.Module, name: str) -> bool:
    """Whether the tests do nothing but call it, and treat what it gives as plain data."""
    nodes = list(ast.walk(tree))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    checks = [one for one in tree.body if isinstance(one, ast.FunctionDef) and one.name == "check"]
    aliases = {name, *(argument.arg for one in checks for argument in one.args.args[:1])}

    def is_object(node: ast.AST) -> bool:
        parent = parents[node]
        return isinstance(parent, ast.Attribute) or getattr(parent, "func", None) is node

    objects = {node.id for node in nodes if isinstance(node, ast.Name) and is_object(node)}
    for node in nodes:
        if not (isinstance(node, ast.Name) and node.id in aliases):
            continue
        call = parents[node]
        if not isinstance(call, ast.Call):
            return False
        if call.func is not node:
            if getattr(call.func, "id", "") != "check":
                return False
            continue
        kept_as = {getattr(target, "id", "") for target in getattr(parents[call], "targets", ())}
        if is_object(call) or kept_as & objects:
            return False
        # A capital may mark a class, unless what it gives is compared with something else.
        comparison = parents[call]
        if node.id[0].isupper() and not (
            isinstance(comparison, ast.Compare)
            and comparison.left is call
            and not any(name in _used(other) for other in comparison.comparators)
        ):
            return False
    return True
