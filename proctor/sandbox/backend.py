"""What a back end provides, and what every back end sends to a new supervisor."""

import hashlib
import importlib.util
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from proctor.errors import Unavailable
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import Job

# In an order in which each imports only earlier ones.
_GUEST_MODULES = (
    *("kernel", "landlock", "throwaway", "syscalls", "readable", "wire", "runtime", "stack"),
    *("jail", "scratch", "clock", "findings", "watching", "proofs", "standard", "codec"),
    *("bytecode", "calls", "candidate", "warm_compiler"),
    *("tester", "channel", "processes", "commands", "livecodebench", "as_main", "functions"),
    *("scripts", "roles", "shared_tester", "rehearsal", "supervisor"),
)
PYTHON_FLAGS = ("-S", "-s", "-B")

Notify = Callable[[str], None]


# pytest, and what its versions import.
_OF_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "attr")


@dataclass(frozen=True)
class Packages:
    """What an admin has added to Python, installed in a folder, in an image, or in both."""

    folder: str = ""
    image: str = ""
    preload: tuple[str, ...] = ()
    allows_processes: bool = False
    # Submodules that preloading makes reachable with no import of their own.
    late_modules: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class Environment:
    """What a sandbox holds. Its name is also that of its queues."""

    name: str
    # Samples are commands, which may start processes. If not, each is a fork of the supervisor.
    runs_commands: bool = False
    # For commands: a job that any working image passes.
    known_pass: Job | None = field(default=None, compare=False)
    packages: Packages | None = None
    # In these, the sandboxes of one environment differ, to suit their jobs.
    preloaded: tuple[str, ...] = ()
    allows_processes: bool = False

    @property
    def shown_packages(self) -> tuple[str, ...]:
        """Those beside proctor, or in Python's image, that samples may import."""
        return ("numpy", *_OF_PYTEST) if "pytest" in self.preloaded else ("numpy",)


@dataclass(frozen=True)
class Spec:
    """Sandboxes with the same spec are interchangeable."""

    team: int
    environment: Environment
    memory_mb: int
    scratch_mb: int


class Link(Protocol):
    """A started guest's stdin and stdout."""

    config: dict[str, Any]  # The back end's part of the supervisor's configuration.
    image: str | None
    build: str  # Tells apart runtimes that describe themselves alike.

    def send(self, data: bytes, timeout: float) -> None: ...

    def receive(self, size: int, timeout: float) -> bytes:
        """Up to `size` bytes; none at the end of the stream."""

    def interrupt(self) -> None:
        """Make a `receive` on another thread return."""

    def close(self) -> None:
        """End the guest, and remove all that it had."""


class Backend(Protocol):
    name: str

    def prepare(self, environments: Sequence[str], notify: Notify) -> None:
        """Fetch or build what they need. Raises Unavailable, with the fix."""

    def start(self, spec: Spec) -> Link: ...

    def check(self) -> None:
        """Raises Unavailable if the back end itself is down."""

    def reap(self) -> int:
        """Remove what killed processes have left behind, and say how much there was."""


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


@cache
def guest_source(module: str) -> str:
    return Path(wire.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")


@cache
def guest_hash() -> str:
    return hashlib.sha256("".join(map(guest_source, _GUEST_MODULES)).encode()).hexdigest()


def boot_frame(config: dict[str, Any], main: str = "supervisor") -> bytes:
    """What `guest/boot.py` needs to run the module `main`."""
    modules = _GUEST_MODULES[: _GUEST_MODULES.index(main) + 1]
    # As source, since importing it needs Linux and the engine may be on another machine.
    pyseccomp = importlib.util.find_spec("pyseccomp")
    if pyseccomp is None or pyseccomp.origin is None:
        raise Unavailable("pyseccomp is missing. Install proctor again.")
    payload = json.dumps(
        {
            **config,
            "modules": [(name, guest_source(name)) for name in modules],
            "pyseccomp": Path(pyseccomp.origin).read_text(encoding="utf-8"),
        }
    ).encode()
    return wire.LENGTH.pack(len(payload)) + payload
