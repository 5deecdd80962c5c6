"""The sandbox on Debian 13, with cgroup v2: by itself, in Docker 26, and in rootless Podman.

No engine is tried on arm64, since the sandbox's image is built for this host's processor.
"""

import json
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from uv import find_uv_bin

from devtools.reference import HUMANEVAL, disagreements, write_rows
from proctor.sandbox.docker import images
from tests.conftest import need_docker
from tests.hosts.virtual_machine import (
    ARM,
    ROOT,
    SAMPLE_SECONDS,
    X86,
    Processor,
    booted,
    from_conda_forge,
    need_programs,
    real_samples,
)

pytestmark = [pytest.mark.slow, pytest.mark.emulated, pytest.mark.timeout(3600)]

PYTHON = "/work/venv/bin/python"
ENGINE_TESTS = "tests/sandbox/test_engines.py::test_the_kernel_has_dockers_limits"


class Host(NamedTuple):
    user: str
    sandbox: str
    variants: str  # Those of the conformance suite.
    start: str = ""
    socket: str = ""
    version: str = ""
    processor: Processor = X86


HOSTS = {
    "native": Host("root", "native", "not (docker or bubblewrap or landlock)"),
    "bubblewrap": Host("ordinary", "bubblewrap", "bubblewrap and not other-user"),
    "docker": Host(
        "root",
        "docker",
        "docker",
        start="systemctl start docker; docker load -i /work/image.tar",
        socket="/run/docker.sock",
        version="26",
    ),
    "podman": Host(
        "ordinary",
        "docker",
        "docker",
        start="podman load -i /work/image.tar; systemctl --user start podman.socket",
        socket="$XDG_RUNTIME_DIR/podman/podman.sock",
        version="5",
    ),
}
HOSTS |= {f"arm64-{name}": HOSTS[name]._replace(processor=ARM) for name in ("native", "bubblewrap")}


def install_wheel(prefix, processor):
    """With the guest's version of Python, so that the guest finds the bytecode made."""
    python = from_conda_forge("python", "python=3.13") / "python"
    command = [find_uv_bin(), "pip", "install", "-q", "--python", python, "--prefix", prefix]
    options = ["--compile-bytecode", "--link-mode=copy", "--constraint", ROOT / "requirements.lock"]
    options.append(f"--python-platform={processor.name}-manylinux_2_40")
    subprocess.run([*command, *options, ROOT, "hypothesis", "pytest-timeout"], check=True)


@contextmanager
def with_proctor(processor):
    need_programs("docker", processor=processor)
    need_docker()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        install_wheel(work / "venv", processor)
        for name in ("tests", "devtools", "sandbox-images"):
            shutil.copytree(ROOT / name, work / name)
        shutil.copy(ROOT / "pyproject.toml", work)
        shutil.copytree(HUMANEVAL.parent, work / "data" / "humaneval")
        write_rows(work / "samples.jsonl", real_samples())
        image = images.name_of("python", None)
        subprocess.run(["docker", "save", "-o", work / "image.tar", image], check=True)
        subprocess.run(["chmod", "-R", "a+rX", work], check=True)
        with booted(work, memory_mb=4096, processor=processor) as guest:
            guest.run("python3 -m venv --without-pip /work/venv; loginctl enable-linger ordinary")
            yield guest


@pytest.fixture(scope="module")
def guest_for(reference_data):
    """Each processor's is booted once."""
    with ExitStack() as stack:
        yield cache(lambda processor: stack.enter_context(with_proctor(processor)))


@pytest.fixture(scope="module", params=HOSTS)
def host(request):
    return HOSTS[request.param]


@pytest.fixture(scope="module")
def guest(guest_for, host):
    guest = guest_for(host.processor)
    assert guest.run("uname --machine").strip() == host.processor.name
    guest.run(host.start, host.user)
    if host.socket:  # It must be the engine that the manual names.
        info = json.loads(run_on(host, guest, "docker info --format json"))
        assert (info["CgroupVersion"], info["ServerVersion"].split(".")[0]) == ("2", host.version)
        assert ("name=rootless" in info["SecurityOptions"]) is (host.user != "root")
    return guest


def run_on(host, guest, command):
    engine = f"DOCKER_HOST=unix://{host.socket}" if host.socket else ""
    return guest.run(f"cd /work; {engine} PROCTOR_DATA=data {command}", host.user)


def test_a_real_file_gets_human_evals_verdicts(guest, host):
    out = f"$HOME/{host.sandbox}.jsonl"
    flags = f"--extract none --no-cache --timeout {SAMPLE_SECONDS} --json --out {out}"
    command = f"{PYTHON} -m proctor_cli eval samples.jsonl --sandbox {host.sandbox} {flags}"
    assert json.loads(run_on(host, guest, command))["provenance"]["sandbox"] == host.sandbox
    results = [json.loads(line) for line in guest.run(f"cat {out}", host.user).splitlines()]
    assert (len(results), disagreements(results)) == (len(real_samples()), [])


def test_the_conformance_suite_passes(guest, host):
    tests = f"tests/sandbox/test_conformance.py {ENGINE_TESTS if host.socket else ''}"
    # To add an environment, the guest would need a package index.
    flags = f"-q -p no:cacheprovider --timeout 0 -k '({host.variants}) and not added'"
    print(
        run_on(host, guest, f"NO_SKIPS=1 EMULATED_SLOWDOWN=20 {PYTHON} -m pytest {flags} {tests}")
    )
