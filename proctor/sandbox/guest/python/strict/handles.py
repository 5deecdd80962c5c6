"""Stand-ins for the other process's objects and classes. All that is done to one goes to the peer.

Each of its classes has a *mirror* here, with the same name, bases and special methods, so that
`isinstance`, `except` and `callable` work. A handle is an instance of a mirror. One for a subclass
of a plain type or an exception is a true instance of that type too, and holds a copy of the value.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from . import twins

COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor"
ARITHMETIC = {f"__{form}{name}__" for name in _OPERATORS.split() for form in ("", "r", "i")}
AS_A_NUMBER = {
    *("__bool__", "__int__", "__float__", "__complex__", "__index__", "__abs__", "__round__")
}
_OTHERS = """
    call len iter next reversed getitem setitem delitem contains enter exit neg pos invert
    floor ceil trunc bytes str repr format get set delete set_name
"""
SPECIALS = {*COMPARISONS, *ARITHMETIC, *AS_A_NUMBER, *(f"__{name}__" for name in _OTHERS.split())}
IMMUTABLE_BASES = (int, float, str, bytes, tuple, frozenset)
PLAIN_BASES = (*IMMUTABLE_BASES, *twins.KINDS)
# Any other name with two underscores is the handle's own. Libraries believe what those say: by
# `__array_interface__`, for one, numpy would read at an address of the sample's choice.
ASKED_OF_THE_PEER = {
    *("__name__", "__qualname__", "__doc__", "__module__"),
    *("__dict__", "__wrapped__", "__annotations__", "__members__", "__slots__"),
}

peer: Any = None  # The one connection that this process has.


class Shape(NamedTuple):
    """What a mirror knows of its class."""

    specials: frozenset[str]
    overrides: frozenset[str]  # The names of its `base` that it defines anew.
    base: type | None  # The plain type or the exception that it extends.
    namesake: type | None  # This process's class of that name, which its handles pass for.


def is_a_handle(value: object) -> bool:
    return isinstance(type(value), Mirror) or isinstance(value, Mirror)


def _is_its_own(name: str) -> bool:
    return name.startswith(("__", "_pytest", "pytest")) and name not in ASKED_OF_THE_PEER


class Mirror(type):
    def __new__(cls, name: str, *_: Any, **__: Any) -> Any:
        peer.cannot(f"its tests make {name} a subclass of the sample's class")

    def __call__(cls, *args: Any, **keywords: Any) -> Any:
        return peer.call(cls, args, keywords)

    def __getattr__(cls, name: str) -> Any:
        if _is_its_own(name):
            raise AttributeError(name)
        return peer.get(cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        peer.ask("set", cls, name, value)

    def __delattr__(cls, name: str) -> None:
        peer.ask("delete", cls, name)

    # As an Enum has them.
    def __iter__(cls) -> Any:
        return iter(peer.members_of(cls))

    def __len__(cls) -> Any:
        return len(peer.members_of(cls))

    def __getitem__(cls, key: Any) -> Any:
        return peer.ask("special", cls, "__getitem__", key)

    def __bool__(cls) -> bool:
        return True


def _get(handle: Any, name: str) -> Any:
    shape: Shape = peer.shapes[type(handle)]
    if name == "__class__":
        return shape.namesake or type(handle)
    if _is_its_own(name) or _is_of_its_copy(name, shape):
        return object.__getattribute__(handle, name)
    return peer.get(handle, name)


def _is_of_its_copy(name: str, shape: Shape) -> bool:
    if shape.base and issubclass(shape.base, BaseException):
        is_a_group = hasattr(shape.base, "subgroup")  # A runner looks into it for a skip.
        return hasattr(shape.base if is_a_group else BaseException, name)
    return bool(shape.base) and hasattr(shape.base, name) and name not in shape.overrides


def _set(handle: Any, name: str, value: Any) -> None:
    if _is_its_own(name):
        object.__setattr__(handle, name, value)
    else:
        peer.ask("set", handle, name, value)


def _hash(handle: Any) -> int:
    base = peer.shapes[type(handle)].base
    if base in IMMUTABLE_BASES:
        return int(base.__hash__(handle))
    if (known := peer.hashes[id(handle)]) is None:
        raise TypeError(f"unhashable type: {type(handle).__name__!r}")
    return int(known)


def _special(name: str) -> Callable[..., Any]:
    if name == "__call__":
        return lambda handle, /, *args, **keywords: peer.call(handle, args, keywords)
    return lambda handle, *args: peer.special(handle, name, *args)


_SPECIAL_METHODS = {name: _special(name) for name in SPECIALS}
_OF_EVERY_HANDLE: dict[str, Any] = {
    **{name: _SPECIAL_METHODS[name] for name in COMPARISONS},
    "__getattribute__": _get,
    "__setattr__": _set,
    "__delattr__": lambda handle, name: peer.ask("delete", handle, name),
    "__hash__": _hash,
    "__dir__": lambda handle: peer.ask("dir", handle),
    "__copy__": lambda handle: peer.ask("copy", handle, False),
    "__deepcopy__": lambda handle, _: peer.ask("copy", handle, True),
}


def mirror_of(name: str, doc: str | None, bases: list[type], specials: frozenset[str]) -> Any:
    members = {name: _SPECIAL_METHODS[name] for name in specials} | _OF_EVERY_HANDLE
    members |= {"__module__": "solution", "__doc__": doc}
    try:
        return type.__new__(Mirror, name, tuple(bases), members)
    except TypeError:  # Without those that were left out, its bases no longer fit together.
        return type.__new__(Mirror, name, tuple(bases[:1]), members)
