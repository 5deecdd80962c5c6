"""How a command ends once it has a report: what it prints, writes and exits with."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from proctor.errors import InputError
from proctor_cli.terminal import COULD_NOT_GRADE, say

if TYPE_CHECKING:
    from proctor.model.report import Report
    from proctor.service.local import AnyClient


def check_writable(
    out: Path | None, inputs: Iterable[str | Path | None] = (), flag: str = "--out"
) -> None:
    """Before the grading, not after it."""
    if out is None:
        return
    needed = [out] if out.exists() else []
    if out.is_file() or not out.exists():  # It is written beside its place, and then moved there.
        needed.append(out.resolve().parent)
    if out.is_dir() or not all(os.access(one, os.W_OK) for one in needed):
        raise InputError(
            f"{flag} {out} cannot be written. Is it a file, in a folder that you may write to?"
        )
    if out.is_file() and any(one and os.path.exists(one) and out.samefile(one) for one in inputs):
        raise InputError(f"{flag} {out} is one of the inputs. Name another file.")


def write_rows(rows: Iterable[dict[str, Any]], out: Path | None, as_csv: bool = False) -> None:
    from proctor.disks import write_lines
    from proctor.model.exports import row_lines

    lines = row_lines(rows, as_csv=as_csv or (out is not None and out.suffix.lower() == ".csv"))
    if out:
        write_lines(out, lines)
    else:
        sys.stdout.writelines(lines)


def show(report: "Report", as_json: bool) -> None:
    if as_json:
        print(report.to_json(indent=2))
    else:
        from proctor_cli.display import print_report

        print_report(report)


def conclude(runs: "AnyClient", report: "Report", out: Path | None, as_json: bool) -> None:
    show(report, as_json)
    if out:
        write_rows(runs.results(report.id), out)
    if report.state != "completed":
        say(f"Error: {report.error or 'the run was cancelled.'}")
        raise typer.Exit(COULD_NOT_GRADE)
