"""`proctor runs`."""

import json
import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor.model import Status
from proctor_cli import flags
from proctor_cli.clients import server_or_local
from proctor_cli.outcome import check_writable, conclude, show, write_rows
from proctor_cli.progress import progress
from proctor_cli.terminal import print_table, printable, say

if TYPE_CHECKING:
    from proctor.model.report import Report

app = Typer(
    help="Stored runs. On the server at PROCTOR_URL, or else in the local store.",
    no_args_is_help=True,
)

Format = Annotated[Literal["json", "csv"] | None, Option("--format")]
RunId = Annotated[
    str, Argument(metavar="RUN", help="A run's id, the start of its id, its name, or SERIES@STEP.")
]


@app.command("list")
def list_runs(
    limit: Annotated[int, Option(min=1, metavar="N")] = 20,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="KEY=VALUE", help="Only with these.")
    ] = None,
    series: Annotated[str | None, Option(metavar="NAME")] = None,
    benchmark: Annotated[str | None, Option(metavar="NAME")] = None,
    table: Annotated[
        Literal["markdown", "csv", "latex"] | None, Option("--format", help="A table for a paper.")
    ] = None,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """The newest runs."""
    from proctor.history.gates import gate_of
    from proctor.model import exports
    from proctor.model.options import RunOptions

    wanted = RunOptions.parse({"labels": labels}).labels
    with server_or_local(local) as runs:
        reports = list(islice(runs.runs(series=series, benchmark=benchmark, labels=wanted), limit))
    if as_json:
        print(json.dumps([report.model_dump() for report in reports], indent=2))
    elif table == "csv":
        sys.stdout.writelines(exports.csv_lines(exports.runs_table(reports, for_reading=False)))
    elif table:
        lines = exports.latex_lines if table == "latex" else exports.markdown_lines
        cells = exports.runs_table(reports, for_reading=True)
        sys.stdout.writelines(map(printable, lines(cells, [exports.CAPTION])))
    elif reports:
        headings = ["RUN", "STARTED (UTC)", "BENCHMARK", "STATE", "SAMPLES", "SCORE", "NAME"]
        rows = list(map(_row, reports))
        if any(gates := list(map(gate_of, reports))):
            for row, gate in zip(rows, gates, strict=True):
                row.append(gate.outcome if gate else "")
            headings.append("GATE")
        print_table(headings, rows)
    else:
        say("There are no such runs. `proctor eval FILE` makes one.")


def _row(report: "Report") -> list[str]:
    from proctor.history.gates import main_metric

    metric = main_metric(report)
    return [
        report.id,
        report.created_at[:16].replace("T", " "),
        report.benchmark,
        report.state,
        f"{report.samples.total:,}",
        f"{metric} {report.metrics[metric].value:.2%}" if metric else "-",
        report.title if report.name or report.files else "",
    ]


@app.command("show")
def show_run(
    run: RunId,
    style: Annotated[
        Literal["json", "csv", "swe-bench"] | None,
        Option("--format", help="swe-bench is the summary file of that benchmark's harness."),
    ] = None,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """A run's report."""
    from proctor.model import exports

    with server_or_local(local) as runs:
        if style == "swe-bench":
            print(json.dumps(runs.swe_bench_summary(run), indent=4))
            return
        report = runs.report(run)
    if style == "csv":
        sys.stdout.writelines(exports.csv_lines(exports.report_table(report)))
    else:
        show(report, as_json or style == "json")


@app.command()
def results(
    run: RunId,
    status: Annotated[
        Status | None, Option(metavar="NAME", help=f"Only one of: {', '.join(Status)}.")
    ] = None,
    task: Annotated[str | None, Option("--task", "--task-id", metavar="ID")] = None,
    cause: Annotated[str | None, Option(help="Only failures with this cause.")] = None,
    by_task: Annotated[
        bool, Option("--by-task", help="Each task's pass rate, and one sample that passed.")
    ] = False,
    out: flags.Out = None,
    style: Format = None,
    local: flags.UseLocal = False,
) -> None:
    """Each sample's result, as JSON Lines or CSV."""
    check_writable(out)
    if by_task and (status or task or cause):
        raise InputError(
            "--by-task counts all samples, so it takes no --status, --task or --cause."
        )
    with server_or_local(local) as runs:
        if by_task:
            rows = runs.results_by_task(run)
        else:
            rows = runs.results(run, status=status and status.value, task_id=task, cause=cause)
        write_rows(rows, out, style == "csv")


@app.command()
def cancel(run: RunId, local: flags.UseLocal = False) -> None:
    """Grade no more of a run."""
    with server_or_local(local) as runs:
        report = runs.cancel(run)
    say(f"Run {report.id} is {report.state}.")


@app.command()
def retry(run: RunId, as_json: flags.Json = False, local: flags.UseLocal = False) -> None:
    """Grade what a failed, cancelled or killed run left ungraded."""
    from proctor.service.local import Local

    with server_or_local(local) as runs:
        with progress() as advance:
            # Each shows its progress at the point where the grading happens.
            if isinstance(runs, Local):
                report = runs.retry(run, advance)
            else:
                report = runs.wait(runs.retry(run).id, on_progress=advance)
        conclude(runs, report, None, as_json)


@app.command()
def delete(run: RunId, local: flags.UseLocal = False) -> None:
    """Remove a run, with its samples and verdicts."""
    with server_or_local(local) as runs:
        report = runs.report(run)
        was_pinned = report.series and report.id in runs.series(report.series).pins
        runs.delete(report.id)
    say(f"Run {report.id} is deleted.")
    if was_pinned:
        say(
            f"Warning: it was a pinned baseline of {report.series}. "
            "Choose another with `proctor series pin`."
        )
