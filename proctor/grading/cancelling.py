"""Stops one piece of grading from another thread, by ending the sandbox that it is using."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Interruptible(Protocol):
    def interrupt(self) -> None: ...


class Cancelled(Exception):
    """Nobody wants the verdicts any more. It is the fault of neither the sample nor the host."""


class Cancellation:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_cancelled = False
        self._in_use: Interruptible | None = None
        self._in_use_since = 0.0

    @property
    def seconds_in_sandbox(self) -> float:
        """For how long the present jobs have run. A sandbox's start does not count."""
        return time.monotonic() - self._in_use_since if self._in_use else 0.0

    def cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            if self._in_use:
                self._in_use.interrupt()
            self._in_use = None

    def check(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    @contextmanager
    def covering(self, sandbox: Interruptible) -> Iterator[None]:
        """Raises Cancelled in place of whatever an interrupted sandbox would give."""
        with self._lock:
            self.check()
            self._in_use_since, self._in_use = time.monotonic(), sandbox
        try:
            yield
        finally:
            with self._lock:
                self._in_use = None
                self.check()
