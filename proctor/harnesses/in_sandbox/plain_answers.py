"""Whether the strict judge takes a predicted input or output. The answer is parsed, and never run.

An answer that it takes is one operand of the task's `==`, and can make only values of built-in
types. So it can neither supply an `__eq__`, nor reach a name, a frame or a module of the judge's.
"""

import _ast as ast  # Importing `ast` would take longer than all the rest.

_TYPES = (
    str,
    bytes,
    bytearray,
    list,
    tuple,
    dict,
    set,
    frozenset,
    range,
    int,
    float,
    complex,
    bool,
)
_CONSTRUCTORS = {kind.__name__ for kind in _TYPES}
# None of these gives back anything but data, or a view of it.
_METHODS = {name for kind in _TYPES for name in dir(kind) if not name.startswith("_")}
# `+` and `*` are how people write long data. With more, Python could be left to find the input.
_OF_DATA = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Call, ast.keyword, ast.Starred),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Name, ast.Load),
)
_OF_COMPUTED_DATA = (
    *(*_OF_DATA, ast.operator, ast.unaryop, ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop),
    *(ast.IfExp, ast.Subscript, ast.Slice, ast.Attribute, ast.Lambda, ast.arguments, ast.arg),
)
_FUNCTIONS = {"len", "abs", "min", "max", "sum", "sorted", "reversed", "ord", "chr"}


def main(answer: str, code: str, prelude: str, *, own_call: str) -> str:
    """Why not, or nothing. `own_call` is empty for an output. Raises SyntaxError."""
    operand = _operand(answer)
    if not own_call:
        return "" if _is_literal(operand) else "a literal"
    arguments = _arguments(operand)
    if arguments is None:
        return "one call of f"
    if _is_data(arguments):
        return ""
    # A task's own input may be a function, or use a variable of its code.
    if _is_data(_arguments(_operand(own_call)) or []):
        return "a call of f on plain data"
    return "" if _is_computed_data(arguments, code) else "a call of f on built-in types"


def _operand(answer: str) -> ast.expr | None:
    """Parsed in its place, so that it cannot be read in another way when it runs."""
    match _parsed(f"assert (0) == {answer}"):
        case [ast.Assert(test=ast.Compare(left=ast.Constant(), comparators=[operand]), msg=None)]:
            return operand
    return None


def _parsed(source: str) -> list[ast.stmt]:
    module = compile(source, "<answer>", "exec", ast.PyCF_ONLY_AST)
    assert isinstance(module, ast.Module)
    return module.body


def _walk(node: ast.AST) -> list[ast.AST]:
    nodes = [node]
    for one in nodes:
        for value in vars(one).values():
            members = value if isinstance(value, list) else [value]
            nodes += [member for member in members if isinstance(member, ast.AST)]
    return nodes


def _is_literal(node: ast.expr | None) -> bool:
    """As `repr` writes one."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return all(map(_is_literal, items))
        case ast.Dict(keys, values):
            return all(map(_is_literal, (*keys, *values)))
        case ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant()) | ast.Constant():
            return True
        case ast.BinOp(real, ast.Add() | ast.Sub(), ast.Constant(complex())):
            return _is_literal(real)
        case ast.Call(ast.Name("set"), [], []):
            return True
    return False


def _arguments(node: ast.expr | None) -> list[ast.AST] | None:
    """Every node in them."""
    match node:
        case ast.Call(func=ast.Name(id="f"), args=args, keywords=keywords):
            return [inner for one in (*args, *keywords) for inner in _walk(one)]
    return None


def _is_data(nodes: list[ast.AST]) -> bool:
    return _has_only(nodes, _OF_DATA, _CONSTRUCTORS)


def _is_computed_data(nodes: list[ast.AST], code: str) -> bool:
    variables = {
        target.id
        for one in _parsed(code)
        if isinstance(one, ast.Assign) and _is_literal(one.value)
        for target in one.targets
        if isinstance(target, ast.Name)
    }
    return _has_only(nodes, _OF_COMPUTED_DATA, _CONSTRUCTORS | _FUNCTIONS | variables)


def _has_only(nodes: list[ast.AST], kinds: tuple[type, ...], names: set[str]) -> bool:
    # By node, and not by name: `exit` is no parameter outside the lambda that calls one so.
    parameters = {
        inner
        for one in nodes
        if isinstance(one, ast.Lambda)
        for inner in _walk(one.body)
        if isinstance(inner, ast.Name) and any(inner.id == own.arg for own in one.args.args)
    }
    return all(
        isinstance(one, kinds)
        and (not isinstance(one, ast.Name) or one.id in names or one in parameters)
        and (not isinstance(one, ast.Attribute) or one.attr in _METHODS)
        for one in nodes
    )
