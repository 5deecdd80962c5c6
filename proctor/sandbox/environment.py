"""All that a sandbox is. Which queue its work comes by is another matter: see `Pool.serve`."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from proctor.model import SEED, Limits
from proctor.sandbox.jobs import CommandJob

# pytest, and what its versions import.
_OF_PYTEST = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments", "attr")
_SUPERVISOR_MB, _COMPILER_MB, _PRELOADED_MB = 96, 1280, 1024


@dataclass(frozen=True)
class Packages:
    """What an admin has added to Python, installed in a folder, in an image, or in both."""

    folder: str = ""
    image: str = ""
    versions: tuple[tuple[str, str], ...] = ()
    preload: tuple[str, ...] = ()
    allows_processes: bool = False
    # Submodules that preloading makes reachable with no import of their own.
    late_modules: frozenset[str] = field(default=frozenset(), compare=False)
    # A digest of the packages that came from no index, whose versions need not tell them apart.
    own_code: str = ""


@dataclass(frozen=True)
class Environment:
    """Two sandboxes of one team with equal environments are interchangeable."""

    name: str  # For people, and with no `packages` also that of its image.
    # Where samples are commands, which may start processes: a job that any working image passes.
    # Without one, each sample is a fork of the supervisor's Python.
    known_pass: CommandJob | None = field(default=None, compare=False)
    packages: Packages | None = None
    # The rest is fitted to a task, and then to each of its jobs.
    memory_mb: int = Limits.memory_mb
    scratch_mb: int = Limits.scratch_mb
    is_reused: bool = True
    hash_seed: int = SEED  # Python fixes the order of its sets as it starts.
    preloaded: tuple[str, ...] = ()
    allows_processes: bool = False

    @property
    def runs_commands(self) -> bool:
        return self.known_pass is not None

    @property
    def shown_packages(self) -> tuple[str, ...]:
        """Those beside proctor, or in Python's image, that samples may import."""
        return ("numpy", *_OF_PYTEST) if "pytest" in self.preloaded else ("numpy",)

    @property
    def idle_mb(self) -> int:
        """The most memory that its sandbox keeps between jobs."""
        if self.known_pass and self.known_pass.commands.warm_compiler:
            return _SUPERVISOR_MB + _COMPILER_MB
        return _SUPERVISOR_MB + (_PRELOADED_MB if self.packages and self.preloaded else 0)

    def most_mb(self, processes: int) -> int:
        """The most that it uses, for jobs with that many processes that each have the limit."""
        if not processes:
            return self.idle_mb
        if self.runs_commands:
            # A runtime needs room beside its heap, and a compiler whatever the sample's limit.
            return _SUPERVISOR_MB + self.scratch_mb + max(self.memory_mb * 5 // 4, _COMPILER_MB)
        if self.allows_processes:  # Only its container bounds them. It has a /dev/shm too.
            return self.idle_mb + 2 * (self.memory_mb + self.scratch_mb)
        return self.idle_mb + processes * self.memory_mb + self.scratch_mb

    @cached_property
    def digest(self) -> str:
        """Of its contents and rights. It is the same on any host that has the same packages."""
        packages = self.packages
        contents: object = self.name
        if packages:
            contents = packages.versions, packages.own_code, packages.allows_processes
        return hashlib.sha256(ascii(contents).encode()).hexdigest()[:16]
