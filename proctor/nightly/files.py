"""A night's files of samples: finding those that are finished, and generating a served model's."""

import glob
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from proctor.errors import InputError, Unavailable
from proctor.generation.request import Request
from proctor.model.options import RunOptions
from proctor.nightly.config import ONE_NIGHT, Entry
from proctor.settings import Settings

_TIME_IN_NAME = "%Y-%m-%dT%H%M%SZ"
_NAMES = "????-??-??T??????Z"


def matching(pattern: str, folder: Path) -> list[Path]:
    """Oldest first."""
    names = glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True)
    found = [path for name in names if (path := folder / name).is_file()]
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def still_being_written(paths: Iterable[Path], settle_seconds: float) -> set[Path]:
    """Waits until the newest has had time to settle, and sees which have changed meanwhile."""

    def state(path: Path) -> tuple[float, int] | None:
        try:
            info = path.stat()
        except OSError:
            return None
        return info.st_mtime, info.st_size

    before = {path: state(path) for path in paths}
    newest = max((one[0] for one in before.values() if one), default=0)
    time.sleep(min(settle_seconds, max(0, newest + settle_seconds - time.time())))
    open_here = _open_for_writing()
    return {
        path for path, then in before.items() if state(path) != then or path.resolve() in open_here
    }


def _open_for_writing() -> set[Path]:
    """As far as /proc shows. A generator may think for minutes between two rows."""
    found = set()
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        try:
            if os.lstat(link).st_mode & 0o200:
                found.add(Path(os.readlink(link)))
        except OSError:
            continue
    return found


def folder_for(entry: Entry, request: Request, out: Path) -> Path:
    """A change of model or settings starts a new folder."""
    identity = json.dumps([entry.series, entry.setup(), request.model])
    readable = re.sub(r"[^A-Za-z0-9.]+", "-", request.model).strip("-.")[-80:]
    return out / "samples" / f"{readable}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def generate_tonights(
    entry: Entry, request: Request, folder: Path, base: Path, notify: Callable[[str], None]
) -> None:
    """The file is named .jsonl only once it is whole. A rerun in the same night goes on in it.

    A later night does not, since the server may hold other weights under the same name by then.
    """
    from proctor.generation.samples import benchmark_to_prompt, write_samples
    from proctor.service.local import Local

    now = datetime.now(UTC)
    begun = max((path.stem for path in folder.glob(f"{_NAMES}.*")), default="")
    is_tonights = begun > (now - ONE_NIGHT).strftime(_TIME_IN_NAME)
    whole = folder / f"{begun if is_tonights else now.strftime(_TIME_IN_NAME)}.jsonl"
    if whole.exists():
        return
    problems = base / entry.problems if entry.problems else None
    options = RunOptions.parse(entry.run_options())
    with Local(Settings.load(), notify) as local:
        benchmark = benchmark_to_prompt(options, problems, local.whole_benchmark)
    unfinished = whole.with_suffix(".unfinished")
    notify(f"{entry.series}: generating {whole}")
    tally = write_samples(benchmark, request, unfinished, lambda _: None, notify)
    if tally.missing:
        raise Unavailable(" ".join(tally.what_is_missing("sample").split()))
    unfinished.rename(whole)
