"""The API under large requests: its peak memory, a large benchmark's calls, and waiting clients."""

import asyncio
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx

import proctor
from bench.usage import cpu_seconds, peak_mb
from devtools.reference import DATA, HUMANEVAL, read_rows
from devtools.stack import Stack

MEGABYTE = 1_000_000
_COUNTS_INPUT = "import sys; print(len(sys.stdin.read()))"


def large_calls(url: str, at_once: int) -> None:
    def call(number: int) -> None:
        size = 2 * MEGABYTE + number
        if number % 2:
            asked = {"code": _COUNTS_INPUT, "language": "python", "stdin": "x" * size}
            reply = http.post("/run_code", json=asked | {"compile_timeout": 100})
            assert reply.raise_for_status().json()["run_result"]["stdout"] == f"{size}\n"
        else:
            sample = {"code": _COUNTS_INPUT, "cases": [{"stdin": "x" * size, "stdout": str(size)}]}
            reply = http.post("/v1/grade", json={"samples": [sample]})
            assert reply.raise_for_status().json()["results"][0]["passed"]

    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    http = httpx.Client(base_url=url, timeout=600, limits=limits)
    with http, ThreadPoolExecutor(at_once) as pool:
        list(pool.map(call, range(250)))


def large_test(client: proctor.Client) -> None:
    test = "".join(f"assert add({n}, {n + 1}) == {2 * n + 1}\n" for n in range(46_000))
    assert len(test) > 1.5 * MEGABYTE
    (row,) = client.grade([{"code": "def add(a, b): return a + b", "test": test}], timeout=120)
    assert row["passed"], row["detail"]


def large_export(client: proctor.Client) -> None:
    row = {"task_id": "HumanEval/23", "completion": "    return len(string)"}
    run = client.evaluate(row | {"reply": f"{n}".ljust(MEGABYTE)} for n in range(120))
    assert sum(len(row["reply"]) for row in client.results(run.id)) == 120 * MEGABYTE


def registered_calls(client: proctor.Client) -> None:
    tasks = read_rows(HUMANEVAL)
    many = [tasks[n % len(tasks)] | {"task_id": f"Own/{n}"} for n in range(20_000)]
    client.add_benchmark("many", many)

    def seconds(benchmark: str, task: dict[str, str]) -> float:
        sample = {"task_id": task["task_id"], "completion": task["canonical_solution"]}
        started = time.perf_counter()
        assert client.grade([sample], benchmark=benchmark)[0]["passed"]
        return time.perf_counter() - started

    # The same tasks, in turns. The copies are the benchmark's last whole set of them.
    copies = many[len(many) // len(tasks) * len(tasks) - len(tasks) :]
    for turn in ("first", "second"):  # The first pass of a user's task takes a control run too.
        pairs = [
            (seconds("humaneval", task), seconds("many", copy))
            for task, copy in zip(tasks, copies, strict=False)
        ]
        small, large = map(statistics.median, zip(*pairs, strict=True))
        print(
            f"The {turn} call on one of 20,000 registered tasks: median {large * 1000:.1f} ms, "
            f"{large / small:.2f} times one on HumanEval"
        )


async def waiting_clients(url: str, run: str, api: int) -> None:
    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(base_url=url, timeout=60, limits=limits) as http:
        waiting = asyncio.gather(*(http.get(f"/v1/runs/{run}?wait=20") for _ in range(500)))
        await asyncio.sleep(8)
        before = cpu_seconds(api)
        await asyncio.sleep(10)
        print(f"500 clients on ?wait= use {(cpu_seconds(api) - before) / 10:.1%} of a core")
        assert all(reply.is_success for reply in await waiting)


def main() -> None:
    with Stack(data=DATA / "benchmarks") as stack:
        stack.postgres()
        stack.redis()
        api = stack.serve().process.pid
        stack.worker("--sandbox", "docker", "--languages", "python")
        client = proctor.Client(stack.url)
        steps: dict[str, Callable[[], None]] = {
            "starting": lambda: None,
            "250 calls of 2 MB, 4 at a time": lambda: large_calls(stack.url, 4),
            "250 calls of 2 MB at once": lambda: large_calls(stack.url, 250),
            "a test of 1.5 MB": lambda: large_test(client),
            "a run of 120 MB, and its export": lambda: large_export(client),
        }
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            seconds = time.perf_counter() - started
            print(f"{name:<36}{seconds:6.1f} s   the API's peak so far {peak_mb(api):.0f} MB")
        registered_calls(client)
        asleep = {"task_id": "HumanEval/0", "completion": "    import time; time.sleep(300)"}
        asyncio.run(waiting_clients(stack.url, client.submit([asleep], timeout=300).id, api))


if __name__ == "__main__":
    main()
