"""Copies some of the rows of files of tasks to a new file, as they were given."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress
from pathlib import Path
from typing import IO, Any

from proctor import disks
from proctor.errors import InputError, from_extra
from proctor.files import text
from proctor.files.names import KEYS_OF_TASKS
from proctor.files.records import is_json, read_records
from proctor.files.source import EndlessFaults, Record, Source, plain

# Takes a file, and for each of its rows whether that is wanted.
Copy = Callable[[Source, Sequence[int]], None]
_PARQUET_ROWS = 64


@contextmanager
def copying_rows(path: Path) -> Iterator[Copy]:
    """The path's ending gives the format. The file is there only once the block has ended well."""
    kind = {".parquet": _Parquet, ".json": _Array, ".csv": _Table}.get(path.suffix.lower(), _Lines)
    with disks.replacing(path) as file, ExitStack() as stack:
        yield kind(file, stack).copy


class _Lines:
    def __init__(self, file: IO[bytes], stack: ExitStack) -> None:
        self._file, self._stack = file, stack

    def copy(self, source: Source, wanted: Sequence[int]) -> None:
        self._file.writelines(_encoded(f"{row}\n") for row in self._as_json(source, wanted))

    def _records(self, source: Source, wanted: Sequence[int]) -> Iterator[Record]:
        return compress(read_records(source, EndlessFaults(), id_keys=KEYS_OF_TASKS), wanted)

    def _as_json(self, source: Source, wanted: Sequence[int]) -> Iterator[str]:
        if not any(wanted):
            return iter(())
        if not _has_a_line_for_each_row(source):
            values = (record.value for record in self._records(source, wanted))
            return (json.dumps(value, default=plain, ensure_ascii=False) for value in values)
        numbers = {record.line for record in self._records(source, wanted)}
        lines = (line for number, line in enumerate(_lines_of(source), 1) if number in numbers)
        return (line.lstrip("\ufeff\x1e").rstrip("\r,") for line in lines)


class _Array(_Lines):
    def __init__(self, file: IO[bytes], stack: ExitStack) -> None:
        super().__init__(file, stack)
        self._before_a_row = "\n"
        file.write(b"[")
        stack.callback(file.write, b"\n]\n")

    def copy(self, source: Source, wanted: Sequence[int]) -> None:
        for row in self._as_json(source, wanted):
            self._file.write(_encoded(self._before_a_row + row))
            self._before_a_row = ",\n"


class _Table(_Lines):
    _has_header = False

    def copy(self, source: Source, wanted: Sequence[int]) -> None:
        if source.is_parquet or is_json(source):
            raise InputError(f"Only a table can be kept as .csv. Use .jsonl for {source.name}.")
        for record in self._records(source, wanted):
            writer = csv.writer(lines := io.StringIO())
            writer.writerows([record.value.keys(), record.value.values()][self._has_header :])
            self._file.write(_encoded(lines.getvalue()))
            self._has_header = True


class _Parquet(_Lines):
    _writer: Any = None

    def copy(self, source: Source, wanted: Sequence[int]) -> None:
        if not source.is_parquet:
            raise InputError(f"Only Parquet can be kept as .parquet. Use .jsonl for {source.name}.")
        with from_extra("parquet"):
            from pyarrow import parquet

        table, done = parquet.ParquetFile(source.content()), 0
        if self._writer is None:
            writer = parquet.ParquetWriter(self._file, table.schema_arrow)
            self._writer = self._stack.enter_context(writer)
        for batch in table.iter_batches(_PARQUET_ROWS) if any(wanted) else ():
            kept = batch.filter([bool(one) for one in wanted[done : done + len(batch)]])
            self._writer.write_batch(kept)
            done += len(batch)


def _has_a_line_for_each_row(source: Source) -> bool:
    """Then each can keep its very text."""
    if not is_json(source):
        return False
    faults, numbers = EndlessFaults(), []
    for record in read_records(source, faults):
        if record.path:
            return False
        numbers.append(record.line)
    filled = sum(bool(line.strip()) for line in _lines_of(source))
    return len(set(numbers)) == len(numbers) == filled - len(faults.new)


def _lines_of(source: Source) -> Iterator[str]:
    begun: list[str] = []
    for piece in text.pieces(source, lambda _: None):
        *whole, rest = piece.split("\n")
        for line in whole:
            yield "".join([*begun, line])
            begun = []
        begun.append(rest)
    yield "".join(begun)


def _encoded(row: str) -> bytes:
    return row.encode("utf-8", "backslashreplace")
