"""A contest's cases, the rules by which they are judged, and the packs in which they are stored."""

import hashlib
import itertools
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from proctor.model.config import Limits
from proctor.model.habits import LIVECODEBENCH, CaseHabits

# A function's process starts anew with each group, so this is part of what decides a verdict.
_GROUP_CHARS = 2 << 20
_STORED_HABITS = "as_livecodebench"
_NUMBER = struct.Struct("<I")


class Case(NamedTuple):
    """Standard input and output; or, as JSON on one line, a list of arguments and a value."""

    given: str
    expected: str

    @property
    def size(self) -> int:
        return len(self.given) + len(self.expected)


class CaseRules(NamedTuple):
    function: str = ""  # Or `Class.method`. With none, the cases are of standard input.
    in_solution_class: bool = False  # The function is a method of `Solution`, if there is one.
    compare: str = "lines"
    tolerance: float | None = None
    checker: str = ""
    prelude: str = ""
    habits: CaseHabits = CaseHabits()
    integer_keys: bool = False  # An argument that is a dict has integers for its numeric keys.
    may_be_wrapped: bool = False  # An expected list of one item may stand for that item.
    first_private: int | None = None  # The number of the first case that no failure may show.
    # Its benchmark's own limits.
    seconds: float | None = None
    memory_mb: int = Limits.memory_mb

    def stored_fields(self) -> dict[str, Any]:
        defaults = self._field_defaults
        fields = {name: value for name, value in self._asdict().items() if value != defaults[name]}
        if fields.pop("habits", None):
            fields[_STORED_HABITS] = True
        return fields

    @classmethod
    def from_fields(cls, **fields: Any) -> "CaseRules":
        habits = LIVECODEBENCH if fields.pop(_STORED_HABITS, False) else CaseHabits()
        return cls(**fields, habits=habits)


class Pack(NamedTuple):
    """Some of the cases of a group that is stored apart from its task, under its digest."""

    digest: str
    start: int
    stop: int
    size: int  # Of the whole group.


def grouped(cases: Iterable[Case]) -> Iterator[tuple[Case, ...]]:
    """In groups of bounded size. A case that is larger than that goes alone."""
    group: list[Case] = []
    size = 0
    for case in cases:
        if group and size + case.size > _GROUP_CHARS:
            yield tuple(group)
            group, size = [], 0
        group.append(case)
        size += case.size
    if group:
        yield tuple(group)


def pack(group: tuple[Case, ...]) -> tuple[Pack, bytes]:
    """Its content is stored data: how many texts, each one's size, and then the texts in UTF-8."""
    texts = [text.encode("utf-8", "surrogatepass") for case in group for text in case]
    content = b"".join([*map(_NUMBER.pack, [len(texts), *map(len, texts)]), *texts])
    return Pack(hashlib.sha256(content).hexdigest(), 0, len(group), len(content)), content


def unpack(wanted: Pack, content: bytes) -> Iterator[Case]:
    (count,) = _NUMBER.unpack_from(content)
    sizes = struct.unpack_from(f"<{count}I", content, _NUMBER.size)
    starts = list(itertools.accumulate(sizes, initial=_NUMBER.size * (1 + count)))

    def text(number: int) -> str:
        data = memoryview(content)[starts[number] : starts[number + 1]]
        return str(data, "utf-8", "surrogatepass")

    return (Case(text(2 * n), text(2 * n + 1)) for n in range(wanted.start, wanted.stop))
