"""What a new child of the supervisor does. Each reads its part of the job, and jails itself.

Every function and attribute that a child touches costs it a copy of some pages, so the way from
the fork to the sample is kept short.
"""

import mmap
import os
import signal
from typing import Any, NoReturn

from . import bytecode, candidate, proofs, standard, tester
from .jail import Jail
from .wire import BYTECODE, CODE, ENTRY_POINT, PRELUDE, PROMPT, PROVER, TESTS, TESTS_BYTECODE

Job = tuple[Any, ...]
_OF_JUDGE = (CODE, TESTS, BYTECODE, TESTS_BYTECODE, PRELUDE)
_OF_CANDIDATE = (CODE, BYTECODE, ENTRY_POINT, PRELUDE)
_OF_TESTER = (PROMPT, ENTRY_POINT, TESTS, TESTS_BYTECODE)
_OF_PROVER = (PROVER, CODE, TESTS, PROMPT, ENTRY_POINT)


def read_parts(batch: int, job: Job, parts: tuple[int, ...]) -> list[bytes]:
    contents = []
    for part in parts:  # A comprehension is one more function.
        contents.append(os.pread(batch, job[part + 1], job[part]))
    return contents


class Roles:
    """`batch` is the file that holds the jobs. A child leaves its report in `page`."""

    def __init__(
        self, batch: int, page: mmap.mmap, jail: Jail, provers_jail: Jail, allows_processes: bool
    ) -> None:
        self._batch, self._page = batch, page
        self._jail, self._provers_jail = jail, provers_jail
        self._allows_processes = allows_processes
        self._supervisor = os.getpid()
        self._jail_errors, self._jail_errors_in = os.pipe2(os.O_NONBLOCK)

    def jail_error(self) -> bytes:
        """For the supervisor: why a child could not jail itself, if that is so."""
        try:
            return os.read(self._jail_errors, 4096)
        except BlockingIOError:
            return b""

    def _enter_jail(self, job: Job, parts: tuple[int, ...], kept_fds: list[int]) -> list[bytes]:
        try:
            contents = read_parts(self._batch, job, parts)
            self._jail.enter(self._supervisor, kept_fds)
            if self._allows_processes:
                signal.signal(signal.SIGINT, signal.default_int_handler)
                signal.pthread_sigmask(signal.SIG_SETMASK, [])
        except BaseException as error:
            os.write(self._jail_errors_in, repr(error).encode())
            raise
        return contents

    def be_judge(self, job: Job, fds: list[int]) -> NoReturn:
        standard.judge(self._page, self._enter_jail(job, _OF_JUDGE, fds))

    def be_producer(self, job: Job, fds: list[int]) -> NoReturn:
        standard.produce(self._page, *self._enter_jail(job, (CODE, PROMPT, TESTS), fds))

    def be_compiler(self, job: Job, fds: list[int]) -> NoReturn:
        bytecode.compile_batch(self._page, *self._enter_jail(job, (BYTECODE,), fds))

    def be_tester(self, job: Job, fds: list[int]) -> NoReturn:
        tester.serve(self._page, fds, job[1], self._enter_jail(job, _OF_TESTER, fds))

    def be_candidate(self, job: Job, fds: list[int]) -> NoReturn:
        self._page.close()
        candidate.serve(fds[0], self._enter_jail(job, _OF_CANDIDATE, fds))

    def be_prover(self, job: Job, fd: int) -> NoReturn:
        self._page.close()
        source, *arguments = read_parts(self._batch, job, _OF_PROVER)
        proofs.prove(
            source, arguments, job[2], lambda: self._provers_jail.enter(self._supervisor, [fd]), fd
        )
