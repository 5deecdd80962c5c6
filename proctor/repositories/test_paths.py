"""Which files of a repository are its tests, or say how they are run.

A patch that changes those can pass with no fix at all, as a bare conftest.py does.
"""

import posixpath
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from proctor.repositories.diffs import FileDiff, files_in, prefix_depth

_OF_TESTS = re.compile(
    r"""
    (?:^|/) (?:tests|__tests__|__mocks__|__snapshots__|testdata|src/test) (?:/|$)
    | ^ (?:test|testing|spec) (?:/|$)
    | (?:^|/) (?:
        test_[^/]*\.py | [^/]*(?:_test|_spec|\.test|\.spec)\.\w++ | conftest\.py
        | \.?pytest\.(?:ini|toml) | tox\.ini | noxfile\.py | phpunit\.xml[^/]* | \.rspec
        | (?:jest|vitest|karma)\.(?:conf|config|setup)\.\w++ | \.mocharc[^/]*
    ) $
    # Python would load these before the tests, or in place of their runner.
    | (?:^|/) (?:site|user)customize (?:\.py|/|$) | \.pth$ | \.pyc$ | \.(?:dist|egg)-info (?:/|$)
    | ^ (?:_?pytest|pluggy|unittest) (?:\.py$|/|$)
    """,
    re.VERBOSE,
)
# A fix may need these, or a test command may lean on them. The canonical solution tells which.
_OF_EITHER = re.compile(
    r"(?:^|/)(?:pyproject\.toml|setup\.cfg|setup\.py|package\.json|(?:GNUm|M|m)akefile|Rakefile"
    r"|pom\.xml|build\.gradle(?:\.kts)?|Cargo\.toml|CMakeLists\.txt|tests?\.py|test_[^/]*)$"
)
# Deeper down, a folder of such a name may be a library, as django/test is.
_MAY_HOLD_TESTS = re.compile(r".*?/(?:test|testing|spec)/")
# What a shell command runs, by itself or through an interpreter.
_PROGRAM = re.compile(
    r"(?:^|[;&|(\n])\s*+(?:\w++=\S*+\s++)*+(?:(?:(?:ba)?sh|python[\d.]*+|node|source|\.)\s++)?"
    r"""(?:-\w++\s++)*+["']?([\w./-]++)"""
)


class TestPaths(NamedTuple):
    """For one task."""

    known: frozenset[str]  # The files that the task itself puts in.
    folders: tuple[str, ...]
    programs: frozenset[str]
    of_the_solution: frozenset[str]

    @classmethod
    def of(cls, known: Collection[str], command: str, workdir: str, solution: str) -> "TestPaths":
        def in_repository(words: Iterable[str]) -> list[str]:
            return [posixpath.normpath(word).removeprefix(f"{workdir}/") for word in words]

        named = [*known, *in_repository(re.findall(r"[\w./-]++", command))]
        folders = {found[0] for path in named if (found := _MAY_HOLD_TESTS.match(f"{path}/"))}
        return cls(
            frozenset(known),
            tuple(sorted(folders)),
            frozenset(in_repository(_PROGRAM.findall(command))),
            frozenset(path for file in files_in(solution) for path in file.paths),
        )

    def holds(self, path: str) -> bool:
        path = posixpath.normpath(path).lstrip("/")
        if path in self.known or path.startswith(self.folders) or _OF_TESTS.search(path):
            return True
        is_in_doubt = path in self.programs or _OF_EITHER.search(path)
        return bool(is_in_doubt) and path not in self.of_the_solution

    def split(self, patch: str) -> tuple[list[FileDiff], list[FileDiff]]:
        """What it does to other files, and what it does to these."""
        files = files_in(patch)
        has_prefixes = prefix_depth(files)
        others: list[FileDiff] = []
        of_tests: list[FileDiff] = []
        for file in files:
            # Git takes off a name's first folder, whatever that is called.
            stripped = [name.partition("/")[2] for name in file.prefixed_names if has_prefixes]
            (of_tests if any(map(self.holds, (*file.paths, *stripped))) else others).append(file)
        return others, of_tests
