"""The tests of a task in EvalPlus's format. This file's text runs in the sandbox.

HumanEval+'s expected outputs come to hundreds of megabytes, so only their digests are kept. An
output with the same digest is right. Any other is compared with the canonical solution's, which is
computed again on the spot.
"""

import json
import marshal
import math
import signal
import time
from _blake2 import blake2b
from collections.abc import Callable
from typing import Any

_LEAST_SECONDS, _SLOWDOWN = 1.0, 4
_SOLUTION_FILE = "<canonical>"


def _function(source: str, name: str) -> Callable[..., Any]:
    namespace: dict[str, Any] = {}
    exec(compile(source, _SOLUTION_FILE, "exec"), namespace)
    function: Callable[..., Any] = namespace[name]
    return function


def _digest(value: Any) -> str | None:
    try:
        # Version 2 depends on the value alone, not on what is shared or interned.
        return blake2b(marshal.dumps(value, 2), digest_size=10).hexdigest()
    except ValueError:
        return None


def _is_floats(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return bool(items) and all(isinstance(item, float) for item in items)


def expectations(solution: str, name: str, cases: str) -> str:
    """For each set and input: the output's digest, the seconds allowed, and the tolerance."""
    canonical, given = _function(solution, name), json.loads(cases)
    expected: dict[str, list[object]] = {"base": [], "plus": []}
    for key, outcomes in expected.items():
        atol = given["atol"]
        for args in given[key]:
            started = time.process_time()
            output = canonical(*args)
            seconds = max(_LEAST_SECONDS, _SLOWDOWN * (time.process_time() - started))
            atol = atol or (1e-6 if _is_floats(output) else 0)
            outcomes.append((_digest(output), round(seconds, 2), atol))
    return json.dumps(expected)


def _agrees(output: Any, expected: Any, atol: float) -> bool:
    if output == expected:
        return True
    if not atol or type(output) is not type(expected):
        return False
    if isinstance(expected, list | tuple) and len(output) != len(expected):
        return False
    import numpy

    try:
        return bool(numpy.allclose(output, expected, rtol=1e-7, atol=atol))
    except (TypeError, ValueError):
        return False


def _short(value: object) -> str:
    try:
        return repr(value)[:80]
    except ValueError:
        return "a huge number"


def check(
    candidate: Callable[..., Any], solution: str, name: str, inputs: str, expected: str, accept: str
) -> None:
    canonical = pristine = None
    for number, (args, (digest, seconds, atol)) in enumerate(
        zip(json.loads(inputs), json.loads(expected), strict=True)
    ):
        # In CPU time, so that load does not matter. SIGPROF ends the process, and means a timeout.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        output = candidate(*args)
        signal.setitimer(signal.ITIMER_PROF, 0)
        if digest and digest == _digest(output) and not accept:
            continue
        pristine = pristine or json.loads(inputs)  # The sample may have changed its arguments.
        args = pristine[number]
        call = f"{name}({_short(args)[1:].removesuffix(']')})"
        if accept:
            names = {"math": math, "args": args, "output": output, "atol": atol}
            if not eval(accept, names):
                raise AssertionError(f"{call} gave {_short(output)}, which is not an answer")
            continue
        canonical = canonical or _function(solution, name)
        if not _agrees(output, right := canonical(*args), atol):
            raise AssertionError(f"{call} gave {_short(output)}, not {_short(right)}")
