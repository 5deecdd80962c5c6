"""Repository tasks on a server."""

import json
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from devtools.stack import Stack, wait_until
from proctor.client import Client
from proctor.errors import InputError
from proctor.rewards import Reward
from tests.repositories.conftest import containers_of
from tests.repositories.small_repository import (
    BREAKS_ANOTHER,
    FIX,
    own_task,
    patches,
    predictions,
    swe_bench_task,
)
from tests.support import ADD, RIGHT, samples

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def server(api, redis_installed):
    with Stack(offline=True, allowed_images="proctor-tests/", workers=1) as stack:
        stack.redis()
        stack.serve()
        stack.grading = stack.worker("--environments", "python,repositories")
        yield stack


@pytest.fixture
def client(server):
    with Client(server.url) as client:
        yield client


def test_an_image_that_is_not_allowed_is_refused(client):
    task = own_task(image="proctor-tests-too/calc:1")
    with pytest.raises(InputError, match="PROCTOR_ALLOWED_IMAGES"):
        client.submit(patches(FIX), problems=[task])
    with pytest.raises(InputError, match="PROCTOR_ALLOWED_IMAGES"):
        client.grade([task | {"patch": FIX}])


def test_a_call_and_a_reward_bring_their_own_task(client, server):
    (row,) = client.grade([own_task(patch=FIX)])
    assert (row["status"], row["judge"]) == ("passed", "standard")
    columns = {name: [value] for name, value in own_task().items()}
    reply = f"```diff\n{BREAKS_ANOTHER}```"
    assert Reward(server.url, judge="standard")([reply], **columns) == [0.5]
    with pytest.warns(UserWarning, match="shares a process"):
        assert Reward(server.url)([reply], **columns) == [None]


def test_runs_are_compared_and_the_dashboard_shows_a_diff(client, server):
    good, bad = (
        client.evaluate(predictions(patch), problems=[swe_bench_task()], series="agent")
        for patch in (FIX, BREAKS_ANOTHER)
    )
    assert client.swe_bench_summary(good.id)["resolved_ids"] == ["lab__calc-1"]
    assert "breaks other tests" in client.compare(good.id, bad.id).model_dump_json()
    page = httpx.get(f"{server.url}/ui/runs/{bad.id}/samples/1").text
    assert '<span class="inserted">+    return 3 * a</span>' in page
    assert "<dt>Failing tests<dd><code>tests/test_double.py::test_double" in page
    assert "assert 6 == 4" in page


def test_long_tasks_hold_up_no_short_work_and_end_when_they_are_unwanted(api, client, server):
    def running():
        return len(containers_of(api, server.grading.process.pid))

    endless = own_task(command="sleep 6000", timeout=6000)
    run = client.submit(patches(FIX, BREAKS_ANOTHER), problems=[endless])
    call = json.dumps({"samples": [endless | {"patch": one} for one in (FIX, BREAKS_ANOTHER)]})
    with closing(HTTPConnection(server.url.removeprefix("http://"))) as caller:
        caller.request("POST", "/v1/grade", call, {"Content-Type": "application/json"})
        wait_until(lambda: running() == 3, 240)  # Every slot: one for runs, and two for calls.
        assert client.evaluate(samples(RIGHT), problems=[ADD]).samples.passed == 1
        assert client.grade(samples(RIGHT), problems=[ADD])[0]["passed"]
        client.cancel(run.id)
    wait_until(lambda: not running(), 240)
