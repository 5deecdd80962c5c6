"""`proctor runs`."""

import json
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from proctor.model import Status
from proctor_cli import flags
from proctor_cli.outcome import check_writable, conclude, server_or_local, show, write_rows
from proctor_cli.terminal import print_table, say

if TYPE_CHECKING:
    from proctor.report import Report

app = Typer(
    help="Runs, on the server at PROCTOR_URL or else in the local store.", no_args_is_help=True
)

RunId = Annotated[str, Argument(metavar="RUN", help="The run's id.")]


@app.command("list")
def list_runs(
    limit: Annotated[int, Option(min=1, metavar="N")] = 20,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """The newest runs."""
    with server_or_local(local) as runs:
        reports = list(islice(runs.runs(), limit))
    if as_json:
        print(json.dumps([report.model_dump() for report in reports], indent=2))
    elif reports:
        headings = ("RUN", "STARTED (UTC)", "BENCHMARK", "STATE", "SAMPLES", "SCORE", "NAME")
        print_table(headings, map(_row, reports))
    else:
        say("There are no runs yet. `proctor eval FILE` makes one.")


def _row(report: "Report") -> tuple[str, ...]:
    scores = (f"{name} {m.value:.2%}" for name, m in report.metrics.items() if m.value is not None)
    started = report.created_at[:16].replace("T", " ")
    samples = f"{report.samples.total:,}"
    return (
        report.id,
        started,
        report.benchmark,
        report.state,
        samples,
        next(scores, "-"),
        report.name or "",
    )


@app.command("show")
def show_run(run: RunId, as_json: flags.Json = False, local: flags.UseLocal = False) -> None:
    """A run's report."""
    with server_or_local(local) as runs:
        show(runs.report(run), as_json)


@app.command()
def results(
    run: RunId,
    status: Annotated[Status | None, Option(help="Only samples with this status.")] = None,
    task: Annotated[str | None, Option("--task", "--task-id", metavar="ID")] = None,
    out: flags.Out = None,
    local: flags.UseLocal = False,
) -> None:
    """Each sample's result, as JSON Lines."""
    check_writable(out)
    with server_or_local(local) as runs:
        runs.report(run)  # A wrong id must not cost the user the file at --out.
        write_rows(runs.results(run, status=status and status.value, task_id=task), out)


@app.command()
def cancel(run: RunId, local: flags.UseLocal = False) -> None:
    """Grade no more of a run."""
    with server_or_local(local) as runs:
        say(f"Run {run} is {runs.cancel(run).state}.")


@app.command()
def retry(run: RunId, as_json: flags.Json = False, local: flags.UseLocal = False) -> None:
    """Grade what a failed or cancelled run left ungraded."""
    from proctor.local import Local
    from proctor_cli.display import progress

    with server_or_local(local) as runs:
        with progress() as advance:
            if isinstance(runs, Local):
                report = runs.retry(run, advance)
            else:
                report = runs.wait(runs.retry(run).id, on_progress=advance)
        conclude(runs, report, None, as_json)


@app.command()
def delete(run: RunId, local: flags.UseLocal = False) -> None:
    """Remove a run, with its samples and verdicts."""
    with server_or_local(local) as runs:
        runs.delete(run)
    say(f"Run {run} is deleted.")
