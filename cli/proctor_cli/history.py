"""`proctor compare`, `series`, `nightly` and `webhooks`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor_cli import flags, sides
from proctor_cli.outcome import server_or_local
from proctor_cli.terminal import (
    BAD_INPUT,
    COULD_NOT_GRADE,
    GATE_FAILED,
    one_line,
    print_table,
    printable,
    say,
)

if TYPE_CHECKING:
    from proctor.model.comparison import Comparison

series_app = Typer(help="Histories of runs, made with --series.", no_args_is_help=True)
webhooks_app = Typer(
    help="Where the server at PROCTOR_URL sends the team's news.", no_args_is_help=True
)

Name = Annotated[str, Argument(metavar="SERIES")]
_CAUSES_NAMED = 8
_TASKS_NAMED = 8


@flags.with_grading_flags
def compare(
    base: Annotated[str, Argument(metavar="BASE", help="A file of samples, or a run.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same.")],
    task: Annotated[str | None, Option(metavar="ID", help="Show both runs' code for it.")] = None,
    gate: Annotated[
        bool, Option("--fail-on-regression", help="Exit 1 on a significant drop.")
    ] = False,
    metric: Annotated[str | None, Option(help="Gate on this one. Default: all, corrected.")] = None,
    min_drop: Annotated[
        float,
        Option(min=0, max=1, metavar="FRACTION", help="Let a smaller drop pass; 0.02 is 2 points."),
    ] = 0,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
    *,
    options: dict[str, Any],
    problems: flags.Problems = None,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
) -> None:
    """What changed between two runs or files, and whether it is more than noise.

    Name a run by its id, the start of its id, its name, or SERIES@STEP. A file is graded first.
    Beside a run, it gets that run's benchmark, judge and limits, unless you give others.
    """
    from proctor.scoring.paired import holm, is_regression

    with server_or_local(local, sandbox=sandbox, workers=workers) as runs:
        comparison = runs.compare(*sides.run_ids(runs, (base, new), problems, options), task=task)
    if metric and metric not in comparison.metrics:
        raise InputError(f"The runs share no {metric}. They have {', '.join(comparison.metrics)}.")
    if as_json:
        print(json.dumps(comparison.model_dump(), indent=2))
    else:
        _print_comparison(comparison)
    gated = {name: one for name, one in comparison.metrics.items() if metric in (None, name)}
    adjusted = dict(zip(gated, holm([one.p_value for one in gated.values()]), strict=True))
    worse = [
        name for name, p in adjusted.items() if is_regression(gated[name].difference, p, min_drop)
    ]
    if gate and worse:
        say(f"Regression in {', '.join(worse)}.")
        raise typer.Exit(GATE_FAILED)


def _print_comparison(comparison: "Comparison") -> None:
    from proctor.scoring.paired import ALPHA

    base, new = (one_line(one.name or one.id) for one in (comparison.base, comparison.new))
    print(f"{comparison.new.benchmark}: {base} to {new}, on {comparison.tasks:,} tasks\n")
    print_table(
        ("METRIC", "BASE", "NEW", "CHANGE", "95% INTERVAL", "P", ""),
        (
            (
                *(name, f"{one.base:.2%}", f"{one.new:.2%}", f"{100 * one.difference:+.2f}"),
                *(f"{100 * one.ci95[0]:+.1f} to {100 * one.ci95[1]:+.1f}", f"{one.p_value:.2g}"),
                "within noise"
                if one.p_value >= ALPHA
                else "worse"
                if one.difference < 0
                else "better",
            )
            for name, one in comparison.metrics.items()
        ),
    )
    print()
    first = next(iter(comparison.metrics.values()))
    for word, count, tasks in (
        ("Lost", first.lost, comparison.lost),
        ("Gained", first.gained, comparison.gained),
    ):
        names = ", ".join(one_line(one.task_id) for one in tasks[:_TASKS_NAMED])
        print(
            f"{word} {count:,}"
            + (f": {names}" if names else "")
            + ", ..." * (len(tasks) > _TASKS_NAMED)
        )
    print()
    counts = comparison.statuses | {
        "extracted": comparison.extracted,
        "cut off": comparison.cut_off,
    }
    print_table(
        ("SAMPLES", "BASE", "NEW", "CHANGE"),
        (
            (name, one.base, one.new, f"{one.new - one.base:+}")
            for name, one in counts.items()
            if one.base or one.new
        ),
    )
    if changed := [one for one in comparison.causes if one.base != one.new][:_CAUSES_NAMED]:
        print()
        print_table(
            ("CAUSE", "BASE", "NEW", "CHANGE", "FOR EXAMPLE"),
            (
                (one.cause, one.base, one.new, f"{one.new - one.base:+}", ", ".join(one.examples))
                for one in changed
            ),
        )
    if first.difference < 0 and (sentences := comparison.why_it_fell()):
        print(f"\n{one_line(sentences[0])}")
    for warning in comparison.warnings:
        print(f"\nWarning: {one_line(warning)}")
    for side, samples in (comparison.samples or {}).items():
        for one in samples:
            print(f"\n{side}: {one.status} (x{one.copies})  {one_line(one.detail)}")
            print(
                textwrap.indent(printable(one.code.expandtabs(4).rstrip()), "  | ", lambda _: True)
            )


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
    from proctor.model.exports import runs_table

    with server_or_local(local) as runs:
        found = runs.series(name)
    if as_json:
        print(json.dumps(found.model_dump(), indent=2))
        return
    headings, *rows = runs_table(found.runs, for_reading=True)
    ids = [one.id + " (pinned)" * (one.id == found.pinned) for one in found.runs]
    print_table(
        ["id", *map(str, headings)],
        (
            [run, *("-" if cell is None else cell for cell in row)]
            for run, row in zip(ids, rows, strict=True)
        ),
    )


@series_app.command()
def pin(
    name: Name,
    run: Annotated[str | None, Argument(metavar="[RUN]", help="Leave it out to unpin.")] = None,
    local: flags.UseLocal = False,
) -> None:
    """Make a run the series' baseline."""
    with server_or_local(local) as runs:
        pinned = runs.pin(name, run).pinned
    say(f"The baseline of {name} is {f'run {pinned}' if pinned else 'the previous run'}.")


def nightly(
    file: Annotated[Path, Argument(metavar="FILE.toml")],
    out: Annotated[Path | None, Option(metavar="DIR", help="For the summaries.")] = None,
    local: flags.UseLocal = False,
) -> None:
    """Grade each entry's new files, compare them with their baselines, and write a summary."""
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
    from proctor.client import Client

    with Client(notify=say) as client:
        print(client.add_webhook(url)["secret"])


@webhooks_app.command("list")
def list_webhooks() -> None:
    """The team's webhooks."""
    from proctor.client import Client

    with Client(notify=say) as client:
        print_table(("ID", "URL"), ((one["id"], one["url"]) for one in client.webhooks()))


@webhooks_app.command("remove")
def remove_webhook(webhook: Annotated[str, Argument(metavar="ID")]) -> None:
    """Send it nothing more."""
    from proctor.client import Client

    with Client(notify=say) as client:
        client.remove_webhook(webhook)
