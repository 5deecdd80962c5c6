"""The records of JSON Lines, of objects one after another, of an array, or of a document."""

import re
from collections.abc import Iterator
from typing import Any

from proctor.errors import InputError, TooLarge
from proctor.files.json_cursor import BadJson, Cursor
from proctor.files.large_json import LargeCursor, SpooledObject
from proctor.files.limits import MAX_ROW_BYTES
from proctor.files.names import (
    ID_KEYS,
    SURE_ID_KEYS,
    TASK_ID,
    is_cruxeval_id,
    is_instance_id,
    is_multipl_e_name,
    is_task_id,
    simple,
)
from proctor.files.source import Faults, Record, Source

# Members of a document that hold its rows, and so may be larger than a row.
_ROW_LISTS = {"samples", "predictions", "problems", "tasks", "data", "results", "rows", "records"}
_LIST_OF_ROWS = re.compile(r"\[\s*+[\]\[{]")
_ANY_LIST = re.compile(r"\[")
_OBJECT = re.compile(r"\{")
_TEXT_OR_TEXTS = re.compile(r'"|\[\s*+["\]]')
_OBJECT_OF_LISTS = re.compile(r'\{\s*+"[^"]*+"\s*+:\s*+\[')
_LIST_OF_NUMBERS = re.compile(r"\[\s*+\d")


def records(
    source: Source,
    pieces: Iterator[str],
    faults: Faults,
    envelope: dict[str, Any],
    own_keys: tuple[str, ...],
) -> Iterator[Record]:
    """A document's members beside its rows go in `envelope`. `own_keys` add to the ids' names."""
    cursor = Cursor(source.name, pieces)
    if source.limits.allows_large_rows:
        cursor = LargeCursor(source.name, pieces, source.limits.row_bytes)
    first = True
    while opener := cursor.peek():
        mark = cursor.mark()
        in_document = False
        try:
            if opener == "[":
                in_document = True
                yield from _rows_of(source, cursor, ())
            elif opener == "{" and first:
                for record in _row_or_document(source, cursor, envelope, own_keys):
                    in_document = True
                    yield record
            else:
                yield Record(cursor.value(), mark[2])
            cursor.take(",")
        except BadJson as error:
            fault = f"{source.name}, {error}"
            if in_document or not cursor.back_to(mark):
                raise InputError(fault) from None
            if first and opener == "{":
                fault = _as_a_row(source, cursor) or fault
            faults.add(fault)
            if not cursor.skip_row():
                return
        first = False


def _as_a_row(source: Source, cursor: Cursor) -> str | None:
    """Read whole, a broken first row gets the same words as any other."""
    try:
        cursor.value()
    except BadJson as error:
        return f"{source.name}, {error}"
    return None


def _rows_of(source: Source, cursor: Cursor, path: tuple[str, ...]) -> Iterator[Record]:
    if source.size > source.limits.document_bytes:
        raise TooLarge(
            f"{source.name} is one JSON document of more than 128 MiB. Send it as JSON Lines."
        )
    if (rows := cursor.small_array()) is not None:
        yield from (Record(row, cursor.line, (*path, index)) for index, row in enumerate(rows))
        return
    for index in cursor.elements():
        cursor.peek()
        line = cursor.line
        yield Record(cursor.value(), line, (*path, index))


