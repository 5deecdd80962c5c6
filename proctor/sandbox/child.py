"""A supervisor that runs on this process's own Python, as its child."""

import importlib.util
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from proctor.errors import Unavailable
from proctor.model import SEED
from proctor.sandbox.backend import BOOT_SOURCE, PYTHON_FLAGS, Link, sample_variables
from proctor.sandbox.environment import Environment


def python_command() -> list[str]:
    return [sys.executable, *PYTHON_FLAGS, "-P", "-c", BOOT_SOURCE]


def child_environment(scratch: str, hash_seed: int = SEED) -> dict[str, str]:
    variables = sample_variables(scratch, hash_seed)
    # A cluster's modules find their libraries, such as numpy's BLAS, only through this.
    if folders := os.environ.get("LD_LIBRARY_PATH"):
        absolute = map(os.path.abspath, filter(None, folders.split(":")))
        variables["LD_LIBRARY_PATH"] = ":".join(absolute)
    return variables


def runtime_config(hidden: Sequence[Path], environment: Environment) -> dict[str, Any]:
    """`hidden` stay unreadable even if they lie among the runtime's own files."""
    packages = environment.packages
    if packages and not packages.folder:
        raise Unavailable(
            f"The environment {environment.name} was made for Docker, or for another Python."
        )
    shown = {name: _folder_with(name) for name in environment.shown_packages}
    return {
        "packages": packages and packages.folder,
        "shown": {name: folder for name, folder in shown.items() if folder},
        "hash_seed": environment.hash_seed,
        "hidden": [str(path) for path in hidden],
    }


def _folder_with(package: str) -> str | None:
    found = importlib.util.find_spec(package)
    if not (found and found.origin):
        return None
    return str(Path(found.origin).parents[1 if found.submodule_search_locations else 0])


class ChildLink(Link):
    build = sys.version

    def __init__(self, command: Sequence[str], config: dict[str, Any], cwd: str) -> None:
        self.config = config
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        with theirs:
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=child_environment(config["scratch"], config["hash_seed"]),
                cwd=cwd,
                start_new_session=True,  # Ctrl-C is for the host, which then ends us in order.
            )

    def close(self) -> None:
        super().close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            # The whole group, since under bubblewrap the supervisor is our grandchild.
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
