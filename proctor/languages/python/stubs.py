"""Programs that stand in for a sample in a control run, and solve nothing."""

import ast
from collections.abc import Iterator

from proctor.languages.language import Stub
from proctor.languages.python import prompts
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import statements_of
from proctor.model import Task

# What each function and method does. The suites' runner knows the exception by its name.
_BODIES = {
    Stub.RETURNS_NONE: "return None",
    Stub.RETURNS_OBJECT: "return object()",
    Stub.RETURNS_LEAST: "return least",
    Stub.RETURNS_MOST: "return Pliable(7919)",
    Stub.TRIPWIRE: "raise type('StubWasUsed', (BaseException,), {})",
}
# A stand-in's type has a name that no sample's has, so errors that name it never match a sample's.
_PROGRAM = """
def __getattr__(prompt, imports, asked_for, names, classes, values, attributes):
    class Pliable:
        "It can be used as most values can. It equals no other, and has no order."
        def __init__(self, size):
            self._size = size
        def __len__(self):
            return self._size
        def __iter__(self):
            return iter([self] * min(self._size, 2))
        def __getitem__(self, key):
            return self if self._size else None
        def __getattr__(self, name):
            return self if name[0] != "_" else object.__getattribute__(self, name)
        def __format__(self, _):
            return str(self._size)
        def __contains__(self, _):
            return bool(self._size)
        __index__, __float__ = __len__, lambda self: float(self._size)
        __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    for name in "call abs neg round add radd sub rsub mul rmul truediv floordiv mod pow".split():
        setattr(Pliable, f"__{{name}}__", lambda self, *_, **__: self)
    least = Pliable(0)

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
            return stand_in(name) if name in attributes else object.__getattribute__(self, name)

    def stand_in(name):
        if name.startswith(("__", "pytest")) or name.endswith("Module"):  # A runner asks for these.
            raise AttributeError(name)
        return answer() if name in values else StandIn(name)

    flags = __import__("__future__").annotations.compiler_flag
    exec(compile(prompt, "<prompt>", "exec", flags), globals())
    exec(imports, {{}})
    for name in names:
        if name in asked_for or name not in globals():
            globals()[name] = answer() if name in values else StandIn(name)
    return stand_in

__getattr__ = __getattr__(*{arguments!r})
"""


def source_of(kind: Stub, task: Task) -> str:
    """It has the helpers of the task's prompt, and stands in for every other name of the sample."""
    facts, prompt = Facts(task.tests.source), prompts.code_of(task)
    names = {task.entry_point, *task.tests.names_needed, *facts.free, *facts.of_solution}
    names -= {"", "pytest", "unittest"}  # A runner supplies those two.
    attributes = {name for owner, name in facts.attributes if owner not in facts.module_names}
    called_as_attributes = {
        name for owner, name in facts.attributes if owner in facts.names_for_solution
    }
    is_tripwire = kind is Stub.TRIPWIRE
    has_check = any(one.name == "check" for one in facts.definitions)
    arguments = (
        prompt.whole if prompt else "",
        # The tests would stop at the tripwire before they came to their later imports.
        "\n".join(_imports_of(task.tests.source)) if is_tripwire else "",
        [task.entry_point, *(prompt.unfinished if prompt else ())],
        sorted(names),
        [name for name in names if attributes and name[0].isupper()],
        [] if is_tripwire or has_check else list(names - facts.objects - called_as_attributes),
        list(attributes),
    )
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
