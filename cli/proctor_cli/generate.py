"""`proctor generate`."""

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from proctor.errors import InputError
from proctor_cli import flags
from proctor_cli.clients import local_store, server_or_local
from proctor_cli.outcome import conclude
from proctor_cli.progress import generating, progress
from proctor_cli.terminal import COULD_NOT_GRADE, say

if TYPE_CHECKING:
    from proctor.generation.journal import Tally
    from proctor.generation.request import Request
    from proctor.generation.targets import Target

Concurrency = Annotated[int, Option(min=1, max=1000, metavar="N", help="Requests in flight.")]
Retries = Annotated[
    int,
    Option(min=0, metavar="N", help="For a request that meets 429, 5xx or a broken connection."),
]


def generate(
    model: Annotated[str, Option(metavar="NAME", help="As the server knows it.")],
    base_url: Annotated[str, Option(metavar="URL", help="Such as http://127.0.0.1:8000/v1.")],
    out: Annotated[
        str, Option(metavar="PATH", help="A file of JSON Lines, or a folder with one for each.")
    ],
    benchmarks: Annotated[list[str] | None, Argument(metavar="BENCHMARK...")] = None,
    problems: Annotated[
        list[str] | None, Option(metavar="FILE", help="Your own tasks. May be repeated.")
    ] = None,
    n: Annotated[int, Option("--n", "-n", min=1, metavar="N", help="Samples for each task.")] = 1,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N tasks.")] = None,
    since: flags.Since = None,
    until: flags.Until = None,
    chat: Annotated[bool, Option("--chat", help="Ask in a chat, not for a completion.")] = False,
    system: Annotated[
        str | None, Option(metavar="TEXT", help="A chat's system message. '' for none.")
    ] = None,
    template: Annotated[
        Path | None, Option(metavar="FILE", help="The prompt's text, with {{ prompt }} in it.")
    ] = None,
    stop: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="In place of the benchmark's stop words. May be repeated."),
    ] = None,
    fim: Annotated[
        str | None,
        Option(metavar="FAMILY", help="Whose tokens mark a gap, such as qwen. Default: found out."),
    ] = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Default: 0 for one sample a task, else 0.8.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Default: none in a chat, else the benchmark's."),
    ] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="Default: 1.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Each request's seed is derived from it.")
    ] = None,
    extra_body: Annotated[
        str | None, Option(metavar="JSON", help="More parameters for each request.")
    ] = None,
    concurrency: Concurrency = 16,
    retries: Retries = 8,
    grade: Annotated[bool, Option("--grade", help="Grade each file as it ends.")] = False,
    series: flags.Series = None,
    labels: flags.Labels = None,
    as_json: flags.Json = False,
    local: flags.UseLocal = False,
) -> None:
    """Get samples from a served model, for one benchmark or several.

    Any OpenAI-compatible server will do. Its key, if it needs one, is read from OPENAI_API_KEY.
    Run the same command again to go on from where it stopped.
    """
    from proctor.generation.request import Request, checked
    from proctor.generation.templates import read_template
    from proctor.model.options import MAX_TEXT, RunOptions

    for flag, given in {"--json": as_json, "--series": series, "--label": labels}.items():
        if given and not grade:
            raise InputError(f"{flag} is about the graded run, so it needs --grade.")
    asked: dict[str, Any]
    asked = {"model": model, "base_url": base_url, "n": n, "limit": limit, "chat": chat}
    asked |= {"temperature": temperature, "max_tokens": max_tokens, "top_p": top_p, "seed": seed}
    asked |= {"extra_body": _parsed(extra_body), "concurrency": concurrency, "retries": retries}
    asked |= {"system": system, "template": template and read_template(template), "fim": fim}
    request = checked(Request, asked | {"stop": stop and list(map(_unescaped, stop))})
    given_options = RunOptions.parse(
        {"since": since, "until": until, "series": series, "labels": labels}
    )
    options = {"extract": request.extraction, "name": model[:MAX_TEXT]}
    options |= given_options.model_dump(include={"series", "labels"})
    targets = _targets(benchmarks or [], problems or [], given_options.since, given_options.until)
    targets = _placed(targets, out)

    if not grade:
        tallies = _write_all(targets, request)
        for target, tally in zip(targets, tallies, strict=True):
            if tally.written:
                say(f"To grade it: {_command_that_grades(target, request)}")
    elif len(targets) == 1:
        [tally] = tallies = _write_all(targets, request)
        if tally.written:
            _grade(targets[0], options, as_json, local)
    else:
        from proctor_cli.model_row import ModelRow

        with server_or_local(local) as runs, ModelRow(runs, options) as row:
            tallies = _write_all(targets, request, row.grade_meanwhile)
            row.conclude(as_json)
    if any(tally.missing for tally in tallies):
        raise typer.Exit(COULD_NOT_GRADE)


def _parsed(extra_body: str | None) -> Any:
    try:
        return None if extra_body is None else json.loads(extra_body)
    except (ValueError, RecursionError) as error:
        raise InputError(f'--extra-body should be JSON, such as {{"top_k": 20}}: {error}') from None


def _unescaped(stop_word: str) -> str:
    """Most stop words start with a line end, which is awkward to type in a shell."""
    return stop_word.replace("\\n", "\n")


def _targets(
    names: list[str], problems: list[str], since: str | None, until: str | None
) -> list["Target"]:
    from proctor.generation.targets import in_window, of_benchmark, of_problems

    if not (names or problems):
        raise InputError("Name a benchmark, or give your own tasks with --problems.")
    with local_store() as here:
        targets = [of_benchmark(name, here.whole_benchmark) for name in names]
    return in_window([*targets, *map(of_problems, problems)], since, until)


def _placed(targets: list["Target"], out: str) -> list["Target"]:
    from proctor.generation.targets import in_folder

    out = os.path.expanduser(out)
    if len(targets) > 1 or os.path.isdir(out) or out.endswith(("/", os.sep)):
        return in_folder(targets, Path(out))
    return [targets[0]._replace(out=Path(out))]


def _write_all(
    targets: list["Target"],
    request: "Request",
    on_samples: Callable[["Target"], None] = lambda _: None,
) -> list["Tally"]:
    from proctor.generation.samples import write_samples

    tallies = {}

    def on_end(target: "Target", tally: "Tally") -> None:
        tallies[target.out] = tally
        say(f"{target.out} has {tally.written:,} of {tally.wanted:,} samples.")
        if tally.missing:
            say(tally.what_is_missing("sample"))
        if tally.written:
            on_samples(target)

    with generating("samples") as show:
        write_samples(targets, request, on_end, say, show)
    return [tallies[target.out] for target in targets]


def _command_that_grades(target: "Target", request: "Request") -> str:
    words = ["proctor", "eval", str(target.out)]
    for name, value in (target.options | {"extract": request.extraction}).items():
        words += [f"--{name}", str(value)] if value else []
    return shlex.join(words)


def _grade(target: "Target", options: dict[str, Any], as_json: bool, local: bool) -> None:
    with server_or_local(local) as runs:
        with progress() as advance:
            report = runs.evaluate(target.out, on_progress=advance, **target.options, **options)
        conclude(runs, report, None, as_json)
