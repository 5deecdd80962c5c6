"""A bounded set of warm sandboxes, shared by a process's slots."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from proctor.errors import Unavailable
from proctor.model import Limits
from proctor.sandbox.backend import Backend
from proctor.sandbox.environment import Environment
from proctor.sandbox.sandbox import Sandbox
from proctor.settings import Settings

_IDLE_SECONDS = 600


class Spec(NamedTuple):
    """What a borrower asks for. A sandbox never serves two teams."""

    team: int
    backend: Backend
    environment: Environment


class Pool:
    def __init__(self, settings: Settings) -> None:
        self.backends: dict[str, Backend] = {}  # By the queues that it serves.
        self._environments: dict[str, Environment] = {}
        self._reuses = settings.isolation != "container"
        self.slots = settings.workers
        self._max_idle = 3 * settings.workers + 2
        self._max_landlock_abi = settings.max_landlock_abi
        self._lock = threading.Condition()
        self._idle: dict[Sandbox, tuple[Spec, float]] = {}  # And since when.
        self._busy: set[Sandbox] = set()
        self._borrowers = 0
        self.numpy_imports = 0  # By the jobs so far.
        self._closed = False
        self._warming: list[threading.Thread] = []
        self._awaits_proof = False

    def serve(self, queue: str, environment: Environment, backend: Backend) -> None:
        """The work of that queue is to run in that environment."""
        self.backends[queue], self._environments[queue] = backend, environment

    def spec_for(self, team: int, queue: str, limits: Limits) -> Spec:
        environment = replace(
            self._environments[queue],
            memory_mb=limits.memory_mb,
            scratch_mb=limits.scratch_mb,
            is_reused=self._reuses,
        )
        return Spec(team, self.backends[queue], environment)

    @property
    def idle_slots(self) -> int:
        return self.slots - self._borrowers

    def warm_up(self, spec: Spec, count: int) -> None:
        """Boots them side by side. Call `finish_warming` before borrowing any."""

        def boot(is_first: bool) -> None:
            # Whoever needs one will meet the same fault, and say so.
            with suppress(Unavailable):
                with self.borrow(spec, fresh=True, may_prove_runtime=is_first):
                    pass
                if is_first:
                    self._awaits_proof = False

        self._awaits_proof = True
        self._warming = [
            threading.Thread(target=boot, args=(number == 0,), daemon=True)
            for number in range(count)
        ]
        for thread in self._warming:
            thread.start()

    def finish_warming(self) -> None:
        for thread in self._warming:
            thread.join()
        if self._awaits_proof:  # The first was to prove Python's libraries for them all.
            self.end_idle(older_than=0)
            self._awaits_proof = False

    @contextmanager
    def borrow(
        self, spec: Spec, *, fresh: bool = False, may_prove_runtime: bool = True
    ) -> Iterator[Sandbox]:
        """A proven sandbox. After any exception its state is in doubt, and it is ended.

        Only `warm_up` turns `may_prove_runtime` off, where another sandbox gives that proof.
        """
        with self._lock:
            self._refuse_if_closed()
            self._borrowers += 1
            warm = next(
                (idle for idle in reversed(self._idle) if self._idle[idle][0] == spec), None
            )
            sandbox = None if fresh else warm
            if sandbox:
                del self._idle[sandbox]
        reusable = False
        try:
            is_new = sandbox is None
            sandbox = sandbox or Sandbox(spec.backend, spec.environment, self._max_landlock_abi)
            with self._lock:
                self._busy.add(sandbox)
                self._refuse_if_closed()
            if is_new:
                sandbox.boot(may_prove_runtime=may_prove_runtime)
            yield sandbox
            reusable = spec.environment.is_reused
        finally:
            self._take_back(sandbox, spec, reusable)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Unavailable("The worker is stopping.")

    def _take_back(self, sandbox: Sandbox | None, spec: Spec, reusable: bool) -> None:
        surplus = sandbox
        with self._lock:
            if sandbox:
                self._busy.discard(sandbox)
            if sandbox and reusable and not self._closed:
                self._idle[sandbox] = spec, time.monotonic()
                surplus = next(iter(self._idle)) if len(self._idle) > self._max_idle else None
                if surplus:
                    del self._idle[surplus]
        try:
            if surplus:
                surplus.close()
        finally:
            with self._lock:
                self._borrowers -= 1
                self._lock.notify_all()

    def end_idle(self, older_than: float = _IDLE_SECONDS) -> None:
        with self._lock:
            cutoff = time.monotonic() - older_than
            stale = [sandbox for sandbox, (_, since) in self._idle.items() if since <= cutoff]
            for sandbox in stale:
                del self._idle[sandbox]
                sandbox.interrupt()
        for sandbox in stale:
            sandbox.close()

    def close(self) -> None:
        """End every sandbox, those at work too, and wait until they are gone."""
        with self._lock:
            self._closed = True
            for sandbox in self._busy:
                sandbox.interrupt()
        self.end_idle(older_than=0)
        with self._lock:
            self._lock.wait_for(lambda: not self._borrowers, timeout=30)
