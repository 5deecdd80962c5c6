"""Loads a program, and calls its function on each line of stdin, which is JSON arguments.

It writes a line for the loading and one for each call: RETURNED and the value as JSON, or FAILED
and a finding. The sample shares this process and may write any line that it likes, which gains it
nothing: only the host knows the expected values.
"""

import builtins
import json
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import IO, Any, NoReturn

from .. import wire
from . import findings
from .as_main import Program, open_streams

_SCALARS = {type(None), bool, int, float, str}
_encode, _decode = json.JSONEncoder(check_circular=False).encode, json.JSONDecoder().decode


class _NotPlain(Exception):
    pass


def answer_calls(program: Program) -> NoReturn:
    job = program.job
    calls, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(2 if job.keeps_notes else null, 1)
    _, stdout, _ = open_streams()
    if job.keeps_notes:
        stdout.reconfigure(line_buffering=True)
        findings.note_lines = _note_lines
    function = _load(program, answers)
    _write(answers, wire.RETURNED, "null")
    for line in calls:
        try:
            arguments = _with_long_integers(_decode, line.decode())
            result = function(
                *(map(_with_integer_keys, arguments) if job.integer_keys else arguments)
            )
            plain = _plain(result, is_exact=job.exact_values, is_outermost=True)
            _write(answers, wire.RETURNED, _with_long_integers(_encode, plain))
            continue
        except _NotPlain as error:
            _fail(answers, (wire.NOT_PLAIN, 0, 0, str(error), ""))
        except BaseException as error:
            _fail(answers, findings.of_exception(error))
        if job.runs.stop_early:
            break
    os._exit(0)


def _note_lines(lines: list[int]) -> None:
    numbers = " ".join(map(str, lines[-wire.MAX_NOTED_LINES :]))
    os.write(2, wire.NOTED_LINES + numbers.encode() + b"\n")


def _load(program: Program, answers: IO[bytes]) -> Callable[..., object]:
    try:
        code = program.compiled(findings.PROGRAM_FILE)
    except Exception as error:
        _fail(answers, findings.not_compiled(error))
        os._exit(0)
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module)["__builtins__"] = builtins
    owner, _, name = program.job.function.rpartition(".")
    try:
        exec(program.prelude, vars(module))
        exec(code, vars(module))
        function: Callable[..., object] = eval(f"{owner}().{name}" if owner else name, vars(module))
    except BaseException as error:
        _fail(answers, findings.of_exception(error))
        os._exit(0)
    return function


def _with_integer_keys(value: Any) -> Any:
    if isinstance(value, dict) and all(key.removeprefix("-").isdecimal() for key in value):
        return {int(key): item for key, item in value.items()}
    return value


def _with_long_integers(convert: Callable[[Any], Any], value: object) -> Any:
    digits = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        return convert(value)
    finally:
        sys.set_int_max_str_digits(digits)


def _plain(value: Any, *, is_exact: bool, is_outermost: bool = False) -> object:
    """The value as JSON can hold it.

    JSON has no tuples, and no keys but text. Where the comparison `is_exact`, such a value would
    equal no expected one, so it must not turn into one that does.
    """
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list) or (isinstance(value, tuple) and (is_outermost or not is_exact)):
        if set(map(type, value)) <= _SCALARS:
            return value
        return [_plain(item, is_exact=is_exact) for item in value]
    if isinstance(value, dict):
        keys = {key: _plain(key, is_exact=is_exact) for key in value}
        allowed = str if is_exact else str | int | float | None
        if all(isinstance(key, allowed) for key in keys.values()):
            return {keys[key]: _plain(item, is_exact=is_exact) for key, item in value.items()}
        raise _NotPlain("dict whose keys are not text")
    kind = type(value)
    if kind.__module__ == "numpy" and (value.ndim == 0 or not is_exact):
        converted = value.tolist()
        if type(converted) is not kind:
            return _plain(converted, is_exact=is_exact)
    if kind.__module__ in ("fractions", "decimal"):
        return int(value) if value == int(value) else float(value)
    raise _NotPlain(kind.__name__)


def _fail(answers: IO[bytes], finding: findings.Finding) -> None:
    _write(answers, wire.FAILED, _encode(finding))


def _write(answers: IO[bytes], mark: bytes, text: str) -> None:
    answers.write(mark + text.encode() + b"\n")
    answers.flush()
