"""Making teams and keys, and checking a key."""

import hashlib
import re
import secrets
from typing import Any

from proctor.errors import InputError, shown
from proctor.store import teams
from proctor.store.database import Database

_TEAM_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_PREFIX = "proctor_"


def add_team(db: Database, name: str, weight: float = 1, quota: int | None = None) -> None:
    if not _TEAM_NAME.fullmatch(name):
        raise InputError(
            f"A team's name is up to 64 letters, digits, dots and dashes, not {shown(name)}."
        )
    teams.add_team(db, name, **_share(weight, quota))


def change_team(db: Database, name: str, weight: float | None, quota: int | None) -> None:
    """None leaves a value as it is. A quota of 0 means none."""
    team = teams.team_named(db, name)
    share = _share(
        team.weight if weight is None else weight, team.quota if quota is None else quota
    )
    teams.change_team(db, team.id, **share)


def _share(weight: float, quota: int | None) -> dict[str, Any]:
    if not 0.001 <= weight <= 1000:
        raise InputError(f"A weight is between 0.001 and 1000, not {weight}.")
    if not 0 <= (quota or 0) < 2**63:
        raise InputError(f"A quota is a number of samples, or 0 for none, not {quota}.")
    return {"weight": weight, "quota": quota or None}


def add_key(db: Database, team: str, *, admin: bool = False) -> str:
    """The new key. Only its digest is kept, so it cannot be shown again."""
    key_id = secrets.token_hex(4)
    key = f"{_PREFIX}{key_id}_{secrets.token_hex(24)}"
    teams.add_key(db, key_id, teams.team_named(db, team).id, _digest(key), admin)
    return key


def revoke_key(db: Database, key_or_id: str) -> None:
    teams.revoke_key(db, key_or_id.removeprefix(_PREFIX).partition("_")[0])


def holder_of(db: Database, key: str) -> teams.Key | None:
    return teams.valid_key(db, _digest(key.strip()))


def _digest(key: str) -> str:
    # A key has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()
