"""A bounded set of warm sandboxes, shared by a process's slots."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from proctor.errors import Unavailable
from proctor.model import SEED, Limits
from proctor.sandbox.backend import Backend
from proctor.sandbox.environment import Environment
from proctor.sandbox.memory import Claim, Ledger, NeedsMoreMemory, memory_limit
from proctor.sandbox.sandbox import Sandbox
from proctor.settings import Settings

_IDLE_SECONDS = 600
# While anybody waits for memory, a sandbox may be idle only this long.
_IDLE_SECONDS_WHEN_SHORT = 0.25
# Another process cannot wake us when it frees some.
_LOOK_AGAIN_SECONDS = 0.01
_SECONDS_IN_LINE, _SECONDS_ASIDE = 1.0, 4.0


class Spec(NamedTuple):
    """What a borrower asks for. A sandbox never serves two teams."""

    team: int
    backend: Backend
    environment: Environment


class Pool:
    def __init__(self, settings: Settings) -> None:
        # By queue. It is replaced and never changed, so that slots read it with no lock.
        self._served: dict[str, tuple[Environment, Backend]] = {}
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
        self._limit = memory_limit(settings)
        self._ledger: Ledger | None = None  # From the first sandbox that counts against the limit.
        self._waiting: list[Claim] = []
        # If set, a sandbox that may need more than the limit runs alone, and this is told once.
        self.on_too_large: Callable[[str], None] | None = None
        self._has_told = False

    def serve(self, queue: str, environment: Environment, backend: Backend) -> None:
        """The work of that queue is to run in that environment."""
        self._served = self._served | {queue: (environment, backend)}

    def serve_like(self, queue: str, other_queue: str) -> None:
        self.serve(queue, *self._served[other_queue])

    def withdraw(self, name: str) -> None:
        """Serve no queue of that environment any more."""
        self._served = {queue: one for queue, one in self._served.items() if one[0].name != name}
        self._end_idle(lambda spec, _: spec.environment.name == name)

    @property
    def backends(self) -> dict[str, Backend]:
        """By the queues that it serves."""
        return {queue: backend for queue, (_, backend) in self._served.items()}

    def spec_for(self, team: int, queue: str, limits: Limits, seed: int = SEED) -> Spec:
        if (served := self._served.get(queue)) is None:
            raise Unavailable(f"The environment {queue} has just been removed or replaced.")
        usual, backend = served
        environment = replace(
            usual,
            memory_mb=limits.memory_mb,
            scratch_mb=limits.scratch_mb,
            is_reused=self._reuses,
            hash_seed=seed,
        )
        return Spec(team, backend, environment)

    @property
    def idle_slots(self) -> int:
        return self.slots - self._borrowers

    @property
    def capacity_mb(self) -> int | None:
        """The memory that sandboxes may use together, if there is a limit."""
        with self._lock:
            ledgers = [self._ledger_for(backend) for backend in self.backends.values()]
            return next((ledger.usage().capacity_mb for ledger in ledgers if ledger), None)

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
        self,
        spec: Spec,
        *,
        processes: int = 0,
        fresh: bool = False,
        may_prove_runtime: bool = True,
    ) -> Iterator[Sandbox]:
        """A proven sandbox. After any exception its state is in doubt, and it is ended.

        Under a memory limit, it first waits for room for that many `processes` of samples.
        Only `warm_up` turns `may_prove_runtime` off, where another sandbox gives that proof.
        """
        with self._lock:
            self._refuse_if_closed()
            self._borrowers += 1
        sandbox, claim, reusable = None, None, False
        try:
            with self._lock:
                if ledger := self._ledger_for(spec.backend):
                    needed = spec.environment.most_mb(processes)
                    claim = self._wait_for_memory(ledger, needed, None if fresh else spec)
                if not fresh and (sandbox := self._warm(spec)):
                    del self._idle[sandbox]
                    self._note_memory()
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
            self._take_back(sandbox, spec, reusable, claim)

    @contextmanager
    def room_for(self, backend: Backend, mb: int, check: Callable[[], None]) -> Iterator[None]:
        """As `borrow` waits for memory, for a container that is not one of the pool's.

        It may wait for minutes, so it mostly stands aside for short samples. `check` may raise.
        """
        claim = None
        while claim is None:
            check()
            with self._lock:
                if not (ledger := self._ledger_for(backend)):
                    break
                claim = self._wait_for_memory(ledger, mb, None, _SECONDS_IN_LINE)
                if claim is None:
                    self._lock.wait_for(lambda: self._closed, _SECONDS_ASIDE)
        try:
            yield
        finally:
            with self._lock:
                self._note_memory(claim)
                self._lock.notify_all()

    def _warm(self, spec: Spec) -> Sandbox | None:
        return next((idle for idle in reversed(self._idle) if self._idle[idle][0] == spec), None)

    def _is_limited(self, backend: Backend) -> bool:
        return bool(self._limit and (backend.shares_our_cgroup or not self._limit.cgroup))

    def _ledger_for(self, backend: Backend) -> Ledger | None:
        if not (self._limit and self._is_limited(backend)):
            return None
        if self._ledger is None and not self._closed:
            self._ledger = Ledger(self._limit)
            threading.Thread(target=self._make_room, daemon=True).start()
        return self._ledger

    def _wait_for_memory(
        self, ledger: Ledger, mb: int, reused: Spec | None, most_seconds: float = math.inf
    ) -> Claim | None:
        """With the lock held. An idle sandbox that would be `reused` counts only once."""
        claim, deadline = ledger.claim(mb), time.monotonic() + most_seconds
        self._waiting.append(claim)
        try:
            while True:
                self._refuse_if_closed()
                is_next = claim == self._waiting[0]
                if is_next and self._may_start(ledger, claim, reused):
                    return claim
                if time.monotonic() > deadline:
                    self._note_memory(claim)
                    return None
                self._lock.wait(_LOOK_AGAIN_SECONDS if is_next else None)
        except BaseException:
            self._note_memory(claim)
            raise
        finally:
            self._waiting.remove(claim)
            self._lock.notify_all()

    def _may_start(self, ledger: Ledger, claim: Claim, reused: Spec | None) -> bool:
        usage = ledger.usage()
        idle_mb_reused = reused.environment.idle_mb if reused and self._warm(reused) else 0
        if claim.mb <= usage.capacity_mb:
            return usage.has_room_for(claim, idle_mb_reused)
        error = NeedsMoreMemory(claim.mb, usage.capacity_mb)
        if self.on_too_large is None:
            raise error
        if not self._has_told:
            self._has_told = True
            self.on_too_large(str(error))
        return claim == min(usage.claims)

    def _note_memory(self, released: Claim | None = None) -> None:
        """With the lock held, after any change to the idle sandboxes."""
        if self._ledger:
            idle = (spec for spec, _ in self._idle.values() if self._is_limited(spec.backend))
            self._ledger.update(sum(spec.environment.idle_mb for spec in idle), released)

    def _make_room(self) -> None:
        """Idle sandboxes give way to those that wait for memory, in any process."""
        while True:
            time.sleep(_IDLE_SECONDS_WHEN_SHORT)
            with self._lock:
                if self._closed or not self._ledger:
                    return
                is_in_the_way = self._idle and self._ledger.usage().is_short
            if is_in_the_way:
                self.end_idle(older_than=_IDLE_SECONDS_WHEN_SHORT)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise Unavailable("The worker is stopping.")

    def _take_back(
        self, sandbox: Sandbox | None, spec: Spec, reusable: bool, claim: Claim | None
    ) -> None:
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
                self._note_memory(claim)

    def end_idle(self, older_than: float = _IDLE_SECONDS) -> None:
        self._end_idle(lambda _, since: since <= time.monotonic() - older_than)

    def _end_idle(self, is_stale: Callable[[Spec, float], bool]) -> None:
        with self._lock:
            stale = [sandbox for sandbox, idle in self._idle.items() if is_stale(*idle)]
            for sandbox in stale:
                del self._idle[sandbox]
                sandbox.interrupt()
        for sandbox in stale:
            sandbox.close()
        with self._lock:
            self._note_memory()
            self._lock.notify_all()

    def close(self) -> None:
        """End every sandbox, those at work too, and wait until they are gone."""
        with self._lock:
            self._closed = True
            for sandbox in self._busy:
                sandbox.interrupt()
        for backend in set(self.backends.values()):
            backend.close()
        self.end_idle(older_than=0)
        with self._lock:
            self._lock.wait_for(lambda: not self._borrowers, timeout=30)
            if self._ledger:
                self._ledger.close()
                self._ledger = None
