"""The shapes that a record may have. A new input format is one more function in SHAPES."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from proctor.errors import BadRow, TooLarge, shown
from proctor.files.limits import MAX_DOCUMENT_BYTES
from proctor.files.names import (
    TASK_ID,
    is_cruxeval_id,
    is_instance_id,
    names_a_models_answer,
    simple,
)
from proctor.files.source import Record
from proctor.files.tables import list_in_a_cell
from proctor.samples.fields import FoundId, Named, find_id, listed, value_at
from proctor.samples.replies import (
    CUT_OFF,
    choices_in,
    error_in,
    is_one_reply,
    reply_in,
    text_of,
)

_TEXT_KEYS = ("solution", "completion", "generation", "response", "output", "code")
# Tried only in a row that has none of the above.
_VAGUER_TEXT_KEYS = ("reply", "answer", "sample", "text", "content", "choice")
# And these only in a row that has no other.
_LAST_TEXT_KEY = re.compile(
    r"(?:raw|full|final|assistant)(?:answer|completion|generation|output|reply|response|text)s?"
)
# These can only be a model's. Any other name may be the reference's, or something else again.
_SURE_TEXT_KEYS = ("completion", "generation", "response")
_OF_A_CRUXEVAL_TASK = {"code", "input", "output"}
# What is copied to each sample of a row that holds many is bounded, or the copies could be huge.
_MOST_SHARED_FIELDS, _LONGEST_SHARED_TEXT = 32, 2000
_FIELD_BYTES = 100  # About what a field takes in memory, beside its text.


class BadShape(Exception):
    """The row is wrong in a way that every row of its file will be."""


class Naming(Enum):
    ID = auto()
    ID_AT_START = auto()
    POSITION = auto()
    ASSERTS = auto()  # Some of the task's own.


class Entry(NamedTuple):
    """A sample whose task has not been looked up yet."""

    text: str | None
    fields: dict[str, Any]
    whole: bool = False
    cut_off: bool = False
    from_harness: bool = False


class Row(NamedTuple):
    task: str
    entries: list[Entry]
    naming: Naming = Naming.ID
    failed_request: bool = False
    lm_eval_filter: str | None = None
    about: dict[str, Any] | None = None  # The fields that may describe its task.
    unfiltered: str | None = None  # Its first reply, as it was before lm-eval's filter.
    # Where a text was read as a list of samples: that text, for a task whose answer may be a list.
    unsplit: Entry | None = None


def read_row(record: Record, named: Named) -> Row:
    for shape in SHAPES:
        if row := shape(record, named):
            return row
    raise BadRow(
        f"a sample should be an object with task_id and completion, not {shown(record.value)}."
    )


def _bigcode(record: Record, _: Named) -> Row | None:
    """bigcode-evaluation-harness: a list of texts for each task, in the tasks' order."""
    in_a_list = bool(record.path) and record.path[:-1] in ((), ("samples",))
    if not (in_a_list and isinstance(record.value, list)):
        return None
    if record.value and TASK_ID.fullmatch(str(record.value[0])[:200]):
        raise BadShape(
            "its rows are lists, so their columns have no names. "
            'Save it with orient="records", or as CSV.'
        )
    entries = [
        Entry(text_of(text, "each item"), {"completion": text}, from_harness=True)
        for text in record.value
    ]
    return Row(str(record.path[-1]), entries, Naming.POSITION)


def _lm_eval(record: Record, named: Named) -> Row | None:
    """lm-evaluation-harness with --log_samples."""
    row = record.value
    if not (isinstance(row, dict) and "filtered_resps" in row):
        return None
    match row:
        case {"doc": {"id": str(name)}, "resps": replies} if (
            is_cruxeval_id(name) and not named.text
        ):
            # Its filter makes a program of each reply, and loses the quotes of a predicted text.
            texts = [text_of(text, "resps") for text in _first_request(replies)]
            return Row(name, [Entry(text, {"task_id": name, "completion": text}) for text in texts])
    task = find_id(row, named.id)
    if task is None:
        raise BadShape(
            "this lm-eval log is not of a code task: it has no doc.task_id. "
            "If another field names the task, give it with --id-field."
        )
    key = named.text or "filtered_resps"
    shared = {"task_id": task.value, "doc_id": row.get("doc_id")}
    texts = [text_of(text, key) for text in _first_request(value_at(row, key))]
    raw = _first_request(row.get("resps"))[0]
    return Row(
        task.value,
        [Entry(text, shared | {"completion": text}, from_harness=True) for text in texts],
        lm_eval_filter=str(row.get("filter")),
        about=row["doc"] if isinstance(row.get("doc"), dict) else None,
        unfiltered=raw if isinstance(raw, str) and not named.text else None,
    )


def _first_request(replies: Any) -> list[Any]:
    """lm-eval logs a list of requests, each with one reply or a list of them."""
    if not isinstance(replies, list):
        return [replies]
    first = replies[0] if replies else None
    return first or [None] if isinstance(first, list) else [first]


