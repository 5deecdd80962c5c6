"""Starting and ending sandbox containers."""

import contextlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import docker
from docker.errors import DockerException
from docker.types import LogConfig, Ulimit

from proctor.errors import Unavailable
from proctor.model import DEFAULT_LANGUAGE
from proctor.sandbox.backend import BOOT_SOURCE, PYTHON_FLAGS, Backend, Notify, sample_variables
from proctor.sandbox.docker import images, orphans
from proctor.sandbox.docker.engine import connect, engine_errors
from proctor.sandbox.docker.stream import AttachedStream
from proctor.sandbox.docker.traits import Traits
from proctor.sandbox.environment import Environment
from proctor.sandbox.guest.jail.scratch import MAX_ENTRIES
from proctor.settings import Settings

_QUICK_TO_BUILD = {DEFAULT_LANGUAGE}  # These are built unasked.
_SCRATCH = "/scratch"
_NOBODY = 65534
_PACKAGES = "/opt/packages"  # In an added environment's image.
_MAX_TASKS = 256
# Warnings that take nothing from the jail. Any other may mean that a limit was dropped.
_HARMLESS_WARNINGS = ("IPv4 forwarding", "bridge-nf-call", "requested image's platform")


class DockerBackend(Backend):
    name = "docker"
    shares_our_cgroup = False

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._api = connect()

    @cached_property
    def _traits(self) -> Traits:
        with engine_errors("describe itself"):
            return Traits.of(self._api.version(), self._api.info())

    def prepare(self, environments: Sequence[str], notify: Notify) -> None:
        self._traits.refuse_if_unsafe(self._settings.container_runtime)
        names = {one: images.name_of(one, self._settings.image_prefix) for one in environments}
        missing = {one: name for one, name in names.items() if not images.find(self._api, name)}
        if self._settings.image_prefix:
            for image in missing.values():
                notify(f"Pulling the sandbox image {image}.")
                images.pull(self._api, image)
        elif missing.keys() <= _QUICK_TO_BUILD and not self._settings.offline:
            for environment, image in missing.items():
                notify(f"Building the sandbox image {image}. This takes about a minute.")
                images.build(self._api, environment, image)
        elif missing:
            raise Unavailable(
                f"There is no sandbox image for {', '.join(missing)}. Run `proctor images build "
                f"{' '.join(missing)}`, or set PROCTOR_IMAGE_PREFIX to use prebuilt ones."
            )

    def check(self) -> None:
        with engine_errors("be reached"):
            self._api.ping()

    def reap(self) -> int:
        return orphans.reap(self._api)

    def start(self, environment: Environment) -> "DockerLink":
        self._traits.refuse_if_unsafe(self._settings.container_runtime)
        image, image_id = self._image_for(environment)
        by_name = sample_variables(_SCRATCH, environment.hash_seed)
        variables = [f"{key}={value}" for key, value in by_name.items()]
        with engine_errors("create a sandbox"):
            created = self._api.create_container(
                image_id,
                entrypoint=["env", "-i", *variables, "python3", *PYTHON_FLAGS, "-c"],
                command=[BOOT_SOURCE],
                user=f"{_NOBODY}:{_NOBODY}",
                hostname="sandbox",
                stdin_open=True,
                # Without this its network is still `none`, but `localhost` has an address.
                network_disabled=not environment.allows_processes,
                labels={orphans.OWNER_LABEL: orphans.owner()},
                use_config_proxy=False,
                host_config=self._host_config(environment),
            )
        container = created["Id"]
        with contextlib.ExitStack() as undo, engine_errors("start a sandbox"):
            undo.callback(_remove, self._api, container)
            refuse_dropped_limits(created.get("Warnings") or [])
            link = DockerLink(self._api, container, image, image_id, environment)
            undo.callback(link.close)
            self._api.start(container)
            undo.pop_all()
        return link

    def _image_for(self, environment: Environment) -> tuple[str, str]:
        """Its name and its id."""
        name, packages = environment.name, environment.packages
        image = packages.image if packages else images.name_of(name, self._settings.image_prefix)
        if image and (image_id := images.find(self._api, image)):
            return image, image_id
        if packages:
            raise Unavailable(
                f"The environment {name} has no image on this engine. Add it again, with "
                "`proctor environments add --replace --sandbox docker`."
            )
        raise Unavailable(f"The image {image} is missing. Run `proctor images build {name}`.")

    def _host_config(self, environment: Environment) -> Any:
        traits = self._traits
        # Podman refuses both options. Its U gives the folder to the container's user.
        owner = "U" if traits.is_podman else f"uid={_NOBODY},nr_inodes={2 * MAX_ENTRIES}"
        scratch = f"size={environment.scratch_mb}m,mode=700,{owner}"
        if environment.runs_commands:
            scratch += ",exec"
        # Room for the strict judge's two processes, so that each meets its own limit first.
        memory = environment.most_mb(processes=2) << 20
        # What the engine would mount writable, where a sample could leave a file.
        writable = ["/dev/mqueue"]
        if traits.is_podman:
            writable += ["/var/tmp", "/run"]
        if traits.is_podman and not environment.packages:  # There it leads to the scratch.
            writable.append("/tmp")
        folders, kernel_settings = {_SCRATCH: scratch}, {}
        if environment.allows_processes:
            folders = {_SCRATCH: f"{scratch},exec", "/dev/shm": scratch}
            # Or a port that one sample has closed would stay taken for the next.
            kernel_settings["net.ipv4.tcp_max_tw_buckets"] = "0"
        ulimits = {"core": 1}
        if traits.is_podman and not traits.is_rootless:
            # It would ask for a million of each, and fail where it may not raise its own limits.
            ulimits |= {"nofile": 1024, "nproc": 32768}
        return self._api.create_host_config(
            network_mode="none",
            ipc_mode="none",
            read_only=True,
            tmpfs=folders | dict.fromkeys(writable, "ro,size=4k"),
            sysctls=kernel_settings or None,
            cap_drop=["ALL"],
            # The snap's AppArmor profile forbids it. The supervisor also sets it, as it starts.
            security_opt=[] if traits.is_snap else ["no-new-privileges"],
            mem_limit=memory,
            memswap_limit=memory,
            # Safe to do without: a sample is charged the CPU time of all its threads.
            nano_cpus=10**9 if traits.limits_cpu else None,
            pids_limit=_MAX_TASKS,
            ulimits=[Ulimit(name=name, soft=most, hard=most) for name, most in ulimits.items()],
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


class DockerLink(AttachedStream):
    def __init__(
        self,
        api: docker.APIClient,
        container: str,
        image: str,
        image_id: str,
        environment: Environment,
    ) -> None:
        super().__init__(api.attach_socket(container, {"stdin": 1, "stdout": 1, "stream": 1}))
        self.config = {
            "container": True,
            "scratch": _SCRATCH,
            "packages": environment.packages and _PACKAGES,
            "shown": dict.fromkeys(environment.shown_packages),
            "hidden": [],
        }
        self.image = f"{image} ({image_id.partition(':')[2][:12]})"
        self.build = image_id
        self._api, self._container = api, container

    def close(self) -> None:
        super().close()
        _remove(self._api, self._container)


def _remove(api: docker.APIClient, container: str) -> None:
    # If this fails the container is gone, or going, or is left for the reaper.
    with contextlib.suppress(DockerException, OSError):
        api.remove_container(container, force=True)
