"""Tests a multiple-choice set for shortcuts: ways to beat chance without understanding it."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from proctor.choice.adversarial.discriminator import (
    Attempt,
    Figure,
    Training,
    attempt,
    held_out_attempts,
)
from proctor.choice.adversarial.questions import Question
from proctor.errors import InputError, from_extra
from proctor.scoring.paired import ALPHA, holm

with from_extra("adversarial"):
    from scipy.stats import binom

    from proctor.choice.adversarial.ngrams import ngrams_of, tokens_of

GIVEAWAYS = "giveaway n-grams"
_FEWEST_QUESTIONS = 10
_RAREST_NGRAM, _MOST_NGRAMS_NAMED = 5, 20


class Check(Figure):
    name: str
    p_value: float  # One-sided, and corrected for the number of checks.
    shortcut: bool


class Giveaway(BaseModel):
    ngram: str
    marks: str  # The "right" ending, or a "wrong" one.
    questions: int  # In which some endings have it, and others do not.
    in_right: int  # Of those, the ones whose right ending has it.
    expected: float  # The same, by chance.
    p_value: float  # Two-sided, and corrected for the number of n-grams.


class Audit(BaseModel):
    questions: int
    discriminator: str
    with_context: Figure  # Not a shortcut: it is how the set is meant to be answered.
    checks: list[Check]
    ngrams: list[Giveaway]
    shortcuts: list[str]


def audit(
    questions: Sequence[Question], training: Training, seed: int, on_step: Callable[[str], None]
) -> Audit:
    if len({(one.context, one.endings[one.label]) for one in questions}) < _FEWEST_QUESTIONS:
        raise InputError(f"An audit needs at least {_FEWEST_QUESTIONS} different questions.")
    discriminator, chance = training.load(), random.Random(f"{seed} audit")

    def learnt(name: str, shown: Callable[[Question], Question]) -> list[Attempt]:
        on_step(name)
        return held_out_attempts(discriminator, questions, chance, shown)

    def by_length(sign: int) -> list[Attempt]:
        return [
            attempt(one, [sign * len(text) for text in one.endings], chance) for one in questions
        ]

    def shuffled(question: Question) -> Question:
        words = [ending.split() for ending in question.endings]
        endings = [" ".join(chance.sample(one, len(one))) for one in words]
        return Question("", endings, question.label)

    with_context = Figure.of(learnt("context and endings", lambda one: one))
    position, at_position, p_of_position = _likeliest_position(questions)
    attempts = {
        "endings alone": learnt("endings alone", lambda one: one._replace(context="")),
        "shuffled words": learnt("shuffled words", shuffled),
        "longest ending": by_length(1),
        "shortest ending": by_length(-1),
    }
    p_values = [*map(_p_of_beating_chance, attempts.values()), p_of_position]
    attempts[f"position {position}"] = at_position
    # The search for n-grams is one more check, and takes its share of the false alarms.
    share_of_checks = len(attempts) / (len(attempts) + 1)
    corrected = [min(1.0, p / share_of_checks) for p in holm(p_values)]
    checks = [
        Check(name=name, p_value=p, shortcut=p < ALPHA, **Figure.of(attempts[name]).model_dump())
        for name, p in zip(attempts, corrected, strict=True)
    ]
    ngrams = _giveaways(questions, len(checks) + 1)
    shortcuts = [check.name for check in checks if check.shortcut]
    return Audit(
        questions=len(questions),
        discriminator=training.name,
        with_context=with_context,
        checks=checks,
        ngrams=ngrams,
        shortcuts=[*shortcuts, GIVEAWAYS] if ngrams else shortcuts,
    )


def _p_of_beating_chance(attempts: Sequence[Attempt]) -> float:
    """Where chance differs between questions, a binomial at its mean errs on the safe side."""
    right, expected = map(sum, zip(*attempts, strict=True))
    return float(binom.sf(right - 1, len(attempts), expected / len(attempts)))


def _likeliest_position(questions: Sequence[Question]) -> tuple[int, list[Attempt], float]:
    """Its p-value allows for its being the best of all positions."""
    labels = Counter(question.label for question in questions)
    by_position = {
        position: [
            Attempt(one.label == position, 1 / len(one.endings))
            for one in questions
            if position < len(one.endings)
        ]
        for position in sorted(labels)
    }
    p_values = {position: _p_of_beating_chance(one) for position, one in by_position.items()}
    best = min(p_values, key=p_values.__getitem__)
    positions = max(len(question.endings) for question in questions)
    return best, by_position[best], min(1.0, p_values[best] * positions)


@dataclass(slots=True)
class _Sightings:
    questions: int = 0
    in_right: int = 0
    expected: float = 0


def _giveaways(questions: Sequence[Question], checks: int) -> list[Giveaway]:
    """The surest first. A pair of words is left out where one of its words is named."""
    seen: defaultdict[str, _Sightings] = defaultdict(_Sightings)
    for question in questions:
        by_ending = [set(ngrams_of(tokens_of(ending))) for ending in question.endings]
        for ngram, endings in Counter(one for ngrams in by_ending for one in ngrams).items():
            if endings < len(by_ending):
                seen[ngram].questions += 1
                seen[ngram].in_right += ngram in by_ending[question.label]
                seen[ngram].expected += endings / len(by_ending)
    tested = {ngram: one for ngram, one in seen.items() if one.questions >= _RAREST_NGRAM}
    counts = [one.in_right for one in tested.values()]
    sizes = [one.questions for one in tested.values()]
    shares = [one.expected / one.questions for one in tested.values()]
    at_most = binom.cdf(counts, sizes, shares)
    at_least = binom.sf([count - 1 for count in counts], sizes, shares)
    found = {
        ngram: Giveaway(
            ngram=ngram,
            marks="right" if high < low else "wrong",
            questions=one.questions,
            in_right=one.in_right,
            expected=round(one.expected, 1),
            p_value=p,
        )
        for (ngram, one), low, high in zip(tested.items(), at_most, at_least, strict=True)
        if (p := 2 * min(low, high) * len(tested) * checks) < ALPHA
    }
    ranked = sorted(found.values(), key=lambda one: (one.p_value, -one.questions, one.ngram))
    named = [one for one in ranked if not _is_explained_by_a_word(one, found)]
    return named[:_MOST_NGRAMS_NAMED]


def _is_explained_by_a_word(pair: Giveaway, found: dict[str, Giveaway]) -> bool:
    words = [found[word] for word in pair.ngram.split() if word != pair.ngram and word in found]
    return any(word.marks == pair.marks for word in words)
