"""The time that a sample is charged, which does not grow when the machine is busy.

It is the greater of the sample's CPU time and its wall time less its waits for a CPU. The kernel
counts a wait only once it is over, and forgets those of threads that have ended. So the wall part
is also capped by the CPU time plus the time for which every thread was seen to be asleep.
"""

import os
import resource
import time

GLANCE_SECONDS = 0.02
# How long the supervisor itself may be kept from looking before we assume that all was frozen.
_LONGEST_GLANCE = 0.5


def _read(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 1024)
    finally:
        os.close(fd)


def cpu_seconds(pid: int) -> float:
    # The id that clock_getcpuclockid(3) gives: all threads, ended ones too.
    return time.clock_gettime(~pid << 3 | 2)


class Clock:
    def __init__(self) -> None:
        self._started = self._last_glance = time.monotonic()
        self._cpu: dict[int, float] = {}
        self._thread_waits: dict[str, float] = {}
        self._cpu_of_ended = self._cpu_of_earlier_jobs = 0.0
        self._waited = 0.0
        self._asleep = 0.0
        self._charged_before_lap = 0.0
        self.threads = self.laps = 0

    @property
    def wall(self) -> float:
        return time.monotonic() - self._started

    @property
    def charged(self) -> float:
        # An ended process reports its children's time too, but only those that it waited for.
        cpu = max(sum(self._cpu.values()), self._cpu_of_ended) - self._cpu_of_earlier_jobs
        unexcused = self._last_glance - self._started - self._waited
        return max(cpu, min(unexcused, cpu + self._asleep))

    @property
    def charged_in_lap(self) -> float:
        """For a process that has several pieces of work, each with the whole time limit."""
        return self.charged - self._charged_before_lap

    def count_laps(self, laps: int) -> None:
        if laps > self.laps:
            self.laps, self._charged_before_lap = laps, self.charged

    def process_ended(self, usage: "resource.struct_rusage") -> None:
        self._cpu_of_ended += usage.ru_utime + usage.ru_stime

    def process_came_from_earlier_job(self, pid: int) -> None:
        self._cpu[pid] = self._cpu_of_earlier_jobs = cpu_seconds(pid)

    def process_stays_for_next_job(self, pid: int) -> None:
        self._cpu_of_ended += cpu_seconds(pid)

    def glance(self, pids: list[int]) -> None:
        awake = False
        self.threads = 0
        for pid in pids:
            try:
                self._cpu[pid] = cpu_seconds(pid)
                threads = os.listdir(f"/proc/{pid}/task")
            except OSError:  # Its parent has just waited for it.
                continue
            self.threads += len(threads)
            for thread in threads:
                awake |= self._glance_at(f"/proc/{pid}/task/{thread}")
        now = time.monotonic()
        if not awake:
            self._asleep += min(now - self._last_glance, _LONGEST_GLANCE)
        # Threads that wait for each other must not earn more time than has passed.
        self._waited = min(self._waited, now - self._started)
        self._last_glance = now

    def _glance_at(self, thread: str) -> bool:
        """Note the thread's waits. True if it is running, or waiting for a CPU or the disk."""
        awake = True
        try:
            awake = _read(f"{thread}/stat").rpartition(b") ")[2][:1] in (b"R", b"D")
            waited = int(_read(f"{thread}/schedstat").split()[1]) / 1e9
        except (OSError, IndexError):  # It has just ended, or this kernel keeps no such figure.
            return awake
        self._waited += max(0.0, waited - self._thread_waits.get(thread, 0.0))
        self._thread_waits[thread] = waited
        return awake
