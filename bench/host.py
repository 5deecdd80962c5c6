"""How many cores one of proctor's own processes can feed: the sandboxes' CPU time, over its own.

It counts CPU time, so two cores can tell what a large host would do.
"""

import argparse
import asyncio
import json
import os
import resource
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL, PIPE

import aiohttp

from bench.timing import TODAY, checkout_of
from bench.usage import cpu_seconds, cpu_seconds_with_children, own_processes
from devtools.reference import CODEGEN, DATA, Rows, disagreements, with_verdicts, write_rows
from devtools.stack import PROCTOR, Stack

_CALLS, _WARMING_CALLS, _IN_FLIGHT = 3000, 400, 16


def samples_that_end() -> Rows:
    return [row for row in with_verdicts(CODEGEN) if row["reference"] != "T"]


def measure_eval(name: str, tree: Path, *flags: str) -> None:
    rows = samples_that_end()
    with Stack(tree, data=DATA / "benchmarks", sandbox="native") as stack:
        # This makes the store, and compiles the source.
        stack.proctor("eval", write_rows(stack.folder / "one.jsonl", rows[:1]), check=True)
        samples = write_rows(stack.folder / "samples.jsonl", rows)
        command = [*PROCTOR, "eval", str(samples), "--json", "--extract=none", "--no-cache", *flags]
        before, used = _of_ended_children(), dict[int, float]()
        with subprocess.Popen(
            command, env=stack.environment, stdout=PIPE, stderr=DEVNULL
        ) as process:
            is_over = False
            while not is_over:
                time.sleep(0.05)
                # Left unreaped, so that its time can still be read.
                is_over = bool(
                    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                )
                used |= own_processes(process.pid)
            report = json.loads(process.communicate()[0])
        sandboxes = _of_ended_children() - before - sum(used.values())
    assert report["samples"]["passed"] == sum(row["reference"] == "P" for row in rows)
    busiest = max(used.values())
    print(
        f"{name:<10} eval {' '.join(flags):<28} sandboxes {sandboxes:5.1f} s, "
        f"its {len(used)} processes {sum(used.values()):.2f} s, the busiest {busiest:.2f} s: "
        f"{sandboxes / busiest:.1f}",
        flush=True,
    )


def _of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_calls(name: str, tree: Path, *flags: str) -> None:
    rows = samples_that_end()[::4]
    with Stack(tree, data=DATA / "benchmarks", sandbox="native") as stack:
        stack.postgres()
        redis = stack.redis().process.pid
        key = stack.proctor("keys", "add", "default", check=True).stdout.strip()
        api = stack.serve(*flags).process.pid
        worker = stack.worker("--languages", "python").process.pid
        asyncio.run(call_each(stack.url, key, rows[:: len(rows) // _WARMING_CALLS]))
        apis, of_redis = own_processes(api), cpu_seconds(redis)
        own, whole = cpu_seconds(worker), cpu_seconds_with_children(worker)
        results = asyncio.run(call_each(stack.url, key, rows[:_CALLS]))
        of_api = max(seconds - apis[pid] for pid, seconds in own_processes(api).items())
        of_redis = cpu_seconds(redis) - of_redis
        of_worker = cpu_seconds(worker) - own
        sandboxes = cpu_seconds_with_children(worker) - whole - of_worker
    assert not disagreements(results)
    print(
        f"{name:<10} a call {' '.join(flags):<26} sandboxes {1000 * sandboxes / _CALLS:.2f} ms, "
        f"the busiest API process {1000 * of_api / _CALLS:.2f} ms: {sandboxes / of_api:.1f}, "
        f"the worker {1000 * of_worker / _CALLS:.2f} ms: {sandboxes / of_worker:.1f}, "
        f"Redis {1000 * of_redis / _CALLS:.2f} ms",
        flush=True,
    )


async def call_each(url: str, key: str, rows: Sequence[dict[str, str]]) -> Rows:
    """A call for each row, with several in flight, as a trainer makes them."""
    headers, connector = {"Authorization": f"Bearer {key}"}, aiohttp.TCPConnector(limit=_IN_FLIGHT)
    async with aiohttp.ClientSession(url, headers=headers, connector=connector) as session:

        async def call(row: dict[str, str]) -> dict[str, object]:
            body = {"samples": [row], "benchmark": "humaneval", "extract": "none"}
            async with session.post("/v1/grade", json=body, raise_for_status=True) as reply:
                return dict((await reply.json())["results"][0])

        return await asyncio.gather(*map(call, rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["eval", "calls"])
    parser.add_argument("--beside", metavar="COMMIT", help="measure that too")
    asked = parser.parse_args()
    measure = measure_eval if asked.what == "eval" else measure_calls
    with ExitStack() as stack:
        if asked.beside:
            measure(asked.beside, stack.enter_context(checkout_of(asked.beside)))
        measure("this tree", TODAY)
        measure("this tree", TODAY, *["--workers=4"] * (asked.what == "eval"), "--processes=4")


if __name__ == "__main__":
    main()
