"""The memory that a host's sandboxes may use together, and whose turn it is to use it.

At a cgroup's limit, Kubernetes has the kernel kill every process of the container. So a sandbox
claims the most that it could use before it runs anything. The claims of all proctor's processes
under one limit are in one folder, a file for each pool. A pool holds a lock on its file, so the
claims of a process that was killed count no longer.
"""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from proctor.errors import Unavailable
from proctor.settings import Settings

# Left for each process of proctor itself, with its caches of tasks and cases.
PROCESS_MB = 384


class Limit(NamedTuple):
    mb: int
    cgroup: int = 0  # The inode of the one that has this limit, if it is not from the settings.


class Claim(NamedTuple):
    made_at: int
    mb: int


class Usage(NamedTuple):
    """Of all the pools that share a limit."""

    capacity_mb: int  # What the processes themselves leave.
    idle_mb: int
    claims: list[Claim]

    def has_room_for(self, claim: Claim, idle_mb_reused: int = 0) -> bool:
        """Claims are met in order, so that small ones cannot keep a large one out for ever."""
        ahead = sum(one.mb for one in self.claims if one.made_at <= claim.made_at)
        return ahead + self.idle_mb - idle_mb_reused <= self.capacity_mb

    @property
    def is_short(self) -> bool:
        return bool(self.claims) and not self.has_room_for(max(self.claims))


class NeedsMoreMemory(Unavailable):
    """One sandbox could use more than all that there is."""

    def __init__(self, needed_mb: int, capacity_mb: int) -> None:
        super().__init__(
            f"A sandbox with these limits may use {needed_mb:,} MiB of memory, "
            f"and the memory limit here leaves {capacity_mb:,} MiB."
        )
        self.needed_mb = needed_mb


def memory_limit(settings: Settings) -> Limit | None:
    return Limit(settings.memory_mb) if settings.memory_mb else cgroup_limit()


def cgroup_limit(process: Path = Path("/proc/self")) -> Limit | None:
    """The lowest limit on a process, in either version of cgroups, if it is below the host's."""
    limits = []
    for folder in _cgroups_of(process):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # It is the other version's, or says "max".
                limits.append(Limit(int((folder / name).read_text()) >> 20, folder.stat().st_ino))
    if not limits:
        return None
    # Of two that are equal the outer one, which more processes share.
    lowest = min(reversed(limits), key=lambda limit: limit.mb)
    host_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    return lowest if lowest.mb < host_mb else None


def _cgroups_of(process: Path) -> Iterator[Path]:
    """Its own, and then those around it, as far as they are mounted."""
    try:
        groups, mounts = (
            (process / name).read_text(errors="replace").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return
    for _, controllers, path in (line.split(":", 2) for line in groups):
        for mount in mounts:
            place, _, file_system = mount.partition(" - ")
            root, point = place.split()[3:5]
            kind, *_, options = file_system.split()
            is_v2 = kind == "cgroup2" and not controllers
            is_v1 = kind == "cgroup" and "memory" in controllers and "memory" in options.split(",")
            if (is_v1 or is_v2) and Path(path).is_relative_to(root):
                inside = Path(path).relative_to(root)
                yield from (Path(point, folder) for folder in (inside, *inside.parents))


class Ledger:
    """One pool's view of the claims. It is not for two threads at once."""

    def __init__(self, limit: Limit) -> None:
        import fcntl  # Windows has none, and no cgroups.

        self.limit = limit
        self._claims: list[Claim] = []
        self._idle_mb = 0
        self._name = secrets.token_hex(8)
        name = f"proctor-memory-{os.getuid()}-{limit.cgroup}-{limit.mb}"
        path, advice = Path(gettempdir(), name), "Set TMPDIR to another folder."
        try:
            path.mkdir(mode=0o700, exist_ok=True)
            if path.lstat().st_uid != os.getuid():
                raise Unavailable(f"{path} is another user's. {advice}")
            self._folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            with self._turn():
                flags = os.O_CREAT | os.O_WRONLY
                self._file = os.open(self._name, flags, 0o600, dir_fd=self._folder)
                self._write()
                fcntl.flock(self._file, fcntl.LOCK_EX)
        except OSError as error:
            raise Unavailable(f"{path} cannot be used: {error.strerror}. {advice}") from None

    def claim(self, mb: int) -> Claim:
        """It is met once `usage` has room for it, and stays so until it is released."""
        with self._turn():
            self._claims.append(Claim(time.monotonic_ns(), mb))
            self._write()
        return self._claims[-1]

    def update(self, idle_mb: int, released: Claim | None = None) -> None:
        self._idle_mb = idle_mb
        if released:
            self._claims.remove(released)
        with self._turn():
            self._write()

    def usage(self) -> Usage:
        with self._turn():
            names = set(os.listdir(self._folder)) - {self._name}
            entries = [(self._idle_mb, self._claims), *filter(None, map(self._read, names))]
        return Usage(
            max(self.limit.mb - PROCESS_MB * len(entries), 0),
            sum(idle_mb for idle_mb, _ in entries),
            [claim for _, claims in entries for claim in claims],
        )

    def close(self) -> None:
        os.close(self._file)
        os.close(self._folder)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        import fcntl

        fcntl.flock(self._folder, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.flock(self._folder, fcntl.LOCK_UN)

    def _write(self) -> None:
        """Over the last one, since a file that is cut short would be flushed to its disk."""
        os.pwrite(self._file, f"{json.dumps([self._idle_mb, self._claims])}\n".encode(), 0)

    def _read(self, name: str) -> tuple[int, list[Claim]] | None:
        """None for a pool that has gone."""
        import fcntl

        with open(os.open(name, os.O_RDONLY, dir_fd=self._folder), "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                idle_mb, claims = json.loads(file.readline())
                return idle_mb, [Claim(*claim) for claim in claims]
        os.unlink(name, dir_fd=self._folder)
        return None
