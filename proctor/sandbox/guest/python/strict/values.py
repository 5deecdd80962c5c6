"""The standard library's and numpy's value types, which cross as copies of their parts.

A value is rebuilt from parts that a sample may have made up. Each type's constructor checks them.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

_PLAIN_ARRAYS = "biufcUSMm"  # Of numpy's kinds, those that hold no pointer.


def _of_a_time(value: Any) -> tuple[Any, ...]:
    return value.hour, value.minute, value.second, value.microsecond, value.tzinfo


def _of_a_date(value: Any) -> tuple[Any, ...]:
    return value.year, value.month, value.day


# By a type's package and name: the arguments that make a value again.
_ARGUMENTS: dict[tuple[str, str], Callable[[Any], tuple[Any, ...]]] = {
    ("builtins", "complex"): lambda value: (value.real, value.imag),
    ("builtins", "range"): lambda value: (value.start, value.stop, value.step),
    ("builtins", "slice"): lambda value: (value.start, value.stop, value.step),
    ("fractions", "Fraction"): lambda value: (value.numerator, value.denominator),
    ("decimal", "Decimal"): lambda value: (str(value),),
    ("datetime", "date"): _of_a_date,
    ("datetime", "time"): _of_a_time,
    ("datetime", "datetime"): lambda value: (*_of_a_date(value), *_of_a_time(value)),
    ("datetime", "timedelta"): lambda value: (value.days, value.seconds, value.microseconds),
    ("datetime", "timezone"): lambda value: value.__getinitargs__(),
    ("zoneinfo", "ZoneInfo"): lambda value: (value.key,),
    ("pathlib", "PosixPath"): lambda value: (str(value),),
    ("pathlib", "PurePosixPath"): lambda value: (str(value),),
    ("pathlib", "PureWindowsPath"): lambda value: (str(value),),
    ("uuid", "UUID"): lambda value: (str(value),),
    ("ipaddress", "IPv4Address"): lambda value: (str(value),),
    ("ipaddress", "IPv6Address"): lambda value: (str(value),),
}
# These have no constructor of their own: their parts, and what makes a value of those.
_OTHERS: dict[tuple[str, str], tuple[Callable[[Any], tuple[Any, ...]], Callable[..., Any]]] = {
    ("builtins", "dict_keys"): (tuple, lambda *keys: dict.fromkeys(keys).keys()),
    ("builtins", "dict_values"): (tuple, lambda *values: dict(enumerate(values)).values()),
    ("builtins", "dict_items"): (tuple, lambda *items: dict(items).items()),
    ("re", "Pattern"): (
        lambda value: (value.pattern, value.flags),
        lambda pattern, flags: import_module("re").compile(pattern, flags),
    ),
    ("numpy", "generic"): (
        lambda value: (value.dtype.str, value.tobytes()),
        lambda kind, data: array_of(kind, (), data or bytes(4))[()],
    ),
    ("numpy", "dtype"): (lambda value: (value.str,), lambda kind: _plain_dtype(kind)),
}
for _view in ("keys", "values", "items"):
    _OTHERS["builtins", f"odict_{_view}"] = _OTHERS["builtins", f"dict_{_view}"]

NAMES = {*_ARGUMENTS, *_OTHERS}


def name_of(kind: type) -> tuple[str, str]:
    return str(kind.__module__).partition(".")[0].lstrip("_"), kind.__name__


def parts_of(value: Any) -> tuple[Any, ...] | None:
    """Its type's package and name, and then its parts. None if it is of no such type."""
    name = name_of(type(value))
    if name[0] == "numpy":
        numpy = sys.modules["numpy"]
        if isinstance(value, numpy.generic) and has_plain_items(value):
            name = ("numpy", "generic")
        elif isinstance(value, numpy.dtype) and value.kind in _PLAIN_ARRAYS:
            name = ("numpy", "dtype")
    if name in _ARGUMENTS:
        return *name, *_ARGUMENTS[name](value)
    return (*name, *_OTHERS[name][0](value)) if name in _OTHERS else None


def from_parts(package: str, name: str, *parts: Any) -> Any:
    if (package, name) in _OTHERS:
        return _OTHERS[package, name][1](*parts)
    if (package, name) not in _ARGUMENTS:
        raise TypeError("no value type")
    if name == "Fraction":  # From the text "1e999999999" it would compute the number.
        parts = tuple(map(int.__index__, parts))
    return getattr(import_module(package), name)(*parts)


def has_plain_items(array: Any) -> bool:
    return bool(array.dtype.kind in _PLAIN_ARRAYS)


def array_of(kind: str, shape: tuple[int, ...], data: bytes) -> Any:
    dtype = _plain_dtype("U1" if kind[1:] == "U0" else kind)
    return import_module("numpy").frombuffer(data, dtype).reshape(shape).copy()


def _plain_dtype(kind: str) -> Any:
    dtype = import_module("numpy").dtype(str.__str__(kind))
    if dtype.kind not in _PLAIN_ARRAYS:
        raise TypeError("no plain array")
    return dtype
