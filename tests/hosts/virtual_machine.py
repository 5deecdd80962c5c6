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
from typing import NamedTuple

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
    zstd systemd systemd-sysv libpam-systemd dbus dbus-user-session udev
    kmod apparmor iproute2 procps openssh-server python3-venv libseccomp2 bubblewrap
    docker.io docker-cli podman uidmap conntrack dnsmasq-base containernetworking-plugins
""".split()  # noqa: SIM905
# Emulation is ten or twenty times slower than this host, which may be busy too.
PATIENCE_SECONDS = 1500
SAMPLE_SECONDS = 60
_KERNEL_FLAGS = "root=/dev/vda rw quiet panic=1"
# QEMU translates a program anew for each address that it is loaded at.
_FOR_SPEED = "norandmaps mitigations=off init_on_alloc=0"


class Processor(NamedTuple):
    name: str  # As Linux and QEMU have it.
    debians_name: str
    qemu_flags: tuple[str, ...]
    console: str


X86 = Processor("x86_64", "amd64", ("-cpu", "Westmere"), "ttyS0")
ARM = Processor("aarch64", "arm64", ("-machine", "virt", "-cpu", "neoverse-n1"), "ttyAMA0")


def real_samples():
    """One for each task. None timed out, since here a sample has far longer than it had then."""
    ending = (row for row in with_verdicts(CODEGEN) if row["reference"] != "T")
    return list({row["task_id"]: row for row in ending}.values())


def need_programs(*programs, processor=X86):
    if os.geteuid():
        pytest.skip("only root can build the guest's disk")
    needed = [f"qemu-system-{processor.name}", "mmdebstrap", "mke2fs", "ssh", "micromamba"]
    needed += programs if processor is X86 else (*programs, f"qemu-{processor.name}-static")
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


def run_with_emulator(processor, command):
    """The command can run that processor's programs, as it must to install its packages.

    Linux learns of the emulator only within a user namespace, so this host stays as it was.
    """
    script = f"""mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        cat /usr/lib/binfmt.d/qemu-{processor.name}.conf >/proc/sys/fs/binfmt_misc/register
        exec {shlex.join(map(str, command))} >&2"""
    # Only a process outside can map every id. A program that starts after that has root's powers.
    once_mapped = f"echo; read mapped; exec sh -ec {shlex.quote(script)}"
    unshared = ["unshare", "--user", "--mount", "sh", "-c", once_mapped]
    with subprocess.Popen(unshared, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{process.pid}/{name}").write_text("0 0 65536")
        process.communicate(b"\n")
    assert process.returncode == 0


def system(processor):
    """A folder with the guest's disk, its kernel, and the key that it accepts."""
    packages = [f"linux-image-cloud-{processor.debians_name}", *PACKAGES]
    recipe = hashlib.sha256(f"{packages}{SET_UP.read_text()}".encode()).hexdigest()[:12]
    built = CACHE / f"debian-{recipe}"
    if built.exists():
        return built
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        root, made = Path(scratch, "root"), Path(scratch, "made")
        made.mkdir()
        subprocess.run(["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", made / "key"], check=True)
        install = [
            *("mmdebstrap", "--variant=minbase", f"--include={','.join(packages)}"),
            *(f"--architectures={processor.debians_name}", "--skip=check/qemu"),
            *("--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*"),
            f"--customize-hook=upload {made / 'key.pub'} /key.pub",
            f'--customize-hook=chroot "$1" sh -eu <{shlex.quote(str(SET_UP))}',
            *("trixie", root),
        ]
        if processor is X86:
            subprocess.run(install, check=True)
        else:
            run_with_emulator(processor, install)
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
def booted(work, memory_mb, guest_ports=(), host_ports=(), processor=X86):
    """A guest that has a copy of the folder `work`, at /work."""
    with sole_use_of(SET_UP):
        built = system(processor)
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
            *(f"qemu-system-{processor.name}", "-accel", "tcg", *processor.qemu_flags, "-smp", "1"),
            *("-m", str(memory_mb), "-display", "none", "-serial", f"file:{console}"),
            *("-nic", ",".join(network)),
            *("-device", "virtio-rng-pci", "-no-reboot"),
            *("-kernel", built / "vmlinuz", "-initrd", built / "initrd.img"),
            *("-append", f"{_KERNEL_FLAGS} console={processor.console} {_FOR_SPEED}"),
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
