"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from proctor.model import Extraction, Judge, SandboxChoice

Files = Annotated[
    list[str],
    Argument(metavar="FILE", help="Samples; several are shards of one run, - is stdin."),
]
Problems = Annotated[
    str | None, Option(metavar="FILE", help="Your own tasks: a file, or hf://datasets/...")
]
Map = Annotated[
    list[str] | None,
    Option("--map", metavar="OURS=THEIRS", help="The file's name for a field. May be repeated."),
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="Write each sample's result: JSON Lines, or .csv.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
Sandbox = Annotated[SandboxChoice | None, Option(help="Default: auto.", show_default=False)]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Samples at a time. Default: one for each core.")
]
Processes = Annotated[
    int | None,
    Option(min=1, metavar="N", help="To share the --workers. Default: one for every six cores."),
]
UseLocal = Annotated[
    bool, Option("--local", help="Use the local store, though PROCTOR_URL is set.")
]
Since = Annotated[str | None, Option(metavar="DATE", help="Only tasks of this day and later.")]
Until = Annotated[str | None, Option(metavar="DATE", help="Only tasks of this day and earlier.")]
Series = Annotated[str | None, Option(metavar="NAME", help="The history it belongs to.")]
Labels = Annotated[
    list[str] | None, Option("--label", metavar="KEY=VALUE", help="May be repeated.")
]

_GRADING_FLAGS: dict[str, Any] = {
    "benchmark": Annotated[str | None, Option(metavar="NAME", help="Default: from the task ids.")],
    "k": Annotated[str | None, Option("--k", "-k", metavar="1,10,100", help="Which pass@k.")],
    "timeout": Annotated[
        float | None, Option(metavar="SECONDS", help="For each sample, or each case.")
    ],
    "memory": Annotated[int | None, Option(metavar="MB", help="For each sample.")],
    "judge": Annotated[Judge | None, Option(help="strict keeps the tests from the sample.")],
    "cache": Annotated[
        bool | None, Option("--cache/--no-cache", help="Reuse earlier verdicts. Default: yes.")
    ],
    "extract": Annotated[Extraction | None, Option(help="How code is found. Default: auto.")],
    "field": Annotated[
        str | None, Option(metavar="PATH", help="The field that holds the text, such as a.b.0.c.")
    ],
    "id_field": Annotated[
        str | None, Option(metavar="PATH", help="The field that holds the task's id.")
    ],
    "environment": Annotated[
        str | None, Option(metavar="NAME", help="Python packages, from `environments add`.")
    ],
    "stop_early": Annotated[
        bool | None,
        Option(
            "--stop-early/--no-stop-early", help="At a sample's first failing case. Default: yes."
        ),
    ],
    "since": Since,
    "until": Until,
    "expect_samples": Annotated[
        int | None, Option(metavar="N", help="Refuse the run unless every task has N samples.")
    ],
}
_RUN_FLAGS: dict[str, Any] = _GRADING_FLAGS | {
    "feedback": Annotated[
        bool | None,
        Option("--feedback", help="Add each test's result, the traceback and the output to rows."),
    ],
    "name": Annotated[str | None, Option(metavar="TEXT", help="A name to know the run by.")],
    "series": Series,
    "labels": Labels,
}


def with_run_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Adds a flag for each option of a run. The command gets them as one dict, `options`."""
    return _with_flags(command, _RUN_FLAGS)


def with_grading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_run_flags`, with only those for reading and grading samples."""
    return _with_flags(command, _GRADING_FLAGS)


def _with_flags(command: Callable[..., None], flags: dict[str, Any]) -> Callable[..., None]:
    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        options = {name: values.pop(name) for name in flags}
        command(options=options, **values)

    kind = inspect.Parameter.KEYWORD_ONLY
    parameters: list[inspect.Parameter] = []
    for own in inspect.signature(command).parameters.values():
        if own.name == "options":
            parameters += [
                inspect.Parameter(name, kind, default=None, annotation=annotation)
                for name, annotation in flags.items()
            ]
        else:
            parameters.append(own.replace(kind=kind))
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
