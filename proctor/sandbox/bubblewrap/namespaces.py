"""The supervisor as the first process of new namespaces, whose root holds only the runtime.

Every option here is in bubblewrap 0.4.0, which RHEL 8 has.
"""

import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cachetools

from proctor.errors import Unavailable
from proctor.model import DEFAULT_LANGUAGE
from proctor.sandbox.backend import Backend, boot_frame
from proctor.sandbox.bubblewrap.mounts import read_only_view
from proctor.sandbox.child import ChildLink, child_environment, python_command, runtime_config
from proctor.sandbox.environment import Environment

# Not /scratch, where a cluster may keep the Python that we have to mount.
_SCRATCH = "/proctor-scratch"
_START_SECONDS = 120
# A worker may run for months, while the host's libraries are upgraded.
_KEEP_COMMAND_SECONDS = 60
# No --die-with-parent: it follows the thread that started us. The supervisor ends with its stdin.
_NAMESPACES = (
    *("--unshare-all", "--unshare-user", "--hostname", "sandbox", "--cap-drop", "ALL"),
    # Otherwise the first process is bubblewrap's own, whose memory a sample could open.
    "--as-pid-1",
)
_OWN_FILE_SYSTEMS = (
    *("--proc", "/proc", "--remount-ro", "/proc"),
    *("--symlink", "/proc/self/fd", "/dev/fd", "--symlink", "fd/0", "/dev/stdin"),
    *("--symlink", "fd/1", "/dev/stdout", "--symlink", "fd/2", "/dev/stderr"),
    *("--tmpfs", _SCRATCH, "--chdir", _SCRATCH, "--remount-ro", "/"),
)


class BubblewrapBackend(Backend):
    name = "bubblewrap"

    def __init__(self, hidden: Sequence[Path]) -> None:
        self._hidden = hidden
        self._commands = cachetools.TTLCache[str, list[str]](64, _KEEP_COMMAND_SECONDS)
        self._lock = threading.Lock()

    def check(self) -> None:
        # With nothing on its stdin, the guest ends at once.
        tried = _run(self._command(self._config(Environment(DEFAULT_LANGUAGE))), b"")
        if tried.returncode:
            raise Unavailable(
                f"The bubblewrap sandbox could not start: {_last_words(tried)}. It needs user "
                "namespaces: see `sysctl user.max_user_namespaces`, and on Ubuntu "
                "`sysctl kernel.apparmor_restrict_unprivileged_userns`."
            )

    def start(self, environment: Environment) -> ChildLink:
        config = self._config(environment)
        try:
            return ChildLink(self._command(config), config, cwd="/")
        except OSError as error:
            raise Unavailable(f"The bubblewrap sandbox could not start: {error}.") from None

    def _config(self, environment: Environment) -> dict[str, Any]:
        return {"container": True, "scratch": _SCRATCH, **runtime_config(self._hidden, environment)}

    def _command(self, config: dict[str, Any]) -> list[str]:
        if sys.platform != "linux":
            raise Unavailable("The bubblewrap sandbox needs Linux.")
        # Beside our Python too, for a conda environment that was not activated.
        bwrap = shutil.which("bwrap") or shutil.which("bwrap", path=Path(sys.executable).parent)
        if bwrap is None:
            raise Unavailable(
                "bubblewrap is not installed. Install the system's package, or with no root, "
                "run `conda install -c conda-forge bubblewrap`."
            )
        key = json.dumps(config)
        with self._lock:
            if (command := self._commands.get(key)) is None:
                view = read_only_view(_runtime_files(config))
                options = [*_NAMESPACES, *view, *_OWN_FILE_SYSTEMS]
                command = self._commands[key] = [bwrap, *options, *python_command()]
            return command


def _runtime_files(config: dict[str, Any]) -> list[str]:
    """What a sample may read, and what Python needs to start."""
    asked = _run(python_command(), boot_frame(config, main="guest.jail.readable"))
    if asked.returncode:
        raise Unavailable(f"Python's own files could not be listed: {_last_words(asked)}.")
    venv = Path(sys.executable).parents[1] / "pyvenv.cfg"
    return [*json.loads(asked.stdout), sys.executable, str(venv)]


def _run(command: Sequence[str], stdin: bytes) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            env=child_environment(_SCRATCH),
            cwd="/",
            timeout=_START_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable("The bubblewrap sandbox took too long to start.") from None
    except OSError as error:
        raise Unavailable(f"The bubblewrap sandbox could not start: {error}.") from None


def _last_words(done: "subprocess.CompletedProcess[bytes]") -> str:
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return last_line.rstrip(".") or f"it ended with status {done.returncode}"
