"""Whether an answer is the expected one. An answer may be huge, so it is read a piece at a time."""

import decimal
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import zip_longest
from typing import Any

from proctor.errors import shown
from proctor.files import long_integers
from proctor.model.cases import CaseRules

_WORD = re.compile(r"\S++")
_ASCII_SPACE = " \t\n\r\v\f"
_ASCII_WORD = re.compile(r"\S++", re.ASCII)
_LINE = re.compile(r"([^\r\n]*+)(?:\r\n|\r|\n|\Z)")
_LINE_BY_NEWLINE = re.compile(r"([^\n]*+)(?:\n|\Z)")
_NUMBER = re.compile(r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]{1,4})?")
_INTEGER = re.compile(r"[-+]?+[0-9]++")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")
_JUDGES_TOLERANCE = 1e-5  # Of APPS and of CodeContests.
_ARITHMETIC = decimal.Context(prec=50, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])

Match = Callable[[str, str], bool]  # From the expected piece and the answer's.


def difference(expected: str, output: bytes, rules: CaseRules) -> str | None:
    """A sentence on the first way in which the answer is wrong. None if it is right."""
    answer = output.decode("utf-8", "surrogateescape")
    if rules.function:
        return _of_values(expected, answer, rules)
    if answer == expected:
        return None
    unit, pieces, same_words = _COMPARISONS[rules.compare]
    matches = same_words
    if rules.tolerance is not None:
        matches = partial(_same_or_close, same_words or str.__eq__, rules.tolerance)
    for number, (wanted, got) in enumerate(zip_longest(pieces(expected), pieces(answer)), 1):
        if wanted != got and not (wanted and got and matches and _all(matches, wanted, got)):
            return (
                f"Expected {_quoted(wanted)} {unit} {number}, "
                f"but the program printed {_quoted(got)}."
            )
    return None


def _quoted(piece: str | None) -> str:
    return "nothing" if piece is None else shown(piece)


def _all(matches: Match, wanted: str, got: str) -> bool:
    """Whether two lines match word for word."""
    pairs = zip_longest(_WORD.finditer(wanted), _WORD.finditer(got))
    return all(ours and theirs and matches(ours[0], theirs[0]) for ours, theirs in pairs)


def _split(line: re.Pattern[str], text: str) -> Iterator[str]:
    return (found[1] for found in line.finditer(text) if found[0])


def _lines(text: str) -> Iterator[str]:
    return (line.rstrip(_ASCII_SPACE) for line in _split(_LINE, text.rstrip(_ASCII_SPACE)))


def _stripped_lines(text: str) -> Iterator[str]:
    return map(str.strip, _split(_LINE_BY_NEWLINE, text.strip()))


def _filled_lines(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, _split(_LINE, text)))


def _words(text: str) -> Iterator[str]:
    return (word[0] for word in _ASCII_WORD.finditer(text))


def _same_decimal(wanted: str, got: str) -> bool:
    """LiveCodeBench's rule: lines that differ must be all numbers, and those exactly equal."""
    try:
        return Decimal(wanted) == Decimal(got)
    except ArithmeticError:
        return False


def _same_for_codecontests(wanted: str, got: str) -> bool:
    if wanted.lower() == got.lower():
        return True
    return _are_numbers(wanted, got) and abs(float(wanted) - float(got)) < _JUDGES_TOLERANCE


def _same_for_codeforces(wanted: str, got: str) -> bool:
    return wanted.lower() == got.lower() in ("yes", "no")


def _same_for_apps(wanted: str, got: str) -> bool:
    """APPS's own judge takes 1000001 for 1000000, and 11 for the bits 0011."""
    if wanted == got:
        return True
    if not _are_numbers(wanted, got) or _LEADING_ZERO.match(wanted) or _LEADING_ZERO.match(got):
        return False
    if _INTEGER.fullmatch(wanted):
        return "." in got and _close(wanted, got, _JUDGES_TOLERANCE, is_relative=False)
    return _close(wanted, got, _JUDGES_TOLERANCE)


def _same_or_close(same: Match, tolerance: float, wanted: str, got: str) -> bool:
    if wanted == got or same(wanted, got):
        return True
    return _are_numbers(wanted, got) and _close(wanted, got, tolerance)


def _are_numbers(wanted: str, got: str) -> bool:
    return bool(_NUMBER.fullmatch(wanted) and _NUMBER.fullmatch(got))


def _close(wanted: Any, got: Any, tolerance: float, is_relative: bool = True) -> bool:
    with decimal.localcontext(_ARITHMETIC):
        ours, theirs = Decimal(wanted), Decimal(got)
        if not (ours.is_finite() and theirs.is_finite()):
            return False
        scale = max(abs(ours), Decimal(1)) if is_relative else Decimal(1)
        return abs(ours - theirs) <= Decimal(str(tolerance)) * scale


# How a place is named, how the text is cut up, and when two words that differ still match.
_COMPARISONS: dict[str, tuple[str, Callable[[str], Iterator[str]], Match | None]] = {
    "lines": ("on line", _lines, None),
    "tokens": ("as word", _words, None),
    "livecodebench": ("on line", _stripped_lines, _same_decimal),
    "codecontests": ("as word", _words, _same_for_codecontests),
    "codeforces": ("as word", _words, _same_for_codeforces),
    "apps": ("on line", _filled_lines, _same_for_apps),
}
COMPARISONS = tuple(_COMPARISONS)


def _of_values(expected: str, answer: str, rules: CaseRules) -> str | None:
    wanted = long_integers.loads(expected)
    try:
        got = long_integers.loads(answer)
        for one in (got, [got]) if rules.may_be_wrapped else (got,):
            if wanted == one or _values_match(wanted, one, rules):
                return None
    except (ValueError, RecursionError):
        return "It garbled its answer."
    return f"Expected {_short(expected)}, but it returned {_short(answer)}."


def _short(value_as_json: str) -> str:
    text = value_as_json[:81].encode("ascii", "backslashreplace").decode()
    return text if len(text) <= 80 else f"{text[:79]}…"


def _values_match(wanted: Any, got: Any, rules: CaseRules) -> bool:
    """A number that is returned is as right as it would be if it were printed."""
    if isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        return all(_values_match(*pair, rules) for pair in zip(wanted, got, strict=True))
    if isinstance(wanted, dict) and isinstance(got, dict) and wanted.keys() == got.keys():
        return all(_values_match(wanted[key], got[key], rules) for key in wanted)
    if wanted == got:
        return True
    kinds = {type(wanted), type(got)}
    if kinds == {str} and rules.compare == "tokens":
        return list(_words(wanted)) == list(_words(got))
    if not kinds <= {int, float, Decimal}:
        return False
    if rules.tolerance is not None and _close(wanted, got, rules.tolerance):
        return True
    if float not in kinds or rules.compare not in ("apps", "codecontests"):
        return False
    is_relative = rules.compare == "apps" and isinstance(wanted, float)
    return _close(wanted, got, _JUDGES_TOLERANCE, is_relative)
