"""`proctor table`."""

import json
import sys
from typing import Annotated, Literal

from typer import Argument, Option

from proctor_cli import flags
from proctor_cli.outcome import server_or_local
from proctor_cli.terminal import one_line, print_table, printable, say


def table(
    runs: Annotated[
        list[str] | None, Argument(metavar="RUN", help="Only these runs. Default: all.")
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="What names the rows: a label, series or name. Default: model."),
    ] = None,
    series: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these series, with a row for each.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="KEY=VALUE", help="Only runs with these.")
    ] = None,
    benchmarks: Annotated[
        list[str] | None, Option("--benchmark", metavar="NAME", help="Only these benchmarks.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="Such as pass@10. Default: each run's first."),
    ] = None,
    style: Annotated[Literal["markdown", "csv", "latex", "json"] | None, Option("--format")] = None,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """Scores of models by benchmarks, with 95% intervals.

    Scores share a column only if they were graded on the same tasks, with the same judge and
    limits. Each option that chooses runs, rows or metrics may be repeated.
    """
    from proctor.model.options import RunOptions

    wanted = RunOptions.parse({"labels": labels}).labels
    with server_or_local(local) as client:
        found = client.table(
            runs or (),
            by=by or (),
            series=series or (),
            labels=wanted,
            benchmarks=benchmarks or (),
            metrics=metrics or (),
        )
    notes = list(map(one_line, found.notes))
    if as_json or style == "json":
        print(json.dumps(found.model_dump(), indent=2))
    elif not found.rows:
        say("\n".join(["There are no scores to show. `proctor runs list` shows the runs.", *notes]))
    elif style == "markdown":
        sys.stdout.write(printable(found.to_markdown()))
    elif style:
        sys.stdout.write(found.to_csv() if style == "csv" else printable(found.to_latex()))
        for note in notes:
            say(note)
    else:
        headings, *rows = found.as_text()
        print_table(list(map(one_line, headings)), rows)
        print("\nScores are percentages, with their 95% intervals.", *notes, sep="\n")
