"""What a new child of the supervisor does. Each reads its part of the job, and jails itself.

Every function and attribute that a child touches costs it a copy of some pages, so the way from
the fork to the sample is kept short.
"""

import mmap
import os
import signal
from functools import partial
from typing import Any, NoReturn

from ..jail.lockdown import Jail
from ..jobs import Batch, CompileJob, DriverJob, StandardJob, StrictJob
from ..python import bytecode, standard
from ..python.notes import Notes
from ..python.strict import candidate, tester
from . import proofs


class Roles:
    """A child leaves its report in `page`."""

    def __init__(
        self, batch: Batch, page: mmap.mmap, jail: Jail, provers_jail: Jail, allows_processes: bool
    ) -> None:
        self._read, self._page = batch.read, page
        self._jail, self._provers_jail = jail, provers_jail
        self._allows_processes = allows_processes
        self._supervisor = os.getpid()
        self.notes = Notes()
        self._jail_errors, self._jail_errors_in = os.pipe2(os.O_NONBLOCK)

    def jail_error(self) -> bytes:
        """For the supervisor: why a child could not jail itself, if that is so."""
        try:
            return os.read(self._jail_errors, 4096)
        except BlockingIOError:
            return b""

    def _enter_jail(self, fields: tuple[Any, ...], kept_fds: list[int]) -> list[Any]:
        """Gives the contents of those fields of the job, which are all that the child will know."""
        try:
            contents = list(map(self._read, fields))
            self._jail.enter(self._supervisor, kept_fds)
            if self._allows_processes:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                signal.pthread_sigmask(signal.SIG_SETMASK, [])
        except BaseException as error:
            os.write(self._jail_errors_in, repr(error).encode())
            raise
        return contents

    def _enter_jail_as_sample(self, fields: tuple[Any, ...], kept_fds: list[int]) -> list[Any]:
        if self.notes.is_offered:
            self.notes.begin()
        return self._enter_jail(fields, kept_fds)

    def be_judge(self, job: StandardJob, fds: list[int]) -> NoReturn:
        fields = (job.program, job.bytecode, job.prelude, job.tests, job.tests_bytecode)
        standard.judge(self._page, *self._enter_jail_as_sample(fields, fds))

    def be_driver(self, job: DriverJob, fds: list[int]) -> NoReturn:
        standard.drive(self._page, DriverJob(*self._enter_jail_as_sample(job, fds)))

    def be_compiler(self, job: CompileJob, fds: list[int]) -> NoReturn:
        bytecode.compile_batch(self._page, CompileJob(*self._enter_jail(job, fds)))

    def be_tester(self, job: StrictJob, fds: list[int]) -> NoReturn:
        job = job._replace(program="", bytecode=b"", prover="")
        tester.serve(self._page, fds, StrictJob(*self._enter_jail(job, fds)))

    def be_candidate(self, job: StrictJob, fds: list[int]) -> NoReturn:
        self._page.close()
        fields = (job.program, job.bytecode, job.prelude)
        candidate.serve(fds[0], *self._enter_jail_as_sample(fields, fds))

    def be_prover(self, job: StandardJob | StrictJob, fd: int) -> NoReturn:
        self._page.close()
        if_strict = (job.helpers, job.entry_point) if isinstance(job, StrictJob) else ("", "")
        source, *arguments = map(self._read, (job.prover, job.program, job.tests, *if_strict))
        enter_jail = partial(self._provers_jail.enter, self._supervisor, [fd])
        proofs.prove(source, arguments, job.seconds, enter_jail, fd)
