"""Each test's result, from a JUnit file. Patched code may have written it."""

from collections.abc import Collection
from xml.etree import ElementTree

from proctor.repositories.logs import ERROR, FAILED, PASSED, SKIPPED

_WORST_FIRST = {"error": ERROR, "failure": FAILED, "skipped": SKIPPED}
_ORDER = [*_WORST_FIRST.values(), PASSED]


class _WithoutEntities(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ElementTree.ParseError("a report has no DOCTYPE")


def results_in(report: bytes) -> dict[str, str]:
    """By `classname::name`. Empty if it is no such file. Of like names, the worst counts."""
    try:
        root = ElementTree.fromstring(report, ElementTree.XMLParser(target=_WithoutEntities()))
    except (ElementTree.ParseError, ValueError, LookupError):
        return {}
    results: dict[str, str] = {}
    for case in root.iter("testcase"):
        name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
        found = [_WORST_FIRST[child.tag] for child in case if child.tag in _WORST_FIRST]
        results[name] = min((*found, results.get(name, PASSED)), key=_ORDER.index)
    return results


class Names:
    """Finds tests as people name them: as JUnit does, by a pytest id, or by the name alone."""

    def __init__(self, tests: Collection[str]) -> None:
        self._tests = tests
        self._by_ending: dict[str, list[str]] = {}
        for test in tests:
            self._by_ending.setdefault(_dotted(test).rpartition(".")[2], []).append(test)

    def fitting(self, name: str) -> list[str]:
        """A name with no parameters stands for the test with each of them."""
        if name in self._tests:
            return [name]
        dotted, parameters = _dotted(name), name.partition("[")[2]
        return [
            test
            for test in self._by_ending.get(dotted.rpartition(".")[2], ())
            if f".{_dotted(test)}".endswith(f".{dotted}")
            and parameters in ("", test.partition("[")[2])
        ]


def _dotted(name: str) -> str:
    return name.partition("[")[0].replace(".py::", ".").replace("::", ".").replace("/", ".")
