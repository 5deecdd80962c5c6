"""Debian 13 under QEMU's software emulation, as a host with a kernel of its own.

Its disk is built once, and kept in CACHE. A boot never changes that disk. What differs from run to
run is on a second disk, at /work. The guest reaches no network, but only the ports of this host's
loopback that a test names.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.reference import CODEGEN, with_verdicts
from devtools.stack import free_port, wait_until
from tests.conftest import sole_use_of

ROOT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("VM_CACHE", "/var/tmp/proctor-vm"))
# The guest's address, and this host's as the guest sees it.
GUEST, HOST = "10.0.2.15", "10.0.2.100"
SET_UP = Path(__file__).with_name("set_up_guest.sh")
PACKAGES = """
    linux-image-cloud-amd64 zstd systemd systemd-sysv libpam-systemd dbus dbus-user-session udev
    kmod apparmor iproute2 procps openssh-server python3-venv libseccomp2 bubblewrap
    docker.io docker-cli podman uidmap conntrack dnsmasq-base containernetworking-plugins
""".split()  # noqa: SIM905
# Emulation is ten or twenty times slower than this host, which may be busy too.
PATIENCE_SECONDS = 1500
SAMPLE_SECONDS = 60
# QEMU translates a program anew for each address that it is loaded at.
_FOR_SPEED = "norandmaps mitigations=off init_on_alloc=0"


def real_samples():
    """One for each task. None timed out, since here a sample has far longer than it had then."""
    ending = (row for row in with_verdicts(CODEGEN) if row["reference"] != "T")
    return list({row["task_id"]: row for row in ending}.values())


def need_programs(*programs):
    if os.geteuid():
        pytest.skip("only root can build the guest's disk")
    needed = ("qemu-system-x86_64", "mmdebstrap", "mke2fs", "ssh", "micromamba", *programs)
    if missing := [name for name in needed if not shutil.which(name)]:
        pytest.skip(f"{', '.join(missing)} not installed")


def from_conda_forge(name, *packages):
    """The folder of their programs."""
    prefix = CACHE / name
    if not (prefix / "bin").exists():
        command = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages]
        subprocess.run(command, check=True)
    return prefix / "bin"


def make_disk(folder, disk, size):
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", folder, disk, size], check=True)


def system():
    """A folder with the guest's disk, its kernel, and the key that it accepts."""
    recipe = hashlib.sha256(f"{PACKAGES}{SET_UP.read_text()}".encode()).hexdigest()[:12]
    built = CACHE / f"debian-{recipe}"
    if built.exists():
        return built
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        root, made = Path(scratch, "root"), Path(scratch, "made")
        made.mkdir()
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", made / "key"], check=True)
        subprocess.run(
            [
                *("mmdebstrap", "--variant=minbase", f"--include={','.join(PACKAGES)}"),
                *("--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*"),
                f"--customize-hook=upload {made / 'key.pub'} /key.pub",
                f'--customize-hook=chroot "$1" sh -eu <{shlex.quote(str(SET_UP))}',
                *("trixie", root),
            ],
            check=True,
        )
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(root / name, made)
        make_disk(root, made / "disk", "20G")
        made.rename(built)
    return built


class Guest:
    def __init__(self, key, port, folder):
        self._ssh = [
            *("ssh", "-F", "none", "-i", key, "-p", str(port), "-o", "LogLevel=error"),
            *("-o", "BatchMode=yes", "-o", "ConnectTimeout=60", "-o", "StrictHostKeyChecking=no"),
            *("-o", f"UserKnownHostsFile={folder}/known_hosts"),
        ]

    def attempt(self, script, user="root"):
        command = [*self._ssh, f"{user}@127.0.0.1", f"bash -euc {shlex.quote(script)}"]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def run(self, script, user="root"):
        done = self.attempt(script, user)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def write(self, file, text):
        self.run(f"printf %s {shlex.quote(text)} >{file}")


@contextmanager
def booted(work, memory_mb, guest_ports=(), host_ports=()):
    """A guest that has a copy of the folder `work`, at /work."""
    with sole_use_of(SET_UP):
        built = system()
    ssh_port = free_port()
    network = [
        f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{ssh_port}-:22",
        *(f"hostfwd=tcp:127.0.0.1:{port}-:{port}" for port in guest_ports),
        *(f"guestfwd=tcp:{HOST}:{n}-cmd:socat - TCP:127.0.0.1:{n},,nodelay" for n in host_ports),
    ]
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        make_disk(work, f"{scratch}/work", "4G")
        console = Path(scratch, "console")
        command = [
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Westmere", "-smp", "1"),
            *("-m", str(memory_mb), "-display", "none", "-serial", f"file:{console}"),
            *("-nic", ",".join(network)),
            *("-device", "virtio-rng-pci", "-no-reboot"),
            *("-kernel", built / "vmlinuz", "-initrd", built / "initrd.img"),
            *("-append", f"root=/dev/vda rw console=ttyS0 quiet panic=1 {_FOR_SPEED}"),
            *("-drive", f"file={built}/disk,format=raw,if=virtio,snapshot=on"),
            *("-drive", f"file={scratch}/work,format=raw,if=virtio,cache=unsafe"),
        ]
        guest = Guest(built / "key", ssh_port, scratch)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:

            def answers():
                assert qemu.poll() is None, console.read_text()
                return guest.attempt("mountpoint /work").returncode == 0

            try:
                wait_until(answers, PATIENCE_SECONDS)
                yield guest
            finally:
                qemu.kill()
