"""The sheet that people rate: a row for each ending, with nothing to show which is real."""

import hashlib
import json
import random
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any

from proctor.choice.adversarial.folder import Item
from proctor.choice.adversarial.reading import Notify, read_rows
from proctor.errors import InputError, shown
from proctor.model.exports import csv_lines


class Rating(IntEnum):
    GIBBERISH = 0
    UNLIKELY = 1
    LIKELY = 2
    BEST = 3


# A rating may be given by its first letter.
_SPELLINGS = {name: one for one in Rating for name in (one.name, one.name[0])}

Ratings = dict[str, Rating]  # One sheet's, by the ending's code.


def code_of(item: Item, ending: str) -> str:
    """Names a row of the sheet, however the rows are sorted and the text is saved."""
    text = json.dumps([item.id, item.context, ending])
    # The letter in front keeps a spreadsheet from taking it for a number or a date.
    return "r" + hashlib.sha256(text.encode()).hexdigest()[:14]


def sheet_lines(items: Sequence[Item], chance: random.Random) -> Iterator[str]:
    table: list[Sequence[object]] = [("code", "question", "context", "ending", "rating")]
    for number, item in enumerate(chance.sample(items, len(items)), 1):
        endings = [item.ending, *item.wrong]
        chance.shuffle(endings)
        table += [(code_of(item, one), number, item.context, one, "") for one in endings]
    return csv_lines(table)


def read_sheet(path: Path, codes: set[str], notify: Notify) -> Ratings:
    ratings: Ratings = {}

    def parse(fields: dict[str, Any]) -> None:
        if "rating" not in fields:
            raise ValueError("it has no `rating` column. Keep the sheet's headings as they were.")
        code, said = (str(fields.get(name) or "").strip() for name in ("code", "rating"))
        if not said:
            return
        rating = _SPELLINGS.get(unicodedata.normalize("NFKC", said).upper().rstrip("."))
        if rating is None:
            raise ValueError(
                f"the rating {shown(said)} should be best, likely, unlikely or gibberish."
            )
        if code.lower() not in codes:
            raise ValueError(
                f"no ending here has the code {shown(code)}. Is the sheet of another folder, "
                "or from before the last rounds?"
            )
        if ratings.setdefault(code.lower(), rating) is not rating:
            raise ValueError(f"{code} has two ratings. Give each rater a sheet of their own.")

    read_rows(path, ("code",), parse, notify)
    if not ratings:
        raise InputError(f"{path} has no ratings. Was it saved after they were entered?")
    return ratings
