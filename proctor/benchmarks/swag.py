"""SWAG's validation split (Zellers et al., 2018). It is downloaded, and only its key is used."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from proctor.benchmarks.choice_sets import ChoiceSet, read_choice_set
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.files.source import Source
from proctor.settings import Settings

NAME = "swag"
ABOUT = "20,006 validation rows (Zellers et al., 2018)"
_REVISION = "0613674cca3612664c3a77a7d26a888ca7d3b127"
FILE = DataFile(
    "swag/val.csv",
    f"https://raw.githubusercontent.com/rowanz/swagaf/{_REVISION}/data/val.csv",
    sha256=None,
    git_blob_id="c354e30c3a6a13a4bc1cf914b63b1655f35a1288",
)


def load(settings: Settings, notify: Callable[[str], None]) -> ChoiceSet:
    path = fetch(FILE, settings, notify)
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _read(path: Path, _changed_at: int) -> ChoiceSet:
    with path.open("rb") as file:
        questions = read_choice_set(NAME, Source(str(path), file), {}).questions
    return ChoiceSet(NAME, questions, private=False)
