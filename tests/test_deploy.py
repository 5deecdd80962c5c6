import shutil
import subprocess
from pathlib import Path

import pytest
import sqlalchemy as sa
import yaml

from tests.store.conftest import database_url, db, postgres_server, store_run  # noqa: F401

CHART = Path(__file__).parents[1] / "deploy" / "helm" / "proctor"
pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed")


def rendered(*values):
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


def test_kedas_query_gives_the_backlog(db):  # noqa: F811
    (trigger,) = rendered("keda.enabled=true")["ScaledObject", "lab-worker"]["spec"]["triggers"]
    store_run(db, count=7)
    with db.read() as connection:
        assert connection.scalar(sa.text(trigger["metadata"]["query"])) == 7