def _livecodebench(record: Record, named: Named) -> Row | None:
    """LiveCodeBench's runner: `code_list` is what it took from the replies in `output_list`."""
    row = record.value
    if named.text or not (isinstance(row, dict) and "question_id" in row):
        return None
    key = next((key for key in ("code_list", "output_list") if key in row), None)
    return _flat(record, named._replace(text=key)) if key else None


def _batch_reply(record: Record, named: Named) -> Row | None:
    """A batch API's output: OpenAI's, Anthropic's or Gemini's."""
    row = record.value
    if named.text or not isinstance(row, dict):
        return None
    is_geminis = "key" in row and row.keys() <= {"key", "request", "response", "error", "status"}
    if not ("custom_id" in row or is_geminis):
        return None
    reply = row.get("response") or row.get("result")
    if not row.get("error") and not isinstance(reply, dict):
        if row.keys() & {"body", "params", "request"} and not row.keys() & {"response", "result"}:
            raise BadShape("this is a batch of requests. Give the file of replies instead.")
        return None
    path = named.id or ("key" if is_geminis else "custom_id")
    task = _task_of(record, path).value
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


def _multipl_e_results(record: Record, named: Named) -> Row | None:
    """MultiPL-E's X.results.json, where each completion is inside the program that was run."""
    row = record.value
    if named.text or not (isinstance(row, dict) and {"name", "tests", "results"} <= row.keys()):
        return None
    if "completions" in row or not isinstance(row["results"], list):
        return None
    tests = f"\n{row['tests']}"
    shared = {"name": row["name"], "language": row.get("language")}
    entries = []
    for result in row["results"]:
        program = result.get("program") if isinstance(result, dict) else None
        if not (isinstance(program, str) and program.endswith(tests)):
            raise BadRow("each of its results should have a `program` that ends with its tests.")
        text = program.removesuffix(tests)
        fields = shared | {"completion": text, "multipl_e_status": result.get("status")}
        entries.append(Entry(text, fields, from_harness=True))
    return Row(_task_of(record, named.id).value, entries, about=row)


def _prediction(record: Record, named: Named) -> Row | None:
    """A patch as SWE-bench's harness takes it, and as SWE-agent and OpenHands save it."""
    row = record.value
    if not isinstance(row, dict):
        return None
    keys = _patch_keys(tuple(row))
    if not (keys or "test_result" in row):
        return None
    if is_instance_id(row.get(keys.get("instanceid", ""))) and not named.id:
        named = named._replace(id=keys["instanceid"])
    path = named.text or keys.get("modelpatch") or keys.get("gitpatch")
    if not path and isinstance(row.get("test_result"), dict) and "instanceid" in keys:
        # OpenHands keeps the whole session beside it, and no patch at all after an error.
        row = {name: value for name, value in row.items() if not isinstance(value, dict | list)}
        row[path := "model_patch"] = record.value["test_result"].get("git_patch")
    if not path and "patch" in keys and not _layout(tuple(row)).text_keys:
        if "failtopass" in keys:
            raise BadShape(
                "this is a file of tasks, not of predictions. Give it with --problems; "
                "or, to grade its own solutions, add --field patch."
            )
        path = keys["patch"]
    found = _flat(record._replace(value=row), named._replace(text=path))
    if found and path and simple(path).endswith("patch"):
        return found._replace(entries=[entry._replace(whole=True) for entry in found.entries])
    return found


@lru_cache(maxsize=64)
def _patch_keys(keys: tuple[str, ...]) -> dict[str, str]:
    wanted = ("instanceid", "modelpatch", "gitpatch", "patch", "failtopass")
    return {simple(key): key for key in reversed(keys) if simple(key) in wanted}


def _cruxeval(record: Record, named: Named) -> Row | None:
    """Its own tool's lists of answers; or one of its tasks, with a reply added to the row."""
    row = record.value
    if not isinstance(row, dict) or named.text:
        return None
    if record.path and is_cruxeval_id(record.path[-1]) and (found := _flat(record, named)):
        return found._replace(entries=[one._replace(from_harness=True) for one in found.entries])
    if not (row.keys() >= _OF_A_CRUXEVAL_TASK and any(map(is_cruxeval_id, row.values()))):
        return None
    rest = {name: value for name, value in row.items() if name not in _OF_A_CRUXEVAL_TASK}
    if not (layout := _layout(tuple(rest))).text_keys:
        raise BadShape(
            "this is a file of tasks, not of samples. Give it with --problems; "
            "or name the answer's field with --field."
        )
    return _flat(record, named._replace(text=_text_key(rest, layout)))


