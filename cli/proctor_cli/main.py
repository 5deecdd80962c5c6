"""The commands, and what becomes of an error."""

import atexit
import copy
import gc
import os
import signal
import sys
import threading
from typing import Annotated

import typer

from proctor.errors import InputError, ProctorError
from proctor.version import __version__
from proctor_cli import (
    adversarial,
    benchmarks,
    compare,
    doctor,
    environments,
    evaluate,
    generate,
    history,
    service,
    stored_runs,
    teams,
)
from proctor_cli.terminal import BAD_INPUT, COULD_NOT_GRADE, say

app = typer.Typer(
    help="Grades model-written code in a sandbox, and gives pass@k.",
    no_args_is_help=True,
    rich_markup_mode=None,  # Rich's boxes break words to fit.
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("eval")(evaluate.evaluate)
app.command("submit")(evaluate.submit)
app.command("human-eval")(evaluate.human_eval)
app.command("generate")(generate.generate)
app.command("compare")(compare.compare)
app.command("table")(compare.table)
app.command("nightly")(history.nightly)
app.command("serve")(service.serve)
app.command("worker")(service.worker)
app.command("doctor")(doctor.doctor)
app.add_typer(stored_runs.app, name="runs")
app.add_typer(history.series_app, name="series")
app.add_typer(history.webhooks_app, name="webhooks")
app.add_typer(benchmarks.app, name="benchmarks")
app.add_typer(environments.environments_app, name="environments")
app.add_typer(adversarial.app, name="adversarial")
app.add_typer(environments.images_app, name="images")
app.add_typer(teams.teams_app, name="teams")
app.add_typer(teams.keys_app, name="keys")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"proctor {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finalizer."""
    if issubclass(lost.exc_type, KeyboardInterrupt):
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    else:
        sys.__unraisablehook__(lost)


def _with_only(word: str) -> typer.Typer:
    """The app with just the command that was typed, since Typer builds each one before it runs any.

    Any other word gets the whole app, for its help and its suggestions.
    """
    narrowed = copy.copy(app)
    narrowed.registered_groups = [one for one in app.registered_groups if one.name == word]
    narrowed.registered_commands = [one for one in app.registered_commands if one.name == word]
    return narrowed if narrowed.registered_groups or narrowed.registered_commands else app


def main() -> None:
    sys.unraisablehook = _interrupt_again
    # Even in a script's background job, which starts with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A scheduler's SIGTERM, or a closed terminal, must clean up as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    # Imports and reading make many objects and little garbage, and looking for it is slow.
    # The commands that run for weeks put the usual threshold back.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _with_only(sys.argv[1] if sys.argv[1:] else "")(prog_name="proctor")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ProctorError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else COULD_NOT_GRADE)
