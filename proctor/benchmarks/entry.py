"""How a published benchmark is described. Its data is pinned in pins.sha256, and never shipped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from proctor.benchmarks.fetch import DataFile, InWheel
from proctor.benchmarks.loaders import humaneval
from proctor.benchmarks.loaders.loader import Loader
from proctor.model import Limits


class Clues(NamedTuple):
    """What a file's first row says of its benchmark."""

    task_id: str
    fields: Mapping[str, Any]  # Those that may describe its task, by their `simple` names.
    text: str  # Its first sample's.


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    about: str
    url: str  # Of the folder that holds its files.
    loader: Loader = humaneval.LOADER
    limits: Limits | None = None  # Where they are not those of its tasks' kind and language.
    wheel: InWheel | None = None
    # How the paths of its files start in pins.sha256, if not with a folder of its own name.
    paths: str = ""
    # The paths in its folder of files whose digests we do not know. `url` must fix their revision.
    unpinned: tuple[str, ...] = ()
    # From a file's path in its folder to its part's name, such as "go" or "go:Dutch".
    part_of_file: Callable[[str], str] = lambda _: ""
    # From an id, in `loose` spelling, to the first word of its part's name.
    part_of_id: Callable[[str], str | None] = lambda _: None
    # Matches the start of ids, in `loose` spelling, that mean this benchmark when none is named.
    ids: str | None = None
    # Matches the start of those ids as they are written, where their case matters.
    spelled: str = ""
    # Whether a row whose id is only a number shows that it is of this benchmark.
    shown_by: Callable[[Clues], bool] = lambda _: False
    # Whether a row shows that it is of this benchmark, whichever other's its id may look like.
    claims: Callable[[Clues], bool] = lambda _: False
    # Other benchmarks that have such ids too, by how the ids start in `loose` spelling.
    rivals: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The numbers of the tasks that it has, if its file has others too.
    split: range | None = None
    # The numbers of all the tasks that it was chosen from. Samples of the rest are left out.
    chosen_from: range = range(0)
    # Tasks whose inputs keep a right answer busy for as long as a hundred other samples.
    slow_tasks: tuple[str, ...] = ()
    # What other tools put before a task's number, in place of this benchmark's own prefix.
    other_prefixes: tuple[str, ...] = ()
    # Its tasks have a second prompt, for chat models, which `NAME:instruct` asks for.
    has_instructions: bool = False
    # For one whose files are large, and add up to releases: those files by release, usual first.
    releases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Ids that differ from its own only in case: how they start, and the benchmark that they mean.
    lookalikes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def files(self) -> dict[str, DataFile]:
        """By part."""
        found = {}
        unpinned = dict.fromkeys(f"{self.name}/{path}" for path in self.unpinned)
        for path, sha256 in (_pins() | unpinned).items():
            if path.startswith(self.paths or f"{self.name}/"):
                in_folder = path.partition("/")[2]
                file = DataFile(path, f"{self.url}/{in_folder}", sha256, self.wheel)
                found[self.part_of_file(in_folder)] = file
        return found


@cache
def _pins() -> dict[str, str]:
    lines = Path(__file__).with_name("pins.sha256").read_text().splitlines()
    return {path: sha256 for sha256, path in map(str.split, lines)}
