"""A model's answers to multiple-choice questions, in each shape that they come in."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from proctor.benchmarks.choice_sets import HELLASWAG, ChoiceSet
from proctor.choice.question_text import QuestionText, text_in
from proctor.errors import BadRow, InputError, shown
from proctor.extraction.markdown import read_reply
from proctor.files.names import names_a_models_answer, simple
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.samples.fields import Named, listed, value_at
from proctor.samples.shapes import BadShape

ROW_KEYS = ("row", "docid", "annotid", "index", "idx", "id")
_FIRST_SCORE_COLUMNS = ("ll0", "loglikelihood0", "loglikelihoods0", "logprob0", "logprobs0")
HEADER_KEYS = (*ROW_KEYS, "ind", "ending0", *_FIRST_SCORE_COLUMNS)
# What lm-eval's `doc` has of a HellaSwag row, in one version or another.
_HELLASWAG_DOC_KEYS = {"endings", "ctx", "ctx_a", "activity_label", "ind", "source_id"}
_SCORE_KEYS = ("loglikelihoods", "loglikelihood", "logprobs", "lls", "scores")
_CHOICE_KEYS = ("choice", "answer", "completion", "response", "output", "generation")
_NUMBERED = re.compile(r"(ending|loglikelihoods?|logprobs?|ll)(\d+)")
_NUMBERS_IN_A_CELL = re.compile(r"[\[(]\s*+-?(?:[\d.e+-]++|inf)(?:,\s*+|\s++)-?[\d.i]")
_MARK = r"[\s*_`$'\"(\[{<]*+(?:\\(?:boxed|text)\{)*+"
_END = r"[*_`$'\")\]}>]*+"
_OPTION = rf"{_MARK}(?i:option |choice |ending )?{_MARK}"
_ALONE = re.compile(rf"{_OPTION}([A-Za-z]|\d{{1,3}})(?:\.0)?{_END}[\s.:*]*+")
_LEADING = re.compile(
    rf"{_OPTION}([A-Za-z])(?:[*_]*+(?:[.):\]]|(?<=[A-H]),(?!\s[A-H]\b)| -)[*_]*+\s|[*_]*+ *+\n)"
)
_LISTED = re.compile(r"^[ *_(-]*+([A-H])[*_]*+[.):]", re.MULTILINE)
_NAMED_FIRST = re.compile(rf"{_OPTION}([A-Z]){_END} is (?:the )?(?:correct|right|best|most|answer)")
_REASON = r"(?:because|since|as|is|which|and|based|given)\b"
# In a sentence a small letter counts only in brackets or at the end, as "a" is also a word.
_NAMED = (
    rf"[:*_]*+{_OPTION}"
    rf"([A-HJ-Z](?![\w'])(?<!A(?= (?!{_REASON})[a-z]))"
    rf"|[a-z](?=[)\]}}]|{_END}\.?\s*+$)|\d(?![\d.]?\d))"
    rf"(?!{_END},? (?:or|and) {_MARK}[A-H]\b)"
)
_IS = r"[*_'\"]*+\s*+(?:is|would be|:|=|>)"
# The surest first.
_STATED = [
    re.compile(f"(?i:{lead}){_NAMED}")
    for lead in (
        rf"answer{_IS}|i(?: would| will|'d|'ll)? (?:choose|pick|select)|boxed(?=\{{)",
        rf"(?:choice|option|ending|continuation|completion){_IS}(?! \d (?!{_REASON})[a-z])",
        r"\b(?:so|thus|therefore|hence),?(?= \W{0,3}(?-i:[A-H])\W*+$)",
    )
]


class Prediction(NamedTuple):
    row: int
    choice: int | None  # None where an answer cannot be read.
    fields: dict[str, Any]
    loglikelihoods: list[float] | None = None
    token_counts: list[float] | None = None
    logged_label: int | None = None
    text: QuestionText | None = None


def looks_like_prediction(value: Any) -> bool:
    if not isinstance(value, dict):
        return type(value) is int
    if isinstance(doc := value.get("doc"), dict):
        return "endings" in doc
    names = set(map(simple, value))
    by_row = names & {"row", "docid", "annotid", "ind"}
    return "taskid" not in names and bool(
        by_row or names & {"choice", "loglikelihoods", *_FIRST_SCORE_COLUMNS}
    )


class _Layout(NamedTuple):
    row: str | None
    scores: str | None
    columns: list[str]
    columns_are_probabilities: bool
    tokens: str | None
    choices: list[str]


@lru_cache(maxsize=64)
def _layout(keys: tuple[str, ...], named: Named) -> _Layout:
    by_name = {simple(key): key for key in keys}
    field = named.text
    row_keys = (simple(named.id),) if named.id else ROW_KEYS

    def first(names: Sequence[str]) -> str | None:
        return next((by_name[name] for name in names if name in by_name), None)

    if row_keys == ("ind",) or ("ind" in by_name and not first(row_keys[:3])):
        raise BadShape(
            "it is keyed by `ind`, which is not unique in HellaSwag. "
            "Give `row`, the row's position in the split, from 0."
        )
    numbered = sorted(
        (int(m[2]), m[1], key) for name, key in by_name.items() if (m := _NUMBERED.fullmatch(name))
    )
    names = [simple(field)] if field else [*_CHOICE_KEYS, *filter(names_a_models_answer, by_name)]
    return _Layout(
        first(row_keys),
        None if field else first(_SCORE_KEYS),
        [] if field else [key for _, _, key in numbered],
        any(kind == "ending" for _, kind, _ in numbered),
        first(("tokencounts", "ntokens", "numtokens")),
        [by_name[name] for name in names if name in by_name],
    )


def read_predictions(
    sources: Sequence[Source], key: ChoiceSet, named: Named, warnings: list[str]
) -> list[Prediction]:
    found: dict[int, Prediction] = {}
    faults = Faults()
    unnumbered = 0
    with faults.gathered():
        for source in sources:
            before = len(found) + len(faults)
            for record in read_records(
                source, faults, warnings.append, None, HEADER_KEYS, named.id
            ):
                value = record.value
                if not isinstance(value, dict):
                    value = {"loglikelihoods" if isinstance(value, list) else "choice": value}
                try:
                    _refuse_log_of_another_task(value, key)
                    if named.id or named.text:
                        value = _with_named_fields(value, named)
                    layout = _layout(tuple(value), named)
                    unnumbered += layout.row is None
                    position = len(found) + len(faults)
                    row = _row(value[layout.row] if layout.row else position, key)
                    if row in found:
                        raise BadRow(f"row {row} is there twice. Give each row once.")
                    endings = len(key.questions[row].chars)
                    found[row] = _prediction(row, value, layout, endings)
                    if text := text_in(value, endings):
                        found[row] = found[row]._replace(text=text)
                except BadRow as error:
                    faults.add(f"{source.place(record)}: {error}")
                except BadShape as error:
                    raise InputError(f"{source.place(record)}: {error}") from None
            if before == len(found) + len(faults):
                faults.add(f"{source.name} holds no predictions.")
    if unnumbered and unnumbered != len(key.questions):
        raise InputError(
            f"{unnumbered:,} predictions have no `row`, which only a whole set of "
            f"{len(key.questions):,} in order can do without. Add a `row` column or field, with "
            "each row's position from 0, or name yours with --id-field."
        )
    return list(found.values())


def _refuse_log_of_another_task(value: dict[str, Any], key: ChoiceSet) -> None:
    doc = value.get("doc")
    if key.name != HELLASWAG or not isinstance(doc, dict) or doc.keys() & _HELLASWAG_DOC_KEYS:
        return
    if any(isinstance(text, str) and " " in text for text in doc.values()) and "query" not in doc:
        raise BadShape(
            f"this lm-eval log is not of hellaswag: its doc has {listed(doc)}. "
            "Register its questions with `proctor benchmarks add`, and name them with --benchmark."
        )


def _with_named_fields(value: dict[str, Any], named: Named) -> dict[str, Any]:
    """What lies at the end of a path is copied to the top, under the path as its name."""
    names = set(map(simple, value))
    # lm-eval's scores are always read from its own field.
    paths = [named.id] if "filtered_resps" in value else [named.id, named.text]
    return value | {
        path: value_at(value, path) for path in paths if path and simple(path) not in names
    }


def _row(value: Any, key: ChoiceSet) -> int:
    if type(value) is not int:
        split, _, digits = str(value).strip().removesuffix(".0").rpartition("-")
        if split == "test" and not key.private:
            raise BadShape(
                "these are predictions for the test split, whose labels are not public. "
                "Predict the validation split (val-N), or register labels of your own with "
                "`proctor benchmarks add`."
            )
        negative = str(value).strip().startswith("-")
        if (
            negative
            or split not in ("", "val", "test")
            or not digits.isdecimal()
            or len(digits) > 12
        ):
            raise BadRow(f"its row should be a position in the split, from 0, not {shown(value)}.")
        value = int(digits)
    if not 0 <= value < len(key.questions):
        raise BadRow(
            f"{key.name} has rows 0 to {len(key.questions) - 1}, and no row {shown(value)}."
        )
    return value  # type: ignore[no-any-return]


def _prediction(row: int, value: dict[str, Any], layout: _Layout, endings: int) -> Prediction:
    if "filtered_resps" in value:
        return _from_lm_eval(row, value, endings)
    if len(layout.choices) == 1 and not layout.scores and _holds_scores(value[layout.choices[0]]):
        layout = layout._replace(scores=layout.choices[0])
    if layout.scores or layout.columns:
        given = value[layout.scores] if layout.scores else _filled(value, layout.columns, endings)
        scores = _numbers(given, endings, "scores")
        if not layout.scores and layout.columns_are_probabilities:
            return Prediction(row, best(scores), value)
        tokens = value.get(layout.tokens) if layout.tokens else None
        counts = None if tokens in (None, "") else _numbers(tokens, endings, "token counts")
        if counts and min(counts) < 1:
            raise BadRow("each ending has at least one token, so each count should be 1 or more.")
        return Prediction(row, best(scores), value, scores, counts)
    if len(layout.choices) > 1 and simple(layout.choices[0]) != "choice":
        raise BadShape(
            f"the answer could be in {' or '.join(layout.choices)}. Say which, with --field."
        )
    if not layout.choices:
        raise BadRow(
            "it has neither loglikelihoods nor a choice. Name the answer's field with --field."
        )
    return Prediction(row, _choice(value[layout.choices[0]]), value)


def _holds_scores(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBERS_IN_A_CELL.match(value))
    return isinstance(value, list) and len(value) > 1 and isinstance(value[0], float | int)


def _filled(value: dict[str, Any], columns: list[str], endings: int) -> list[Any]:
    cells = [value[column] for column in columns]
    return cells if any(cell not in ("", None) for cell in cells[endings:]) else cells[:endings]


def _from_lm_eval(row: int, value: dict[str, Any], endings: int) -> Prediction:
    replies = value["filtered_resps"]
    if not isinstance(replies, list) or not replies:
        raise BadRow("filtered_resps should hold a pair for each ending.")
    target = str(value.get("target"))
    label = read_answer(target) if len(target) < 4 else None
    if len(replies) == 1 and isinstance(replies[0], str):
        return Prediction(row, read_answer(replies[0]), {"choice": replies[0]}, logged_label=label)
    firsts = [pair[0] if isinstance(pair, list) and pair else pair for pair in replies]
    scores = _numbers(firsts, endings, "scores")
    fields = {"doc_id": value.get("doc_id"), "loglikelihoods": scores}
    return Prediction(row, best(scores), fields, scores, logged_label=label)


def best(scores: list[float]) -> int:
    """A tie goes to the lowest index, as in lm-eval."""
    return scores.index(max(scores))


def _numbers(given: Any, endings: int, what: str) -> list[float]:
    if isinstance(given, str):  # A list in a table's cell, from Python or from numpy.
        given = given.strip("[]() ").replace(",", " ").split()
    if not isinstance(given, list) or len(given) != endings:
        count = len(given) if isinstance(given, list) else "no list of"
        raise BadRow(f"it has {count} {what}, and the row has {endings} endings.")
    try:
        numbers = list(map(float, given))
    except (TypeError, ValueError, OverflowError):
        numbers = list(_unusual_numbers(given, what))
    if not sum(numbers) < math.inf:  # Only NaN or +inf can make it so.
        raise BadRow(f"its {what} hold NaN or +inf. Did the model overflow? Only -inf is allowed.")
    return numbers


def _unusual_numbers(given: list[Any], what: str) -> Iterator[float]:
    for item in given:
        try:
            # A spreadsheet in many countries writes a decimal comma.
            yield float(item.replace(",", ".") if isinstance(item, str) else item)
        except (TypeError, ValueError, OverflowError):
            raise BadRow(f"its {what} should be numbers, not {shown(item)}.") from None


def _choice(value: Any) -> int | None:
    if type(value) is int or value is None:
        return value
    if isinstance(value, float) and math.isnan(value):
        raise BadRow("its choice is NaN. Give null for a row that the model did not answer.")
    if isinstance(value, str | float):
        return read_answer(str(value))
    raise BadRow(
        f"its choice should be a number or text, not {shown(json.dumps(value, default=str))}."
    )


def read_answer(text: str) -> int | None:
    """Which ending a generated answer names: by its letter, or by its number from 0."""
    found = _ALONE.fullmatch(text[:200]) or _in_prose(read_reply(text).answer.strip())
    if not found:
        return None
    return int(found[1]) if found[1].isdecimal() else ord(found[1].upper()) - ord("A")


def _in_prose(text: str) -> re.Match[str] | None:
    for pattern in _STATED:
        if stated := list(pattern.finditer(text[-2000:])):
            return stated[-1]
    goes_through_them = _LISTED.match(text) and _LISTED.findall(text[:2000])[:2] == ["A", "B"]
    if goes_through_them:
        return _ALONE.fullmatch(text.rpartition("\n")[2][:200])
    start = text[:200]
    return _ALONE.fullmatch(start) or _LEADING.match(start) or _NAMED_FIRST.match(start)
