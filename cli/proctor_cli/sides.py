"""The two sides of `proctor compare`. Each is a run, or a file of samples to grade first."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proctor.errors import InputError, NotFound, Unavailable, shown
from proctor.model import Judge, State, is_run_id
from proctor.model.config import MIXED_JUDGES
from proctor_cli.terminal import say

if TYPE_CHECKING:
    from proctor.client.protocol import AnyClient
    from proctor.model.report import Report

_STDIN = "-"


def run_ids(
    client: "AnyClient", sides: Sequence[str], problems: Path | None, options: dict[str, Any]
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

    if run.state is not State.COMPLETED:
        raise InputError(f"Run {run.id} is {run.state}. Only completed runs have scores.")
    if run.benchmark == CUSTOM and not has_problems:
        raise InputError(f"Run {run.id} was graded on a file of tasks. Give it with --problems.")
    source = run.provenance
    options: dict[str, Any] = {} if has_problems else {"benchmark": run.benchmark}
    if source.judge is None:  # Multiple choice.
        return options
    time_limits = {one for span in (source.seconds_per or {}).values() for one in span}
    return options | {
        "k": [name.removeprefix("pass@") for name in run.metrics],
        "judge": Judge.STRICT if source.judge == MIXED_JUDGES else source.judge,
        "timeout": source.limits["seconds"] if len(time_limits) < 2 else None,
        "memory": source.limits["memory_mb"],
        "since": source.since,
        "until": source.until,
    }


def _graded(
    client: "AnyClient", file: str, problems: Path | None, options: dict[str, Any]
) -> "Report":
    from proctor.model.options import MAX_TEXT
    from proctor_cli.progress import progress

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
