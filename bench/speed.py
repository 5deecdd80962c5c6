"""proctor beside human-eval 1.0.3 on real model output, in one run, with the cache off."""

import argparse

from bench.peers import HumanEval
from bench.timing import print_row, time_curl, time_eval
from devtools.reference import CODEGEN, DATA, with_verdicts, write_rows
from devtools.stack import Stack
from proctor.settings import usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-task", type=int, default=100, help="fewer is quicker")
    parser.add_argument("--native-only", action="store_true", help="for a host with no Docker")
    asked = parser.parse_args()
    rows = [
        row
        for n, row in enumerate(with_verdicts(CODEGEN))
        if n % 100 < asked.per_task and row["reference"] != "T"
    ]
    print(f"{len(rows):,} CodeGen samples that do not time out, on {usable_cores()} cores")

    with Stack(data=DATA / "benchmarks") as stack:
        samples = write_rows(stack.folder / "samples.jsonl", rows)
        warm_up = write_rows(stack.folder / "one.jsonl", rows[:1])
        baseline = print_row("human-eval 1.0.3", HumanEval(stack.folder).grade(samples))
        for sandbox in ("native",) if asked.native_only else ("native", "docker"):
            flags = ("--no-cache", "--sandbox", sandbox)
            time_eval(stack, warm_up, *flags)  # Makes the store, and builds the image.
            print_row(f"proctor eval, {sandbox}", time_eval(stack, samples, *flags), baseline)
        if asked.native_only:
            return
        stack.redis()
        stack.serve()
        for _ in range(2):
            stack.worker("--sandbox", "docker", "--workers", max(1, usable_cores() // 2))
        print_row("curl, Redis, two Celery workers, Docker", time_curl(stack, samples), baseline)


if __name__ == "__main__":
    main()
