"""Verifies a benchmark or a file of any size, a few tasks at a time, here or on a server."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeGuard

from pydantic import ValidationError

from proctor.errors import InputError
from proctor.files.copying import copying_rows
from proctor.files.inputs import Input, shards_of
from proctor.files.limits import OF_A_CALL
from proctor.files.names import KEYS_OF_TASKS
from proctor.files.records import read_records
from proctor.files.source import EndlessFaults, Source, plain
from proctor.model.findings import TASKS_AT_ONCE, Findings, Soundness, TaskFinding, VerifyOptions

# From some rows, as a JSON array, to the findings on the first one or more.
Ask = Callable[[bytes, VerifyOptions], Findings]
OnProgress = Callable[[int, int | None], None]  # Tasks done, and tasks in all if that is known.

_MOST_BYTES_AT_ONCE = 4 << 20
_TOO_LARGE = "It has more than 120 MiB. Add the file as a benchmark, and verify that."


def verify(
    ask: Ask,
    benchmark: str | None,
    problems: Input | None,
    keep: str | os.PathLike[str] | None,
    on_progress: OnProgress | None,
    options: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    if (benchmark is None) == (problems is None):
        raise InputError("Give either a benchmark's name or --problems.")
    if keep and problems is None:
        raise InputError("--keep copies rows from a file, so it needs --problems.")
    given = {name: value for name, value in options.items() if value is not None}
    try:
        checked = VerifyOptions(benchmark=benchmark, **given)
    except ValidationError as error:
        raise InputError(*(f"Option {e['loc'][0]}: {e['msg']}." for e in error.errors())) from None
    found = (
        _of_a_name(ask, checked) if problems is None else _of_files(ask, checked, problems, keep)
    )
    for finding, total in found:
        if on_progress:
            on_progress(finding.row + 1, total)
        yield finding.model_dump(mode="json", exclude_defaults=True)


def _of_a_name(ask: Ask, options: VerifyOptions) -> Iterator[tuple[TaskFinding, int | None]]:
    done, total = 0, 1
    while done < total:
        some = ask(b"", options.model_copy(update={"start": done}))
        done, total = done + len(some.findings), some.tasks or 0
        yield from ((finding, total) for finding in some.findings)


def _of_files(
    ask: Ask, options: VerifyOptions, problems: Input, keep: str | os.PathLike[str] | None
) -> Iterator[tuple[TaskFinding, None]]:
    done = 0
    with ExitStack() as stack:
        copy = stack.enter_context(copying_rows(Path(keep))) if keep else None
        for source in shards_of(problems, stack):
            if copy and not done:  # Now, and not after hours, if the format will not do.
                copy(source, b"")
            are_sound = bytearray()
            for finding, was_read in _of_rows(ask, options, _rows_in(source), done):
                done += 1
                are_sound += bytes([finding.finding is Soundness.SOUND] * was_read)
                yield finding, None
            if copy:
                copy(source, are_sound)
        if not done:
            raise InputError("The file holds no tasks.")


def _rows_in(source: Source) -> Iterator[bytes | str]:
    """Each as a line of JSON; or the fault of one that cannot be read."""
    faults = EndlessFaults()
    for record in read_records(source, faults, id_keys=KEYS_OF_TASKS):
        yield from faults.new
        faults.new.clear()
        yield json.dumps(record.value, default=plain).encode()
    yield from faults.new


def _of_rows(
    ask: Ask, options: VerifyOptions, rows: Iterator[bytes | str], start: int
) -> Iterator[tuple[TaskFinding, bool]]:
    """With each finding, whether its row could be read."""
    waiting: list[bytes | str] = []
    while _top_up(waiting, rows):
        body = b"[%b]" % b",".join(row if _can_be_sent(row) else b"[]" for row in waiting)
        findings = ask(body, options.model_copy(update={"start": start})).findings
        for finding, row in zip(findings, waiting, strict=False):
            if not _can_be_sent(row):
                finding.detail = row if isinstance(row, str) else _TOO_LARGE
            yield finding, isinstance(row, bytes)
        start += len(findings)
        del waiting[: len(findings)]


def _can_be_sent(row: bytes | str) -> TypeGuard[bytes]:
    return isinstance(row, bytes) and len(row) < OF_A_CALL.file_bytes - 2 * _MOST_BYTES_AT_ONCE


def _top_up(waiting: list[bytes | str], rows: Iterator[bytes | str]) -> bool:
    size = sum(map(len, waiting))
    while len(waiting) < TASKS_AT_ONCE and size < _MOST_BYTES_AT_ONCE and (row := next(rows, None)):
        waiting.append(row)
        size += len(row)
    return bool(waiting)
