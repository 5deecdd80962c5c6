"""Grades a model's files while its others are still being generated, and prints its row."""

import json
import shlex
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self

import typer

from proctor.errors import ProctorError, Unavailable
from proctor.generation.targets import Target
from proctor.model import State
from proctor.model.report import Report, scores_of
from proctor.model.run import DIGEST_LABEL, MODEL_LABEL, SETUP_LABEL
from proctor.nightly.files import digest
from proctor.version import __version__
from proctor_cli.display import about_the_parts, about_the_replies, print_score_table
from proctor_cli.terminal import COULD_NOT_GRADE, say

if TYPE_CHECKING:
    from proctor.service.local import AnyClient


class ModelRow:
    def __init__(self, runs: "AnyClient", options: dict[str, Any]) -> None:
        self._runs, self._options = runs, options
        # One run keeps all of the slots busy.
        self._grader = ThreadPoolExecutor(1)
        self._gradings: dict[str, Future[Report | None]] = {}
        self._paired_files: list[str] = []
        self._is_stopping = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_stopping.set()
        self._grader.shutdown(cancel_futures=True)

    def grade_meanwhile(self, target: Target) -> None:
        if target.benchmark.paired_parts:
            self._paired_files.append(str(target.out))
        self._gradings[target.name] = self._grader.submit(self._grade, target)

    def _grade(self, target: Target) -> Report | None:
        """A benchmark that cannot be graded, as for want of an image, does not stop the rest."""
        try:
            report = self._run_of(target)
        except (ProctorError, OSError) as error:
            say(f"Error: {target.name} was not graded: {error}")
            return None
        official = {f"official {name}": value for name, value in (report.official or {}).items()}
        figures = scores_of(report) | official
        scores = ", ".join(f"{name} {value:.2%}" for name, value in figures.items())
        say(f"{target.name}: {scores}, in run {report.id}. {about_the_replies(report)}")
        if parts := about_the_parts(report):
            say(f"{target.name}: {parts}")
        for warning in report.warnings:
            say(f"Warning: {target.name}: {warning}")
        return report

    def _run_of(self, target: Target) -> Report:
        """That of an earlier sitting, if it graded the same samples on the same tasks."""
        labels = self._options["labels"] | {DIGEST_LABEL: digest(target.out)}
        wanted = (State.COMPLETED, self._options["series"], target.benchmark.sha256, __version__)
        for one in self._runs.runs(labels=labels):
            source = one.provenance
            found = (one.state, one.series, source.benchmark_sha256, source.proctor_version)
            if found == wanted and SETUP_LABEL not in one.labels:  # A night has its own options.
                return one
        options = target.options | self._options | {"labels": labels}
        report = self._runs.evaluate(target.out, on_progress=self._stop_if_asked, **options)
        if report.state is not State.COMPLETED:
            raise Unavailable(report.error or f"Run {report.id} was cancelled.")
        return report

    def _stop_if_asked(self, _: Report) -> None:
        if self._is_stopping.is_set():
            raise CancelledError

    def conclude(self, as_json: bool) -> None:
        if waited_for := [name for name, one in self._gradings.items() if not one.done()]:
            say(f"Grading {', '.join(waited_for)}.")
        reports = {name: one.result() for name, one in self._gradings.items()}
        if ids := [report.id for report in reports.values() if report]:
            table = self._runs.table(ids, by=[MODEL_LABEL])
            if as_json:
                print(json.dumps(table.model_dump(), indent=2))
            else:
                print_score_table(table)
        if len(self._paired_files) > 1:
            command = shlex.join(["proctor", "eval", *self._paired_files])
            say(f"For the gap between the parts, grade them in one run: {command}")
        if ungraded := [name for name, report in reports.items() if not report]:
            say(f"The row lacks {', '.join(ungraded)}. Run the same command again to grade it.")
            raise typer.Exit(COULD_NOT_GRADE)
