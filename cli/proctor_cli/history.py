"""`proctor series`, `nightly` and `webhooks`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option, Typer

from proctor_cli import flags
from proctor_cli.clients import server, server_or_local
from proctor_cli.terminal import BAD_INPUT, COULD_NOT_GRADE, GATE_FAILED, one_line, print_table, say

if TYPE_CHECKING:
    from proctor.history.gates import Gate

_GATE_HEADINGS = ("gate", "change", "baseline", "adjusted p")

series_app = Typer(help="Histories of runs, made with --series.", no_args_is_help=True)
webhooks_app = Typer(
    help="Where the server at PROCTOR_URL sends the team's news.", no_args_is_help=True
)

Name = Annotated[str, Argument(metavar="SERIES")]


@series_app.command("list")
def list_series(as_json: flags.Json = False, local: flags.UseLocal = False) -> None:
    """Each series, and how many runs it has."""
    with server_or_local(local) as runs:
        sizes = runs.all_series()
    if as_json:
        print(json.dumps(sizes, indent=2))
    elif sizes:
        print_table(("SERIES", "RUNS"), sizes.items())
    else:
        say("There are no series yet. A run joins one with --series NAME.")


@series_app.command("show")
def show_series(name: Name, as_json: flags.Json = False, local: flags.UseLocal = False) -> None:
    """A series' runs, in order."""
    from proctor.history.gates import awaits_gate, gate_of
    from proctor.model.exports import CAPTION, runs_table

    with server_or_local(local) as runs:
        found = runs.series(name)
    if as_json:
        print(json.dumps(found.model_dump(), indent=2))
        return
    headings, *rows = runs_table(found.runs, for_reading=True)
    gates = [gate_of(one) for one in found.runs]
    of_gates = _GATE_HEADINGS if any(gates) or any(map(awaits_gate, found.runs)) else ()
    print_table(
        ["id", *map(str, headings), *of_gates],
        (
            [
                run.id + " (pinned)" * (run.id in found.pins),
                *("-" if cell is None else cell for cell in row),
                *(_gate_cells(gate, awaits_gate(run)) if of_gates else ()),
            ]
            for run, row, gate in zip(found.runs, rows, gates, strict=True)
        ),
    )
    print(f"\n{CAPTION}")
    for run, gate in zip(found.runs, gates, strict=True):
        if gate and gate.explanation:
            print(f"{run.id}: {gate.explanation}")


def _gate_cells(gate: "Gate | None", is_awaited: bool) -> list[str]:
    if is_awaited:
        return ["not gated", "-", "-", "-"]
    if not (gate and (made := gate.decision)):
        return [gate.outcome if gate else "-", "-", "-", "-"]
    change = f"{made.gate_metric} {100 * made.gate_change:+.1f}"
    return [gate.outcome, change, made.gate_baseline, f"{made.gate_p:.2g}"]


@series_app.command()
def pin(
    name: Name,
    run: Annotated[str | None, Argument(metavar="RUN", help="Leave it out to unpin.")] = None,
    local: flags.UseLocal = False,
) -> None:
    """Make a run the series' baseline for its benchmark and judge."""
    with server_or_local(local) as runs:
        found = runs.pin(name, run)
    for one in found.runs:
        if one.id in found.pins:
            judge = f" under the {one.provenance.judge} judge" if one.provenance.judge else ""
            say(f"The baseline of {name} is run {one.id}, for {one.benchmark}{judge}.")
    if not found.pins:
        say(f"The baseline of {name} is the previous run.")


def nightly(
    file: Annotated[Path, Argument(metavar="FILE.toml")],
    out: Annotated[Path | None, Option(metavar="DIR", help="For the summaries.")] = None,
    local: flags.UseLocal = False,
) -> None:
    """Grade new files, and compare them with their baselines.

    It does so for each of the file's entries, and writes a summary.
    """
    from proctor.nightly import summary
    from proctor.nightly.config import read_config
    from proctor.nightly.night import Night
    from proctor.nightly.summary import with_earlier_news

    config = read_config(file)
    folder = out or file.parent / config.out
    with server_or_local(local) as runs:
        night = Night(runs, config, file.parent, say, folder)
        lines = with_earlier_news(night.run(), folder / "summary.json")
        headings, *rows = summary.table(lines)
        print_table(headings, rows)
        print(
            *map(one_line, summary.notes(lines)), f"Tonight: {summary.headline(lines)}.", sep="\n"
        )
        summary.write(lines, folder)
        night.mark_as_reported()
    outcomes = {line.outcome for line in lines}
    for outcome, status in (
        ("regressed", GATE_FAILED),
        ("not graded", COULD_NOT_GRADE),
        ("bad input", BAD_INPUT),
        ("incomplete", BAD_INPUT),
        ("inconclusive", BAD_INPUT),
    ):
        if outcome in outcomes:
            raise typer.Exit(status)


@webhooks_app.command("add")
def add_webhook(url: Annotated[str, Argument(metavar="URL")]) -> None:
    """Add one, and print the secret that signs its messages. It cannot be shown again."""
    with server() as client:
        print(client.add_webhook(url)["secret"])


@webhooks_app.command("list")
def list_webhooks() -> None:
    """The team's webhooks."""
    with server() as client:
        print_table(("ID", "URL"), ((one["id"], one["url"]) for one in client.webhooks()))


@webhooks_app.command("remove")
def remove_webhook(webhook: Annotated[str, Argument(metavar="ID")]) -> None:
    """Send it nothing more."""
    with server() as client:
        client.remove_webhook(webhook)
