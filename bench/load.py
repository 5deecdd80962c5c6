"""Whether verdicts hold on a busy machine, beside human-eval under the same load."""

import argparse
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bench.peers import HumanEval
from bench.timing import print_row, time_eval
from devtools.reference import CODEGEN, DATA, with_verdicts, write_rows
from devtools.stack import Stack

# Right, and needs half of its 3 s in CPU time.
_HALF_THE_LIMIT = """    return len(string)
import time
while time.process_time() < 1.5:
    pass
# {}
"""


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    loop = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"
    loops = [
        subprocess.Popen([sys.executable, "-c", loop], start_new_session=True) for _ in range(count)
    ]
    try:
        yield
    finally:
        for process in loops:
            process.kill()
            process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=20, help="take every Nth CodeGen sample")
    rows = with_verdicts(CODEGEN)[:: parser.parse_args().every]
    for copy in range(4):
        slow = {"task_id": "HumanEval/23", "completion": _HALF_THE_LIMIT.format(copy)}
        rows.insert(copy * len(rows) // 4, slow | {"reference": "P"})

    with Stack(data=DATA / "benchmarks") as stack:
        samples = write_rows(stack.folder / "samples.jsonl", rows)
        human_eval = HumanEval(stack.folder)
        print_row("human-eval, 2 workers, idle", human_eval.grade(samples, workers=2))
        print_row("human-eval, 16 workers", human_eval.grade(samples, workers=16))
        for sandbox in ("native", "docker"):
            flags = ("--no-cache", "--sandbox", sandbox)
            crowded = time_eval(stack, samples, *flags, "--workers", 16)
            print_row(f"proctor, {sandbox}, 16 workers", crowded)
            with busy_processes(8):
                print_row(
                    f"proctor, {sandbox}, 8 busy processes", time_eval(stack, samples, *flags)
                )
        with busy_processes(8):
            print_row(
                "human-eval, 2 workers, 8 busy processes", human_eval.grade(samples, workers=2)
            )


if __name__ == "__main__":
    main()
