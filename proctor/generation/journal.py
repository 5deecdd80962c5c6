"""A file of JSON Lines that a later sitting can go on in, and the tally of how far it has come."""

import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from proctor.errors import Conflict, InputError, Unavailable, shown
from proctor.files.limits import MAX_ROW_BYTES
from proctor.generation.provenance import SETTINGS_FIELD
from proctor.wording import counted, first_few

Row = dict[str, Any]

_OTHER_FORMATS = (".csv", ".tsv", ".gz", ".parquet", ".xlsx")
_CAUSES_NAMED = 3


def first_settings(path: Path) -> Row | None:
    """Those of the file's first row, or None. `Journal` says what is wrong with a file."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            settings = json.loads(file.readline(MAX_ROW_BYTES))[SETTINGS_FIELD]
    except (OSError, ValueError, RecursionError, LookupError, TypeError):
        return None
    return settings if isinstance(settings, dict) else None


class Journal:
    """Every row carries the settings. `done` holds the `key` of each row that was there."""

    def __init__(
        self,
        path: Path,
        settings: Row,
        key: Callable[[Row], Hashable],
        first_field: str = "task_id",
    ) -> None:
        if path.suffix.lower() in _OTHER_FORMATS or (path.exists() and not path.is_file()):
            raise InputError(f"{path} should be a plain file of JSON Lines, such as out.jsonl.")
        self.path, self._settings, self._key = path, settings, key
        self._opening = f'{{"{first_field}": '
        self.done: set[Hashable] = set()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b")
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}.") from None
        try:
            self._lock()
            self._read_earlier_rows()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def has_room_for(self, row: Row) -> bool:
        """Whether proctor could read it again."""
        return len(self._line(row)) <= MAX_ROW_BYTES

    def append(self, row: Row) -> None:
        self._write(self._line(row))

    def _line(self, row: Row) -> bytes:
        return json.dumps(row | {SETTINGS_FIELD: self._settings}).encode() + b"\n"

    def _write(self, content: bytes) -> None:
        """Past Python's buffer, so that a kill loses nothing that was appended."""
        try:
            while content:
                content = content[os.write(self._file.fileno(), content) :]
        except OSError as error:
            raise Unavailable(
                f"{self.path} cannot be written: {error.strerror}. Its rows so far are kept."
            ) from None

    def _lock(self) -> None:
        if sys.platform == "win32":
            return
        import fcntl

        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(f"Another process is writing {self.path}.") from None
        except OSError:  # Some clusters' file systems have no locks.
            return

    def _read_earlier_rows(self) -> None:
        self._file.seek(0)
        line = b"\n"
        for number, line in enumerate(self._file, 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                # The last sitting was killed in mid-row.
                if not line.endswith(b"\n") and (self.done or self._is_start_of_a_row(line)):
                    self._file.truncate(self._file.tell() - len(line))
                    return
                raise self._refusal(number, "is not a row of JSON") from None
            self._note(row, number)
        if not line.endswith(b"\n"):
            self._write(b"\n")

    def _is_start_of_a_row(self, line: bytes) -> bool:
        """As against somebody else's file, which must be left as it is."""
        text = line.rstrip(b"\0").decode("latin-1")  # A power cut may leave zeros.
        if not (self._opening.startswith(text[: len(self._opening)]) and text.isprintable()):
            return False
        try:
            json.JSONDecoder().raw_decode(text)
        except (ValueError, RecursionError):
            return True
        return False  # A whole row, with more after it.

    def _note(self, row: Any, number: int) -> None:
        settings = row.get(SETTINGS_FIELD) if isinstance(row, dict) else None
        if not isinstance(settings, dict):
            raise self._refusal(number, "was not written by this command")
        if settings != self._settings:
            differences = [
                f"{name} was {shown(settings.get(name))} and is {shown(self._settings.get(name))}"
                for name in settings | self._settings
                if settings.get(name) != self._settings.get(name)
            ]
            if settings.get("prompts") != self._settings.get("prompts"):
                differences.append("the tasks, or how proctor asks for them, have changed")
            raise self._refusal(number, f"was made with other settings: {'; '.join(differences)}")
        try:
            key = self._key(row)
            is_repeated = key in self.done
        except (KeyError, TypeError):
            raise self._refusal(number, "lacks the fields that name it") from None
        if is_repeated:
            raise self._refusal(number, "repeats an earlier row")
        self.done.add(key)

    def _refusal(self, number: int, cause: str) -> Conflict:
        return Conflict(
            f"{self.path}, line {number}, {cause}. The file is unchanged; name another with --out."
        )


@dataclass
class Tally:
    wanted: int
    written: int  # In this sitting or an earlier one.
    failed: Counter[str] = field(default_factory=Counter)  # By the task's or the context's id.
    causes: Counter[str] = field(default_factory=Counter)
    refused: int = 0  # Requests that the server would refuse again.
    failures_in_a_row: int = 0
    gave_up: bool = False

    @classmethod
    def of_all(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Enough of one to show progress."""
        whole = cls(sum(one.wanted for one in tallies), sum(one.written for one in tallies))
        for one in tallies:
            whole.causes += one.causes
        return whole

    @property
    def has_all_its_answers(self) -> bool:
        return self.written + self.failed.total() == self.wanted

    @property
    def missing(self) -> int:
        return self.wanted - self.written

    def what_is_missing(self, noun: str) -> str:
        lines = [
            f"Missing: {self.missing:,} of {counted(self.wanted, noun)}. "
            f"Requests failed for {first_few(list(self.failed))}.",
            *(f"  {count:,} x {cause}." for cause, count in self.causes.most_common(_CAUSES_NAMED)),
        ]
        if self.gave_up:
            lines.append("Request after request failed, so the rest were not asked for.")
        if self.refused:
            lines.append(
                f"The server refused {counted(self.refused, 'request')}, and will do so until "
                "its settings or this command's change."
            )
        if self.refused < self.failed.total():
            lines.append("Run the same command again to ask for what is missing.")
        return "\n".join(lines)


OnProgress = Callable[[Tally], None]
