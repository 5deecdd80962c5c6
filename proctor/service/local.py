"""Grading, and looking at runs, with no server."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from proctor.disks import write_lines
from proctor.environments.backends import open_pool
from proctor.errors import Conflict
from proctor.files.inputs import Input, problems_of, sources_of
from proctor.model import DEFAULT_TEAM, State
from proctor.model.exports import row_lines
from proctor.model.options import RunOptions
from proctor.model.report import Report
from proctor.runs.intake import check_run
from proctor.runs.reporting import report_of
from proctor.sandbox.pool import Pool
from proctor.scheduling.embedded import EmbeddedSlots
from proctor.scheduling.offering import build_in
from proctor.scheduling.upkeep import tidy_store
from proctor.service.children import Children, Ready, Tell, shares_of
from proctor.service.workspace import Workspace
from proctor.settings import Settings
from proctor.store import chunks, lifecycle, routing, stored_runs
from proctor.store.opening import open_store
from proctor.store.registry import EVERY_TEAM
from proctor.store.stored_runs import Plan, Run

if TYPE_CHECKING:
    from proctor.client import Client

log = logging.getLogger("proctor")

OnProgress = Callable[[Report], None]
# For a program that works on a server or here alike. After `submit` or `retry`, call `wait`.
AnyClient: TypeAlias = "Client | Local"
_PROGRESS_SECONDS = 0.25
# Starting a process costs as much as its own work on this many of the quickest programs.
_PROGRAMS_WORTH_A_PROCESS = 3000


class Local(Workspace):
    """The local store, with the methods of a `Client`. It grades each run in this process."""

    def __init__(self, settings: Settings, notify: Callable[[str], None] = log.info) -> None:
        # Scores of commands may share a PostgreSQL, which takes 100 connections by default.
        db = open_store(settings, notify, idle_connections=1)
        super().__init__(db, settings, DEFAULT_TEAM, owns_store=True, notify=notify)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def evaluate(
        self,
        samples: Input,
        *,
        problems: Input | None = None,
        on_progress: OnProgress | None = None,
        begun: Pool | None = None,
        **options: Any,
    ) -> Report:
        checked = RunOptions.parse(options)
        shares_of(self.settings)  # Settings that do not fit are refused before a run is stored.
        with ExitStack() as stack:
            sources, tasks = sources_of(samples, "samples", stack), problems_of(problems, stack)
            db, settings = self.db, self.settings
            uploading = stack.enter_context(ExitStack())
            store = uploading.enter_context(self._upload()).store
            intake = check_run(
                db, DEFAULT_TEAM, sources, tasks, checked, settings, self._notify, store=store
            )
            stack.callback(intake.close)
            if intake.plan.kind == "choice":
                return report_of(self.db, intake.store(self.db, DEFAULT_TEAM, embedded=True))
            pool = self._pool_for(intake.plan, DEFAULT_TEAM, begun)
            stack.callback(pool.close)
            tidy_store(self.db, self.settings)
            run = intake.store(self.db, DEFAULT_TEAM, embedded=True, slots=settings.workers)
            uploading.close()
            return self._grade(pool, run, on_progress)

    # With no server to hand a run to, to submit it is to grade it, and nothing is left to wait for.
    submit, wait = evaluate, Workspace.report

    def retry(self, run_id: str, on_progress: OnProgress | None = None) -> Report:
        """Unlike the client's, this grades here, and so returns when the run has ended.

        It also takes up a run whose process was killed. If that process lives, both share the work.
        """
        run = self._find(run_id)
        if run.state is State.COMPLETED:
            raise Conflict(f"Run {run.public_id} is completed, so there is nothing to retry.")
        pool = self._pool_for(run.plan, run.team_id)
        try:
            if run.state.ended or run.embedded:
                self._keep_to_its_packages(run, pool)
            if run.state.ended or not run.embedded:
                lifecycle.reopen(self.db, run.id, embedded=True)
            run = self._find(run.public_id)
            return self._grade(pool, run, on_progress)
        finally:
            pool.close()

    def _keep_to_its_packages(self, run: Run, pool: Pool) -> None:
        """Takes its chunks from the workers' queues, unless this host has other packages."""
        for queue in chunks.environments_waiting(self.db, run.id):
            name = routing.name_in(queue)
            if not pool.spec_for(run.team_id, name, run.plan.limits).environment.packages:
                continue
            if not routing.move(self.db, run.id, queue, build_in(pool, name), name):
                raise Conflict(
                    f"Run {run.public_id} began with other packages than this host has in {name}, "
                    "and one score must not mix the two. Restore them, or grade the file anew."
                )

    def _pool_for(self, plan: Plan, team: int, begun: Pool | None = None) -> Pool:
        def warn(shortage: str) -> None:
            self._notify(f"{shortage} Such samples run one at a time, and may meet that limit.")

        pool = begun or Pool(self.settings)
        pool.on_too_large = warn
        return open_pool(
            self.settings,
            plan.environments,
            self._notify,
            team=team,
            limits=plan.limits,
            prefer_docker=False,
            begun=pool,
        )

    def _grade(self, pool: Pool, run: Run, on_progress: OnProgress | None) -> Report:
        """Any exception, Ctrl-C too, cancels the run. The pool is closed either way."""
        db = self.db
        programs = run.total - max(run.plan.deduplicated, run.graded)
        shares = shares_of(self.settings, max(programs // _PROGRAMS_WORTH_A_PROCESS, 1))
        slots: EmbeddedSlots | _SlotsOfChildren
        if len(shares) == 1:
            slots = EmbeddedSlots(db, self.settings, pool, run)
        else:
            slots = _SlotsOfChildren(shares, pool, run, self._notify)
        try:
            lifecycle.keep_alive(db, run.id, self.settings.lease_seconds)
            slots.start()
            while not run.state.ended:
                if on_progress:
                    on_progress(report_of(db, run))
                slots.wait(_PROGRESS_SECONDS)
                run = stored_runs.find(db, None, run.public_id)
                if run.is_unattended:  # This process was paused, and another took it for dead.
                    with suppress(Conflict):
                        lifecycle.reopen(db, run.id, embedded=True)
                    run = stored_runs.find(db, None, run.public_id)
            return report_of(db, run)
        finally:
            slots.stop()
            if not run.state.ended:
                lifecycle.cancel(db, run.id)

    def verify(
        self,
        benchmark: str | None = None,
        *,
        problems: Input | None = None,
        keep: str | os.PathLike[str] | None = None,
        on_progress: Callable[[int, int | None], None] | None = None,
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        # Imported late, since `proctor eval` starts sooner without them.
        from proctor.client.verifying import verify
        from proctor.service.local_verifier import LocalVerifier

        with closing(LocalVerifier(self, self._notify)) as here:
            yield from verify(here.findings, benchmark, problems, keep, on_progress, options)

    def add_benchmark(
        self,
        name: str,
        tasks: Input,
        *,
        mapping: Mapping[str, str] | None = None,
        replace: bool = False,
        team: int = EVERY_TEAM,
        private: bool = False,
    ) -> dict[str, str]:
        with ExitStack() as stack:
            source = problems_of(tasks, stack)
            assert source
            owner = Workspace(self.db, self.settings, team, owns_store=True)
            return owner.register_benchmark(
                name, source, mapping or {}, replace=replace, private=private
            )

    def remove_benchmark(self, name: str, *, team: int | None = None) -> None:
        """With a `team`, only one that is that team's own."""
        if team is None:
            super().remove_benchmark(name)
        else:
            Workspace(self.db, self.settings, team).remove_benchmark(name)


class _SlotsOfChildren:
    """As `EmbeddedSlots`, in several processes. The pool has only shown that a sandbox works."""

    def __init__(
        self, shares: list[Settings], pool: Pool, run: Run, notify: Callable[[str], None]
    ) -> None:
        self._jobs = [partial(_grade_a_share, share, run.public_id) for share in shares]
        self._pool, self._children = pool, Children(notify)
        self._notify_once = cache(notify)

    def start(self) -> None:
        for job in self._jobs:
            self._children.start(job)
        self._pool.close()

    def wait(self, seconds: float) -> None:
        if isinstance(message := self._children.next_message(seconds), str):
            self._notify_once(message)

    def stop(self) -> None:
        self._children.stop()


def _grade_a_share(settings: Settings, run_id: str, tell: Tell) -> None:
    """Until the parent interrupts it."""
    with Local(settings, notify=lambda _: None) as local:
        run = local._find(run_id)
        with closing(local._pool_for(run.plan, run.team_id)) as pool:
            local._notify = tell  # The parent has said all that starting has to say.
            slots = EmbeddedSlots(local.db, settings, pool, run)
            try:
                slots.start()
                tell(Ready())
                while True:
                    if slots.wait(_PROGRESS_SECONDS):
                        tell(None)  # This wakes the parent.
            finally:
                slots.stop()


def evaluate(
    samples: Input,
    *,
    problems: Input | None = None,
    out: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    workers: int | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Report:
    """Grade samples in a sandbox on this machine, and return the report.

    `samples` is a path, several paths, or rows such as {"task_id": ..., "completion": ...}.
    `options` are those of a run: benchmark, k, timeout, memory, judge, cache, extract, field,
    id_field, environment, stop_early, feedback, since, until, expect_samples, name, series and
    labels.
    `out` gets the result rows, as JSON Lines.

    Raises InputError for bad input, and Unavailable where nothing can be graded.
    """
    with Local(Settings.load(sandbox=sandbox, workers=workers)) as local:
        report = local.evaluate(samples, problems=problems, on_progress=on_progress, **options)
        if out is not None:
            as_csv = os.fspath(out).lower().endswith(".csv")
            write_lines(out, row_lines(local.results(report.id), as_csv=as_csv))
        return report
