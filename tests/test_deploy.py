import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml

from devtools.stack import wait_until
from tests.store.conftest import database_url, db, postgres_server, store_run  # noqa: F401

ROOT = Path(__file__).parents[1]
CHART = ROOT / "deploy" / "helm" / "proctor"


def test_compose_builds_its_image_once_for_all_that_use_it():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    (builder,) = [name for name, service in services.items() if "build" in service]
    for name in ("api", "worker"):
        assert services[name]["image"] == services[builder]["image"]
        assert services[name]["pull_policy"] == "never"
        assert builder in services[name]["depends_on"]


def rendered(*values):
    if not shutil.which("helm"):
        pytest.skip("helm is not installed")
    flags = [f"--set={value}" for value in values]
    subprocess.run(["helm", "lint", "--strict", CHART, *flags], check=True, capture_output=True)
    text = subprocess.check_output(["helm", "template", "lab", CHART, *flags], text=True)
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text)}


@pytest.mark.parametrize("sandbox", ["docker", "native"])
def test_only_the_docker_sidecar_is_privileged(sandbox):
    chart = rendered(f"worker.sandbox={sandbox}", "api.dataClaim=data")
    pod = chart["Deployment", "lab-worker"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["args"] == ["worker", "--sandbox", sandbox]
    containers = pod["containers"] + pod.get("initContainers", [])
    privileged = [one["name"] for one in containers if one["securityContext"].get("privileged")]
    assert privileged == (["docker"] if sandbox == "docker" else [])
    assert (
        chart["Deployment", "lab-api"]["spec"]["template"]["spec"]["volumes"][0]["name"] == "data"
    )


def test_the_nightly_job_runs_one_night_at_a_time():
    spec = rendered("nightly.enabled=true")["CronJob", "lab-nightly"]["spec"]
    (container,) = spec["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert (spec["concurrencyPolicy"], container["args"]) == (
        "Forbid",
        ["nightly", "/samples/nightly.toml"],
    )


def test_the_nightly_jobs_claim_goes_to_the_group_of_the_images_user():
    job = rendered("nightly.enabled=true")["CronJob", "lab-nightly"]["spec"]["jobTemplate"]
    user = re.search(r"^USER (\d+)", (ROOT / "deploy" / "Dockerfile").read_text(), re.MULTILINE)
    assert job["spec"]["template"]["spec"]["securityContext"]["fsGroup"] == int(user[1])


def pods_of(chart):
    specs = [chart["Deployment", f"lab-{name}"]["spec"] for name in ("api", "worker")]
    specs.append(chart["CronJob", "lab-nightly"]["spec"]["jobTemplate"]["spec"])
    return [spec["template"]["spec"] for spec in specs]


def containers_of(chart):
    pods = pods_of(chart)
    return [one for pod in pods for one in (*pod.get("initContainers", []), *pod["containers"])]


def test_with_native_workers_every_container_meets_the_restricted_level():
    for container in containers_of(rendered("nightly.enabled=true", "worker.sandbox=native")):
        assert container.get("securityContext") == {
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }


@pytest.mark.parametrize("sandbox", ["docker", "native"])
def test_every_container_has_requests_and_a_memory_limit(sandbox):
    for container in containers_of(rendered("nightly.enabled=true", f"worker.sandbox={sandbox}")):
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert container["resources"]["limits"]["memory"]


def test_a_worker_is_told_its_sidecars_memory_unless_a_setting_tells_it():
    def source(*values):
        pod = rendered(*values)["Deployment", "lab-worker"]["spec"]["template"]["spec"]
        variables = {one["name"]: one for one in pod["containers"][0]["env"]}
        return variables.get("PROCTOR_MEMORY_MB", {}).get("valueFrom")

    limit = {"containerName": "docker", "resource": "limits.memory", "divisor": "1Mi"}
    assert source() == {"resourceFieldRef": limit}
    assert source("env.PROCTOR_MEMORY_MB=4096") is None


def test_the_pull_policy_and_secrets_reach_every_image():
    chart = rendered("nightly.enabled=true", "imagePullPolicy=Never", "imagePullSecrets[0].name=a")
    assert {one.get("imagePullPolicy") for one in containers_of(chart)} == {"Never"}
    assert [pod.get("imagePullSecrets") for pod in pods_of(chart)] == 3 * [[{"name": "a"}]]


def test_the_settings_reach_every_pod_and_the_stores_password_skips_the_nightly_one():
    pods = pods_of(rendered("nightly.enabled=true"))
    secret, settings = (
        {"secretRef": {"name": "proctor"}},
        {"configMapRef": {"name": "lab-settings"}},
    )
    sources = [pod["containers"][0].get("envFrom") for pod in pods]
    assert sources == [[secret, settings], [secret, settings], [settings]]


@pytest.mark.thorough
def test_on_a_new_store_the_api_starts_and_refuses_everyone(stack):
    pod = rendered()["Deployment", "lab-api"]["spec"]["template"]["spec"]
    environment = stack.environment | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}

    def start_pod():
        for container in pod.get("initContainers", []):
            assert subprocess.check_output(container["command"], env=environment) == b""

    start_pod()
    start_pod()
    (_, only_key) = stack.proctor("keys", "list").stdout.splitlines()
    assert only_key.split()[-1] == "revoked"
    stack.serve()
    assert "A key is needed" in stack.proctor("runs", "list").stderr


