"""One round of Adversarial Filtering, as in the authors' code."""

import math
import random
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from proctor.choice.adversarial.discriminator import Discriminator, attempt, split_into_folds
from proctor.choice.adversarial.questions import Context, Question

FEWEST_CANDIDATES = 15
WRONG_ENDINGS = 3
ASSIGNED = WRONG_ENDINGS + 2  # The spares replace those that raters reject.
# At these two-way accuracies a round swaps less, so that the set does not fall below chance.
_SWAP_ONE_AT, _SWAP_NONE_AT = 0.575, 0.525

Assignment = list[list[int]]  # For each context, the positions of its assigned candidates.


class Round(NamedTuple):
    accuracy: float  # On the held-out contexts before any swap, among four endings.
    two_way_accuracy: float  # The real ending against one assigned ending.
    swapped: int


def first_assignment(contexts: Sequence[Context], chance: random.Random) -> Assignment:
    return [chance.sample(range(len(one.candidates)), ASSIGNED) for one in contexts]


def question_of(context: Context, wrong: Sequence[int]) -> Question:
    return Question(context.text, [context.ending, *(context.candidates[n] for n in wrong)], 0)


def play_round(
    contexts: Sequence[Context],
    assignment: Assignment,
    discriminator: Discriminator,
    chance: random.Random,
) -> Round:
    """Changes `assignment`, and only for contexts that the discriminator has not seen."""
    questions = [
        question_of(context, chance.sample(assigned, WRONG_ENDINGS))
        for context, assigned in zip(contexts, assignment, strict=True)
    ]
    held_out, *rest = split_into_folds(questions, chance)
    training = [questions[n] for fold in rest for n in fold]
    score = discriminator.train(training, chance.getrandbits(31))
    scores = score([question_of(contexts[n], range(len(contexts[n].candidates))) for n in held_out])

    attempts, wins = [], []
    for n, (real, *candidates) in zip(held_out, scores, strict=True):
        assigned = [candidates[position] for position in assignment[n]]
        attempts.append(attempt(questions[n], [real, *assigned[:WRONG_ENDINGS]], chance))
        wins += [0.5 if one == real else float(one < real) for one in assigned]
    two_way = statistics.fmean(wins)
    swaps = 2 if two_way > _SWAP_ONE_AT else 1 if two_way > _SWAP_NONE_AT else 0
    swapped = 0
    for n, (real, *candidates) in zip(held_out, scores, strict=True):
        swapped += _swap(assignment[n], real, candidates, swaps, chance)
        swapped += _replace_outlier(assignment[n], real, candidates, chance)
    return Round(statistics.fmean(one.is_right for one in attempts), two_way, swapped)


def _swap(
    assigned: list[int], real: float, scores: list[float], most: int, chance: random.Random
) -> int:
    """Easy endings score below the real one, and adversarial ones above it."""
    easy = {n: -scores[n] for n in assigned if scores[n] < real}
    adversarial = {n: one for n, one in enumerate(scores) if one > real and n not in assigned}
    swaps = min(most, len(easy), len(adversarial))
    for _ in range(swaps):
        assigned[assigned.index(_draw(easy, chance))] = _draw(adversarial, chance)
    return swaps


def _replace_outlier(
    assigned: list[int], real: float, scores: list[float], chance: random.Random
) -> bool:
    """Swaps the ending that scores farthest from the real one for a nearer one on the same side.

    This step is ours. Without it, swapping stops while some endings still have a glaring tell,
    because others that fool the discriminator make up for them in its accuracy.
    """
    outlier = max(assigned, key=lambda n: abs(scores[n] - real))
    low, high = sorted((scores[outlier], real))
    nearer = {
        n: -abs(one - real)
        for n, one in enumerate(scores)
        if low < one < high and n not in assigned
    }
    if nearer:
        assigned[assigned.index(outlier)] = _draw(nearer, chance)
    return bool(nearer)


def _draw(scores: dict[int, float], chance: random.Random) -> int:
    """By their softmax, without replacement."""
    highest = max(scores.values())
    (drawn,) = chance.choices(list(scores), [math.exp(one - highest) for one in scores.values()])
    del scores[drawn]
    return drawn
