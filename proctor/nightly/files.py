"""A night's files of samples, and which of them are finished."""

import glob
import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from proctor.errors import InputError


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
