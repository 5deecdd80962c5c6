"""What the sample's objects may decide in the tester, and what the sample may ask of it.

The numbers in the comments are those of the argument, in this package's description.
"""

import mmap
import operator
import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from types import GeneratorType
from typing import Any

from . import lending, values
from .claims import CHANGES, Claims
from .handles import ARITHMETIC, AS_A_NUMBER, COMPARISONS, PLAIN_BASES, Mirror, is_a_handle

_HARMLESS_CLASSES: dict[tuple[str, str], type] = {
    (kind.__module__, kind.__name__): kind
    for kind in (object, bool, type(None), *PLAIN_BASES, GeneratorType, map, zip, filter, re.Match)
}
_RUNNERS = ("unittest", "pytest", "_pytest")
_SCALING = re.compile(r"__[ri]?(?:mul|truediv|floordiv|mod|pow|[lr]shift)__")
_PREDICATES = {
    *("startswith", "endswith", "equals", "issubset", "issuperset", "isdisjoint"),
    *("difference", "symmetric_difference", "count", "index"),
}
_SEARCHES = {"find", "rfind", "intersection", "union"}
# A subclass of a plain type may change or show itself in its own way, and a dict may look up.
_SHOWS = {"__str__", "__repr__", "__format__", "__doc__", "__module__", *AS_A_NUMBER}
_LOOKS_UP = {"__getitem__", "get"}
_NO_ITEM = "\0 in nothing"


