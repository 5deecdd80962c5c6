"""A small run beside human-eval; one slot beside two; and a run beside one ten times as large."""

import os
import statistics
import subprocess
import time

from bench.peers import HumanEval
from bench.timing import time_eval
from devtools.reference import CODEGEN, DATA, HUMANEVAL, read_rows, with_verdicts, write_rows
from devtools.stack import PROCTOR, Stack


def small(stack: Stack) -> None:
    rows = [
        {"task_id": task["task_id"], "completion": task["canonical_solution"]}
        for task in read_rows(HUMANEVAL)
    ]
    samples, human_eval = write_rows(stack.folder / "164.jsonl", rows), HumanEval(stack.folder)
    workers = human_eval.best_workers(rows)
    pairs = [
        (human_eval.grade(samples, workers)[0], time_eval(stack, samples, "--no-cache")[0])
        for _ in range(7)
    ]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"164 solutions: human-eval {theirs:.2f} s, proctor {ours:.2f} s, {theirs / ours:.2f}x")


def large(stack: Stack) -> None:
    rows = [row for row in with_verdicts(CODEGEN) if row["reference"] != "T"]

    def measured(count: int, *flags: str) -> tuple[float, float]:
        """Seconds, and the peak memory of the command's own process in MB."""
        distinct = (rows[n % len(rows)] for n in range(count))
        file = write_rows(
            stack.folder / "samples.jsonl",
            (row | {"completion": f"{row['completion']}\n# {n}"} for n, row in enumerate(distinct)),
        )
        command = [*PROCTOR, "eval", str(file), "--no-cache", "--json", "--extract=none", *flags]
        started, peak = time.perf_counter(), 0
        with subprocess.Popen(
            command, env=stack.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            # Not from rusage, which would count the samples' processes too.
            while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                with open(f"/proc/{process.pid}/status") as status:
                    peak = next((int(x.split()[1]) for x in status if "VmHWM" in x), peak)
                time.sleep(0.1)
        assert process.returncode == 0
        return time.perf_counter() - started, peak * 1024 / 1e6

    one, _ = measured(16_400, "--workers=1")
    two, memory = measured(16_400, "--workers=2")
    print(
        f"16,400 distinct: one slot {one:.1f} s, two {two:.1f} s, {one / two:.2f}x; {memory:.0f} MB"
    )
    seconds, more = measured(164_000, "--workers=2")
    print(f"164,000 distinct: {seconds / two:.2f}x the time, {more / memory:.2f}x the memory")


if __name__ == "__main__":
    with Stack(data=DATA / "benchmarks") as stack:
        small(stack)
        large(stack)
