"""The folder that `filter` and `finish` work in."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from proctor import disks
from proctor.choice.adversarial.discriminator import Figure
from proctor.choice.adversarial.rounds import WRONG_ENDINGS, Assignment, Round
from proctor.errors import Conflict, InputError

SET, SHEET, CHART = "set.jsonl", "review.csv", "accuracy.svg"
CARD, LM_EVAL_TASK, STATE = "README.md", "lm_eval.yaml", "state.json"


class Item(BaseModel):
    """A context after the last round."""

    id: str
    context: str
    ending: str
    wrong: list[str]  # Those in the set, and then the spares.
    label: int

    def as_row(self, wrong: list[str], *, checked: bool) -> dict[str, Any]:
        endings = wrong[:WRONG_ENDINGS]
        endings.insert(self.label, self.ending)
        row = {"id": self.id, "ctx": self.context, "endings": endings, "label": self.label}
        return row | {"checked": checked}


class State(BaseModel):
    """Saved after every round."""

    settings: dict[str, Any]
    assignment: Assignment
    before: Figure
    rounds: list[Round] = []
    # Set once the last round's files are written.
    after: Figure | None = None
    items: list[Item] = []
    digests: list[str] = []  # Of each sheet and set that `filter` has written.


class Folder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} should be a folder.")
        self.path = path

    def read_state(self) -> State | None:
        try:
            return State.model_validate_json((self.path / STATE).read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise InputError(
                f"{self.path / STATE} is damaged, or not from `proctor adversarial filter`. "
                "Name another folder."
            ) from None

    def save_state(self, state: State) -> None:
        self.write(STATE, state.model_dump_json())

    def write(self, name: str, text: str) -> None:
        with disks.writing(self.path / name) as file:
            file.write(text.encode())

    def changed_files(self, state: State) -> list[str]:
        """Of the set and the sheet, those that `filter` did not write as they are."""
        paths = [self.path / name for name in (SHEET, SET) if (self.path / name).is_file()]
        return [path.name for path in paths if digest_of(path.read_bytes()) not in state.digests]

    def refuse_to_overwrite(self, state: State | None) -> None:
        """People rate in the sheet itself, and that work cannot be done again by a command."""
        if state is None:
            names = (SET, SHEET, CHART, CARD, LM_EVAL_TASK)
            if there := [name for name in names if (self.path / name).exists()]:
                raise Conflict(f"{self.path} has a {there[0]} already. Name another folder.")
        elif changed := self.changed_files(state):
            raise Conflict(
                f"{self.path / changed[0]} has been rated or changed since `filter` wrote it, "
                "and more rounds would replace it. Move it away, or name another folder."
            )


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
