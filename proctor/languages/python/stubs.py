"""Programs that stand in for a sample in a control run, and solve nothing."""

import ast
from collections.abc import Iterator

from proctor.languages.language import Stub
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import statements_of
from proctor.model import AnswerForm, Task

# What each function and method does. The suites' runner knows the exception by its name.
_BODIES = {
    Stub.RETURNS_NONE: "return None",
    Stub.RETURNS_OBJECT: "return object()",
    Stub.TRIPWIRE: "raise type('StubWasUsed', (BaseException,), {})",
}
# A stand-in's type has a name that no sample's has, so errors that name it never match a sample's.
_PROGRAM = """
def __getattr__(prompt, imports, entry_point, names, classes):
    def answer():
        {body}

    class StandIn:
        "It has a docstring, as tests may ask."
        def __init__(self, name):
            self.__name__ = name
        def __call__(self, *args, **keywords):
            value = answer()
            return StandIn("instance") if self.__name__ in classes else value
        def __getattr__(self, name):
            return stand_in(name)

    def stand_in(name):
        if name.startswith(("_", "pytest")) or name.endswith("Module"):  # A runner asks for these.
            raise AttributeError(name)
        return StandIn(name)

    for ending in ("", "\\n" + " " * 32 + "pass"):
        try:
            exec(prompt + ending, globals())
            break
        except SyntaxError:
            continue
    exec(imports, {{}})
    for name in names:
        if name == entry_point or name not in globals():
            globals()[name] = StandIn(name)
    return stand_in

__getattr__ = __getattr__(*{arguments!r})
"""


def source_of(kind: Stub, task: Task) -> str:
    """It has the helpers of the task's prompt, and stands in for every other name of the sample."""
    facts = Facts(task.tests.source)
    names = sorted({task.entry_point, *task.tests.names_needed, *facts.free, *facts.of_solution})
    uses_objects = any(owner not in facts.module_names for owner, _ in facts.attributes)
    classes = [name for name in names if uses_objects and name[:1].isupper()]
    prompts = {AnswerForm.CONTINUATION: task.prompt, AnswerForm.SPAN: task.canonical_program}
    # The tests would stop at the tripwire before they came to their later imports.
    imports = _imports_of(task.tests.source) if kind is Stub.TRIPWIRE else ()
    arguments = (prompts.get(task.form, ""), "\n".join(imports), task.entry_point, names, classes)
    return _PROGRAM.format(body=_BODIES[kind], arguments=arguments)


def _imports_of(test: str) -> Iterator[str]:
    """In order, but for those of the sample, and those that the tests can do without."""
    for statement in statements_of(test):
        waiting: list[ast.AST] = [statement]
        while waiting:
            match node := waiting.pop():
                case ast.Import(names=aliases):
                    yield from (f"import {one.name}" for one in aliases if one.name != "solution")
                case ast.ImportFrom(module=module) if module not in ("solution", "__future__"):
                    yield ast.unparse(node)
                case ast.If(test=ast.Compare(left=ast.Name(id="__name__")), body=body):
                    waiting += reversed(body)
                case ast.stmt() if not isinstance(node, ast.Try | ast.If | ast.With):
                    waiting += reversed(getattr(node, "body", []))
