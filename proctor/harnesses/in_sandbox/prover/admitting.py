"""The code and the values that the prover takes on: points 1 and 2 of its argument."""

import ast
import builtins
import math
from typing import Any

PURE_BUILTINS = {
    *("abs", "all", "any", "bin", "bool", "chr", "dict", "divmod", "enumerate", "filter", "float"),
    *("hex", "int", "isinstance", "iter", "len", "list", "map", "max", "min", "next", "oct", "ord"),
    *("pow", "print", "range", "reversed", "round", "set", "sorted", "str", "sum", "tuple", "zip"),
    *("AssertionError", "Exception", "IndexError", "TypeError", "ValueError"),
}
MODULES = {"math", "typing", "collections", "itertools", "heapq", "bisect", "string", "copy"}
_MEMBERS = {
    *(name for one in (math, int, float, str, list, dict, set) for name in dir(one)),
    *(
        "List",
        "Tuple",
        "Dict",
        "Set",
        "Optional",
        "Union",
        "Any",
        "Counter",
        "defaultdict",
        "deque",
    ),
    *("permutations", "combinations", "heappush", "heappop", "deepcopy", "ascii_lowercase"),
    *("random", "randint", "choice", "shuffle", "uniform"),
} - {
    *("format", "format_map"),  # They can follow any attribute.
    *("add", "update", "symmetric_difference_update"),  # They fill a set out of `checked`'s sight.
    "intersection_update",
}
# All other syntax is refused, and so is whatever a later Python adds.
_PLAIN_SYNTAX = (
    *(ast.Module, ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete, ast.Pass),
    *(ast.If, ast.For, ast.While, ast.Break, ast.Continue, ast.Return, ast.Raise, ast.Assert),
    *(ast.Constant, ast.JoinedStr, ast.FormattedValue, ast.List, ast.Tuple, ast.Dict),
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.NamedExpr, ast.Subscript, ast.Slice),
    *(ast.Call, ast.keyword, ast.Starred, ast.Lambda, ast.arguments, ast.Yield, ast.YieldFrom),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
    *(ast.expr_context, ast.boolop, ast.operator, ast.unaryop, ast.cmpop),
)
# Their operators build a set, and may empty it again of what shaped its order.
_VIEWS = (type({0: 0}.keys()), type({0: 0}.items()))
SCALARS = (type(None), bool, int, str, range)


class GiveUp(BaseException):
    pass


def check_safe(tree: ast.AST, modules: set[str]) -> None:
    searched: set[ast.expr] = set()  # The walk meets a comparison before its parts.
    for node in ast.walk(tree):
        match node:
            case ast.Set():
                is_safe = node in searched
            case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                is_builtin = hasattr(builtins, name) and name not in PURE_BUILTINS
                is_safe = not (is_builtin or name.startswith("__"))
            case ast.Attribute(attr=name, ctx=context):
                is_safe = _is_member(name) and isinstance(context, ast.Load)
            case ast.Import(names=aliases):
                is_safe = all(alias.name in modules for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases):
                is_safe = module in modules and all(_is_member(alias.name) for alias in aliases)
            case ast.alias(asname=name):
                is_safe = not (name or "").startswith("__")
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                is_safe = not any(name.startswith("__") for name in names)
            case ast.Compare(ops=operators, comparators=others):
                is_safe = all(map(_compares_no_addresses, operators, others))
                if isinstance(operators[-1], ast.In | ast.NotIn):
                    searched.add(others[-1])
            case ast.comprehension(is_async=is_async):
                is_safe = not is_async
            case _:
                is_safe = isinstance(node, _PLAIN_SYNTAX)
        if not is_safe:
            raise GiveUp


def _compares_no_addresses(operator: ast.cmpop, other: ast.expr) -> bool:
    is_singleton = isinstance(other, ast.Constant) and type(other.value) in (type(None), bool)
    return is_singleton or not isinstance(operator, ast.Is | ast.IsNot)


def _is_member(name: str) -> bool:
    return name in _MEMBERS and not name.startswith("_")


def checked(value: Any) -> Any:
    kind = type(value)
    if kind is int or kind is list:
        return value
    if (
        (kind in (str, bytes) and " at 0x" in str(value))
        or (kind in (float, complex) and value != value)
        or (kind is set and not all(map(has_a_fixed_hash, value)))
        or kind in _VIEWS
        or kind.__module__ == "typing"  # Its cache shows what other code has asked of it.
    ):
        raise GiveUp
    return value


def has_a_fixed_hash(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(has_a_fixed_hash, value))
    return type(value) in SCALARS or (type(value) is float and not math.isnan(value))
