"""What a container has used, as its first process reads it from the kernel.

That process is a shell that started before any patch, and uses only its own built-in commands. So
it still answers when the container is full of processes, or its programs have been replaced. It
ends when its input closes, and takes the container with it, however proctor's process has died.
"""

import re
from typing import NamedTuple

# For each line of input: whether any other thread can run, and then the control group's counters.
FIRST_PROCESS = """
cd /sys/fs/cgroup
while read -r _; do
  for file in /proc/[0-9]*/task/[0-9]*/stat; do
    read -r line < "$file" || continue
    case "${line%% *} ${line##*) }" in
      "1 "*) ;;
      *[0-9]" "[RD]" "*) echo awake 1; break ;;
    esac
  done
  for file in cpu.stat memory.events pids.events cpuacct/cpuacct.usage pids/pids.events \
      memory/memory.oom_control memory/memory.max_usage_in_bytes; do
    while read -r line; do echo "${file##*/} $line"; done < "$file"
  done
  read -r line _ < /proc/1/schedstat && echo "own $line"
  echo end
done 2> /dev/null
"""
_LEAST_PAUSE, _MOST_PAUSE = 0.5, 8.0  # Between readings, in seconds.
END_OF_A_READING = b"end\n"
_COUNTER = re.compile(rb"^(.{1,60}) (\d{1,20})$", re.MULTILINE)


class Reading(NamedTuple):
    is_awake: bool  # Some thread is running, or waits for a CPU or the disk.
    cpu_seconds: float | None  # But for the first process's. None where that is not shown.
    killed_for_memory: bool  # By its own limit, or by the machine's.
    filled_its_memory: bool
    was_refused_a_process: bool

    @classmethod
    def of(cls, text: bytes, memory_bytes: int) -> "Reading":
        """Each counter has one name under cgroup v2, and another under v1."""
        counters = {name.decode(errors="replace"): int(n) for name, n in _COUNTER.findall(text)}
        cpu_seconds = None
        for name, unit in (("cpu.stat usage_usec", 1e-6), ("cpuacct.usage", 1e-9)):
            if name in counters:
                cpu_seconds = counters[name] * unit - counters.get("own", 0) * 1e-9
        kills = counters.get("memory.events oom_kill") or counters.get(
            "memory.oom_control oom_kill"
        )
        peak = counters.get("memory.max_usage_in_bytes", 0)
        return cls(
            is_awake="awake" in counters,
            cpu_seconds=cpu_seconds,
            killed_for_memory=bool(kills),
            filled_its_memory=bool(counters.get("memory.events oom")) or peak > 0.95 * memory_bytes,
            was_refused_a_process=bool(counters.get("pids.events max")),
        )


class Clock:
    """Charges a container its CPU time, and the time for which all of it was seen asleep.

    So waiting for a CPU or a disk on a busy machine costs it nothing.
    """

    def __init__(self, first: Reading, now: float) -> None:
        self.seconds = 0.0
        self._last, self._last_at = first, now
        self._pause = _LEAST_PAUSE
        self.next_look_at = now + self._pause

    def advance(self, reading: Reading, now: float) -> None:
        passed, before = now - self._last_at, self.seconds
        if reading.cpu_seconds is None or self._last.cpu_seconds is None:
            self.seconds += passed
        else:
            used = max(reading.cpu_seconds - self._last.cpu_seconds, 0)
            is_asleep = not (reading.is_awake or self._last.is_awake)
            self.seconds += max(used, passed) if is_asleep else used
        self._last, self._last_at = reading, now
        # On a busy machine, looking often would take the little CPU that the container gets.
        is_starved = reading.is_awake and self.seconds - before < _LEAST_PAUSE / 2
        self._pause = min(2 * self._pause, _MOST_PAUSE) if is_starved else _LEAST_PAUSE
        self.next_look_at = now + self._pause
