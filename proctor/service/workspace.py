"""What one team can do. The API's routes and the local commands both come through here."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, NamedTuple

from proctor.benchmarks import library
from proctor.benchmarks.benchmark import Benchmark
from proctor.errors import InputError
from proctor.files.source import Source
from proctor.history import pairs
from proctor.history.finding import fits, newest, run_named, runs_of_series
from proctor.history.pairs import comparable
from proctor.history.series import pin_baseline, series_named
from proctor.history.table import tabulate
from proctor.model import Status
from proctor.model.comparison import Change, Comparison, Series
from proctor.model.images import refuse_unless_allowed
from proctor.model.options import RunOptions, listed
from proctor.model.report import Report
from proctor.model.run import GATE_LABEL
from proctor.model.score_table import ScoreTable
from proctor.runs import reporting
from proctor.runs.browsing import RunBrowser, result_rows, task_rows
from proctor.runs.intake import Intake, check_run
from proctor.runs.repository_reports import swe_bench_summary
from proctor.scheduling.upkeep import free_space
from proctor.settings import Settings
from proctor.store import lifecycle, stored_runs, webhooks, workers
from proctor.store.database import Database
from proctor.store.lifecycle import RequestKey
from proctor.store.packs import Upload
from proctor.store.shrinking import shrink
from proctor.store.stored_runs import Run
from proctor.store.webhooks import Webhook

log = logging.getLogger(__name__)


class Repeatable(NamedTuple):
    """Makes a request safe to send twice."""

    key: str  # The caller's own.
    content_digest: str


class Page(NamedTuple):
    runs: list[Report]
    next: int | None  # The `before` of the following page.


class Workspace:
    """One who `owns_store` sees every team's runs, and the answers of private sets."""

    def __init__(
        self,
        db: Database,
        settings: Settings,
        team: int,
        *,
        owns_store: bool = False,
        notify: Callable[[str], None] = lambda _: None,
        on_queued: Callable[[], None] = lambda: None,
    ) -> None:
        self.db, self.settings, self.team = db, settings, team
        self._owns_store, self._notify, self._on_queued = owns_store, notify, on_queued
        self._visible_team = None if owns_store else team

    def _find(self, run_id: str) -> Run:
        """Every `run_id` here may also be the start of an id, a name, or SERIES@STEP."""
        self._notice_killed_commands()
        return run_named(self.db, self.team, run_id, ids_of_every_team=self._owns_store)

    def _notice_killed_commands(self) -> None:
        if self._owns_store:  # A server looks every second.
            lifecycle.cancel_unattended(self.db)

    @contextmanager
    def _upload(self) -> Iterator[Upload]:
        """Nothing stays of one that is refused."""
        try:
            with Upload(self.db, None if self._owns_store else self.team) as upload:
                yield upload
        except InputError:
            shrink(self.db)
            raise

    def queue(
        self,
        sources: Sequence[Source],
        problems: Source | None,
        options: RunOptions,
        repeatable: Repeatable | None = None,
        *,
        must_be_choices: bool = False,
    ) -> Report:
        """Check and store a run, for the service's workers."""
        request = None
        if repeatable:
            key = hashlib.sha256(repeatable.key.encode()).hexdigest()
            request = RequestKey(key, repeatable.content_digest)
            if earlier := lifecycle.answer_to(self.db, self.team, request):
                return reporting.report_of(self.db, earlier)
        with ExitStack() as stack:
            store = stack.enter_context(self._upload()).store
            checked = check_run(
                self.db, self.team, sources, problems, options, self.settings, store=store
            )
            stack.callback(checked.close)
            if must_be_choices and checked.plan.kind != "choice":
                raise InputError(
                    f"{options.benchmark} is not multiple choice. Send it to /v1/runs."
                )
            if isinstance(checked, Intake):
                refuse_unless_allowed(checked.images, self.settings.allowed_images)
            slots = workers.slots_for_a_new_run(self.db) if checked.plan.kind == "code" else 0
            run = checked.store(self.db, self.team, request=request, slots=slots)
        about = {"run": run.public_id, "team": self.team, "samples": run.total}
        log.info("run submitted", extra=about)
        if not run.state.ended:
            self._on_queued()
        return reporting.report_of(self.db, run)

    def queue_again(self, run_id: str) -> Report:
        """Queue what a failed, cancelled or killed run left ungraded."""
        run = self._find(run_id)
        if run.state.ended or run.embedded:
            lifecycle.reopen(self.db, run.id, embedded=False)
            self._on_queued()
        return self.report(run.public_id)

    def report(self, run_id: str) -> Report:
        return reporting.report_of(self.db, self._find(run_id))

    def runs(
        self,
        *,
        series: str | None = None,
        benchmark: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[Report]:
        """Newest first."""
        found = self._newest(None, series=series, benchmark=benchmark, labels=labels)
        return (reporting.report_of(self.db, run) for run in found)

    def page_of_runs(self, size: int, before: int | None, **filters: Any) -> Page:
        """`filters` are those of `runs`, and `search`: words that must all be found."""
        return self._page(self._newest(before, **filters), size)

    def page_of_comparable_runs(
        self, other: RunBrowser | None, size: int, before: int | None, **filters: Any
    ) -> Page:
        """Those that can be compared with `other`; with none, all that have completed."""
        run = other.run if other else None
        return self._page(comparable(self.db, self._newest(before, **filters), run), size)

    def _page(self, newest_first: Iterator[Run], size: int) -> Page:
        found = list(islice(newest_first, size + 1))
        reports = [reporting.report_of(self.db, run) for run in found[:size]]
        return Page(reports, found[size - 1].id if len(found) > size else None)

    def _newest(self, before: int | None, **filters: Any) -> Iterator[Run]:
        self._notice_killed_commands()
        return newest(self.db, self._visible_team, before, **filters)

    def results(
        self,
        run_id: str,
        *,
        status: str | None = None,
        task_id: str | None = None,
        cause: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The result rows, in input order."""
        wanted = Status(status) if status else None
        return result_rows(
            self.db,
            self._find(run_id),
            wanted,
            task_id,
            cause=cause,
            has_the_store=self._owns_store,
        )

    def swe_bench_summary(self, run_id: str) -> dict[str, Any]:
        """The file that SWE-bench's harness writes at the end of a run."""
        return swe_bench_summary(self.db, self._find(run_id))

    def results_by_task(self, run_id: str) -> Iterator[dict[str, Any]]:
        return task_rows(self.db, self._find(run_id))

    def browse(self, run_id: str) -> RunBrowser:
        return RunBrowser(self.db, self._find(run_id))

    def add_labels(self, run_id: str, labels: Mapping[str, str]) -> Report:
        run = self._find(run_id)
        lifecycle.add_labels(self.db, run.id, labels)
        if labels.get(GATE_LABEL) == "regressed" != run.plan.options.labels.get(GATE_LABEL):
            from proctor.history.webhooks import announce_gate  # It loads httpx.

            announce_gate(self.db, self._find(run.public_id))
        return self.report(run.public_id)

    def cancel(self, run_id: str) -> Report:
        run = self._find(run_id)
        lifecycle.cancel(self.db, run.id)
        return self.report(run.public_id)

    def delete(self, run_id: str) -> None:
        from proctor.history.webhooks import announce_and_delete  # It loads httpx.

        announce_and_delete(self.db, self._find(run_id))
        if self._owns_store:  # A server sees to it within a minute.
            free_space(self.db)

    def compare(
        self,
        base: str,
        new: str,
        *,
        task: str | None = None,
        most_listed: int | None = pairs.MOST_LISTED,
    ) -> Comparison:
        """`most_listed` bounds the lists of tasks gained and lost."""
        before, after = self._find(base), self._find(new)
        return pairs.compare(
            self.db, before, after, task, has_the_store=self._owns_store, most_listed=most_listed
        )

    def change_in(self, base: Report, new: Report, metric: str) -> Change | None:
        return pairs.change_in(self.db, self._find(base.id), self._find(new.id), metric)

    def table(
        self,
        runs: Sequence[str] = (),
        *,
        by: Sequence[str] = (),
        series: Sequence[str] = (),
        labels: Mapping[str, str] | None = None,
        benchmarks: Sequence[str] = (),
        metrics: Sequence[str] = (),
        rows: Sequence[str] = (),
    ) -> ScoreTable:
        """Scores of models by benchmarks: of the named runs and series, or else of all runs."""
        chosen = [self._find(name) for name in listed(runs)]
        for name in listed(series):
            chosen += runs_of_series(self.db, self.team, name)
        wanted = RunOptions.parse({"labels": labels and dict(labels)}).labels
        fitting = (
            run
            for run in chosen or newest(self.db, self.team)
            if fits(run, listed(benchmarks), wanted)
        )
        keys = listed(by) or (["series"] if series and not runs else [])
        return tabulate(
            self.db, fitting, keys, listed(metrics), listed(rows), picked_by_hand=bool(runs)
        )

    def all_series(self) -> dict[str, int]:
        """How many runs each series has."""
        return stored_runs.series_sizes(self.db, self.team)

    def series(self, name: str) -> Series:
        return series_named(self.db, self.team, name)

    def pin(self, series: str, run_id: str | None) -> Series:
        public_id = None if run_id is None else self._find(run_id).public_id
        return pin_baseline(self.db, self.team, series, public_id)

    def webhooks(self) -> list[Webhook]:
        return webhooks.of_team(self.db, self.team)

    def add_webhook(self, url: str) -> Webhook:
        from proctor.history.webhooks import add  # It loads httpx, which local commands do without.

        return add(self.db, self.settings, self.team, url)

    def remove_webhook(self, webhook_id: str) -> None:
        webhooks.remove(self.db, self.team, webhook_id)

    def benchmarks(self) -> list[dict[str, str]]:
        return [one._asdict() for one in library.listed(self.db, self.team)]

    def register_benchmark(
        self,
        name: str,
        tasks: Source,
        mapping: Mapping[str, str],
        *,
        replace: bool,
        private: bool = False,
    ) -> dict[str, str]:
        with self._upload() as upload:
            added = library.add(
                self.db, self.team, name, tasks, mapping, upload, replace=replace, private=private
            )
        if replace:
            free_space(self.db)
        return added._asdict()

    def remove_benchmark(self, name: str) -> None:
        library.remove(self.db, self.team, name, even_if_shared=self._owns_store)
        free_space(self.db)

    def whole_benchmark(self, name: str) -> Benchmark:
        found = library.named(self.db, self.team, name, self.settings, self._notify, whole=True)
        if not isinstance(found, Benchmark):
            raise InputError(
                f"{name} is multiple choice, of which proctor holds only the answer key."
            )
        return found
