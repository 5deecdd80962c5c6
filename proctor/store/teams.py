"""Teams and their keys."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import IntegrityError

from proctor.errors import Conflict, NotFound, shown
from proctor.store.database import Database
from proctor.store.tables import keys, teams

# Twice the most that one file of tasks may put in the store, so that such a set can be replaced.
DEFAULT_STORAGE_BYTES = 64 << 30


class Team(NamedTuple):
    id: int
    name: str
    weight: float
    quota: int | None
    graded: int
    faults: int
    storage_bytes: int | None  # None is the default.

    @property
    def storage_quota(self) -> int:
        """In bytes, or 0 for none."""
        return DEFAULT_STORAGE_BYTES if self.storage_bytes is None else self.storage_bytes


class Key(NamedTuple):
    id: str
    team_id: int
    team: str
    admin: bool
    created_at: float
    revoked_at: float | None


_TEAMS = sa.select(*(teams.c[name] for name in Team._fields))
_KEYS = sa.select(
    keys.c.id, keys.c.team_id, teams.c.name, keys.c.admin, keys.c.created_at, keys.c.revoked_at
).join(teams, teams.c.id == keys.c.team_id)


def add_team(db: Database, name: str, **values: Any) -> None:
    try:
        db.change(teams.insert().values(name=name, served=0, **values))
    except IntegrityError:
        raise Conflict(f"There is a team {name} already. `proctor teams set` changes it.") from None


def change_team(db: Database, team: int, **values: Any) -> None:
    db.change(teams.update().where(teams.c.id == team).values(**values))


def all_teams(db: Database) -> list[Team]:
    return [Team(*row) for row in db.rows(_TEAMS.order_by(teams.c.name))]


def team_named(db: Database, name: str) -> Team:
    team = next((team for team in all_teams(db) if team.name == name), None)
    if team is None:
        raise NotFound(f"There is no team {shown(name)}. `proctor teams add` makes one.")
    return team


def storage_quota(db: Database, team: int) -> int:
    return Team(*db.first(_TEAMS.where(teams.c.id == team))).storage_quota


def add_key(db: Database, key_id: str, team: int, digest: str, admin: bool) -> None:
    values = {"id": key_id, "team_id": team, "digest": digest, "admin": admin}
    db.change(keys.insert().values(created_at=db.now, **values))


def revoke_key(db: Database, key_id: str) -> None:
    when = sa.func.coalesce(keys.c.revoked_at, db.now)
    revoke = keys.update().where(keys.c.id == key_id).values(revoked_at=when)
    if not (key_id.isascii() and key_id.isalnum() and db.change(revoke)):
        raise NotFound("There is no such key. `proctor keys list` shows the ids.")


def all_keys(db: Database) -> list[Key]:
    return [Key(*row) for row in db.rows(_KEYS.order_by(keys.c.created_at))]


def valid_key(db: Database, digest: str) -> Key | None:
    query = _KEYS.where(keys.c.digest == digest, keys.c.revoked_at.is_(None))
    row = db.first(query)
    return Key(*row) if row else None


def any_key_was_made(db: Database) -> bool:
    """Revoked ones count: revoking the last key must not open the server."""
    return db.scalar(sa.select(keys.c.id).limit(1)) is not None
