"""Takes a task's cases as they are read, and puts them in the store unless they are tiny."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from proctor.errors import TooLarge
from proctor.languages.language import BadTests
from proctor.model.cases import Case, CaseRules, Pack, grouped, pack
from proctor.model.tests import Cases
from proctor.sizes import size_in_bytes

MAX_CASES = 10_000
MAX_TASK_BYTES = 256 << 20
# A sandbox holds a case's input, and its answer, whole.
MAX_INPUT_BYTES, MAX_EXPECTED_BYTES = 48 << 20, 24 << 20
# Of all the cases of one file. Published files hold theirs compressed.
_MOST_STORED_BYTES, _MOST_HELD_BYTES = 32 << 30, 128 << 20
_MOST_INLINE_CHARS = 2000
_BATCH_BYTES, _BATCH_PACKS = 8 << 20, 500

Store = Callable[[Mapping[str, bytes]], None]  # Takes packs by their digests.


class Packer:
    """For one file. With no `store` the cases stay in memory. Call `flush` at the end."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        self._room = _MOST_STORED_BYTES if store else _MOST_HELD_BYTES
        self._unstored: dict[str, bytes] = {}

    def tests(self, cases: Iterable[Case], rules: CaseRules) -> Cases:
        groups = grouped(self._bounded(cases))
        first = next(groups, ())
        if self._store is None:
            return Cases(rules, cases=tuple(chain(first, *groups)))
        if sum(case.size + 8 for case in first) > _MOST_INLINE_CHARS:
            return Cases(rules, packs=tuple(map(self._pack, chain([first], groups))))
        rest = tuple(map(self._pack, groups))
        return Cases(rules, packs=(self._pack(first), *rest)) if rest else Cases(rules, cases=first)

    def _bounded(self, cases: Iterable[Case]) -> Iterator[Case]:
        size = 0
        for number, case in enumerate(cases, 1):
            given, expected = map(size_in_bytes, case)
            size += given + expected
            self._room -= given + expected
            if number > MAX_CASES:
                raise BadTests(f"a task may have {MAX_CASES:,} cases, and it has more.")
            if given > MAX_INPUT_BYTES or expected > MAX_EXPECTED_BYTES:
                raise TooLarge(
                    f"its case {number} is too large. An input may have {MAX_INPUT_BYTES >> 20} "
                    f"MiB, and an expected output {MAX_EXPECTED_BYTES >> 20} MiB."
                )
            if size > MAX_TASK_BYTES:
                raise TooLarge(f"a task's cases may have {MAX_TASK_BYTES >> 20} MiB in all.")
            if self._room < 0:
                most = f"{_MOST_STORED_BYTES >> 30} GiB" if self._store else "128 MiB in a call"
                raise TooLarge(f"the cases so far unpack to more than {most}.")
            yield case

    def _pack(self, group: tuple[Case, ...]) -> Pack:
        packed, content = pack(group)
        self._unstored[packed.digest] = content
        is_full = sum(map(len, self._unstored.values())) > _BATCH_BYTES
        if is_full or len(self._unstored) == _BATCH_PACKS:
            self.flush()
        return packed

    def flush(self) -> None:
        if self._store and self._unstored:
            self._store(self._unstored)
        self._unstored = {}
