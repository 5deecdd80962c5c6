"""`proctor generate`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from proctor.errors import InputError
from proctor_cli import flags
from proctor_cli.clients import local_store, server_or_local
from proctor_cli.outcome import conclude
from proctor_cli.progress import generating, progress
from proctor_cli.terminal import COULD_NOT_GRADE, say

Concurrency = Annotated[int, Option(min=1, max=1000, metavar="N", help="Requests in flight.")]
Retries = Annotated[
    int,
    Option(min=0, metavar="N", help="For a request that meets 429, 5xx or a broken connection."),
]


def generate(
    model: Annotated[str, Option(metavar="NAME", help="As the server knows it.")],
    base_url: Annotated[str, Option(metavar="URL", help="Such as http://127.0.0.1:8000/v1.")],
    out: Annotated[Path, Option(metavar="FILE", help="The samples, as JSON Lines.")],
    benchmark: Annotated[str | None, Argument(metavar="BENCHMARK")] = None,
    problems: Annotated[
        str | None, Option(metavar="FILE", help="Your own tasks, in place of BENCHMARK.")
    ] = None,
    n: Annotated[int, Option("--n", "-n", min=1, metavar="N", help="Samples for each task.")] = 1,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N tasks.")] = None,
    since: flags.Since = None,
    until: flags.Until = None,
    chat: Annotated[bool, Option("--chat", help="Ask in a chat, not for a completion.")] = False,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Default: 0 for one sample a task, else 0.8.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Thoughts included. Default: none in a chat, else 1,024."),
    ] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="Default: the server's.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Each request's seed is derived from it.")
    ] = None,
    extra_body: Annotated[
        str | None, Option(metavar="JSON", help="More parameters for each request.")
    ] = None,
    concurrency: Concurrency = 16,
    retries: Retries = 8,
    grade: Annotated[bool, Option("--grade", help="Then grade the file.")] = False,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """Get samples from a served model.

    Any OpenAI-compatible server will do. Its key, if it needs one, is read from OPENAI_API_KEY.
    Run the same command again to go on from where it stopped.
    """
    from proctor.generation.request import Request, checked
    from proctor.generation.samples import benchmark_to_prompt, write_samples
    from proctor.model.options import RunOptions

    if as_json and not grade:
        raise InputError("--json prints the report, so it needs --grade.")
    asked: dict[str, Any]
    asked = {"model": model, "base_url": base_url, "n": n, "limit": limit, "chat": chat}
    asked |= {"temperature": temperature, "max_tokens": max_tokens, "top_p": top_p, "seed": seed}
    asked |= {"extra_body": _parsed(extra_body), "concurrency": concurrency, "retries": retries}
    request = checked(Request, asked)
    chosen = {"benchmark": benchmark, "since": since, "until": until}
    with local_store() as here:
        tasks = benchmark_to_prompt(RunOptions.parse(chosen), problems, here.whole_benchmark)
    with generating("samples") as show:
        tally = write_samples(tasks, request, out, show, say)
    say(f"{out} has {tally.written:,} of {tally.wanted:,} samples.")

    options = {**chosen, "problems": problems, "extract": request.extraction}
    try:
        if grade and tally.written:
            _grade(out, options | {"name": model[:200]}, as_json, local)
        elif tally.written:
            words = (f"--{name} {shlex.quote(str(one))}" for name, one in options.items() if one)
            say(f"To grade it: proctor eval {shlex.quote(str(out))} {' '.join(words)}")
    finally:
        if tally.missing:
            say(tally.what_is_missing("sample"))
    if tally.missing:
        raise typer.Exit(COULD_NOT_GRADE)


def _parsed(extra_body: str | None) -> Any:
    try:
        return None if extra_body is None else json.loads(extra_body)
    except (ValueError, RecursionError) as error:
        raise InputError(f'--extra-body should be JSON, such as {{"top_k": 20}}: {error}') from None


def _grade(samples: Path, options: dict[str, Any], as_json: bool, local: bool) -> None:

    with server_or_local(local) as runs:
        with progress() as advance:
            report = runs.evaluate(samples, on_progress=advance, **options)
        conclude(runs, report, None, as_json)
