"""A process of the shared service: the API, a worker, or both in one."""

import logging
from collections.abc import Callable, Sequence

from proctor.calls.grade import GradeCall
from proctor.calls.messages import CallQueues, LocalCallQueues
from proctor.calls.scheduler import CallScheduler
from proctor.calls.slots import CallSlots
from proctor.calls.verify import VerifyCall
from proctor.environments.backends import environments_at_hand, open_pool
from proctor.environments.builtin import ENVIRONMENTS
from proctor.errors import InputError
from proctor.files.source import Source
from proctor.history.webhooks import announce_and_deliver
from proctor.model.findings import VerifyOptions
from proctor.model.images import REPOSITORIES, refuse_unless_allowed
from proctor.model.options import RunOptions
from proctor.sandbox.backend import Notify
from proctor.scheduling.dispatch import Dispatcher, Publisher, Slots
from proctor.scheduling.long_slots import LongSlots
from proctor.scheduling.offering import Offering
from proctor.scheduling.upkeep import Upkeep, attempt
from proctor.scheduling.worker import Worker
from proctor.service.admin import Admin
from proctor.service.workspace import Workspace
from proctor.settings import Settings
from proctor.store.database import Database, StoreUnavailable
from proctor.store.routing import CallRoutes

log = logging.getLogger(__name__)

# How often the scheduler, and then a slot, looks for work whose caller has gone.
_HANG_UP_SECONDS = 0.2


class Service:
    """With no `publisher` it grades by itself. With one, it grades only if given `environments`.

    To be given none, as an empty list, is to grade all that this host has images for.
    """

    def __init__(
        self,
        db: Database,
        settings: Settings,
        notify: Notify,
        publisher: Publisher | None = None,
        environments: Sequence[str] | None = None,
        queues: CallQueues | None = None,
        *,
        tends_store: bool = True,
    ) -> None:
        self.db, self.settings, self.admin = db, settings, Admin(db)
        self._slots = Slots()
        self._grades_alone = publisher is None
        self.dispatcher = Dispatcher(db, settings, publisher or self._slots)
        self.worker: Worker | None = None
        queues = queues or LocalCallQueues()
        self.calls = CallScheduler(db, queues, settings.processes or 1)
        self._routes = CallRoutes(db)
        self._call_slots: CallSlots | None = None
        self._long_slots: LongSlots | None = None
        if environments is not None or self._grades_alone:
            wanted = environments or environments_at_hand(settings)
            if settings.allowed_images and not environments:
                wanted = [*wanted, REPOSITORIES]
            prefer_docker = not self._grades_alone
            pool = open_pool(
                settings, wanted, notify, prefer_docker=prefer_docker, serves_others=True
            )
            if (memory_mb := pool.capacity_mb) is not None:
                notify(f"The memory limit leaves {memory_mb:,} MiB for all sandboxes together.")
            self.worker = Worker(db, settings, pool, self.dispatcher, wanted)
            self._offering = Offering(
                self.worker, settings, notify, environments, prefer_docker=prefer_docker
            )
            self._offering.refresh()
            self._call_slots = CallSlots(db, self.worker, queues)
            if REPOSITORIES in pool.backends:
                self._long_slots = LongSlots(db, settings, self.worker)
        self._upkeep = Upkeep(db, settings, self.dispatcher, self.worker, tends_store=tends_store)
        if self.worker:
            self._upkeep.add_duty(self.worker.stop_unwanted, 1.0)
        if self._call_slots:
            self._upkeep.add_duty(self._follow_environments, 1.0)
            self._upkeep.add_duty(self._call_slots.beat, 1.0)
            self._upkeep.add_duty(self._call_slots.stop_unwanted, _HANG_UP_SECONDS)
            self._upkeep.add_duty(self._call_slots.free_held_slots, _HANG_UP_SECONDS)

    def _follow_environments(self) -> None:
        assert self.worker
        before = self.worker.info
        self._offering.refresh()
        if self.worker.info != before:
            self.worker.announce()

    def workspace(self, team: int) -> Workspace:
        return Workspace(self.db, self.settings, team, on_queued=self.hurry)

    def check_call(
        self, team: int, sources: Sequence[Source], problems: Source | None, options: RunOptions
    ) -> GradeCall:
        return GradeCall(self.db, self.settings, team, sources, problems, options, self.queue_for)

    def queue_for(self, environment: str) -> str:
        """For a new call."""
        return environment if environment in ENVIRONMENTS else self._routes.queue_for(environment)

    def check_verification(self, team: int, rows: Source, options: VerifyOptions) -> VerifyCall:
        name = options.benchmark
        if name and rows.size:
            raise InputError("Give either a benchmark's name or a body of tasks, not both.")
        tasks = self.workspace(team).whole_benchmark(name) if name else rows
        call = VerifyCall(self.db, team, tasks, options, self._served_queue_for)
        refuse_unless_allowed(call.images, self.settings.allowed_images)
        return call

    def _served_queue_for(self, environment: str) -> str:
        self.calls.need_a_worker(queue := self.queue_for(environment))
        return queue

    def take_requests(self) -> None:
        """For the API, before it starts. Workers need no way out to other hosts."""
        self._upkeep.add_duty(lambda: announce_and_deliver(self.db, self.settings), 1.0)
        self._upkeep.add_duty(self.calls.tend, 1.0)
        self._upkeep.add_duty(self.calls.withdraw_unwanted, _HANG_UP_SECONDS)
        self.calls.start()

    def __enter__(self) -> "Service":
        self._upkeep.start()
        if self._call_slots:
            self._call_slots.start()
        if self._long_slots:
            self._long_slots.start()
        if self._grades_alone:
            self._slots.start(self.settings.workers, self.work)
        return self

    def work(self, chunk: int, hand_back: Callable[[], None] = lambda: None) -> None:
        """Without the store, it calls `hand_back` and holds its slot until the store answers.

        So a worker that is cut off takes no more messages, which the sound ones then get.
        """
        worker = self.worker
        assert worker

        def work_or_wait() -> None:
            try:
                worker.work(chunk)
            except StoreUnavailable as error:
                log.warning("%s This slot takes no work until it answers.", error)
                worker.has_store = False
                attempt(hand_back)
                worker.wait_for_store()

        attempt(work_or_wait)

    def hurry(self) -> None:
        """Dispatch now. If that fails nothing is lost: upkeep does the same within a second."""
        attempt(self.dispatcher.top_up)

    def drain(self) -> None:
        """Take no more work."""
        if self.worker and self._call_slots:
            self.worker.drain()
            self._call_slots.drain()
        if self._long_slots:
            self._long_slots.drain()

    def __exit__(self, *_: object) -> None:
        self.drain()
        self.calls.stop()
        if self.worker:
            self._slots.stop(self.worker.stop)
        if self._long_slots:
            self._long_slots.join()
        self._upkeep.stop()
