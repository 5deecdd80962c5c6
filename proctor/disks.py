"""Names a full disk as such, and writes files whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from proctor.errors import InputError, Unavailable

_LEAST_FREE_BYTES = 1 << 20


def is_full(folder: Path) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


@contextmanager
def spooling() -> Iterator[None]:
    """Around work that writes temporary files, whose errors do not say which disk is meant."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Unavailable(
            f"The disk that holds {tempfile.gettempdir()} is full. "
            "Free some space, or set TMPDIR to a folder on another disk."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path's place once it is complete. Until then the path is unchanged."""
    target = path.resolve()  # A link stays a link.
    partial = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """`replacing`, for a file of our own, which other processes may be looking for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise Unavailable(f"{path} cannot be written: {error.strerror}.") from None


def write_lines(path: str | os.PathLike[str], lines: Iterable[str]) -> None:
    """If it fails, a file that was there is unchanged, and no fragment is left."""
    # A pipe or a device, such as /dev/stdout, can only be written in place.
    is_stream = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/")) or (
        os.path.exists(path) and not os.path.isfile(path)
    )
    try:
        with open(path, "wb") if is_stream else replacing(Path(path)) as file:
            file.writelines(line.encode() for line in lines)
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = "its disk is full" if error.errno == errno.ENOSPC else error.strerror
        raise Unavailable(f"{path} cannot be written: {cause}.") from None
