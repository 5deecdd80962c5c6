"""The Python that a sample sees: the standard library and some packages, as under human-eval."""

import importlib.machinery
import io
import os
import site
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn, TextIO

from ..jail.readable import Packages
from . import ready_pytest

# Imported once here, since most samples would otherwise spend longer on them than on their tests.
_PRELOADED = (
    *("typing", "collections", "itertools", "functools", "operator", "math", "re", "string"),
    *("heapq", "bisect", "copy", "random"),
)
# A build of Python may lack any of these. One that it has must load.
_OPTIONAL = ("zlib", "_bz2", "_lzma", "_hashlib", "_ssl", "_decimal", "_sqlite3", "pyexpat")
_USES_OF_NUMPY = (
    "import numpy",
    "import numpy; assert numpy.linalg.inv(numpy.eye(9) @ numpy.eye(9)).sum() == 9",
)


class _NoInput(io.RawIOBase):
    """As under human-eval and pytest, a program may name its input, and may not read it."""

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, _: object) -> NoReturn:
        raise OSError("a sample has no standard input")


def _discarding(fd: int) -> TextIO:
    """The descriptor is open on the null device."""
    return open(fd, "w", encoding="utf-8", errors="backslashreplace", closefd=False)


class _Finder:
    """Finds some packages, and nothing else of the folders that they are in. It seeds numpy."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders
        self.seed: int | None = None

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        if name in self._folders:
            return importlib.machinery.PathFinder.find_spec(name, [self._folders[name]])
        if name not in ("numpy.random", "threadpoolctl"):
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adjust(module: ModuleType) -> None:
            execute(module)
            if name == "numpy.random":
                module.seed(self.seed)
            else:  # scikit-learn uses it. It can do without /proc, which the jail keeps closed.
                vars(module)["_HAS_PROCFS"] = False

        spec.loader.exec_module = execute_and_adjust
        return spec


class _LateModules:
    """Notes the submodules that their package's own import does not load.

    Once preloaded, `package.module` works after only `import package`, which elsewhere fails.
    """

    def __init__(self) -> None:
        self.names: list[str] = []

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        package = sys.modules.get(name.rpartition(".")[0])
        if package and not getattr(package.__spec__, "_initializing", False):
            self.names.append(name)


class Runtime:
    def __init__(self, config: dict[str, Any]) -> None:
        self.packages = Packages(config)
        self._finder = _Finder(self.packages.folders)
        sys.meta_path.insert(0, self._finder)
        self.late_modules: list[str] = []
        for name in _PRELOADED:
            __import__(name)
        self._seed_random = sys.modules["random"].seed

    def describe(self) -> dict[str, Any]:
        versions = self.packages.versions_beside("numpy")
        python, numpy = sys.version.split()[0], versions.get("numpy", "unknown")
        return {
            "runtime": f"Python {python}, numpy {numpy}, {os.uname().machine}",
            "packages": versions if self.packages.own_folder else {},
            "late_modules": self.late_modules,
        }

    @property
    def is_intact(self) -> bool:
        """An environment may be removed under a worker."""
        return not self.packages.own_folder or os.path.isdir(self.packages.own_folder)

    def preload(self, names: Sequence[str]) -> None:
        late = _LateModules()
        sys.meta_path.insert(0, late)
        for name in names:
            try:
                __import__(name)
            except Exception as error:
                raise RuntimeError(f"`import {name}` fails in it: {error}") from None
            # A fork has only one thread, and would hang on whatever the others had locked.
            if len(os.listdir("/proc/self/task")) > 1:
                raise RuntimeError(f"`import {name}` starts a thread, so it cannot be preloaded")
        sys.meta_path.remove(late)
        self.late_modules = [name for name in late.names if name in sys.modules]
        if "pytest" in names:
            ready_pytest.start_session()

    def install(self) -> None:
        """Become the process that each sample is a copy of."""
        site.setquit()
        # Kept, since a stream that nothing holds closes the buffer that a sample has wrapped anew.
        stdin = io.TextIOWrapper(io.BufferedReader(_NoInput()), encoding="utf-8")
        self._streams = sys.stdin, sys.stdout, sys.stderr = stdin, _discarding(1), _discarding(2)
        sys.argv[:] = [""]
        for name in [name for name in sys.modules if name.partition(".")[0] == "guest"]:
            del sys.modules[name]
        sys.modules["__main__"] = ModuleType("__main__")

    def seed(self, seed: int) -> None:
        if seed != self._finder.seed:
            self._seed_random(seed)
            self._finder.seed = seed
            if "numpy.random" in sys.modules:
                sys.modules["numpy.random"].seed(seed)

    def prove(self) -> None:
        """Use each part that loads a shared library. Run in the jail, by a throwaway process."""
        optional = [name for name in _OPTIONAL if importlib.machinery.PathFinder.find_spec(name)]
        for statement in (*(f"import {name}" for name in optional), *_USES_OF_NUMPY):
            try:
                exec(statement, {})
            except Exception as error:
                # numpy puts a page of advice before the cause.
                cause = str(error.__cause__ or error).strip().rpartition("\n")[2]
                raise RuntimeError(f"`{statement}` fails in it: {cause}") from None
