"""Runs the host's prover of endless loops beside a sample that is slow to end.

The sample is never stopped or restarted for it. The prover holds both the sample's code and the
tests, so its jail lets it do nothing but compute, and answer the supervisor.
"""

import mmap
import os
import resource
import signal
from collections.abc import Callable
from typing import Any, NoReturn

from ..jail import kernel

# Of the sample's own time, and of the wall clock's by when it will usually have had that much.
START_AFTER_SECONDS, FIRST_GLANCE_SECONDS = 0.008, 0.01
_SHARE_OF_THE_TIME = 0.05
# With far less memory than the sample, it cannot get past a point where the sample runs out.
_PROVERS_BYTES, _LEAST_SAMPLES_BYTES = 32 << 20, 128 << 20
_LINE_BYTES = 3


class Proof:
    """The supervisor's side."""

    def __init__(self, be_prover: Callable[[int], NoReturn]) -> None:
        self._answer, provers_end = os.pipe2(os.O_NONBLOCK)
        try:
            self._pid = kernel.fork()
        except OSError:  # The clock will decide.
            self._pid = -1
        if self._pid == 0:
            try:
                be_prover(provers_end)
            finally:
                os._exit(1)
        os.close(provers_end)

    def line(self) -> int:
        """Of an endless loop; 0 while none is proved."""
        try:
            return int.from_bytes(os.read(self._answer, _LINE_BYTES), "little")
        except BlockingIOError:
            return 0

    def end(self) -> None:
        if self._pid > 0:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        os.close(self._answer)


def prove(
    source: str, arguments: list[str], seconds: float, enter_jail: Callable[[], None], fd: int
) -> NoReturn:
    """The prover's side. `source` is the host's own code, and defines `endless_line`."""
    signal.setitimer(signal.ITIMER_PROF, seconds * _SHARE_OF_THE_TIME)
    room = resource.getrlimit(resource.RLIMIT_AS)[0] - kernel.address_space()
    if room < _LEAST_SAMPLES_BYTES:
        os._exit(0)
    prover: dict[str, Any] = {}
    exec(compile(source, "<prover>", "exec"), prover)
    # The limit itself can no longer be changed.
    with mmap.mmap(-1, room - _PROVERS_BYTES, mmap.MAP_PRIVATE, prot=0):
        enter_jail()
        os.write(fd, prover["endless_line"](*arguments).to_bytes(_LINE_BYTES, "little"))
    os._exit(0)
