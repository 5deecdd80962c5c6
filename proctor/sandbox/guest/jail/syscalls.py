"""The system calls that a sample may make. Every other one fails with EPERM.

The list must hold by itself whatever Landlock does not cover on an older kernel: sockets,
signals, truncation, and changes to a file's mode, owner, times or attributes.

Loading a filter this long takes a fifth of a sample's time. So the supervisor loads it once, with
the few calls added that only it needs, and each child loads a short one that takes those away.
"""

import ctypes
import errno
import os
import resource
import sys
from types import ModuleType
from typing import Any

from . import kernel, landlock

LIBSECCOMP = "libseccomp.so.2"

_ALLOWED = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek sendfile
    close close_range dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat
    rename renameat renameat2
    brk munmap mremap mprotect madvise msync
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu membarrier
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
    sigaltstack restart_syscall pause alarm setitimer getitimer
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom getsockname getpeername getsockopt shutdown
    getpid gettid getppid getuid geteuid getgid getegid getrlimit uname sysinfo getrandom
    exit exit_group
"""

_SUPERVISORS_OWN = ("kill", "chmod", "fchmodat", "utimensat", "prctl", "memfd_create")
# The supervisor's too, but of no use or harm to a sample.
_ALLOWED += "wait4 waitid statfs"

# For compilers and their runtimes, which have a container to themselves and a read-only root.
_ALLOWED_TO_COMMANDS = """
    execve fork vfork tgkill tkill arch_prctl setsid setpgid getpgid getpgrp getsid
    open openat creat mmap fcntl ioctl flock fstatfs fadvise64 fallocate copy_file_range splice
    fchmod symlink symlinkat link linkat mincore mlock munlock
    getgroups getresuid getresgid getpriority sched_getparam sched_getscheduler get_mempolicy
    sched_get_priority_min sched_get_priority_max setrlimit epoll_create eventfd
    timer_create timer_settime timer_delete timerfd_create timerfd_settime signalfd4
"""

# For an environment that allows processes. Its container has no network but its own loopback.
_ALLOWED_WITH_SOCKETS = """
    bind listen accept accept4 connect sendto sendmsg sendmmsg recvmsg recvmmsg setsockopt
    socketpair truncate getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr mknod mknodat
"""

_ALLOWED_TO_THE_PROVER = """
    brk mmap munmap mremap madvise futex write close close_range getppid exit_group
