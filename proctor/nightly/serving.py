"""Generates a night's files for the entries of a served model."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from proctor.errors import InputError, ProctorError, Unavailable
from proctor.generation.journal import Tally
from proctor.generation.targets import Target, in_window, of_benchmark, of_problems, take_a_window
from proctor.model.options import RunOptions
from proctor.nightly.config import ONE_NIGHT, Entry
from proctor.settings import Settings

_TIME_IN_NAME = "%Y-%m-%dT%H%M%SZ"
_NAMES = "????-??-??T??????Z"
_WINDOW = ("since", "until")

Notify = Callable[[str], None]


def folder_for(entry: Entry, out: Path) -> Path:
    """A change of model or settings starts a new folder."""
    identity = json.dumps([entry.series, entry.setup(), entry.model])
    readable = re.sub(r"[^A-Za-z0-9.]+", "-", entry.model or "").strip("-.")[-80:]
    return out / "samples" / f"{readable}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def with_windows(entries: list[Entry], base: Path, notify: Notify) -> list[Entry]:
    """As in `proctor generate`, a list's window is only for its benchmarks that have dates."""
    options = entries[0].options
    if len(entries) == 1 or not options.keys() & _WINDOW:
        return entries
    targets = {}
    for number, entry in enumerate(entries):
        with suppress(InputError):  # It comes up again, on that benchmark's own line.
            targets[number] = _whole_target(entry, base, notify)
    takes_it = dict(zip(targets, take_a_window(list(targets.values())), strict=True))
    undated = {"options": {name: one for name, one in options.items() if name not in _WINDOW}}
    return [
        entry if takes_it.get(number, True) else entry.model_copy(update=undated)
        for number, entry in enumerate(entries)
    ]


def generate_tonights(
    entries: Sequence[Entry], out: Path, base: Path, notify: Notify
) -> dict[str, ProctorError]:
    """For entries that differ only in their benchmark. Gives the faults, by setup.

    A file is named .jsonl only once it is whole. A rerun in the same night goes on in it.
    A later night does not, since the server may hold other weights under the same name by then.
    """
    from proctor.generation.samples import write_samples

    faults: dict[str, ProctorError] = {}
    targets, unfinished = [], {}
    for entry in entries:
        if (whole := _tonights_file(folder_for(entry, out))).exists():
            continue
        options = RunOptions.parse(entry.run_options())
        try:
            [target] = in_window([_whole_target(entry, base, notify)], options.since, options.until)
        except ProctorError as error:
            faults[entry.setup()] = error
            continue
        targets.append(target._replace(out=whole.with_suffix(".unfinished")))
        unfinished[targets[-1].out] = entry.setup()
        notify(f"{entry.series}: generating {whole}")

    def on_end(target: Target, tally: Tally) -> None:
        setup = unfinished.pop(target.out)
        if tally.missing:
            faults[setup] = Unavailable(" ".join(tally.what_is_missing("sample").split()))
        else:
            finished.append(target.out)

    finished: list[Path] = []
    try:
        if targets and (request := entries[0].request()):
            write_samples(targets, request, on_end, notify)
    except ProctorError as error:
        faults |= dict.fromkeys(unfinished.values(), error)
    for path in finished:
        path.rename(path.with_suffix(".jsonl"))
    return faults


def _tonights_file(folder: Path) -> Path:
    now = datetime.now(UTC)
    begun = max((path.stem for path in folder.glob(f"{_NAMES}.*")), default="")
    is_tonights = begun > (now - ONE_NIGHT).strftime(_TIME_IN_NAME)
    return folder / f"{begun if is_tonights else now.strftime(_TIME_IN_NAME)}.jsonl"


def _whole_target(entry: Entry, base: Path, notify: Notify) -> Target:
    from proctor.service.local import Local

    name = entry.run_options()["benchmark"]
    if bool(name) == bool(entry.problems):
        raise InputError("Name either a benchmark, or your own problems.")
    if entry.problems:
        return of_problems(base / entry.problems)
    with Local(Settings.load(), notify) as local:
        return of_benchmark(name, local.whole_benchmark)
