"""A multiple-choice run, question by question: what was asked, chosen and right."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.choice.predictions import Prediction
from proctor.choice.question_text import QuestionText
from proctor.errors import NotFound, shown
from proctor.model import Status
from proctor.store import stored_runs
from proctor.store.database import Database
from proctor.store.stored_runs import Run


class Answer(NamedTuple):
    """By one metric. A run of version 0.2.0 or earlier has only the first three, for `acc`."""

    row: int
    is_right: bool
    chosen: int | None
    right: int | None = None
    slices: Sequence[str] = ()
    text: QuestionText = QuestionText()

    def ending(self, number: int | None) -> str | None:
        endings = self.text.endings or []
        return endings[number] if number is not None and 0 <= number < len(endings) else None

    def row_fields(self, *, reveal: bool) -> dict[str, Any]:
        """A slice's score could tell the labels of its few rows, so those are secret too."""
        fields: dict[str, Any] = {}
        if self.text.context or self.text.endings:
            fields = {"context": self.text.context, "chosen_ending": self.ending(self.chosen)}
        if reveal and self.right is not None:
            fields |= {"right_ending": self.ending(self.right)} if fields else {}
            fields |= {"right_choice": self.right, "slices": list(self.slices)}
        return fields


def stored_questions(
    predictions: Sequence[Prediction], key: ChoiceSet, chosen: Mapping[str, Sequence[int | None]]
) -> str:
    """With them the run can be read after its set has been removed or replaced."""
    questions = [key.questions[one.row] for one in predictions]
    return json.dumps(
        {
            "chosen": chosen,
            "label": [one.label for one in questions],
            "slices": [one.slices for one in questions],
            "text": [one.text for one in predictions],
        },
        check_circular=False,
    )


def answers_of(db: Database, run: Run, metric: str) -> list[Answer]:
    """In input order. They tell the labels, even of a private set."""
    return _answers(db, run, json.loads(stored_runs.details_of(db, run.id)), metric)


def _answers(db: Database, run: Run, stored: dict[str, Any], metric: str) -> list[Answer]:
    if metric not in stored["right"]:
        raise NotFound(f"The run has no {shown(metric)}. It has {', '.join(stored['right'])}.")
    rows, are_right = stored["row"], map(bool, stored["right"][metric])
    if (questions := stored_runs.questions_of(db, run.id)) is None:
        chosen = stored["choice"] if metric == "acc" else [None] * len(rows)
        return list(map(Answer, rows, are_right, chosen))
    asked = json.loads(questions)
    chosen, texts = asked["chosen"][metric], (QuestionText(*one or ()) for one in asked["text"])
    return list(map(Answer, rows, are_right, chosen, asked["label"], asked["slices"], texts))


def result_rows(db: Database, run: Run, *, reveal: bool) -> Iterator[dict[str, Any]]:
    """Only if asked to `reveal` it does a row say whether it was right: that tells its label."""
    stored = json.loads(stored_runs.details_of(db, run.id))
    for n, answer in enumerate(_answers(db, run, stored, "acc")):
        choice, own = answer.chosen, stored["fields"][n]
        result = {"row": answer.row, "choice": choice} | own | {"chosen": choice}
        result |= answer.row_fields(reveal=reveal)
        result |= {"context": own["context"]} if "context" in own else {}  # Ours may be cut.
        if not reveal:
            yield result | {"passed": None, "detail": "The labels of this set are private."}
            continue
        right = {name: bool(values[n]) for name, values in stored["right"].items()}
        detail = "" if answer.is_right else "It is not the right ending."
        yield (
            result
            | right
            | {
                "passed": answer.is_right,
                "result": "passed" if answer.is_right else f"failed: {detail}",
                "status": (Status.PASSED if answer.is_right else Status.WRONG_ANSWER).value,
                "detail": "The answer cannot be read." if choice is None else detail,
                "seconds": 0.0,
            }
        )
