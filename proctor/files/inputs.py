"""What the Python API takes as samples or problems: paths, open files, rows, or Hub addresses."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

from proctor import disks
from proctor.errors import InputError, shown
from proctor.files import hub, source
from proctor.files.limits import OF_SAMPLES, OF_TASKS, FileLimits
from proctor.files.names import KEYS_OF_TASKS
from proctor.files.records import read_records
from proctor.files.source import Faults, Source

File = str | os.PathLike[str] | IO[bytes]
Input = File | Iterable[File] | Iterable[Mapping[str, Any]] | Mapping[str, Any]


def sources_of(
    given: Input, what: str, stack: ExitStack, limits: FileLimits = OF_SAMPLES
) -> list[Source]:
    """The sources stay open until `stack` is closed. Until then, a full disk is named as such."""
    found = []
    stack.enter_context(disks.spooling())
    for one in _sources(given, what, limits):
        stack.enter_context(one.file)
        found.append(one)
    return found


def problems_of(given: Input | None, stack: ExitStack) -> Source | None:
    if given is None:
        return None
    if hub.is_address(given):
        return _joined(hub.files_at(str(given)), stack)
    # human-eval's read_problems gives them by id.
    rows = given.values() if isinstance(given, Mapping) else given
    found = sources_of(rows, "problems", stack, OF_TASKS)
    if len(found) > 1:
        raise InputError("Give the problems as one file.")
    return found[0]


def shards_of(problems: Input, stack: ExitStack) -> Iterator[Source]:
    """Like `problems_of`, but each file of a set on the Hub is fetched only when it is reached."""
    if hub.is_address(problems):
        return _shards(hub.files_at(str(problems)))
    return filter(None, [problems_of(problems, stack)])


def _shards(files: hub.HubFiles) -> Iterator[Source]:
    for path in files.paths:
        with files.download(path).open("rb") as file:
            yield Source(files.address_of(path), file, OF_TASKS)


def _joined(files: hub.HubFiles, stack: ExitStack) -> Source:
    """Its name is the address, with the commit."""

    def rows() -> Iterator[Any]:
        with (faults := Faults()).gathered():
            for shard in _shards(files):
                yield from (
                    record.value for record in read_records(shard, faults, id_keys=KEYS_OF_TASKS)
                )

    stack.enter_context(disks.spooling())
    if len(files.paths) == 1:
        joined = Source(files.address, files.download(files.paths[0]).open("rb"), OF_TASKS)
    else:
        joined = source.from_rows(files.address, rows(), OF_TASKS)
    stack.enter_context(joined.file)
    return joined


def _sources(given: Any, what: str, limits: FileLimits) -> Iterable[Source]:
    if hasattr(given, "to_dict") and hasattr(given, "columns"):  # A pandas table.
        given = given.to_dict("records")
    if isinstance(given, Mapping):
        return [source.from_rows(what, [given], limits)]
    if _is_file(given):
        given = [given]
    if not isinstance(given, Iterable):
        raise InputError(f"{what} should be a path or a list of rows, not {shown(given)}.")
    items = iter(given)
    first = next(items, None)
    if first is None:
        raise InputError(f"There are no {what}.")
    if isinstance(first, list):  # By task position, which only one document can say.
        return [source.from_rows(what, [[first, *items]])]
    if not _is_file(first):
        return [source.from_rows(what, chain([first], items), limits)]
    files = [first, *items]
    paths = [Path(file).resolve() for file in files if isinstance(file, str | os.PathLike)]
    if len(set(paths)) < len(paths):
        twice = next(path for path in paths if paths.count(path) > 1)
        raise InputError(f"{twice} is given twice, which would count each of its samples twice.")
    return (_open(file, limits) for file in files)


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike | io.IOBase)


def _open(file: Any, limits: FileLimits) -> Source:
    if isinstance(file, str | os.PathLike):
        return source.open_path(Path(file).expanduser(), limits)
    if isinstance(file, io.StringIO):
        file = io.BytesIO(file.read().encode("utf-8", "surrogatepass"))
    if not _is_file(file):
        raise InputError(f"{shown(file)} is not a file. Give either files or rows.")
    return source.from_stream(
        str(getattr(file, "name", "the stream")), getattr(file, "buffer", file), limits
    )
