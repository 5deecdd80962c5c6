"""The whole CodeGen file, timeouts and all: each judge, and again with the cache on."""

from bench.timing import print_row, time_eval
from devtools.reference import CODEGEN, DATA, with_verdicts, write_rows
from devtools.stack import Stack
from proctor.settings import usable_cores


def main() -> None:
    with Stack(data=DATA / "benchmarks") as stack:
        samples = write_rows(stack.folder / "samples.jsonl", with_verdicts(CODEGEN))
        standard, rows = time_eval(stack, samples)
        print_row("standard judge", (standard, rows))
        slow = {
            (r["task_id"], r["completion"]): r["seconds"] for r in rows if r["status"] == "timeout"
        }
        floor = sum(slow.values()) / usable_cores()
        print(f"  {standard / floor:.2f} times its floor: {len(slow)} timeouts need {floor:.1f} s")
        strict = print_row("strict judge", time_eval(stack, samples, "--judge", "strict"))
        print(f"  {strict / standard:.2f} times the standard judge")
        again = print_row("standard judge again, from the cache", time_eval(stack, samples))
        print(
            f"  beyond the timeouts, {(again - floor) / (standard - floor):.2f} of the first time"
        )


if __name__ == "__main__":
    main()
