"""The file that says what to grade each night."""

import hashlib
import json
import os
import re
import tomllib
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from proctor.errors import InputError
from proctor.generation.forms import USUAL_MAX_TOKENS
from proctor.generation.request import Request, checked
from proctor.generation.templates import read_template
from proctor.model.comparison import Baseline
from proctor.model.options import RunOptions

ONE_NIGHT = timedelta(hours=12)
_WORDING = {"system", "template", "stop", "fim"}


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    series: str = Field(min_length=1)
    files: str | None = None
    # In place of files: a served model, and the other options of `proctor generate`.
    model: str | None = None
    base_url: str | None = None
    generate: dict[str, Any] = {}
    benchmark: str | None = None
    problems: str | None = None
    metric: str | None = None
    baseline: Baseline | None = None
    min_drop: float = Field(default=0, ge=0, le=1)
    # Its first group, found in a file's path, is the run's `step` label.
    step: re.Pattern[str] | None = None
    options: dict[str, Any] = {}

    def with_its_template(self, folder: Path) -> "Entry":
        """The file's text takes the place of its name, and so is part of the setup."""
        if not isinstance(file := self.generate.get("template"), str):
            return self
        text = read_template(folder / os.path.expanduser(file))
        return self.model_copy(update={"generate": self.generate | {"template": text}})

    def request(self) -> Request | None:
        """None for an entry that has files."""
        if self.files is not None and not (self.model or self.base_url or self.generate):
            return None
        if self.files is not None or not (self.model and self.base_url):
            raise InputError("An entry needs either files, or a model and its base_url.")
        if misplaced := self.generate.keys() & {"model", "base_url"}:
            raise InputError(f"Give {min(misplaced)} in the entry itself, and not in `generate`.")
        return checked(Request, self.generate | {"model": self.model, "base_url": self.base_url})

    def run_options(self) -> dict[str, Any]:
        request = self.request()
        defaults = {"benchmark": self.benchmark, "extract": request and request.extraction}
        return defaults | self.options

    def setup(self) -> str:
        """Names the tasks and options. Entries that grade a file alike share its run."""
        options = RunOptions.parse(self.run_options())
        chosen = options.model_dump(exclude={"name", "series", "labels"}, exclude_defaults=True)
        if request := self.request():
            # Not the model: a series is there to compare one model with the next.
            usual = request.sampling(USUAL_MAX_TOKENS)
            sampling = usual.model_dump(exclude={"model"}, exclude_none=True)
            sampling |= request.model_dump(include=_WORDING, exclude_none=True)
            chosen["generate"] = [sampling, request.n, request.limit]
        problems = self.problems and os.path.normpath(self.problems)
        text = json.dumps([problems, chosen], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def entries_in(given: dict[str, Any], folder: Path) -> list[Entry]:
    """One for each benchmark of a list."""
    rest = {key: value for key, value in given.items() if key not in ("benchmark", "benchmarks")}
    if len(given) - len(rest) > 1:
        raise InputError("An entry has either benchmark or benchmarks.")
    named = given.get("benchmark", given.get("benchmarks"))
    names = named if isinstance(named, list) else [named]
    entries = [checked(Entry, rest | {"benchmark": name}) for name in names]
    if not names or len(set(names)) < len(names):
        raise InputError("A list of benchmarks should name at least one, and each only once.")
    if len(names) > 1 and "benchmark" in entries[0].options:
        raise InputError("An entry with a list of benchmarks cannot have another in its options.")
    return [entry.with_its_template(folder) for entry in entries]


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid")

    out: str = "nightly"
    settle_seconds: float = Field(default=10, ge=0)
    # Checked one by one, so that a bad entry does not stop the rest.
    entry: list[dict[str, Any]] = Field(min_length=1)


def read_config(path: Path) -> Config:
    try:
        content = path.read_bytes()
        return checked(Config, tomllib.loads(content.decode(json.detect_encoding(content))))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except InputError as error:
        raise InputError(
            f"{path}: {error} Each [[entry]] needs series, and files or a model."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
