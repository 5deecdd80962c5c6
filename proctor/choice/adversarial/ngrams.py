"""A discriminator of style: logistic regression on an ending's words, pairs of words and length."""

import math
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from proctor.choice.adversarial.questions import Question, Scorer

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_TOKEN = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+|\S")
_LENGTH, _FROM_CONTEXT = "<log of length>", "<log of words from the context>"


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def ngrams_of(tokens: list[str]) -> list[str]:
    return [*tokens, *map(" ".join, pairwise(["<start>", *tokens, "<end>"]))]


class Ngrams:
    is_slow = False

    def train(self, questions: Sequence[Question], seed: int) -> Scorer:
        """Learns from the differences between each real ending and each of its wrong ones."""
        vectorizer = DictVectorizer()
        endings = vectorizer.fit_transform(_features(questions))
        real: list[int] = []
        wrong: list[int] = []
        first = 0
        for question in questions:
            others = [first + n for n in range(len(question.endings)) if n != question.label]
            real += [first + question.label] * len(others)
            wrong += others
            first += len(question.endings)
        scale = _log_count_ratios(endings[real], endings[wrong], len(real) / len(questions))
        scale[[vectorizer.vocabulary_[name] for name in (_LENGTH, _FROM_CONTEXT)]] = 1
        differences = (endings[real] - endings[wrong]) @ sparse.diags(scale)
        model = LogisticRegression(C=0.1, fit_intercept=False, max_iter=1000)
        # Each pair both ways round, since a classifier needs two classes.
        model.fit(sparse.vstack([differences, -differences]), np.repeat([1, 0], len(real)))

        def score(asked: Sequence[Question]) -> list[list[float]]:
            found = vectorizer.transform(_features(asked)) @ (model.coef_[0] * scale)
            # Rounded, so that a machine's last digits do not decide a tie.
            scores = iter(found.round(6).tolist())
            return [list(islice(scores, len(question.endings))) for question in asked]

        return score


def _log_count_ratios(real: Any, wrong: Any, smoothing: float) -> Any:
    """As in NBSVM (Wang and Manning, 2012): a one-sided n-gram then stands out from the noise."""
    in_real, in_wrong = (np.asarray(rows.sum(axis=0)).ravel() + smoothing for rows in (real, wrong))
    return np.log(in_real / in_wrong)


def _features(questions: Sequence[Question]) -> list[dict[str, float]]:
    rows = []
    for question in questions:
        of_context = {token for token in tokens_of(question.context.lower()) if token.isalnum()}
        for ending in question.endings:
            tokens = tokens_of(ending)
            shared = sum(token.lower() in of_context for token in tokens)
            row = dict.fromkeys(ngrams_of(tokens), 1.0)
            row[_LENGTH] = math.log1p(len(tokens))
            row[f"<length class {int(2 * math.log2(1 + len(tokens)))}>"] = 1.0
            row[_FROM_CONTEXT] = math.log1p(shared)
            rows.append(row)
    return rows
