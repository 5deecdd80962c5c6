"""A user's file, and the limits on it."""

import gzip
import io
import json
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

from proctor.errors import InputError, TooLarge
from proctor.files import folders, parquet
from proctor.files.large_json import Spooled
from proctor.files.limits import (
    MAX_ROW_BYTES,
    MAX_ROWS,
    OF_SAMPLES,
    FileLimits,
)

_BLOCK = 1 << 20
_GZIP_MAGIC = b"\x1f\x8b"
# What messages call an input that has no name of its own.
_STAND_IN_NAMES = ("samples", "file", "the body", "the stream", "<stdin>", "-")
_MOST_NAMES, _LONGEST_NAME = 64, 200


class Record(NamedTuple):
    value: Any
    line: int
    # Where it lies in a document, such as ("samples", 12). Empty for a row of its own.
    path: tuple[str | int, ...] = ()


class Faults:
    """Gathers the first several faults of an input, so that a user can mend them all at once."""

    _MOST = 10

    def __init__(self) -> None:
        self._faults: list[str] = []

    def __len__(self) -> int:
        return len(self._faults)

    def add(self, fault: str) -> None:
        self._faults.append(fault)
        if len(self._faults) >= self._MOST:
            raise InputError(*self._faults, "There may be more.")

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Raises what was gathered, along with any fault that ended the reading."""
        try:
            yield
        except InputError as error:
            if type(error) is not InputError or error.problems[:1] == tuple(self._faults[:1]):
                raise
            self._faults += error.problems
        if self._faults:
            raise InputError(*self._faults)


class EndlessFaults(Faults):
    """However many there are, they do not end the reading. The reader's caller takes the `new`."""

    def __init__(self) -> None:
        super().__init__()
        self.new: list[str] = []

    def add(self, fault: str) -> None:
        self.new.append(fault)


@dataclass
class Source:
    name: str
    file: IO[bytes]  # Seekable.
    limits: FileLimits = OF_SAMPLES

    def place(self, record: Record) -> str:
        steps = [f"item {step + 1}" if isinstance(step, int) else step[:60] for step in record.path]
        line = [f"line {record.line}"] if record.line > bool(steps) else []
        return ", ".join([self.name, *line, *steps])

    def content(self) -> IO[bytes]:
        """The file from its start, unzipped."""
        layers = self._gzip_layers
        stream: Any = self.file
        stream.seek(0)
        for _ in range(layers):
            stream = gzip.GzipFile(fileobj=stream, mode="rb")
        return stream  # type: ignore[no-any-return]

    @cached_property
    def _gzip_layers(self) -> int:
        """Up to two: a .gz file may have been sent with Content-Encoding: gzip."""
        # Zipped data hardly shrinks again, unless it is padding that unpacks slowly to nothing.
        most_inner = MAX_ROW_BYTES + 4 * self.file.seek(0, io.SEEK_END)
        self.file.seek(0)
        if self.file.read(2) != _GZIP_MAGIC:
            return 0
        self.file.seek(0)
        with self._gzip_errors(), gzip.GzipFile(fileobj=self.file, mode="rb") as inner:
            if inner.read(2) != _GZIP_MAGIC:
                return 1
            if inner.seek(most_inner + 1) > most_inner:
                raise TooLarge(f"{self.name} is gzip inside gzip, and mostly padding. Zip it once.")
        return 2

    @cached_property
    def is_parquet(self) -> bool:
        with self._gzip_errors():
            return self.content().read(4) == b"PAR1"

    @cached_property
    def parquet_rows(self) -> IO[bytes]:
        """A Parquet file's rows, as JSON Lines. It is unpacked once, however often it is read."""
        rows = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, rows.close)
        with self._gzip_errors():
            packed_bytes = self.file.seek(0, io.SEEK_END)
            parquet.unpack(self.name, self.content(), packed_bytes, rows, self.limits)
        return rows

    def blocks(self) -> Iterator[bytes]:
        stream = self.content()
        with self._gzip_errors():
            while block := stream.read(_BLOCK):
                yield block

    @cached_property
    def size(self) -> int:
        """Its size, unpacked."""
        unzipped = self._measure()
        return self.parquet_rows.seek(0, io.SEEK_END) if self.is_parquet else unzipped

    def _measure(self) -> int:
        """A quick pass that refuses what a slow one would get to in the end."""
        if self.file.seek(0, io.SEEK_END) > self.limits.file_bytes:
            raise TooLarge(self.limits.too_large(self.name))
        size = objects = unbroken = blank = 0
        for block in self.blocks():
            size += len(block)
            unbroken = 0 if b"\n" in block else unbroken + len(block)
            blank = blank + len(block) if block.isspace() else 0
            objects += 0 if unbroken else block.count(b'\n{"')
            if size > self.limits.file_bytes:
                raise TooLarge(self.limits.too_large(self.name, ", unzipped"))
            if unbroken > self.limits.document_bytes:
                raise TooLarge(
                    f"{self.name} has a line of more than 128 MiB, the limit for one JSON "
                    "document. Send it as JSON Lines."
                )
            if blank > MAX_ROW_BYTES:
                raise TooLarge(f"{self.name} has more than 4 MiB of blank space in one piece.")
            if objects > MAX_ROWS:
                raise TooLarge(f"{self.name} has more than {MAX_ROWS:,} rows. Split it into runs.")
        return size

    @contextmanager
    def _gzip_errors(self) -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise InputError(
                f"{self.name} is a gzip file that is cut short. Copy or download it again."
            ) from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise InputError(
                f"{self.name} is a damaged gzip file ({error}). Copy or download it again."
            ) from None


