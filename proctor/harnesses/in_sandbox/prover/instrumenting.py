"""Adds the prover's checks to a program, and changes no meaning: point 3 of the argument."""

import ast
from collections.abc import Iterator
from typing import Any, cast

from .admitting import GiveUp, checked
from .counters import Sliced, grown, range_of_a_for
from .loops import Entry, Loop

_CONSTANT = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.Tuple, ast.Subscript, ast.Slice)
# What may be done in place, with no need for `checked` to see the old value or the new.
_MAKE_NO_SET_OR_TEXT = (ast.Add, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.LShift, ast.RShift)


class Instrumenter(ast.NodeTransformer):
    """Has each loop call its `Entry`, and each value pass through `checked`."""

    def __init__(self, tree: ast.AST, allows_dicts: bool, *, watches_loops: bool) -> None:
        self._loops: list[Loop] = []
        self._allows_dicts, self._watches_loops = allows_dicts, watches_loops
        nodes = list(ast.walk(tree))
        self._called = {one.func for one in nodes if isinstance(one, ast.Call)}
        self._passing_views = set(filter(_makes_a_view, _passed_on(nodes)))
        annotations = (
            getattr(one, name, None) for one in nodes for name in ("annotation", "returns")
        )
        self._annotations = set(filter(None, annotations))

    def helpers(self) -> dict[str, Any]:
        """The globals that the added code needs."""
        return {
            "__checked": checked,
            "__enter": lambda number: Entry(self._loops[number]),
            "__grown": grown,
            "__imports": None,
            "__range": range_of_a_for,
            "__sliced": Sliced,
        }

    def visit(self, node: ast.AST) -> Any:
        if node in self._annotations:
            return self._annotation(node)
        self._refuse_if_unchecked(node)
        if _is_constant(node):
            return node
        if isinstance(node, ast.While) and self._watches_loops:
            return self._loop(node)
        _let_bounds_grow(node)
        self.generic_visit(node)
        if isinstance(node, ast.Import | ast.ImportFrom):  # Marks the function that holds it.
            return [node, ast.Expr(_name("__imports"))]
        if node in self._passing_views:  # To be an operand it must be read again, and is checked.
            return node
        if isinstance(node, ast.AugAssign) and _may_make_a_set_or_text(node):
            check = ast.Expr(_checking_call(_name(cast(ast.Name, node.target).id)))
            return [check, node, check]
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        makes_a_value = (ast.Name, ast.Call, ast.BinOp, ast.Subscript, ast.Set, ast.SetComp)
        if is_loaded and isinstance(node, (*makes_a_value, ast.FormattedValue)):
            return _checking(node)
        return node

    def _annotation(self, node: ast.AST) -> ast.AST:
        """It is left as it is, so it must be able to do nothing."""
        inert = (ast.Name, ast.Subscript, ast.Tuple, ast.List, ast.Constant, ast.Load)
        if not all(isinstance(one, inert) for one in ast.walk(node)):
            raise GiveUp
        return node

    def _refuse_if_unchecked(self, node: ast.AST) -> None:
        """Given to `map`, a method, `str` or `set` makes values that `checked` never sees."""
        match node:
            case ast.Name(id="str" | "set") | ast.Attribute() if node not in self._called:
                if not (isinstance(node, ast.Attribute) and node.attr in ("pi", "e", "inf")):
                    raise GiveUp
            case ast.AugAssign(target=ast.Subscript()) if _may_make_a_set_or_text(node):
                raise GiveUp

    def _loop(self, node: ast.While) -> list[ast.stmt]:
        number = len(self._loops)
        self._loops.append(Loop(node, self._allows_dicts))
        self.generic_visit(node)
        entry, steps = f"__entry_{number}", f"__steps_{number}"
        swaps = "".join(
            f" if {name!r} in {steps}: {name} = __grown({name}, {steps}[{name!r}])\n"
            for name in self._loops[number].assigned
        )
        head = f"if {steps} := {entry}.turn():\n{swaps} {entry}.begin_round()"
        node.body[:0] = ast.parse(head).body
        return [*ast.parse(f"{entry} = __enter({number})").body, node]


def _may_make_a_set_or_text(node: ast.AugAssign) -> bool:
    by_a_number = isinstance(node.value, ast.Constant) and type(node.value.value) in (int, float)
    return not (by_a_number or isinstance(node.op, _MAKE_NO_SET_OR_TEXT))


def _passed_on(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """The values that are iterated over, compared, or given to a function."""
    for node in nodes:
        match node:
            case ast.For(iter=value) | ast.comprehension(iter=value):
                yield value
            case ast.Compare(comparators=values) | ast.Call(args=values):
                yield from values


def _makes_a_view(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("keys", "items")


def _let_bounds_grow(node: ast.AST) -> None:
    match node:
        case ast.Subscript(slice=ast.Slice()):
            node.value = ast.Call(_name("__sliced"), [node.value], [])
        case ast.For(iter=ast.Call(func=ast.Name(id="range"), args=[_, _], keywords=[]) as call):
            if not any(isinstance(one, ast.Starred) for one in call.args):
                call.func, call.args = _name("__range"), [call.func, *call.args]


def _is_constant(node: ast.AST) -> bool:
    inner = (one for one in ast.iter_child_nodes(node) if isinstance(one, ast.expr))
    return isinstance(node, _CONSTANT) and all(map(_is_constant, inner))


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _checking(node: Any) -> ast.expr:
    if isinstance(node, ast.FormattedValue):
        return ast.FormattedValue(_checking_call(ast.JoinedStr([node])), -1, None)
    return _checking_call(node)


def _checking_call(node: ast.expr) -> ast.expr:
    return ast.Call(_name("__checked"), [node], [])
