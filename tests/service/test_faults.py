"""Real processes die in mid-run, and each run still ends with exactly its right verdicts.

CI uses short leases and samples written here. `make test-faults` uses the default
settings, real model output and Docker. The API and the first worker have two processes each.
"""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

import proctor
from devtools import reference
from devtools.stack import Stack, wait_until
from tests.conftest import need_docker, need_postgres
from tests.support import (
    ADD,
    RIGHT,
    WRONG,
    descendants,
    distinct,
    is_running,
    own_children,
    samples,
)

pytestmark = pytest.mark.alone

NAP = "import time; time.sleep(0.005)\n"


class Lab:
    def __init__(self, stack, real):
        self.stack, self.real = stack, real
        self.lease = 20 if real else 2
        stack.settings |= {"lease_seconds": self.lease, "sandbox": "docker" if real else "native"}
        self.postgres, self.redis = stack.postgres(), stack.redis()
        self.api = stack.serve("--processes", 2)
        self.workers = [stack.worker("--workers", n, "--processes", n) for n in (2, 1)]
        self.client = proctor.Client(stack.url)
        self.broker = redis.Redis.from_url(stack.settings["redis_url"])

    def submit(self):
        if self.real:
            rows = [
                row
                for row in reference.with_verdicts(reference.CODEGEN)[::3]
                if row["reference"] != "T"
            ]
            return rows, self.client.submit(rows, extract="none", cache=False)
        # Enough for a dozen chunks, so that most of the run comes after the fault.
        codes = distinct(RIGHT + NAP, 224) + distinct(WRONG + NAP, 160)
        rows = [
            row | {"reference": "FP"[row["completion"].startswith(RIGHT)]}
            for row in samples(*codes, *codes[::7])
        ]
        return rows, self.client.submit(rows, problems=[ADD], cache=False)

    def ready(self):
        return httpx.get(f"{self.stack.url}/readyz", timeout=30)


@pytest.fixture(scope="module", params=["quick", pytest.param("real", marks=pytest.mark.slow)])
def lab(request, redis_installed, data_folder):
    need_postgres()
    if request.param == "real":
        need_docker()
        request.getfixturevalue("reference_data")
    with Stack(data=data_folder) as stack:
        lab = Lab(stack, request.param == "real")
        with lab.client, lab.broker:
            yield lab


def kill_a_worker(lab):
    sandboxes = descendants(lab.workers[0].process.pid)
    lab.workers[0].kill()
    wait_until(lambda: not any(map(is_running, sandboxes)), what="its sandboxes to end")
    return lab.workers[0].start  # Only once the run has done without it.


def kill_all_workers(lab):
    for worker in lab.workers:
        worker.kill()
    wait_until(lambda: "No worker is alive" in lab.ready().text)
    assert "No live worker grades python" in next(lab.client.runs()).warnings[-1]
    for worker in lab.workers:
        worker.start()


def kill_the_api(lab):
    lab.api.kill()
    threading.Timer(0.5, lab.api.start).start()  # The client has to outlast this.


def freeze_a_worker_past_its_lease(lab):
    frozen = own_children(lab.workers[0].process.pid)
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(lab.lease + 2)
    for pid in frozen:
        os.kill(pid, signal.SIGCONT)


def kill_one_process_of_a_worker(lab):
    worker = lab.workers[0].process.pid
    killed = own_children(worker)[0]
    os.kill(killed, signal.SIGKILL)
    wait_until(lambda: len(set(own_children(worker)) - {killed}) == 2, what="a new process")


def flush_redis(lab):
    for _ in range(20):
        lab.broker.flushall()
        time.sleep(0.03)


def restart_redis(lab):
    lab.redis.kill()
    assert "Redis does not answer" in lab.ready().text
    time.sleep(1)
    lab.redis.start()


def restart_postgresql(lab):
    lab.postgres.signal(signal.SIGQUIT)  # No clean shutdown, so it starts with crash recovery.
    lab.postgres.process.wait()
    assert "store does not answer" in lab.ready().text
    time.sleep(1)
    lab.postgres.start()


def deliver_every_message_twice(lab):
    copies, done = [], threading.Event()

    def echo():
        with lab.broker.monitor() as monitor:
            while not done.is_set():
                verb, _, rest = monitor.next_command()["command"].partition(" proctor.python ")
                if verb == "LPUSH":
                    copies.append(lab.broker.rpush("proctor.python", rest))

    thread = threading.Thread(target=echo)
    thread.start()

    def stop():
        done.set()
        lab.broker.ping()
        thread.join()
        assert len(copies) > 3
        assert not any("decode" in worker.log.read_text() for worker in lab.workers)

    return stop


def drain_a_worker(lab):
    seen = len(lab.workers[0].log.read_text())
    lab.workers[0].signal(signal.SIGTERM)
    assert lab.workers[0].process.wait(30) == 0
    assert "our fault" not in lab.workers[0].log.read_text()[seen:]
    assert len(httpx.get(f"{lab.stack.url}/v1/workers").json()["workers"]) == 1
    return lab.workers[0].start


def restart_the_engine(lab):
    script = Path(__file__).parents[2] / ".ci" / "local-docker.sh"
    for action in ("stop", "start"):
        subprocess.run([script, action], check=True, capture_output=True)


FAULTS = [
    *(drain_a_worker, kill_a_worker, kill_all_workers, kill_the_api),
    *(freeze_a_worker_past_its_lease, flush_redis, deliver_every_message_twice),
    *(restart_redis, restart_postgresql, kill_one_process_of_a_worker),
]


def survives(lab, fault):
    wait_until(lambda: lab.ready().is_success)
    rows, run = lab.submit()
    wait_until(lambda: lab.client.report(run.id).samples.graded)
    assert lab.client.report(run.id).state == "running"
    afterwards = fault(lab)
    try:
        report = lab.client.wait(run.id, timeout=60)
    finally:
        if afterwards:
            afterwards()

    results = list(lab.client.results(run.id))
    assert (report.state, report.samples.graded, len(results)) == (
        "completed",
        len(rows),
        len(rows),
    )
    assert reference.disagreements(results) == []
    assert report.samples.passed == sum(row["reference"] == "P" for row in rows)
    with psycopg.connect(lab.stack.settings["database_url"]) as connection:
        query = "SELECT count(*) FROM verdicts JOIN runs ON id = run_id WHERE public_id = %s"
        (verdicts,) = connection.execute(query, [run.id]).fetchone()
    assert verdicts == len(rows) - report.provenance.deduplicated


@pytest.mark.parametrize("fault", FAULTS)
def test_a_run_survives(lab, fault):
    survives(lab, fault)


@pytest.mark.slow
@pytest.mark.parametrize("lab", ["real"], indirect=True)
def test_a_run_survives_a_restart_of_the_engine(lab):
    if "proctor-docker" not in os.environ.get("DOCKER_HOST", ""):
        pytest.skip("it restarts only the private engine that .ci/local-docker.sh starts")
    survives(lab, restart_the_engine)
