"""The files that a Python sample may read: the runtime's own, and its environment's packages.

Landlock grants them. The bubblewrap back end asks `main` for the same list, and mounts it.
"""

import contextlib
import ctypes
import json
import os
import re
import site
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from . import kernel, landlock
from .syscalls import LIBSECCOMP

_SYSTEM_FILES = (
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/alternatives", "/dev/urandom"),
    *("/usr/share/zoneinfo", "/usr/lib/locale", "/usr/lib/ssl/openssl.cnf"),
)
_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_RECORD = re.compile(r"([^-]+)-([^-]+)(?:-.*)?\.(?:dist|egg)-info")
_SHARED_LIBRARY = re.compile(r"\.so(\.\d[\w.]*)?$")
# The extension modules that are linked to libraries, by the start of their names.
_LINKED_MODULES = (
    *("zlib.", "_bz2.", "_lzma.", "_zstd.", "_hashlib.", "_ssl.", "_decimal.", "_sqlite3."),
    *("pyexpat.", "_uuid.", "_multiarray_umath.", "_umath_linalg."),
)


# What libraries look at if it exists, and fail on if they may not read it.
_FILES_FOR_PACKAGES = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "/etc/mime.types", "/etc/timezone"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu"),
    *("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
    "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
)


class Packages:
    """Those that a sample may import: all of an added environment's, or a few of the host's."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.own_folder: str | None = config["packages"]
        self.folders: dict[str, str] = {}  # Where each of the few is installed, by its name.
        if self.own_folder:
            if not os.path.isdir(self.own_folder):
                raise RuntimeError(f"its packages are gone from {self.own_folder}")
            site.addsitedir(self.own_folder)
            self.folders["numpy"] = self.own_folder
            return
        for name, known in config["shown"].items():
            candidates = [known] if known else site.getsitepackages()
            if folder := next((one for one in candidates if _parts_of(name, one)), None):
                self.folders[name] = folder
        if "numpy" not in self.folders:
            raise RuntimeError("numpy is not installed")

    def paths(self) -> Iterator[str]:
        for name, folder in self.folders.items():
            yield from (f"{folder}/{part}" for part in _parts_of(name, folder))

    def versions_beside(self, name: str) -> dict[str, str]:
        """Of all that is installed in the same folder."""
        found = filter(None, map(_RECORD.fullmatch, sorted(_entries(self.folders[name]))))
        return {one[1].lower().replace("_", "-"): one[2] for one in found}


def _parts_of(name: str, folder: str) -> list[str]:
    own = (name, f"{name}.py", f"{name}.libs")
    return [entry for entry in _entries(folder) if entry in own or entry.startswith(f"{name}-")]


def grants(shown: Packages, hidden: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Paths and their rights. `hidden` stay unreadable even among the runtime's own files."""
    # By name too: from 3.14, `site` in a venv does not mention those of the base installation.
    packages = [f"{folder}/{name}" for folder in sys.path for name in _PACKAGE_FOLDERS]
    hidden = [os.path.realpath(path) for path in (*hidden, *packages, *site.getsitepackages())]
    for folder in sys.path:
        yield from ((path, landlock.READ) for path in _all_but(hidden, folder))
        yield folder, landlock.LIST
    yield from ((path, landlock.READ) for path in shown.paths())
    # The import system lists a folder before it looks for a package there.
    yield from ((folder, landlock.LIST) for folder in set(shown.folders.values()))
    libraries = _shared_libraries(shown.folders["numpy"], hidden)
    for path in (*libraries, *_SYSTEM_FILES, *(_FILES_FOR_PACKAGES if shown.own_folder else ())):
        yield path, landlock.READ
    yield os.devnull, landlock.WRITE


def _entries(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _holds_any(folder: str, paths: Sequence[str]) -> bool:
    return any(path.startswith(folder + "/") and os.path.exists(path) for path in paths)


def _all_but(hidden: Sequence[str], path: str) -> Iterator[str]:
    # Landlock has no rule that denies, so a folder with a hidden part is granted piece by piece.
    real = os.path.realpath(path)
    if real in hidden:
        return
    if not _holds_any(real, hidden):
        yield path
        return
    for entry in os.listdir(path):
        yield from _all_but(hidden, f"{path}/{entry}")


def _shared_libraries(numpy_folder: str, hidden: Sequence[str]) -> Iterator[str]:
    """Those that the runtime is linked to, and their neighbours, which they may load later."""
    linked = json.loads(
        kernel.in_another_process(lambda _: json.dumps(_linked(numpy_folder)).encode())
    )
    yield from linked
    folders = {os.path.dirname(path) for path in (*linked, *map(os.path.realpath, linked))}
    folders.add(f"{sys.base_prefix}/lib")
    folders.update(filter(os.path.isabs, os.environ.get("LD_LIBRARY_PATH", "").split(":")))
    for folder in folders - set(sys.path):
        real, entries = os.path.realpath(folder), _entries(folder)
        has_packages = any(entry.startswith("python") for entry in entries)
        is_systems = f"{real}/".startswith(_SYSTEM_LIBRARIES)
        if is_systems and not has_packages and not _holds_any(real, hidden):
            yield folder
        else:
            yield from (f"{folder}/{entry}" for entry in entries if _SHARED_LIBRARY.search(entry))


class _LoadedObject(ctypes.Structure):
    """The start of a `struct dl_phdr_info`."""

    _fields_ = (("address", ctypes.c_void_p), ("path", ctypes.c_char_p))


def _linked(numpy_folder: str) -> list[str]:
    """Load the extension modules, without starting them, and see what the loader has opened."""
    folders = [*sys.path, *(f"{numpy_folder}/numpy/{one}" for one in ("core", "_core", "linalg"))]
    modules = [
        f"{folder}/{entry}"
        for folder in folders
        for entry in _entries(folder)
        if entry.startswith(_LINKED_MODULES) and entry.endswith(".so")
    ]
    for library in (LIBSECCOMP, *modules):
        with contextlib.suppress(OSError):  # The self-test reports it.
            ctypes.CDLL(library)
    paths: list[str] = []

    def note(loaded: Any) -> int:
        paths.append(os.fsdecode(loaded.contents.path or b""))
        return 0

    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(_LoadedObject))
    ctypes.CDLL(None).dl_iterate_phdr(callback(note), None)
    return list(filter(os.path.isabs, paths))


def main(config: dict[str, Any]) -> None:
    granted = grants(Packages(config), config["hidden"])
    paths = [path for path, rights in granted if rights != landlock.LIST]
    print(json.dumps([path for path in paths if not path.startswith(("/proc/", "/sys/"))]))
