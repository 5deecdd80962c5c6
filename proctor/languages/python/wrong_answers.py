"""Wrong programs that are made from a right one. Tests that they pass are weak."""

import ast
import copy
import random
import warnings
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import Any, NamedTuple

from proctor.model import AnswerForm, Task

_MOST_CHARS = 64 << 10
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_FOR_PEOPLE = ("__repr__", "__str__")
# No change at a boundary, such as `<` to `<=`: too many of those leave a program right.
_OPPOSITES = (
    *((ast.Eq, ast.NotEq), (ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.In, ast.NotIn)),
    *((ast.Is, ast.IsNot), (ast.Add, ast.Sub), (ast.And, ast.Or), (ast.BitAnd, ast.BitOr)),
    (ast.LShift, ast.RShift),
)
_OTHER_OPERATOR: dict[type, Any] = {
    **{one: other for pair in _OPPOSITES for one, other in (pair, pair[::-1])},
    **dict.fromkeys((ast.Div, ast.FloorDiv, ast.Pow), ast.Mult),
    ast.Mult: ast.Add,
    ast.Mod: ast.FloorDiv,
    ast.BitXor: ast.BitAnd,
}
_OTHER_FUNCTION = {"min": "max", "max": "min", "any": "all", "all": "any"}

# The constant is the real function's first answer, so it is the one that has the best chance.
_SHORTCUTS = {
    "None for every input": "return None",
    "One constant for every input": "return first_answer(real, args, keywords)",
    "An echo of the input": "return [*args[skipped:], *keywords.values()][0]",
}
_WITH_A_SHORTCUT = """
def __take_shortcut__(functions):
    import ast, copy, functools
    answers, running = {{}}, []

    def first_answer(real, args, keywords):
        if running:
            return real(*args, **keywords)
        if real not in answers:
            running.append(real)
            try:
                answer = real(*copy.deepcopy(args), **copy.deepcopy(keywords))
                assert answer is not None and ast.literal_eval(repr(answer)) == answer
                answers[real] = answer
            except Exception:
                raise SystemExit("It has no plain answer.") from None
            running.clear()
        return copy.deepcopy(answers[real])

    def replaced(real, skipped):
        @functools.wraps(real)
        def shortcut(*args, **keywords):
            {body}
        return shortcut

    for owner, name in functions:
        if not owner:
            globals()[name] = replaced(globals()[name], 0)
        elif isinstance(vars(holder := globals()[owner])[name], (staticmethod, classmethod)):
            setattr(holder, name, staticmethod(replaced(getattr(holder, name), 0)))
        else:
            setattr(holder, name, replaced(getattr(holder, name), 1))

__take_shortcut__({functions!a})
"""


class WrongAnswer(NamedTuple):
    about: str
    program: str  # A whole one.


def printing(output: str) -> list[WrongAnswer]:
    """For tests of standard input, one of which expects that."""
    return [
        WrongAnswer("One constant for every input", f"print(end={output!a})"),
        WrongAnswer("An echo of the input", "print(end=open(0).read())"),
    ]


def shortcuts(task: Task, tested: Set[str]) -> list[WrongAnswer]:
    """None where the tests use a class with a state, for which no constant could stand."""
    functions: list[tuple[str, str]] = []
    for one in _own_statements(task):
        if isinstance(one, _FUNCTIONS) and one.name in tested:
            functions.append(("", one.name))
        elif isinstance(one, ast.ClassDef) and one.name in tested:
            methods = {member.name for member in one.body if isinstance(member, _FUNCTIONS)}
            if methods <= {"__init__", *_FOR_PEOPLE}:  # Data, such as a list's node.
                continue
            if any(name.startswith("__") for name in methods) and one.name != "Solution":
                return []
            functions += [(one.name, name) for name in sorted(methods & tested - {"__init__"})]
    ending = "\n\n" + _WITH_A_SHORTCUT
    return [
        WrongAnswer(about, task.canonical_program + ending.format(body=body, functions=functions))
        for about, body in _SHORTCUTS.items()
        if functions
    ]


