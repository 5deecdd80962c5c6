"""Our faults are never a sample's, and a sample's never stall a run."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

import proctor
from devtools.stack import wait_until
from proctor.errors import Unavailable
from proctor.model import Program, Status, Work
from proctor.sandbox import backend, native
from proctor.sandbox.docker import engine, orphans
from proctor.sandbox.docker.containers import refuse_dropped_limits
from proctor.service.local import Local
from proctor.settings import Settings
from tests.sandbox.conftest import Box
from tests.support import (
    ADD,
    ADDING,
    RIGHT,
    WRONG,
    descendants,
    distinct,
    is_running,
    process_state,
    samples,
)

SLOW_RIGHT = RIGHT + "import time; time.sleep(0.02)\n"


def own_containers(api):
    return api.containers(all=True, filters={"label": f"{orphans.OWNER_LABEL}={orphans.owner()}"})


def while_grading(box, disturb):
    work = [Work(ADDING, Program(code)) for code in (SLOW_RIGHT, WRONG) * 30]
    timer = threading.Timer(0.2, disturb)
    timer.start()
    verdicts = box.grader().grade(work, 60)
    timer.join()
    return [verdict.status for verdict in verdicts.values()]


def test_killing_the_container_changes_no_verdict(docker):
    api = engine.connect()
    others = {container["Id"] for container in own_containers(api)}
    with closing(Box("docker")) as box:
        box.run("pass")
        (ours,) = {container["Id"] for container in own_containers(api)} - others
        statuses = while_grading(box, lambda: api.kill(ours))
        assert ours not in {container["Id"] for container in own_containers(api)}
    assert statuses == [Status.PASSED, Status.WRONG_ANSWER] * 30
    wait_until(lambda: {container["Id"] for container in own_containers(api)} == others)


@pytest.mark.parametrize("victim", ["supervisor", "sample"])
def test_killing_a_native_process_changes_no_verdict(victim):
    others = set(descendants(os.getpid()))
    killed = []
    with closing(Box("native")) as box:
        box.run("pass")
        (supervisor,) = set(descendants(os.getpid())) - others

        def freeze():
            """So that its child stays its child. A signal takes a moment to arrive."""
            os.kill(supervisor, signal.SIGSTOP)
            wait_until(lambda: process_state(supervisor) == "T")

        def kill():
            freeze()
            while victim == "sample" and not any(map(is_running, descendants(supervisor))):
                os.kill(supervisor, signal.SIGCONT)
                time.sleep(0.005)
                freeze()
            killed.append(supervisor if victim == "supervisor" else descendants(supervisor)[0])
            os.kill(killed[0], signal.SIGKILL)
            if victim == "sample":
                os.kill(supervisor, signal.SIGCONT)

        assert while_grading(box, kill) == [Status.PASSED, Status.WRONG_ANSWER] * 30
    assert killed


def test_a_sample_that_keeps_killing_its_sandbox_fails_alone(monkeypatch):
    # No sample is known that can, so the link plays the part.
    send = native.NativeLink.send

    def fatal_send(link, data, timeout):
        if b"# poison" in data:
            link.interrupt()
        send(link, data, timeout)

    monkeypatch.setattr(native.NativeLink, "send", fatal_send)
    rows = samples(*distinct(RIGHT, 30), RIGHT + "# poison", *distinct(WRONG, 30))
    report = proctor.evaluate(rows, problems=[ADD], sandbox="native")
    assert report.statuses == {"passed": 30, "wrong_answer": 30, "resource_limit": 1}


def test_our_fault_is_ungraded_and_a_retry_grades_it(monkeypatch, tmp_path):
    settings = Settings.load(sandbox="native", patience_seconds=0.5)
    with Local(settings) as local:
        with monkeypatch.context() as patch:

            def refuse(*_):
                raise Unavailable("The engine has gone.")

            patch.setattr("proctor.grading.runner.Runner._run_in", refuse)
            patch.setattr("proctor.scheduling.worker.REST_SECONDS", 0.05)
            failed = local.evaluate(samples(RIGHT, WRONG), problems=[ADD])
        assert (failed.state, failed.statuses) == ("failed", {"ungraded": 2})
        assert failed.error == "The engine has gone."
        assert failed.metrics["pass@1"].value is None
        assert [row["passed"] for row in local.results(failed.id)] == [None, None]

        retried = local.retry(failed.id)
        assert (retried.metrics["pass@1"].value, retried.provenance.cached) == (0.5, 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk_is_our_fault(tmp_path, monkeypatch):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], check=True)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    try:
        with closing(Box("native")) as box:
            write = "open('note', 'wb').write(bytes(2 << 20))"
            assert box.run(write, scratch_mb=4).status is Status.PASSED
            (tmp_path / "filler").write_bytes(bytes(7 << 20))
            verdict = box.run(write, scratch_mb=4)
            assert (verdict.status, "full" in verdict.detail) == (Status.UNGRADED, True)
    finally:
        subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.parametrize(
    ("module", "sound", "broken", "said"),
    [
        ("supervisor.serving", "kernel.make([program.load])", "", "it can open a socket"),
        ("jail.lockdown", "self._syscalls.load)", ")", "it can start a process"),
        ("jail.lockdown", "in self._locks:", "in exec('raise OSError(\"no jail\")'):", "no jail"),
        ("python.standard", "exec(step, namespace)", "pass", "self-test"),
    ],
)
def test_a_sandbox_that_fails_its_self_test_grades_nothing(
    monkeypatch, module, sound, broken, said
):
    real = backend.GUEST_SOURCES[f"guest.{module}"]
    assert sound in real
    monkeypatch.setitem(backend.GUEST_SOURCES, f"guest.{module}", real.replace(sound, broken))
    with closing(Box("native")) as box, pytest.raises(Unavailable, match=said):
        box.run("pass")


def test_the_native_back_end_refuses_a_kernel_with_no_landlock(monkeypatch):
    monkeypatch.setenv("PROCTOR_MAX_LANDLOCK_ABI", "0")
    with pytest.raises(Unavailable, match="no Landlock"):
        proctor.evaluate(samples(RIGHT), problems=[ADD], sandbox="native")


def test_a_missing_image_names_the_command_that_builds_it(docker):
    with (
        closing(Box("docker", image_prefix="proctor-absent-")) as box,
        pytest.raises(Unavailable, match="proctor images build python"),
    ):
        box.run("pass")


def test_a_dropped_limit_is_refused():
    refuse_dropped_limits(["IPv4 forwarding is disabled. Networking will not work."])
    with pytest.raises(Unavailable, match="swap limit"):
        refuse_dropped_limits(["Your kernel does not support swap limit capabilities."])


def test_the_container_runtimes_name_is_passed_through(docker):
    with closing(Box("docker", container_runtime="runc")) as box:
        assert box.run("pass").status is Status.PASSED
    with (
        closing(Box("docker", container_runtime="no-such-runtime")) as box,
        pytest.raises(Unavailable, match="no-such-runtime"),
    ):
        box.run("pass")


@pytest.mark.parametrize(("isolation", "containers"), [("process", 1), ("container", 3)])
def test_container_isolation_gives_each_sample_a_new_container(docker, isolation, containers):
    api = engine.connect()
    since = f"{time.time():.9f}"
    with closing(Box("docker", isolation=isolation)) as box:
        verdicts = box.grader().grade([Work(ADDING, Program(RIGHT))] * 3, 60)
    ours = {"event": "start", "label": f"{orphans.OWNER_LABEL}={orphans.owner()}"}
    started = api.events(since, f"{time.time():.9f}", filters=ours, decode=True)
    assert [verdict.status for verdict in verdicts.values()] == [Status.PASSED] * 3
    assert len({event["Actor"]["ID"] for event in started}) == containers


def test_only_orphaned_containers_are_reaped(docker):
    from proctor.sandbox.docker import images

    api = engine.connect()
    ask = "from proctor.sandbox.docker import orphans; print(orphans.owner())"
    dead_owner = subprocess.check_output([sys.executable, "-c", ask], text=True).strip()
    made = {
        owner: api.create_container(
            images.name_of("python", None), ["true"], labels={orphans.OWNER_LABEL: owner}
        )["Id"]
        for owner in (dead_owner, orphans.owner())
    }
    orphans.reap(api)

    def left():
        return {container["Id"] for container in api.containers(all=True)}

    # Another test's process may have begun to remove it first.
    wait_until(lambda: made[dead_owner] not in left())
    assert made[orphans.owner()] in left()
    api.remove_container(made[orphans.owner()])
