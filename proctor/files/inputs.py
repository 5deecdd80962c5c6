"""What the Python API takes as samples or problems: paths, open files, or rows."""

import io
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any

from proctor import disks
from proctor.errors import InputError, shown
from proctor.files import source
from proctor.files.limits import OF_SAMPLES, OF_TASKS, FileLimits
from proctor.files.source import Source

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
    # human-eval's read_problems gives them by id.
    rows = given.values() if isinstance(given, Mapping) else given
    found = sources_of(rows, "problems", stack, OF_TASKS)
    if len(found) > 1:
        raise InputError("Give the problems as one file.")
    return found[0]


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
