"""Engines that are not this one. A real one plays each part, and describes itself as they do."""

from contextlib import closing

import docker as docker_package
import pytest

from proctor.environments.builtin import PYTHON
from proctor.errors import Unavailable
from proctor.sandbox.docker import engine
from proctor.sandbox.docker.containers import DockerBackend
from proctor.settings import Settings
from tests.sandbox.conftest import Box
from tests.sandbox.test_deaths import own_containers

ROOTLESS = {"SecurityOptions": ["name=rootless"], "CgroupVersion": "2", "CgroupDriver": "systemd"}
PODMAN = {"Components": [{"Name": "Podman Engine"}]}


@pytest.fixture
def says(docker, monkeypatch):
    def says(method, changes):
        real = getattr(docker_package.APIClient, method)
        monkeypatch.setattr(
            docker_package.APIClient, method, lambda *some, **more: real(*some, **more) | changes
        )

    return says


def started_with(box):
    """The engine's record of the box's sandbox, which has passed its self-test."""
    api = engine.connect()
    others = {container["Id"] for container in own_containers(api)}
    box.run("pass")
    (ours,) = {container["Id"] for container in own_containers(api)} - others
    return api.inspect_container(ours)["HostConfig"]


def test_an_ordinary_engine_gets_every_limit(docker):
    with closing(Box("docker")) as box:
        config = started_with(box)
    assert (config["NanoCpus"], config["SecurityOpt"]) == (10**9, ["no-new-privileges"])


def test_the_kernel_has_dockers_limits(docker):
    """An engine may accept a limit and not set it. Each cgroup version has its own files."""
    files = ["pids.max", "memory.max", "pids/pids.max", "memory/memory.limit_in_bytes"]
    read = f"import os; os.chdir('/sys/fs/cgroup'); answer = [int(open(name).read()) for name in {files} if os.path.exists(name)]"
    with closing(Box("docker-no-landlock")) as box:
        config = started_with(box)
        assert box.value_of(read) == [config["PidsLimit"], config["Memory"]]


def test_a_rootless_engine_with_no_cpu_controller_grades_within_the_other_limits(says):
    says("info", ROOTLESS | {"CpuCfsQuota": False})
    with closing(Box("docker")) as box:
        config = started_with(box)
    assert (config["NanoCpus"], config["PidsLimit"], config["Memory"] > 0) == (0, 256, True)


def test_under_the_snap_the_supervisor_itself_gives_up_new_privileges(says):
    says("info", {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"})
    with closing(Box("docker-no-landlock")) as box:
        assert not started_with(box)["SecurityOpt"]
        assert "NoNewPrivs:\t1" in box.value_of("answer = open('/proc/self/status').read()")


@pytest.mark.parametrize(
    ("info", "fix"),
    [
        (ROOTLESS | {"CgroupVersion": "1"}, "needs cgroup v2"),
        (ROOTLESS | {"CgroupDriver": "none"}, "Delegate=memory pids"),
        ({"MemoryLimit": False}, "memory and pids cgroup controllers"),
        ({"PidsLimit": False}, "memory and pids cgroup controllers"),
    ],
)
def test_an_engine_that_cannot_limit_a_sandbox_is_refused_with_the_fix(says, info, fix):
    says("info", info)
    with closing(Box("docker")) as box, pytest.raises(Unavailable, match=fix):
        box.run("pass")


def test_podman_is_not_left_to_ignore_a_runtime(says):
    says("version", PODMAN)
    with pytest.raises(Unavailable, match=r"containers\.conf"):
        DockerBackend(Settings.load(container_runtime="kata")).prepare(["python"], print)


def test_podman_is_given_only_mount_options_that_it_knows(says):
    says("version", PODMAN)
    mounts = DockerBackend(Settings.load())._host_config(PYTHON)["Tmpfs"]
    used = {option.partition("=")[0] for text in mounts.values() for option in text.split(",")}
    assert used == {"size", "mode", "U", "ro"}
    assert {"/tmp", "/var/tmp", "/run"} < mounts.keys()
