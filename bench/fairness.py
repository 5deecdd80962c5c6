"""One team's 164 samples, on an idle service and while another team has 100,000 waiting."""

import statistics
import time

import proctor
from devtools.reference import CODEGEN, DATA, HUMANEVAL, read_rows
from devtools.stack import Stack


def main() -> None:
    rows = read_rows(DATA / "samples" / CODEGEN)
    with Stack(data=DATA / "benchmarks") as stack:
        keys = []
        for team in ("small", "large"):
            stack.proctor("teams", "add", team, check=True)
            keys.append(stack.proctor("keys", "add", team, check=True).stdout)
        stack.redis()
        stack.serve()
        stack.worker()
        small, large = (proctor.Client(stack.url, key) for key in keys)

        def timed() -> float:
            time.sleep(1)
            started = time.perf_counter()
            report = small.evaluate(HUMANEVAL, field="canonical_solution", cache=False)
            assert report.samples.passed == 164
            return time.perf_counter() - started

        idle = statistics.median(timed() for _ in range(5))
        bulk = (rows[n % len(rows)] for n in range(120_000))
        run = large.submit(
            (row | {"completion": f"{row['completion']}# {n}\n"} for n, row in enumerate(bulk))
        )
        busy = [timed() for _ in range(8)]
        counts = large.cancel(run.id).samples
    print(f"idle: {idle:.2f} s; three times that, plus one time limit, is {3 * idle + 3:.2f} s")
    print(
        f"beside at least {counts.total - counts.graded:,} waiting samples: "
        f"median {statistics.median(busy):.2f} s, worst {max(busy):.2f} s"
    )


if __name__ == "__main__":
    main()
