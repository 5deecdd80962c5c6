"""`proctor teams` and `proctor keys`. They work on the store itself, so run them on the server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from proctor_cli.terminal import print_table, say

if TYPE_CHECKING:
    from proctor.store.database import Database

teams_app = Typer(help="The teams that share a server.", no_args_is_help=True)
keys_app = Typer(help="The keys with which teams use a server.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="TEAM")]
Weight = Annotated[float | None, Option(help="Its share when teams compete. Default: 1.")]
Quota = Annotated[int | None, Option(metavar="N", help="Most samples waiting; 0 for no limit.")]


@contextmanager
def _store() -> Iterator["Database"]:
    from proctor.settings import Settings
    from proctor.store.opening import open_store

    with closing(open_store(Settings.load(), say)) as db:
        yield db


@teams_app.command("add")
def add_team(name: Name, weight: Weight = None, quota: Quota = None) -> None:
    """Make a team."""
    from proctor.teams import keys

    with _store() as db:
        keys.add_team(db, name, 1 if weight is None else weight, quota)
    say(f"Team {name} is made. `proctor keys add {name}` gives it a key.")


@teams_app.command("set")
def set_team(name: Name, weight: Weight = None, quota: Quota = None) -> None:
    """Change a team's weight or quota."""
    from proctor.teams import keys

    with _store() as db:
        keys.change_team(db, name, weight, quota)


@teams_app.command("list")
def list_teams() -> None:
    """Each team, with its share and its backlog."""
    from proctor.store import teams, workers

    with _store() as db:
        waiting = {one.team: one.samples for one in workers.backlog(db)}
        rows = [
            (
                team.name,
                f"{team.weight:g}",
                team.quota or "-",
                waiting.get(team.name, 0),
                team.graded,
            )
            for team in teams.all_teams(db)
        ]
    print_table(("TEAM", "WEIGHT", "QUOTA", "WAITING", "GRADED"), rows)


@keys_app.command("add")
def add_key(
    team: Name,
    admin: Annotated[bool, Option("--admin", help="May also read /metrics.")] = False,
    if_none: Annotated[
        bool, Option("--if-none", help="Do nothing if any key was ever made; for start-up scripts.")
    ] = False,
) -> None:
    """Make a key, and print it. It cannot be shown again."""
    from proctor.store import teams
    from proctor.teams import keys

    with _store() as db:
        if not (if_none and teams.any_key_was_made(db)):
            print(keys.add_key(db, team, admin=admin))


@keys_app.command("list")
def list_keys() -> None:
    """Each key's id, team and state."""
    from proctor.store import teams

    with _store() as db:
        rows = [
            (
                *(key.id, key.team, "admin" if key.admin else "member"),
                f"{datetime.fromtimestamp(key.created_at, UTC):%Y-%m-%d}",
                "revoked" if key.revoked_at else "valid",
            )
            for key in teams.all_keys(db)
        ]
    print_table(("ID", "TEAM", "ROLE", "MADE", "STATE"), rows)


@keys_app.command()
def revoke(key: Annotated[str, Argument(metavar="ID", help="The key's id, or the key.")]) -> None:
    """Make a key useless, at once."""
    from proctor.teams import keys

    with _store() as db:
        keys.revoke_key(db, key)
    say("The key is revoked.")
