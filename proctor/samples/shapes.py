"""The shapes that a record may have. A new input format is one more function in SHAPES."""

from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from proctor.errors import shown
from proctor.files.names import ID_KEYS, TASK_ID, names_a_models_answer, simple
from proctor.files.source import Record
from proctor.samples.replies import (
    CUT_OFF,
    BadRow,
    choices_in,
    is_one_reply,
    list_in_a_cell,
    reply_in,
    text_of,
)

_TEXT_KEYS = ("solution", "completion", "generation", "response", "output", "code")
# Tried only in a row that has none of the above.
_VAGUER_TEXT_KEYS = ("reply", "answer", "sample", "text", "content", "choice")
# These can only be a model's. Any other name may be the reference's, or something else again.
_SURE_TEXT_KEYS = ("completion", "generation", "response")
# What is copied to each sample of a row that holds many is bounded, or the copies could be huge.
_MOST_SHARED_FIELDS, _LONGEST_SHARED_TEXT = 32, 2000


class BadShape(Exception):
    """The row is wrong in a way that every row of its file will be."""


class Naming(Enum):
    ID = auto()
    ID_AT_START = auto()
    POSITION = auto()


class Entry(NamedTuple):
    """A sample whose task has not been looked up yet."""

    text: str | None
    fields: dict[str, Any]
    whole: bool = False
    cut_off: bool = False


class Row(NamedTuple):
    task: str
    entries: list[Entry]
    naming: Naming = Naming.ID
    failed_request: bool = False
    lm_eval_filter: str | None = None


def read_row(record: Record, field: str | None) -> Row:
    for shape in SHAPES:
        if row := shape(record, field):
            return row
    raise BadRow(
        f"a sample should be an object with task_id and completion, not {shown(record.value)}."
    )


def _bigcode(record: Record, _: str | None) -> Row | None:
    """bigcode-evaluation-harness: a list of texts for each task, in the tasks' order."""
    in_a_list = bool(record.path) and record.path[:-1] in ((), ("samples",))
    if not (in_a_list and isinstance(record.value, list)):
        return None
    if record.value and TASK_ID.fullmatch(str(record.value[0])[:200]):
        raise BadShape(
            "its rows are lists, so their columns have no names. "
            'Save it with orient="records", or as CSV.'
        )
    entries = [Entry(text_of(text, "each item"), {"completion": text}) for text in record.value]
    return Row(str(record.path[-1]), entries, Naming.POSITION)


def _lm_eval(record: Record, field: str | None) -> Row | None:
    """lm-evaluation-harness with --log_samples."""
    row = record.value
    if field or not (isinstance(row, dict) and "filtered_resps" in row):
        return None
    doc, replies = row.get("doc"), row["filtered_resps"]
    if not (isinstance(doc, dict) and "task_id" in doc and isinstance(replies, list) and replies):
        raise BadShape("this lm-eval log is not of a code task: it has no doc.task_id.")
    texts = replies[0] if isinstance(replies[0], list) else replies[:1]
    shared = {"task_id": doc["task_id"], "doc_id": row.get("doc_id")}
    entries = [
        Entry(text_of(text, "filtered_resps"), shared | {"completion": text}) for text in texts
    ]
    return Row(_id(doc["task_id"]), entries, lm_eval_filter=str(row.get("filter")))


def _batch_reply(record: Record, field: str | None) -> Row | None:
    """A batch API's output, OpenAI's or Anthropic's."""
    row = record.value
    if field or not (isinstance(row, dict) and "custom_id" in row):
        return None
    reply = row.get("response") or row.get("result")
    if not row.get("error") and not isinstance(reply, dict):
        if "body" in row or "params" in row:
            raise BadShape("this is a batch of requests. Give the file of replies instead.")
        return None
    task = _id(row["custom_id"])
    body = reply.get("body", reply) if isinstance(reply, dict) else None
    if (
        row.get("error")
        or not isinstance(reply, dict)
        or not isinstance(body, dict)
        or body.get("error")
        or reply.get("status_code", 200) != 200
        or reply.get("type", "succeeded") != "succeeded"
    ):
        return Row(task, [], Naming.ID_AT_START, failed_request=True)
    choices = choices_in(body)
    if len(choices) == 1:
        text, cut_off = reply_in(choices[0], "the reply")
        return Row(task, [Entry(text, row, cut_off=cut_off)], Naming.ID_AT_START)
    return Row(task, _one_for_each(row, "choices", choices), Naming.ID_AT_START)


