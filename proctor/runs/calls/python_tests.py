"""What a sample's own Python tests are: whether they check anything, and which judge suits them.

Only the tests decide this, so a sample has no say in which judge it meets.
"""

import ast
import builtins
import re
import warnings
from functools import lru_cache

from proctor.errors import shown
from proctor.samples.shapes import BadRow

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TEST_RUNNERS = re.compile(r"\bTestCase\s*\)\s*:|\b(?:unittest|pytest)\.main\b")
_ENTRY_POINT = re.compile(r"[^\W\d]\w*(?:(?:\(\))?\.\w+)?")
# Tests that import anything else may well expect objects, or output, that cannot cross to them.
_PLAIN_MODULES = {
    *("__future__", "math", "cmath", "random", "copy", "string", "itertools", "functools"),
    *("operator", "typing", "json", "fractions", "decimal", "numpy"),
}


@lru_cache(maxsize=64)
def prepared(test: str, entry_point: str) -> tuple[str, str]:
    """The tests as they will run; and the function that they call, if the strict judge suits."""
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
    free = _used(tree) - _bound(tree)
    # A sample's own main block must stay idle, so the name is set only after the sample has run.
    start = ["__name__ = '__main__'"] if "__name__" in _used(tree) else []
    start += ["import math"] if "math" in free - {entry_point} else []  # MBPP's tests assume it.
    futures = [one.end_lineno or 0 for one in tree.body if _imports(one) == {"__future__"}]
    lines = test.split("\n")
    lines[max(futures, default=0) : max(futures, default=0)] = start
    names = free - {"math"} | {entry_point.partition(".")[0].removesuffix("()")} - {""}
    suits = len(names) == 1 and "." not in entry_point and _only_calls(tree, *names)
    return "\n".join(lines), names.pop() if suits else ""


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


def _only_calls(tree: ast.Module, name: str) -> bool:
    """Whether the tests do nothing but call it, and treat what it gives as plain data."""
    nodes = list(ast.walk(tree))
    if any(_imports(node) - _PLAIN_MODULES for node in nodes):
        return False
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
