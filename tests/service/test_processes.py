"""One command, spread over several processes."""

import signal
import subprocess
import sys

import pytest

from devtools.reference import write_rows
from devtools.stack import PROCTOR, Stack, wait_until
from proctor.errors import InputError
from proctor.service import children
from proctor.settings import Settings
from tests.support import (
    ADD,
    ENDLESS,
    RIGHT,
    WRONG,
    descendants,
    distinct,
    is_running,
    own_children,
    samples,
)


@pytest.mark.parametrize(
    ("cores", "settings", "worth", "slots"),
    [
        (2, {"workers": 2}, None, [2]),
        (2, {"workers": 32}, None, [32]),
        (16, {"workers": 16}, None, [6, 5, 5]),
        (64, {"workers": 4}, None, [4]),
        (64, {"workers": 64}, 2, [32, 32]),
        (64, {"workers": 64, "memory_mb": 4096}, None, [32, 32]),
        (2, {"workers": 3, "processes": 2}, 1, [2, 1]),
    ],
)
def test_slots_are_shared_out_by_the_cores_and_the_work(monkeypatch, cores, settings, worth, slots):
    monkeypatch.setattr(children, "usable_cores", lambda: cores)
    assert [one.workers for one in children.shares_of(Settings(**settings), worth)] == slots


def test_more_processes_than_slots_are_refused():
    with pytest.raises(InputError, match="3 processes cannot share 2 slots"):
        children.shares_of(Settings(workers=2, processes=3))


@pytest.fixture
def stack():
    with Stack(workers=2, processes=2) as stack:
        write_rows(stack.folder / "tasks.jsonl", [ADD])
        yield stack


@pytest.mark.thorough
def test_a_script_with_no_main_guard_is_not_run_again_by_its_processes(stack):
    rows = samples(*distinct(RIGHT, 70), *distinct(WRONG, 30))
    write_rows(stack.folder / "samples.jsonl", rows)
    (stack.folder / "script.py").write_text(
        "import proctor\n"
        "print(proctor.evaluate('samples.jsonl', problems='tasks.jsonl').samples.passed)"
    )
    printed = subprocess.check_output(
        [sys.executable, "script.py"], cwd=stack.folder, env=stack.environment, text=True
    )
    assert printed == "70\n"


@pytest.mark.thorough
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_eval_that_is_ended_leaves_no_process(stack, number):
    write_rows(stack.folder / "samples.jsonl", samples(*distinct(ENDLESS, 8)))
    words = ("eval", "samples.jsonl", "--problems=tasks.jsonl", "--timeout=300")
    with subprocess.Popen(
        [*PROCTOR, *words], cwd=stack.folder, env=stack.environment, stderr=subprocess.PIPE
    ) as command:

        def both_grade():
            own = own_children(command.pid)
            return len(own) == 2 and all(len(descendants(pid)) > 1 for pid in own)

        wait_until(both_grade)
        started = descendants(command.pid)
        command.send_signal(number)
        assert b"Traceback" not in command.communicate()[1]
    wait_until(lambda: not any(map(is_running, started)), what="them to end")
    if number == signal.SIGINT:
        assert "cancelled" in stack.proctor("runs", "list").stdout


@pytest.mark.thorough
def test_a_server_needs_redis_for_several_processes(stack):
    done = stack.proctor("serve", "--port=0")
    assert (done.returncode, "PROCTOR_REDIS_URL" in done.stderr) == (2, True)


@pytest.mark.thorough
def test_a_worker_that_cannot_start_says_why_once(stack):
    stack.settings["redis_url"] = "http://localhost"
    done = stack.proctor("worker")
    assert (done.returncode, done.stderr.count("should be like redis://")) == (2, 1)
