"""Whose call goes next: beside slow function cases, and across API processes."""

import json
import socket
from collections import Counter
from contextlib import contextmanager

import httpx
import pytest

from devtools.stack import Stack, wait_until
from proctor.calls.messages import Share
from proctor_worker.call_queues import RedisCallQueues
from tests.service.conftest import add_team, bearer
from tests.support import descendants

pytestmark = pytest.mark.thorough

_COUNTER = """
import time
calls = 0
def count():
    global calls
    time.sleep({seconds})
    calls += 1
    return calls  # {number}
"""


def counting(samples, cases, seconds):
    """Each passes only if one process answers all of its cases."""
    tests = {
        "entry_point": "count",
        "cases": [{"args": [], "expected": n + 1} for n in range(cases)],
    }
    codes = (_COUNTER.format(seconds=seconds, number=number) for number in range(samples))
    return {"samples": [{"code": code, **tests} for code in codes], "timeout": 30}


@pytest.fixture(scope="module", params=["alone", "with little memory", "two processes"])
def lab(request):
    """It has two call slots."""
    with Stack(sandbox="native", workers=2) as stack:
        stack.keys = {name: add_team(stack, name) for name in ("ada", "bo")}
        if request.param == "with little memory":
            stack.settings["memory_mb"] = 3000  # Two samples fit.
        if request.param != "two processes":
            stack.grader = stack.serve()
        else:
            request.getfixturevalue("redis_installed")
            stack.redis()
            stack.serve("--processes", 2)
            stack.grader = stack.worker("--languages", "python")
        yield stack


@contextmanager
def call_under_way(lab, team, body):
    content, url = json.dumps(body).encode(), httpx.URL(lab.url)
    head = (
        f"POST /v1/grade HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {lab.keys[team]}\r\n"
        f"Content-Length: {len(content)}\r\n\r\n"
    )
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(head.encode() + content)
        yield


def passes(lab, team, body):
    reply = httpx.post(
        f"{lab.url}/v1/grade", json=body, headers=bearer(lab.keys[team]), timeout=100
    )
    return [row["passed"] for row in reply.raise_for_status().json()["results"]]


def test_slow_function_cases_hold_up_no_small_call_of_any_team(lab):
    def samples_running():
        started = set(descendants(lab.grader.process.pid))
        return sum(len(descendants(pid)) == 2 for pid in started)  # A supervisor at work.

    with call_under_way(lab, "ada", counting(6, cases=60, seconds=10)):
        wait_until(lambda: samples_running() >= 2)
        for team in ("bo", "ada"):
            assert passes(lab, team, counting(1, cases=3, seconds=0)) == [True]
        # Nor one of another team's that is itself too long for a turn.
        assert passes(lab, "bo", counting(1, cases=3, seconds=0.4)) == [True]


def test_a_function_keeps_its_state_when_its_job_is_moved_or_begun_again(lab):
    assert passes(lab, "ada", counting(5, cases=4, seconds=0.4)) == [True] * 5


@pytest.fixture
def queues(redis_installed):
    with Stack() as stack:
        stack.redis()
        yield RedisCallQueues(stack.settings["redis_url"])


def send(queues, team, count, cost):
    for number in range(count):
        queues.send("python", f"{team}-{number}", str(team), Share(team, cost))


def test_teams_share_the_slots_by_cost_whoever_sent_first_or_most(queues):
    send(queues, 1, 200, cost=0.03)
    send(queues, 2, 40, cost=0.01)
    assert Counter(queues.take(["python"]) for _ in range(42)) == {"1": 11, "2": 31}


def test_a_newcomer_goes_first_and_a_batch_that_is_sent_again_is_taken_once(queues):
    for _ in range(2):
        send(queues, 1, 3, cost=1)
    queues.take(["python"])
    send(queues, 2, 1, cost=1)
    assert [queues.take(["python"]) for _ in range(4)] == ["2", "1", "1", None]
