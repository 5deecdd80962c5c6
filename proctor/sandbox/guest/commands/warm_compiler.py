"""A compiler that stays alive from one sample to the next. Only ever inside a container.

It is jailed as a sample is. Its stdin is a socket, on which it reads a line of arguments, compiles
in the scratch folder as the plain command would, and answers with that command's exit status as
one byte. It keeps only its own code and the standard library from one compilation to the next.

It is only a short cut. It has less stack than the plain command, and no more time or heap.
Unless it answers "compiled" or "has errors", it is ended and the plain command decides.

A sample runs beside it, as the same user, and still can neither reach it nor be hindered by it:

- Landlock closes its memory and descriptors to a sample. Without Landlock there is none.
- It is paused while a sample runs, and replaced if anything has signalled it meanwhile.
- If the container runs out of memory, the kernel ends it first.
"""

import _socket
import os
import re
import select
import signal
import time
from collections.abc import Callable, Sequence

from ..jail import kernel
from ..jail.clock import GLANCE_SECONDS, cpu_seconds
from ..jail.lockdown import MAX_OPEN_FILES

_MOST_CPU_SECONDS = 20.0
# Compilers leak. One that ran out of something might report that as an error in the sample.
_MOST_COMPILATIONS, _MOST_OPEN_FILES = 1000, MAX_OPEN_FILES // 2
_MOST_THREADS = 40  # The container must have room for a sample's too.
_COMPILED, _HAS_ERRORS = b"\0", b"\1"
_PENDING_SIGNAL = re.compile(rb"^(?:Sig|Shd)Pnd:\s0*[1-9a-f]", re.MULTILINE)


class Unsure(Exception):
    """The warm compiler gave no answer that can be trusted."""


class WarmCompiler:
    def __init__(self, start: Callable[[Sequence[int]], int]) -> None:
        """`start` starts its process with the given standard streams, and gives its id."""
        self._socket, its_end = (end.detach() for end in _socket.socketpair())
        self._outputs = kernel.memory_file("stdout"), kernel.memory_file("stderr")
        self.pid = start((its_end, *self._outputs))
        os.close(its_end)
        self._compilations = 0

    def compile(
        self, arguments: list[str], limit: float, check_host: Callable[[], None]
    ) -> tuple[int, float]:
        """The exit status, and the CPU time that it took. Raises Unsure."""
        self._compilations += 1
        try:
            cpu_before, deadline = cpu_seconds(self.pid), time.monotonic() + limit
            os.kill(self.pid, signal.SIGCONT)
            os.write(self._socket, " ".join(arguments).encode() + b"\n")
            while not select.select([self._socket], [], [], GLANCE_SECONDS)[0]:
                check_host()
                seconds = cpu_seconds(self.pid) - cpu_before
                if seconds > _MOST_CPU_SECONDS or time.monotonic() > deadline:
                    raise Unsure
            answer = os.read(self._socket, 2)
            if answer not in (_COMPILED, _HAS_ERRORS) or time.monotonic() > deadline:
                raise Unsure
            self._pause()
            return answer[0], cpu_seconds(self.pid) - cpu_before
        except OSError:
            raise Unsure from None

    def _pause(self) -> None:
        with open(f"/proc/{self.pid}/oom_score_adj", "w") as first_to_be_ended:
            first_to_be_ended.write("1000")
        os.kill(self.pid, signal.SIGSTOP)
        event = os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if event is None or event.si_code != os.CLD_STOPPED:
            raise Unsure
        # Take this event, so that any later one is another's doing.
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG)

    def take_outputs(self) -> list[bytes]:
        """What it has written to stdout and to stderr since this was last called."""
        written = [os.pread(file, os.fstat(file).st_size, 0) for file in self._outputs]
        for file in self._outputs:
            os.ftruncate(file, 0)
            os.lseek(file, 0, os.SEEK_SET)
        return written

    def can_be_used_again(self) -> bool:
        try:
            return not self._is_worn() and not self._was_disturbed()
        except OSError:  # It is ending.
            return False

    def _is_worn(self) -> bool:
        return (
            self._compilations >= _MOST_COMPILATIONS
            or len(os.listdir(f"/proc/{self.pid}/fd")) > _MOST_OPEN_FILES
            or len(os.listdir(f"/proc/{self.pid}/task")) > _MOST_THREADS
        )

    def _was_disturbed(self) -> bool:
        """A signal to a paused process either ends it, wakes it, or stays pending."""
        any_event = os.WEXITED | os.WSTOPPED | os.WCONTINUED
        if os.waitid(os.P_PID, self.pid, any_event | os.WNOHANG | os.WNOWAIT):
            return True
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            with open(f"/proc/{self.pid}/task/{thread}/status", "rb") as status:
                if _PENDING_SIGNAL.search(status.read()):
                    return True
        return False

    def end(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        for fd in (self._socket, *self._outputs):
            os.close(fd)
