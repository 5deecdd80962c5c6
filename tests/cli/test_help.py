import re

import pytest
import typer.main
from typer.testing import CliRunner

from proctor.model import Judge, SandboxChoice
from proctor_cli.main import app


def commands(command=None, path=()):
    command = command or typer.main.get_command(app)
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, (*path, name))


@pytest.mark.parametrize("columns", [60, 80])
def test_every_help_shows_each_option_and_its_words_whole(columns):
    for path, command in commands():
        shown = (
            CliRunner()
            .invoke(app, [*path, "--help"], terminal_width=columns, catch_exceptions=False)
            .stdout
        )
        words = set(re.split(r"[\s,|]+", re.sub(r"(?<=\w-)\n\s+", "", shown)))
        wanted = [command.help or ""]
        for one in command.params:
            if one.param_type_name == "option" and not one.hidden:
                wanted += [one.help or "", *one.opts]
        assert set(re.split(r"[\s,|]+", " ".join(wanted))) <= words, path
        assert "…" not in shown, path


def test_help_names_an_options_choices_or_what_kind_of_value_it_takes():
    shown = CliRunner().invoke(app, ["eval", "--help"], catch_exceptions=False).stdout
    assert re.search(r"--sandbox ." + re.escape("|".join(SandboxChoice)), shown)
    assert re.search(r"--judge ." + re.escape("|".join(Judge)), shown)
    assert re.search(r"--workers N\b", shown)


def test_a_group_with_no_command_shows_its_help():
    assert "Commands:\n  build" in CliRunner().invoke(app, ["images"]).output
