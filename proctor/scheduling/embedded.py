"""Grades one run in this process, as `proctor eval` does."""

import threading
from collections.abc import Callable

from proctor.environments.backends import open_pool
from proctor.model.report import Report
from proctor.runs.reporting import report_of
from proctor.sandbox.backend import Notify
from proctor.sandbox.pool import Pool
from proctor.scheduling.dispatch import Dispatcher
from proctor.scheduling.local_slots import Slots
from proctor.scheduling.upkeep import Upkeep
from proctor.scheduling.worker import Worker
from proctor.settings import Settings
from proctor.store import lifecycle, lookup
from proctor.store.database import Database
from proctor.store.lookup import Run
from proctor.store.plan import Plan

_PROGRESS_SECONDS = 0.25


def pool_for(
    plan: Plan, team: int, settings: Settings, notify: Notify, begun: Pool | None = None
) -> Pool:
    return open_pool(
        settings,
        plan.environments,
        notify,
        team=team,
        limits=plan.limits,
        prefer_docker=False,
        begun=begun,
    )


def grade_here(
    db: Database,
    settings: Settings,
    pool: Pool,
    run: Run,
    on_progress: Callable[[Report], None] | None,
) -> Report:
    """Any exception, Ctrl-C too, cancels the run. The pool is closed either way."""
    environments = run.plan.environments
    slots, woken = Slots(), threading.Event()
    dispatcher = Dispatcher(db, settings, slots, run.id, {tuple(environments): settings.workers})
    worker = Worker(db, settings, pool, dispatcher, environments, woken.set)
    upkeep = Upkeep(db, settings, dispatcher, worker)
    errors: list[Exception] = []

    def work(chunk: int) -> None:
        try:
            worker.work(chunk)
        except Exception as error:
            errors.append(error)
            woken.set()

    try:
        slots.start(settings.workers, work)
        dispatcher.top_up()
        upkeep.start()
        while not run.state.ended:
            if on_progress:
                on_progress(report_of(db, run))
            woken.wait(_PROGRESS_SECONDS)
            woken.clear()
            if errors:
                raise errors[0]
            run = lookup.find(db, None, run.public_id)
        return report_of(db, run)
    finally:
        slots.stop(worker.stop)
        upkeep.stop()
        if not run.state.ended:
            lifecycle.cancel(db, run.id)
