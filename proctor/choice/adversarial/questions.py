"""Contexts and questions with their text, and how they are read from pools and sets."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from proctor.benchmarks import choice_sets
from proctor.errors import InputError, shown
from proctor.files.names import simple
from proctor.files.records import parse_rows
from proctor.files.source import open_path
from proctor.files.tables import list_in_a_cell
from proctor.samples.fields import listed

T = TypeVar("T")
Notify = Callable[[str], None]

_CONTEXT_KEYS = ("context", "ctx", "startphrase", "query", "question")


class Context(NamedTuple):
    id: str
    text: str
    ending: str  # The real one.
    candidates: Sequence[str] = ()


class Question(NamedTuple):
    context: str
    endings: Sequence[str]
    label: int


# For each question, a score for each ending. The higher, the more it looks like the real one.
Scorer = Callable[[Sequence[Question]], list[list[float]]]


def read_rows(
    path: Path, header: Sequence[str], parse: Callable[[dict[str, Any]], T], notify: Notify
) -> list[T]:
    source = open_path(path)
    with closing(source.file):
        return parse_rows(source, header, parse, notify)


def read_contexts(path: Path, notify: Notify, *, with_candidates: bool = False) -> list[Context]:
    """A multiple-choice set serves too, by its right endings. With no id, a row has its number."""
    ids: set[str] = set()

    def parse(fields: dict[str, Any]) -> Context:
        given = fields.get("id")
        name = str(len(ids) if given in (None, "") else given).strip()
        if name in ids:
            raise ValueError(f"the id {shown(name)} is there twice. Give each context its own.")
        ids.add(name)
        if not (text := _context_in(fields)):
            raise ValueError(f"it has no context. Its fields are {listed(fields)}.")
        candidates = _candidates_in(fields) if with_candidates else ()
        return Context(name, text, _real_ending_in(fields), candidates)

    return read_rows(path, (*_CONTEXT_KEYS, "ending"), parse, notify)


def read_questions(path: Path, mapping: Mapping[str, str], notify: Notify) -> list[Question]:
    """`mapping` is as for `benchmarks add`, and may also name the `context`."""
    if unknown := mapping.keys() - {"context", "endings", "label"}:
        raise InputError(f"--map takes context, endings and label, not {shown(min(unknown))}.")

    def parse(fields: dict[str, Any]) -> Question:
        endings, label, _ = choice_sets.choices_in(fields, mapping)
        if "context" not in mapping:
            return Question(_context_in(fields), endings, label)
        if (key := simple(mapping["context"])) not in fields:
            raise ValueError(f"it has no field {shown(mapping['context'])}.")
        return Question(_text(fields[key], "context"), endings, label)

    questions = read_rows(path, choice_sets.header_keys(mapping), parse, notify)
    if bare := sum(not question.context for question in questions):
        notify(
            f"Warning: {bare:,} of {len(questions):,} questions have no context. "
            "Name its field with --map context=NAME."
        )
    return questions


def _text(value: Any, what: str) -> str:
    if value is None or value != value:  # pandas writes a missing text as NaN.
        return ""
    if isinstance(value, dict | list):
        raise ValueError(f"its {what} should be text, not {shown(value)}.")
    # Half of a character cannot be sent to a server or a tokenizer.
    return str(value).strip().encode("utf-8", "replace").decode()


def _context_in(fields: dict[str, Any]) -> str:
    return next((_text(fields[key], "context") for key in _CONTEXT_KEYS if key in fields), "")


def _real_ending_in(fields: dict[str, Any]) -> str:
    given = fields.get("ending")
    if given is None and choice_sets.has_endings(fields):
        endings, label, _ = choice_sets.choices_in(fields, {})
        given = endings[label]
    if not (ending := _text(given, "ending")):
        raise ValueError(f"it has no ending. Its fields are {listed(fields)}.")
    return ending


def _candidates_in(fields: dict[str, Any]) -> list[str]:
    given = fields.get("candidates")
    if isinstance(given, str):  # A table holds the list in a cell.
        with suppress(ValueError):
            given = list_in_a_cell(given.strip(), "candidates") or json.loads(given)
    if not isinstance(given, list):
        raise ValueError(
            "it needs a list of candidates, as `proctor adversarial generate` writes. "
            f"Its fields are {listed(fields)}."
        )
    return [text for one in given if (text := _text(one, "candidate"))]