@pytest.mark.thorough
def test_the_workers_probe_follows_its_heartbeat_and_starts_no_python(stack, redis_installed):
    pod = rendered()["Deployment", "lab-worker"]["spec"]["template"]["spec"]
    command = pod["containers"][0]["readinessProbe"]["exec"]["command"]
    (tools := stack.folder / "bin").mkdir()
    for name in ("sh", "find", "grep"):
        (tools / name).symlink_to(shutil.which(name))
    stack.settings |= {"ready_file": stack.folder / "ready", "lease_seconds": 2}

    def is_ready():
        environment = stack.environment | {"PATH": str(tools)}
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0

    assert not is_ready()
    stack.redis()
    worker = stack.worker("--sandbox", "native", "--workers", 1)
    wait_until(is_ready)
    worker.kill()
    wait_until(lambda: not is_ready())


def start_sidecar(folder):
    """Runs its command with plain files for the kernel's. Gives what the engine would be told."""
    pod = rendered()["Deployment", "lab-worker"]["spec"]["template"]["spec"]
    (sidecar,) = pod["initContainers"]
    command = [
        word.replace("/sys/fs/cgroup", f"{folder}/cgroup").replace("/proc/self", f"{folder}/self")
        for word in sidecar["command"] + sidecar["args"]
    ]
    (folder / "dockerd-entrypoint.sh").write_text('#!/bin/sh\necho "$@"')
    (folder / "dockerd-entrypoint.sh").chmod(0o755)
    environment = {"PATH": f"{folder}:{os.environ['PATH']}"}
    return subprocess.check_output(command, env=environment, text=True, timeout=60).split()


@pytest.mark.parametrize("own", ["/kubepods.slice/pod.slice/sidecar.scope", "/"])
def test_on_cgroup_v2_the_sidecar_puts_sandboxes_below_its_own_cgroup(tmp_path, own):
    group = tmp_path / f"cgroup{own}"
    group.mkdir(parents=True)
    for folder in (tmp_path / "cgroup", group):
        (folder / "cgroup.controllers").write_text("cpu memory pids\n")
    (group / "cgroup.procs").write_text("1\n")
    (tmp_path / "self").mkdir()
    (tmp_path / "self" / "cgroup").write_text(f"0::{own}\n")

    assert f"--cgroup-parent={Path(own, 'sandboxes')}" in start_sidecar(tmp_path)
    assert (group / "engine" / "cgroup.procs").read_text() == "1\n"
    assert (group / "cgroup.subtree_control").read_text() == "+cpu +memory +pids\n"


def test_on_cgroup_v1_the_sidecar_starts_the_engine_as_it_is(tmp_path):
    told = ["dockerd", "--host=unix:///run/engine/docker.sock", "--group=10001"]
    assert start_sidecar(tmp_path) == told


def test_kedas_query_gives_the_backlog(db):  # noqa: F811
    (trigger,) = rendered("keda.enabled=true")["ScaledObject", "lab-worker"]["spec"]["triggers"]
    store_run(db, count=7)
    with db.read() as connection:
        assert connection.scalar(sa.text(trigger["metadata"]["query"])) == 7
