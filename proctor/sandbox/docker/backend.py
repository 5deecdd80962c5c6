"""Starting and ending sandbox containers."""

import contextlib
from typing import Any

import docker
from docker.errors import DockerException
from docker.types import LogConfig, Ulimit

from proctor.errors import Unavailable
from proctor.model import SEED
from proctor.sandbox.backend import PYTHON_FLAGS, Notify, Spec, environment, guest_source
from proctor.sandbox.docker import images, orphans
from proctor.sandbox.docker.engine import connect, engine_errors
from proctor.sandbox.docker.stream import AttachedStream
from proctor.sandbox.guest.scratch import MAX_ENTRIES
from proctor.settings import Settings

_SCRATCH = "/scratch"
_NOBODY = 65534
_SUPERVISOR_MB = 96
_MAX_TASKS = 128
# Warnings that take nothing from the jail. Any other may mean that a limit was dropped.
_HARMLESS_WARNINGS = ("IPv4 forwarding", "bridge-nf-call", "requested image's platform")


class DockerBackend:
    name = "docker"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = connect()

    def prepare(self, language: str, notify: Notify) -> None:
        image = images.name_of(language, self._settings.image_prefix)
        if images.find(self._api, image):
            return
        if self._settings.image_prefix:
            notify(f"Pulling the sandbox image {image}.")
            images.pull(self._api, image)
        elif self._settings.offline:
            raise Unavailable(
                f"The image {image} is missing, and PROCTOR_OFFLINE forbids building it. "
                "Load it with `docker load`, or set PROCTOR_IMAGE_PREFIX."
            )
        else:
            notify(f"Building the sandbox image {image}. This happens once, in about a minute.")
            images.build(self._api, language, image)

    def check(self) -> None:
        with engine_errors("be reached"):
            self._api.ping()

    def reap(self) -> int:
        return orphans.reap(self._api)

    def start(self, spec: Spec) -> "DockerLink":
        image = images.name_of(spec.language, self._settings.image_prefix)
        image_id = images.find(self._api, image)
        if image_id is None:
            raise Unavailable(
                f"The image {image} is missing. Run `proctor images build {spec.language}`."
            )
        variables = [f"{name}={value}" for name, value in environment(_SCRATCH, SEED).items()]
        with engine_errors("create a sandbox"):
            created = self._api.create_container(
                image_id,
                entrypoint=["env", "-i", *variables, "python3", *PYTHON_FLAGS, "-c"],
                command=[guest_source("boot")],
                user=f"{_NOBODY}:{_NOBODY}",
                hostname="sandbox",
                stdin_open=True,
                network_disabled=True,
                labels={orphans.OWNER_LABEL: orphans.owner()},
                use_config_proxy=False,
                host_config=self._host_config(spec),
            )
        link = DockerLink(self._api, created["Id"], image, image_id)
        try:
            refuse_dropped_limits(created.get("Warnings") or [])
            link.attach_and_start()
        except BaseException:
            link.close()
            raise
        return link

    def _host_config(self, spec: Spec) -> Any:
        # Room for the strict judge's two processes, so that each meets its own limit first.
        memory = (2 * spec.memory_mb + spec.scratch_mb + _SUPERVISOR_MB) << 20
        scratch = f"size={spec.scratch_mb}m,nr_inodes={2 * MAX_ENTRIES},uid={_NOBODY},mode=700"
        return self._api.create_host_config(
            network_mode="none",
            ipc_mode="none",
            read_only=True,
            # Docker mounts a writable /dev/mqueue, where a sample could leave a file.
            tmpfs={_SCRATCH: scratch, "/dev/mqueue": "ro,size=4k"},
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            nano_cpus=10**9,
            pids_limit=_MAX_TASKS,
            ulimits=[Ulimit(name="core", soft=1, hard=1)],
            init=False,  # As the first process, the supervisor cannot be signalled from inside.
            auto_remove=True,
            log_config=LogConfig(type="none"),
            runtime=self._settings.container_runtime,
        )


def refuse_dropped_limits(warnings: list[str]) -> None:
    for warning in warnings:
        if not any(harmless in warning for harmless in _HARMLESS_WARNINGS):
            raise Unavailable(
                f"Docker cannot enforce a limit on this host: {warning.rstrip('.')}. "
                "Enable that cgroup controller, or use --sandbox native."
            )


class DockerLink:
    def __init__(self, api: docker.APIClient, container: str, image: str, image_id: str) -> None:
        self.config: dict[str, Any] = {
            "container": True,
            "scratch": _SCRATCH,
            "numpy_folder": None,
            "hidden": [],
        }
        self.image: str | None = f"{image} ({image_id.partition(':')[2][:12]})"
        self.build = image_id
        self._api, self._container = api, container
        self._stream: AttachedStream | None = None

    def attach_and_start(self) -> None:
        with engine_errors("start a sandbox"):
            streams = {"stdin": 1, "stdout": 1, "stream": 1}
            self._stream = AttachedStream(self._api.attach_socket(self._container, streams))
            self._api.start(self._container)

    def send(self, data: bytes, timeout: float) -> None:
        assert self._stream
        self._stream.send(data, timeout)

    def receive(self, size: int, timeout: float) -> bytes:
        assert self._stream
        return self._stream.receive(size, timeout)

    def interrupt(self) -> None:
        if self._stream:
            self._stream.interrupt()

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        # If this fails the container is gone, or going, or is left for the reaper.
        with contextlib.suppress(DockerException, OSError):
            self._api.remove_container(self._container, force=True)
