"""How long each page takes on a run of 328,000 samples, and on one of 1,640.

The sandbox answers at once, since only the store's size matters here. Where it can, a page is asked
for the run's last task or sample, which takes longest to find.
"""

import statistics
import sys

import httpx

import proctor
from bench.pipeline import stand_ins, submit
from devtools.reference import DATA
from devtools.stack import Stack

_SIZES, _REPEATS = (1640, 328_000), 7


def pages_of(run: str, size: int) -> dict[str, str]:
    comparison = f"/ui/compare?base={run}&new={run}"
    return {
        "the run": f"/ui/runs/{run}",
        "a task": f"/ui/runs/{run}/tasks/163",
        "a sample": f"/ui/runs/{run}/samples/{size}",
        "failing samples": f"/ui/runs/{run}/samples",
        "a cause that none has": f"/ui/runs/{run}/samples?cause=timeout",
        "the picker": f"/ui/compare?base={run}",
        "a comparison": comparison,
        "code side by side": f"{comparison}&task=HumanEval/163",
    }


def median_ms(http: httpx.Client, path: str) -> float:
    replies = (http.get(path).raise_for_status() for _ in range(_REPEATS))
    return 1000 * statistics.median(reply.elapsed.total_seconds() for reply in replies)


def measure(stack: Stack, database: str) -> None:
    stack.redis()
    stack.serve()
    with proctor.Client(stack.url) as client, stand_ins(stack, 2, 2, 0):
        few, many = (pages_of(client.wait(submit(client, size)).id, size) for size in _SIZES)
    print(f"{database:<24}" + "".join(f"{size:>10,}" for size in _SIZES) + " samples")
    with httpx.Client(base_url=stack.url, timeout=60) as http:
        for name in few:
            times = (median_ms(http, pages[name]) for pages in (few, many))
            print(f"  {name:<22}" + "".join(f"{ms:7.0f} ms" for ms in times), flush=True)


def main(databases: list[str]) -> None:
    for database in databases:
        with Stack(data=DATA / "benchmarks") as stack:
            if database == "PostgreSQL":
                stack.postgres()
            measure(stack, database)


if __name__ == "__main__":
    main(sys.argv[1:] or ["SQLite", "PostgreSQL"])
