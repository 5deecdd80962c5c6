"""What the operator of a store can do: manage teams and keys, and see the workers."""

import hashlib
import math
import re
import secrets
import shutil
import time
from collections.abc import Callable, Collection
from typing import Any

from proctor.errors import InputError, shown
from proctor.settings import Settings
from proctor.store import packs, routing, stored_runs, teams, workers
from proctor.store.database import Database
from proctor.store.opening import open_store

_TEAM_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_KEY_PREFIX = "proctor_"
_KEY_TRUSTED_SECONDS = 1.0


class Admin:
    def __init__(self, db: Database) -> None:
        self.db = db
        self._holders: dict[str, tuple[teams.Key, float]] = {}  # By digest, and until when.

    @classmethod
    def open(cls, settings: Settings, notify: Callable[[str], None] = lambda _: None) -> "Admin":
        return cls(open_store(settings, notify))

    @classmethod
    def open_beside_others(cls, settings: Settings) -> "Admin":
        """For one of a worker's several processes, of which a cluster may have hundreds."""
        return cls(open_store(settings, idle_connections=3))

    def close(self) -> None:
        self.db.close()

    def all_teams(self) -> list[teams.Team]:
        return teams.all_teams(self.db)

    def team_id(self, name: str) -> int:
        return teams.team_named(self.db, name).id

    def stored_bytes(self, team: int) -> int:
        """What counts against its storage quota."""
        return packs.bytes_of(self.db, team)

    def add_team(
        self, name: str, weight: float = 1, quota: int | None = None, storage: float | None = None
    ) -> None:
        if not _TEAM_NAME.fullmatch(name):
            raise InputError(
                f"A team's name is up to 64 letters, digits, dots and dashes, not {shown(name)}."
            )
        teams.add_team(self.db, name, **_share(weight, quota), **_storage(storage))

    def change_team(
        self, name: str, weight: float | None, quota: int | None, storage: float | None = None
    ) -> None:
        """None leaves a value as it is. `storage` is in GiB. A quota of 0 means none."""
        team = teams.team_named(self.db, name)
        weight = team.weight if weight is None else weight
        quota = team.quota if quota is None else quota
        teams.change_team(self.db, team.id, **_share(weight, quota), **_storage(storage))

    def all_keys(self) -> list[teams.Key]:
        return teams.all_keys(self.db)

    def any_key_was_made(self) -> bool:
        return teams.any_key_was_made(self.db)

    def add_key(self, team: str, *, admin: bool = False) -> str:
        """The new key. Only its digest is kept, so it cannot be shown again."""
        key_id = secrets.token_hex(4)
        key = f"{_KEY_PREFIX}{key_id}_{secrets.token_hex(24)}"
        teams.add_key(self.db, key_id, self.team_id(team), _digest(key), admin)
        return key

    def revoke_key(self, key_or_id: str) -> None:
        teams.revoke_key(self.db, key_or_id.removeprefix(_KEY_PREFIX).partition("_")[0])
        time.sleep(_KEY_TRUSTED_SECONDS)  # After this no server still takes it.

    def holder_of(self, key: str) -> teams.Key | None:
        digest, asked_at = _digest(key.strip()), time.monotonic()
        if holder := teams.valid_key(self.db, digest):
            self._holders[digest] = holder, asked_at + _KEY_TRUSTED_SECONDS
        return holder

    def recent_holder_of(self, key: str) -> teams.Key | None:
        """If `holder_of` has found one a moment ago. It does not ask the store."""
        holder, until = self._holders.get(_digest(key.strip()), (None, -math.inf))
        return holder if time.monotonic() < until else None

    def live_workers(self) -> list[workers.WorkerInfo]:
        return workers.alive(self.db)

    def differences(self) -> dict[str, list[routing.Variant]]:
        """The environments in which live workers differ."""
        return routing.differences(self.live_workers())

    def busy_slots(self) -> int:
        return workers.busy_slots(self.db)

    def backlog(self) -> dict[str, workers.Backlog]:
        """By name, for the teams that have runs waiting."""
        return {one.team: one for one in workers.backlog(self.db)}

    def progress_of_active(self, run_ids: Collection[str]) -> dict[str, tuple[str, int]]:
        """The state and the number of graded samples, for those of the runs that have not ended."""
        return stored_runs.progress_of_active(self.db, run_ids)

    @property
    def store_name(self) -> str:
        return self.db.name

    def free_bytes(self) -> int | None:
        """On the store's disk, if that is on this host."""
        return shutil.disk_usage(self.db.name).free if self.db.is_sqlite else None


def _share(weight: float, quota: int | None) -> dict[str, Any]:
    if not 0.001 <= weight <= 1000:
        raise InputError(f"A weight is between 0.001 and 1000, not {weight}.")
    if not 0 <= (quota or 0) < 2**63:
        raise InputError(f"A quota is a number of samples, or 0 for none, not {quota}.")
    return {"weight": weight, "quota": quota or None}


def _storage(gib: float | None) -> dict[str, int]:
    if gib is None:
        return {}
    if not 0 <= gib < 2**33:
        raise InputError(f"A storage quota is a number of GiB, or 0 for none, not {gib}.")
    return {"storage_bytes": math.ceil(gib * 2**30)}


def _digest(key: str) -> str:
    # A key has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()
