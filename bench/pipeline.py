"""What the store, the dispatcher, Redis and Celery sustain, with a stand-in for the sandbox."""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import proctor
from bench.timing import TODAY, checkout_of
from bench.usage import cpu_seconds_with_children
from devtools.reference import DATA
from devtools.stack import Process, Stack
from proctor.settings import Settings
from proctor.store import chunks
from proctor.store.opening import open_store

_SAMPLES = 30_000
_WORKERS, _SLOTS_EACH, _NAP_SECONDS = 8, 32, 0.025
_NAPPING_SAMPLES, _MOST_SECONDS = 480_000, 60


@contextmanager
def service(tree: Path, database: str) -> Iterator[tuple[Stack, proctor.Client]]:
    with Stack(tree, data=DATA / "benchmarks") as stack:
        if database == "PostgreSQL":
            stack.postgres()
        stack.redis()
        stack.serve()
        with proctor.Client(stack.url) as client:
            yield stack, client


@contextmanager
def stand_ins(stack: Stack, workers: int, slots: int, seconds: float) -> Iterator[None]:
    script = Path(__file__).with_name("stand_in.py")
    command = [sys.executable, script, seconds, "worker", "--workers", slots]
    # One process each, since the stand-in would not reach any others.
    environment = stack.environment | {"PROCTOR_PROCESSES": "1", "PROCTOR_SANDBOX": "native"}
    with ExitStack() as running:
        for n in range(workers):
            log = stack.folder / f"worker{n}.log"
            running.callback(Process(command, log, "is ready", env=environment).stop)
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


def measure_rates(name: str, tree: Path) -> None:
    for database in ("SQLite", "PostgreSQL"):
        with service(tree, database) as (stack, client), stand_ins(stack, 2, 2, 0):
            for cache in (False, True):
                before = seconds_of_postgres(stack)
                reports = [client.wait(submit(client, _SAMPLES, cache)) for _ in range(3)]
                of_postgres = seconds_of_postgres(stack) - before
                assert all(one.state == "completed" for one in reports), reports[0].error
                rate = _SAMPLES / statistics.median(one.seconds or 0 for one in reports)
                cost = f", and {of_postgres / 3 / _SAMPLES * 1e6:.0f} µs of its CPU each"
                print(
                    f"{name:<10} {database:<11} cache={cache!s:<5} {rate:7,.0f} verdicts a second"
                    + cost * bool(of_postgres),
                    flush=True,
                )


def seconds_of_postgres(stack: Stack) -> float:
    file = stack.folder / "postgres" / "postmaster.pid"
    return cpu_seconds_with_children(int(file.read_text().split()[0])) if file.exists() else 0


def measure_slots(name: str, tree: Path) -> None:
    """From a run's being queued to its report, or for its first minute."""
    with (
        service(tree, "PostgreSQL") as (stack, client),
        stand_ins(stack, _WORKERS, _SLOTS_EACH, _NAP_SECONDS),
    ):
        run = submit(client, _NAPPING_SAMPLES, cache=True)
        with suppress(TimeoutError):
            client.wait(run, timeout=_MOST_SECONDS)
        report = client.cancel(run)
    assert report.state != "failed", report.error
    slots, graded, seconds = _WORKERS * _SLOTS_EACH, report.samples.graded, report.seconds or 0
    print(
        f"{name:<10} {slots} slots graded {graded:,} samples in {seconds:.1f} s, "
        f"and were busy for {graded * _NAP_SECONDS / slots / seconds:.0%} of the time"
    )


def measure_claims(name: str, tree: Path) -> None:
    for database in ("SQLite", "PostgreSQL"):
        with service(tree, database) as (stack, client):
            with stand_ins(stack, 2, 2, 0):
                client.wait(submit(client, 2 * _SAMPLES))
            submit(client, _SAMPLES)
            small = median_claim(stack)
            for _ in range(3):
                submit(client, 9 * _SAMPLES)
            large = median_claim(stack)
        print(
            f"{name:<10} {database:<11} a claim takes {small * 1000:.2f} ms with {3 * _SAMPLES:,} "
            f"samples stored, and {large / small:.2f}x that with {30 * _SAMPLES:,}"
        )


def main() -> None:
    measures = {"rates": measure_rates, "slots": measure_slots, "claims": measure_claims}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=measures)
    parser.add_argument("--beside", metavar="COMMIT", help="measure that too")
    asked = parser.parse_args()
    if asked.beside and asked.what == "claims":
        parser.error("claims measures only this tree.")
    if asked.beside:
        with checkout_of(asked.beside) as checkout:
            measures[asked.what](asked.beside, checkout)
    measures[asked.what]("this tree", TODAY)


if __name__ == "__main__":
    main()
