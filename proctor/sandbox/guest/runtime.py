"""The Python that a sample sees: the standard library and numpy, set up as under human-eval."""

import importlib.machinery
import io
import os
import site
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any, NoReturn

from . import landlock

# Imported once here, since most samples would otherwise spend longer on them than on their tests.
_PRELOADED = (
    *("typing", "collections", "itertools", "functools", "operator", "math", "re", "string"),
    *("heapq", "bisect", "copy", "random"),
)
_SYSTEM_FILES = (
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/alternatives", "/dev/urandom"),
    *("/usr/share/zoneinfo", "/usr/lib/locale", "/usr/lib/ssl/openssl.cnf"),
)


class _Discard(io.StringIO):
    write = staticmethod(str.__len__)


class _Unreadable(io.StringIO):
    def read(self, *_: object) -> NoReturn:
        raise OSError("a sample has no standard input")

    readline = readlines = read

    def readable(self) -> bool:
        return False


class NumpyFinder:
    """Finds numpy, and nothing else of the folder that it is installed in, and seeds it."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.seed: int | None = None

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        if name == "numpy":
            return importlib.machinery.PathFinder.find_spec(name, [self._folder])
        if name != "numpy.random":
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            execute(module)
            module.seed(self.seed)

        spec.loader.exec_module = execute_and_seed
        return spec


class Runtime:
    def __init__(self, numpy_folder: str | None, numpy_loaded: bool) -> None:
        self._numpy_loaded = numpy_loaded
        folders = [numpy_folder] if numpy_folder else site.getsitepackages()
        self._numpy_folder = next((f for f in folders if os.path.isdir(f"{f}/numpy")), None)
        if self._numpy_folder is None:
            raise RuntimeError("numpy is not installed")
        self._numpy_parts = [
            entry
            for entry in os.listdir(self._numpy_folder)
            if entry in ("numpy", "numpy.libs") or entry.startswith("numpy-")
        ]
        self._finder = NumpyFinder(self._numpy_folder)
        for name in _PRELOADED:
            __import__(name)
        self._seed_random = sys.modules["random"].seed

    def describe(self) -> str:
        versions = [part.split("-")[1] for part in self._numpy_parts if "-" in part]
        numpy = versions[0].removesuffix(".dist").removesuffix(".egg") if versions else "unknown"
        return f"Python {sys.version.split()[0]}, numpy {numpy}, {os.uname().machine}"

    def install(self) -> None:
        """Become the process that each sample is a copy of."""
        sys.meta_path.insert(0, self._finder)
        site.setquit()
        sys.stdin, sys.stdout, sys.stderr = _Unreadable(), _Discard(), _Discard()
        sys.argv[:] = [""]
        if self._numpy_loaded:
            __import__("numpy")
        for name in [name for name in sys.modules if name.partition(".")[0] == "guest"]:
            del sys.modules[name]
        sys.modules["__main__"] = ModuleType("__main__")

    def seed(self, seed: int) -> None:
        if seed != self._finder.seed:
            self._seed_random(seed)
            self._finder.seed = seed
            if "numpy.random" in sys.modules:
                sys.modules["numpy.random"].seed(seed)

    def grants(self, hidden: Sequence[str]) -> Iterator[tuple[str, int]]:
        """The runtime's own files: not other installed packages, nor anything `hidden`."""
        hidden = [os.path.realpath(path) for path in (*hidden, *site.getsitepackages())]
        for folder in sys.path:
            yield from _all_but(hidden, os.path.realpath(folder))
            yield folder, landlock.LIST
        for part in self._numpy_parts:
            yield f"{self._numpy_folder}/{part}", landlock.READ
        # The import system lists a folder before it looks for a package there.
        yield str(self._numpy_folder), landlock.LIST
        for folder in _library_folders():
            yield from _shared_libraries(hidden, folder)
        for path in _SYSTEM_FILES:
            yield path, landlock.READ
        yield os.devnull, landlock.WRITE


def _holds_any(folder: str, paths: Sequence[str]) -> bool:
    return any(path.startswith(folder + "/") and os.path.exists(path) for path in paths)


def _all_but(hidden: Sequence[str], path: str) -> Iterator[tuple[str, int]]:
    # Landlock has no rule that denies, so a folder with a hidden part is granted piece by piece.
    if path in hidden:
        return
    if not _holds_any(path, hidden):
        yield path, landlock.READ
        return
    for entry in os.listdir(path):
        yield from _all_but(hidden, f"{path}/{entry}")


def _library_folders() -> set[str]:
    with open("/proc/self/maps") as maps:
        mapped = {line.split(maxsplit=5)[-1].rstrip("\n") for line in maps}
    folders = {os.path.dirname(path) for path in mapped if ".so" in os.path.basename(path)}
    return {os.path.realpath(folder) for folder in (*folders, f"{sys.base_prefix}/lib")}


def _shared_libraries(hidden: Sequence[str], folder: str) -> Iterator[tuple[str, int]]:
    entries = os.listdir(folder) if os.path.isdir(folder) else []
    if _holds_any(folder, hidden) or any(entry.startswith("python") for entry in entries):
        yield from ((f"{folder}/{entry}", landlock.READ) for entry in entries if ".so" in entry)
    else:
        yield folder, landlock.READ
