"""The limits that every child inherits, and the locks that each puts on itself."""

import ctypes
import os
import resource
import sys
from collections.abc import Iterable

from . import kernel, landlock

MAX_OPEN_FILES = 512
_USUAL_STACK_BYTES, _BEYOND_ANY_LIMIT = 8 << 20, 1 << 40


def limit_resources(memory_bytes: int | None, scratch_bytes: int) -> None:
    """Set on the supervisor, which is small, so that each child inherits them at no cost."""
    for name, value in (
        ("RLIMIT_AS", memory_bytes),
        ("RLIMIT_FSIZE", scratch_bytes),
        ("RLIMIT_NOFILE", MAX_OPEN_FILES),
    ):
        try:
            if value:
                resource.setrlimit(getattr(resource, name), (value, value))
        except ValueError:
            raise RuntimeError(f"the hard {name} is below {value}; raise it with ulimit") from None
    _set_usual_stack()
    # One byte is the kernel's sign to skip even a crash handler, which zero is not.
    core = 1 if resource.getrlimit(resource.RLIMIT_CORE)[1] else 0
    resource.setrlimit(resource.RLIMIT_CORE, (core, core))


def _set_usual_stack() -> None:
    """What a desktop's shell gives, so that no verdict depends on the host's `ulimit -s`."""
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    if 0 <= hard < _USUAL_STACK_BYTES:
        raise RuntimeError("the hard RLIMIT_STACK is below 8 MiB; raise it with ulimit")
    resource.setrlimit(resource.RLIMIT_STACK, (_USUAL_STACK_BYTES, hard))


def deepen_stack(size: int | None) -> None:
    """Let the stack grow to `size` bytes, or with None until the address space is used up."""
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    if size is None or 0 <= hard < size:
        size = hard
    resource.setrlimit(resource.RLIMIT_STACK, (size, hard))
    if sys.version_info >= (3, 14, 1):
        _tell_the_interpreter(size if size > 0 else _BEYOND_ANY_LIMIT)


def _tell_the_interpreter(size: int) -> None:
    """From 3.14, Python raises RecursionError at the end of the stack that it started with."""
    top = ctypes.c_size_t.in_dll(ctypes.pythonapi, "__libc_stack_end").value
    size = min(size, top // 2)
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.c_void_p
    thread = ctypes.c_void_p(ctypes.pythonapi.PyThreadState_Get())
    ctypes.pythonapi.PyUnstable_ThreadState_SetStackProtection(
        thread, ctypes.c_void_p(top - size), ctypes.c_size_t(size)
    )


class Jail:
    def __init__(
        self, bpf: bytes, landlock_abi: int, grants: Iterable[tuple[str, int]], allows_tcp: bool
    ) -> None:
        self._syscalls = kernel.SeccompProgram(bpf)
        files = [landlock.Ruleset(landlock_abi, grants, allows_tcp).enter] if landlock_abi else []
        self._locks = (kernel.DIE_WITH_PARENT, *files, self._syscalls.load)

    def enter(self, parent: int, kept_fds: list[int]) -> None:
        """Lock this process in, leaving it only its standard streams and those descriptors."""
        for lock in self._locks:
            if lock():
                raise kernel.last_error(repr(lock))
        if os.getppid() != parent:
            os._exit(1)
        start = 3
        for fd in sorted(kept_fds) if kept_fds else ():
            if start < fd:
                os.closerange(start, fd)
            start = fd + 1
        os.closerange(start, MAX_OPEN_FILES)
