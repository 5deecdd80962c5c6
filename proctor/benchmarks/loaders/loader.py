"""What a loader is, and the row that it is given."""

import ast
import json
import math
import warnings
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from proctor.benchmarks.loaders.packing import Packer
from proctor.errors import TooLarge, shown
from proctor.files import large_json, pickled
from proctor.files.large_json import Spooled, SpooledText
from proctor.files.names import simple
from proctor.languages import LANGUAGES, language_named
from proctor.languages.language import BadTests
from proctor.model import Task

# A syntax tree takes a few times the memory of a text, and hundreds of bytes for each other value.
_MOST_LITERAL_CHARS, _MOST_LITERAL_COMMAS = 64 << 20, 1_000_000


class Unusable(BadTests):
    """A published set has such rows, so the task is left out. `why` follows the word "tasks"."""

    def __init__(self, task_id: str, why: str, said: str = "") -> None:
        super().__init__(said or f"the task is {why}.")
        self.task_id, self.why = task_id, why


class TaskRow:
    """A row of a file of tasks, by our names for its fields. Its methods raise ValueError."""

    def __init__(
        self,
        row: dict[str, Any],
        mapping: Mapping[str, str],
        language: str,
        packer: Packer | None = None,
        position: int = 0,
    ) -> None:
        self._row, self._mapping, self._usual_language = row, mapping, language
        self._values = {
            simple(key): None if _is_nan(value) else value for key, value in row.items()
        }
        self.packer, self.position = packer or Packer(), position
        self.may_repeat = False  # A loader says so, where published files repeat a task exactly.
        self.is_published = False  # It came in the shape of a published set, and not in ours.
        self._parsed: dict[str, Any] = {}

    def put(self, name: str, value: Any) -> None:
        self._values[simple(self._mapping.get(name, name))] = value
        self._parsed.pop(name, None)

    def get(self, name: str) -> Any:
        if (value := self.get_large(name)) is None:
            return None
        if isinstance(value, Spooled):
            raise TooLarge(f"its {name} has more than 4 MiB. Only a task's cases may.")
        if name == "task_id" and type(value) in (int, float):
            return str(value).removesuffix(".0")  # pandas may have made it a float.
        return value

    def get_large(self, name: str) -> Any:
        """It may be `Spooled`."""
        return self._values.get(simple(self._mapping.get(name, name)))

    def has_a_column(self, name: str) -> bool:
        """Though it may be null here."""
        return simple(self._mapping.get(name, name)) in self._values

    def get_json(self, name: str) -> Any:
        if name not in self._parsed:
            self._parsed[name] = as_json(self.get_large(name), f"its {name}")
        return self._parsed[name]

    def has(self, name: str) -> bool:
        """A table has an empty cell where a row lacks a field."""
        value = self.get_large(name)
        return value is not None and (
            isinstance(value, Spooled) or self.get(name) not in (None, "")
        )

    def has_text(self, *names: str) -> bool:
        return all(isinstance(self.get(name), str) for name in names)

    def text(self, name: str) -> str:
        """Empty if it has none."""
        value = self.get(name)
        return value if isinstance(value, str) else ""

    def require_text(self, *names: str) -> None:
        if missing := [name for name in names if not self.has_text(name)]:
            hint = f"It has {', '.join(list(self._row)[:12])}."
            if "completion" in self._values:
                hint = "Is this a file of samples?"
            raise ValueError(f"a task needs text in {', '.join(missing)}. {hint[:300]}")

    @property
    def language(self) -> str:
        given = self.text("language") or self._language_of_its_tests or self._usual_language
        if (language := language_named(given)) is None:
            raise ValueError(f"its language is {shown(given)}. Use {', '.join(LANGUAGES)}.")
        return language

    @cached_property
    def _language_of_its_tests(self) -> str:
        """As Open R1's and PrimeIntellect's sets give it."""
        about = self.get_large("verification_info")
        if isinstance(about, str) and about.lstrip().startswith("{") and "language" in about:
            about = self.get_json("verification_info")
        language = about.get("language") if isinstance(about, dict) else None
        return language if isinstance(language, str) else ""


def _is_nan(value: object) -> bool:
    """pandas has that where a row lacks a field."""
    return isinstance(value, float) and math.isnan(value)


def as_json(value: Any, what: str) -> Any:
    """Files often hold data as text: JSON, packed or not, or as Python printed it.

    The result may be `Spooled`.
    """
    if _is_nan(value):
        return None
    if not isinstance(value, str | SpooledText):
        return value
    start = start_of(value)
    if not start:
        return None
    pieces = iter([value]) if isinstance(value, str) else value.pieces()
    if pickled.looks_packed(start):
        return large_json.parse(pickled.text_in(pieces, what), what)
    try:
        return large_json.parse(pieces, what)
    except TooLarge:
        raise
    except ValueError as error:
        return _literal(value, error)


def _literal(value: str | SpooledText, if_it_is_none: ValueError) -> Any:
    text = value if isinstance(value, str) else value.start(_MOST_LITERAL_CHARS + 1)
    if len(text) > _MOST_LITERAL_CHARS or text.count(",") > _MOST_LITERAL_COMMAS:
        raise ValueError(f"{if_it_is_none} It is too large to be read as Python's.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise if_it_is_none from None


def start_of(text: str | SpooledText) -> str:
    return (text if isinstance(text, str) else next(text.pieces()))[:200].lstrip()


class Loader(NamedTuple):
    fields: tuple[str, ...]  # Those that it reads, which a mapping may give other names.
    recognises: Callable[[TaskRow], bool]
    task_from: Callable[[TaskRow], Task]  # Raises ValueError.
    # Its own tools number the tasks in the order of their ids, not of their file.
    sorts_by_id: bool = False