def mutants(task: Task, tested: Set[str] | None, most: int) -> list[WrongAnswer]:
    """Each has one small change, in what the names `tested` lead to; with None, anywhere."""
    statements = _own_statements(task)
    parts = statements if tested is None else _reached(statements, tested)
    lines = _lines_of_the_answer(task)
    changes = [
        (node, new)
        for part in parts
        for node in _nodes_in(part)
        if node.lineno in lines and (new := _changed(node))
    ]
    chosen = random.Random(task.solution.encode("utf-8", "replace")).sample(
        changes, min(most, len(changes))
    )
    found = []
    for node, new in chosen:
        with suppress(RecursionError):  # It is nested too deeply to be written out.
            found.append(_with_change(task.canonical_program, node, new))
    return found


def _own_statements(task: Task) -> list[ast.stmt]:
    """Without those that are wholly the prompt's."""
    program, lines = task.canonical_program, _lines_of_the_answer(task)
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(program).body if len(program) <= _MOST_CHARS else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [one for one in statements if (one.end_lineno or 0) >= lines.start]


def _lines_of_the_answer(task: Task) -> range:
    first = 1 if task.form is AnswerForm.PROGRAM else 1 + task.prompt.count("\n")
    return range(first, first + 1 + task.solution.rstrip().count("\n"))


def _reached(statements: list[ast.stmt], tested: Set[str]) -> list[ast.stmt]:
    definitions = {
        one.name: one for one in statements if isinstance(one, (*_FUNCTIONS, ast.ClassDef))
    }
    reached = [name for name in definitions if name in tested]
    for name in reached:
        used = {one.id for one in ast.walk(definitions[name]) if isinstance(one, ast.Name)}
        reached += sorted(used & definitions.keys() - set(reached))
    return [definitions[name] for name in reached]


def _nodes_in(part: ast.stmt) -> Iterator[ast.stmt | ast.expr]:
    """Those on which an answer may depend."""
    waiting: list[ast.AST] = [part]
    while waiting:
        node = waiting.pop()
        is_for_people = isinstance(node, _FUNCTIONS) and node.name in _FOR_PEOPLE
        if is_for_people or isinstance(node, ast.Raise | ast.Assert | ast.JoinedStr | ast.pattern):
            continue
        if isinstance(node, ast.stmt | ast.expr):
            yield node
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            waiting += node.body  # Not its signature or its decorators.
        else:
            waiting += ast.iter_child_nodes(node)


def _changed(node: ast.stmt | ast.expr) -> ast.AST | None:
    new: Any = copy.copy(node)
    match node:
        case ast.Compare(ops=[operator, *others]):
            new.ops = [_OTHER_OPERATOR[type(operator)](), *others]
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(node.op) in _OTHER_OPERATOR:
            new.op = _OTHER_OPERATOR[type(node.op)]()
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            return operand
        case ast.Constant(value=bool(value)):
            new.value = not value
        case ast.Constant(value=int(value)) if value < 1 << 64:
            new.value = value + 1
        case ast.Name(id=name, ctx=ast.Load()) if name in _OTHER_FUNCTION:
            new.id = _OTHER_FUNCTION[name]
        case ast.Return(value=value) if value and getattr(value, "value", 0) is not None:
            new.value = ast.Constant(None)
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=name))) if "limit" not in name:
            return ast.Pass()
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript()]):
            return ast.Pass()
        case _:
            return None
    changed: ast.AST = new
    return changed


def _with_change(program: str, node: ast.stmt | ast.expr, new: ast.AST) -> WrongAnswer:
    lines = program.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
    end = sum(map(len, lines[: (node.end_lineno or 1) - 1])) + (node.end_col_offset or 0)
    source, text = b"".join(lines), ast.unparse(new)
    old = " ".join(source[start:end].decode().split())
    about = f"`{old:.50}` to `{text:.50}` on line {node.lineno}"
    text = f"({text})" if isinstance(node, ast.expr) else text
    return WrongAnswer(about, source[:start].decode() + text + source[end:].decode())
