"""Timing proctor as a user meets it: from typing the command to holding the report."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from devtools.reference import Rows, disagreements, read_rows
from devtools.stack import Stack

TODAY = Path(__file__).parents[1]


@contextmanager
def checkout_of(commit: str) -> Iterator[Path]:
    archive = subprocess.run(["git", "archive", commit], cwd=TODAY, capture_output=True)
    if archive.returncode:
        sys.exit(f"git cannot export {commit}: {archive.stderr.decode().strip()}")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        yield Path(folder)


def time_eval(stack: Stack, samples: Path, *flags: object) -> tuple[float, Rows]:
    started = time.perf_counter()
    done = stack.proctor("eval", samples, "--json", "--extract", "none", *flags, check=True)
    seconds = time.perf_counter() - started
    return seconds, _results(stack, json.loads(done.stdout)["id"])


def time_curl(stack: Stack, samples: Path) -> tuple[float, Rows]:
    def curl(path: str, *flags: str) -> dict[str, str]:
        command = ["curl", "-sS", "--fail-with-body", *flags, stack.url + path]
        return dict(json.loads(subprocess.check_output(command)))

    started = time.perf_counter()
    run = curl("/v1/runs?extract=none&cache=false", "--data-binary", f"@{samples}")["id"]
    curl(f"/v1/runs/{run}?wait=3600")
    return time.perf_counter() - started, _results(stack, run)


def _results(stack: Stack, run: str) -> Rows:
    out = stack.folder / "results.jsonl"
    stack.proctor("runs", "results", run, "--local", "--out", out, check=True)
    return read_rows(out)


def print_row(what: str, timed: tuple[float, Rows], baseline: float | None = None) -> float:
    seconds, rows = timed
    ratio = f"{baseline / seconds:6.2f}x" if baseline else " " * 7
    wrong = len(disagreements(rows))
    print(f"{what:<44}{seconds:8.1f} s {ratio}  {wrong} of {len(rows)} verdicts differ", flush=True)
    return seconds
