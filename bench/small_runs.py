"""Fifty small runs through HTTP, Redis and a worker, on PostgreSQL beside SQLite."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import proctor
from devtools.reference import DATA, HUMANEVAL, Rows, read_rows
from devtools.stack import Stack

_RUNS = 50
_SECONDS_OF_ROUNDS = 90  # After these, no further round is begun.
_DATABASES = ("SQLite", "PostgreSQL")


def started(stack: Stack, database: str) -> proctor.Client:
    if database == "PostgreSQL":
        stack.postgres()
    stack.redis()
    stack.serve()
    stack.worker("--sandbox", "native")
    return proctor.Client(stack.url)


def small_runs(tasks: Rows) -> list[Rows]:
    """Of 1 to 50 canonical solutions. Each has a new comment, so that the cache knows none."""
    return [
        [
            {
                "task_id": task["task_id"],
                "completion": f"{task['canonical_solution']}\n# {size} {time.time()}\n",
            }
            for task in tasks[:size]
        ]
        for size in range(1, _RUNS + 1)
    ]


def seconds_for(client: proctor.Client, runs: list[Rows], at_once: int) -> float:
    began = time.perf_counter()
    with ThreadPoolExecutor(at_once) as clients:
        reports = list(clients.map(client.evaluate, runs))
    seconds = time.perf_counter() - began
    assert [report.samples.passed for report in reports] == list(map(len, runs))
    assert not any(report.provenance.cached for report in reports)
    return seconds


def main() -> None:
    tasks = read_rows(HUMANEVAL)
    with ExitStack() as running:
        clients = []
        for database in _DATABASES:
            stack = running.enter_context(Stack(data=DATA / "benchmarks"))
            clients.append(running.enter_context(started(stack, database)))
            seconds_for(clients[-1], small_runs(tasks)[:16], 16)  # Opens sandboxes and connections.
        for how, at_once in (("all at once", _RUNS), ("one after another", 1)):
            rounds = []
            deadline = time.monotonic() + _SECONDS_OF_ROUNDS
            while time.monotonic() < deadline:
                rounds.append([seconds_for(one, small_runs(tasks), at_once) for one in clients])
            sqlite, postgresql = map(statistics.median, zip(*rounds, strict=True))
            ratios = ", ".join(f"{slow / fast:.2f}" for fast, slow in rounds)
            print(
                f"{_RUNS} runs, {how}: SQLite {sqlite:.2f} s, PostgreSQL {postgresql:.2f} s, "
                f"{postgresql / sqlite:.2f}x (each round: {ratios})",
                flush=True,
            )


if __name__ == "__main__":
    main()
