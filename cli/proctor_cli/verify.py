"""`proctor benchmarks verify`."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from proctor.errors import InputError
from proctor.model import Judge
from proctor.wording import counted
from proctor_cli import flags
from proctor_cli.clients import server_or_local
from proctor_cli.outcome import check_writable, write_rows
from proctor_cli.progress import counting
from proctor_cli.terminal import GATE_FAILED, print_table, say

_MOST_LISTED, _MOST_DETAIL_CHARS = 100, 120


def verify(
    name: Annotated[str | None, Argument(metavar="[NAME]")] = None,
    problems: flags.Problems = None,
    repeat: Annotated[
        int | None, Option(metavar="N", help="Runs of each solution, each with a seed. Default: 8.")
    ] = None,
    keep: Annotated[
        Path | None, Option(metavar="FILE", help="Write the sound rows, as they were given.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each task's finding: JSON Lines, or .csv.")
    ] = None,
    judge: Annotated[
        Judge | None, Option(help="With strict, tasks that would give no reward are bad_tests.")
    ] = None,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="As in a run.")] = None,
    memory: Annotated[int | None, Option(metavar="MB", help="As in a run.")] = None,
    environment: Annotated[str | None, Option(metavar="NAME", help="As in a run.")] = None,
    pairs: flags.Map = None,
    gate: Annotated[
        bool, Option("--fail-on-problems", help="Exit 1 unless each is sound or has no solution.")
    ] = False,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
) -> None:
    """Run each task's solution, and wrong ones; find the tasks that are broken, flaky or weak."""
    from proctor.model.findings import Soundness

    check_writable(out, [problems])
    check_writable(keep, [problems], "--keep")
    if out and keep and out.resolve() == keep.resolve():
        raise InputError("--keep and --out name one file. Name two.")
    counts = Counter(dict.fromkeys(Soundness, 0))
    listed: list[dict[str, Any]] = []

    def noted(findings: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for one in findings:
            counts[finding := Soundness(one["finding"])] += 1
            if finding.is_a_problem and len(listed) < _MOST_LISTED:
                listed.append(one)
            yield one

    options: dict[str, Any] = {"problems": problems, "keep": keep, "repeat": repeat, "map": pairs}
    options |= {"judge": judge, "timeout": timeout, "memory": memory, "environment": environment}
    is_local = local or bool(sandbox or workers)  # Those two have only ever meant this machine.
    with (
        server_or_local(is_local, sandbox=sandbox, workers=workers) as grader,
        counting("verified") as advance,
    ):
        found = grader.verify(name, on_progress=lambda n, total: advance(n, total, ""), **options)
        write_rows(noted(found), out or Path(os.devnull))

    troubled = sum(count for finding, count in counts.items() if finding.is_a_problem)
    if as_json:
        print(json.dumps({"tasks": counts.total(), "findings": counts, "listed": listed}, indent=2))
    else:
        _print(listed, troubled - len(listed))
        each = ", ".join(f"{count:,} {finding}" for finding, count in counts.items() if count)
        print(f"{counted(counts.total(), 'task')}: {each}.")
    if keep:
        say(f"Wrote {counted(counts[Soundness.SOUND], 'row')} to {keep}.")
    if gate and troubled:
        raise typer.Exit(GATE_FAILED)


def _print(listed: list[dict[str, Any]], more: int) -> None:
    rows = [
        (one["task_id"], one.get("part", ""), one["finding"], one["detail"][:_MOST_DETAIL_CHARS])
        for one in listed
    ]
    if rows:
        print_table(("TASK", "PART", "FINDING", "DETAIL"), rows)
    if more:
        print(f"And {more:,} more. --out writes them all.")
