"""What sandboxes hold: `proctor environments` for Python's packages, and `proctor images`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from proctor.errors import InputError
from proctor.model import DEFAULT_LANGUAGE, SandboxChoice
from proctor_cli.clients import load_settings
from proctor_cli.terminal import print_table, say

environments_app = Typer(
    help="Python packages that samples may import, on this host.", no_args_is_help=True
)
images_app = Typer(help="The Docker images that samples run in.", no_args_is_help=True)

Languages = Annotated[list[str] | None, Argument(metavar="LANGUAGE")]
Base = Annotated[str | None, Option(metavar="IMAGE", help="In place of Debian's.")]
Network = Annotated[str | None, Option(metavar="NAME", help="The build's network, such as host.")]
Extra = Annotated[
    list[Path] | None,
    Option(exists=True, metavar="FILE", help="A proxy's .crt, or a package fetched beforehand."),
]
Name = Annotated[str, Argument(metavar="NAME")]


@images_app.command()
def build(
    languages: Languages = None,
    base: Base = None,
    network: Network = None,
    extra: Extra = None,
) -> None:
    """Build images; by default, Python's. With PROCTOR_IMAGE_PREFIX they are named for pushing."""
    from proctor.sandbox.docker import engine, images

    prefix = load_settings().image_prefix
    names = {one: images.name_of(one, prefix) for one in languages or [DEFAULT_LANGUAGE]}
    api = engine.connect()
    for language, name in names.items():
        images.build(api, language, name, base=base, network=network, extra=extra or (), log=say)
        print(name)


@images_app.command("list")
def list_images(languages: Languages = None) -> None:
    """Each language's image, and whether the engine has it."""
    from proctor.sandbox.docker import engine, images

    prefix = load_settings().image_prefix
    names = {one: images.name_of(one, prefix) for one in languages or images.languages()}
    api = engine.connect()
    print_table(
        ("LANGUAGE", "IMAGE", "STATE"),
        (
            (one, name, "built" if images.find(api, name) else "missing")
            for one, name in names.items()
        ),
    )


@environments_app.command()
def add(
    name: Name,
    requirements: Annotated[
        Path | None,
        Argument(metavar="REQUIREMENTS", help="Not needed for contest, python3.13, bigcodebench."),
    ] = None,
    preload: Annotated[
        list[str] | None,
        Option(metavar="MODULE", help="Import it once, not for each sample. May be repeated."),
    ] = None,
    allow_processes: Annotated[
        bool, Option("--allow-processes", help="And loopback sockets. It needs Docker.")
    ] = False,
    replace: Annotated[bool, Option("--replace", help="If the name is taken.")] = False,
    sandbox: Annotated[
        SandboxChoice | None, Option(help="Default: each that this host has.", show_default=False)
    ] = None,
    base: Base = None,
    network: Network = None,
    extra: Extra = None,
) -> None:
    """Install packages for samples. This runs their set-up code, with a network."""
    from proctor.environments import building
    from proctor.environments.recipes import RECIPES, Recipe

    recipe = Recipe(requirements) if requirements else RECIPES.get(name)
    if recipe is None:
        raise InputError(f"Give a requirements file, or name one of {', '.join(RECIPES)}.")
    recipe = recipe._replace(
        preload=(*recipe.preload, *(preload or ())),
        allows_processes=recipe.allows_processes or allow_processes,
    )
    options = {"base": base, "network": network, "extra": extra or ()}
    settings = load_settings(sandbox=sandbox)
    record = building.add(name, recipe, settings, say, replace_old=replace, **options)
    say(
        f"Added {name}, with {len(record.versions)} packages. Use it with --environment {name}. "
        "This host's servers and workers take it up by themselves."
    )
    for difference in record.differences:
        say(f"Unlike in the benchmark's own judge, {difference}.")


@environments_app.command("list")
def list_environments(
    packages: Annotated[bool, Option("--packages", help="Show each one's versions.")] = False,
) -> None:
    """The environments that have been added here."""
    from proctor.environments import added

    settings = load_settings()
    records = list(filter(None, (added.find(name, settings) for name in added.names(settings))))
    if packages:
        rows = ((one.name, *package) for one in records for package in one.versions.items())
        print_table(("ENVIRONMENT", "PACKAGE", "VERSION"), rows)
        return
    print_table(
        ("ENVIRONMENT", "SANDBOXES", "PACKAGES", "PROCESSES", "PRELOADED"),
        (
            (
                one.name,
                ", ".join(filter(None, (one.folder and "native", one.image and "docker"))),
                len(one.versions),
                "allowed" if one.allows_processes else "no",
                ", ".join(one.preload),
            )
            for one in records
        ),
    )


@environments_app.command()
def remove(name: Name) -> None:
    """Delete an environment's packages and image. Stored runs keep their versions."""
    from proctor.environments import building

    building.remove(name, load_settings())
    say(f"Removed {name}.")
