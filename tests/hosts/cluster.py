"""A Kubernetes whose one node is the guest.

Emulation is slow, so all else runs on this host's loopback, as it would run outside the nodes of a
managed cluster: the control plane, a private registry, PostgreSQL and Redis.
"""

import json
import secrets
import shutil
import ssl
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from devtools.reference import HUMANEVAL
from devtools.stack import Process, Stack, free_port, wait_until
from proctor.sandbox.docker import engine, images
from tests.hosts import virtual_machine
from tests.hosts.virtual_machine import GUEST, HOST, PATIENCE_SECONDS, ROOT


@cache
def programs():
    parts = (f"kubernetes-{part}=1.34" for part in ("server", "node", "client"))
    return virtual_machine.from_conda_forge("kubernetes", *parts, "kubernetes-helm", "etcd")


def build(name, recipe, **options):
    *earlier, last = engine.connect().build(
        str(ROOT), name, dockerfile=recipe, network_mode="host", rm=True, decode=True, **options
    )
    log = "".join(one.get("stream", "") for one in earlier[-30:])
    assert "error" not in last, f"{log}{last}"


def build_images():
    for name in ("dind", "pause"):
        build(f"proctor-test-{name}", "tests/hosts/stand_ins.Dockerfile", target=name)
    certificates = ROOT / "deploy" / "extra" / "host.crt"
    shutil.copy(ssl.get_default_verify_paths().cafile, certificates)
    try:
        build("proctor-test-service", "deploy/Dockerfile")
    finally:
        certificates.unlink()


def eventually(condition, what):
    """Each look costs time, so there are few."""
    return wait_until(lambda: condition() or time.sleep(5), PATIENCE_SECONDS, what)


