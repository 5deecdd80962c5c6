"""`proctor benchmarks`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor_cli.outcome import check_writable, write_rows
from proctor_cli.terminal import print_table, say

app = Typer(help="The benchmarks that proctor knows, and their data.", no_args_is_help=True)


@app.command("list")
def list_benchmarks() -> None:
    """Each benchmark, and whether its data is on this machine."""
    from proctor.benchmarks.catalogue import CATALOGUE
    from proctor.benchmarks.fetch import locate
    from proctor.settings import Settings

    settings = Settings.load()
    print_table(
        ("BENCHMARK", "DATA", "ABOUT"),
        (
            (entry.name, "here" if locate(entry.file, settings) else "to download", entry.about)
            for entry in CATALOGUE.values()
        ),
    )


@app.command()
def pull(
    names: Annotated[list[str] | None, Argument(metavar="[NAME]...")] = None,
    everything: Annotated[bool, Option("--all", help="Every benchmark.")] = False,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="Copy them here, to serve as PROCTOR_DATA.")
    ] = None,
) -> None:
    """Download benchmarks ahead of their first use."""
    from proctor.benchmarks import catalogue
    from proctor.benchmarks.fetch import fetch, save
    from proctor.settings import Settings

    if not names and not everything:
        raise InputError(f"Name a benchmark ({', '.join(catalogue.CATALOGUE)}), or give --all.")
    settings = Settings.load()
    for entry in [catalogue.entry_named(name) for name in names or catalogue.CATALOGUE]:
        path = fetch(entry.file, settings, say)
        print(save(path.read_bytes(), to / entry.file.path) if to else path)


@app.command()
def prompts(
    name: Annotated[str, Argument(metavar="NAME")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: stdout.")] = None,
) -> None:
    """Write the prompts to generate from, with their stop words, and no tests or solutions."""
    from proctor.benchmarks import catalogue
    from proctor.languages.python import STOP_WORDS
    from proctor.settings import Settings

    check_writable(out)
    benchmark = catalogue.load(catalogue.entry_named(name), Settings.load(), say)
    fields = ("task_id", "prompt", "entry_point", "language")
    rows = (
        {field: getattr(task, field) for field in fields} | {"stop": STOP_WORDS}
        for task in benchmark.tasks
    )
    write_rows(rows, out)
