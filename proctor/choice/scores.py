"""Scores multiple-choice predictions. With no sandbox and no queue, the run is born complete."""

import json
import math
import operator
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.choice.answers import stored_questions
from proctor.choice.predictions import Prediction, best, read_predictions
from proctor.errors import InputError
from proctor.files.source import Source, plain
from proctor.model import Status
from proctor.model.options import RunOptions
from proctor.model.report import Metric, SampleCounts, Slice, TaskCounts
from proctor.samples.fields import Named
from proctor.scoring.estimates import accuracy
from proctor.store import lifecycle
from proctor.store.database import Database
from proctor.store.lifecycle import RequestKey
from proctor.store.stored_runs import Plan, Run
from proctor.version import __version__
from proctor.wording import counted

_FOR_CODE_ONLY = ("k", "timeout", "memory", "judge", "extract")
# Language models lose about half a nat or more on each character of English. A mean per token,
# spread over a whole sentence, comes to a tenth of that.
_LEAST_LOSS_PER_CHARACTER = 0.2
_FEWEST_ROWS_TO_TELL, _SHORTEST_SENTENCE = 10, 20
# Of the rows. Fewer may be a model's slips, or labels that were corrected.
_TOO_MANY_FOR_SLIPS = 0.1
_MOST_TOTAL_PROBABILITY = 1.02  # They may have been rounded.


class Scored:
    """As `Intake`, for predictions."""

    def __init__(self, sources: Sequence[Source], key: ChoiceSet, options: RunOptions) -> None:
        if given := options.model_dump(exclude_defaults=True).keys() & set(_FOR_CODE_ONLY):
            raise InputError(
                f"The option {min(given)} is for code, and {key.name} is multiple choice."
            )
        warnings: list[str] = []
        named = Named(options.field, options.id_field)
        self._predictions = read_predictions(sources, key, named, warnings)
        self._key = key
        expected, count = options.expect_samples, len(self._predictions)
        if expected and (expected, count) != (1, len(key.questions)):
            raise InputError(
                f"Each of the {len(key.questions):,} rows should have {expected}, "
                f"but there are {count:,} in all. Is a shard missing?"
            )
        _refuse_if_misread(self._predictions, key)
        if doubt := _why_not_sums(self._predictions, key):
            warnings.append(doubt)
        self._chosen = _chosen_by_metric(self._predictions, key, only_acc=bool(doubt))
        labels = [key.questions[one.row].label for one in self._predictions]
        self._right = {
            name: bytes(map(operator.eq, chosen, labels)) for name, chosen in self._chosen.items()
        }
        self.plan = Plan(
            kind="choice",
            benchmark=key.name,
            benchmark_sha256=key.sha256,
            proctor_version=__version__,
            options=options,
            tasks_attempted=count,
            tasks_total=len(key.questions),
            private=key.private,
            warnings=[*warnings, *_warnings(self._predictions, key, sum(self._right["acc"]))],
        )

    def close(self) -> None:
        pass

    def store(
        self,
        db: Database,
        team: int,
        *,
        embedded: bool = False,
        request: RequestKey | None = None,
        slots: int = 0,
    ) -> Run:
        predictions, questions = self._predictions, self._key.questions
        passed = sum(self._right["acc"])
        statuses: dict[str, int] = {
            Status.PASSED: passed,
            Status.WRONG_ANSWER: len(predictions) - passed,
        }
        members = defaultdict(list)
        for position, prediction in enumerate(predictions):
            for name in questions[prediction.row].slices:
                members[name].append(position)
        sizes = Counter(name for question in questions for name in question.slices)
        chance = sum(1 / len(questions[one.row].chars) for one in predictions) / len(predictions)
        summary = {
            "metrics": self._slice(range(len(predictions)), len(questions))["metrics"],
            "slices": {name: self._slice(members[name], sizes[name]) for name in sorted(members)},
            "baselines": {"chance": chance}
            | ({"human": self._key.human} if self._key.human else {}),
            "unreadable": _unreadable(predictions, self._key),
        }
        rows = {
            "row": [one.row for one in predictions],
            "choice": [one.choice for one in predictions],
            "fields": [one.fields for one in predictions],
            "right": {name: list(right) for name, right in self._right.items()},
        }
        content = json.dumps(rows, default=plain, check_circular=False)
        asked = stored_questions(predictions, self._key, self._chosen)
        return lifecycle.record_choices(
            db, team, self.plan, statuses, summary, content, asked, request, embedded=embedded
        )

    def _slice(self, positions: Sequence[int], size: int) -> dict[str, Any]:
        count = len(positions)
        passed = {
            name: sum(map(right.__getitem__, positions)) for name, right in self._right.items()
        }
        metrics = {}
        for name, right in passed.items():
            value, stderr, ci95 = accuracy(right, count)
            metrics[name] = Metric(value=value, stderr=stderr, ci95=ci95)
        samples = SampleCounts(total=count, graded=count, passed=passed["acc"])
        tasks = TaskCounts(attempted=count, total=size)
        return Slice(samples=samples, tasks=tasks, metrics=metrics).model_dump()


