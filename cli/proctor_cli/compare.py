"""`proctor compare` and `proctor table`: runs side by side."""

import json
import os
import sys
import textwrap
from collections.abc import Sequence
from operator import ne
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from proctor.errors import InputError, NotFound, Unavailable, shown
from proctor.model import State
from proctor.model.run import is_run_id
from proctor_cli import flags
from proctor_cli.clients import server_or_local
from proctor_cli.progress import progress
from proctor_cli.terminal import GATE_FAILED, one_line, print_table, printable, say

if TYPE_CHECKING:
    from proctor.model.comparison import CauseChange, Comparison, CountChange
    from proctor.model.report import Report
    from proctor.service.local import AnyClient

_STDIN = "-"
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
    """What changed between two runs or files, beyond noise.

    Name a run by its id, the start of its id, its name, or SERIES@STEP. A file is graded first.
    Beside a run, it gets that run's benchmark, judge and limits, unless you give others.
    """
    from proctor.scoring.paired import holm, is_regression

    with server_or_local(local, sandbox=sandbox, workers=workers) as runs:
        comparison = runs.compare(*_run_ids(runs, (base, new), problems, options), task=task)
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
    from proctor.history.gates import decision_between, gate_of
    from proctor.scoring.paired import ALPHA

    base, new = map(_with_its_step, (comparison.base, comparison.new))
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
    if (gate := gate_of(comparison.new)) and decision_between(comparison.base, comparison.new):
        print(f"{one_line(gate.in_words())}\n")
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
        ((name, *_shares(comparison, one)) for name, one in counts.items() if one.base or one.new),
    )
    if changed := [one for one in comparison.causes if ne(*comparison.shares(one))]:
        print()
        print_table(
            ("CAUSE", "BASE", "NEW", "CHANGE", "FOR EXAMPLE"),
            (
                (one.cause, *_shares(comparison, one), ", ".join(one.examples))
                for one in changed[:_CAUSES_NAMED]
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


def _with_its_step(run: "Report") -> str:
    from proctor.model.comparison import is_step

    step = run.labels.get("step", "")
    about = [f"step {step}"] if step and not is_step(run.title, step) else []
    if run.files and not run.name:  # Two files may have one name.
        about.append(f"run {run.id}")
    return one_line(f"{run.title} ({', '.join(about)})" if about else run.title)


def _shares(comparison: "Comparison", count: "CountChange | CauseChange") -> tuple[str, ...]:
    """Of each run's samples, and the change in points."""
    base, new = comparison.shares(count)
    change = f"{100 * (new - base):+.1f}"
    return f"{base:.1%} ({count.base:,})", f"{new:.1%} ({count.new:,})", change


def _run_ids(
    client: "AnyClient", sides: Sequence[str], problems: str | None, options: dict[str, Any]
) -> list[str]:
    """Runs are looked for first, so that a mistyped name is found before anything is graded."""
    given = {name: value for name, value in options.items() if value is not None}
    reports = {side: _report_of(client, side) for side in sides if not _is_file(side)}
    files = [side for side in dict.fromkeys(sides) if side not in reports]
    if not files and (given or problems):
        flag = next(iter(given), "problems").replace("_", "-")
        raise InputError(f"--{flag} is for grading a file, and both of these are runs.")
    if files and reports:
        (run,) = reports.values()
        given = _options_to_match(run, has_problems=problems is not None) | given
    for file in files:
        reports[file] = _graded(client, file, problems, given)
    return [reports[side].id for side in sides]


def _is_file(side: str) -> bool:
    if is_run_id(side):
        return False
    return side == _STDIN or (os.path.exists(side) and not os.path.isdir(side))


def _report_of(client: "AnyClient", name: str) -> "Report":
    try:
        return client.report(name)
    except NotFound:
        if Path(name).suffix and "@" not in name:
            raise NotFound(
                f"There is no file {shown(name, 200)}, and no run of that name."
            ) from None
        raise


def _options_to_match(run: "Report", *, has_problems: bool) -> dict[str, Any]:
    """A file is graded as the run was, so that only the samples differ."""
    from proctor.benchmarks.library import CUSTOM
    from proctor.model.comparison import family, judge_of

    if run.state is not State.COMPLETED:
        raise InputError(f"Run {run.id} is {run.state}. Only completed runs have scores.")
    if family(run.benchmark) == CUSTOM and not has_problems:
        raise InputError(f"Run {run.id} was graded on a file of tasks. Give it with --problems.")
    source = run.provenance
    options: dict[str, Any] = {} if has_problems else {"benchmark": run.benchmark}
    if source.judge is None:  # Multiple choice.
        return options
    time_limits = {one for span in (source.seconds_per or {}).values() for one in span}
    return options | {
        "k": [name.removeprefix("pass@") for name in run.metrics],
        "judge": judge_of(run),
        "timeout": source.limits["seconds"] if len(time_limits) < 2 else None,
        "memory": source.limits["memory_mb"],
        "since": source.since,
        "until": source.until,
    }


def _graded(
    client: "AnyClient", file: str, problems: str | None, options: dict[str, Any]
) -> "Report":
    from proctor.model.options import MAX_TEXT

    samples = sys.stdin.buffer if file == _STDIN else file
    # Not the path alone: once the file had gone, its path would still name this run.
    name = "stdin" if file == _STDIN else f"file {file[-(MAX_TEXT - len('file ')) :]}"
    with progress() as advance:
        report = client.evaluate(
            samples, problems=problems, on_progress=advance, name=name, **options
        )
    if report.state is not State.COMPLETED:
        cause = report.error or "The run was cancelled."
        raise Unavailable(f"{file} was not graded to its end, as run {report.id}. {cause}")
    say(f"Graded {name} as run {report.id}.")
    for warning in report.warnings:
        say(f"Warning: {warning}")
    return report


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
    rows: Annotated[
        list[str] | None, Option("--row", metavar="NAME", help="Only these rows, such as models.")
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
            rows=rows or (),
        )
    notes = list(map(one_line, found.notes))
    if as_json or style == "json":
        print(json.dumps(found.model_dump(), indent=2))
    elif not found.rows:
        is_narrowed = runs or by or series or labels or benchmarks or metrics or rows
        why = "No score matches these choices." if is_narrowed else "There are no scores to show."
        say("\n".join([f"{why} `proctor runs list` shows the runs.", *notes]))
    elif style == "markdown":
        sys.stdout.write(printable(found.to_markdown()))
    elif style:
        sys.stdout.write(found.to_csv() if style == "csv" else printable(found.to_latex()))
        for note in notes:
            say(note)
    else:
        from proctor_cli.display import print_score_table

        print_score_table(found)
