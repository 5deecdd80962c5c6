"""One caller, run or worker in trouble does not take the service from the others."""

import asyncio
import gc
import json
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import pytest

import proctor
from devtools.stack import wait_until
from proctor.calls.grade import GradeCall
from proctor.errors import NotFound
from proctor.files.inputs import problems_of, sources_of
from proctor.history import webhooks
from proctor.model.options import RunOptions
from proctor.scheduling import worker
from proctor.service.local import Local
from proctor.service.process import Service
from proctor.settings import Settings
from proctor.store import lifecycle, registry, stored_runs
from proctor.store import webhooks as stored_webhooks
from proctor.store.opening import open_store
from proctor_api.server import create_app
from tests.conftest import need_postgres
from tests.service.conftest import body
from tests.store.conftest import store_run
from tests.support import ADD, RIGHT, WRONG, descendants, distinct, samples

pytestmark = pytest.mark.thorough

SLEEPS = "import time; time.sleep(1000)"


@pytest.fixture
def service():
    """In this process, so that a test can look into it."""
    settings = Settings.load(workers=1, patience_seconds=1)
    with closing(open_store(settings)) as db:
        service = Service(db, settings, print)
        service.take_requests()
        with service:
            yield service


def call_items(service, rows, problems=None, **options):
    with ExitStack() as stack:
        sources, tasks = sources_of(rows, "samples", stack), problems_of(problems, stack)
        checked = RunOptions.parse(options)
        return GradeCall(service.db, service.settings, 1, sources, tasks, checked).next_items()


def ended(db, run):
    def if_ended():
        found = stored_runs.find(db, None, run.public_id)
        return found if found.state.ended else None

    return wait_until(if_ended, 30)


def test_a_finished_call_is_freed_without_the_collector(service):
    gc.disable()
    try:
        future = service.calls.submit(call_items(service, samples(RIGHT), [ADD]))
        future.result(60)
        left = weakref.ref(future)
        del future
        wait_until(lambda: left() is None, 10)
    finally:
        gc.enable()


def test_a_registered_benchmark_is_read_once_for_many_calls(service, monkeypatch):
    reads = []
    content_of = registry.content_of
    monkeypatch.setattr(registry, "content_of", lambda *at: reads.append(1) or content_of(*at))

    def status():
        items = call_items(service, samples(WRONG), benchmark="read-once")
        return service.calls.submit(items).result(60)[0][0][0]

    with Local(service.settings) as local:
        local.add_benchmark("read-once", [ADD])
        assert ([status() for _ in range(3)], len(reads)) == (["wrong_answer"] * 3, 1)
        subtract = ADD | {"test": "def check(candidate):\n    assert candidate(3, 1) == 2\n"}
        local.add_benchmark("read-once", [subtract], replace=True)
        assert status() == "passed"


def test_an_unexpected_error_in_grading_fails_its_run_and_no_other(service, monkeypatch):
    grade = worker.grade_with_cache

    def fails_on_one(db, grader, work, seconds):
        if any("poison" in one.program.code for one in work):
            raise KeyError("nobody foresaw this")
        return grade(db, grader, work, seconds)

    monkeypatch.setattr(worker, "grade_with_cache", fails_on_one)
    poisoned = ended(service.db, store_run(service.db, samples(RIGHT + "# poison")))
    assert (poisoned.state, "nobody foresaw this" in poisoned.fault) == ("failed", True)
    assert ended(service.db, store_run(service.db, samples(RIGHT))).state == "completed"


def test_an_event_that_cannot_be_built_does_not_block_later_ones(monkeypatch):
    settings = Settings.load(webhook_hosts="127.0.0.1:1")
    with closing(open_store(settings)) as db:
        webhooks.add(db, settings, 1, "http://127.0.0.1:1/")
        for name in ("broken", "sound"):
            lifecycle.cancel(db, store_run(db, name=name).id)
        dump, announced = proctor.Report.model_dump, []

        def fails_on_one(report):
            return {"sound": dump(report)}[report.name]

        announce = stored_webhooks.announce
        monkeypatch.setattr(proctor.Report, "model_dump", fails_on_one)
        monkeypatch.setattr(
            stored_webhooks, "announce", lambda *a: announced.extend(a[2]) or announce(*a)
        )
        webhooks.announce_and_deliver(db, settings)
        assert [json.loads(event)["data"]["name"] for _, event in announced] == ["sound"]
        assert stored_webhooks.unannounced(db) == []


def test_a_run_that_was_deleted_a_moment_ago_is_not_found(service):
    run = ended(service.db, store_run(service.db, samples(RIGHT)))
    lifecycle.delete(service.db, run.id)
    with pytest.raises(NotFound):
        lifecycle.add_labels(service.db, run.id, {"model": "7b"})
    with pytest.raises(NotFound):
        lifecycle.reopen(service.db, run.id, embedded=False)


