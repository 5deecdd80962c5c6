"""What a user's Python tests are: whether they check anything, and what they need."""

import ast
import re
import textwrap
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from random import Random

from proctor.errors import shown
from proctor.languages.language import BadTests
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model.tests import Asserts, RunToEnd
from proctor.sizes import cached_by_size

_AS_THE_MODULE_SOLUTION = (
    "__import__('sys').modules.setdefault('solution', type('solution', (), {})()).__dict__"
    " = globals()"
)
_STARTS_A_RUNNER = re.compile(r"\b(?:unittest|pytest)\.main\b")
_OF_A_SET_UP = (
    *(ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.AugAssign),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
)
_NAMES_A_CHECK = re.compile(r"^(?:assert|raises|check$|test)")
_ENTRY_POINT = re.compile(r"[^\W\d]\w*(?:(?:\(\))?\.\w+)?")
# Tests that import anything else may well expect objects, or output, that cannot cross to them.
_PLAIN_MODULES = {
    *("__future__", "math", "cmath", "random", "copy", "string", "itertools", "functools"),
    *("operator", "typing", "json", "fractions", "decimal"),
}
_PLAIN_TYPES = (int, float, complex, str, bytearray, list, dict, set, Fraction, Decimal, Random)
_PLAIN_ATTRIBUTES = {name for kind in _PLAIN_TYPES for name in dir(kind)} | {"args"}


@cached_by_size(4 << 20, len)  # A trainer may send the same tasks with each call.
def validate_check(test: str) -> None:
    """Refuses a test that would give every sample the same verdict, for a fault of its own."""
    try:
        facts = Facts(test)
    except Unreadable as error:
        raise BadTests(f"its test {error}") from None
    if facts.compares_and_never_asserts:
        raise BadTests("its test compares and never asserts, so wrong code would pass.")
    if facts.bound_at_top_level & {"check", "*"}:  # Imported or assigned, so it may be anything.
        return
    check = {one.name: one for one in facts.definitions}.get("check")
    if check is None or not check.takes_one_argument:
        raise BadTests("test should define check(candidate), which is what the grader calls.")
    if not check.runs_when_called:
        raise BadTests("its check is async or a generator, so to call it would check nothing.")


@cached_by_size(8 << 20, lambda test, entry_point: len(test))
def prepared(test: str, entry_point: str) -> RunToEnd:
    """As it will run. The first of the names that it needs is the entry point."""
    if entry_point and not _ENTRY_POINT.fullmatch(entry_point):
        raise BadTests(f'its "entry_point" should be the name of a function: {shown(entry_point)}.')
    try:
        facts = Facts(test)
        if entry_point and "check" in {one.name for one in facts.definitions} - facts.used:
            test += f"\ncheck({entry_point})"
            facts.add(f"check({entry_point})")
    except Unreadable as error:
        raise BadTests(f'its "test" {error}') from None
    if _checks_nothing(facts) or _STARTS_A_RUNNER.search(test):
        raise BadTests(
            'its "test" must run its checks itself, or be a suite for pytest or unittest. '
            'For a `check(candidate)`, give "entry_point".'
        )
    if facts.compares_and_never_asserts:
        raise BadTests('its "test" compares and never asserts, so wrong code would pass.')
    entry = entry_point.partition(".")[0].removesuffix("()")
    needs = [entry] if entry else []
    needs += sorted((facts.free | facts.of_solution) - {"math", entry})
    is_one_function = len(needs) == 1 and "." not in entry_point
    separable = is_one_function and is_separable(facts, needs[0])
    return RunToEnd(_with_set_up(test, facts, entry_point), tuple(needs), separable)


def tidied(pieces: Iterable[str]) -> list[str]:
    """The pieces of a list of asserts, without the blank lines and indents that sets put around."""
    unified = (re.sub(r"\r\n?", "\n", piece).strip("\n") for piece in pieces)
    dedented = (textwrap.dedent(one) if one[:1].isspace() else one for one in unified)
    return [piece.strip() for piece in dedented if piece.strip()]


def counted(pieces: list[str], whole: RunToEnd) -> Asserts | RunToEnd:
    """`whole` is those pieces as they will run. They stay one test if they cannot be run apart."""
    set_up, _, after = whole.code.rpartition("\n".join(pieces))
    pieces = [set_up.removesuffix("\n"), *pieces] if set_up else pieces
    try:
        checks = tuple(n for n, piece in enumerate(pieces) if n >= bool(set_up) and _checks(piece))
    except Unreadable:  # They are lines of one statement.
        return whole
    if after or not checks:
        return whole
    return Asserts(tuple(pieces), checks, whole.needs, whole.is_separable)


def _checks(piece: str) -> bool:
    if piece.startswith("assert"):
        return True
    acting = (one for one in statements_of(piece) if not isinstance(one, _OF_A_SET_UP))
    return any(map(_is_a_check, (node for one in acting for node in ast.walk(one))))


def _is_a_check(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return bool(_NAMES_A_CHECK.search(getattr(node.func, "id", getattr(node.func, "attr", ""))))
    return isinstance(node, ast.Assert | ast.Raise)


def is_separable(facts: Facts, function: str) -> bool:
    """See `RunToEnd.is_separable`. To change this changes the digests of tasks."""
    return _is_plain(facts) and _only_calls(facts, function)


def _with_set_up(test: str, facts: Facts, entry_point: str) -> str:
    set_up = []
    if "__name__" in facts.used:
        # A sample's own main block must stay idle, so the name is set only after it has run.
        set_up.append("__name__ = '__main__'")
    if "__file__" in facts.used:
        set_up.append("__file__ = __import__('os').path.abspath('test_solution.py')")
    if "math" in facts.free - {entry_point}:  # MBPP's tests assume it.
        set_up.append("import math")
    if "solution" in facts.modules:
        set_up.append(_AS_THE_MODULE_SOLUTION)
    if not set_up:
        return test
    lines = test.split("\n")
    return "\n".join([*lines[: facts.last_future_line], *set_up, *lines[facts.last_future_line :]])


def _checks_nothing(facts: Facts) -> bool:
    """Or leaves out some of its checks, in a function that nothing calls."""
    asserts_elsewhere = ast.Assert in facts.top_level_kinds or "check" in facts.used
    for one in facts.definitions:
        if one.name in facts.used or "globals" in facts.used:
            continue
        if one.name == "check" or one.name.lower().startswith("test"):
            return True
        if one.asserts and not asserts_elsewhere:
            return True
    return facts.top_level_kinds.isdisjoint({ast.Assert, ast.Call, ast.Raise})


def _is_plain(facts: Facts) -> bool:
    """Whether the tests need no objects from the sample, and lend it nothing of their own."""
    if facts.modules - _PLAIN_MODULES or ast.ClassDef in facts.kinds:
        return False
    modules = {"math", *facts.module_names}
    for owner, attribute in facts.attributes:
        if attribute == "seed" or not (owner in modules or attribute in _PLAIN_ATTRIBUTES):
            return False
    # A function that the tests define and never use is there for the sample to call.
    return {one.name for one in facts.definitions} <= facts.used


def _only_calls(facts: Facts, function: str) -> bool:
    """Whether the tests do nothing but call it, and treat what it gives as plain data."""
    checks = [one for one in facts.definitions if one.name == "check" and one.parameters]
    names = {function, *(one.parameters[0] for one in checks)}
    return not any(
        name in facts.not_plain_functions
        or facts.results_kept_as[name] & facts.objects
        or function in facts.results_compared_with[name]
        for name in names
    )
