"""`proctor teams` and `proctor keys`. They work on the store itself, so run them on the server."""

from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor.wording import in_bytes
from proctor_cli.clients import load_settings
from proctor_cli.terminal import print_table, say

if TYPE_CHECKING:
    from proctor.service.admin import Admin

teams_app = Typer(help="The teams that share a server.", no_args_is_help=True)
keys_app = Typer(help="The keys with which teams use a server.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="TEAM")]
Weight = Annotated[float | None, Option(help="Its share when teams compete. Default: 1.")]
Quota = Annotated[int | None, Option(metavar="N", help="Most samples waiting; 0 for no limit.")]
Storage = Annotated[
    float | None,
    Option(metavar="GIB", help="Most GiB of benchmarks and tests; 0 for no limit. Default: 64."),
]


def _admin() -> "closing[Admin]":
    from proctor.service.admin import Admin

    return closing(Admin.open(load_settings(), say))


@teams_app.command("add")
def add_team(
    name: Name, weight: Weight = None, quota: Quota = None, storage: Storage = None
) -> None:
    """Make a team."""
    with _admin() as store:
        store.add_team(name, 1 if weight is None else weight, quota, storage)
    say(f"Team {name} is made. `proctor keys add {name}` gives it a key.")


@teams_app.command("set")
def set_team(
    name: Name, weight: Weight = None, quota: Quota = None, storage: Storage = None
) -> None:
    """Change a team's weight or quotas."""
    if weight is quota is storage is None:
        raise InputError("Say what to change, with --weight, --quota or --storage.")
    with _admin() as store:
        store.change_team(name, weight, quota, storage)


@teams_app.command("list")
def list_teams() -> None:
    """Each team, with its share and its backlog."""
    with _admin() as store:
        waiting = {name: one.samples for name, one in store.backlog().items()}
        rows = [
            (
                team.name,
                f"{team.weight:g}",
                team.quota or "-",
                waiting.get(team.name, 0),
                team.graded,
                in_bytes(store.stored_bytes(team.id)),
                in_bytes(team.storage_quota) if team.storage_quota else "-",
            )
            for team in store.all_teams()
        ]
    print_table(("TEAM", "WEIGHT", "QUOTA", "WAITING", "GRADED", "STORED", "STORAGE"), rows)


@keys_app.command("add")
def add_key(
    team: Name,
    admin: Annotated[bool, Option("--admin", help="May also read /metrics.")] = False,
    if_none: Annotated[
        bool, Option("--if-none", help="Do nothing if any key was ever made; for start-up scripts.")
    ] = False,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    with _admin() as store:
        if not (if_none and store.any_key_was_made()):
            print(store.add_key(team, admin=admin))


@keys_app.command("list")
def list_keys() -> None:
    """Each key's id, team and state."""
    with _admin() as store:
        rows = [
            (
                *(key.id, key.team, "admin" if key.admin else "member"),
                f"{datetime.fromtimestamp(key.created_at, UTC):%Y-%m-%d}",
                "revoked" if key.revoked_at else "valid",
            )
            for key in store.all_keys()
        ]
    print_table(("ID", "TEAM", "ROLE", "MADE", "STATE"), rows)


@keys_app.command()
def revoke(key: Annotated[str, Argument(metavar="ID", help="The key's id, or the key.")]) -> None:
    """Make a key useless, at once."""
    with _admin() as store:
        store.revoke_key(key)
    say("The key is revoked.")
