"""A discriminator that reads: a Hugging Face encoder, fine-tuned to pick the real ending."""

import math
import random
from collections.abc import Sequence
from itertools import islice
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from proctor.choice.adversarial.pretrained import load_model, load_tokenizer
from proctor.choice.adversarial.questions import Question, Scorer
from proctor.errors import InputError

_QUESTIONS_IN_A_STEP, _PAIRS_SCORED_AT_ONCE = 8, 64
_MOST_TOKENS = 256

_Pair = tuple[str, str]  # A context and an ending.


class Encoder:
    is_slow = True

    def __init__(self, name: str, epochs: int, learning_rate: float) -> None:
        self._name, self._epochs, self._learning_rate = name, epochs, learning_rate
        self._tokenizer = load_tokenizer(name)
        if self._tokenizer.pad_token is None:
            raise InputError(f"{name} has no padding token. Name an encoder, such as BERT.")
        self._tokenizer.truncation_side = "left"  # The end of a context matters most.

    def train(self, questions: Sequence[Question], seed: int) -> Scorer:
        torch.manual_seed(seed)
        model = load_model(
            AutoModelForSequenceClassification,
            self._name,
            num_labels=1,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        ).train()
        chance, size = random.Random(seed), _QUESTIONS_IN_A_STEP
        steps = self._epochs * math.ceil(len(questions) / size)
        optimizer = torch.optim.AdamW(model.parameters(), lr=self._learning_rate)
        schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
        for _ in range(self._epochs):
            shuffled = chance.sample(questions, len(questions))
            for start in range(0, len(shuffled), size):
                self._loss(model, shuffled[start : start + size]).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        model.eval()
        return lambda asked: self._score(model, asked)

    def _loss(self, model: Any, questions: Sequence[Question]) -> Any:
        logits = self._logits(model, _pairs(questions))
        by_question = logits.split([len(question.endings) for question in questions])
        pairs = zip(by_question, questions, strict=True)
        return -torch.stack([own.log_softmax(0)[question.label] for own, question in pairs]).mean()

    def _score(self, model: Any, questions: Sequence[Question]) -> list[list[float]]:
        pairs, found = _pairs(questions), []
        with torch.inference_mode():
            for start in range(0, len(pairs), _PAIRS_SCORED_AT_ONCE):
                found += self._logits(model, pairs[start : start + _PAIRS_SCORED_AT_ONCE]).tolist()
        if not all(map(math.isfinite, found)):
            raise InputError(f"The training of {self._name} diverged. Lower --learning-rate.")
        scores = iter(found)
        return [list(islice(scores, len(question.endings))) for question in questions]

    def _logits(self, model: Any, pairs: list[_Pair]) -> Any:
        contexts, endings = map(list, zip(*pairs, strict=True))
        longest = min(_MOST_TOKENS, self._tokenizer.model_max_length)
        inputs = self._tokenizer(
            contexts,
            endings,
            padding=True,
            truncation=True,
            max_length=longest,
            return_tensors="pt",
        )
        return model(**inputs.to(model.device)).logits[:, 0]


def _pairs(questions: Sequence[Question]) -> list[_Pair]:
    return [(question.context, ending) for question in questions for ending in question.endings]
