"""Runs a whole program on some inputs, and gives back its outputs and the files asked for.

What the output should be never enters the sandbox.
"""

import binascii
import contextlib
import gc
import os
import signal
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .. import wire
from ..commands.compiling import KEPT_BYTES, compile_file, starter, write
from ..jail import kernel
from ..jail.lockdown import deepen_stack
from ..jail.scratch import Scratch
from ..jobs import PythonScriptJob, ScriptJob
from ..python import as_main, functions
from .processes import Ended, Output, Processes

# Compiling Python apart costs a fork, which pays only if it saves compiling again.
_INPUTS_WORTH_COMPILING = 3
_MOST_BYTECODE_BYTES = 4 << 20
# The host may then see that the later inputs are needless, or give other work a turn.
_SECONDS_BETWEEN_LOOKS = 0.25


class Inputs(NamedTuple):
    """Where they lie, one after another. They go from file to file, and never through memory."""

    file: int
    offset: int


class _Step(NamedTuple):
    kind: int
    ended: Ended
    stdout: Output
    stderr: Output


class Script:
    def __init__(
        self, processes: Processes, scratch: Scratch, job: ScriptJob | PythonScriptJob
    ) -> None:
        self._processes, self._scratch, self._job = processes, scratch, job
        self._commands = job.commands if isinstance(job, ScriptJob) else None
        self._source = job.program.encode("utf-8", "surrogatepass")

    def run(self, inputs: Inputs, report: int) -> Ended:
        """Writes to `report` a STEP for its compiling, each run, and each fetched file.

        It runs on the first one or more of the inputs. The host sends the rest again.
        """
        for path, encoded in self._job.runs.files.items():
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            write(path, binascii.a2b_base64(encoded))
        self._job.runs.files.clear()  # Or they would take from the program's memory.
        self._write_program()
        seconds, written, patience = 0.0, 0, _SECONDS_BETWEEN_LOOKS
        for kind, ended, stdout, stderr in self._steps(inputs):
            if ended.ending >= wire.STARVED or ended[:2] == (wire.SIGNALLED, signal.SIGKILL):
                return ended
            seconds += ended.seconds
            written += _record(report, kind, ended, stdout.size, stdout.kept, stderr.kept)
            if kind == wire.COMPILED:
                patience += 5 * ended.seconds  # It would have to be compiled again.
                continue
            has_failed = ended[:2] != (wire.EXITED, 0)
            is_enough = seconds > patience or written > wire.MAX_OUTCOMES_BYTES // 2
            if is_enough or (has_failed and self._job.runs.stop_early):
                break
        room = wire.MAX_ANSWER_BYTES
        for path in self._job.runs.fetch:
            with contextlib.suppress(OSError):
                size, content = _read_inside(path, room)
                room -= len(content)
                _record(report, wire.FETCHED, Ended(0, 0, 0), size, content, path.encode())
        return Ended(wire.EXITED, 0, seconds)

    def _write_program(self) -> None:
        write(self._commands.file if self._commands else as_main.FILE, self._source)

    def _steps(self, inputs: Inputs) -> Iterator[_Step]:
        job, commands = self._job, self._commands
        if commands and commands.compile:
            outputs = Output(2 * KEPT_BYTES), Output(KEPT_BYTES, KEPT_BYTES)
            ended = compile_file(self._processes, self._scratch, self._source, commands, *outputs)
            yield _Step(wire.COMPILED, ended, *outputs)
            if ended[:2] != (wire.EXITED, 0):
                return
        if isinstance(job, ScriptJob):
            start = starter(job.commands, job.commands.run)
        else:
            start = self._python_program(job)
        offset = inputs.offset
        for number, size in enumerate(job.runs.input_sizes):
            if number and not commands:
                self._scratch.empty()
                self._write_program()
            step = self._run_on(start, Inputs(inputs.file, offset), size)
            if number and commands and step.ended.ending == wire.JAIL_FAILED:
                # An earlier run has wrecked its own files.
                step = step._replace(ended=Ended(wire.EXITED, 127, 0.0))
            yield step
            offset += size

    def _python_program(self, job: PythonScriptJob) -> Callable[[], None]:
        """Does once all that each run would repeat, short of running any of the sample."""
        program = as_main.Program(job)
        gc.freeze()
        if job.function:
            return partial(functions.answer_calls, program)
        if len(job.runs.input_sizes) >= _INPUTS_WORTH_COMPILING:
            # In the jail, since a compiler reads hostile input. Only the jail loads the result.
            bytecode = Output(_MOST_BYTECODE_BYTES)
            ended = self._processes.run(program.print_bytecode, job.seconds, bytecode, Output(0))
            if ended[:2] == (wire.EXITED, 0) and bytecode.size <= _MOST_BYTECODE_BYTES:
                program.bytecode = bytecode.kept
        return program.run

    def _run_on(self, start: Callable[[], None], given: Inputs, size: int) -> _Step:
        runs = self._job.runs

        def become() -> None:
            deepen_stack(self._commands.stack_bytes if self._commands else None)
            start()

        stdin = kernel.memory_file("stdin")
        try:
            copied = 0
            while copied < size:
                copied += os.sendfile(stdin, given.file, given.offset + copied, size - copied)
            os.lseek(stdin, 0, os.SEEK_SET)
            stdout = Output(runs.most_output_bytes, timed_lines=runs.timed_lines)
            stderr = Output(KEPT_BYTES, KEPT_BYTES)
            ended = self._processes.run(become, self._job.seconds, stdout, stderr, stdin)
        finally:
            os.close(stdin)
        return _Step(wire.RAN, ended, stdout, stderr)


def _record(report: int, kind: int, ended: Ended, size: int, first: bytes, second: bytes) -> int:
    header = wire.STEP.pack(kind, *ended[:3], size, len(first), len(second))
    return os.writev(report, [header, first, second])


def _read_inside(path: str, room: int) -> tuple[int, bytes]:
    """The file's size, and its content if that fits. We are not jailed, so links are not followed.

    Every process of the sample is gone by now, so nothing changes between the look and the read.
    """
    if os.path.realpath(path) != os.path.abspath(path):
        raise FileNotFoundError(path)
    info = os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        raise FileNotFoundError(path)
    with open(path, "rb") as file:
        return info.st_size, file.read() if info.st_size <= room else b""
