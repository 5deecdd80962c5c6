"""Each test's result, from a runner's log, under the names that SWE-bench's tasks expect.

Those names are what its own parsers made of the logs, so their quirks are kept: a name may be cut
at its first space, for instance. A patch writes the log, so the time taken is linear in its size.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

PASSED, FAILED, SKIPPED, ERROR, XFAIL = _RESULTS = ("PASSED", "FAILED", "SKIPPED", "ERROR", "XFAIL")
PASSES = (PASSED, XFAIL)

Results = Iterator[tuple[str, str]]  # A later result of a test replaces an earlier one.

_LINE = re.compile(".++")
_LINE_AND_OK = re.compile(r"(.++)(?=(\nok$)?)", re.MULTILINE)
_COUNT = re.compile(r"\[\d++\]")
_COLOUR = re.compile(r"\[\d++m")
_CONTROL = re.compile("[\x01-\x1f]")


def _lines(log: str) -> Iterator[str]:
    """One at a time, since a list of very many short ones is far larger than their text."""
    return (found[0] for found in _LINE.finditer(log))


def _is_a_count_of_skips(words: list[str]) -> bool:
    """As in `SKIPPED [2] file.py:9: why`."""
    return words[0] == SKIPPED and bool(_COUNT.fullmatch(words[1]))


def _pytest(log: str, rename: Callable[[str], str] = str) -> Results:
    """The summary of -rA, with each name cut at its first space."""
    for line in _lines(log):
        if line.startswith(_RESULTS):
            words = (line.replace(" - ", " ") if line.startswith(FAILED) else line).split()
            if len(words) > 1 and not _is_a_count_of_skips(words):
                yield rename(words[1]), words[0]


def _without_folders(name: str) -> str:
    """A parameter that is an absolute path differs between machines, so only its end is kept."""
    test, _, rest = name.partition("[")
    parameter, bracket, _ = rest.rpartition("]")
    if not bracket:
        return name
    if parameter.startswith("/") and not parameter.startswith("//") and "*" not in parameter:
        parameter = parameter[parameter.rindex("/") :]
    return f"{test}[{parameter}]"


def _with_buttons_as_numbers(name: str) -> str:
    return name.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")


def _pytest_with_whole_names(log: str) -> Results:
    """It may have colours, and an old pytest puts the result after the name."""
    for coloured in _lines(log):
        line = _CONTROL.sub("", _COLOUR.sub("", coloured))
        if line.startswith(_RESULTS):
            words = (line.partition(" - ")[0] if line.startswith(FAILED) else line).split()
            if len(words) > 1 and not _is_a_count_of_skips(words):
                yield " ".join(words[1:]), words[0]
        elif line.endswith(_RESULTS) and len(words := line.split()) > 1:
            yield " ".join(words[:-1]), words[-1]


def _seaborn(log: str) -> Results:
    for line in _lines(log):
        if len(words := line.split()) < 2:
            continue
        if line.startswith(FAILED):
            yield words[1], FAILED
        elif f" {PASSED} " in line:
            if words[1] == PASSED:
                yield words[0], PASSED
        elif line.startswith(PASSED):
            yield words[1], PASSED


_SYMPYS_ENDINGS = {" ok": PASSED, " F": FAILED, " E": ERROR}


def _sympy(log: str) -> Results:
    for line in _lines(log):  # The heading of a traceback: `____ sympy/x.py:test_y ____`.
        between = line.partition(" ")[2].rpartition(" ")[0]
        if ".py:" in between:
            yield between, FAILED
    for line in map(str.strip, _lines(log)):
        for ending, result in _SYMPYS_ENDINGS.items():
            if line.startswith("test_") and line.endswith(ending):
                yield line.split()[0], result


_DOTS = " ... "
_DJANGOS_FAILURES = {"FAIL": FAILED, "ERROR": ERROR}
# Two tasks expect names that came of other output on a test's line.
_VERSION_TEST = "--version is equivalent to version"
_AFTER_A_MIGRATION = "Applying sites.0002_alter_domain_unique...test_no_migrations"
_BEFORE_A_NOTICE = re.compile(r"\s\.\.\.\s(?=Testing against Django installed in )")
_BEFORE_AN_ERROR = re.compile(r"\s\.\.\.\s(?=Internal Server Error: /.)")
_BEFORE_A_CHECK = re.compile(r"\s\.\.\.\s(?=System check identified no issues \(0 silenced\)$)")


def _django(log: str) -> Results:
    """unittest's verbose lines, where a test's own output may come before its `ok`."""
    begun = None
    for line in map(str.strip, _lines(log)):
        if _VERSION_TEST in line:
            yield _VERSION_TEST, PASSED
        if _DOTS in line:
            begun = line.partition(_DOTS)[0]
        if ending := next((one for one in ("ok", "OK", " OK") if line.endswith(_DOTS + one)), None):
            if line.startswith(_AFTER_A_MIGRATION):
                line = line.partition("...")[2].strip()
            yield line.removesuffix(_DOTS + ending), PASSED
        if f"{_DOTS}skipped" in line:
            yield line.partition(f"{_DOTS}skipped")[0], SKIPPED
        for word, result in _DJANGOS_FAILURES.items():
            if line.endswith(_DOTS + word):
                yield line.partition(_DOTS + word)[0], result
            if line.startswith(f"{word}:") and len(words := line.split()) > 1:
                yield words[1], result
        if line.startswith("ok") and begun is not None:
            yield begun, PASSED
    yield from ((name, PASSED) for name in _interrupted_passes(log))


def _interrupted_passes(log: str) -> Iterator[str]:
    """Tests that Django's own notices have parted from their `ok`."""
    awaited = None
    for line, is_before_ok in (found.groups() for found in _LINE_AND_OK.finditer(log)):
        if awaited is None and (found := _BEFORE_A_NOTICE.search(line)):
            awaited = line[: found.start()]
        if is_before_ok is None:
            continue
        if awaited is not None and line.endswith(" silenced)."):
            yield awaited
            awaited = None
        if line.endswith("/") and (found := _BEFORE_AN_ERROR.search(line)):
            yield line[: found.start()]
        if found := _BEFORE_A_CHECK.search(line):
            yield line[: found.start()]


_BY_RUNNER: dict[Callable[[str], Results], str] = {
    _pytest: "pytest astroid flask marshmallow pvlib pyvista sqlfluff xarray",
    partial(_pytest, rename=_without_folders): "pytest_options pydicom pylint requests",
    partial(_pytest, rename=_with_buttons_as_numbers): "matplotlib",
    _pytest_with_whole_names: "pytest_v2 astropy scikit sphinx",
    _seaborn: "seaborn",
    _django: "django",
    _sympy: "sympy",
}
# By what a task gives as its `log_parser`.
PARSERS = {
    f"parse_log_{name}": parser for parser, names in _BY_RUNNER.items() for name in names.split()
}


def result_of(name: str, results: Mapping[str, str]) -> str | None:
    """A name that was cut inside its brackets fits by its start, if all that fit agree."""
    if name in results or name.count("[") <= name.count("]"):
        return results.get(name)
    fitting = [result for test, result in results.items() if test.startswith(name)]
    return fitting[0] if len({result in PASSES for result in fitting}) == 1 else None
