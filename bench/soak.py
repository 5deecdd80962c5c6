"""Ten minutes of mixed use of the full stack, with the API capped at 512 MiB a process.

It exits with 1 on a 500, a wrong or missing verdict, or memory that grows. The cap needs root.
"""

import argparse
import itertools
import json
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from bench.usage import memory_cgroup, own_processes, peak_mb, resident_mb
from devtools import reference
from devtools.reference import Rows
from devtools.stack import Stack

_CAP_BYTES = 512 << 20
# The last third of the time may need this much more memory than the second.
_MOST_GROWTH = 1.1
_ADDS_INPUT = "import sys; print(sum(map(int, sys.stdin)))"


class User:
    """Does one kind of thing over and over, with no retries, and counts what comes back."""

    def __init__(self, url: str, samples: Rows, seed: int) -> None:
        self.counts: Counter[str] = Counter()
        self._samples, self._luck = samples, random.Random(seed)
        self._http = httpx.Client(base_url=url, timeout=300, event_hooks={"response": [self._note]})

    def _note(self, response: httpx.Response) -> None:
        self.counts[f"status {response.status_code}"] += 1

    def _check(self, rows: Rows, expected_count: int) -> None:
        graded = [row for row in rows if row.get("status") != "ungraded"]
        self.counts["verdicts"] += len(graded)
        self.counts["ungraded"] += len(rows) - len(graded)
        self.counts["wrong"] += len(reference.disagreements(graded)) + abs(
            expected_count - len(rows)
        )

    def _graded_run(self, rows: Rows) -> str:
        options = {"extract": "none", "cache": False}
        reply = self._http.post("/v1/runs", json={"samples": rows, **options})
        path = reply.raise_for_status().headers["Location"]
        self._http.get(path, params={"wait": 280}).raise_for_status()
        return path

    def _export(self, path: str, expected_count: int) -> None:
        with self._http.stream("GET", f"{path}/results") as reply:
            rows = [json.loads(line) for line in reply.raise_for_status().iter_lines()]
        self._check(rows, expected_count)

    def _bulky(self, count: int) -> Rows:
        chosen = self._luck.sample(self._samples, count)
        return [row | {"reply": self._luck.randbytes(100_000).hex()} for row in chosen]

    def runs(self) -> None:
        path = self._graded_run(self._luck.sample(self._samples, 400))
        self._export(path, 400)
        self._http.delete(path).raise_for_status()

    def large_exports(self) -> None:
        path = self._graded_run(self._bulky(200))
        self._export(path, 200)
        with self._http.stream("GET", f"{path}/results?format=csv") as abandoned:
            next(abandoned.iter_bytes())
        with self._http.stream("GET", f"{path}/results") as overtaken:
            self._http.delete(path).raise_for_status()
            with suppress(httpx.RemoteProtocolError):
                self._check([json.loads(line) for line in overtaken.iter_lines()], 200)

    def deletes(self) -> None:
        rows = self._luck.sample(self._samples, 200)
        path = self._http.post("/v1/runs", json=rows).raise_for_status().headers["Location"]
        time.sleep(self._luck.random())
        with ThreadPoolExecutor() as pool:
            racing = [
                pool.submit(self._http.get, f"{path}?wait=5"),
                pool.submit(self._http.patch, path, json={"labels": {"a": "b"}}),
                pool.submit(self._http.delete, path),
                pool.submit(self._http.post, f"{path}/cancel"),
                pool.submit(self._http.post, f"{path}/retry"),
            ]
        for request in racing:
            request.result()

    def small_calls(self) -> None:
        rows = self._luck.sample(self._samples, 16)
        asked = {"samples": rows, "extract": "none", "judge": "standard"}
        if (reply := self._http.post("/v1/grade", json=asked)).is_success:
            self._check(reply.json()["results"], len(rows))

    def large_calls(self) -> None:
        number, lines = self._luck.randrange(10**48, 10**49), self._luck.randrange(20_000, 100_000)
        asked = {"code": _ADDS_INPUT, "language": "python", "stdin": f"{number}\n" * lines}
        if (reply := self._http.post("/run_code", json=asked)).is_success:
            is_right = reply.json()["run_result"]["stdout"] == f"{number * lines}\n"
            self._check([{"passed": is_right, "reference": "P"}], 1)

    def hang_ups(self) -> None:
        endless = {
            "code": "for _ in iter(int, 1): pass",
            "test": f"assert True # {'x' * 1_000_000}",
        }
        with suppress(httpx.TimeoutException):
            asked = {"samples": [endless], "timeout": 300}
            self._http.post("/v1/grade", json=asked, timeout=self._luck.uniform(0.05, 1))
        time.sleep(1)


_HABITS: list[Callable[[User], None]] = [
    *(User.runs, User.large_exports, User.deletes, User.small_calls, User.hang_ups),
    *[User.large_calls] * 4,
]


def soak(url: str, apis: list[int], seconds: float) -> tuple[Counter[str], list[float]]:
    """What came back, and the API's memory each second."""
    rows = reference.with_verdicts(reference.CODEGEN)
    samples = [row for row in rows if row["reference"] != "T"]
    deadline = time.monotonic() + seconds

    def keep_at(habit: Callable[[User], None], seed: int) -> Counter[str]:
        user = User(url, samples, seed)
        while time.monotonic() < deadline:
            habit(user)
            user.counts[habit.__name__.replace("_", " ")] += 1
        return user.counts

    memory = []
    with ThreadPoolExecutor(len(_HABITS)) as pool:
        users = pool.map(keep_at, _HABITS, itertools.count())
        while time.monotonic() < deadline:
            memory.append(sum(map(resident_mb, apis)))
            time.sleep(1)
        return sum(users, Counter()), memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--processes", type=int, default=1, help="of the API, and of the worker")
    parser.add_argument("--sandbox", default="docker")
    asked = parser.parse_args()
    with (
        memory_cgroup(_CAP_BYTES * asked.processes) as capped,
        Stack(data=reference.DATA / "benchmarks", processes=asked.processes) as stack,
    ):
        stack.postgres()
        stack.redis()
        # A shell joins the group and becomes the API, so that all of its memory is counted.
        api = stack.serve(before=("sh", "-c", 'echo $$ > "$0" && exec "$@"', capped))
        stack.worker("--sandbox", asked.sandbox, "--languages", "python")
        apis = list(own_processes(api.process.pid))
        counts, memory = soak(stack.url, apis, 60 * asked.minutes)
        peak, log = sum(map(peak_mb, apis)), api.log.read_text()

    for name, count in sorted(counts.items()):
        print(f"{name:<16}{count:>9,}")
    third = len(memory) // 3
    first, second, last = (statistics.median(memory[n * third :][:third]) for n in range(3))
    print(f"The API's median memory by thirds: {first:.0f}, {second:.0f}, {last:.0f} MB")
    print(f"Its peak: {peak:.0f} MB")
    faults = {
        "replies with 500": counts["status 500"],
        "tracebacks in the API's log": log.count("Traceback"),
        "wrong verdicts": counts["wrong"],
        "samples left ungraded": counts["ungraded"],
        "growth of memory": int(last > _MOST_GROWTH * second),
    }
    print("; ".join(f"{name}: {count}" for name, count in faults.items()))
    if "Traceback" in log:
        print(log[log.index("Traceback") :][:4000])
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
