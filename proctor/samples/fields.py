"""Finds a row's fields: by a path that the user gave, or where tools usually put a task's id."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from proctor.errors import BadRow, shown
from proctor.files.names import (
    ID_KEYS,
    SURE_ID_KEYS,
    TASK_ID,
    is_multipl_e_name,
    is_task_id,
    simple,
)

# Objects in which a harness keeps what it knows of the task.
_ABOUT_THE_TASK = ("metadata", "meta", "doc", "extrainfo", "gold")
# Gemini's batches and OpenCompass put the id here. Other tools put other things.
_VAGUE_ID_KEYS = ("key", "gold")
_STARTS_AS_AN_ID = re.compile(r"(?:\d++[-_:])?[A-Za-z][\w+-]*[/_-]\d")
# The caller of a batch API makes these up, and adds a sample's number to the task's id.
_REQUEST_KEYS = ("customid", "key")
_INDEX = re.compile(r"-?\d{1,9}")


class Named(NamedTuple):
    """The fields that the user has named, with --field and --id-field."""

    text: str | None = None
    id: str | None = None


class FoundId(NamedTuple):
    value: str
    of_a_request: bool  # It may go on after the task's id.


class _DeadEnd(Exception):
    def __init__(self, walked: list[str], value: Any) -> None:
        self.walked, self.value = walked, value


def value_at(row: dict[str, Any], path: str) -> Any:
    """`path` is a name, or names and positions joined by dots. A name may itself hold dots."""
    try:
        return _follow(row, path.split("."), [])
    except _DeadEnd as end:
        there = listed(end.value) if isinstance(end.value, dict) else shown(end.value, 30)
        where = f"{shown('.'.join(end.walked))} has" if end.walked else "Its fields are"
        raise BadRow(f"it has no field {shown(path)}. {where} {there}.") from None


def _follow(value: Any, steps: list[str], walked: list[str]) -> Any:
    if not steps:
        return value
    if value is None or value == []:  # A reply that never came has nothing at any path.
        return None
    dead_end = _DeadEnd(walked, value)
    for length, inner in _ways_on(value, steps):
        try:
            return _follow(inner, steps[length:], walked + steps[:length])
        except _DeadEnd as deeper:
            dead_end = deeper
    raise dead_end


def _ways_on(value: Any, steps: list[str]) -> list[tuple[int, Any]]:
    """Each member that the first steps may name, and how many steps; the longest name first."""
    if isinstance(value, list):
        is_in_range = _INDEX.fullmatch(steps[0]) and -len(value) <= int(steps[0]) < len(value)
        return [(1, value[int(steps[0])])] if is_in_range else []
    if not isinstance(value, dict):
        return []
    ways = []
    for length in range(len(steps), 0, -1):
        name = ".".join(steps[:length])
        keys = [name] if name in value else [key for key in value if simple(key) == simple(name)]
        if keys:
            ways.append((length, value[keys[0]]))
    return ways


def find_id(row: dict[str, Any], path: str | None) -> FoundId | None:
    if path:
        return _found(path, value_at(row, path))
    keys = _keys_among(tuple(row), ID_KEYS)
    if keys and simple(keys[0]) in SURE_ID_KEYS:
        return _found(keys[0], row[keys[0]])
    for name in _keys_among(tuple(row), ("name",)):
        if is_multipl_e_name(row[name]) or (not keys and "tests" in row):
            return _found(name, row[name])
    key = _likeliest(row, keys)
    if key and is_task_id(row[key]):
        return _found(key, row[key])
    # A bare `id` may only count the rows, so a task's id that is given elsewhere outranks it.
    for holder in _keys_among(tuple(row), _ABOUT_THE_TASK):
        inner = row[holder] if isinstance(row[holder], dict) else {}
        for name in _keys_among(tuple(inner), ("taskid",)):
            if key is None or is_task_id(inner[name]):
                return _found(name, inner[name])
    looks_right = TASK_ID.match if key else _STARTS_AS_AN_ID.match
    for name in _keys_among(tuple(row), _VAGUE_ID_KEYS):
        if isinstance(row[name], str) and looks_right(row[name][:200]):
            return _found(name, row[name])
    return _found(key, row[key]) if key else None


@lru_cache(maxsize=256)
def _keys_among(keys: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    by_name = {simple(key): key for key in reversed(keys)}
    return [by_name[name] for name in names if name in by_name]


def _likeliest(row: dict[str, Any], keys: list[str]) -> str | None:
    may_be_a_name = len(keys) > 1 and simple(keys[0]) in ("task", "problem")
    if may_be_a_name and not str(row[keys[0]]).isdecimal():
        keys = [key for key in keys if is_task_id(row[key])] or keys
    return keys[0] if keys else None


def _found(key: str, value: Any) -> FoundId:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadRow(f"its task id should be text or a number, not {shown(value)}.")
    return FoundId(str(value), simple(key) in _REQUEST_KEYS)


def listed(row: dict[str, Any]) -> str:
    return ", ".join(shown(key, 30) for key in list(row)[:12]) or "none"
