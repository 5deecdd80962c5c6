"""Compares a function's outputs with the canonical solution's. This file's text runs in a sandbox.

A task's inputs are a JSON object:

    base, plus  Two lists of argument lists.
    atol        The absolute tolerance.
    convert     Optional: an expression of `args`, which gives them the types that JSON lacks.
    accept      Optional: an expression of `args`, `output` and `atol`. It alone says what is right.
    match       Optional: an expression of those and `expected`, which stands in for `==`.

HumanEval+'s expected outputs come to hundreds of megabytes, so for most only a digest is kept. An
output with the same digest is right. Any other is compared with the canonical solution's, which is
computed again on the spot, unless that would be slow and it was small enough to keep.
"""

import contextlib
import json
import marshal
import math
import time
from _blake2 import blake2b
from collections.abc import Callable
from typing import Any

_LEAST_SECONDS, _SLOWDOWN = 1.0, 4
_SECONDS_WORTH_KEEPING, _MOST_KEPT_BYTES = 0.005, 200
_MOST_DIGESTED_ROWS = 10_000
_SHOWN = 201  # One more than the host keeps, so that it marks the cut.
_SOLUTION_FILE = "<canonical>"


def _function(source: str, name: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {}
    exec(compile(source, _SOLUTION_FILE, "exec"), namespace)
    function: Callable[..., Any] = namespace[name]
    return function


def _rule(expression: str | None, parameters: str) -> Any:
    return expression and eval(f"lambda {parameters}: {expression}", {"math": math})


def _converted(inputs: list[Any], rules: dict[str, Any]) -> list[Any]:
    convert = _rule(rules.get("convert"), "args")
    return list(map(convert, inputs)) if convert else inputs


def _packed(value: Any) -> bytes | None:
    # A large table is quicker to compute again than to pack.
    is_long = type(value) is list and len(value) > _MOST_DIGESTED_ROWS
    if is_long and isinstance(value[0], list | tuple):
        return None
    try:
        # Version 2 depends on the value alone, not on what is shared or interned.
        return marshal.dumps(value, 2)
    except ValueError:
        return None


def _digest(packed: bytes | None) -> str | None:
    return None if packed is None else blake2b(packed, digest_size=10).hexdigest()


def _is_floats(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return bool(items) and all(isinstance(item, float) for item in items)


def main(solution: str, cases: str, _prelude: str, name: str) -> str:
    """For each set and input: the seconds allowed, the tolerance, a digest, and any value kept."""
    canonical, given = _function(solution, name), json.loads(cases)
    expected: dict[str, list[object]] = {"base": [], "plus": []}
    for key, outcomes in expected.items():
        atol = given["atol"]
        for args in _converted(given[key], given):
            started = time.process_time()
            output = canonical(*args)
            took = time.process_time() - started
            atol = atol or (1e-6 if _is_floats(output) else 0)
            packed, kept = _packed(output), None
            if packed and len(packed) <= _MOST_KEPT_BYTES and took > _SECONDS_WORTH_KEEPING:
                kept = packed.hex()
            allowed = round(max(_LEAST_SECONDS, _SLOWDOWN * took), 2)
            outcomes.append((allowed, atol, _digest(packed), kept))
    return json.dumps(expected)


def _is_close(output: Any, expected: Any, atol: float) -> bool:
    if not atol or type(output) is not type(expected):
        return False
    if isinstance(expected, list | tuple) and len(output) != len(expected):
        return False
    import numpy

    try:
        return bool(numpy.allclose(output, expected, rtol=1e-7, atol=atol))
    except (TypeError, ValueError):
        return False


def _text(value: object) -> str:
    try:
        return repr(value)
    except ValueError:
        return "a huge number"


def _call(name: str, args: Any) -> str:
    return f"{name}({_text(list(args))[1:80].removesuffix(']')})"


def _arguments(args: Any) -> str:
    return _text(list(args))[1:-1][:_SHOWN]


def _near_first_difference(got: str, expected: str) -> dict[str, str]:
    start = 0
    while start + 190 < len(got) and got[start : start + 190] == expected[start : start + 190]:
        start += 100
    mark, end = "…" if start else "", start + _SHOWN
    return {"got": mark + got[start:end], "expected": mark + expected[start:end]}


def check(
    candidate: Callable[..., Any],
    seen: Any,
    solution: str,
    name: str,
    inputs: str,
    expected: str,
    rules: str,
) -> None:
    """A failure's input, expected value and answer are left in `seen.told`."""
    told, limit_sample = seen.told, seen.limit_sample
    given = json.loads(rules)
    accept = _rule(given.get("accept"), "args, output, atol")
    match = _rule(given.get("match"), "args, output, atol, expected")
    canonical = untouched = None
    cases = zip(_converted(json.loads(inputs), given), json.loads(expected), strict=True)
    for number, (args, (seconds, atol, digest, kept)) in enumerate(cases):
        limit_sample(seconds)
        try:
            output = candidate(*args)
        except Exception:
            limit_sample(0)
            with contextlib.suppress(MemoryError):
                told["input"] = _arguments(_converted(json.loads(inputs), given)[number])
            raise
        limit_sample(0)
        if digest and not (accept or match) and digest == _digest(_packed(output)):
            continue
        # The sample may have changed its arguments.
        untouched = untouched or _converted(json.loads(inputs), given)
        args = untouched[number]
        if accept:
            if not accept(args, output, atol):
                told.update(input=_arguments(args), got=_text(output)[:_SHOWN])
                raise AssertionError(
                    f"{_call(name, args)} gave {told['got']:.80}, which is not an answer"
                )
            continue
        canonical = canonical or _function(solution, name)
        right = marshal.loads(bytes.fromhex(kept)) if kept else canonical(*args)
        is_same = match(args, output, atol, right) if match else output == right
        if not (is_same or _is_close(output, right, atol)):
            got, wanted = _text(output), _text(right)
            told.update(_near_first_difference(got=got, expected=wanted), input=_arguments(args))
            raise AssertionError(f"{_call(name, args)} gave {got:.80}, not {wanted:.80}")
        del output, right  # Each may be a gigabyte.