def _chosen_by_metric(
    predictions: list[Prediction], key: ChoiceSet, *, only_acc: bool
) -> dict[str, list[int | None]]:
    """A metric is there only if every row has what it needs."""
    questions = [key.questions[one.row] for one in predictions]
    chosen = {"acc": [one.choice for one in predictions]}
    if only_acc or not all(one.loglikelihoods for one in predictions):
        return chosen
    lengths: dict[str, list[Any]] = {
        "acc_norm": [question.chars for question in questions],
        "acc_bytes": [question.bytes for question in questions],
        "acc_tokens": [one.token_counts for one in predictions],
    }
    for name, divisors in lengths.items():
        if all(divisors):
            chosen[name] = [
                _best_per_length(one.loglikelihoods or [], sizes)
                for one, sizes in zip(predictions, divisors, strict=True)
            ]
    return chosen


def _best_per_length(scores: list[float], sizes: list[float]) -> int:
    return best(
        [score / size if size else -math.inf for score, size in zip(scores, sizes, strict=True)]
    )


def _unreadable(predictions: list[Prediction], key: ChoiceSet) -> int:
    return sum(
        one.choice is None or not 0 <= one.choice < len(key.questions[one.row].chars)
        for one in predictions
    )


def _look_like_means(predictions: list[Prediction], key: ChoiceSet) -> bool:
    losses = []
    for one in predictions:
        chars = key.questions[one.row].chars
        if one.loglikelihoods and statistics.fmean(chars) >= _SHORTEST_SENTENCE:
            losses.append(-sum(one.loglikelihoods) / sum(chars))
    if len(losses) < _FEWEST_ROWS_TO_TELL:
        return False
    return 0 < statistics.median(losses) < _LEAST_LOSS_PER_CHARACTER


def _are_positive(scored: list[list[float]]) -> bool:
    return all(min(scores) >= 0 for scores in scored) and any(map(any, scored))


def _numbered_from_1(predictions: list[Prediction], key: ChoiceSet) -> int:
    """If no choice is 0, how many are one past the last ending."""
    if any(one.choice == 0 for one in predictions):
        return 0
    return sum(one.choice == len(key.questions[one.row].chars) for one in predictions)


def _other_labels(predictions: list[Prediction], key: ChoiceSet) -> int:
    return sum(one.logged_label not in (None, key.questions[one.row].label) for one in predictions)


def _refuse_if_misread(predictions: list[Prediction], key: ChoiceSet) -> None:
    """These mistakes would give a score that looks real, and is not the model's."""
    scored = [one.loglikelihoods for one in predictions if one.loglikelihoods]
    if _are_positive(scored) and max(map(sum, scored)) > _MOST_TOTAL_PROBABILITY:
        raise InputError(
            "The scores are all positive, which no log-likelihood is. If they are losses, where "
            "lower is better, negate them. Otherwise give each row's `choice` in their place."
        )
    slips = max(1, _TOO_MANY_FOR_SLIPS * len(predictions))
    if _numbered_from_1(predictions, key) > slips:
        raise InputError("The choices are numbered from 1, and endings from 0. Subtract 1.")
    # In a user's own task, lm-eval's target may be an ending's text that looks like a label.
    if not key.private and (differing := _other_labels(predictions, key)) > slips:
        raise InputError(
            f"The log's own labels disagree with the key in {counted(differing, 'row')}. "
            f"It must be of {key.name}'s validation split, with its rows in their published order."
        )


def _why_not_sums(predictions: list[Prediction], key: ChoiceSet) -> str | None:
    """Only an ending's total log-likelihood may be divided by its length."""
    if _are_positive([one.loglikelihoods for one in predictions if one.loglikelihoods]):
        return "The scores are probabilities, not log-likelihoods, so only acc is given."
    if _look_like_means(predictions, key):
        return (
            "The log-likelihoods are too close to 0 for sums over whole endings, and look like "
            "means per token. Then acc is really acc_tokens. acc_norm would divide by length a "
            "second time, and is left out. Give each ending's sum."
        )
    return None


def _warnings(predictions: list[Prediction], key: ChoiceSet, passed: int) -> Iterator[str]:
    count, total = len(predictions), len(key.questions)
    if count < total:
        yield (
            f"These are {count:,} of the {total:,} rows, so the score is of a subset and is not "
            "comparable with published ones. "
            f"With the missing rows as wrong, acc is {passed / total:.4f}."
        )
    if unreadable := _unreadable(predictions, key):
        yield f"{counted(unreadable, 'answer')} could not be read, and counted as wrong."

    scored = [one.loglikelihoods for one in predictions if one.loglikelihoods]
    if 0 < len(scored) < count:
        yield f"Only {len(scored):,} of {count:,} rows have log-likelihoods, so only acc is given."
    if 0 < (with_tokens := sum(bool(one.token_counts) for one in predictions)) < count:
        yield f"Only {with_tokens:,} of {count:,} rows have token counts; acc_tokens needs all."

    chosen = Counter(one.choice for one in predictions)
    if _numbered_from_1(predictions, key):
        yield "The choices look numbered from 1, and were scored as numbered from 0. Subtract 1."
    labels = Counter(key.questions[one.row].label for one in predictions)
    for choice, times in chosen.most_common(1):
        # Both a large excess, and far more than luck would give.
        if choice is not None and times - labels[choice] > max(0.15 * count, 2 * math.sqrt(count)):
            yield (
                f"Position {choice} was chosen far too often, in {times / count:.0%} of the rows. "
                "Are the scores tied or constant, or does the prompt favour one answer?"
            )
    if differing := _other_labels(predictions, key):
        yield (
            f"The log's own labels disagree with the key in {counted(differing, 'row')}. "
            "Is it of another split or task, or were its rows shuffled? The key's labels were used."
        )
