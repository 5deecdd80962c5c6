"""What a process uses, and a cap on its memory."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from proctor.sandbox.backend import PYTHON_FLAGS

_CGROUPS = Path("/sys/fs/cgroup")


def resident_mb(pid: int) -> float:
    return _status_mb(pid, "VmRSS")


def peak_mb(pid: int) -> float:
    return _status_mb(pid, "VmHWM")


def _status_mb(pid: int, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    return _seconds(_stat(pid)[11:13])


def cpu_seconds_with_children(pid: int) -> float:
    """Of all its descendants too, whether they have ended or not."""
    seconds = _seconds(_stat(pid)[11:15])
    for child in _children(pid):
        with suppress(OSError):  # It has just ended.
            seconds += cpu_seconds_with_children(child)
    return seconds


def own_processes(pid: int) -> dict[int, float]:
    """The CPU time of a command, and of each further process of proctor's that it has started."""
    found = {pid: cpu_seconds(pid)}
    for child in _children(pid):
        with suppress(OSError):  # It has just ended.
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            if words[1:] and not set(PYTHON_FLAGS) <= set(words):  # Else it is a sandbox.
                found[child] = cpu_seconds(child)
    return found


def _stat(pid: int) -> list[str]:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def _seconds(ticks: list[str]) -> float:
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _children(pid: int) -> list[int]:
    children: list[int] = []
    for of_thread in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # The thread has just ended.
            children += map(int, of_thread.read_text().split())
    return children


@contextmanager
def memory_cgroup(most_bytes: int) -> Iterator[Path]:
    """The file that takes the ids of the processes to cap. They must end first. It needs root."""
    name = f"proctor-bench-{os.getpid()}"
    if version_1 := re.search(r":memory:/(.*)", Path("/proc/self/cgroup").read_text()):
        group, limit = _CGROUPS / "memory" / version_1[1] / name, "memory.limit_in_bytes"
    else:
        group, limit = _CGROUPS / name, "memory.max"
    group.mkdir()
    try:
        (group / limit).write_text(str(most_bytes))
        yield group / "cgroup.procs"
    finally:
        group.rmdir()