def file_names(sources: Iterable[Source]) -> list[str]:
    """Of those that are files, for finding their run again."""
    names = [one.name[-_LONGEST_NAME:] for one in sources if one.name not in _STAND_IN_NAMES]
    return names[:_MOST_NAMES]


def open_path(path: Path, limits: FileLimits = OF_SAMPLES) -> Source:
    """The caller closes the source's file."""
    try:
        if path.is_dir():
            if limits.allows_large_rows and (problems := folders.apps_problems(path)):
                return from_rows(str(path), map(folders.apps_row, problems), limits)
            if programs := folders.evalplus_programs(path):
                return from_rows(str(path), folders.rows_of(path, programs, MAX_ROW_BYTES))
            if files := folders.multipl_e_files(path):
                return from_rows(str(path), (folders.object_in(f, MAX_ROW_BYTES) for f in files))
            path = folders.lm_eval_log(path)
        file = path.open("rb")
        if file.seekable() and path.is_file():
            return Source(str(path), file, limits)
        with file:
            return from_stream(str(path), file, limits)
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read: {error.strerror}.") from None


def from_stream(name: str, stream: IO[bytes], limits: FileLimits = OF_SAMPLES) -> Source:
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    while block := stream.read(_BLOCK):
        if spool.write(block) and spool.tell() > limits.file_bytes:
            spool.close()
            raise TooLarge(limits.too_large(name))
    spool.flush()
    return Source(name, spool, limits)


def from_rows(name: str, rows: Iterable[Any], limits: FileLimits = OF_SAMPLES) -> Source:
    """Rows in memory, as JSON Lines, so that they meet the same checks as a file."""
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        for number, row in enumerate(rows, 1):
            try:
                spool.write(json.dumps(row, default=plain).encode() + b"\n")
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"{name}, row {number} is not JSON data: {error}.") from None
    except BaseException:
        spool.close()
        raise
    spool.flush()
    return Source(name, spool, limits)


def plain(value: Any) -> Any:
    """The JSON form of what tables hold beside JSON's own types: numpy values, dates, bytes."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, Spooled):
        return value.whole()
    if hasattr(value, "keys"):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
