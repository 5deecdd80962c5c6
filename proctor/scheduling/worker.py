"""What a slot does with a chunk, in a Celery worker and in a process that grades by itself."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from proctor.errors import Unavailable
from proctor.grading.caching import grade_with_cache
from proctor.grading.cancelling import Cancellation, Cancelled
from proctor.grading.grader import Grader
from proctor.harnesses import harness_for
from proctor.model import GradingConfig, Runtime, Verdict, Work
from proctor.model.images import REPOSITORIES
from proctor.runs.completing import complete_graded_runs
from proctor.sandbox.memory import NeedsMoreMemory
from proctor.sandbox.pool import Pool
from proctor.scheduling.dispatch import Dispatcher
from proctor.settings import Settings
from proctor.store import chunks, workers
from proctor.store.chunks import Assigned, Graded, Lease
from proctor.store.database import Database, StoreUnavailable
from proctor.store.packs import PackCache
from proctor.store.stored_runs import Plan
from proctor.store.task_contents import TaskCache

log = logging.getLogger(__name__)

# After this long a slot starts no more of a chunk's samples, and hands them back.
_CHUNK_SECONDS, _MOST_CHUNK_SECONDS = 1.0, 4.0
_TURNS_A_SECOND, _BACKLOG_OF_A_LONG_TURN = 32, 128
# A slot whose sandboxes are broken rests, or it would take every chunk from the sound ones.
REST_SECONDS = 2.0
_MOST_TASK_CHARS, _MOST_PACK_BYTES = 128 << 20, 64 << 20
# A chunk that is claimed this often with no result may be what kills its workers.
_MOST_CLAIMS = 12
# After it has handed back what only a larger worker can hold, so that one gets to take it.
_STAND_BACK_SECONDS = 0.05
_plan_in = lru_cache(maxsize=64)(Plan.from_json)


class Worker:
    """One that grades an embedded run has no `dispatcher`."""

    def __init__(
        self,
        db: Database,
        settings: Settings,
        pool: Pool,
        dispatcher: Dispatcher | None,
        environments: Sequence[str],
        on_run_graded: Callable[[], None] = lambda: None,
    ) -> None:
        self._db, self._settings, self._dispatcher = db, settings, dispatcher
        self.pool = pool
        self._on_run_graded = on_run_graded
        name = f"{host_name()}-{os.getpid()}-{secrets.token_hex(2)}"
        self._backend = pool.backends[environments[0]]
        sandbox = self._backend.name
        self.info = workers.WorkerInfo(name, settings.workers, list(environments), sandbox)
        self._in_hand: dict[Cancellation, tuple[Lease, float]] = {}  # And since when.
        self._tasks = TaskCache(db, _MOST_TASK_CHARS)
        self.packs = PackCache(db, _MOST_PACK_BYTES)
        # False from a failure to use the store until the next heartbeat gets through.
        self.has_store = True
        self._draining = threading.Event()
        self._stopping = threading.Event()

    def work(self, chunk: int) -> None:
        """Safe to call twice, or late. If it raises, the chunk comes back when its lease ends."""
        assert self._dispatcher
        if lease := chunks.claim(self._db, chunk, self._settings.lease_seconds):
            self.work_on(lease)
            if not self._stopping.is_set():
                self._dispatcher.top_up_after_a_chunk()

    def work_on(self, lease: Lease) -> None:
        self._in_hand[cancellation := Cancellation()] = (lease, time.monotonic())
        try:
            graded = self._grade(lease, cancellation)
            if lease.environment == REPOSITORIES:
                graded = graded._replace(
                    # Its slots are apart, so its minutes do not put off its team's short runs.
                    seconds=min(graded.seconds, _CHUNK_SECONDS),
                    others_may_take=_plan_in(lease.plan).limits.seconds,
                )
            if self._stopping.is_set():  # We ended its sandbox ourselves.
                graded = graded._replace(fault=None)
            over = chunks.finish(self._db, lease, graded, self._settings.patience_seconds)
        finally:
            del self._in_hand[cancellation]
        context = {"run": lease.public_id, "chunk": lease.chunk}
        if over is None:
            log.info("verdicts dropped: the lease had ended", extra=context)
        if graded.fault:
            log.warning("our fault: %s", graded.fault, extra=context)
        if over:
            complete_graded_runs(self._db, lease.run)
            self._on_run_graded()
        if graded.fault and not over:
            self._stopping.wait(REST_SECONDS)

    def _turn_seconds(self, lease: Lease) -> float:
        """Among many slots one soon comes free anyway, so turns are longer until a run's end."""
        slots = self._dispatcher.slots if self._dispatcher else 0
        if lease.backlog < slots * _BACKLOG_OF_A_LONG_TURN:
            return _CHUNK_SECONDS
        return min(max(slots / _TURNS_A_SECOND, _CHUNK_SECONDS), _MOST_CHUNK_SECONDS)

    def _grade(self, lease: Lease, cancellation: Cancellation) -> Graded:
        if lease.epoch > _MOST_CLAIMS:
            fault = f"Workers took some of its samples {_MOST_CLAIMS} times, and never came back."
            return Graded([], [], 0.0, fault, hopeless=True)
        started = time.monotonic()
        graded: list[tuple[Assigned, Verdict]] = []
        runtimes: set[Runtime] = set()
        try:
            for config, (assigned, work) in self._by_config(lease).items():
                seconds_left = self._turn_seconds(lease) - (time.monotonic() - started)
                if graded and seconds_left <= 0:
                    break
                grader = Grader(
                    self.pool,
                    config,
                    lease.environment,
                    cancellation,
                    pack_content=self.packs.content_of,
                    may_spread=True,
                )
                verdicts = grade_with_cache(self._db, grader, work, max(seconds_left, 0))
                graded += [(assigned[n], verdict) for n, verdict in verdicts.items()]
                runtimes |= grader.runner.runtimes
        except Cancelled:
            return Graded([], [], time.monotonic() - started)
        except NeedsMoreMemory as error:
            refusal = self.refusal(lease.environment, error.needed_mb)
            return Graded([], [], 0.0, refusal, hopeless=bool(refusal))
        except Exception as error:
            return Graded([], [], time.monotonic() - started, fault_in(error))
        return Graded(
            [(one, verdict) for one, verdict in graded if not verdict.is_our_fault],
            runtimes,
            time.monotonic() - started,
            next((verdict.detail for _, verdict in graded if verdict.is_our_fault), None),
        )

    def _by_config(self, lease: Lease) -> dict[GradingConfig, tuple[list[Assigned], list[Work]]]:
        """The chunk's programs. Their tasks may have different limits."""
        plan, programs = _plan_in(lease.plan), chunks.assigned(self._db, lease)
        tasks = self._tasks.get({one.task_digest for one in programs})
        groups: dict[GradingConfig, tuple[list[Assigned], list[Work]]] = {}
        group_of_task = {}
        for digest, task in tasks.items():
            limits = harness_for(task).limits(plan.options, plan.shared_limits)
            config = plan.grading_config(lease.team, limits)
            group_of_task[digest] = groups.setdefault(config, ([], []))
        for one in programs:
            assigned, work = group_of_task[one.task_digest]
            assigned.append(one)
            work.append(Work(tasks[one.task_digest], one.program))
        return groups

    def refusal(self, queue: str, needed_mb: int) -> str | None:
        """For work that is too large for this worker. None if it is to be left to another."""
        others = [one for one in workers.alive(self._db) if one.name != self.info.name]
        sizes = [one.memory_mb for one in others if queue in one.queues]
        if any(size is None or size >= needed_mb for size in sizes):
            self._stopping.wait(_STAND_BACK_SECONDS)
            return None
        largest = max(size or 0 for size in (*sizes, self.pool.capacity_mb))
        return (
            f"No worker has the memory for these samples. One may need {needed_mb:,} MiB, and the "
            f"largest worker has {largest:,} MiB for its sandboxes. Ask for a lower `memory` "
            "limit, or start a worker with more."
        )

    def renew_leases(self) -> None:
        if leases := [lease for lease, _ in self._in_hand.copy().values()]:
            chunks.renew(self._db, leases, self._settings.lease_seconds)

    def stop_unwanted(self) -> None:
        """Ends the samples of a run that has been cancelled, or that another worker now has."""
        for cancellation, (lease, since) in self._in_hand.copy().items():
            # Nearly all end within their turn, and are not worth asking about.
            is_overdue = time.monotonic() - since > self._turn_seconds(lease) + _CHUNK_SECONDS
            if is_overdue and not chunks.is_held(self._db, lease):
                cancellation.cancel()

    def offer(self, name: str, build: workers.Build | None = None) -> None:
        """Take an environment's work, which the pool serves by now. An added one has a `build`."""
        environments = list(dict.fromkeys([*self.info.environments, name]))
        builds = {**self.info.builds, name: build} if build else self.info.builds
        self.info = self.info._replace(environments=environments, builds=builds)

    def withdraw(self, name: str) -> None:
        environments = [one for one in self.info.environments if one != name]
        builds = {one: build for one, build in self.info.builds.items() if one != name}
        self.info = self.info._replace(environments=environments, builds=builds)

    def announce(self) -> None:
        """A worker that cannot grade just now offers no slots, so that nobody counts on it."""
        try:
            self._backend.check()
            able = not self._draining.is_set()
        except Unavailable:
            able = False
        slots = self.info.slots if able else 0
        info = self.info._replace(slots=slots, memory_mb=self.pool.capacity_mb)
        try:
            workers.announce(self._db, info, self._settings.lease_seconds)
        except StoreUnavailable:
            self.has_store = False
            raise
        self.has_store = True
        if able and self._settings.ready_file:
            _mark_ready(self._settings.ready_file, self._settings.lease_seconds)

    def wait_for_store(self) -> None:
        """Or until the worker is told to stop."""
        while not (self._draining.wait(REST_SECONDS) or self.has_store):
            pass

    def drain(self) -> None:
        self._draining.set()

    def stop(self) -> None:
        """End the sandboxes now. Chunks in hand go back to waiting."""
        self._stopping.set()
        self.pool.close()


def _mark_ready(file: Path, seconds: float) -> None:
    """For a probe that starts no Python: the file's time says until when the worker is ready."""
    until = time.time() + seconds
    try:
        with file.open("a"):
            os.utime(file, (until, until))
    except OSError as error:
        raise Unavailable(f"Cannot write PROCTOR_READY_FILE, {file}: {error.strerror}.") from None


def fault_in(error: Exception) -> str:
    """An error that nobody foresaw is our fault like any other: tried again, but not for ever."""
    if isinstance(error, Unavailable):
        return str(error)
    log.error("unexpected error", exc_info=error)
    return f"proctor met an unexpected error: {type(error).__name__}: {str(error)[:300]}"


def host_name() -> str:
    return socket.gethostname()[:100]
