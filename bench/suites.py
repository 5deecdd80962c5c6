"""KodCode's pytest suites under each judge, beside a new pytest for each sample, in one image."""

import json
import statistics
import subprocess
import time

from devtools.reference import DATA, Rows, write_rows
from devtools.stack import Stack
from proctor.sandbox.docker import images

SUITES = DATA / "tasks" / "training" / "kodcode-leetcode.json"
COPIES, TURNS = 16, 3

# A model wrote the suites, so they run in a container. Its own start is not timed.
_TIME_IN_CONTAINER = """
import json, subprocess, sys, time
rows, started = json.load(sys.stdin), time.perf_counter()
for row in rows:
    open("solution.py", "w").write(row["solution"])
    open("test_it.py", "w").write("from solution import *\\n" + row["test_code"])
    pytest = ["python3", "-B", "-m", "pytest", "-q", "-pno:cacheprovider", "test_it.py"]
    subprocess.run(pytest, capture_output=True, check=True)
print((time.perf_counter() - started) / len(rows))
"""


def with_a_new_pytest(rows: Rows) -> float:
    command = ["docker", "run", "-i", "--rm", "--network=none", "--read-only", "--cap-drop=ALL"]
    command += ["--user=65534", "--memory=1g", "--tmpfs=/tmp:mode=1777", "--workdir=/tmp"]
    command += [images.name_of("python", None), "python3", "-c", _TIME_IN_CONTAINER]
    return float(subprocess.check_output(command, input=json.dumps(rows), text=True))


def with_proctor(stack: Stack, rows: Rows, judge: str) -> float:
    """For each further sample. The command's start and each task's control run cancel out."""
    few, many = (_run(stack, rows, judge, copies) for copies in (1, 1 + COPIES))
    return (many - few) / (COPIES * len(rows))


def _run(stack: Stack, rows: Rows, judge: str, copies: int) -> float:
    tasks = [{"task_id": f"t{n}", "test": row["test_code"]} for n, row in enumerate(rows)]
    samples = [
        {"task_id": f"t{n}", "completion": f"{row['solution']}\n# {copy}"}
        for n, row in enumerate(rows)
        for copy in range(copies)
    ]
    files = (
        write_rows(stack.folder / "s.jsonl", samples),
        write_rows(stack.folder / "t.jsonl", tasks),
    )
    flags = ("--problems", files[1], "--judge", judge, "--workers", 1, "--no-cache", "--json")
    started = time.perf_counter()
    report = json.loads(stack.proctor("eval", files[0], *flags, check=True).stdout)
    seconds = time.perf_counter() - started
    assert report["samples"]["passed"] == len(samples), report["warnings"]
    return seconds


def main() -> None:
    rows = json.loads(SUITES.read_text())
    with Stack(sandbox="docker") as stack:
        turns = [
            (
                with_a_new_pytest(rows),
                *(with_proctor(stack, rows, j) for j in ("standard", "strict")),
            )
            for _ in range(TURNS)
        ]
    new, *ours = map(statistics.median, zip(*turns, strict=True))
    print(f"{len(rows)} suites. A new pytest: {new * 1000:.0f} ms a sample")
    for judge, seconds in zip(("standard", "strict"), ours, strict=True):
        print(f"{judge}: {seconds * 1000:.0f} ms, {new / seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
