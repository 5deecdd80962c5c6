"""One sample through /v1/grade on the full stack, idle and during a run, beside `docker run`."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import proctor
from bench.peers import docker_run
from devtools.reference import CODEGEN, DATA, HUMANEVAL, read_rows
from devtools.stack import Stack, wait_until


def seconds(action: Callable[[], object]) -> float:
    time.sleep(0.02)  # Calls come apart, and each finds the processes asleep.
    started = time.perf_counter()
    assert action()
    return time.perf_counter() - started


def main() -> None:
    with Stack(data=DATA / "benchmarks") as stack:
        key = stack.proctor("keys", "add", "default", check=True).stdout
        stack.redis()
        stack.serve()
        stack.worker("--sandbox", "docker", "--languages", "python")
        client = proctor.Client(stack.url, key)
        rows = [
            {"task_id": task["task_id"], "completion": task["canonical_solution"]}
            for task in read_rows(HUMANEVAL)
        ]

        def passes(row: dict[str, str]) -> bool:
            return bool(client.grade([row])[0]["passed"])

        def each_solution() -> list[float]:
            return [seconds(partial(passes, row)) for row in rows]

        container = statistics.median(seconds(lambda: docker_run("pass")) for _ in range(15))
        idle = statistics.median(each_solution())
        print(f"docker run {container * 1000:.0f} ms")
        print(f"idle: median {idle * 1000:.1f} ms, {idle / container:.3f} of a docker run")
        many = [row | {"completion": f"{row['completion']}# {n}"} for n in range(3) for row in rows]
        print(
            f"a call of {len(many)}: {len(many) / seconds(lambda: client.grade(many)):.0f} a second"
        )

        run = client.submit(DATA / "samples" / CODEGEN, cache=False).id
        wait_until(lambda: client.report(run).samples.graded)
        busy = statistics.quantiles(each_solution() + each_solution(), n=20)
        assert client.cancel(run).state == "cancelled", "the run ended too soon"
        print(
            f"during a run: median {busy[9] * 1000:.1f} ms; 95th percentile "
            f"{busy[18] * 1000:.1f} ms, {busy[18] / idle:.1f} times the idle median"
        )


if __name__ == "__main__":
    main()
