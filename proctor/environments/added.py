"""The environments that an admin has added on this host. Each is a folder under PROCTOR_HOME."""

import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from proctor import disks
from proctor.environments.builtin import ENVIRONMENTS, command_that_provides
from proctor.environments.recipes import RECIPES
from proctor.errors import InputError, Unavailable, shown
from proctor.languages import language_named
from proctor.model.images import REPOSITORIES
from proctor.model.options import ENVIRONMENT_NAME
from proctor.sandbox.environment import Environment, Packages
from proctor.settings import Settings

_RECORD = "environment.json"


class Record(NamedTuple):
    name: str
    folder: str  # Of its packages, inside its own folder. Empty if it was made for Docker alone.
    python: str  # That they were installed for, such as cpython-311.
    image: str
    preload: list[str]
    allows_processes: bool
    late_modules: list[str]
    versions: dict[str, str]
    differences: list[str]
    edition: int = 0  # Of its recipe.
    own_code: str = ""

    @property
    def is_outdated(self) -> bool:
        # A user's own requirements may have a recipe's name, but have no `differences`.
        recipe = RECIPES.get(self.name)
        return bool(recipe and self.differences and self.edition < recipe.edition)

    def environment(self, settings: Settings) -> Environment:
        # A home may be shared by several Pythons, and compiled packages suit only one.
        is_usable = self.folder and self.python == sys.implementation.cache_tag
        folder = str(folder_of(self.name, settings) / self.folder) if is_usable else ""
        late_modules = frozenset(self.late_modules)
        packages = Packages(
            folder,
            self.image,
            tuple(sorted(self.versions.items())),
            tuple(self.preload),
            self.allows_processes,
            late_modules,
            self.own_code,
        )
        return Environment(self.name, packages=packages)

    def save(self, settings: Settings) -> None:
        with disks.replacing(folder_of(self.name, settings) / _RECORD) as file:
            file.write(json.dumps(self._asdict(), indent=1).encode())


def folder_of(name: str, settings: Settings) -> Path:
    if not re.fullmatch(ENVIRONMENT_NAME, name):
        raise InputError(
            "An environment's name is up to 20 small letters, digits, dots and dashes, "
            f"not {shown(name)}."
        )
    if name in ENVIRONMENTS or language_named(name):
        raise InputError(f"{name} is the name of a language. Choose another.")
    if name == REPOSITORIES:
        raise InputError(f"{name} is the name of the repository tasks' queue. Choose another.")
    return settings.home / "environments" / name


def find(name: str, settings: Settings) -> Record | None:
    path = folder_of(name, settings) / _RECORD
    try:
        return Record(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise Unavailable(f"{path} is damaged. Delete its folder, and add it again.") from None


def names(settings: Settings) -> list[str]:
    return sorted(path.parent.name for path in settings.home.glob(f"environments/*/{_RECORD}"))


class Stamp(NamedTuple):
    """It changes whenever the environment is replaced."""

    added_at: float
    record: bytes


def stamps(settings: Settings) -> dict[str, Stamp]:
    found = {}
    for path in sorted(settings.home.glob(f"environments/*/{_RECORD}")):
        with suppress(FileNotFoundError):  # It has just been removed.
            found[path.parent.name] = Stamp(path.stat().st_mtime, path.read_bytes())
    return found


def environment_named(name: str, settings: Settings) -> Environment:
    record = find(name, settings)
    if record and record.is_outdated:
        raise Unavailable(
            f"The environment {name} was built by an older proctor, and would fail right programs. "
            f"Run `{command_that_provides(name)} --replace`."
        )
    if record:
        return record.environment(settings)
    raise Unavailable(
        f"This host has no environment {name}. Run `{command_that_provides(name)}`, "
        "or name another with --environment."
    )
