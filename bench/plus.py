"""HumanEval+ beside EvalPlus 0.3.1: the first time, which computes expected outputs, and again."""

import csv

from bench.peers import EvalPlus
from bench.timing import time_eval
from devtools.reference import DATA, read_rows
from devtools.stack import Stack
from proctor.settings import usable_cores


def main() -> None:
    samples = DATA / "samples" / "starcoder2-instruct.jsonl"
    with (DATA / "expected" / "starcoder2-instruct-evalplus.csv").open() as file:
        expected = {row["task_id"]: row for row in csv.DictReader(file)}
    with Stack(data=DATA / "benchmarks") as stack:
        evalplus = EvalPlus(stack.folder)
        for when in ("first", "again"):
            theirs, _ = evalplus.grade(read_rows(samples))
            ours, rows = time_eval(stack, samples, "--benchmark", "humaneval-plus", "--no-cache")
            differ = [
                row["task_id"]
                for row in rows
                if (base := expected[row["task_id"]]["base"] == "pass") != row["passed_base"]
                or (base and expected[row["task_id"]]["plus"] == "pass") != row["passed"]
            ]
            own = sum(row["seconds"] for row in rows) / usable_cores()
            print(
                f"{when}: EvalPlus {theirs:.1f} s, proctor {ours:.1f} s, {ours / theirs:.2f}x; "
                f"the samples' own time is {own:.1f} s a core; tasks that differ: {differ}",
                flush=True,
            )


if __name__ == "__main__":
    main()