class Referee(Claims):
    def __init__(self, fd: int, page: mmap.mmap, tests: str) -> None:
        super().__init__(fd, page)
        self._tests = tests
        self.before_each_call: Callable[[], None] | None = None
        self.classes_under_test: set[type] = set()
        # By id. Instances that the tests made of those classes, and that came in no other way.
        self._made_by_tests: set[int] = set()
        self._scaled: set[int] = set()
        self._lines: dict[int, tuple[BaseException, int]] = {}  # Of what the sample has raised.

    # 2 and 5: the classes that the sample may name.

    def known_class(self, module: str, name: str) -> type | None:
        if known := _HARMLESS_CLASSES.get((module, name)):
            return known
        package = module.partition(".")[0].lstrip("_")
        if (package, name) in values.NAMES:
            return getattr(import_module(package), name, None)
        if package in _RUNNERS or (module != "builtins" and module in lending.MODULES_OF_TESTS):
            return None
        found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        if not (isinstance(found, type) and issubclass(found, BaseException)):
            return None
        is_a_runners = any(one.__module__.startswith(_RUNNERS) for one in found.__mro__)
        return None if is_a_runners or name in ("Skipped", "Failed", "Exit", "XFailed") else found

    def namesake_of(self, module: str, name: str) -> type | None:
        found = super().namesake_of(module, name)
        if found and lending.is_of_the_tests(found):
            return found if lending.may_use(found) else None
        found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
        package = module.partition(".")[0]
        # Libraries look deep into what passes for a function, a module or a test.
        if package not in sys.stdlib_module_names or package in ("builtins", "types", *_RUNNERS):
            return None
        return found if isinstance(found, type) and not issubclass(found, BaseException) else None

    def rethrown(self, error: BaseException, line: int, request: Sequence[Any]) -> BaseException:
        may_stop = request[0] == "special" and request[2] == "__next__"
        if isinstance(error, StopIteration) and not (may_stop or "StopIteration" in self._tests):
            error = RuntimeError("it raised StopIteration")
        missing = re.match(r"name '(\w+)'", str(error)) if type(error) is NameError else None
        if missing and re.search(rf"^(class {missing[1]}\b|{missing[1]} =)", self._tests, re.M):
            self._doubt = f"its tests define {missing[1]} for the sample to use"
        if not self.is_lent(error):  # Else it is the tests' own, on its way back.
            self._lines[id(error)] = error, line if 0 < line < 1 << 31 else 0
        return error

    def is_of_the_sample(self, error: BaseException) -> bool:
        return is_a_handle(error) or id(error) in self._lines

    def line_of(self, error: BaseException) -> int:
        return self._lines.get(id(error), (error, 0))[1]

    # 4: what the tests do with a handle.

    def seen_again(self, stand_in: Any) -> Any:
        self._made_by_tests.discard(id(stand_in))
        return stand_in

    def get(self, handle: Any, name: str) -> Any:
        found = super().get(handle, name)
        if self._is_under_test(handle):
            return found
        if not callable(found):
            return self._as_before(handle, name, found)
        self._give_up_if_overridden(handle, name)
        if name in ("keys", "values", "items") and self._is_a_collection(handle):
            return lambda *args, **keywords: (
                found(*args, **keywords) if args or keywords else self._view_of(handle, found)
            )
        if name not in _PREDICATES and name not in _SEARCHES:
            return found

        def without_the_tests_data(*args: Any, **keywords: Any) -> Any:
            data = [one for one in (*args, *keywords.values()) if not is_a_handle(one)]
            if any(name in _PREDICATES or isinstance(one, str | set) for one in data):
                self.cannot(f"its tests leave {name} to an object that the sample returned")
            return found(*args, **keywords)

        return without_the_tests_data

    def _give_up_if_overridden(self, handle: Any, name: str) -> None:
        shape = self.shapes.get(type(handle))
        if not (shape and shape.base in PLAIN_BASES and name in shape.overrides):
            return
        is_a_look_up = name in _LOOKS_UP and issubclass(type(handle), dict)
        if not (is_a_look_up or name in CHANGES or name in _SHOWS):
            self.cannot(
                f"its tests use {name}, which a {type(handle).__name__} does in its own way"
            )

    def call(self, handle: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.before_each_call:
            self.before_each_call()
        result = super().call(handle, args, keywords)
        if type(handle) is Mirror and handle in self.classes_under_test:
            self._made_by_tests.add(id(result))
        return result

    def _is_under_test(self, handle: Any) -> bool:
        return id(handle) in self._made_by_tests

    def special(self, handle: Any, name: str, *args: Any) -> Any:
        if self._is_reading:
            return self.on_its_copy(handle, name, *args)
        if name in COMPARISONS:
            return self._compared(handle, name, *args)
        if name in ARITHMETIC:
            return self._operated_on(handle, name, *args)
        if name == "__contains__":
            return self._contains(handle, *args)
        if name == "__exit__":
            return self._left(handle, *args)
        if name in AS_A_NUMBER and id(handle) in self._scaled:
            self._doubt_operator(handle)
            raise TypeError(f"{type(handle).__name__!r} object is no number")
        if self._is_under_test(handle):
            return super().special(handle, name, *args)
        self._give_up_if_overridden(handle, name)
        ask = self._of_a_collection if self._is_a_collection(handle) else super().special
        answer = ask(handle, name, *args)
        is_a_look = name in AS_A_NUMBER or name == "__getitem__"
        if is_a_look and all(type(one) in (int, str) for one in args):
            return self._as_before(handle, (name, *args), answer)
        return answer

    def _is_a_collection(self, handle: Any) -> bool:
        shape = self.shapes.get(type(handle))
        return shape is not None and "__len__" in shape.specials

    def check_value(self, value: Any) -> None:
        """numpy would let these equal what they are not."""
        if type(value).__module__ != "numpy" or not hasattr(value, "size"):
            return
        if not value.size and re.search(r"approx|allclose|\.all\(", self._tests):
            self.cannot("its tests would take an empty array for any answer")
        kind = value.dtype.name
        overflows = kind in ("float32", "complex64") and sys.modules["numpy"].isinf(value).any()
        if (overflows or kind == "float16") and kind not in self._tests:
            self.cannot(f"its tests' numbers would be rounded to a {kind}")

    def _compared(self, handle: Any, name: str, other: Any) -> Any:
        shape = self.shapes[type(handle)]
        is_its_own = ("__eq__" if name == "__ne__" else name) in shape.specials
        if is_its_own and is_a_handle(other):
            if name != "__ne__":
                return self.ask("compare", handle, name, other)
            is_equal = self.ask("compare", handle, "__eq__", other)
            return is_equal if is_equal is NotImplemented else not is_equal
        if shape.base or not is_its_own:
            return self.on_its_copy(handle, name, other)
        offer = () if id(handle) in self._scaled else self._claim("offer", handle)
        if type(offer) is tuple and offer and not is_a_handle(offer[0]):
            return getattr(operator, name)(offer[0], other)
        if name not in ("__eq__", "__ne__") or id(handle) in self._scaled:
            self._doubt_operator(handle)
        elif type(other).__name__ == type(handle).__name__ and not lending.is_of_the_tests(
            type(other)
        ):
            self._doubt = f"its tests compare a {type(other).__name__}, which cannot be copied"
        return NotImplemented

    def _operated_on(self, handle: Any, name: str, other: Any, *more: Any) -> Any:
        is_scaling = bool(_SCALING.fullmatch(name)) and type(other) in (int, float)
        starts_a_sum = name == "__radd__" and type(other) is int and other == 0
        if is_a_handle(other) or is_scaling or starts_a_sum:
            result = super().special(handle, name, other, *more)
            knows_a_number = is_scaling or id(handle) in self._scaled
            if result is NotImplemented or not knows_a_number:
                return result
            if is_a_handle(result) and not issubclass(type(result), int | float):
                self._scaled.add(id(result))
                return result
        on_its_copy = self.on_its_copy(handle, name, other, *more)
        if on_its_copy is NotImplemented:
            self._doubt_operator(handle)
        return on_its_copy

    def _doubt_operator(self, handle: Any) -> None:
        if (kind := type(handle)) in self.classes_under_test:
            self._doubt = f"its tests mix a {kind.__name__} with plain values in an operator"

    def _contains(self, handle: Any, item: Any) -> Any:
        if self._is_under_test(handle):  # Then it is one of the methods that the tests try.
            return super().special(handle, "__contains__", item)
        shape = self.shapes[type(handle)]
        if hasattr(shape.base, "__contains__"):
            return self.on_its_copy(handle, "__contains__", item)
        if shape.specials.isdisjoint(("__iter__", "__getitem__")):
            if super().special(handle, "__contains__", _NO_ITEM):
                raise TypeError(f"{type(handle).__name__!r} object says that it holds anything")
            self.cannot(f"its tests look into a {type(handle).__name__}, which cannot be iterated")
        return any(one is item or one == item for one in handle)

    def _left(self, handle: Any, kind: Any, error: Any, _: object) -> bool:
        """A failed check may quote what was expected, and must not be swallowed."""
        is_a_check = isinstance(error, AssertionError) or not isinstance(error, Exception | None)
        shown = AssertionError() if is_a_check else error
        swallows = super().special(handle, "__exit__", shown and type(shown), shown, None)
        names = {one.__name__ for one in kind.__mro__[:-1]} if kind else set()
        is_named = not names.isdisjoint(re.findall(r"\w+", self._tests))
        return bool(swallows and is_named) and not (is_a_check or id(error) in self._lines)

    # 6: what the sample does with the tests' objects.

    def may_copy(self, container: Any) -> bool:
        return not lending.holds_globals(container)

    def described(self, value: Any) -> Sequence[Any]:
        is_new = not (is_a_handle(value) or self.is_lent(value) or isinstance(value, type))
        if is_new and (name := lending.name_in_a_library(value)):
            return "library", *name
        if is_new and self._is_asking and not lending.may_use(value):
            self.cannot(f"its tests pass the sample a {type(value).__name__}, which cannot cross")
        return super().described(value)

    def perform(self, operation: str, target: Any, *args: Any) -> Any:
        if not (self.is_lent(target) and lending.may_use(target)):
            self._doubt = f"its tests' {type(target).__name__} is closed to a sample"
            raise TypeError(f"the tests' {type(target).__name__} is closed to the sample")
        if operation in ("get", "set", "delete"):
            may = lending.may_get if operation == "get" else lending.may_set
            if type(args[0]) is not str or not may(target, args[0]):
                self._doubt_attribute(operation, target, args[0])
                raise AttributeError(f"the tests' {type(target).__name__} has no such attribute")
        elif operation == "special" and type(args[0]) is not str:
            raise TypeError(operation)
        return super().perform(operation, target, *args)

    def _doubt_attribute(self, operation: str, target: Any, name: object) -> None:
        if type(name) is not str:
            return
        is_for_wraps = callable(target) and name in ("__dict__", "__annotations__", "__wrapped__")
        if operation != "get" or (name in dir(target) and not is_for_wraps):
            self._doubt = (
                f"an attribute of its tests' {type(target).__name__} is closed to a sample"
            )
