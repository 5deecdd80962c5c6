"""What stands between a sample and the machine."""

import os
import resource
from collections.abc import Iterable

from . import kernel, landlock, stack

MAX_OPEN_FILES = 512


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
    stack.set_usual()
    # One byte is the kernel's sign to skip even a crash handler, which zero is not.
    core = 1 if resource.getrlimit(resource.RLIMIT_CORE)[1] else 0
    resource.setrlimit(resource.RLIMIT_CORE, (core, core))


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
