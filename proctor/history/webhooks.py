"""Tells a team's webhooks when a run ends or a series regresses, as Standard Webhooks specifies."""

import base64
import json
import logging
import math
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import httpx
import standardwebhooks

from proctor.errors import InputError, Unavailable, shown
from proctor.history.finding import newest
from proctor.history.gates import decision_on
from proctor.history.pairs import compare
from proctor.history.series import series_named
from proctor.model import State
from proctor.model.comparison import Comparison, in_order
from proctor.model.report import scores_of
from proctor.model.run import SETUP_LABEL
from proctor.runs.reporting import report_of
from proctor.scoring.paired import is_regression
from proctor.settings import Settings
from proctor.store import lifecycle, stored_runs, webhooks
from proctor.store.database import Database
from proctor.store.stored_runs import Run
from proctor.store.webhooks import Delivery, Webhook

log = logging.getLogger(__name__)

_RETRY_SECONDS = (2, 30, 300, 1800, 7200, 18000, 36000, 36000)
_TIMEOUT_SECONDS = 10
_AT_ONCE = 8
_MOST_FOR_A_TEAM = 20
_MENTION = re.compile(r"\B@")


def announce_and_delete(db: Database, run: Run) -> None:
    """A later step of its series may be waiting for this run to end before it is compared."""
    cancelled_here = lifecycle.cancel(db, run.id)
    for ended in webhooks.unannounced(db, only=run.id):
        _announce(db, ended, with_own_event=not cancelled_here)
    lifecycle.delete(db, run.id)


def _announce(db: Database, run: Run, *, with_own_event: bool = True) -> None:
    hooks = webhooks.of_team(db, run.team_id)
    events: list[str] = []
    if hooks and run.state.ended:
        if with_own_event:
            with _skipped_if_it_fails(run):
                events.append(_own_event(db, run))
        with _skipped_if_it_fails(run):
            for due in _due_for_comparing(db, run):
                if SETUP_LABEL not in due.plan.options.labels:  # Or its gate will decide.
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
    shown_scores = "".join(f", {name} {value:.1%}" for name, value in scores_of(report).items())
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
    metric = next(iter(scores_of(report)), None)
    if metric is None:
        return
    found = series_named(db, run.team_id, report.series or "")
    if (baseline := found.baseline_for(report, None, metric)[0]) is None:
        return
    comparison = compare(db, stored_runs.find(db, run.team_id, baseline.id), run)
    change = comparison.metrics[metric]
    # Each of the team's series may get a run tonight, and together they may cry wolf 1 night in 20.
    p_value = change.p_value * len(stored_runs.series_sizes(db, run.team_id))
    if is_regression(change.difference, p_value):
        yield _regression_event(comparison, metric, p_value)


def announce_gate(db: Database, run: Run) -> None:
    """For a run that `proctor nightly` has just labelled as regressed."""
    if run.embedded or not (hooks := webhooks.of_team(db, run.team_id)):
        return
    with _skipped_if_it_fails(run):
        if decision := decision_on(report_of(db, run)):
            baseline = stored_runs.find(db, run.team_id, decision.gate_baseline)
            comparison = compare(db, baseline, run)
            events = [_regression_event(comparison, decision.gate_metric, decision.gate_p)]
        else:  # Its labels do not say against what.
            events = list(_regression(db, run))
        webhooks.queue(db, [(hook, event) for hook in hooks for event in events])


def _regression_event(comparison: Comparison, metric: str, p_value: float) -> str:
    change, run = comparison.metrics[metric], comparison.new
    text = (
        f"Series {run.series} regressed: {metric} fell from {change.base:.1%} to "
        f"{change.new:.1%} (p = {p_value:.2g}) in run {run.id}."
    )
    text = " ".join([text, *comparison.why_it_fell()])
    return _event("series.regressed", text, comparison.model_dump())


def add(db: Database, settings: Settings, team: int, url: str) -> Webhook:
    if not _is_allowed(url, settings):
        raise InputError(
            f"{shown(url)} is not an http or https address on a host that the admin has allowed "
            "in PROCTOR_WEBHOOK_HOSTS."
        )
    if len(webhooks.of_team(db, team)) >= _MOST_FOR_A_TEAM:
        raise InputError(f"A team may have {_MOST_FOR_A_TEAM} webhooks. Remove one first.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    webhook = Webhook(secrets.token_hex(4), team, str(httpx.URL(url)), secret)
    webhooks.add(db, webhook)
    return webhook


def _is_allowed(url: str, settings: Settings) -> bool:
    """By the parser that will send it, so that the two cannot disagree about the host."""
    try:
        parsed = httpx.URL(url)
        names = {parsed.host, parsed.netloc.decode()} - {""}
    except (httpx.InvalidURL, ValueError):
        return False
    allowed = settings.webhook_hosts.lower().replace(",", " ").split()
    return parsed.scheme in ("http", "https") and bool(names & set(allowed))


def announce_and_deliver(db: Database, settings: Settings) -> None:
    for run in webhooks.unannounced(db):
        _announce(db, run)
    while due := webhooks.take_due(db, 6 * _TIMEOUT_SECONDS, _AT_ONCE):
        with ThreadPoolExecutor(len(due)) as pool:
            faults = list(pool.map(lambda one: _post(one, settings), due))
        for delivery, fault in zip(due, faults, strict=True):
            waits = _RETRY_SECONDS[delivery.attempts :] if fault else ()
            webhooks.settle(db, delivery, waits[0] if waits else None)
            if fault:
                log.warning(
                    "webhook %s %s: %s", delivery.id, "failed" if waits else "given up", fault
                )


def _post(delivery: Delivery, settings: Settings) -> str | None:
    """The fault, if there was one. Never the address, which for a chat tool is a secret."""
    if not _is_allowed(delivery.url, settings):
        return "its host is not in PROCTOR_WEBHOOK_HOSTS"
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(delivery.secret).sign(
            delivery.id, now, delivery.body
        ),
    }
    try:
        with httpx.stream(
            "POST",
            delivery.url,
            content=delivery.body,
            headers=headers,
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            return None if response.is_success else f"it answered {response.status_code}"
    except Exception as error:  # Whatever it is, the other deliveries of the batch must go on.
        return type(error).__name__
