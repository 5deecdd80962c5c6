"""`proctor benchmarks`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor_cli import flags
from proctor_cli.clients import load_settings, local_store, server_or_local
from proctor_cli.outcome import check_writable, write_rows
from proctor_cli.terminal import print_table, say
from proctor_cli.verify import verify

app = Typer(help="The benchmarks that proctor knows, and their data.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME")]


@app.command("list")
def list_benchmarks(local: flags.UseLocal = False) -> None:
    """Each benchmark that a run may name."""
    with server_or_local(local) as known:
        print_table(
            ("BENCHMARK", "KIND", "ABOUT"), (list(one.values()) for one in known.benchmarks())
        )


@app.command()
def pull(
    names: Annotated[list[str] | None, Argument(metavar="NAME")] = None,
    everything: Annotated[bool, Option("--all", help="Every benchmark.")] = False,
    to: Annotated[
        Path | None, Option(metavar="DIR", help="Copy them here, to serve as PROCTOR_DATA.")
    ] = None,
) -> None:
    """Download benchmarks ahead of their first use."""
    from proctor.benchmarks import catalogue, choice_sets
    from proctor.benchmarks.fetch import copy_to, fetch
    from proctor.benchmarks.selection import select

    names = names or ([*catalogue.CATALOGUE, choice_sets.SWAG] if everything else [])
    # HellaSwag's key is shipped, and SWAG is not in the catalogue.
    wanted = [name for name in names if name not in (choice_sets.HELLASWAG, choice_sets.SWAG)]
    selections = list(filter(None, map(select, wanted)))
    if len(selections) < len(wanted) or not names:
        raise InputError(f"Name some of {', '.join(catalogue.CATALOGUE)}, swag; or give --all.")
    settings = load_settings()
    files = dict.fromkeys(file for selection in selections for file in selection.files.values())
    for file in [*files, choice_sets.SWAG_FILE] if choice_sets.SWAG in names else files:
        path = fetch(file, settings, say)
        print(copy_to(path, to / file.path) if to else path)


@app.command()
def add(
    name: Name,
    file: Annotated[str, Argument(metavar="FILE", help="Or hf://datasets/OWNER/NAME/PATH.")],
    pairs: flags.Map = None,
    replace: Annotated[bool, Option("--replace", help="If the name is taken.")] = False,
    team: Annotated[
        str | None, Option(help="In the local store, for this team alone. Default: every team.")
    ] = None,
    private: Annotated[
        bool, Option("--private", help="In the local store. Results show nothing of its tests.")
    ] = False,
    local: flags.UseLocal = False,
) -> None:
    """Register code tasks, or a multiple-choice set, under a name."""
    from proctor.benchmarks.library import parse_mapping
    from proctor.service.admin import Admin
    from proctor.service.local import Local

    mapping = parse_mapping(pairs or [])
    with server_or_local(local or private or bool(team)) as known:
        if isinstance(known, Local):
            owner = {"team": Admin(known.db).team_id(team)} if team else {}
            added = known.add_benchmark(
                name, file, mapping=mapping, replace=replace, private=private, **owner
            )
        else:
            added = known.add_benchmark(name, file, mapping=mapping, replace=replace)
    size, notes = added["about"].partition(", ")[0], added["about"].partition(". ")[2]
    origin = added["about"].partition(". ")[0].partition(", added by a user,")[2]
    say(f"Added {size}{origin}. Use them with --benchmark {added['name']}.")
    if notes:
        say(f"Warning: {notes}.")


@app.command()
def remove(
    name: Name,
    team: Annotated[str | None, Option(help="In the local store, this team's own.")] = None,
    local: flags.UseLocal = False,
) -> None:
    """Remove a benchmark that was added. The runs that used it stay whole."""
    from proctor.service.admin import Admin
    from proctor.service.local import Local

    with server_or_local(local or bool(team)) as known:
        if team and isinstance(known, Local):
            known.remove_benchmark(name, team=Admin(known.db).team_id(team))
        else:
            known.remove_benchmark(name)
    say(f"The benchmark {name} is removed.")


@app.command()
def prompts(
    name: Name,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: stdout.")] = None,
    since: flags.Since = None,
    until: flags.Until = None,
) -> None:
    """Write the prompts to generate from, with their stop words, and no tests or solutions."""
    from proctor.benchmarks.benchmark import within
    from proctor.generation.prompts import prompt_row
    from proctor.model.options import RunOptions

    check_writable(out)
    with local_store() as local:
        window = RunOptions.parse({"since": since, "until": until})
        benchmark = within(local.whole_benchmark(name), window.since, window.until)
        write_rows((prompt_row(task, benchmark.name) for task in benchmark.tasks), out)


app.command()(verify)


@app.command("hellaswag-key", hidden=True)
def hellaswag_key(file: Annotated[Path, Argument(metavar="FILE")]) -> None:
    """For maintainers: print the answer key, rebuilt from a copy of the validation split."""
    from proctor.benchmarks.choice_sets import hellaswag_key_csv
    from proctor.files.source import open_path

    source = open_path(file)
    with closing(source.file):
        print(hellaswag_key_csv(source), end="")
