"""Takes batches from the host, and forks, watches and cleans up after each job."""

import gc
import json
import mmap
import os
import signal
import time
from collections.abc import Callable
from typing import Any, NoReturn

from .. import wire
from ..commands import compiling
from ..jail import kernel, landlock, readable, syscalls
from ..jail.clock import GLANCE_SECONDS, Clock
from ..jail.lockdown import Jail, limit_resources
from ..jail.scratch import Scratch
from ..jobs import (
    Batch,
    CommandJob,
    CompileJob,
    DriverJob,
    Job,
    PythonScriptJob,
    ScriptJob,
    StandardJob,
    StrictJob,
)
from ..python.runtime import Runtime
from . import proofs, scripts
from .channel import Channel, HostGone
from .processes import Processes, all_others, kill_all_others
from .roles import Roles
from .shared_tester import SharedTester

_SHARED_MEMORY = "/dev/shm"
# Or a test that walks round a sample's ring of objects would never be stopped.
_MOST_LIMITS_CROSSING = 3
_CHILD_ENDED = (int(signal.SIGCHLD),)

_WithStreams = CommandJob | ScriptJob | PythonScriptJob
_Role = Callable[[Any, list[int]], NoReturn]


class Supervisor:
    def __init__(self, channel: Channel, config: dict[str, Any]) -> None:
        self._channel = channel
        least, factor = config["backstop"]
        self._backstop: Callable[[float], float] = lambda limit: least + factor * limit
        kernel.drop_privileges()
        del os.environ["LD_BIND_NOW"]
        self.scratch = Scratch(config["scratch"], config["scratch_bytes"], config["container"])
        self.scratch.try_its_time()
        os.chdir(self.scratch.path)
        forks_samples = not config["runs_commands"]
        self.runtime = Runtime(config) if forks_samples else None
        # Python samples may start processes, and open sockets on the container's loopback.
        self._allows_processes: bool = config["allows_processes"]
        self._shared_memory = None
        if self._allows_processes:
            self._shared_memory = Scratch(_SHARED_MEMORY, config["scratch_bytes"], True)

        self.landlock_abi = landlock.abi(config["max_landlock_abi"])
        if config["container"]:
            # The container may be the only file jail, and it has a /proc.
            kernel.hide_memory()
        elif not self.landlock_abi:
            raise RuntimeError("this kernel has no Landlock (it needs Linux 5.13, with it enabled)")
        shared_filter, child_filter, provers_filter = syscalls.compile_filters(
            config["pyseccomp"], self._allows_processes or not forks_samples, self._allows_processes
        )
        grants = self._grants(config["hidden"])
        self._jail = Jail(child_filter, self.landlock_abi, grants, self._allows_processes)
        self._processes = Processes(
            channel,
            self._jail,
            self.scratch,
            self._backstop,
            many=not forks_samples,
            has_landlock=bool(self.landlock_abi),
        )
        self._pid = os.getpid()
        program = kernel.SeccompProgram(shared_filter)
        if self.runtime and config["prove_runtime"]:
            # Before the limits are set: a run may ask for less memory than numpy needs.
            self._prove(self.runtime, program)
        memory = self._preload(self.runtime, config) if self.runtime else None
        limit_resources(memory, config["scratch_bytes"])

        self._batch = Batch(kernel.memory_file("batch"))
        self._outcomes = kernel.memory_file("outcomes")
        self._page = mmap.mmap(-1, wire.MAX_REPORT_BYTES)
        provers_jail = Jail(provers_filter, 0, [], False)  # It can open no file at all.
        self._roles = Roles(
            self._batch, self._page, self._jail, provers_jail, self._allows_processes
        )
        self._role_by_kind: dict[type[Job], _Role] = {
            StandardJob: self._roles.be_judge,
            CompileJob: self._roles.be_compiler,
            DriverJob: self._roles.be_driver,
        }
        self._children: list[int] = []
        self._tester = SharedTester()
        self._proof: proofs.Proof | None = None
        kernel.make([program.load])

    def _grants(self, hidden: list[str]) -> list[tuple[str, int]]:
        if self.runtime and not self._allows_processes:
            granted = readable.grants(self.runtime.packages, hidden)
            return [*granted, (self.scratch.path, landlock.WRITE)]
        everything = [("/", landlock.READ | landlock.EXECUTE), (os.devnull, landlock.WRITE)]
        if not self._allows_processes:
            return [*everything, (self.scratch.path, landlock.BUILD)]
        rights = landlock.BUILD | landlock.MAKE_SOCKETS_AND_PIPES
        return [*everything, (self.scratch.path, rights), (_SHARED_MEMORY, rights)]

    def _preload(self, runtime: Runtime, config: dict[str, Any]) -> int:
        """Gives the address space for a sample. An added environment's modules take none of it."""
        memory: int = config["memory_bytes"]
        if not config["preloaded"]:
            return memory
        before = kernel.address_space()
        runtime.preload(config["preloaded"])
        self.scratch.empty()  # Of the caches that they have written.
        return memory + kernel.address_space() - before if config["packages"] else memory

    def _prove(self, runtime: Runtime, shared_filter: kernel.SeccompProgram) -> None:
        """Otherwise a library that cannot load in the jail would fail samples as their fault."""

        def as_a_sample(keep_fd: int) -> bytes:
            kernel.make([shared_filter.load])
            self._jail.enter(self._pid, [keep_fd])
            runtime.prove()
            return b""

        try:
            kernel.in_another_process(as_a_sample)
        except RuntimeError as error:
            raise RuntimeError(f"its Python failed the self-test ({error})") from None

    def serve(self) -> NoReturn:
        if self.runtime:
            self.runtime.install()
        if self._allows_processes or not self.runtime:
            # The first process of a container gets only the signals that it has a handler for.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, _CHILD_ENDED)
        # Otherwise a child's first collection would touch, and so copy, every inherited object.
        gc.collect()
        gc.freeze()
        kernel.shrink()
        while True:
            self._channel.receive_into(self._batch.file)
            started, sent = time.monotonic(), 0
            for job in self._batch.jobs():
                sent += self._run(job)
                full = sent + 2 * wire.MAX_REPORT_BYTES > wire.MAX_OUTCOMES_BYTES
                if full or time.monotonic() - started > self._batch.budget:
                    break
            if self._tester.waiting:
                self._children.append(self._tester.take_waiting())
                self.kill_children(Clock())
            if self.runtime and not self.runtime.is_intact:
                raise HostGone  # Those samples may have failed for that.
            self._channel.send_from(self._outcomes)

    def _run(self, job: Job) -> int:
        """Run one job and record its outcome, whose size is returned."""
        if isinstance(job, CommandJob | ScriptJob):
            return self._run_commands(job)
        assert self.runtime
        self.runtime.seed(job.seed)
        if isinstance(job, PythonScriptJob):
            return self._run_python_script(job)
        clock = Clock()
        if notes := self._roles.notes if getattr(job, "keeps_notes", False) else None:
            notes.offer()
        if isinstance(job, StrictJob):
            self._start_strictly(job, clock)
        else:
            self._fork(self._role_by_kind[type(job)], job, [])
        ending, status = self._watch(clock, job)
        self.kill_children(clock)

        if ending <= wire.SIGNALLED and self._charged(clock, job) > job.seconds:
            ending = wire.OUT_OF_TIME
        if self._shared_memory:
            for folder in (self._shared_memory, self.scratch):
                os.chmod(folder.path, 0o700)
                folder.empty()
        elif not self.scratch.is_unused():
            if ending <= wire.SIGNALLED and self.scratch.is_over_limit([]):
                ending = wire.TOO_MUCH_SCRATCH
            self.scratch.empty()
        if self._page[0] != wire.PASSED and self.scratch.host_disk_is_full():
            ending = wire.DISK_FULL

        report: bytes | memoryview = b""
        if ending == wire.REPORTED:
            size = wire.REPORT.size + sum(wire.REPORT.unpack_from(self._page)[-3:])
            report = memoryview(self._page)[:size]
        elif report := self._roles.jail_error():
            ending = wire.JAIL_FAILED
        parts: list[Any] = [notes.page, report] if notes else [report]
        ending |= wire.WITH_NOTES if notes else 0
        outcome = wire.OUTCOME.pack(ending, status, self._charged(clock, job), sum(map(len, parts)))
        written = os.writev(self._outcomes, [outcome, *parts])
        del report, parts
        if notes:
            notes.withdraw()
        self._page.madvise(mmap.MADV_REMOVE)
        return written

    def _charged(self, clock: Clock, job: Job) -> float:
        """Only the tester can write to a strict job's page."""
        if not isinstance(job, StrictJob):
            return clock.charged
        crossing: float = wire.CROSSING.unpack_from(self._page, wire.CROSSING_AT)[0]
        return max(clock.charged - min(crossing, _MOST_LIMITS_CROSSING * job.seconds), 0.0)

    def _start_strictly(self, job: StrictJob, clock: Clock) -> None:
        if self._tester.waiting:
            clock.process_came_from_earlier_job(self._tester.waiting)
            self._children.append(self._tester.take_waiting())
        else:
            count = 1 if self._allows_processes else job.sharers
            tester_ends = self._tester.open_sockets(count)
            self._fork(self._roles.be_tester, job, tester_ends)
            for end in tester_ends:
                os.close(end)
        sample_end = self._tester.begin_sample()
        self._fork(self._roles.be_candidate, job, [sample_end])
        wire.SAMPLE.pack_into(self._page, wire.SAMPLE_AT, self._children[-1])
        os.close(sample_end)

    def _run_commands(self, job: CommandJob | ScriptJob) -> int:
        # A command starts by exec, which inherits no memory, so here we may hold the program.
        written = self._run_with_streams(job)
        os.chmod(self.scratch.path, 0o700)
        self.scratch.empty()
        return written

    def _run_python_script(self, job: PythonScriptJob) -> int:
        """A throwaway process holds the script's input and output, since later forks must not."""
        start = os.lseek(self._outcomes, 0, os.SEEK_CUR)
        self._fork(self._be_keeper, job, [])
        if self._reap(self._children[0], 0, Clock()):
            raise HostGone
        self.scratch.empty()
        return os.lseek(self._outcomes, 0, os.SEEK_CUR) - start

    def _run_with_streams(self, job: _WithStreams) -> int:
        """The report is written as it comes, and then the outcome that goes before it."""
        start = os.lseek(self._outcomes, 0, os.SEEK_CUR)
        report_start = start + os.write(self._outcomes, bytes(wire.OUTCOME.size))
        try:
            ending, status, seconds, report = self._outcome_with_streams(job)
        except Exception as error:  # Dying of it would look like the sample's doing.
            ending, status, seconds, report = wire.JAIL_FAILED, 0, 0.0, repr(error).encode()
        if self.scratch.host_disk_is_full():
            ending = wire.DISK_FULL
        if ending != wire.EXITED:  # The steps that came before a fault mean nothing.
            os.ftruncate(self._outcomes, os.lseek(self._outcomes, report_start, os.SEEK_SET))
        os.write(self._outcomes, report)
        end = os.lseek(self._outcomes, 0, os.SEEK_CUR)
        outcome = wire.OUTCOME.pack(ending, status, seconds, end - report_start)
        os.pwrite(self._outcomes, outcome, start)
        return end - start

    def _outcome_with_streams(self, job: _WithStreams) -> tuple[int, int, float, bytes]:
        whole: _WithStreams = self._batch.read_all_but_inputs(job)
        if isinstance(whole, CommandJob):
            return compiling.judge(self._processes, self.scratch, whole)
        inputs = scripts.Inputs(self._batch.file, self._batch.offset_of(whole.inputs))
        return scripts.Script(self._processes, self.scratch, whole).run(inputs, self._outcomes)

    def _watch(self, clock: Clock, job: Job) -> tuple[int, int]:
        """Wait for a report, the sample's end or a limit. Returns the ending and its status."""
        reporter, sample = self._children[0], self._children[-1]
        limit = job.seconds
        provable = job if isinstance(job, StandardJob | StrictJob) and job.prover else None
        backstop = self._backstop(limit)
        most_threads = (
            wire.MAX_COMMAND_THREADS if self._allows_processes else wire.MAX_PYTHON_THREADS
        )
        status = 0
        pause = proofs.FIRST_GLANCE_SECONDS if provable else GLANCE_SECONDS
        while True:
            signal.sigtimedwait(_CHILD_ENDED, pause)
            pause = GLANCE_SECONDS
            for pid in tuple(self._children):
                ended = self._reap(pid, os.WNOHANG, clock)
                if ended is not None and (pid == sample or ended):
                    status = status or ended
            # Under the standard judge the sample itself can write to the page.
            if isinstance(job, StrictJob) and self._page[0] & wire.TESTER_STAYS:
                self._page[0] ^= wire.TESTER_STAYS
                if reporter in self._children:
                    clock.process_stays_for_next_job(reporter)
                    self._tester.waiting = self._children.pop(0)
            if reporter not in self._children and self._page[0]:
                return wire.REPORTED, 0
            if not self._children:
                return (wire.EXITED, status) if status >= 0 else (wire.SIGNALLED, -status)

            self._channel.check_open()
            clock.glance(all_others() if self._allows_processes else self._children)
            if self._charged(clock, job) > limit:
                return wire.OUT_OF_TIME, 0
            if clock.threads > most_threads:
                return wire.TOO_MANY_THREADS, 0
            # There, only the size of the folder's file system bounds it, as for commands.
            if not self._allows_processes and self.scratch.is_over_limit(self._children):
                return wire.TOO_MUCH_SCRATCH, 0
            if clock.wall > backstop:
                return wire.STARVED, 0
            if provable and (line := self._line_of_endless_loop(clock, provable)):
                return wire.ENDLESS, line

    def _line_of_endless_loop(self, clock: Clock, job: StandardJob | StrictJob) -> int:
        is_due = clock.charged >= proofs.START_AFTER_SECONDS
        # Where samples may start processes, the prover would be taken for one of theirs.
        if is_due and not (self._proof or self._allows_processes):
            self._proof = proofs.Proof(lambda fd: self._roles.be_prover(job, fd))
        return self._proof.line() if self._proof else 0

    def _reap(self, pid: int, flags: int, clock: Clock) -> int | None:
        ended, status, usage = os.wait4(pid, flags)
        if not ended:
            return None
        self._children.remove(pid)
        clock.process_ended(usage)
        return os.waitstatus_to_exitcode(status)

    def kill_children(self, clock: Clock) -> None:
        for pid in tuple(self._children):
            os.kill(pid, signal.SIGKILL)
            self._reap(pid, 0, clock)
        self._tester.close_sockets_unless_waiting()
        if self._proof:
            self._proof.end()
            self._proof = None
        if self._allows_processes:
            kill_all_others(clock)

    def _fork(self, role: _Role, job: Job, fds: list[int]) -> None:
        if pid := kernel.fork():
            self._children.append(pid)
            return
        try:
            role(job, fds)
        finally:
            os._exit(1)

    def _be_keeper(self, job: PythonScriptJob, _: list[int]) -> NoReturn:
        kernel.die_with(self._pid)
        self._page.close()
        self._run_with_streams(job)
        os._exit(0)


def main(config: dict[str, Any]) -> NoReturn:
    channel = Channel()
    try:
        supervisor = Supervisor(channel, config)
    except Exception as error:
        channel.send(json.dumps({"error": str(error)}).encode())
        os._exit(1)
    try:
        hello = {"runtime": os.uname().machine, "landlock": supervisor.landlock_abi}
        if supervisor.runtime:
            hello |= supervisor.runtime.describe()
        channel.send(json.dumps(hello).encode())
        config.clear()
        supervisor.serve()
    except (HostGone, OSError):
        supervisor.kill_children(Clock())
        # The host may have been killed, and then nobody else is left to do this.
        supervisor.scratch.empty()
        os.rmdir(supervisor.scratch.path)
    finally:
        os._exit(0)
