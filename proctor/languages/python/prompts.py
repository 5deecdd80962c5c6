"""A task's prompt or its canonical solution, where that is Python code."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model import AnswerForm, Task
from proctor.sizes import cached_by_size

_STARTS_CODE = re.compile(r"^(?:def|async def|class|import|from) ", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Code(NamedTuple):
    whole: str  # With a body, if it ends in a bare signature.
    defines: set[str]
    functions: set[str]  # And classes, at its top level.
    imports: dict[str, str]  # The statement that imports each name.
    last: str  # The name of its last statement, if that is a function or a class.
    unfinished: set[str]  # Functions that have no body yet, and classes that hold one.


@cached_by_size(8 << 20, lambda prompt: 2 * len(prompt))
def code_in(prompt: str) -> Code | None:
    if not _STARTS_CODE.search(prompt):
        return None
    for whole in (prompt, prompt + "\n" + " " * 32 + "pass"):
        with suppress(Unreadable):
            statements = list(statements_of(whole))
            definitions = [one for one in statements if isinstance(one, _DEFINITIONS)]
            unfinished = {one.name for one in definitions if _is_unfinished(one)}
            last = getattr(statements[-1], "name", "")
            functions = {one.name for one in definitions}
            imports = dict(pair for one in statements for pair in _imports_in(one))
            defines = Facts(whole).bound_at_top_level | functions
            return Code(whole, defines, functions, imports, last, unfinished)
    return None


def code_of(task: Task) -> Code | None:
    """What goes before any sample. A prompt that stops before a span would not parse."""
    if task.form is AnswerForm.PROGRAM:
        return None
    return code_in(task.canonical_program if task.form is AnswerForm.SPAN else task.prompt)


def _imports_in(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        for alias in statement.names:
            yield alias.asname or alias.name.partition(".")[0], ast.unparse(statement)


def _is_unfinished(definition: ast.AST) -> bool:
    functions = (one for one in ast.walk(definition) if isinstance(one, _DEFINITIONS[:2]))
    return any(all(map(_does_nothing, function.body)) for function in functions)


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
    return isinstance(statement, ast.Raise) and "NotImplemented" in ast.unparse(statement)