def _flat(record: Record, field: str | None) -> Row | None:
    """human-eval, EvalPlus, mxeval, and whatever a notebook wrote."""
    row = record.value
    if not isinstance(row, dict):
        return None
    layout = _layout(tuple(row))
    if id_key := _id_key(row, layout.id_keys):
        task = _id(row[id_key])
    elif record.path[:1] == ("eval",):
        task = str(record.path[1])
    else:
        raise BadRow(f"it has no task_id. Its fields are {_listed(row)}.")
    key, value = _named_field(row, field) if field else _text_field(row, layout)
    naming = Naming.ID_AT_START if id_key == "custom_id" else Naming.ID
    whole = simple(key) in ("solution", "solutions")
    if isinstance(value, dict) and value.keys() & {"choices", "candidates"}:
        value = choices_in(value)
    elif isinstance(value, str):
        value = list_in_a_cell(value, key) or value
    if isinstance(value, list) and not is_one_reply(value, key):
        entries = _one_for_each(row, key, value)
        return Row(task, [entry._replace(whole=whole) for entry in entries], naming)
    text, cut_off = reply_in(value, key)
    cut_off = cut_off or (layout.finish_key is not None and row[layout.finish_key] in CUT_OFF)
    return Row(task, [Entry(text, row, whole, cut_off)], naming)


SHAPES: tuple[Callable[[Record, str | None], Row | None], ...] = (
    _bigcode,
    _lm_eval,
    _batch_reply,
    _flat,
)


class _Layout(NamedTuple):
    id_keys: list[str]
    text_keys: list[str]
    finish_key: str | None
    holds_a_task: bool


@lru_cache(maxsize=64)
def _layout(keys: tuple[str, ...]) -> _Layout:
    by_name = {simple(key): key for key in reversed(keys)}

    def among(names: tuple[str, ...]) -> list[str]:
        return [key for key in keys if simple(key).removesuffix("s") in names]

    rivals = [] if among(_SURE_TEXT_KEYS) else list(filter(names_a_models_answer, keys))
    return _Layout(
        id_keys=[by_name[name] for name in ID_KEYS if name in by_name],
        text_keys=(among(_TEXT_KEYS) or among(_VAGUER_TEXT_KEYS)) + rivals,
        finish_key=by_name.get("finishreason") or by_name.get("stopreason"),
        holds_a_task={"prompt", "test"} <= by_name.keys(),
    )


def _id_key(row: dict[str, Any], keys: list[str]) -> str | None:
    may_be_a_name = len(keys) > 1 and simple(keys[0]) in ("task", "problem")
    if may_be_a_name and not str(row[keys[0]]).isdecimal():
        keys = [key for key in keys if TASK_ID.fullmatch(str(row[key])[:200])] or keys
    return keys[0] if keys else None


def _text_field(row: dict[str, Any], layout: _Layout) -> tuple[str, Any]:
    keys = layout.text_keys
    if len(keys) > 1:
        keys = [key for key in keys if not isinstance(row[key], int | float)] or keys[:1]
    if len(keys) == 2 and set(map(simple, keys)) == {"solution", "completion"}:
        solution, completion = sorted(keys, key=simple, reverse=True)
        keys = [solution if row[solution] else completion]  # EvalPlus's rule.
    if len(keys) == 1:
        return keys[0], row[keys[0]]
    if keys:
        raise BadShape(f"the text could be in {' or '.join(keys)}. Say which, with --field.")
    if layout.holds_a_task:
        raise BadShape(
            "this is a file of tasks, not of samples. Give it with --problems; "
            "or, to grade its own solutions, add --field canonical_solution."
        )
    raise BadRow(
        f"it has no completion. Its fields are {_listed(row)}; name the text's with --field."
    )


def _named_field(row: dict[str, Any], field: str) -> tuple[str, Any]:
    """`field` is a name, or a path such as `reply.choices.0.text`."""
    if field in row:
        return field, row[field]
    value: Any = row
    for step in field.split("."):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
            continue
        keys = [key for key in value if simple(key) == simple(step)] if type(value) is dict else []
        if not keys:
            raise BadRow(f"it has no field {shown(field)}. Its fields are {_listed(row)}.")
        value = value[keys[0]]
    return field, value


def _one_for_each(row: dict[str, Any], key: str, items: list[Any]) -> list[Entry]:
    others = [(name, value) for name, value in row.items() if name != key][:_MOST_SHARED_FIELDS]
    parallel = {n: v for n, v in others if isinstance(v, list) and len(v) == len(items)}
    shared = {
        name: value
        for name, value in others
        if not isinstance(value, dict | list) and len(name + str(value)) <= _LONGEST_SHARED_TEXT
    }
    entries = []
    for index, item in enumerate(items):
        text, cut_off = reply_in(item, f"each item of {key}")
        fields = shared | {name: values[index] for name, values in parallel.items()}
        reasons = (
            v for n, v in fields.items() if simple(n).startswith(("finishreason", "stopreason"))
        )
        cut_off = cut_off or any(reason in CUT_OFF for reason in reasons)
        entries.append(Entry(text, fields | {"completion": text}, cut_off=cut_off))
    return entries


def _id(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise BadRow(f"its task id should be text or a number, not {shown(value)}.")
    return str(value)


def _listed(row: dict[str, Any]) -> str:
    return ", ".join(shown(key, 30) for key in list(row)[:12]) or "none"
