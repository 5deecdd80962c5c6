"""The back end that needs no daemon and no root: the supervisor as a child of this process."""

import contextlib
import importlib.util
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from proctor.errors import Unavailable
from proctor.model import SEED
from proctor.sandbox.backend import PYTHON_FLAGS, Notify, Spec, environment, guest_source
from proctor.sandbox.guest.scratch import Scratch


class NativeBackend:
    name = "native"

    def __init__(self, hidden: Sequence[Path]) -> None:
        """`hidden` stay unreadable even if they lie among the runtime's own files."""
        self._hidden = [str(path) for path in hidden]

    def prepare(self, languages: Sequence[str], notify: Notify) -> None:
        self.check()
        if others := [language for language in languages if language != "python"]:
            raise Unavailable(f"The native sandbox grades only Python; {others[0]} needs Docker.")

    def check(self) -> None:
        if sys.platform != "linux":
            raise Unavailable("The native sandbox needs Linux.")

    def start(self, spec: Spec) -> "NativeLink":
        try:
            return NativeLink(self._hidden)
        except OSError as error:
            raise Unavailable(f"The native sandbox could not start: {error}.") from None

    def reap(self) -> int:
        return 0  # A supervisor outlives its host just long enough to clean up.


class NativeLink:
    image: str | None = None
    build = sys.version

    def __init__(self, hidden: list[str]) -> None:
        numpy = importlib.util.find_spec("numpy")
        numpy_folder = str(Path(numpy.origin).parents[1]) if numpy and numpy.origin else None
        self._scratch = tempfile.mkdtemp(prefix="proctor-scratch-")
        self.config: dict[str, Any] = {
            "container": False,
            "scratch": self._scratch,
            "numpy_folder": numpy_folder,
            "hidden": hidden,
        }
        # Some Pythons, such as a cluster's modules, find their own libraries only through this.
        loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, *PYTHON_FLAGS, "-c", guest_source("boot")],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=environment(self._scratch, SEED) | loader,
                cwd=self._scratch,
                start_new_session=True,  # Ctrl-C is for the host, which then ends us in order.
            )

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, size: int, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        return self._socket.recv(size)

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        self._socket.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with contextlib.suppress(OSError):
            Scratch(self._scratch, 0, own_file_system=False).empty()
            os.rmdir(self._scratch)