def _row_or_document(
    source: Source, cursor: Cursor, envelope: dict[str, Any], own_keys: tuple[str, ...]
) -> Iterator[Record]:
    """A file's first object is its first row, unless it turns out to hold the rows."""
    mark = cursor.mark()
    members: dict[str, Any] = {}
    is_document = has_an_id = False
    for key in cursor.members():
        if simple(key) in SURE_ID_KEYS and not is_document and cursor.back_to(mark):
            break
        holds_choices = key == "predictions" and cursor.sees(_LIST_OF_NUMBERS)
        holds_rows = holds_choices or (simple(key) in _ROW_LISTS and cursor.sees(_LIST_OF_ROWS))
        # Beside an `id` or a `task`, a list is that row's own, unless its items name their tasks.
        if has_an_id and not is_document:
            holds_rows = holds_rows and _names_its_task(cursor.first_element(), own_keys)
        if holds_rows and key == "results" and not is_document:
            holds_rows = not _is_a_multipl_e_result(cursor.first_element(), own_keys)
        if holds_rows:
            yield from _rows_of(source, cursor, (key,))
            envelope[key] = is_document = True
        elif key == "eval" and not has_an_id and cursor.sees(_OBJECT_OF_LISTS):
            for task_id in cursor.members():
                if not cursor.sees(_ANY_LIST):
                    raise BadJson(cursor.line, "each task of `eval` should hold a list.")
                yield from _rows_of(source, cursor, (key, task_id))
            is_document = True
        elif key == "raw_generations" and not has_an_id and cursor.sees(_OBJECT_OF_LISTS):
            for task_id in cursor.members():  # A file that CRUXEval has scored.
                row = {"task_id": task_id, "completions": cursor.value()}
                yield Record(row, cursor.line, (key, task_id))
            is_document = True
        elif TASK_ID.fullmatch(key):
            yield Record({"task_id": key, "completions": cursor.value()}, cursor.line, (key,))
            is_document = True
        elif is_instance_id(key) and not members:
            # SWE-agent's rows under their ids, or only their patches.
            line, row = cursor.line, cursor.value()
            row = row if isinstance(row, dict) else {"model_patch": row}
            yield Record({"instance_id": key} | row, line, (key,))
            is_document = True
        elif key.isdecimal() and not members and cursor.sees(_OBJECT):
            # Rows under their numbers, as OpenCompass and pandas write them.
            line = cursor.line
            yield Record(cursor.value(), line, (key,))
            is_document = True
        elif not members and _starts_texts_of_a_task(key, cursor):
            line, texts = cursor.line, cursor.value()
            texts = [texts] if isinstance(texts, str) else texts
            yield Record({"task_id": key, "completions": texts}, line, (key,))
            is_document = True
        else:
            members[key] = cursor.value()
            names_a_task = key == "name" and is_multipl_e_name(members[key])
            if names_a_task and not is_document and cursor.back_to(mark):
                break
            if simple(key) in (*ID_KEYS, *own_keys):
                has_an_id = True
                if is_task_id(members[key]) and not is_document and cursor.back_to(mark):
                    break
            if len(members) > MAX_ROW_BYTES // 64:
                raise TooLarge(f"{source.name}, line {cursor.line}: an object has too many keys.")
    if is_document:
        envelope.update(members)
        return
    if not cursor.back_to(mark):
        if source.limits.allows_large_rows:
            yield Record(SpooledObject(members), mark[2])
            return
        raise TooLarge(
            f"{source.name}, line {mark[2]}: a row of more than 4 MiB is past the limit."
        )
    row = cursor.value()
    yield from _transposed(row, mark[2], own_keys) or [Record(row, mark[2])]


def _starts_texts_of_a_task(key: str, cursor: Cursor) -> bool:
    """Under its number, as APPS's scripts write them; or under its id, as CRUXEval's do."""
    if is_cruxeval_id(key):
        return cursor.sees(_TEXT_OR_TEXTS) or cursor.sees(_ANY_LIST)
    return key.isdecimal() and cursor.sees(_TEXT_OR_TEXTS)


def _names_its_task(item: Any, own_keys: tuple[str, ...]) -> bool:
    return isinstance(item, dict) and any(
        simple(key) in ("taskid", "instanceid", "row", "docid", *own_keys) or is_task_id(value)
        for key, value in item.items()
    )


def _is_a_multipl_e_result(item: Any, own_keys: tuple[str, ...]) -> bool:
    """Those belong to the one task that their file is of."""
    has_its_keys = isinstance(item, dict) and {"program", "status"} <= item.keys()
    return has_its_keys and not _names_its_task(item, (*ID_KEYS, *own_keys))


def _transposed(table: dict[str, Any], line: int, own_keys: tuple[str, ...]) -> list[Record]:
    """The rows of a table stored by columns, as pandas' `to_json` and `to_dict` write it."""
    id_keys = (*ID_KEYS, *own_keys, "name")
    ids = next((column for key, column in table.items() if simple(key) in id_keys), None)
    if not isinstance(ids, dict | list) or not ids:
        return []
    if any(type(column) is not type(ids) or len(column) != len(ids) for column in table.values()):
        return []
    places: Any = ids if isinstance(ids, dict) else range(len(ids))
    if isinstance(ids, dict) and any(column.keys() != ids.keys() for column in table.values()):
        return []
    return [
        Record({key: column[place] for key, column in table.items()}, line, (index,))
        for index, place in enumerate(places)
    ]
