"""What a Python test defines, uses and checks, gathered in one pass over its syntax tree."""

import ast
import builtins
import re
from collections import defaultdict
from typing import NamedTuple

from proctor.languages.python.syntax import statements_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OF_EVERY_MODULE = ("__file__", "__builtins__", "__annotations__", "__class__")
_BUILTINS = frozenset([*vars(builtins), *_OF_EVERY_MODULE])
_MAY_FAIL = re.compile(r"(?i)assert|raise|exit|quit|fail|abort|expect|exec")


class Definition(NamedTuple):
    """A function or class at the top level."""

    name: str
    asserts: bool
    parameters: list[str]  # Those that can be given by position.
    takes_one_argument: bool
    runs_when_called: bool  # A coroutine or a generator does not.
    is_a_function: bool = True


class Facts:
    """Raises Unreadable."""

    def __init__(self, test: str) -> None:
        self.definitions: list[Definition] = []
        self.used: set[str] = set()
        self.bound: set[str] = set()
        self.bound_at_top_level: set[str] = set()
        self.modules: set[str] = set()
        self.module_names: set[str] = set()  # As the test refers to them.
        self.attributes: set[tuple[str, str]] = set()  # The name before the dot, if any, and after.
        self.builtins_under_test: set[str] = set()
        self._imported_from_solution: set[str] = set()
        self.names_for_solution = {"solution"}
        self.last_future_line = 0
        # The kinds of node in the whole test, and outside its definitions.
        self.kinds: set[type[ast.AST]] = set()
        self.top_level_kinds: set[type[ast.AST]] = set()
        # Names that are called, or whose attributes are used.
        self.objects: set[str] = set()
        # Names that are not simply called, for a result that is treated as plain data.
        self.not_plain_functions: set[str] = set()
        # For each function: the names that keep its results, and those that they are compared with.
        self.results_kept_as: defaultdict[str, set[str]] = defaultdict(set)
        self.results_compared_with: defaultdict[str, set[str]] = defaultdict(set)
        self._may_fail = bool(_MAY_FAIL.search(test))
        self.add(test)

    @property
    def free(self) -> set[str]:
        """The names that something else has to define."""
        return (self.used - self.bound - _BUILTINS) | self.builtins_under_test

    @property
    def of_solution(self) -> set[str]:
        """The names that it takes from the sample, as the module `solution`."""
        if "solution" not in self.modules:
            return set()
        used = {name for owner, name in self.attributes if owner in self.names_for_solution}
        return (used | self._imported_from_solution) - {"*"}

    @property
    def compares_and_never_asserts(self) -> bool:
        return ast.Compare in self.kinds and not self._may_fail

    def add(self, code: str) -> None:
        for statement in statements_of(code):
            kinds, bound = self._walk(statement)
            self.kinds |= kinds
            self.bound |= bound
            if isinstance(statement, _DEFINITIONS):
                self.definitions.append(_definition(statement, asserts=ast.Assert in kinds))
            else:
                self.top_level_kinds |= kinds
                self.bound_at_top_level |= bound
            if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
                self.last_future_line = statement.end_lineno or 0

    def _walk(self, statement: ast.stmt) -> tuple[set[type[ast.AST]], set[str]]:
        """Returns the kinds of node in the statement, and the names that it binds."""
        kinds, bound = set[type[ast.AST]](), set[str]()
        waiting: list[tuple[ast.AST, ast.AST, ast.AST]] = [(statement, statement, statement)]
        while waiting:
            node, parent, grandparent = waiting.pop()
            kinds.add(type(node))
            if isinstance(node, ast.Constant):
                continue
            if isinstance(node, ast.Name):
                (self.used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
                self._note_use(node, parent, grandparent)
                continue
            if name := _name_bound_by(node):
                bound.add(name)
            self._note(node)
            waiting += [(child, node, parent) for child in ast.iter_child_nodes(node)]
        return kinds, bound

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Attribute(value=value, attr=attribute):
                self.attributes.add((value.id if isinstance(value, ast.Name) else "", attribute))
            case ast.Import(names=aliases):
                self.modules |= {alias.name.partition(".")[0] for alias in aliases}
                renamed = (one.asname for one in aliases if one.name == "solution")
                self.names_for_solution.update(filter(None, renamed))
            case ast.ImportFrom(module=module, names=aliases):
                self.modules.add((module or "").partition(".")[0])
                if module == "solution":
                    self._imported_from_solution |= {alias.name for alias in aliases}
            case ast.alias(name=name, asname=alias):
                self.module_names.add(alias or name)
            # Nobody asserts `pow(2, 3) == 8` of Python's own `pow`, so the sample is to define one.
            case ast.Assert(test=ast.Compare(left=ast.Call(func=ast.Name(id=name))) as comparison):
                if name in _BUILTINS and _names_in(comparison) <= _BUILTINS:
                    self.builtins_under_test.add(name)

    def _note_use(self, name: ast.Name, parent: ast.AST, grandparent: ast.AST) -> None:
        if _is_used_as_object(name, parent):
            self.objects.add(name.id)
        match parent:
            case ast.Call(func=function) if function is name:
                self._note_call(name.id, parent, grandparent)
            case ast.Call(func=ast.Name(id="check")):
                pass
            case _:
                self.not_plain_functions.add(name.id)

    def _note_call(self, function: str, call: ast.AST, parent: ast.AST) -> None:
        if _is_used_as_object(call, parent):
            self.not_plain_functions.add(function)
        if isinstance(parent, ast.Assign):
            targets = (one.id for one in parent.targets if isinstance(one, ast.Name))
            self.results_kept_as[function].update(targets)
        # A capital may mark a class, unless what it gives is compared with something else.
        if function[0].isupper():
            if isinstance(parent, ast.Compare) and parent.left is call:
                self.results_compared_with[function].update(*map(_names_in, parent.comparators))
            else:
                self.not_plain_functions.add(function)


def _is_used_as_object(node: ast.AST, parent: ast.AST) -> bool:
    is_called = isinstance(parent, ast.Call) and parent.func is node
    return is_called or isinstance(parent, ast.Attribute)


def _names_in(tree: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def _name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return getattr(node, "name", None) or getattr(node, "arg", None)


def _definition(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, *, asserts: bool
) -> Definition:
    if isinstance(node, ast.ClassDef):
        return Definition(
            node.name,
            asserts,
            [],
            takes_one_argument=True,
            runs_when_called=True,
            is_a_function=False,
        )
    given = node.args
    parameters = [one.arg for one in (*given.posonlyargs, *given.args)]
    has_room = bool(parameters or given.vararg)
    needs_more = len(parameters) - len(given.defaults) > 1 or None in given.kw_defaults
    runs = isinstance(node, ast.FunctionDef) and not _yields(node)
    # A decorator can make anything of it.
    is_decorated = bool(node.decorator_list)
    takes_one = has_room and not needs_more
    return Definition(
        node.name, asserts, parameters, takes_one or is_decorated, runs or is_decorated
    )


def _yields(function: ast.FunctionDef) -> bool:
    waiting: list[ast.AST] = list(function.body)
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.Assert)):
            waiting += ast.iter_child_nodes(node)
    return False
