"""MBXP's real samples, graded in turn by today's proctor and by one that starts each compiler anew.

Each has a server with one sandbox, which has only passed its self-test when timing begins. It exits
with 1 if any status or detail differs. Missing images are built first, which takes minutes.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import proctor
from bench.languages import samples_of
from bench.timing import TODAY, checkout_of
from devtools.reference import DATA, Rows
from devtools.stack import Stack
from proctor.sandbox.docker import engine, images, orphans

BASELINE = "ea2940b"
# As many as take about a minute.
_SAMPLES = {"java": 80, "typescript": 120, "csharp": 60, "kotlin": 14, "scala": 14}
# What differs from one run of a program to the next: a default `toString`.
_ADDRESS = re.compile(r"@[0-9a-f]+")


@dataclass
class Side:
    """One version's server, and what it has graded."""

    client: proctor.Client
    language: str
    server_pid: int
    rows: Rows = field(default_factory=list)
    seconds: float = 0.0

    def grade(self, sample: dict[str, Any]) -> dict[str, Any]:
        return self.client.grade([sample], benchmark=f"mbxp:{self.language}", extract="none")[0]

    def measure(self, sample: dict[str, Any]) -> None:
        started = time.perf_counter()
        self.rows.append(self.grade(sample))
        # A sample that times out takes its limit, whatever its compiler does.
        if self.rows[-1]["status"] != "timeout":
            self.seconds += time.perf_counter() - started

    def cpu_seconds(self) -> float:
        """Of its sandboxes so far, less the timeouts. Docker takes up to a second to tell."""
        owner = f"{orphans.owner().rpartition(' ')[0]} {self.server_pid}"
        with engine.connect() as api:
            ours = api.containers(filters={"label": f"{orphans.OWNER_LABEL}={owner}"})
            stats = [api.stats(one["Id"], stream=False, one_shot=True) for one in ours]
        used = sum(one["cpu_stats"]["cpu_usage"]["total_usage"] for one in stats) / 1e9
        return float(used - sum(row["seconds"] for row in self.rows if row["status"] == "timeout"))

    @property
    def verdicts(self) -> list[tuple[str, str]]:
        return [(row["status"], _ADDRESS.sub("@", row.get("detail") or "")) for row in self.rows]


@contextmanager
def serving(checkout: Path, language: str) -> Iterator[Side]:
    with Stack(checkout, data=DATA / "benchmarks", workers=1) as stack:
        name_image = f"from {images.__name__} import name_of; print(name_of({language!r}, None))"
        command = [sys.executable, "-c", name_image]
        image = subprocess.check_output(command, env=stack.environment, text=True)
        if not images.find(engine.connect(), image.strip()):
            stack.proctor("images", "build", language, check=True, capture_output=False)
        server = stack.serve()
        with proctor.Client(stack.url) as client:
            yield Side(client, language, server.process.pid)


def evenly_spaced(rows: Rows, count: int) -> Rows:
    # By task number, since the files themselves list the passing samples first.
    rows = sorted(rows, key=lambda row: int(row["task_id"].partition("/")[2]))
    count = min(count, len(rows))
    return [rows[n * len(rows) // count] for n in range(count)]


def compare(baseline: Path, language: str, count: int) -> bool:
    """True if all the verdicts agree."""
    samples = evenly_spaced(samples_of(language), count)
    with serving(baseline, language) as old, serving(TODAY, language) as new:
        for side in (old, new):  # This starts the sandbox and loads the benchmark.
            side.grade(samples[0] | {"completion": ")"})
        old_start, new_start = old.cpu_seconds(), new.cpu_seconds()
        for sample in samples:
            old.measure(sample)
            new.measure(sample)
        cpu_ratio = (new.cpu_seconds() - new_start) / (old.cpu_seconds() - old_start)

    statuses = Counter(row["status"] for row in new.rows)
    ended = max(len(samples) - statuses["timeout"], 1)
    pairs = zip(samples, old.verdicts, new.verdicts, strict=True)
    differences = [(sample["task_id"], was, got) for sample, was, got in pairs if was != got]
    print(
        f"{language:<11}{1000 * new.seconds / ended:5.0f} ms a sample against "
        f"{1000 * old.seconds / ended:.0f}: {new.seconds / old.seconds:.2f} of the time, and "
        f"{cpu_ratio:.2f} of the sandbox's CPU time. "
        f"{len(differences)} of {len(samples)} verdicts differ. {dict(statuses)}",
        flush=True,
    )
    for task_id, was, got in differences:
        print(f"  {task_id} was {was}, and is {got}")
    return not differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", metavar="LANG", help=", ".join(_SAMPLES))
    parser.add_argument("--samples", type=int, help="how many of each language")
    asked = parser.parse_args()
    if unknown := set(asked.languages) - set(_SAMPLES):
        parser.error(f"{', '.join(unknown)} has no warm compiler. Use {', '.join(_SAMPLES)}.")
    if asked.samples is not None and asked.samples < 1:
        parser.error("--samples must be at least 1.")
    with checkout_of(BASELINE) as baseline:
        # Its script for downloads often crashes, and is no part of an image.
        extra = "sandbox-images/extra"
        shutil.copytree(TODAY / extra, baseline / extra, dirs_exist_ok=True)
        agreed = [
            compare(baseline, language, asked.samples or _SAMPLES[language])
            for language in asked.languages or _SAMPLES
        ]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
