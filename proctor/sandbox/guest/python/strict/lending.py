"""What the sample may do with the objects that the tests pass to it.

It may call a function, draw from an iterator, and use an object of the tests' own classes or of a
few harmless ones. It may use nothing else, however it came by it. So it never gets into a frame, a
code object, a module or a runner, and cannot replace a method that the tests rely on.
"""

import sys
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from .handles import PLAIN_BASES

MODULES_OF_TESTS = ("builtins", "__main__", "solution", "test_solution")
_WRITTEN_IN_PYTHON = 1 << 9  # Among a type's flags.
_FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, MethodWrapperType, partial)
# Those whose public attributes lead nowhere else, and those that the tests' classes may extend.
_HARMLESS_MODULES = (
    *("abc", "collections", "collections.abc", "enum", "typing"),
    *("io", "_io", "queue", "_queue", "random", "_random", "array"),
)
_HARMLESS_CLASSES = ("types.SimpleNamespace", "builtins.object", "_thread.lock", "_thread.RLock")
_DESCRIPTIVE = ("__name__", "__qualname__", "__doc__", "__module__")
_ATTRIBUTE_WALKERS = ("format", "format_map")  # As in "{0.__globals__}".
_OF_GENERATORS = ("send", "close")


def is_of_the_tests(kind: type) -> bool:
    """Their plain namespace calls itself "builtins"."""
    is_a_builtin = vars(sys.modules["builtins"]).get(kind.__name__) is kind
    is_ours = kind.__flags__ & _WRITTEN_IN_PYTHON and kind.__module__ in MODULES_OF_TESTS
    return bool(is_ours) and not is_a_builtin


def _is_harmless(kind: type) -> bool:
    return (
        is_of_the_tests(kind)
        or kind in PLAIN_BASES
        or issubclass(kind, BaseException)
        or kind.__module__ in _HARMLESS_MODULES
        or f"{kind.__module__}.{kind.__name__}" in _HARMLESS_CLASSES
    )


def _is_a_mock(value: object) -> bool:
    return any(kind.__name__ == "NonCallableMock" for kind in type(value).__mro__)


def _has_attributes(value: Any) -> bool:
    if isinstance(value, type):
        return is_of_the_tests(value) and all(map(_is_harmless, value.__mro__))
    return all(map(_is_harmless, type(value).__mro__)) and not holds_globals(value)


def holds_globals(value: object) -> bool:
    return isinstance(value, dict) and ("__builtins__" in value or "__import__" in value)


def may_use(value: object) -> bool:
    if type(value) in _FUNCTIONS or _is_a_mock(value) or _has_attributes(value):
        return True
    is_compiled = type(value).__module__ in ("builtins", "itertools", "_collections")
    is_a_getter = type(value).__module__ == "operator"
    return is_a_getter or (is_compiled and hasattr(type(value), "__next__"))


def may_get(value: object, name: str) -> bool:
    if name in _ATTRIBUTE_WALKERS:
        return False
    if name in _DESCRIPTIVE:
        return True
    if _is_a_mock(value):  # Its children, and none of the means to set it up or to check it.
        return not (name.startswith(("_", "assert")) or hasattr(type(value), name))
    if not _has_attributes(value):
        return name in _OF_GENERATORS
    classes = (*type(value).__mro__, *(value.__mro__ if isinstance(value, type) else ()))
    is_a_librarys = any(name in vars(kind) for kind in classes if not is_of_the_tests(kind))
    return not (name.startswith("__") or (name.startswith("_") and is_a_librarys))


def may_set(value: object, name: str) -> bool:
    kind = type(value)
    is_data = is_of_the_tests(kind) or kind.__name__ == "SimpleNamespace"
    if isinstance(value, type) or not (is_data and _has_attributes(value)):
        return False
    return not name.startswith("__") and not callable(getattr(kind, name, None))


def name_in_a_library(value: Any) -> tuple[str, str] | None:
    """Of a function that the sample's process has too, such as `len` or `str.upper`."""
    if not callable(value) or isinstance(value, type) or _is_a_mock(value):
        return None
    owner = getattr(value, "__objclass__", value)
    module = getattr(owner, "__module__", None) or "numpy" * (type(value).__name__ == "ufunc")
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    found: Any = sys.modules.get(module) if module not in MODULES_OF_TESTS[1:] else None
    if not isinstance(found, ModuleType) or module.startswith(("pytest", "_pytest", "guest")):
        return None
    for part in name.split("."):
        found = getattr(found, part, None)
    return (module, name) if found is value else None
