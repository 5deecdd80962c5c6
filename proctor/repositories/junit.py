"""Each test's result, from a JUnit file. Patched code may have written it."""

from collections.abc import Collection
from functools import cached_property
from xml.etree import ElementTree

from proctor.repositories.logs import ERROR, FAILED, PASSED, SKIPPED

_WORST_FIRST = {"error": ERROR, "failure": FAILED, "skipped": SKIPPED}
_ORDER = [*_WORST_FIRST.values(), PASSED]


class _Cases:
    """A parser's target. It builds no tree, which could take many times the file's size."""

    def __init__(self) -> None:
        self.results: dict[str, str] = {}
        self._name: str | None = None

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "testcase":
            self._name = "::".join(filter(None, map(attributes.get, ("classname", "name"))))
            self.results.setdefault(self._name, PASSED)
        elif tag in _WORST_FIRST and self._name is not None:
            both = (self.results[self._name], _WORST_FIRST[tag])
            self.results[self._name] = min(both, key=_ORDER.index)

    def end(self, tag: str) -> None:
        if tag == "testcase":
            self._name = None

    def doctype(self, *_: object) -> None:
        raise ElementTree.ParseError("a DOCTYPE could declare entities")


def results_in(report: bytes) -> dict[str, str]:
    """By `classname::name`. Empty if it is no such file. Of like names, the worst counts."""
    parser = ElementTree.XMLParser(target=(cases := _Cases()))
    try:
        parser.feed(report)
        parser.close()
    except (ElementTree.ParseError, ValueError, LookupError):
        return {}
    return cases.results


class Names:
    """Finds tests as people name them: as JUnit does, by a pytest id, or by the name alone."""

    def __init__(self, tests: Collection[str]) -> None:
        self._tests = tests

    @cached_property
    def _by_ending(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for test in self._tests:
            last, parameters = _ending(test)
            for ending in {(last, parameters), (last, "")}:
                found.setdefault(ending, []).append(test)
        return found

    def fitting(self, name: str) -> list[str]:
        """A name with no parameters stands for the test with each of them."""
        if name in self._tests:
            return [name]
        alike, dotted = self._by_ending.get(_ending(name), ()), f".{_dotted(name)}"
        return [test for test in alike if f".{_dotted(test)}".endswith(dotted)]


def _ending(name: str) -> tuple[str, str]:
    """Its last word, and its parameters."""
    return _dotted(name).rpartition(".")[2], name.partition("[")[2]


def _dotted(name: str) -> str:
    return name.partition("[")[0].replace(".py::", ".").replace("::", ".").replace("/", ".")
