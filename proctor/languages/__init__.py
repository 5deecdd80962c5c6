"""The programming languages: how each one's code is checked, run, and its failures explained."""

from proctor.languages.commands.compiled import COMPILED
from proctor.languages.commands.interpreted import INTERPRETED
from proctor.languages.commands.syntax import Syntax
from proctor.languages.language import Language
from proctor.languages.python.language import Python
from proctor.model import Task

COMMAND_LANGUAGES = {language.name: language for language in (*COMPILED, *INTERPRETED)}
LANGUAGES: dict[str, Language] = {Python.name: Python(), **COMMAND_LANGUAGES}
MULTIPL_E = {name: one.multipl_e for name, one in COMMAND_LANGUAGES.items() if one.multipl_e}
_NAMES = {
    alias: name for name, language in LANGUAGES.items() for alias in (name, *language.aliases)
}


def language_named(name: str) -> str | None:
    """The usual name of the language that `name` spells."""
    return _NAMES.get(name.strip().lower())


def syntax_of(task: Task) -> Syntax:
    return COMMAND_LANGUAGES[task.language].syntax