def test_waiting_clients_do_not_each_poll_the_store(service, monkeypatch):
    run = store_run(service.db, samples(f"    {SLEEPS}"), timeout=300)
    lookups, with_id = [], stored_runs.with_id
    monkeypatch.setattr(stored_runs, "with_id", lambda *at: lookups.append(1) or with_id(*at))

    async def wait_together():
        transport = httpx.ASGITransport(create_app(service))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            path = f"/v1/runs/{run.public_id}?wait="
            waiting = [asyncio.create_task(http.get(f"{path}600")) for _ in range(40)]
            await http.get(f"{path}2")
            await http.post(f"/v1/runs/{run.public_id}/cancel")
            return [reply.json()["state"] for reply in await asyncio.gather(*waiting)]

    assert asyncio.run(wait_together()) == ["cancelled"] * 40
    # One as each request begins, and at most one as it ends.
    assert 42 <= len(lookups) <= 2 * 42


@pytest.mark.parametrize(
    "path", ["/v1/runs?serie=a", "/v1/runs?state=failed", "/v1/compare?base=a&new=b&tsak=c"]
)
def test_an_unknown_filter_is_refused(http, path):
    response = http.get(path)
    assert (response.status_code, "no parameter" in response.json()["detail"]) == (422, True)


@pytest.mark.parametrize("with_redis", [False, True])
def test_callers_that_hang_up_give_their_slots_back(stack, request, with_redis):
    stack.settings |= {"workers": 1, "sandbox": "native"}
    if with_redis:
        request.getfixturevalue("redis_installed")
        stack.redis()
    server = stack.serve()
    grader = stack.worker("--languages", "python") if with_redis else server

    def sleepers():
        return sum(map(is_asleep_in_a_sample, descendants(grader.process.pid)))

    code = SLEEPS
    calls = {
        "/v1/grade": body(samples(f"    {code}"), timeout=300),
        "/run_code": {"code": code, "language": "python", "run_timeout": 300},
    }
    with ExitStack() as callers:
        for path, asked in calls.items():
            caller = socket.create_connection(("127.0.0.1", httpx.URL(stack.url).port))
            text = json.dumps(asked)
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}"
            callers.enter_context(caller).sendall(f"{head}\r\n\r\n{text}".encode())
        wait_until(lambda: sleepers() == 2)
    wait_until(lambda: sleepers() == 0, 30)
    with proctor.Client(stack.url) as client:
        assert client.grade(samples(RIGHT), problems=[ADD])[0]["passed"]


def is_asleep_in_a_sample(pid):
    with suppress(OSError), open(f"/proc/{pid}/wchan") as waiting_in:
        return "nanosleep" in waiting_in.read()
    return False


@pytest.mark.alone
def test_in_a_crowd_a_slow_right_answer_overtakes_the_endless_ones(stack):
    stack.serve("--workers", 1)

    def run(code, seconds):
        asked = {"code": code, "language": "python", "run_timeout": seconds, "compile_timeout": 60}
        return httpx.post(f"{stack.url}/run_code", json=asked, timeout=600).json()

    with ThreadPoolExecutor(7) as pool:
        # Whichever two come first find no crowd, and get all their time at once.
        endless = [pool.submit(run, f"{SLEEPS} # {n}", 4) for n in range(6)]
        next(as_completed(endless))
        right = run("import time; time.sleep(0.6); print('right')", 8)
        still_waiting = sum(not one.done() for one in endless)
        stack.__exit__()
    assert (right["run_result"]["stdout"], still_waiting >= 3) == ("right\n", True)


@contextmanager
def relay_to(port):
    """Another port that leads to the same server, until the block ends."""
    sockets = [socket.create_server(("127.0.0.1", 0))]

    def pump(source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                pair = sockets[0].accept()[0], socket.create_connection(("127.0.0.1", port))
                sockets.extend(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    yield sockets[0].getsockname()[1]
    for one in sockets:
        with one, suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)


def test_a_worker_without_the_store_leaves_the_work_to_the_others(stack, redis_installed):
    need_postgres()
    # A message that is dropped would not be sent again for five minutes.
    stack.settings |= {"lease_seconds": 600, "sandbox": "native", "workers": 1}
    stack.postgres()
    stack.redis()
    stack.serve()
    direct = httpx.URL(stack.settings["database_url"])
    with relay_to(direct.port) as port:
        stack.settings["database_url"] = direct.copy_with(port=port)
        cut_off = stack.worker("--languages", "python")
    stack.settings["database_url"] = direct
    with proctor.Client(stack.url) as client:
        run = client.submit(samples(*distinct(RIGHT, 200)), problems=[ADD])
        wait_until(lambda: "takes no work" in cut_off.log.read_text())
        stack.worker("--languages", "python")
        assert client.wait(run.id, timeout=60).samples.passed == 200


def test_cancelling_a_run_frees_the_slot_that_its_sample_holds(stack):
    stack.settings["workers"] = 1
    stack.serve()
    with proctor.Client(stack.url) as client:
        held = client.submit(samples(f"    {SLEEPS}\n"), problems=[ADD], timeout=300)
        wait_until(lambda: client.report(held.id).state == "running")
        client.cancel(held.id)
        after = client.submit(samples(RIGHT), problems=[ADD])
        assert client.wait(after.id, timeout=200).samples.passed == 1
