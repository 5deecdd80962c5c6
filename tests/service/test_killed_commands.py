"""The run of a `proctor eval` that was killed, or only paused."""

import subprocess

import pytest

import proctor
from devtools.reference import write_rows
from devtools.stack import PROCTOR, wait_until
from proctor.service.local import Local
from proctor.settings import Settings
from proctor.store import chunks, lifecycle, stored_runs
from tests.store.conftest import store_run
from tests.support import ADD, RIGHT, samples

SLEEPS = "__import__('time').sleep({})\n"


def killed_eval(stack, tmp_path, local, lease_seconds):
    """Its run's id."""
    rows = write_rows(tmp_path / "samples.jsonl", samples(RIGHT + SLEEPS.format(1000)))
    tasks = write_rows(tmp_path / "tasks.jsonl", [ADD])
    command = [*PROCTOR, "eval", rows, "--problems", tasks, "--timeout", "300"]
    environment = stack.environment | {"PROCTOR_LEASE_SECONDS": str(lease_seconds)}
    with subprocess.Popen(command, env=environment) as process:
        try:
            return wait_until(lambda: [one.id for one in local.runs() if one.state == "running"])[0]
        finally:
            process.kill()


@pytest.mark.thorough
def test_a_killed_eval_is_cancelled_after_one_lease(stack, tmp_path, database_url):
    stack.settings["database_url"] = database_url
    with Local(Settings.load(database_url=database_url)) as local:
        run = killed_eval(stack, tmp_path, local, lease_seconds=2)
        wait_until(lambda: next(local.runs()).state == "cancelled")
        assert f"killed, or is paused. `proctor runs retry {run}`" in local.report(run).warnings[-1]


@pytest.mark.thorough
def test_a_server_takes_over_a_killed_eval_s_run_and_ends_those_that_are_left(stack, database_url):
    stack.settings["database_url"] = database_url
    with Local(Settings.load(database_url=database_url)) as local:
        retried, left = (store_run(local.db, count=3, embedded=True) for _ in range(2))
        assert chunks.take(local.db, retried.id, ["python"], 600)  # As its process left it.
        lifecycle.keep_alive(local.db, left.id, -1)
    stack.serve()
    with proctor.Client(stack.url) as client:
        assert client.wait(client.retry(retried.public_id).id, timeout=60).samples.passed == 3
        assert client.wait(left.public_id, timeout=60).state == "cancelled"


def test_a_paused_eval_that_was_taken_for_dead_goes_on():
    seen = []

    def pause_once(report):
        run = stored_runs.find(local.db, None, report.id)
        while "cancelled" not in seen:  # A heartbeat may come between these two.
            lifecycle.keep_alive(local.db, run.id, -1)
            seen.append(local.report(report.id).state)
            assert "completed" not in seen

    with Local(Settings.load()) as local:
        report = local.evaluate(
            samples(RIGHT + SLEEPS.format(2)), problems=[ADD], timeout=60, on_progress=pause_once
        )
    assert (seen[-1], report.state, report.samples.passed) == ("cancelled", "completed", 1)