"""

_CLONE_THREAD = 0x10000
_THREAD_FLAGS = 0x100 | 0x200 | 0x400 | 0x800 | _CLONE_THREAD  # VM, FS, FILES, SIGHAND
_NAMESPACE_FLAGS = 0x7E020000
_MAP_SHARED, _MAP_ANONYMOUS = 0x01, 0x20
_AF_UNIX, _AF_INET, _AF_INET6, _SOCK_STREAM, _SOCK_TYPE_MASK = 1, 2, 10, 1, 0xF
# Duplicating, flags and record locks; not F_SETOWN or leases, which signal other processes.
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_IOCTL_REQUESTS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
_SEPARATOR = b"not a BPF instruction"


def _allow_by_name(seccomp: Any, rules: Any, names: list[str]) -> None:
    for name in names:
        # An older libseccomp does not know the newest names.
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            rules.add_rule(seccomp.ALLOW, name)


def shared_filter(seccomp: Any, commands: bool, sockets: bool) -> Any:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def masked(argument: int, mask: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    def equal(argument: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.EQ, value)

    outright = {
        *_ALLOWED.split(),
        *_SUPERVISORS_OWN,
        *(_ALLOWED_TO_COMMANDS.split() if commands else ()),
        *(_ALLOWED_WITH_SOCKETS.split() if sockets else ()),
    }
    _allow_by_name(seccomp, rules, sorted(outright))
    # By number, since libseccomp may be older than the kernel, as on Ubuntu 20.04.
    rules.add_rule(seccomp.ALLOW, landlock.RESTRICT_SELF)

    def allow(name: str, *conditions: Any) -> None:
        if name not in outright:
            rules.add_rule(seccomp.ALLOW, name, *conditions)

    # Before its third version Landlock lets a read-only open truncate, and in any version it
    # checks nothing for access mode 3. A file that never has a name would not show in its folder's
    # time; `tempfile` does without.
    nameless = kernel.O_NAMELESS
    for name, flags in (("open", 1), ("openat", 2)):
        allow(name, masked(flags, 3 | os.O_TRUNC, os.O_RDONLY))
        allow(name, masked(flags, 3 | nameless, os.O_WRONLY))
        allow(name, masked(flags, 3 | nameless, os.O_RDWR))

    # Shared anonymous memory outlives its mapping, and so would slip past RLIMIT_AS.
    allow("mmap", masked(3, _MAP_SHARED, 0))
    allow("mmap", masked(3, _MAP_ANONYMOUS, 0))

    allow("clone", masked(0, _THREAD_FLAGS | _NAMESPACE_FLAGS, _THREAD_FLAGS))
    allow("clone", masked(0, _CLONE_THREAD | _NAMESPACE_FLAGS, 0))
    for name in {"fork", "vfork"} - outright:
        rules.add_rule(seccomp.ERRNO(errno.EAGAIN), name)
    # Its flags are out of seccomp's sight. This error makes libc fall back to clone.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")

    # asyncio needs a connected pair. A stream pair, unlike a datagram one, reaches nobody else.
    allow("socketpair", equal(0, _AF_UNIX), masked(1, _SOCK_TYPE_MASK, _SOCK_STREAM))
    allow("sendto", equal(4, 0))

    for family in (_AF_UNIX, _AF_INET, _AF_INET6) if sockets else ():
        allow("socket", equal(0, family))

    allow("prlimit64", equal(0, 0), *([] if commands else [equal(2, 0)]))
    # The stack counts towards the memory limit, whatever its own limit is.
    allow("prlimit64", equal(0, 0), equal(1, resource.RLIMIT_STACK))
    if commands:
        allow("sched_setaffinity", equal(0, 0))  # .NET sets each new thread's.
    for command in _FCNTL_COMMANDS:
        allow("fcntl", equal(1, command))
    for request in _IOCTL_REQUESTS:
        allow("ioctl", equal(1, request))
    return rules


def child_filter(seccomp: Any, commands: bool) -> Any:
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    if commands:
        return rules
    for name in _SUPERVISORS_OWN:
        rules.add_rule(seccomp.ERRNO(errno.EPERM), name)
    not_a_thread = seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0)
    rules.add_rule(seccomp.ERRNO(errno.EAGAIN), "clone", not_a_thread)
    return rules


def provers_filter(seccomp: Any) -> Any:
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    _allow_by_name(seccomp, rules, _ALLOWED_TO_THE_PROVER.split())
    return rules


def compile_filters(pyseccomp_source: str, commands: bool, sockets: bool) -> list[bytes]:
    """As BPF: the shared filter, a child's, and the prover's."""

    def export(_: int) -> bytes:
        seccomp = _load_pyseccomp(pyseccomp_source)
        with open(kernel.memory_file("filters"), "w+b", buffering=0) as file:
            shared_filter(seccomp, commands, sockets).export_bpf(file)
            for rules in (child_filter(seccomp, commands), provers_filter(seccomp)):
                file.write(_SEPARATOR)
                rules.export_bpf(file)
            file.seek(0)
            return file.read()

    try:
        return kernel.in_another_process(export).split(_SEPARATOR)
    except RuntimeError as error:
        raise RuntimeError(f"no seccomp filter ({error}); is libseccomp installed?") from None


def _load_pyseccomp(source: str) -> ModuleType:
    # The real `find_library` runs ldconfig or gcc, which a sandbox need not have.
    finder = sys.modules["ctypes.util"] = vars(ctypes)["util"] = ModuleType("ctypes.util")
    vars(finder)["find_library"] = {"seccomp": LIBSECCOMP}.get
    seccomp = ModuleType("pyseccomp")
    exec(source, vars(seccomp))
    return seccomp
