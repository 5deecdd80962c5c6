"""Compiles and runs a program with its language's commands. Only ever inside a container.

Here a sample may start processes. The supervisor is the container's first process, so every other
one is the sample's: all are timed together, and all are killed when a command ends.
"""

import contextlib
import json
import os
import resource
import select
import signal
import time
from collections.abc import Callable
from typing import Any

from . import wire
from .channel import Channel
from .clock import GLANCE_SECONDS, Clock
from .jail import Jail

_KEPT_BYTES = 32 << 10  # Of the output's start, and as much of its end.


class Output:
    def __init__(self, proof: bytes) -> None:
        self.fd, self.write_end = os.pipe()
        self.proved = self.ended = False
        self._proof, self._start, self._end = proof, b"", b""

    def read_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.ended and select.select([self.fd], [], [], seconds)[0]:
            piece = os.read(self.fd, 1 << 16)
            self.ended = not piece
            recent = (self._end or self._start)[-len(self._proof) :] + piece
            self.proved = self.proved or self._proof in recent
            room = _KEPT_BYTES - len(self._start)
            self._start += piece[:room]
            self._end = (self._end + piece[room:])[-_KEPT_BYTES:]
            if (seconds := deadline - time.monotonic()) <= 0:
                return

    @property
    def kept(self) -> bytes:
        return self._start + self._end


def _others() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdecimal() and name != "1"]


def kill_all(clock: Clock) -> None:
    assert os.getpid() == 1, "signalling every process is safe only in a container of our own"
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            clock.process_ended(os.wait4(-1, 0)[2])


class Commands:
    def __init__(self, channel: Channel, jail: Jail, backstop: Callable[[float], float]) -> None:
        self._channel, self._jail, self._backstop = channel, jail, backstop
        self._start_errors, self._start_errors_in = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)

    def judge(
        self, source: bytes, recipe_json: bytes, limit: float
    ) -> tuple[int, int, float, bytes]:
        """The ending, the status, the seconds that the run was charged, and the report."""
        recipe = json.loads(recipe_json)
        with open(recipe["file"], "wb") as file:
            file.write(source)
        if recipe["compile"]:
            ending, status, _, output, _ = self._run(recipe, "compile", recipe["compile_seconds"])
            if ending == wire.OUT_OF_TIME:
                return wire.COMPILED_TOO_LONG, 0, 0.0, b""
            if ending == wire.EXITED and status:
                return wire.REPORTED, status, 0.0, _report(wire.NOT_COMPILED, output)
            if ending != wire.EXITED:
                return ending, status, 0.0, output
        ending, status, seconds, output, proved = self._run(recipe, "run", limit)
        if (ending, status) == (wire.EXITED, 0):
            passed = wire.REPORTED, 0, seconds, _report(wire.PASSED, b"")
            return passed if proved else (ending, 0, seconds, b"")
        if ending in (wire.EXITED, wire.SIGNALLED) and output and status != signal.SIGKILL:
            return wire.REPORTED, status, seconds, _report(wire.RAISED, output)
        return ending, status, seconds, output

    def _run(
        self, recipe: dict[str, Any], step: str, limit: float
    ) -> tuple[int, int, float, bytes, bool]:
        """The ending, the status, the seconds charged, the output, and if it held the proof."""
        clock, output = Clock(), Output(recipe["proof"].encode())
        pid = os.fork()
        if pid == 0:
            self._become(recipe, step, output.write_end)
        os.close(output.write_end)
        ending, status = self._watch(pid, clock, output, limit)
        kill_all(clock)
        output.read_for(1.0)
        os.close(output.fd)
        with contextlib.suppress(BlockingIOError):
            return wire.JAIL_FAILED, 0, 0.0, os.read(self._start_errors, 4096), False
        if ending <= wire.SIGNALLED and clock.charged > limit:
            ending = wire.OUT_OF_TIME
        return ending, status, clock.charged, output.kept, output.proved

    def _watch(self, pid: int, clock: Clock, output: Output, limit: float) -> tuple[int, int]:
        while True:
            if output.ended:
                signal.sigtimedwait([signal.SIGCHLD], GLANCE_SECONDS)
            output.read_for(GLANCE_SECONDS)
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                clock.process_ended(usage)
                code = os.waitstatus_to_exitcode(status)
                return (wire.EXITED, code) if code >= 0 else (wire.SIGNALLED, -code)
            self._channel.check_open()
            clock.glance(_others())
            if clock.charged > limit:
                return wire.OUT_OF_TIME, 0
            if clock.threads > wire.MAX_COMMAND_THREADS:
                return wire.TOO_MANY_THREADS, 0
            if clock.wall > self._backstop(limit):
                return wire.STARVED, 0

    def _become(self, recipe: dict[str, Any], step: str, output: int) -> None:
        try:
            os.dup2(output, 2)
            if step == "compile":
                os.dup2(output, 1)
            elif size := recipe["address_space"]:
                resource.setrlimit(resource.RLIMIT_AS, (size, size))
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored_by_python, signal.SIG_DFL)
            self._jail.enter(self._start_errors_in)
            os.execvpe(recipe[step][0], recipe[step], os.environ | recipe["environment"])
        except BaseException as error:
            os.write(self._start_errors_in, repr(error).encode())
        finally:
            os._exit(1)


def _report(finding: int, output: bytes) -> bytes:
    return wire.REPORT.pack(finding, 0, 0, 0, len(output)) + output
