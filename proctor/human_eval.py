"""A drop-in for human-eval's `evaluate_functional_correctness`, with a sandbox."""

import json
import os
from collections.abc import Sequence
from typing import Any

from proctor.disks import write_lines
from proctor.errors import InputError, Unavailable
from proctor.model import State
from proctor.model.report import Report
from proctor.service.local import Local, OnProgress
from proctor.settings import Settings

__all__ = ["evaluate_functional_correctness"]

_OURS = ("status", "detail", "seconds", "failure")


def evaluate_functional_correctness(
    sample_file: str | os.PathLike[str],
    k: Sequence[int] = (1, 10, 100),
    n_workers: int = 4,
    timeout: float = 3.0,
    problem_file: str | os.PathLike[str] | None = None,
    ignore_incomplete: bool = False,
    *,
    on_progress: OnProgress | None = None,
) -> dict[str, float]:
    """Returns pass@k for each k that every task has the samples for.

    Writes each input row, with `result` and `passed`, to `<sample_file>_results.jsonl`.
    """

    def watch(report: Report) -> None:
        if not (report.complete or ignore_incomplete):
            raise InputError(f"Some problems are not attempted. {report.warnings[0]}")
        if on_progress:
            on_progress(report)

    with Local(Settings.load(workers=n_workers)) as local:
        print("Reading samples...")
        report = local.evaluate(
            sample_file,
            problems=problem_file,
            benchmark=None if problem_file else "humaneval",
            field="completion",
            extract="none",
            k=list(k),
            timeout=timeout,
            on_progress=watch,
        )
        if report.state is not State.COMPLETED:
            raise Unavailable(report.error or f"The run was {report.state}.")
        if report.samples.graded < report.samples.total:  # Its result has no room for a warning.
            task, fault = next(iter((report.broken_tasks or {}).items()))
            raise InputError(f"The problem {task} cannot grade a sample. {fault}")
        out_file = f"{os.fspath(sample_file)}_results.jsonl"
        print(f"Writing results to {out_file}...")
        write_lines(out_file, (json.dumps(_theirs(row)) + "\n" for row in local.results(report.id)))
    values = {f"pass@{one}": report.metrics[f"pass@{one}"].value for one in k}
    return {name: value for name, value in values.items() if value is not None}


def _theirs(row: dict[str, Any]) -> dict[str, Any]:
    result, passed = row.pop("result"), row.pop("passed")
    given = {name: value for name, value in row.items() if name not in _OURS}
    return given | {"result": result, "passed": passed}
