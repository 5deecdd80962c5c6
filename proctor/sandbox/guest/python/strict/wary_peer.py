"""The tester's end of the line. It trusts no message, keeps the time, and can end the tests."""

import mmap
import os
import select
import sys
import time
from typing import Any, NoReturn

from ... import wire
from ...jail.clock import cpu_seconds
from .. import findings
from . import codec
from .peer import RAISED, RETURNED, SAME, Peer

_LOOK_SECONDS = 0.05


class WaryPeer(Peer):
    def __init__(self, fd: int, page: mmap.mmap) -> None:
        super().__init__(fd, first_twin=0)
        self._page = page
        self._doubt = ""  # Something that the sample was refused, and that right code might need.
        self._is_asking = False
        self._seconds_crossing = 0.0
        self._deadline: float | None = None

    def end_with(self, finding: findings.Finding) -> NoReturn:
        """At once, where no `except` in the tests can swallow it."""
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != findings.TESTS_FILE:
            frame = frame.f_back
        kind, _, line, name, message = finding
        findings.report(self._page, (kind, frame.f_lineno if frame else 0, line, name, message))

    def cannot(self, reason: str) -> NoReturn:
        self.end_with((wire.INAPPLICABLE, 0, 0, "", reason))

    def give_up_if_in_doubt(self) -> None:
        """For when a test has failed."""
        if self._doubt:
            self.cannot(self._doubt)

    def send(self, message: list[Any]) -> None:
        started, self._is_asking = time.process_time(), message[0] not in (RETURNED, SAME, RAISED)
        try:
            super().send(message)
        except OSError:
            os._exit(0)  # The supervisor knows how the sample's process ended.
        except (codec.TooLarge, MemoryError, RecursionError):
            self.end_with((wire.EXHAUSTED, 0, 0, "", "a call's arguments are too large to cross"))
        self._note_crossing(started)

    def receive(self) -> list[Any]:
        self._keep_to_the_deadline()
        started = time.process_time()
        try:
            message = super().receive()
            kind, value, *rest = message
            is_sound = kind != RAISED or (isinstance(value, BaseException) and type(rest[0]) is int)
            if type(kind) is not str or not is_sound or (kind == SAME and int.__index__(value) < 3):
                raise ValueError(kind)
        except (EOFError, ConnectionError):
            os._exit(0)
        except MemoryError:
            self.end_with((wire.EXHAUSTED, 0, 0, "MemoryError", ""))
        except Exception:
            self.end_with((wire.RAISED, 0, 0, "", "it garbled its answer to the tests"))
        self._note_crossing(started)
        return message

    def _note_crossing(self, started: float) -> None:
        """The sample's side of the work is about as much again, but its word cannot be taken."""
        seconds = time.process_time() - started
        self._seconds_crossing += 2 * seconds
        wire.CROSSING.pack_into(self._page, wire.CROSSING_AT, self._seconds_crossing)
        if self._deadline is not None:
            self._deadline += seconds

    def limit_sample(self, seconds: float) -> None:
        """To that much more CPU time; or with 0, to its job's limit alone."""
        if not seconds:
            self._check_the_deadline()
        self._deadline = self._samples_seconds() + seconds if seconds else None

    def _samples_seconds(self) -> float:
        while not (pid := wire.SAMPLE.unpack_from(self._page, wire.SAMPLE_AT)[0]):
            os.sched_yield()
        try:
            return cpu_seconds(pid)
        except OSError:
            os._exit(0)

    def _keep_to_the_deadline(self) -> None:
        while self._deadline and not select.select([self._fd], [], [], _LOOK_SECONDS)[0]:
            self._check_the_deadline()

    def _check_the_deadline(self) -> None:
        if self._deadline and self._samples_seconds() > self._deadline:
            self.end_with((wire.OVER_ITS_SHARE, 0, 0, "", ""))
