"""Tells which benchmark a file is of, when the user has named none."""

import re
from typing import NamedTuple

from proctor.benchmarks.benchmark import loose
from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.entry import Clues, Entry
from proctor.benchmarks.selection import Selection
from proctor.errors import shown

# Most files are of this one, and `samples/other_tasks.py` notices those that are not.
_USUAL = "humaneval"


class Inferred(NamedTuple):
    selection: Selection
    message: str  # Which was taken, and how to ask for another that the ids fit.
    is_doubtful: bool  # Enough for the report to carry the message.


def infer(clues: Clues) -> Inferred:
    """Raises ValueError where the row does not tell."""
    entry = _entry_for(clues)
    spelling = loose(clues.task_id[:200])
    rivals = next(
        (names for start, names in entry.rivals.items() if spelling.startswith(start)), ()
    )
    message = f"The task ids were taken for those of {entry.name}."
    if rivals:
        message += f" They also fit {' and '.join(rivals)}: name one with --benchmark."
    is_doubtful = bool(rivals) and entry.name != _USUAL
    if entry.name == _USUAL and _is_of_evalplus(clues):
        is_doubtful = True
        message = (
            "This file is in EvalPlus's format, and was graded on humaneval's original tests "
            "alone. For the score on HumanEval+, add --benchmark humaneval-plus."
        )
    return Inferred(Selection(entry), message, is_doubtful)


def _is_of_evalplus(clues: Clues) -> bool:
    """Its results; or its samples, from a file or a folder."""
    names = set(clues.fields) - {"taskid", "file", "identifier", "completionid"}
    return names == {"solution"} or not names.isdisjoint(("basestatus", "plusstatus"))


def _entry_for(clues: Clues) -> Entry:
    task_id = clues.task_id
    if claimant := next((one for one in CATALOGUE.values() if one.claims(clues)), None):
        return claimant
    # HumanEval-X writes Python/3 for HumanEval/3. HumanEval-XL writes python/0 for the same task.
    if task_id.startswith("python/"):
        raise ValueError(
            f"{shown(task_id)} could be a task of humaneval or of humaneval-xl:python:LANGUAGE "
            "(English, Chinese, ...), which number them differently. Say which, with --benchmark."
        )
    if {"questionid", "codelist"} <= clues.fields.keys():
        raise ValueError(
            "this is a file of LiveCodeBench, whose releases have different tasks. Name one, as "
            "in --benchmark livecodebench:release_v6, and any window with --since and --until."
        )
    spelling = loose(task_id[:200])
    if spelling.isdecimal():
        for entry in CATALOGUE.values():
            is_named = entry.chosen_from and clues.fields.get("benchmark") == entry.name
            if is_named or entry.shown_by(clues):
                return entry
    for entry in CATALOGUE.values():
        if (
            entry.ids
            and re.match(entry.ids, spelling)
            and re.match(entry.spelled, task_id.lstrip())
        ):
            return entry
    raise ValueError(
        f"no known benchmark has a task {shown(task_id)}. "
        "Name one with --benchmark, or give your own tasks with --problems."
    )
