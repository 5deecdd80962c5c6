"""One sample's container, of someone else's image: start it, write files, run, read a file."""

import contextlib
import io
import tarfile
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import docker
from docker.errors import APIError, DockerException, NotFound
from docker.types import LogConfig, Ulimit

from proctor.errors import Unavailable
from proctor.model import Limits, Status
from proctor.repositories.meter import END_OF_A_READING, FIRST_PROCESS, Clock, Reading
from proctor.repositories.trials import InDoubt, PastALimit
from proctor.sandbox.docker import orphans
from proctor.sandbox.docker.containers import refuse_dropped_limits
from proctor.sandbox.docker.engine import engine_errors
from proctor.sandbox.docker.stream import AttachedStream
from proctor.sandbox.docker.traits import Traits

MOST_OUTPUT_BYTES = 64 << 20
MOST_TASKS = 2048
LEAST_FREE_BYTES, _LEAST_FREE_FILES = 1 << 30, 20_000
_TICK_SECONDS, _DISK_TICK_SECONDS = 0.25, 2.0
# Of the sample's own time. To ask takes a process in the container, which costs it a little.
_FREE_DISK_TICK_SECONDS = 5.0
# For the first process to answer. It shares one CPU with all that the sample has started.
_PATIENCE_SECONDS = 120
# A sample that has not had its time after a minute and this many times its limit is given up on.
_MOST_STRETCH = 20
# Of an engine's usual capabilities, root keeps those over the container's own files and users.
_DROPPED = ["AUDIT_WRITE", "MKNOD", "NET_RAW", "SETFCAP", "SETPCAP", "SYS_CHROOT"]
_VARIABLES = {
    # There is no network, so pip need not spend its retries on finding that out.
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # It has one CPU, and these would each start a thread for every one that the machine has.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


class Ran(NamedTuple):
    status: int
    output: bytes  # Its stdout and stderr, as one stream.


class Container:
    """Close it when done. Its limits are for all of its commands together.

    Its methods raise Unavailable for our faults.
    """

    def __init__(self, api: docker.APIClient, limits: Limits) -> None:
        self._api, self._limits = api, limits
        self._id = self._user = ""
        self._meter: AttachedStream | None = None
        self._is_interrupted = False
        self._free_disk_seen_at = 0.0
        self.output = bytearray()  # Of the latest command, even if that was stopped.

    def start(self, image: str, user: str, traits: Traits, runtime: str | None) -> None:
        """Commands run as `user`."""
        self._user = user or "0"
        with engine_errors("create a container"):
            created = self._api.create_container(
                image,
                entrypoint=["/bin/sh", "-c"],
                command=[FIRST_PROCESS],
                user="0",  # Under any other, commands run as root would have no capabilities.
                working_dir="/",
                hostname="localhost",  # The only name that has an address.
                stdin_open=True,
                environment=_VARIABLES,
                # Podman would take this for a check to run, and set a timer for it.
                healthcheck=None if traits.is_podman else {"test": ["NONE"]},
                labels={orphans.OWNER_LABEL: orphans.owner()},
                use_config_proxy=False,
                host_config=self._host_config(traits, runtime),
            )
        self._id = created["Id"]
        refuse_dropped_limits(created.get("Warnings") or [])
        with engine_errors("start a container"):
            streams = {"stdin": 1, "stdout": 1, "stream": 1}
            self._meter = AttachedStream(self._api.attach_socket(self._id, streams))
            self._api.start(self._id)
        self._started_at = self._disk_seen_at = time.monotonic()
        self.reading = self._read_meter()
        self.clock = Clock(self.reading, self._started_at)

    def _host_config(self, traits: Traits, runtime: str | None) -> Any:
        memory = self._limits.memory_mb << 20
        # No one file can outgrow the limit on the disk, between two looks at the whole.
        ulimits = {"core": 1, "fsize": (self._limits.scratch_mb + 1) << 20}
        if traits.is_podman and not traits.is_rootless:
            # It would ask for a million of each, and fail where it may not raise its own limits.
            ulimits |= {"nofile": 4096, "nproc": 32768}
        return self._api.create_host_config(
            network_mode="none",
            cap_drop=_DROPPED,
            security_opt=[] if traits.is_snap else ["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            nano_cpus=10**9 if traits.limits_cpu else None,
            pids_limit=MOST_TASKS,
            ulimits=[Ulimit(name=name, soft=most, hard=most) for name, most in ulimits.items()],
            init=False,
            auto_remove=True,
            log_config=LogConfig(type="none"),
            runtime=runtime,
        )

    def write(self, files: Mapping[str, bytes]) -> None:
        """By absolute path. Folders are made as needed."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path, content in files.items():
                member = tarfile.TarInfo(path.lstrip("/"))
                member.size, member.mtime = len(content), int(time.time())
                member.mode = 0o755 if content.startswith(b"#!") else 0o644
                tar.addfile(member, io.BytesIO(content))
        with engine_errors("write to a container"):
            self._api.put_archive(self._id, "/", archive.getvalue())

    def read(self, path: str, most_bytes: int) -> bytes | None:
        """None unless it is a plain file of at most that size."""
        archive = io.BytesIO()
        with engine_errors("read from a container"):
            try:
                pieces, _ = self._api.get_archive(self._id, path)
                for piece in pieces:
                    archive.write(piece)
                    if archive.tell() > most_bytes + tarfile.RECORDSIZE:
                        return None
            except APIError:  # As for a loop of links, so long as the container is still there.
                self._read_meter()
                return None
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar:
            member = tar.next()
            content = tar.extractfile(member) if member and member.isfile() else None
            return content.read() if content else None

    def run(self, script: str) -> Ran:
        """With /bin/sh. Raises PastALimit or InDoubt."""
        self.output = bytearray()
        execution, stream = self._begin(script, self._user)
        with contextlib.closing(stream):
            while self._take_output(stream):
                self._watch()
        while (status := self._status_of(execution)) is None:  # It has only closed its output.
            self._watch()
            time.sleep(_TICK_SECONDS / 5)
        self._check_meter()
        return Ran(status, bytes(self.output))

    def _begin(self, script: str, user: str) -> tuple[str, AttachedStream]:
        command = ["/bin/sh", "-c", f"exec 2>&1 < /dev/null\n{script}"]
        with engine_errors("run a command"):
            try:
                execution = self._api.exec_create(self._id, command, user=user)["Id"]
                return execution, AttachedStream(self._api.exec_start(execution, socket=True))
            except APIError:
                raise InDoubt("its container ended") from None

    def _take_output(self, stream: AttachedStream) -> bool:
        """Whether there may be more."""
        try:
            piece = stream.receive(1 << 20, _TICK_SECONDS)
        except TimeoutError:
            return True
        except OSError:
            return False
        self.output += piece
        if len(self.output) > MOST_OUTPUT_BYTES:
            said = f"It printed more than {MOST_OUTPUT_BYTES >> 20} MiB."
            raise PastALimit(Status.RESOURCE_LIMIT, "too much output", said)
        return bool(piece)

    def _status_of(self, execution: str) -> int | None:
        with engine_errors("follow a command"):
            try:
                state = self._api.exec_inspect(execution)
            except NotFound:
                raise InDoubt("its container ended") from None
        return None if state["Running"] else state["ExitCode"]

    def _watch(self) -> None:
        if self._is_interrupted or time.monotonic() >= self.clock.next_look_at:
            self._check_meter()
        if time.monotonic() - self._disk_seen_at > _DISK_TICK_SECONDS:
            self.check_own_files()
            self._disk_seen_at = time.monotonic()
        # The engine's measure misses empty files, volumes, and those that are open but deleted.
        if self.clock.seconds - self._free_disk_seen_at > _FREE_DISK_TICK_SECONDS:
            if self.is_short_of_disk():
                raise InDoubt("the disk was nearly full")
            self._free_disk_seen_at = self.clock.seconds

    def _check_meter(self) -> None:
        self.reading, now, limits = self._read_meter(), time.monotonic(), self._limits
        self.clock.advance(self.reading, now)
        if self.reading.was_refused_a_process:
            said = f"It started more than {MOST_TASKS:,} processes and threads."
            raise PastALimit(Status.RESOURCE_LIMIT, "too many processes", said)
        if self.clock.seconds > limits.seconds:
            raise PastALimit(Status.TIMEOUT, "timeout", f"It took more than {limits.seconds:g} s.")
        if now - self._started_at > 60 + _MOST_STRETCH * limits.seconds:
            raise Unavailable("The machine is too busy to give a repository's tests their time.")

    def _read_meter(self) -> Reading:
        assert self._meter
        text = b""
        with contextlib.suppress(OSError):
            self._meter.send(b"\n", _PATIENCE_SECONDS)
            while len(text) < 1 << 16 and (piece := self._meter.receive(4096, _PATIENCE_SECONDS)):
                text += piece
                if text.endswith(END_OF_A_READING) and not self._is_interrupted:
                    return Reading.of(text, self._limits.memory_mb << 20)
        raise InDoubt("its container ended")

    def check_own_files(self) -> None:
        """Raises PastALimit."""
        with engine_errors("measure a container"):
            found = self._api.containers(all=True, size=True, filters={"id": self._id})
        if found and (found[0].get("SizeRw") or 0) > self._limits.scratch_mb << 20:
            said = f"It wrote more than {self._limits.scratch_mb:,} MiB to the disk."
            raise PastALimit(Status.RESOURCE_LIMIT, "too much disk", said)

    def is_short_of_disk(self) -> bool:
        """To be trusted only until patched code has run."""
        _, stream = self._begin("stat -f -c '%a %S %d %c' /", "0")
        with contextlib.closing(stream), contextlib.suppress(OSError, ValueError):
            blocks, size, free_files, files = map(int, stream.receive(200, 10).split())
            return blocks * size < LEAST_FREE_BYTES or (
                files > 0 and free_files < _LEAST_FREE_FILES
            )
        return False

    def interrupt(self) -> None:
        """Ends it, from another thread."""
        self._is_interrupted = True
        if self._meter:
            self._meter.interrupt()

    def close(self) -> None:
        if self._meter:
            self._meter.close()
        if self._id:
            # If this fails the container is gone, or going, or is left for the reaper.
            with contextlib.suppress(DockerException, OSError):
                self._api.remove_container(self._id, v=True, force=True)
