"""Chooses a reader by a file's content."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from proctor.errors import InputError, TooLarge, shown
from proctor.files import json_records, tables, text
from proctor.files.names import ID_KEYS, simple
from proctor.files.source import Faults, Record, Source

T = TypeVar("T")

_JSON = re.compile(r"""[\s\ufeff\x1e]*+(?:\{|\[\s*+(?:[\[\]{"']|\d,|$)|$)""")
_JSON_ON_A_LATER_LINE = re.compile(r'[^,;\t|]{0,4000}?\n\{\s*+"')


def _starts_as_json(start: str) -> bool:
    return bool(_JSON.match(start) or _JSON_ON_A_LATER_LINE.match(start))


def is_json(source: Source) -> bool:
    return not source.is_parquet and _starts_as_json(next(text.pieces(source, lambda _: None), ""))


def read_records(
    source: Source,
    faults: Faults,
    warn: Callable[[str], None] = lambda _: None,
    envelope: dict[str, Any] | None = None,
    id_keys: Sequence[str] = ID_KEYS,
    id_field: str | None = None,
) -> Iterator[Record]:
    """Faults in single rows go to `faults`; one that ends the reading is raised.

    A table's header is known by `id_keys`, or by `id_field`, the user's own name for the id.
    """
    own_keys = (simple(id_field),) if id_field else ()
    if not source.size:
        raise InputError(f"{source.name} is empty.")
    if source.is_parquet:
        return tables.parquet_records(source)
    pieces = text.pieces(source, warn)
    first = next(pieces, "")
    pieces = itertools.chain([first], pieces)
    if _starts_as_json(first):
        envelope = {} if envelope is None else envelope
        return json_records.records(source, pieces, faults, envelope, own_keys)
    return tables.csv_records(source, pieces, faults, (*own_keys, *id_keys))


def first_record(
    source: Source, id_keys: Sequence[str], id_field: str | None = None
) -> Record | None:
    """For a guess at what a file holds. The reader proper will say what is wrong with it."""
    try:
        return next(read_records(source, Faults(), id_keys=id_keys, id_field=id_field), None)
    except TooLarge:
        raise  # It would be found again, at the same cost.
    except InputError:
        return None


def parse_rows(
    source: Source,
    id_keys: Sequence[str],
    parse: Callable[[dict[str, Any]], T],
    warn: Callable[[str], None] = lambda _: None,
) -> list[T]:
    """`parse` gets a row's fields by their `simple` names, and raises ValueError on a fault."""
    faults, parsed = Faults(), []
    with faults.gathered():
        for record in read_records(source, faults, warn, id_keys=id_keys):
            try:
                if not isinstance(record.value, dict):
                    raise ValueError(f"a row should be an object, not {shown(record.value)}.")
                parsed.append(parse({simple(key): one for key, one in record.value.items()}))
            except ValueError as error:
                faults.add(f"{source.place(record)}: {error}")
    if not parsed:
        raise InputError(f"{source.name} holds no rows.")
    return parsed
