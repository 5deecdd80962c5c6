"""A run's progress, for a person."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from proctor.model.report import Report
from proctor_cli.terminal import say

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress() -> Iterator[Callable[[Report], None]]:
    """A bar on a terminal; elsewhere a line now and then. Warnings show once they are known."""
    told: set[str] = set()
    with _bar() if sys.stderr.isatty() else _lines() as advance:

        def show(report: Report) -> None:
            advance(report)
            for warning in report.warnings:
                # A quick run's warnings are about to be printed with its report.
                if warning not in told and time.monotonic() - started > 2:
                    told.add(warning)
                    say(f"Warning: {warning}")

        started = time.monotonic()
        yield show


@contextmanager
def _lines() -> Iterator[Callable[[Report], None]]:
    last = time.monotonic()

    def advance(report: Report) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last, counts = time.monotonic(), report.samples
            say(f"{counts.graded:,} of {counts.total:,} graded, {counts.passed:,} passed")

    yield advance


@contextmanager
def _bar() -> Iterator[Callable[[Report], None]]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[counts]}"),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("reading", total=None, counts="")

        def advance(report: Report) -> None:
            samples = report.samples
            bar.update(
                task,
                description=report.state.value,
                total=samples.total,
                completed=samples.graded,
                counts=f"{samples.graded:,} of {samples.total:,}, {samples.passed:,} passed",
            )

        yield advance
