"""What a team is told when a run ends: the run's own event, and any regression that it shows."""

import json
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from proctor.errors import InputError, Unavailable
from proctor.history.finding import newest
from proctor.history.pairs import compare
from proctor.history.series import series_named
from proctor.model import State
from proctor.model.comparison import in_order
from proctor.runs.reporting import report_of
from proctor.scoring.paired import is_regression
from proctor.store import clearing, lifecycle, lookup, webhooks
from proctor.store.database import Database
from proctor.store.lookup import Run

log = logging.getLogger(__name__)

_MENTION = re.compile(r"\B@")


def announce_ended_runs(db: Database) -> None:
    for run in webhooks.unannounced(db):
        _announce(db, run)


def announce_and_delete(db: Database, run: Run) -> None:
    """A later step of its series may be waiting for this run to end before it is compared."""
    cancelled_here = lifecycle.cancel(db, run.id)
    for ended in webhooks.unannounced(db, only=run.id):
        _announce(db, ended, with_own_event=not cancelled_here)
    clearing.delete(db, run.id)


def _announce(db: Database, run: Run, *, with_own_event: bool = True) -> None:
    hooks = webhooks.of_team(db, run.team_id)
    events: list[str] = []
    if hooks and run.state.ended:
        if with_own_event:
            with _skipped_if_it_fails(run):
                events.append(_own_event(db, run))
        with _skipped_if_it_fails(run):
            for due in _due_for_comparing(db, run):
                with _skipped_if_it_fails(due):
                    events += _regression(db, due)
    webhooks.announce(db, run.id, [(hook, event) for hook in hooks for event in events])


@contextmanager
def _skipped_if_it_fails(run: Run) -> Iterator[None]:
    """One event that cannot be built must not hold up all the others for ever."""
    try:
        yield
    except Unavailable:
        raise  # The store is down. Nothing is marked as announced, so nothing is lost.
    except InputError:
        pass  # Its baseline has no task in common with it, or one of them has just been deleted.
    except Exception:
        log.exception("an event could not be built", extra={"run": run.public_id})


def _event(kind: str, text: str, data: dict[str, Any]) -> str:
    # Chat tools read <...> as a link or a mention, and a run's name must stay text.
    plain = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    stamp = datetime.now(UTC).isoformat(timespec="seconds")
    return json.dumps(
        {"type": kind, "timestamp": stamp, "text": _MENTION.sub("@\u200b", plain), "data": data}
    )


def _own_event(db: Database, run: Run) -> str:
    report = report_of(db, run)
    scores = {name: one.value for name, one in report.metrics.items() if one.value is not None}
    shown_scores = "".join(f", {name} {value:.1%}" for name, value in scores.items())
    text = f"Run {report.name or report.id} on {report.benchmark} {report.state}{shown_scores}."
    return _event(f"run.{report.state}", text, report.model_dump())


def _due_for_comparing(db: Database, ended: Run) -> Iterator[Run]:
    """A run waits for the earlier steps that were graded beside it, as one may be its baseline."""
    name = ended.plan.options.series
    if not name:
        return
    # A run that is graded with no server announces nothing, so no other can wait for it.
    served = (one for one in newest(db, ended.team_id, series=name) if not one.embedded)
    members = {one.public_id: one for one in served}
    ordered = [
        members[one.id]
        for one in in_order(report_of(db, one) for one in reversed(members.values()))
    ]

    def end(run: Run) -> tuple[float, int]:
        return run.ended_at or math.inf, run.id

    for position, run in enumerate(ordered):
        if run.state is State.COMPLETED and end(run)[0] >= ended.created_at:
            beside = [one for one in ordered[:position] if one.created_at <= end(run)[0]]
            if max([run, *beside], key=end).id == ended.id:
                yield run


def _regression(db: Database, run: Run) -> Iterator[str]:
    report = report_of(db, run)
    metric = next((name for name, one in report.metrics.items() if one.value is not None), None)
    found = series_named(db, run.team_id, report.series or "")
    if metric is None or (baseline := found.baseline_for(report, None, metric)[0]) is None:
        return
    comparison = compare(db, lookup.find(db, run.team_id, baseline.id), run)
    change = comparison.metrics[metric]
    # Each of the team's series may get a run tonight, and together they may cry wolf 1 night in 20.
    if is_regression(change.difference, change.p_value * len(lookup.series_sizes(db, run.team_id))):
        text = (
            f"Series {found.name} regressed: {metric} fell from {change.base:.1%} to "
            f"{change.new:.1%} (p = {change.p_value:.2g}) in run {report.id}."
        )
        text = " ".join([text, *comparison.why_it_fell()])
        yield _event("series.regressed", text, comparison.model_dump())