def _flat(record: Record, named: Named) -> Row | None:
    """human-eval, EvalPlus, mxeval, and whatever a notebook wrote."""
    row = record.value
    if not isinstance(row, dict):
        return None
    layout = _layout(tuple(row))
    if (asserts := _asserts_in_gold(row)) and not find_id(row, named.id):
        task, naming = asserts, Naming.ASSERTS
    else:
        task, of_a_request = _task_of(record, named.id)
        naming = Naming.ID_AT_START if of_a_request else Naming.ID
    try:
        key = named.text or _text_key(row, layout)
        value = value_at(row, key) if named.text else row[key]
    except BadRow:
        if error_in(row):
            return Row(task, [], naming, failed_request=True)
        raise
    whole = simple(key) in ("solution", "solutions")
    unsplit = None
    if isinstance(value, dict) and value.keys() & {"choices", "candidates"}:
        choices = choices_in(value)
        value = None if choices == [None] else choices
    elif isinstance(value, str) and (texts := list_in_a_cell(value, key)):
        unsplit = None if simple(key).endswith("s") else Entry(value, row, whole)
        value = texts
    if isinstance(value, list) and not is_one_reply(value, key):
        entries = [entry._replace(whole=whole) for entry in _one_for_each(row, key, value)]
        return Row(task, entries, naming, about=row, unsplit=unsplit)
    text, cut_off = reply_in(value, key)
    cut_off = cut_off or (layout.finish_key is not None and row[layout.finish_key] in CUT_OFF)
    return Row(task, [Entry(text, row, whole, cut_off)], naming, about=row)


SHAPES: tuple[Callable[[Record, Named], Row | None], ...] = (
    _bigcode,
    _lm_eval,
    _livecodebench,
    _batch_reply,
    _multipl_e_results,
    _prediction,
    _cruxeval,
    _flat,
)


class _Layout(NamedTuple):
    text_keys: list[str]
    finish_key: str | None
    holds_a_task: bool


@lru_cache(maxsize=64)
def _layout(keys: tuple[str, ...]) -> _Layout:
    by_name = {simple(key): key for key in reversed(keys)}

    def among(names: tuple[str, ...]) -> list[str]:
        return [key for key in keys if simple(key).removesuffix("s") in names]

    rivals = [] if among(_SURE_TEXT_KEYS) else list(filter(names_a_models_answer, keys))
    text_keys = (among(_TEXT_KEYS) or among(_VAGUER_TEXT_KEYS)) + rivals
    return _Layout(
        text_keys=text_keys or [key for key in keys if _LAST_TEXT_KEY.fullmatch(simple(key))],
        finish_key=by_name.get("finishreason") or by_name.get("stopreason"),
        holds_a_task={"prompt", "test"} <= by_name.keys(),
    )


def _task_of(record: Record, path: str | None) -> FoundId:
    if found := find_id(record.value, path):
        return found
    if record.path[:1] == ("eval",):
        return FoundId(str(record.path[1]), of_a_request=False)
    raise BadRow(
        f"it has no task_id. Its fields are {listed(record.value)}; name the id's with --id-field."
    )


def _asserts_in_gold(row: dict[str, Any]) -> str:
    """OpenCompass names a task of MBPP in no other way: its keys restart in each shard."""
    gold = row.get("gold")
    text = "\n".join(map(str, gold)) if isinstance(gold, list) else gold
    return text if isinstance(text, str) and text.lstrip().startswith("assert") else ""


def _text_key(row: dict[str, Any], layout: _Layout) -> str:
    keys = layout.text_keys
    if len(keys) > 1:
        keys = [key for key in keys if not isinstance(row[key], int | float)] or keys[:1]
    if len(keys) == 2 and set(map(simple, keys)) == {"solution", "completion"}:
        solution, completion = sorted(keys, key=simple, reverse=True)
        keys = [solution if row[solution] else completion]  # EvalPlus's rule.
    if len(keys) == 1:
        return keys[0]
    if keys:
        raise BadShape(f"the text could be in {' or '.join(keys)}. Say which, with --field.")
    if layout.holds_a_task:
        raise BadShape(
            "this is a file of tasks, not of samples. Give it with --problems; "
            "or, to grade its own solutions, add --field canonical_solution."
        )
    raise BadRow(
        f"it has no completion. Its fields are {listed(row)}; name the text's with --field."
    )


def _one_for_each(row: dict[str, Any], key: str, items: list[Any]) -> list[Entry]:
    others = [(name, value) for name, value in row.items() if name != key][:_MOST_SHARED_FIELDS]
    parallel = {n: v for n, v in others if isinstance(v, list) and len(v) == len(items)}
    shared = {
        name: value
        for name, value in others
        if not isinstance(value, dict | list) and len(name + str(value)) <= _LONGEST_SHARED_TEXT
    }
    shared_size = sum(len(name + str(value)) + _FIELD_BYTES for name, value in shared.items())
    if len(items) * (shared_size + _FIELD_BYTES) > MAX_DOCUMENT_BYTES:
        raise TooLarge(
            f"A row has {len(items):,} samples in its {key}, which with a copy of its other "
            "fields for each come to more than 128 MiB. Give fewer samples in a row."
        )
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
