"""What the store, the dispatcher, Redis and Celery sustain when the sandbox answers at once."""

import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from unittest import mock

import proctor
from devtools.reference import DATA
from devtools.stack import Process, Stack
from proctor.sandbox.jobs import Ending, Finding, Job, Outcome, StandardJob
from proctor.sandbox.sandbox import Sandbox
from proctor.settings import Settings
from proctor.store import chunks
from proctor.store.opening import open_store
from proctor_cli.main import main as command

_SAMPLES = 30_000


def instant_worker() -> None:
    def run(_: Sandbox, jobs: Sequence[Job], budget: float) -> list[Outcome]:
        are_wrong = (isinstance(job, StandardJob) and "0\n    # as" in job.program for job in jobs)
        findings = [Finding.CHECK_FAILED if wrong else Finding.PASSED for wrong in are_wrong]
        return [Outcome(Ending.REPORTED, 0, 0.0, finding) for finding in findings]

    with mock.patch.object(Sandbox, "run", run):
        command()


@contextmanager
def instant_workers(stack: Stack) -> Iterator[None]:
    worker = [sys.executable, "-m", "bench.pipeline", "worker", "--sandbox", "native"]
    with ExitStack() as running:
        for n in range(2):
            log = stack.folder / f"worker{n}.log"
            running.callback(Process(worker, log, "is ready", env=stack.environment).stop)
        yield


def submit(client: proctor.Client, count: int, cache: bool = False) -> str:
    text = f"    return {time.time()} + {{}}\n" + "    # as long as a usual sample is\n" * 5
    rows = ({"task_id": n * 164 // count, "completion": text.format(n)} for n in range(count))
    return client.submit(rows, cache=cache).id


def median_claim(stack: Stack) -> float:
    """Seconds to choose, send and claim one chunk."""
    times = []
    with closing(open_store(Settings.load(**stack.settings))) as db:
        for _ in range(100):
            started = time.perf_counter()
            ((chunk, _),) = chunks.send(db, {"python": 1}, 60)
            lease = chunks.claim(db, chunk, -1)
            times.append(time.perf_counter() - started)
            assert lease
            chunks.release_expired(db)
    return statistics.median(times)


def measure(stack: Stack, database: str) -> None:
    stack.redis()
    stack.serve()
    with proctor.Client(stack.url) as client:
        with instant_workers(stack):
            for cache in (False, True):
                report = client.wait(submit(client, _SAMPLES, cache))
                rate = _SAMPLES / (report.seconds or 0)
                print(f"{database:<11} cache={cache!s:<5} {rate:8,.0f} verdicts a second")
        submit(client, _SAMPLES)
        small = median_claim(stack)
        for _ in range(3):
            submit(client, 9 * _SAMPLES)
        large = median_claim(stack)
    print(
        f"{database:<11} a claim takes {small * 1000:.2f} ms with {3 * _SAMPLES:,} samples stored, "
        f"and {large / small:.2f}x that with {30 * _SAMPLES:,}"
    )


def main() -> None:
    for database in ("SQLite", "PostgreSQL"):
        with Stack(data=DATA / "benchmarks") as stack:
            if database == "PostgreSQL":
                stack.postgres()
            measure(stack, database)


if __name__ == "__main__":
    instant_worker() if sys.argv[1:2] == ["worker"] else main()
