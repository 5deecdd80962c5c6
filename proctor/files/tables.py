"""The records of CSV, TSV and Parquet, and the lists that their cells may hold."""

import ast
import codecs
import csv
import itertools
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

from proctor.errors import BadRow, InputError, TooLarge, shown
from proctor.files.large_json import LargeCursor
from proctor.files.limits import MAX_FILE_BYTES, MAX_HEADER_BYTES, MAX_ROW_BYTES
from proctor.files.names import simple
from proctor.files.source import Faults, Record, Source
from proctor.wording import counted

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER, _LONGEST_TITLE = 50, 1000
# MultiPL-E's id is its `name`. Alone, that word may as well be in a title.
_BESIDE_A_NAME = {"prompt", "completion", "completions"}
# Not str.splitlines, which also splits on U+2028 and form feeds.
_LINE = re.compile(r"[^\r\n]*+(?:\r\n|\n|\r(?!\Z))")
_QUOTED = re.compile(r"""'(?:[^'\\\n]++|\\.)*+'|"(?:[^"\\\n]++|\\.)*+\"""")
_LIST_OF_QUOTED = re.compile(rf"\[(?:\s*+(?:{_QUOTED.pattern}|None|null),?)++\s*+\]")


def csv_records(
    source: Source, pieces: Iterator[str], faults: Faults, id_keys: Sequence[str]
) -> Iterator[Record]:
    header_line, delimiter, header, body = _find_header(source, _lines(source, pieces), id_keys)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    header_size = sum(map(len, header)) + len(header)
    if header_size > MAX_HEADER_BYTES:
        raise TooLarge(
            f"{source.name}, line {header_line}: its header is longer than 64 KiB. "
            "Is each column's name on this line, and nothing else?"
        )
    named_columns = max(n for n, name in enumerate(header, 1) if name)
    row_size = names_size = 0

    def measured() -> Iterator[str]:
        nonlocal row_size
        for text in body:
            row_size += len(text)
            if row_size > MAX_ROW_BYTES:
                raise _too_large(source, line)
            yield text

    reader = csv.reader(measured(), delimiter=delimiter, strict=True)
    while True:
        line = header_line + reader.line_num + 1
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cause = "a quote is never closed" if "end of data" in str(error) else error
            raise InputError(
                f"{source.name}, line {line}: this is not valid CSV ({cause}). Is it cut short?"
            ) from None
        if cells is None:
            return
        # Shards joined with `cat` repeat the header. What is skipped counts toward the next row.
        if cells == header or not any(cell.strip() for cell in cells):
            continue
        row_size = 0
        names_size += header_size
        if names_size > MAX_FILE_BYTES:
            raise TooLarge(
                f"{source.name} is larger than 2 GiB with its columns' names in each row. "
                "Leave out some columns, or split it into runs."
            )
        if any(cells[len(header) :]) or len(cells) < named_columns:
            faults.add(
                f"{source.name}, line {line}: {counted(len(cells), 'cell')} under a header of "
                f"{len(header)}. Is the row cut short, a cell not quoted, or the line not a row?"
            )
            continue
        named = zip(header, cells, strict=False)
        yield Record({name.strip(): cell for name, cell in named if name.strip()}, line)


def _find_header(
    source: Source, lines: Iterator[str], id_keys: Sequence[str]
) -> tuple[int, str, list[str], Iterator[str]]:
    """The first line with a column named as one of `id_keys`; its number; and the lines after it.

    But a title such as `Task;HumanEval` loses to a line below it that has the first of `id_keys`.
    """
    first, found, seen = "", [], []
    for number, line in enumerate(itertools.islice(lines, _LINES_ABOVE_HEADER), 1):
        first = first or line.strip()
        for delimiter in _DELIMITERS:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error:
                continue
            names = [simple(cell) for cell in cells if cell.strip()]
            is_multipl_es = "name" in names and not _BESIDE_A_NAME.isdisjoint(names)
            if is_multipl_es or (len(names) > 1 and any(name in id_keys for name in names)):
                found.append((id_keys[0] not in names, number, delimiter, cells))
                break
        seen.append(line if found else "")
        is_data = line.count('"') % 2 or len(line) > _LONGEST_TITLE
        if found and (is_data or not found[-1][0]):
            break
    if not found:
        column = "task_id" if id_keys[0] == "taskid" else id_keys[0]
        raise InputError(
            f"{source.name}, line 1: this is neither JSON nor a table whose header has a "
            f"`{column}` column. It starts with {shown(first)}."
        )
    _, number, delimiter, cells = min(found)
    (name, times), *_ = Counter(simple(cell) for cell in cells if cell.strip()).most_common()
    if times > 1:
        raise InputError(f"{source.name}, line {number}: two columns are {name!r}.")
    return number, delimiter, cells, itertools.chain(seen[number:], lines)


def _lines(source: Source, pieces: Iterator[str]) -> Iterator[str]:
    rest, count = "", 0
    for piece in pieces:
        text, position = rest + piece, 0
        while found := _LINE.match(text, position):
            count += 1
            position = found.end()
            yield found[0]
        rest = text[position:]
        if len(rest) > MAX_ROW_BYTES:
            raise _too_large(source, count + 1)
    if rest:
        yield rest


def _too_large(source: Source, line: int) -> TooLarge:
    return TooLarge(f"{source.name}, line {line}: a row of more than 4 MiB is past the limit.")


def parquet_records(source: Source) -> Iterator[Record]:
    source.parquet_rows.seek(0)
    if source.limits.allows_large_rows:
        blocks = iter(lambda: source.parquet_rows.read(1 << 20), b"")
        text = codecs.iterdecode(blocks, "utf-8", "surrogatepass")
        cursor = LargeCursor(source.name, text, source.limits.row_bytes)
        for index, _ in enumerate(iter(cursor.peek, "")):
            yield Record(cursor.value(), 0, (index,))
        return
    for index, line in enumerate(source.parquet_rows):
        yield Record(json.loads(line), 0, (index,))


def list_in_a_cell(text: str, key: str) -> list[str | None] | None:
    """A table holds a list of texts as JSON, or as Python or numpy printed it."""
    if not text.startswith(("['", '["', "[None", "[null")):
        return None
    is_plural = key.lower().endswith("s")
    if not (is_plural or "\\n" in text):  # One sample may itself be a list of words.
        return None
    if not _LIST_OF_QUOTED.fullmatch(text):
        if is_plural:
            raise BadRow(f"the list in its {key} is cut short or abridged. Save it as JSON Lines.")
        return None
    try:
        return list(json.loads(text))
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only single strings reach Python's parser, and those nest nothing.
            found = re.findall(f"{_QUOTED.pattern}|None", text)
            return [ast.literal_eval(item) for item in found]
    except (SyntaxError, ValueError):
        raise BadRow(f"the list in its {key} cannot be read. Save it as JSON Lines.") from None
