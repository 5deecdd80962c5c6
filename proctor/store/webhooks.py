"""Teams' webhooks, and the messages that wait to be delivered to them."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from proctor.errors import NotFound
from proctor.store.database import NOW, Database
from proctor.store.stored_runs import HIDDEN, Run
from proctor.store.tables import deliveries, runs, webhooks


class Webhook(NamedTuple):
    id: str
    team_id: int
    url: str
    secret: str


class Delivery(NamedTuple):
    id: str
    body: str
    attempts: int
    url: str
    secret: str


def add(db: Database, webhook: Webhook) -> None:
    db.change(webhooks.insert().values(**webhook._asdict()))


def of_team(db: Database, team: int) -> list[Webhook]:
    rows = db.rows(webhooks.select().where(webhooks.c.team_id == team))
    return [Webhook(*row) for row in rows]


def remove(db: Database, team: int, webhook_id: str) -> None:
    if webhook_id not in {one.id for one in of_team(db, team)}:
        raise NotFound("There is no such webhook. `proctor webhooks list` shows the ids.")
    with db.write() as connection:
        connection.execute(deliveries.delete().where(deliveries.c.webhook_id == webhook_id))
        connection.execute(webhooks.delete().where(webhooks.c.id == webhook_id))


def unannounced(db: Database, only: int | None = None) -> list[Run]:
    query = runs.select().where(runs.c.to_announce == sa.true(), runs.c.state != HIDDEN).limit(200)
    query = query if only is None else query.where(runs.c.id == only)
    return [Run.of(row) for row in db.rows(query)]


def announce(db: Database, run: int, messages: Sequence[tuple[Webhook, str]]) -> None:
    """Queues the messages, unless another process has done so."""
    mark = runs.update().where(runs.c.id == run, runs.c.to_announce).values(to_announce=False)
    with db.schedule() as connection:
        if connection.execute(mark).rowcount:
            _queue(connection, messages)


def queue(db: Database, messages: Sequence[tuple[Webhook, str]]) -> None:
    with db.write() as connection:
        _queue(connection, messages)


def _queue(connection: sa.Connection, messages: Sequence[tuple[Webhook, str]]) -> None:
    rows = [
        {"id": f"msg_{secrets.token_hex(12)}", "webhook_id": webhook.id, "body": body}
        for webhook, body in messages
    ]
    if rows:
        connection.execute(deliveries.insert().values(attempts=0, due_at=NOW), rows)


def take_due(db: Database, hold_seconds: float, limit: int) -> list[Delivery]:
    """They come due again after `hold_seconds`, in case the taker dies."""
    query = (
        sa.select(
            deliveries.c.id,
            deliveries.c.body,
            deliveries.c.attempts,
            webhooks.c.url,
            webhooks.c.secret,
        )
        .join(webhooks, webhooks.c.id == deliveries.c.webhook_id)
        .where(deliveries.c.due_at <= db.now)
        .order_by(deliveries.c.due_at)
        .limit(limit)
    )
    if db.first(query) is None:
        return []
    with db.schedule() as connection:
        due = [Delivery(*row) for row in connection.execute(query)]
        taken = deliveries.update().where(deliveries.c.id.in_([one.id for one in due]))
        connection.execute(taken.values(due_at=db.now + hold_seconds))
    return due


def settle(db: Database, delivery: Delivery, again_in: float | None) -> None:
    this = deliveries.c.id == delivery.id
    with db.write() as connection:
        if again_in is None:
            connection.execute(deliveries.delete().where(this))
        else:
            later = {"attempts": delivery.attempts + 1, "due_at": db.now + again_in}
            connection.execute(deliveries.update().where(this).values(**later))
