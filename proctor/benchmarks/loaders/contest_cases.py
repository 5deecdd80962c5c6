"""Cases as contest data sets hold them: lists of inputs and of outputs, or a list of pairs."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from proctor.errors import shown
from proctor.files import long_integers
from proctor.files.large_json import SpooledList
from proctor.languages.language import BadTests
from proctor.model.cases import Case

Pair = tuple[Any, Any]  # A case's input and output, as the file has them.


class Published(NamedTuple):
    """A list of cases, which may be on disk, and can be read more than once."""

    value: Any
    values_are_json: bool = False  # rStar-Coder's: a list of arguments, and a result, as texts.

    def __bool__(self) -> bool:
        return next(self.pairs(), None) is not None

    def _columns(self) -> tuple[Any, Any]:
        get = self.value.get
        inputs = get("inputs") or get("input") or get("stdin") or []
        outputs = get("outputs") or get("output") or get("stdout") or []
        if not (is_list(inputs) and is_list(outputs)):
            raise BadTests("its inputs and outputs should be two lists.")
        return inputs, outputs

    @property
    def is_paired(self) -> bool:
        return not isinstance(self.value, dict) or len(set(map(len, self._columns()))) == 1

    @property
    def is_of_calls(self) -> bool:
        first = next(iter(self.value), None) if is_list(self.value) else None
        kinds = (first.get("testtype"), first.get("type")) if isinstance(first, dict) else ()
        return "functional" in kinds or "function_call" in kinds

    def pairs(self) -> Iterator[Pair]:
        if isinstance(self.value, dict):
            pairs = zip(*self._columns(), strict=True)
            return map(_decoded, pairs) if self.values_are_json else pairs
        if not is_list(self.value or []):
            raise BadTests(f"its cases should be a list, not {shown(self.value)}.")
        return map(_pair, self.value or [])

    @property
    def function(self) -> str:
        """The name of the function to call, if the cases give one."""
        holder = self.value if isinstance(self.value, dict) else next(iter(self.value or []), None)
        if not isinstance(holder, dict):
            return ""
        about = holder.get("metadata")
        name = holder.get("fn_name") or (isinstance(about, dict) and about.get("func_name"))
        return name if isinstance(name, str) else ""


def is_list(value: object) -> bool:
    return isinstance(value, list | SpooledList)


def _pair(case: Any) -> Pair:
    if not (isinstance(case, dict) and {"input", "output"} <= case.keys()):
        raise BadTests(f'each of its cases should have "input" and "output", not {shown(case)}.')
    given, expected = case["input"], case["output"]
    if isinstance(given, dict) and isinstance(expected, dict) and "stdout" in expected:
        return given.get("stdin") or "", expected["stdout"]  # SandboxFusion's.
    return given, expected


def _decoded(pair: Pair) -> Pair:
    """Or as it is: a text may also be the result itself, or have an argument on each line."""
    given, expected = pair
    with suppress(TypeError, ValueError, RecursionError):
        if isinstance(arguments := long_integers.loads(given), list):
            given = arguments
            expected = long_integers.loads(expected)
    return given, expected


def pairs_of(groups: Iterable[Published]) -> Iterator[Pair]:
    return chain.from_iterable(group.pairs() for group in groups)


def of_stdin(pair: Pair) -> Case:
    return Case(*map(_text, pair))


def _text(value: Any) -> str:
    lines = value if isinstance(value, list) else [value]
    if not all(isinstance(line, str | int | float) for line in lines):
        raise BadTests(f"a case's input and output should be text, not {shown(value)}.")
    return "\n".join(map(str, lines))


def of_json_lines(pair: Pair) -> Case:
    """LiveCodeBench's form: an argument on each line of the input, and the output as JSON."""
    given, expected = of_stdin(pair)
    try:
        arguments = given.strip().split("\n")
        for text in (*arguments, expected):
            long_integers.loads(text)
    except (json.JSONDecodeError, RecursionError):
        raise BadTests(
            f"a case's arguments and result should be JSON: {shown(given)}, {shown(expected)}."
        ) from None
    return Case(f"[{','.join(arguments)}]", expected.strip())


def first_private(groups: list[Published]) -> int | None:
    """Where a file has several groups of cases, only the first is public."""
    return 1 + sum(1 for _ in pairs_of(groups[:1])) if len(groups) > 1 else None
