"""Compiles and runs a program with its language's commands."""

import os
import resource
import signal
from collections.abc import Callable, Sequence

from .. import wire
from ..jail.scratch import Scratch
from ..jobs import CommandJob, Commands
from ..supervisor.processes import Ended, Output, Processes

KEPT_BYTES = 32 << 10  # Of the output's start, and as much of its end.


def starter(commands: Commands, command: Sequence[str]) -> Callable[[], None]:
    """What a jailed child calls to become one of the commands."""

    def become() -> None:
        if command is commands.run and (size := commands.address_space):
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvpe(command[0], list(command), {**os.environ, **commands.variables})

    return become


def compile_file(
    processes: Processes,
    scratch: Scratch,
    source: bytes,
    commands: Commands,
    stdout: Output,
    stderr: Output,
) -> Ended:
    """Compiles their file, which is in the scratch folder and holds `source`."""
    limit = commands.compile_seconds
    # Any other file there might be loaded by a warm compiler, and stay with it.
    if commands.warm_compiler and os.listdir() == [commands.file]:
        start = starter(commands, commands.warm_compiler)
        arguments = list(commands.compile[commands.first_compiler_argument :])
        if ended := processes.compile_warm(start, arguments, limit, stdout, stderr):
            return ended
        scratch.empty()  # Of what it left half done.
        write(commands.file, source)
    return processes.run(starter(commands, commands.compile), limit, stdout, stderr)


def write(path: str, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)


def judge(processes: Processes, scratch: Scratch, job: CommandJob) -> tuple[int, int, float, bytes]:
    """The ending, the status, the seconds that the run was charged, and the report."""
    commands, source = job.commands, job.program.encode("utf-8", "surrogatepass")
    write(commands.file, source)
    if commands.compile:
        output = Output(KEPT_BYTES, KEPT_BYTES)
        ended = compile_file(processes, scratch, source, commands, output, output)
        ending, status, _, fault = ended
        if ending == wire.OUT_OF_TIME:
            return wire.COMPILED_TOO_LONG, 0, 0.0, b""
        if ending == wire.EXITED and status:
            return wire.REPORTED, status, 0.0, _report(wire.NOT_COMPILED, output.kept)
        if ending != wire.EXITED:
            return ending, status, 0.0, fault or output.kept
    proof = job.proof.encode()
    output = Output(KEPT_BYTES, KEPT_BYTES, proof)
    run = starter(commands, commands.run)
    if job.hides_source:
        run = _without_source(commands, run)
    ending, status, seconds, fault = processes.run(run, job.seconds, None, output)
    if (ending, status) == (wire.EXITED, 0):
        passed = wire.REPORTED, 0, seconds, _report(wire.PASSED, b"")
        return passed if output.proved else (ending, 0, seconds, b"")
    if ending in (wire.EXITED, wire.SIGNALLED) and output.size and status != signal.SIGKILL:
        return wire.REPORTED, status, seconds, _report(wire.RAISED, output.kept.replace(proof, b""))
    return ending, status, seconds, fault or output.kept


def _without_source(commands: Commands, become: Callable[[], None]) -> Callable[[], None]:
    """A compiler's source is deleted. An interpreter gets its own through a pipe, to read once."""
    path = commands.run[-1]
    if commands.compile:
        os.unlink(commands.file)
    if not os.path.isfile(path) or os.access(path, os.X_OK):
        return become
    with open(path, "rb") as file:
        source = file.read()
    os.unlink(path)

    def feed_and_become() -> None:
        read_end, write_end = os.pipe()
        os.set_inheritable(read_end, True)
        os.symlink(f"/proc/self/fd/{read_end}", path)
        os.set_blocking(write_end, False)
        rest = source[os.write(write_end, source) :]
        if rest and os.fork() == 0:  # The pipe is full, so another process must go on writing.
            try:
                os.set_blocking(write_end, True)
                os.write(write_end, rest)
            finally:
                os._exit(0)
        become()

    return feed_and_become


def _report(finding: int, output: bytes) -> bytes:
    return wire.REPORT.pack(finding, 0, 0, 0, len(output), 0) + output
