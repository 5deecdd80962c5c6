"""The file jail: a Landlock ruleset, built once and entered by each child."""

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Iterable

from .kernel import O_PATH, prepare, syscall

# The same numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
EXECUTE, _MAKE_LINK = 1 << 0, 1 << 12
_FILE_RIGHTS = EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE

LIST = _READ_DIR
READ = _READ_FILE | _READ_DIR
WRITE = (
    READ | _WRITE_FILE | _TRUNCATE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _REFER
)
BUILD = WRITE | EXECUTE | _MAKE_LINK
MAKE_SOCKETS_AND_PIPES = 1 << 9 | 1 << 10


def abi(at_most: int) -> int:
    """The newest version of Landlock that the kernel accepts, or 0 where there is none.

    What it reports is not enough: some of RHEL 9's kernels say 6, and refuse the signal scope.
    """
    try:
        reported = syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    except OSError:
        return 0
    for version in range(min(reported, at_most), 0, -1):
        try:
            os.close(_create_ruleset(version))
            return version
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.E2BIG):
                raise
    return 0


def _handled_file_rights(version: int) -> int:
    count = {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)
    return (1 << count) - 1


def _create_ruleset(version: int, allows_tcp: bool = False) -> int:
    tcp = 0b11 if version >= 4 and not allows_tcp else 0
    signals_and_abstract_sockets = 0b11 if version >= 6 else 0
    files = _handled_file_rights(version)
    attributes = (ctypes.c_uint64 * 3)(files, tcp, signals_and_abstract_sockets)
    return syscall(_CREATE_RULESET, ctypes.addressof(attributes), ctypes.sizeof(attributes))


class Ruleset:
    """Denies all that `version` of Landlock can deny, but for the given rights on given paths."""

    def __init__(self, version: int, grants: Iterable[tuple[str, int]], allows_tcp: bool) -> None:
        self._handled = _handled_file_rights(version)
        self._fd = _create_ruleset(version, allows_tcp)
        self.enter = prepare("syscall", RESTRICT_SELF, self._fd, 0)
        for path, rights in grants:
            self._grant(path, rights)

    def _grant(self, path: str, rights: int) -> None:
        try:
            fd = os.open(path, O_PATH)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.ENOTDIR, errno.ELOOP):
                raise
            return
        try:
            if not stat.S_ISDIR(os.fstat(fd).st_mode):
                rights &= _FILE_RIGHTS
            rule = ctypes.create_string_buffer(struct.pack("=Qi", rights & self._handled, fd))
            syscall(_ADD_RULE, self._fd, _PATH_BENEATH, ctypes.addressof(rule))
        finally:
            # There a file keeps its identity, and so its rule, only while something holds it.
            if not path.startswith(("/proc/", "/sys/")):
                os.close(fd)
