"""Progress through some steps: a bar on a terminal, elsewhere a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from proctor_cli.terminal import say

if TYPE_CHECKING:
    from proctor.generation.journal import OnProgress, Tally
    from proctor.model.report import Report

Advance = Callable[[int, int | None, str], None]  # Steps done, steps in all, and a remark.

_SECONDS_BETWEEN_LINES = 10
_MOST_CAUSES_TOLD = 5


@contextmanager
def counting(what: str) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield _lines(what)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), "{task.description}", TimeRemainingColumn())
    with Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda done, total, remark: bar.update(
            task, completed=done, total=total, description=f"{_so_far(done, total)} {what}{remark}"
        )


def _so_far(done: int, total: int | None) -> str:
    return f"{done:,}" if total is None else f"{done:,} of {total:,}"


def _lines(what: str) -> Advance:
    last = time.monotonic()

    def advance(done: int, total: int | None, remark: str) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"{_so_far(done, total)} {what}{remark}")

    return advance


@contextmanager
def generating(what: str) -> Iterator["OnProgress"]:
    """Also tells each new cause of failure at once, so that nobody waits an hour to learn it."""
    causes_told = 0
    is_first = True

    def show(tally: "Tally") -> None:
        nonlocal causes_told, is_first
        if is_first and tally.written:
            say(f"The output has {tally.written:,} of the {tally.wanted:,} {what} already.")
        is_first = False
        if causes_told < min(len(tally.causes), _MOST_CAUSES_TOLD):
            say(f"A request failed: {list(tally.causes)[causes_told]}")
            causes_told += 1
        failed = tally.causes.total()
        advance(tally.written, tally.wanted, f", {failed:,} failed" if failed else "")

    try:
        with counting(what) as advance:
            yield show
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to go on.")
        raise


@contextmanager
def progress() -> Iterator[Callable[["Report"], None]]:
    """Of a run. Its warnings show once they are known."""
    told: set[str] = set()
    with counting("graded") as advance:

        def show(report: "Report") -> None:
            counts, waiting = report.samples, " (queued)" if report.state == "queued" else ""
            advance(counts.graded, counts.total, f", {counts.passed:,} passed{waiting}")
            for warning in report.warnings:
                # A quick run's warnings are about to be printed with its report.
                if warning not in told and time.monotonic() - started > 2:
                    told.add(warning)
                    say(f"Warning: {warning}")

        started = time.monotonic()
        yield show
