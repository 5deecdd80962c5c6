"""The Linux calls that the standard library does not wrap, or not in every build.

A Python that was built against old headers, as conda's is, lacks the newer wrappers and flags.
"""

import ctypes
import os
from collections.abc import Callable, Iterable
from functools import partial

_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_SECCOMP_MODE_FILTER = 2
_CAPABILITY_VERSION_3 = 0x20080522
_SIGKILL = 9
_MFD_CLOEXEC = 1
O_PATH, O_NAMELESS = 0o10000000, 0o20000000  # The second is O_TMPFILE less O_DIRECTORY.

_libc = ctypes.CDLL(None, use_errno=True)
# Both are variadic, so without these ctypes would pass pointers as 32-bit ints.
_libc.prctl.argtypes = [ctypes.c_int] + [ctypes.c_ulong] * 4
_libc.syscall.argtypes = [ctypes.c_long] * 5
_libc.syscall.restype = ctypes.c_long
# Through PyDLL, which keeps the GIL.
_unchecked = ctypes.PyDLL(None, use_errno=True)
_fork = _unchecked.fork

# A call that is ready to make, and gives 0 if it succeeds. In a new child, each line of Python and
# each conversion of an argument would cost page faults.
Prepared = Callable[[], int]


def last_error(call: str) -> OSError:
    number = ctypes.get_errno()
    return OSError(number, f"{call}: {os.strerror(number)}")


def _checked(result: int, call: str) -> int:
    if result < 0:
        raise last_error(call)
    return result


def syscall(number: int, a: int = 0, b: int = 0, c: int = 0, d: int = 0) -> int:
    return _checked(_libc.syscall(number, a, b, c, d), f"system call {number}")


def prepare(function: str, *arguments: int) -> Prepared:
    return partial(_unchecked[function], *map(ctypes.c_long, arguments))


def make(calls: Iterable[Prepared]) -> None:
    for call in calls:
        if call():
            raise last_error(repr(call))


def fork() -> int:
    """For a process with one thread. `os.fork` also renews locks and reseeds `random`, slowly."""
    pid: int = _fork()
    if pid < 0:
        raise last_error("fork")
    return pid


def memory_file(name: str) -> int:
    return _checked(_libc.memfd_create(name.encode(), _MFD_CLOEXEC), "memfd_create")


def _prctl(option: int, a: int, b: int = 0) -> None:
    _checked(_libc.prctl(option, a, b, 0, 0), f"prctl {option}")


def drop_privileges() -> None:
    """Give up every capability, for good. Root keeps its uid, so that it can read its Python."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)()), "capset")


def hide_memory() -> None:
    """Close /proc/PID/mem, environ and fd to other processes of the same user."""
    _prctl(_PR_SET_DUMPABLE, 0)


def address_space() -> int:
    with open("/proc/self/statm", "rb") as sizes:
        return int(sizes.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def shrink() -> None:
    """Give free memory back, since each fork copies its page tables. Only glibc can."""
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


DIE_WITH_PARENT = prepare("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def die_with(parent: int) -> None:
    make((DIE_WITH_PARENT,))
    if os.getppid() != parent:
        os._exit(1)


class SeccompProgram(ctypes.Structure):
    """A `struct sock_fprog`, laid out once so that each child makes a single call."""

    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))

    def __init__(self, bpf: bytes) -> None:
        super().__init__(len(bpf) // 8, bpf)
        address = ctypes.addressof(self)
        self.load = prepare("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, address, 0, 0)


def in_another_process(work: Callable[[int], bytes]) -> bytes:
    """For work that loads something, since all that the supervisor has loaded slows each fork.

    `work` is given the one descriptor that it must keep open. Its errors become RuntimeError.
    """
    read_end, write_end = os.pipe()
    pid = os.fork()
    if pid == 0:
        status = 1
        try:
            try:
                output, status = work(write_end), 0
            except BaseException as error:
                output = str(error).encode(errors="replace")
            with open(write_end, "wb") as pipe:
                pipe.write(output)
        finally:
            os._exit(status)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        output = pipe.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
        raise RuntimeError(output.decode() or f"its process ended with status {status}")
    return output
