"""People's ratings: the sheet that they fill in, how far they agree, and the set that results.

The sheet has a row for each ending, with nothing to show which is real.
"""

import hashlib
import json
import random
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from proctor.choice.adversarial.card import card
from proctor.choice.adversarial.folder import CARD, SET, Folder, Item
from proctor.choice.adversarial.questions import Notify, read_rows
from proctor.choice.adversarial.rounds import WRONG_ENDINGS
from proctor.errors import InputError, shown
from proctor.model.exports import csv_lines, row_lines
from proctor.wording import counted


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


class Agreement(BaseModel):
    endings: int  # Those that two raters or more have rated.
    share: float  # Of pairs of ratings that are the same.
    # Krippendorff's: 1 is full agreement, 0 is chance's. It has no value if all ratings are alike.
    alpha: float | None


def agreement_on(ratings_by_ending: Iterable[Sequence[Hashable]]) -> Agreement | None:
    shared = [ratings for ratings in ratings_by_ending if len(ratings) > 1]
    if not shared:
        return None
    everything = [rating for ratings in shared for rating in ratings]
    observed = sum(len(one) * _share_of_like_pairs(one) for one in shared) / len(everything)
    expected = _share_of_like_pairs(everything)
    alpha = None if expected == 1 else (observed - expected) / (1 - expected)
    return Agreement(endings=len(shared), share=observed, alpha=alpha)


def _share_of_like_pairs(ratings: Sequence[Hashable]) -> float:
    like_pairs = sum(count * (count - 1) for count in Counter(ratings).values())
    return like_pairs / (len(ratings) * (len(ratings) - 1))


class Finished(BaseModel):
    sheets: int
    kept: int
    unchecked: int  # Of those kept: the ones with an ending that nobody rated.
    replaced: int  # Wrong endings.
    dropped_real_not_preferred: int
    dropped_too_few_wrong: int
    agreement: Agreement | None

    def in_words(self) -> list[str]:
        lines = [
            f"By the ratings in {counted(self.sheets, 'sheet')}, the set has "
            f"{counted(self.kept, 'question')}, with {counted(self.replaced, 'wrong ending')} "
            "replaced.",
            f"Dropped: {self.dropped_real_not_preferred:,} whose real ending was not preferred, "
            f"and {self.dropped_too_few_wrong:,} with too few wrong endings left.",
        ]
        if self.unchecked:
            lines.append(
                f"Not fully rated, and so still marked as unchecked: {self.unchecked:,} of them."
            )
        if not (found := self.agreement):
            return [*lines, "No ending was rated twice, so the raters' agreement is unknown."]
        alpha = "has no value" if found.alpha is None else f"is {found.alpha:.2f}"
        return [
            *lines,
            f"Raters agree {found.share:.1%} of the time, on {counted(found.endings, 'ending')}. "
            f"Krippendorff's alpha {alpha}.",
        ]


def finish_set(path: Path, sheet_paths: Sequence[Path], notify: Notify) -> Finished:
    """Rewrites the set. Each call starts again from what `filter` left."""
    folder = Folder(path)
    state = folder.read_state()
    if not (state and state.after):
        raise InputError(f"{path} has no set yet. Run `proctor adversarial filter` to its end.")
    codes = [code_of(item, one) for item in state.items for one in (item.ending, *item.wrong)]
    sheets = [read_sheet(one, set(codes), notify) for one in sheet_paths]
    for one, other in combinations(sheet_paths, 2):
        if one.samefile(other):
            raise InputError(f"{one} is given twice, which would count its rater twice.")

    rows, counts = [], Counter[str]()
    for item in state.items:
        is_preferred = _is_real_ending_preferred(item, sheets)
        verdicts = {one: _is_plainly_wrong(code_of(item, one), sheets) for one in item.wrong}
        accepted = [one for one in item.wrong if verdicts[one]]
        unrated = [one for one in item.wrong if verdicts[one] is None]
        wrong = [*accepted, *unrated][:WRONG_ENDINGS]
        if is_preferred is False:
            counts["not preferred"] += 1
        elif len(wrong) < WRONG_ENDINGS:
            counts["too few"] += 1
        else:
            counts["replaced"] += len(set(wrong) - set(item.wrong[:WRONG_ENDINGS]))
            is_checked = bool(is_preferred) and len(accepted) >= WRONG_ENDINGS
            rows.append(item.as_row(wrong, checked=is_checked))
    if not rows:
        raise InputError(
            f"These ratings would drop every question: {counts['not preferred']:,} whose real "
            f"ending is not preferred, and {counts['too few']:,} with fewer than {WRONG_ENDINGS} "
            "unlikely endings. The set is unchanged."
        )

    finished = Finished(
        sheets=len(sheets),
        kept=len(rows),
        unchecked=sum(not row["checked"] for row in rows),
        replaced=counts["replaced"],
        dropped_real_not_preferred=counts["not preferred"],
        dropped_too_few_wrong=counts["too few"],
        # Not every rater marks a best ending, so here that counts as likely.
        agreement=agreement_on(
            [min(sheet[code], Rating.LIKELY) for sheet in sheets if code in sheet] for code in codes
        ),
    )
    folder.write(SET, "".join(row_lines(rows, as_csv=False)))
    folder.write(CARD, card(state, "\n".join(finished.in_words())))
    return finished


def _majority(votes: list[bool]) -> bool | None:
    """A tie counts against. None if nobody voted."""
    return 2 * sum(votes) > len(votes) if votes else None


def _is_plainly_wrong(code: str, sheets: list[Ratings]) -> bool | None:
    return _majority([sheet[code] is Rating.UNLIKELY for sheet in sheets if code in sheet])


def _is_real_ending_preferred(item: Item, sheets: list[Ratings]) -> bool | None:
    """A rater prefers it who finds it at least likely, and rates no other ending higher."""
    real, others = code_of(item, item.ending), [code_of(item, one) for one in item.wrong]
    votes = []
    for sheet in sheets:
        rivals = [sheet[code] for code in others if code in sheet]
        if real in sheet:
            votes.append(sheet[real] >= max([Rating.LIKELY, *rivals]))
        elif Rating.BEST in rivals:
            votes.append(False)
    return _majority(votes)
