"""Multiple-choice sets. One is only ever an answer key: labels, slices and lengths, and no text."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from proctor.benchmarks.fetch import DataFile, fetch
from proctor.errors import InputError, shown
from proctor.files.names import simple
from proctor.files.records import parse_rows
from proctor.files.source import Source
from proctor.settings import Settings

HELLASWAG = "hellaswag"
FIELDS = ("endings", "label", "slices")
_NUMBERED_ENDING = re.compile(r"(?:ending|choice|option)(\d+)")
_BRACKETED = re.compile(r"\[[^\]\n]*\]")
SWAG = "swag"
_SWAG_REVISION = "0613674cca3612664c3a77a7d26a888ca7d3b127"
SWAG_FILE = DataFile(
    "swag/val.csv",
    f"https://raw.githubusercontent.com/rowanz/swagaf/{_SWAG_REVISION}/data/val.csv",
    sha256=None,
    git_blob_id="c354e30c3a6a13a4bc1cf914b63b1655f35a1288",
)


class Question(NamedTuple):
    label: int
    slices: list[str]
    chars: list[int]  # Of each ending, as lm-eval counts them.
    bytes: list[int]


class Choices(NamedTuple):
    """A question as its file has it. The text is never stored."""

    endings: list[str]
    label: int
    slices: list[str]


@dataclass(frozen=True)
class ChoiceSet:
    name: str
    questions: list[Question]
    human: float | None = None
    # A registered set's labels are secret, and so is whatever would give them away.
    private: bool = True

    def to_json(self) -> str:
        return json.dumps(self.questions)

    @classmethod
    def from_json(cls, name: str, text: str) -> "ChoiceSet":
        return cls(name, [Question(*values) for values in json.loads(text)])

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()


@cache
def hellaswag() -> ChoiceSet:
    with Path(__file__).with_name("hellaswag-key.csv").open(newline="") as file:
        rows = list(csv.reader(file))[1:]
    questions = [
        Question(int(row[1]), row[2:4], list(map(int, row[4:8])), list(map(int, row[8:])))
        for row in rows
    ]
    return ChoiceSet(HELLASWAG, questions, human=0.956, private=False)


def hellaswag_key_csv(source: Source) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    lengths = [f"{unit}{n}" for unit in ("chars", "bytes") for n in range(4)]
    writer.writerow(["row", "label", "split_type", "source", *lengths])
    for row, one in enumerate(read_choice_set(HELLASWAG, source, {}).questions):
        if (len(one.slices), len(one.chars)) != (2, 4):
            raise InputError(f"{source.name} is not in HellaSwag's own format.")
        writer.writerow([row, one.label, *one.slices, *one.chars, *one.bytes])
    return text.getvalue()


def read_choice_set(name: str, source: Source, mapping: Mapping[str, str]) -> ChoiceSet:
    """`mapping` names the file's fields for FIELDS; several are joined by commas."""
    questions = parse_rows(source, header_keys(mapping), partial(_question, mapping=mapping))
    return ChoiceSet(name, questions)


def header_keys(mapping: Mapping[str, str]) -> list[str]:
    """Names by which to know a table's header."""
    return ["label", "ending0", *(simple(names.split(",")[0]) for names in mapping.values())]


def has_endings(row: Any) -> bool:
    names = list(map(simple, row)) if isinstance(row, dict) else []
    return any(name in ("endings", "choices") or _NUMBERED_ENDING.fullmatch(name) for name in names)


def _question(fields: dict[str, Any], mapping: Mapping[str, str]) -> Question:
    endings, label, slices = choices_in(fields, mapping)
    return Question(
        label,
        slices,
        [len(ending) for ending in endings],
        [len(ending.encode("utf-8", "surrogatepass")) for ending in endings],
    )


def choices_in(fields: dict[str, Any], mapping: Mapping[str, str]) -> Choices:
    """Of a row's fields, by their `simple` names. Raises ValueError."""

    def mapped(name: str) -> list[Any]:
        keys = mapping[name].split(",") if name in mapping else []
        if missing := [key for key in keys if simple(key) not in fields]:
            raise ValueError(f"it has no field {shown(missing[0])}.")
        return [fields[simple(key)] for key in keys]

    endings = _endings(mapped("endings") or _usual_endings(fields))
    slices = [str(value) for value in mapped("slices")]
    if "activitylabel" in fields:  # HellaSwag's own format.
        endings = [_cleaned(ending) for ending in endings]
        source = str(fields.get("sourceid") or "").partition("~")[0]
        slices = slices or [str(value) for value in (fields.get("splittype"), source) if value]
    given = mapped("label") or [fields.get("label", fields.get("answer"))]
    return Choices(endings, _label(given[0], len(endings)), slices)


def _usual_endings(fields: dict[str, Any]) -> list[Any]:
    numbered = {
        int(found[1]): value
        for name, value in fields.items()
        if (found := _NUMBERED_ENDING.fullmatch(name))
    }
    return [numbered[n] for n in sorted(numbered)] or [fields.get("endings", fields.get("choices"))]


def _endings(values: list[Any]) -> list[str]:
    endings = values[0] if len(values) == 1 else values
    if isinstance(endings, str) and endings.startswith('["'):  # A list in a table's cell.
        endings = json.loads(endings)
    if isinstance(endings, list) and len(values) > 1:
        # In a table, a question with fewer endings leaves its last cells empty.
        while len(endings) > 2 and endings[-1] in ("", None):
            endings.pop()
        # A space after each comma is no part of an ending's length.
        endings = [one.strip() if isinstance(one, str) else one for one in endings]
    if not (isinstance(endings, list) and len(endings) > 1) or None in endings:
        raise ValueError("it needs two endings or more. Name their field with --map endings=NAME.")
    return [str(ending) for ending in endings]


def _label(value: Any, endings: int) -> int:
    text = str(value).strip().upper()
    if value is None or text in ("", "-1", "-1.0"):
        raise ValueError("it has no label. Name the label's field with --map label=NAME.")
    try:
        label = ord(text) - ord("A") if len(text) == 1 and text.isalpha() else float(text)
    except ValueError:
        label = endings
    if label not in range(endings):
        raise ValueError(f"its label should be a letter, or a number from 0 to {endings - 1}.")
    return int(label)


def _cleaned(ending: str) -> str:
    """As lm-eval cleans wikiHow's markup, since acc_norm divides by the length of the result."""
    return _BRACKETED.sub("", ending.strip().replace(" [title]", ". ")).replace("  ", " ")


def swag(settings: Settings, notify: Callable[[str], None]) -> ChoiceSet:
    """Its validation split is downloaded, and only the key is used."""
    path = fetch(SWAG_FILE, settings, notify)
    return _read_swag(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _read_swag(path: Path, _changed_at: int) -> ChoiceSet:
    with path.open("rb") as file:
        questions = read_choice_set(SWAG, Source(str(path), file), {}).questions
    return ChoiceSet(SWAG, questions, private=False)
