"""The Helm chart on a real cluster, from a private registry, with each kind of worker."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
import yaml

import proctor
from devtools.reference import disagreements
from tests.conftest import need_docker, need_postgres
from tests.hosts.cluster import eventually, started
from tests.hosts.virtual_machine import (
    HOST,
    PATIENCE_SECONDS,
    ROOT,
    SAMPLE_SECONDS,
    need_programs,
    real_samples,
)

pytestmark = [pytest.mark.slow, pytest.mark.emulated, pytest.mark.timeout(3600)]

WORKER_MB, SLOTS = 1800, 4
OPTIONS = {"extract": "none", "timeout": SAMPLE_SECONDS, "cache": False}
NIGHTLY = f"""settle_seconds = 0
[[entry]]
series = "model"
files = "step-*.jsonl"
options = {{extract = "none", timeout = {SAMPLE_SECONDS}, memory = 256}}
"""


def thing(kind, name, namespace=None, **fields):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}


class Lab:
    """One release of the chart, in a namespace that is named for its kind of worker."""

    def __init__(self, cluster, sandbox):
        self.cluster, self.sandbox = cluster, sandbox
        self._provide()
        self._install()
        self.key = self.kubectl(
            *("exec", "deploy/lab-api", "-c", "api", "--"),
            *("proctor", "keys", "add", "default", "--admin"),
        ).strip()
        self.url = f"http://127.0.0.1:{cluster.node_port}"
        opened = {"type": "NodePort", "ports": [{"port": 8000, "nodePort": cluster.node_port}]}
        self.kubectl("patch", "service/lab", "--patch", json.dumps({"spec": opened}))
        self.client = proctor.Client(self.url, self.key, patience=PATIENCE_SECONDS)
        list(self.client.runs())  # It waits for the route.

    def _provide(self):
        """What the manual leaves to the operator."""
        cluster, name = self.cluster, self.sandbox
        cluster.run("kubectl", "create", "namespace", name)
        level = "restricted" if self.sandbox == "native" else "privileged"
        self.kubectl("label", "namespace", name, f"pod-security.kubernetes.io/enforce={level}")
        store, redis = (cluster.stack.settings[url] for url in ("database_url", "redis_url"))
        with psycopg.connect(store, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        urls = {
            "PROCTOR_DATABASE_URL": f"postgresql://proctor@{HOST}:{urlsplit(store).port}/{name}",
            "PROCTOR_REDIS_URL": f"redis://{HOST}:{urlsplit(redis).port}/{int(name == 'docker')}",
        }
        cluster.create(thing("Secret", "proctor", name, stringData=urls))
        self.kubectl(
            *(
                "create",
                "secret",
                "docker-registry",
                "registry",
                f"--docker-server={cluster.registry}",
            ),
            *("--docker-username=lab", f"--docker-password={cluster.secret}"),
        )
        self.claim("data")

    def claim(self, folder):
        """Of that folder of the guest's /work."""
        name = f"{self.sandbox}-{folder}"
        both = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        anywhere = [{"key": "kubernetes.io/hostname", "operator": "Exists"}]
        volume = {
            "capacity": {"storage": "1Gi"},
            "local": {"path": f"/work/{folder}"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": anywhere}]}},
        }
        claim = {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
        self.cluster.create(
            thing("PersistentVolume", name, spec=both | volume),
            thing("PersistentVolumeClaim", folder, self.sandbox, spec=both | claim),
        )

    def _install(self):
        registry, memory = self.cluster.registry, {"memory": f"{WORKER_MB}Mi"}
        values = {
            "image": f"{registry}/service:test",
            "imagePullPolicy": "Always",
            "imagePullSecrets": [{"name": "registry"}],
            "env": {"PROCTOR_IMAGE_PREFIX": f"{registry}/sandbox-", "PROCTOR_OFFLINE": "1"},
            "api": {"replicas": 1, "dataClaim": "data"},
            "worker": {
                "replicas": 1,
                "slots": SLOTS,
                "sandbox": self.sandbox,
                "dockerImage": f"{registry}/dind:test",
                "sandboxPullSecret": "registry",
                "resources": {"requests": {"cpu": "200m"} | memory, "limits": memory},
            },
            # The 29th of February, so that only the test starts it.
            "nightly": {"enabled": True, "schedule": "0 5 29 2 *"},
        }
        self.helm(
            *("install", "lab", ROOT / "deploy" / "helm" / "proctor", "--values", "-"),
            stdin=yaml.safe_dump(values),
        )

    def helm(self, *words, stdin=None):
        wait = ("--wait", f"--timeout={PATIENCE_SECONDS}s")
        self.cluster.run("helm", "--namespace", self.sandbox, *words, *wait, stdin=stdin)

    def kubectl(self, *words):
        return self.cluster.run("kubectl", "--namespace", self.sandbox, *words)

    def pods(self, *selector):
        return self.cluster.get("pods", "--namespace", self.sandbox, *selector)["items"]

    def restarts(self):
        states = (pod["status"] for pod in self.pods())
        return sum(
            container["restartCount"]
            for state in states
            for kind in ("initContainerStatuses", "containerStatuses")
            for container in state.get(kind, [])
        )

    def workers(self):
        headers = {"Authorization": f"Bearer {self.key}"}
        return httpx.get(f"{self.url}/v1/workers", headers=headers, timeout=None).json()["workers"]

    def close(self):
        self.client.close()
        self.helm("uninstall", "lab")


@pytest.fixture(scope="module")
def cluster(reference_data):
    need_programs("socat", "docker-registry", "htpasswd", "containerd", "openssl", "redis-server")
    need_postgres()
    need_docker()
    with started() as cluster:
        yield cluster


@pytest.fixture(scope="class")
def lab(request, cluster):
    with closing(Lab(cluster, request.cls.sandbox)) as lab:
        yield lab


def few_real_samples(count):
    """On an emulated node, the queue and the store take seconds for each."""
    rows = real_samples()
    return rows[:: len(rows) // count][:count]


def right_samples(count, first_do):
    body = f"    return x + y\nimport time\n{first_do}\n"
    return [{"task_id": "HumanEval/53", "completion": f"{body}n = {n}\n"} for n in range(count)]


class EachKindOfWorker:
    def test_a_first_install_gets_ready_with_no_crash_and_lets_in_no_stranger(self, lab):
        assert lab.restarts() == 0
        assert [(one["sandbox"], one["slots"]) for one in lab.workers()] == [(lab.sandbox, SLOTS)]
        assert httpx.get(f"{lab.url}/v1/runs", timeout=None).status_code == 401

    def test_real_samples_get_human_evals_verdicts(self, lab):
        report = lab.client.evaluate(few_real_samples(20), memory=256, **OPTIONS)
        assert report.provenance.sandbox == lab.sandbox
        results = list(lab.client.results(report.id))
        assert (len(results), disagreements(results)) == (20, [])
        assert 0 < report.samples.passed < 20

    def test_samples_that_together_exceed_the_pods_memory_all_pass(self, lab):
        hold = f"held = b'x' * ({WORKER_MB // 3} << 20); time.sleep(5)"
        report = lab.client.evaluate(right_samples(SLOTS, hold), memory=768, **OPTIONS)
        assert (report.statuses, lab.restarts()) == ({"passed": SLOTS}, 0)
        (worker,) = lab.workers()
        assert worker["memory_mb"] <= WORKER_MB


class TestNative(EachKindOfWorker):
    sandbox = "native"

    def test_a_run_outlives_its_workers_pod(self, lab):
        count = 16
        run = lab.client.submit(right_samples(count, "time.sleep(10)"), memory=256, **OPTIONS).id
        eventually(lambda: lab.client.report(run).samples.graded, "a first verdict")
        (before,) = lab.workers()
        lab.kubectl("delete", "pod", "--now", "--selector=app.kubernetes.io/component=worker")
        assert not lab.client.report(run).state.ended

        assert lab.client.wait(run).statuses == {"passed": count}
        assert before["name"] not in [one["name"] for one in lab.workers()]

    def test_the_nightly_job_runs_under_the_restricted_level_and_writes_its_summary(self, lab):
        guest, rows = lab.cluster.guest, few_real_samples(8)
        guest.run("mkdir /work/samples")
        guest.write("/work/samples/nightly.toml", NIGHTLY)
        guest.write("/work/samples/step-1.jsonl", "\n".join(map(json.dumps, rows)))
        address = lab.kubectl("get", "service/lab", "--output=jsonpath={.spec.clusterIP}")
        guest.write("/work/hosts/lab", f"{address} lab\n")
        lab.claim("samples")
        key = {"PROCTOR_API_KEY": lab.key}
        lab.cluster.create(thing("Secret", "proctor-nightly", lab.sandbox, stringData=key))

        lab.kubectl("create", "job", "tonight", "--from=cronjob/lab-nightly")

        def ending():
            phases = [pod["status"]["phase"] for pod in lab.pods("--selector=job-name=tonight")]
            return {"Succeeded", "Failed"}.intersection(phases)

        assert eventually(ending, "the job") == {"Succeeded"}, lab.kubectl("logs", "job/tonight")
        assert "no baseline" in guest.run("cat /work/samples/nightly/summary.json")
        (report,) = lab.client.runs(series="model")
        assert report.samples.passed == sum(row["reference"] == "P" for row in rows)


class TestSidecar(EachKindOfWorker):
    sandbox = "docker"

    def test_the_sidecars_sandboxes_are_within_its_limits(self, lab):
        lab.client.evaluate(right_samples(1, ""), memory=256, **OPTIONS)
        sandboxes = "find /sys/fs/cgroup -type d -path '*/sandboxes/*' -prune"
        limits = lab.cluster.guest.run(
            f"for one in $({sandboxes}); do cat $one/../../memory.max; done"
        )
        assert set(limits.split()) == {str(WORKER_MB << 20)}
