"""The conformance suite of a repository task's container: what patched code cannot do."""

import os
import socket
import subprocess
import threading
import time
from contextlib import suppress

import pytest
from docker.errors import APIError

from devtools.reference import write_rows
from devtools.stack import PROCTOR, clean_environment
from proctor.errors import Unavailable
from proctor.grading import trial_runner
from proctor.grading.cancelling import Cancellation, Cancelled
from proctor.grading.trial_runner import TrialRunner
from proctor.model import Limits
from proctor.model.images import REPOSITORIES
from proctor.repositories import container as container_module
from proctor.repositories.host import ContainerHost
from proctor.repositories.trials import SCRIPT, Trial
from proctor.sandbox.environment import Environment
from proctor.sandbox.memory import NeedsMoreMemory
from proctor.sandbox.pool import Pool
from proctor.settings import Settings
from tests.repositories.conftest import containers_of
from tests.repositories.small_repository import FIX, IMAGE, own_task, patches

pytestmark = pytest.mark.thorough


@pytest.fixture
def host(api):
    yield ContainerHost(Settings.load(), serves_others=False)
    eventually(lambda: not containers_of(api, os.getpid()))  # The engine may still be removing it.


def run(host, script, seconds=60, cancellation=None, report=""):
    trial = Trial(IMAGE, "", "/testbed", "", "true", {}, script, f"bash {SCRIPT}", report)
    limits = Limits(seconds, memory_mb=1024, scratch_mb=32)
    pool = Pool(Settings.load())
    pool.serve(REPOSITORIES, Environment(REPOSITORIES), host)
    return TrialRunner(pool, limits, cancellation).run_alone(trial)


def eventually(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def test_its_memory_limit_counts_against_the_workers(host, monkeypatch):
    monkeypatch.setenv("PROCTOR_MEMORY_MB", "1400")
    with pytest.raises(NeedsMoreMemory, match="may use 1,024 MiB"):
        run(host, "true")
    monkeypatch.setenv("PROCTOR_MEMORY_MB", "1408")
    assert "it ran" in run(host, "echo it ran").log


def test_it_has_no_network_and_nothing_of_the_hosts(host, tmp_path, monkeypatch):
    (secret := tmp_path / "secret").write_text("the host's")
    monkeypatch.setenv("A_KEY", "the host's")
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"""
            echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]} || echo not reached
            echo links: $(ls /sys/class/net/*/ifindex)
            cat {secret}; env; mkdir -p {tmp_path}; echo changed > {secret}
            grep -e CapEff -e CapBnd -e NoNewPrivs -e Seccomp: /proc/self/status
        """
        log = run(host, script).log
    assert "not reached" in log
    assert "links: /sys/class/net/lo/ifindex\n" in log
    assert "the host's" not in log
    assert secret.read_text() == "the host's"
    # chown, dac_override, fowner, fsetid, kill, setgid, setuid and net_bind_service.
    assert "CapEff:\t00000000000004fb\nCapBnd:\t00000000000004fb" in log
    assert "NoNewPrivs:\t1\nSeccomp:\t2" in log


def test_a_sample_finds_nothing_of_an_earlier_one(host):
    assert run(host, "touch /testbed/left").status == 0
    assert run(host, "test -e /testbed/left").status == 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("bomb() { bomb | bomb & }; bomb; sleep 600", "too many processes"),
        ("yes", "too much output"),
        ("for n in $(seq 9); do head -c 8M /dev/zero > /$n; done; sleep 600", "too much disk"),
        ("cat /dev/zero > /tmp/full", "too much disk"),
    ],
)
def test_it_is_stopped_at_a_limit(host, script, cause, monkeypatch):
    monkeypatch.setattr(container_module, "MOST_TASKS", 64)
    stopped = run(host, script).stopped
    assert (stopped.status, stopped.cause) == ("resource_limit", cause)


@pytest.mark.parametrize("script", ["while :; do :; done", "exec >&- 2>&-; sleep 600"])
def test_it_runs_out_of_time_busy_or_asleep(host, script):
    assert run(host, script, seconds=1).stopped.status == "timeout"


def test_its_memory_is_limited(host):
    tried = run(host, "python3 -c 'b\"x\" * (2 << 30)'")
    assert (tried.ran_out_of_memory, tried.status) == (True, 137)


def test_a_process_left_behind_holds_up_nothing_and_ends_with_it(host):
    tried = run(host, "setsid sleep 6000 & kill -9 1; echo done", seconds=600)
    assert (tried.log, tried.stopped) == ("done\n", None)


@pytest.mark.parametrize(
    "make", [f"ln -s {__file__}", "mkfifo", "mkdir", "ln -s report"], ids=range(4)
)
def test_only_a_plain_file_of_its_own_is_read_as_a_report(host, make):
    assert run(host, f"{make} report", report="report").report is None


def test_a_full_disk_is_our_fault(host, monkeypatch):
    monkeypatch.setattr(container_module, "LEAST_FREE_BYTES", 1 << 60)
    with pytest.raises(Unavailable, match="disk is nearly full"):
        run(host, "true")


SLEEP = "touch /asleep; sleep 6000"


def while_it_sleeps(api, act):
    def wait_and_act():
        def sleeping():
            for one in containers_of(api, os.getpid()):
                with suppress(APIError):
                    list(api.get_archive(one["Id"], "/asleep")[0])
                    return one["Id"]
            return None

        act(eventually(sleeping))

    threading.Thread(target=wait_and_act, daemon=True).start()


def test_a_container_that_is_killed_from_outside_is_tried_again(host, api, monkeypatch):
    while_it_sleeps(api, api.kill)
    starts, carry_out = [], trial_runner.carry_out

    def sleeping_at_first(trial, container, *, is_last_try):
        starts.append(container)
        script = "echo done" if is_last_try else SLEEP
        return carry_out(trial._replace(script=script), container, is_last_try=is_last_try)

    monkeypatch.setattr(trial_runner, "carry_out", sleeping_at_first)
    tried = run(host, "", 6000)
    assert (tried.log, tried.stopped, len(starts)) == ("done\n", None, 2)


def test_stopping_and_cancelling_end_it_and_blame_nobody(host, api):
    cancellation = Cancellation()
    while_it_sleeps(api, lambda _: cancellation.cancel())
    with pytest.raises(Cancelled):
        run(host, SLEEP, 6000, cancellation)
    while_it_sleeps(api, lambda _: host.close())
    with pytest.raises(Unavailable, match="stopping"):
        run(host, SLEEP, 6000)


def test_nothing_is_left_after_proctor_is_killed(api, tmp_path, home):
    tasks = write_rows(tmp_path / "tasks.jsonl", [own_task(command="sleep 600")])
    samples = write_rows(tmp_path / "patches.jsonl", patches(FIX))
    command = [*PROCTOR, "eval", samples, "--problems", tasks]
    with subprocess.Popen(command, env=clean_environment(home=home, offline=True)) as process:
        try:
            eventually(
                lambda: any(c["State"] == "running" for c in containers_of(api, process.pid))
            )
        finally:
            process.kill()
    eventually(lambda: not containers_of(api, process.pid))


def test_a_dead_engine_is_our_fault(host, api, monkeypatch):
    def lose_the_engine(container):
        def refuse(*_, **__):
            raise ConnectionRefusedError

        monkeypatch.setattr(host._api, "send", refuse)
        api.kill(container)

    while_it_sleeps(api, lose_the_engine)
    with pytest.raises(Unavailable, match="does not answer"):
        run(host, SLEEP, 6000)
