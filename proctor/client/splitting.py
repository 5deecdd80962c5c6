"""Cuts the samples that are to be graded into calls that the server can take."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

from proctor import errors
from proctor.files.source import plain
from proctor.model.options import MAX_CALL_SAMPLES, RunOptions
from proctor.model.task_fields import OF_TESTS

Rows = Iterable[Mapping[str, Any]]

_MOST_CALL_CHARS = 32 << 20
# Neighbours' tests are sent once from this size on, with up to that much code.
_CHARS_WORTH_SHARING, _MOST_SHARING_CHARS = 1 << 10, 256 << 10


class _Entry(NamedTuple):
    as_json: str
    samples: int


class Calls:
    """Iterate over it for the bodies. Send each inside `sending`, and `record` its result rows."""

    def __init__(self, samples: Rows, problems: Rows | None, options: dict[str, Any]) -> None:
        given = RunOptions.parse(options).model_dump(exclude_unset=True)
        if problems is not None:
            tasks = problems.values() if isinstance(problems, Mapping) else problems
            given["problems"] = list(tasks)
        self._start = _to_json(given | {"samples": []}).removesuffix("]}")
        self._may_bring_tests = problems is None and not given.get("benchmark")
        self._samples = [samples] if isinstance(samples, Mapping) else samples
        self._current: list[_Entry] = []
        self._waiting: list[list[_Entry]] = []
        self.rows: list[dict[str, Any]] = []

    def __iter__(self) -> Iterator[str]:
        for entries in self._within_limits():
            self._waiting = [entries]
            while self._waiting:
                self._current = self._waiting.pop()
                yield f"{self._start}{','.join(entry.as_json for entry in self._current)}]}}"

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Only the server knows what packed cases come to. If that is too much, halves follow."""
        try:
            yield
        except errors.InputError as error:
            half = len(self._current) // 2
            if half and isinstance(error, errors.TooLarge) and self._may_bring_tests:
                self._waiting += [self._current[half:], self._current[:half]]
            elif self.rows:
                done = f"Of those after the first {len(self.rows):,}:"
                raise type(error)(done, *error.problems) from None
            else:
                raise

    def record(self, rows: list[dict[str, Any]]) -> None:
        sent = sum(entry.samples for entry in self._current)
        if len(rows) != sent:
            raise errors.Unavailable(f"{sent} samples were answered with {len(rows)} rows.")
        self.rows += rows

    def _within_limits(self) -> Iterator[list[_Entry]]:
        entries: list[_Entry] = []
        samples = chars = 0
        for entry in self._entries():
            samples, chars = samples + entry.samples, chars + len(entry.as_json)
            if entries and (samples > MAX_CALL_SAMPLES or chars > _MOST_CALL_CHARS):
                yield entries
                entries, samples, chars = [], entry.samples, len(entry.as_json)
            entries.append(entry)
        if entries:
            yield entries

    def _entries(self) -> Iterator[_Entry]:
        for shared, neighbours in groupby(self._samples, self._shared_part):
            if not shared:
                yield from (_Entry(_to_json(sample), 1) for sample in neighbours)
                continue
            for replies in _bounded(sample["code"] for sample in neighbours):
                yield _Entry(f'{{"code": {_to_json(replies)}, {shared[1:]}', len(replies))

    def _shared_part(self, sample: Mapping[str, Any]) -> str:
        """All but its code, if it brings tests that are worth sending once."""
        if not isinstance(sample, Mapping):
            raise errors.InputError(f"A sample should be a dict, not {errors.shown(sample)}.")
        brings_tests = self._may_bring_tests and not sample.keys().isdisjoint(OF_TESTS)
        if not (brings_tests and isinstance(sample.get("code"), str)):
            return ""
        shared = _to_json({name: value for name, value in sample.items() if name != "code"})
        return shared if len(shared) >= _CHARS_WORTH_SHARING else ""


def _bounded(replies: Iterable[str]) -> Iterator[list[str]]:
    group: list[str] = []
    chars = 0
    for reply in replies:
        if group and (len(group) == MAX_CALL_SAMPLES or chars + len(reply) > _MOST_SHARING_CHARS):
            yield group
            group, chars = [], 0
        group.append(reply)
        chars += len(reply)
    yield group


def _to_json(value: object) -> str:
    return json.dumps(value, default=plain)
