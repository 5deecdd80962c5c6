"""Verifying and registering a set, and one ten times as large: time, and the command's memory."""

import argparse
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.usage import peak_mb
from devtools.reference import write_rows
from devtools.stack import PROCTOR, Stack

_SOLUTION = """
def total_{n}(values):
    total = {n}
    for value in values:
        if value % 2 == 0:
            total += value
    return total
"""


def rows(count: int, question_chars: int) -> Iterator[dict[str, Any]]:
    """In OpenCodeInstruct's shape. No two are alike, so that no cache helps."""
    for n in range(count):
        pairs = (([3], n), ([1, 2], n + 2), ([4, 6, 7], n + 10))
        tests = [f"assert total_{n}({given}) == {expected}" for given, expected in pairs]
        solution = _SOLUTION.format(n=n)
        yield {"id": n, "input": "?" * question_chars, "output": solution, "unit_tests": tests}


def measure(stack: Stack, *words: object) -> tuple[float, float]:
    """Seconds, and the peak of its own memory in MB."""
    started, peak = time.perf_counter(), 0.0
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*PROCTOR, *map(str, words)], env=stack.environment, **quiet) as command:
        while command.poll() is None:
            with suppress(OSError, IndexError):  # It has just ended.
                peak = peak_mb(command.pid)
            time.sleep(0.05)
    if command.returncode:
        raise SystemExit(f"proctor {words[1]} exited with {command.returncode}.")
    return time.perf_counter() - started, peak


def compare(stack: Stack, sizes: tuple[int, int], chars: int, *words: object) -> None:
    file, first = Path(stack.folder) / "set.jsonl", None
    for count in sizes:
        seconds, peak = measure(stack, "benchmarks", *words, write_rows(file, rows(count, chars)))
        first = first or seconds
        print(
            f"{words[0]:<7}{count:>8,} tasks {file.stat().st_size / 1e6:7.0f} MB {seconds:7.1f} s"
            f" {seconds / first:6.2f}x  peak {peak:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", default=["verify", "add"], help="verify, add or both")
    wanted = parser.parse_args().what
    with Stack() as stack:
        if "verify" in wanted:
            compare(stack, (1000, 10_000), 100, "verify", "--fail-on-problems", "--problems")
        if "add" in wanted:
            compare(stack, (50_000, 500_000), 4000, "add", "large", "--replace")


if __name__ == "__main__":
    main()
