"""proctor beside the other ways to grade real model output, in one run, with the cache off."""

import argparse
from pathlib import Path

from bench.chart import bar_chart
from bench.peers import EvalPlus, HumanEval, docker_run_each
from bench.timing import print_row, time_curl, time_eval
from devtools.reference import CODEGEN, DATA, Rows, with_verdicts, write_rows
from devtools.stack import Stack
from proctor.settings import usable_cores

_ROUNDS = 5


def each_judge(stack: Stack, samples: Path) -> list[tuple[float, Rows]]:
    """Each one's median run. They take turns, since one run is too short to outlast the noise."""
    flags = ("--no-cache", "--sandbox=native", "--judge")
    rounds = [
        [time_eval(stack, samples, *flags, judge) for judge in ("standard", "strict")]
        for _ in range(_ROUNDS)
    ]
    by_judge = zip(*rounds, strict=True)
    return [sorted(runs, key=lambda run: run[0])[_ROUNDS // 2] for runs in by_judge]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-task", type=int, default=100, help="fewer is quicker")
    parser.add_argument("--native-only", action="store_true", help="for a host with no Docker")
    parser.add_argument("--chart", type=Path, help="also time the slow ways, and draw all as SVG")
    asked = parser.parse_args()

    def first(per_task: int) -> Rows:
        rows = enumerate(with_verdicts(CODEGEN))
        return [row for n, row in rows if n % 100 < per_task and row["reference"] != "T"]

    rates: dict[str, float] = {}

    def record(what: str, timed: tuple[float, Rows]) -> None:
        rates[what] = len(timed[1]) / timed[0]
        print_row(what, timed, len(timed[1]) / rates["human-eval 1.0.3"])

    rows = first(asked.per_task)
    print(f"{len(rows):,} CodeGen samples that do not time out, on {usable_cores()} cores")
    with Stack(data=DATA / "benchmarks") as stack:
        samples = write_rows(stack.folder / "samples.jsonl", rows)
        warm_up = write_rows(stack.folder / "one.jsonl", rows[:1])
        human_eval = HumanEval(stack.folder)
        record("human-eval 1.0.3", human_eval.grade(samples, human_eval.best_workers(rows)))
        time_eval(stack, warm_up, "--sandbox=native")  # Makes the store.
        standard, strict = each_judge(stack, samples)
        record("proctor eval, native", standard)
        print_row(
            "proctor eval, native, strict judge", strict, len(rows) / rates["human-eval 1.0.3"]
        )
        print(f"The strict judge takes {strict[0] / standard[0]:.2f} times as long.")
        if asked.native_only:
            return
        in_docker = ("--no-cache", "--sandbox=docker")
        time_eval(stack, warm_up, *in_docker)  # Builds the image.
        record("proctor eval, docker", time_eval(stack, samples, *in_docker))
        if asked.chart:
            record("docker run per sample", docker_run_each(first(1)))
            evalplus, few = EvalPlus(stack.folder), first(10)
            evalplus.grade([{**row, "completion": "    pass"} for row in first(100)[::50]])
            rate = len(few) / evalplus.grade(few, base_only=True)[0]
            rates["EvalPlus 0.3.1, base tests only"] = rate
            print(f"EvalPlus 0.3.1, base tests only: {rate:.0f} a second, on {len(few)} samples")
        stack.redis()
        stack.serve()
        for _ in range(2):
            stack.worker("--sandbox", "docker", "--workers", max(1, usable_cores() // 2))
        record("proctor: HTTP, Redis, Celery, Docker", time_curl(stack, samples))
    if asked.chart:
        asked.chart.write_text(bar_chart(f"Samples a second, on {usable_cores()} cores", rates))


if __name__ == "__main__":
    main()
