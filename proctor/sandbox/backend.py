"""What a back end provides, and what every back end sends to a new supervisor."""

import contextlib
import hashlib
import importlib.util
import json
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from proctor.errors import Unavailable
from proctor.sandbox.environment import Environment
from proctor.sandbox.guest import wire

PYTHON_FLAGS = ("-S", "-s", "-B")

Notify = Callable[[str], None]


class Link:
    """A socket that is a started guest's stdin and stdout."""

    config: dict[str, Any]  # The back end's part of the supervisor's configuration.
    image: str | None = None
    build: str  # Tells apart runtimes that describe themselves alike.

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, size: int, timeout: float) -> bytes:
        """Up to `size` bytes; none at the end of the stream."""
        self._socket.settimeout(timeout)
        return self._socket.recv(size)

    def interrupt(self) -> None:
        """Make a `receive` on another thread return."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """End the guest, and remove all that it had."""
        self.interrupt()
        self._socket.close()


class Backend(ABC):
    name: str
    # Its sandboxes are this process's children, and so count against its memory limit.
    shares_our_cgroup = True

    def prepare(self, environments: Sequence[str], notify: Notify) -> None:
        """Fetch or build what they need. Raises Unavailable, with the fix."""
        self.check()

    @abstractmethod
    def start(self, environment: Environment) -> Link: ...

    @abstractmethod
    def check(self) -> None:
        """Raises Unavailable if the back end itself is down."""

    def close(self) -> None:  # noqa: B027
        """End what it runs outside the pool's sandboxes."""

    def reap(self) -> int:
        """Remove what killed processes have left behind, and say how much there was.

        A supervisor that is our child leaves nothing: it cleans up when its stdin ends.
        """
        return 0


def sample_variables(scratch: str, seed: int) -> dict[str, str]:
    """All that a sample finds in its environment."""
    return {
        # But for this, the supervisor's alone: or each child would look up the same symbols again.
        "LD_BIND_NOW": "1",
        "PATH": "/usr/local/bin:/usr/bin:/bin",
        "HOME": scratch,
        "TMPDIR": scratch,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": str(seed),
        # Each extra arena or BLAS thread would take its share of RLIMIT_AS.
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        "MPLBACKEND": "Agg",
        # Or pandas, by way of pyarrow, would start a thread, and could not be preloaded.
        "JE_ARROW_MALLOC_CONF": "background_thread:false",
    }


def _guest_sources() -> dict[str, str]:
    folder = Path(wire.__file__).parent
    files = {file.relative_to(folder.parent).with_suffix(""): file for file in folder.rglob("*.py")}
    return {".".join(path.parts): files[path].read_text(encoding="utf-8") for path in sorted(files)}


# Read now, since the files may be upgraded under a process that goes on running the old code.
GUEST_SOURCES = _guest_sources()
GUEST_HASH = hashlib.sha256("".join(GUEST_SOURCES.values()).encode()).hexdigest()
BOOT_SOURCE = GUEST_SOURCES["guest.boot"]


def boot_frame(config: dict[str, Any], main: str = "guest.supervisor.serving") -> bytes:
    """What `guest/boot.py` needs to run the module `main`."""
    # As source, since importing it needs Linux and the engine may be on another machine.
    pyseccomp = importlib.util.find_spec("pyseccomp")
    if pyseccomp is None or pyseccomp.origin is None:
        raise Unavailable("pyseccomp is missing. Install proctor again.")
    payload = json.dumps(
        {
            **config,
            "main": main,
            "modules": GUEST_SOURCES,
            "pyseccomp": Path(pyseccomp.origin).read_text(encoding="utf-8"),
        }
    ).encode()
    return wire.LENGTH.pack(len(payload)) + payload
