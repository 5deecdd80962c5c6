"""What learns to tell real endings from wrong ones, and how well it does so."""

import random
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from proctor.choice.adversarial.questions import Question, Scorer
from proctor.errors import from_extra
from proctor.scoring.estimates import accuracy

NGRAMS = "ngrams"
FOLDS = 5  # So a discriminator learns on 80% of the questions, and is tested on the other 20%.


class Discriminator(Protocol):
    is_slow: bool  # Then a measurement tests only one fold, since each costs a training.

    def train(self, questions: Sequence[Question], seed: int) -> Scorer:
        """From scratch, with nothing kept from an earlier call."""


class Training(NamedTuple):
    """Which discriminator. The rest is for an encoder."""

    name: str = NGRAMS
    epochs: int = 3
    learning_rate: float = 2e-5

    def load(self) -> Discriminator:
        if self.name == NGRAMS:
            with from_extra("adversarial"):
                from proctor.choice.adversarial.ngrams import Ngrams
            return Ngrams()
        with from_extra("transformers"):
            from proctor.choice.adversarial.encoder import Encoder
        return Encoder(self.name, self.epochs, self.learning_rate)

    def as_recorded(self) -> dict[str, object]:
        if self.name == NGRAMS:
            return {"discriminator": NGRAMS}
        return {
            "discriminator": self.name,
            "epochs": self.epochs,
            "learning_rate": self.learning_rate,
        }


class Attempt(NamedTuple):
    """At one question."""

    is_right: bool
    chance: float


def attempt(question: Question, scores: Sequence[float], chance: random.Random) -> Attempt:
    """A tie is settled by lot, so that the label's position plays no part."""
    highest = max(scores)
    chosen = chance.choice([n for n, score in enumerate(scores) if score == highest])
    return Attempt(chosen == question.label, 1 / len(scores))


def split_into_folds(questions: Sequence[Question], chance: random.Random) -> list[list[int]]:
    """Positions. Copies of a question stay in one fold, or it would be learnt by heart."""
    copies: dict[tuple[str, str], list[int]] = {}
    for position, one in enumerate(questions):
        copies.setdefault((one.context, one.endings[one.label]), []).append(position)
    groups = chance.sample(list(copies.values()), len(copies))
    return [[position for group in groups[n::FOLDS] for position in group] for n in range(FOLDS)]


def held_out_attempts(
    discriminator: Discriminator,
    questions: Sequence[Question],
    chance: random.Random,
    shown: Callable[[Question], Question] = lambda question: question,
) -> list[Attempt]:
    """Cross-validation. The discriminator sees each question as `shown` makes it."""
    folds = [[shown(questions[n]) for n in fold] for fold in split_into_folds(questions, chance)]
    attempts = []
    for held_out in folds[:1] if discriminator.is_slow else folds:
        rest = [question for fold in folds if fold is not held_out for question in fold]
        scores = discriminator.train(rest, chance.getrandbits(31))(held_out)
        attempts += [attempt(*pair, chance) for pair in zip(held_out, scores, strict=True)]
    return attempts


class Figure(BaseModel):
    """An accuracy, beside what chance would give."""

    accuracy: float
    ci95: tuple[float, float]
    chance: float
    questions: int

    @classmethod
    def of(cls, attempts: Sequence[Attempt]) -> "Figure":
        share, _, ci95 = accuracy(sum(one.is_right for one in attempts), len(attempts))
        chance = statistics.fmean(one.chance for one in attempts)
        return cls(accuracy=share, ci95=ci95, chance=chance, questions=len(attempts))

    def in_words(self) -> str:
        return "{:.1%} (95% interval {:.1%} to {:.1%})".format(self.accuracy, *self.ci95)
