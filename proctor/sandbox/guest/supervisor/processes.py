"""Runs one process that has real standard streams, and watches it to its end."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from .. import wire
from ..commands.warm_compiler import Unsure, WarmCompiler
from ..jail import kernel
from ..jail.clock import GLANCE_SECONDS, Clock
from ..jail.lockdown import Jail
from ..jail.scratch import Scratch
from .channel import Channel


class Output:
    """A pipe. Its first `start` and last `end` bytes are kept, and the rest is dropped.

    Each of its first `timed_lines` lines has the time limit to itself.
    """

    def __init__(self, start: int, end: int = 0, proof: bytes = b"", timed_lines: int = 0) -> None:
        self._fd, self.write_end = os.pipe()
        self.laps, self._most_laps = 0, timed_lines
        self.proved = self.ended = False
        self.size = 0
        self._most_start, self._most_end, self._proof = start, end, proof
        self._start, self._end, self._recent = bytearray(), b"", b""

    def fileno(self) -> int:
        return self._fd

    def read(self) -> None:
        piece = os.read(self._fd, 1 << 16)
        self.ended = not piece
        self.add(piece)

    def close_unused(self) -> None:
        os.close(self._fd)
        os.close(self.write_end)

    def add(self, piece: bytes) -> None:
        self.size += len(piece)
        if self._most_laps:
            self.laps = min(self.laps + piece.count(b"\n"), self._most_laps)
        if self._proof:
            self._recent = self._recent[-len(self._proof) :] + piece
            self.proved = self.proved or self._proof in self._recent
        room = self._most_start - len(self._start)
        self._start += piece[:room]
        if self._most_end:
            self._end = (self._end + piece[room:])[-self._most_end :]

    @property
    def kept(self) -> bytes:
        return bytes(self._start) + self._end


class Ended(NamedTuple):
    ending: int
    status: int
    seconds: float
    fault: bytes = b""  # Why it could not be jailed.


def _read_for(outputs: Sequence[Output], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while still_open := [output for output in outputs if not output.ended]:
        for output in select.select(still_open, [], [], seconds)[0]:
            output.read()
        if (seconds := deadline - time.monotonic()) <= 0:
            return


class Processes:
    """With `many`, a sample may start processes of its own. That is only ever in a container.

    The supervisor is then the container's first process, so every other one is the sample's: all
    are timed together, and all are killed when the first ends. Only a warm compiler is spared.
    """

    def __init__(
        self,
        channel: Channel,
        jail: Jail,
        scratch: Scratch,
        backstop: Callable[[float], float],
        many: bool,
        has_landlock: bool,
    ) -> None:
        self._channel, self._jail, self._scratch = channel, jail, scratch
        self._backstop, self._many = backstop, many
        self._start_errors, self._start_errors_in = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._may_keep_compiler = many and has_landlock
        self._compiler: WarmCompiler | None = None

    def run(
        self,
        become: Callable[[], None],
        limit: float,
        stdout: Output | None,
        stderr: Output,
        stdin: int | None = None,
    ) -> Ended:
        """`become` is called in the jailed child, and does not return."""
        clock, outputs = Clock(), list({stdout or stderr, stderr})
        pid = self._fork(become, (stdin, stdout.write_end if stdout else None, stderr.write_end))
        for output in outputs:
            os.close(output.write_end)
        try:
            ending, status = self._watch(pid, clock, outputs, limit)
        finally:
            self._kill(pid, clock)
        _read_for(outputs, 1.0)
        for output in outputs:
            os.close(output.fileno())
        with contextlib.suppress(BlockingIOError):
            return Ended(wire.JAIL_FAILED, 0, 0.0, os.read(self._start_errors, 4096))
        clock.count_laps(stdout.laps if stdout else 0)
        if ending <= wire.SIGNALLED and clock.charged_in_lap > limit:
            ending = wire.OUT_OF_TIME
        return Ended(ending, status, clock.charged)

    def compile_warm(
        self,
        become: Callable[[], None],
        arguments: list[str],
        limit: float,
        stdout: Output,
        stderr: Output,
    ) -> Ended | None:
        """None if the plain command must do it. `become` starts a warm compiler, if need be."""
        if not self._may_keep_compiler:
            return None
        if self._compiler and not self._compiler.can_be_used_again():
            self._end_compiler()
        self._compiler = self._compiler or WarmCompiler(partial(self._fork, become))
        try:
            status, seconds = self._compiler.compile(arguments, limit, self._channel.check_open)
        except Unsure:
            self._end_compiler()
            return None
        for output, written in zip((stdout, stderr), self._compiler.take_outputs(), strict=True):
            output.add(written)
        for output in {stdout, stderr}:
            output.close_unused()
        return Ended(wire.EXITED, status, seconds)

    def _end_compiler(self) -> None:
        if self._compiler:
            self._compiler.end()
            self._compiler = None

    def _fork(self, become: Callable[[], None], streams: Sequence[int | None]) -> int:
        parent = os.getpid()
        pid = kernel.fork()
        if pid == 0:
            self._start(become, parent, streams)
        return pid

    def _start(
        self, become: Callable[[], None], parent: int, streams: Sequence[int | None]
    ) -> None:
        try:
            for number, fd in enumerate(streams):
                if fd is not None:
                    os.dup2(fd, number)
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            # A command's exec closes the pipe for errors, which a sample must never hold.
            self._jail.enter(parent, [self._start_errors_in] if self._many else [])
            become()
        except BaseException as error:
            os.write(self._start_errors_in, repr(error).encode())
        finally:
            os._exit(1)

    def _watch(
        self, pid: int, clock: Clock, outputs: Sequence[Output], limit: float
    ) -> tuple[int, int]:
        most_threads = wire.MAX_COMMAND_THREADS if self._many else wire.MAX_PYTHON_THREADS
        while True:
            if all(output.ended for output in outputs):
                signal.sigtimedwait([signal.SIGCHLD], GLANCE_SECONDS)
            _read_for(outputs, GLANCE_SECONDS)
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                clock.process_ended(usage)
                code = os.waitstatus_to_exitcode(status)
                return (wire.EXITED, code) if code >= 0 else (wire.SIGNALLED, -code)
            self._channel.check_open()
            clock.glance(self._all_of_sample() if self._many else [pid])
            clock.count_laps(sum(output.laps for output in outputs))
            if clock.charged_in_lap > limit:
                return wire.OUT_OF_TIME, 0
            if clock.threads > most_threads:
                return wire.TOO_MANY_THREADS, 0
            if not self._many and self._scratch.is_over_limit([pid]):
                return wire.TOO_MUCH_SCRATCH, 0
            if clock.wall > self._backstop(limit * (1 + clock.laps)):
                return wire.STARVED, 0

    def _all_of_sample(self) -> list[int]:
        spared = self._compiler.pid if self._compiler else None
        return [pid for pid in all_others() if pid != spared]

    def _kill(self, pid: int, clock: Clock) -> None:
        with contextlib.suppress(ChildProcessError):
            # This raises if it has been waited for, when its id may be another's by now.
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            os.kill(pid, signal.SIGKILL)
            clock.process_ended(os.wait4(pid, 0)[2])
        if not self._many:
            return
        # Whatever is left descends from a child of ours, which is listed until we wait for it.
        if self._compiler and not self._all_of_sample():
            return
        self._end_compiler()  # Apart from the rest, since its time is not the sample's.
        kill_all_others(clock)


def kill_all_others(clock: Clock) -> None:
    assert os.getpid() == 1, "signalling all is safe only in a container of our own"
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            clock.process_ended(os.wait4(-1, 0)[2])


def all_others() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]