class Cluster:
    def __init__(self, stack, undo):
        self.stack, self._undo, self._folder = stack, undo, stack.folder
        self.secret = secrets.token_hex(16)  # Of the registry and of the API server.
        self._api_port, self._registry_port, self.node_port = (free_port() for _ in range(3))
        self.registry = f"{HOST}:{self._registry_port}"
        self._own_registry = f"127.0.0.1:{self._registry_port}"
        self._work = stack.folder / "work"

        stack.redis()
        stack.postgres()
        self._start_registry()
        self._unpack_images()
        self._start_control_plane()
        self._start_node()

    def _start(self, program, *flags, ready=""):
        process = Process([program, *flags], self._folder / f"{Path(program).name}.log", ready)
        self._undo.callback(process.kill)
        return process

    def _start_registry(self):
        users, config = self._folder / "htpasswd", self._folder / "registry.yaml"
        subprocess.run(["htpasswd", "-Bbc", users, "lab", self.secret], check=True)
        settings = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(self._folder / "registry")}},
            "http": {"addr": self._own_registry},
            "auth": {"htpasswd": {"realm": "lab", "path": str(users)}},
        }
        config.write_text(yaml.safe_dump(settings))
        self._start("docker-registry", "serve", config, ready="listening on")
        for name in ("service", "dind", "pause"):
            self._push(f"proctor-test-{name}", f"{name}:test")
        self._push(images.name_of("python", None), images.name_of("python", "sandbox-"))

    def _push(self, image, name):
        api, name = engine.connect(), f"{self._own_registry}/{name}"
        api.timeout = PATIENCE_SECONDS
        api.tag(image, *name.rsplit(":", 1))
        try:
            answer = api.push(name, auth_config={"username": "lab", "password": self.secret})
        finally:
            api.remove_image(name)
        assert '"error"' not in answer, answer[-2000:]

    def _unpack_images(self):
        """The node still has to ask the registry for each, but finds that it has the layers."""
        socket, config = self._folder / "containerd.sock", self._folder / "containerd.toml"
        config.write_text("version = 2\ndisabled_plugins = ['io.containerd.grpc.v1.cri']")
        containerd = self._start(
            *("containerd", "--config", config, "--address", socket),
            *("--root", self._work / "containerd", "--state", self._folder / "containerd"),
            ready="successfully booted",
        )
        pull = ["ctr", "-a", socket, "-n", "k8s.io", "images", "pull", "--plain-http"]
        for name in ("service", "dind", "pause"):
            source = ["--user", f"lab:{self.secret}", f"{self._own_registry}/{name}:test"]
            subprocess.run([*pull, *source], check=True, stdout=subprocess.DEVNULL)
        containerd.stop()

    def _write_kubeconfig(self, folder, address):
        server = {"server": f"https://{address}:{self._api_port}", "insecure-skip-tls-verify": True}
        config = {
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": "admin", "user": {"token": self.secret}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "admin"}}],
            "current-context": "lab",
        }
        (folder / "kubeconfig").write_text(yaml.safe_dump(config))

    def _start_control_plane(self):
        folder, etcd = self._folder, f"http://127.0.0.1:{free_port()}"
        key, tokens = folder / "accounts.key", folder / "tokens.csv"
        subprocess.run(["openssl", "genrsa", "-out", key], check=True)
        tokens.write_text(f"{self.secret},admin,admin,system:masters\n")
        self._write_kubeconfig(folder, "127.0.0.1")
        self._start(
            *(programs() / "etcd", "--data-dir", folder / "etcd", "--unsafe-no-fsync"),
            *("--listen-client-urls", etcd, "--advertise-client-urls", etcd),
            *("--listen-peer-urls", f"http://127.0.0.1:{free_port()}"),
            ready="ready to serve",
        )
        self._start(
            *(programs() / "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", folder),
            *("--bind-address=127.0.0.1", f"--secure-port={self._api_port}"),
            *(f"--advertise-address={HOST}", "--endpoint-reconciler-type=none"),
            *("--token-auth-file", tokens, "--service-account-issuer=lab", "--allow-privileged"),
            *("--service-account-key-file", key, "--service-account-signing-key-file", key),
            *("--service-cluster-ip-range=10.96.0.0/24", "--service-node-port-range=1024-65535"),
        )
        eventually(lambda: self._can("get", "--raw=/readyz"), "the API server")
        flags = ("--kubeconfig", folder / "kubeconfig", "--leader-elect=false", "--secure-port=0")
        self._start(programs() / "kube-scheduler", *flags)
        self._start(
            programs() / "kube-controller-manager", *flags, "--node-monitor-grace-period=1h"
        )

    def _start_node(self):
        work, kubelet_port = self._work, free_port()
        (work / "bin").mkdir()
        for name in ("kubelet", "kube-proxy"):
            shutil.copy(programs() / name, work / "bin")
        shutil.copy(Path(__file__).with_name("start_node.sh"), work)
        shutil.copytree(HUMANEVAL.parent, work / "data" / "humaneval")
        self._write_kubeconfig(work, HOST)
        urls = (self.stack.settings[name] for name in ("database_url", "redis_url"))
        host_ports = (self._api_port, self._registry_port, *(urlsplit(url).port for url in urls))
        self.guest = self._undo.enter_context(
            virtual_machine.booted(work, 8192, (kubelet_port, self.node_port), host_ports)
        )
        pause = f"{self._own_registry}/pause:test"
        self.guest.run(
            f"bash -eu /work/start_node.sh {GUEST} {kubelet_port} {self.registry} {pause}"
        )
        eventually(lambda: self._can("wait", "--for=condition=Ready", "node/localhost"), "the node")

    def _attempt(self, program, *words, stdin=None):
        command = [programs() / program, "--kubeconfig", self._folder / "kubeconfig", *words]
        return subprocess.run(command, input=stdin, capture_output=True, text=True)

    def _can(self, *words):
        return self._attempt("kubectl", *words).returncode == 0

    def run(self, program, *words, stdin=None):
        done = self._attempt(program, *words, stdin=stdin)
        assert done.returncode == 0, done.stderr + self._attempt("kubectl", "events", "-A").stdout
        return done.stdout

    def create(self, *things):
        self.run("kubectl", "create", "-f", "-", stdin=yaml.safe_dump_all(things))

    def get(self, *words):
        return json.loads(self.run("kubectl", "get", "--output=json", *words))


@contextmanager
def started():
    build_images()
    with Stack() as stack, ExitStack() as undo:
        yield Cluster(stack, undo)
