"""The commands that grade a file."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from proctor.errors import InputError
from proctor.wording import counted
from proctor_cli import flags
from proctor_cli.clients import load_settings, server
from proctor_cli.outcome import check_writable, conclude, show
from proctor_cli.progress import progress
from proctor_cli.terminal import say


def _inputs(files: list[str]) -> list[Any]:
    return [sys.stdin.buffer if file == "-" else file for file in files]


@flags.with_run_flags
def evaluate(
    files: flags.Files,
    options: dict[str, Any],
    problems: flags.Problems = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
    processes: flags.Processes = None,
) -> None:
    """Grade samples here, with no server."""
    with _without_collecting():
        from proctor.environments.backends import head_start

    check_writable(out, [*files, problems])
    settings = load_settings(sandbox=sandbox, workers=workers, processes=processes)
    with closing(head_start(settings)) as pool, ExitStack() as stack:
        with _without_collecting():
            from proctor.service.local import Local

        local = stack.enter_context(Local(settings, say))
        try:
            with progress() as advance:
                report = local.evaluate(
                    _inputs(files), problems=problems, on_progress=advance, begun=pool, **options
                )
        except KeyboardInterrupt:
            say("Cancelled.")
            raise
        conclude(local, report, out, as_json)


@flags.with_run_flags
def submit(
    files: flags.Files,
    options: dict[str, Any],
    problems: flags.Problems = None,
    out: flags.Out = None,
    as_json: flags.Json = False,
    wait: Annotated[bool, Option(help="Follow the run to its end, or only print its id.")] = True,
) -> None:
    """Grade samples through the server at PROCTOR_URL."""
    if out and not wait:
        raise InputError("--out needs the run to end. With --no-wait, use `proctor runs results`.")
    check_writable(out, [*files, problems])
    with server() as client:
        report = client.submit(_inputs(files), problems=problems, **options)
        samples = counted(report.samples.total, "sample")
        say(f"Submitted {samples} of {report.benchmark} as run {report.id}.")
        if not wait:
            return show(report, as_json) if as_json else print(report.id)
        try:
            with progress() as advance:
                report = client.wait(report.id, on_progress=advance)
        except KeyboardInterrupt:
            say(f"The run goes on. `proctor runs cancel {report.id}` stops it.")
            raise
        return conclude(client, report, out, as_json)


def human_eval(
    sample_file: Annotated[Path, Argument(metavar="FILE")],
    k: Annotated[str, Option("--k", "-k")] = "1,10,100",
    n_workers: Annotated[int, Option("--n_workers", "--n-workers", min=1)] = 4,
    timeout: float = 3.0,
    problem_file: Annotated[Path | None, Option("--problem_file", "--problem-file")] = None,
) -> None:
    """A drop-in for human-eval's evaluate_functional_correctness."""
    from proctor.human_eval import evaluate_functional_correctness
    from proctor.model.options import RunOptions

    ks = RunOptions.parse({"k": k.strip("\"'[]()")}).k or []
    with progress() as advance:
        scores = evaluate_functional_correctness(
            sample_file, ks, n_workers, timeout, problem_file, on_progress=advance
        )
    print(scores)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """For imports. What they make stays, so looking through it for garbage is time lost."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
