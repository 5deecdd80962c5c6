"""Reward functions for TRL, verl, slime and OpenRLHF, which ask a running proctor.

A number is given only where the reply could not have tampered with the tests. A fault is never a
reward of 0, which a model would learn from: a fault of proctor's raises, and a reply to a task that
is broken, or that the strict judge cannot take, has no reward.
"""

import functools
import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from proctor.client import Client
from proctor.errors import InputError
from proctor.model.options import RunOptions
from proctor.model.task_fields import HOW_TO_GRADE, IDS, OF_TESTS, SHAPES, SOLUTIONS
from proctor.model.verdict import UNSUITED_SAYS

__all__ = ["AsyncReward", "Reward", "compute_score", "reward_func", "slime_reward"]

# TRL has a column `environment` of its own, and a call's `code` is the reply.
_RENAMED = {"proctor_environment": "environment", "prompts": "prompt"}
_SOLUTION_OF_MBPP = "code"
_OF_A_PART = ("part", "mode")
_COLUMNS = {
    *_OF_A_PART,
    *(*OF_TESTS, *HOW_TO_GRADE, *_RENAMED, *IDS, *SOLUTIONS, "prompt", "image", "disk"),
    *(name for shape in SHAPES.values() for name in (shape.solution, *shape.further)),
} - {"environment", "completion"}
# If most of that many tasks are broken, the set-up is wrong. Past the second figure it is not.
_FEWEST_TASKS_TO_JUDGE, _MOST_TASKS_TO_JUDGE = 50, 1000
_MOST_WARNINGS = 50
_ENDS_OF_A_PROMPT = (400, 80)  # In characters.
_DEFAULTS = {"extract": "chat", "judge": "strict"}


class _Rewarding:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        all_or_nothing: bool = False,
        **options: Any,
    ) -> None:
        self.__name__ = "proctor"  # TRL logs the reward under it.
        self._client, self._all_or_nothing = Client(url, api_key), all_or_nothing
        self._options: dict[str, Any] = _DEFAULTS | {"stop_early": all_or_nothing} | options
        RunOptions.parse(self._options)  # Now, and not an hour into training.
        self._warned: set[str] = set()
        self._is_broken: dict[int, bool] = {}  # By the hash of each task so far.

    def _rewards(self, replies: Sequence[Any], columns: Mapping[str, Any]) -> list[float | None]:
        samples = self._samples(replies, columns)
        return self._rewards_in(self._client.grade(samples, **self._options), samples)

    async def _rewards_async(
        self, replies: Sequence[Any], columns: Mapping[str, Any]
    ) -> list[float | None]:
        samples = self._samples(replies, columns)
        return self._rewards_in(await self._client.grade_async(samples, **self._options), samples)

    def _as_columns(self, labels: Sequence[Any]) -> dict[str, Sequence[Any]]:
        """For a trainer with one value for each task: its tests, or with `benchmark` its id."""
        return {"task_id" if self._options.get("benchmark") else "ground_truth": labels}

    def _samples(self, replies: Sequence[Any], columns: Mapping[str, Any]) -> list[dict[str, Any]]:
        known = [name for name in columns if name in _COLUMNS]
        return [
            self._sample(_text_of(reply), {name: columns[name][number] for name in known})
            for number, reply in enumerate(replies)
        ]

    def _rewards_in(
        self, rows: list[dict[str, Any]], samples: list[dict[str, Any]]
    ) -> list[float | None]:
        for row in rows:
            if row["passed"] is None:
                self._warn_once(row["detail"])
        self._check_set_up(samples, rows)
        return list(map(self._reward_for, rows))

    def _warn_once(self, cause: str) -> None:
        if cause in self._warned or len(self._warned) == _MOST_WARNINGS:
            return
        self._warned.add(cause)
        said = f"A task's replies get no reward. {cause}"
        if cause.startswith(UNSUITED_SAYS):
            said += ' Reward(judge="standard") rewards them, and a reply can then cheat.'
        warnings.warn(said, stacklevel=5)

    def _check_set_up(self, samples: list[dict[str, Any]], rows: list[dict[str, Any]]) -> None:
        if len(self._is_broken) >= _MOST_TASKS_TO_JUDGE:
            return
        for sample, row in zip(samples, rows, strict=True):
            fields = (value for name, value in sample.items() if name not in ("code", "completion"))
            self._is_broken[hash(tuple(map(str, fields)))] = row["passed"] is None
        tasks, broken = len(self._is_broken), sum(self._is_broken.values())
        fault = next((row["detail"] for row in rows if row["passed"] is None), None)
        if fault and tasks >= _FEWEST_TASKS_TO_JUDGE and broken > tasks / 2:
            raise InputError(f"{broken} of {tasks} tasks so far give no reward. One says: {fault}")

    def _sample(self, reply: str, row: Mapping[str, Any]) -> dict[str, Any]:
        given = {_RENAMED.get(name, name): one for name, one in row.items() if one is not None}
        if not isinstance(given.get("prompt"), str):  # A chat is no part of a program.
            given.pop("prompt", None)
        if "command" not in given:  # Then it is a picture, and not a repository's.
            given.pop("image", None)
        if not self._options.get("benchmark") and given.keys() & {*OF_TESTS, "image"}:
            if "test_list" in given and _SOLUTION_OF_MBPP in given:
                given.setdefault("canonical_solution", given[_SOLUTION_OF_MBPP])
            left_out = (*IDS, *_OF_A_PART)
            return {name: given[name] for name in given if name not in left_out} | {"code": reply}
        names = IDS if self._options.get("benchmark") or not row.keys() & set(OF_TESTS) else IDS[:1]
        task_id = next((str(given[name]) for name in names if name in given), "")
        # A bare number would be taken for a task of HumanEval.
        if task_id and (self._options.get("benchmark") or "/" in task_id):
            part = {name: given[name] for name in _OF_A_PART if name in given}
            return {"task_id": task_id, **part, "completion": reply}
        if row.keys() & set(OF_TESTS) and not task_id:
            return {"code": reply, "test": ""}  # The data set has tests, and this row has none.
        raise InputError(
            "A row needs a task_id of a benchmark that you name, "
            f"or its own tests in one of {', '.join(OF_TESTS)}."
        )

    def _reward_for(self, row: Mapping[str, Any]) -> float | None:
        if row["passed"] is None:
            return None
        if row["passed"] or self._all_or_nothing or not row.get("tests_total"):
            return float(row["passed"])
        return float(row["tests_passed"] / row["tests_total"])


class Reward(_Rewarding):
    """A reward function for TRL: `GRPOTrainer(reward_funcs=Reward(url), ...)`.

    A reply gets the share of its tests that it passes; or, if `all_or_nothing`, 1 or 0. The tests
    are in the data set's columns, or in the registered `benchmark`, by the column `task_id`.
    `options` are those of a call, such as `benchmark` and `timeout`. None stands for no
    reward, as TRL has it. `judge="standard"` also rewards tests that a reply could tamper with.
    """

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        return self._rewards(completions, columns)

    def for_openrlhf(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any]
    ) -> dict[str, Any]:
        """`reward_func`, with this one's options."""
        replies = list(map(_reply_in, queries, prompts))
        rewards = self._rewards(replies, self._as_columns(labels))
        scores = [reward or 0.0 for reward in rewards]
        has_reward = [float(reward is not None) for reward in rewards]
        # It asks for one reply at a time, and takes what it gets for that reply's own numbers.
        score, has = (scores[0], has_reward[0]) if len(scores) == 1 else (scores, has_reward)
        return {"rewards": score, "scores": score, "extra_logs": {"has_reward": has}}


class AsyncReward(_Rewarding):
    """`Reward`, to be awaited. TRL runs such functions side by side."""

    async def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        return await self._rewards_async(completions, columns)


def _text_of(reply: Any) -> str:
    """TRL gives text, or for a chat data set the messages that the model added."""
    if isinstance(reply, str):
        return reply
    said = [message for message in reply if message.get("role", "assistant") == "assistant"]
    content = (said[-1].get("content") if said else None) or ""
    return (
        content if isinstance(content, str) else "".join(one.get("text") or "" for one in content)
    )


def compute_score(
    data_source: object,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    **settings: Any,
) -> dict[str, float]:
    """verl's reward function. Its `reward_kwargs` are the arguments of `Reward`.

    `ground_truth` holds the tests, or with `benchmark` the task's id. verl needs a number, so
    with no reward each reply has the `score` 0, which teaches nothing, and `has_reward` 0.
    """
    known = {"url", "api_key", "all_or_nothing", *RunOptions.model_fields}  # verl adds its own.
    reward = _reward_with({name: settings[name] for name in settings.keys() & known})
    (score,) = reward._rewards([solution_str], reward._as_columns([ground_truth]))
    return {"score": score or 0.0, "has_reward": float(score is not None)}


async def slime_reward(args: Any, sample: Any, **_: Any) -> float | list[float]:
    """slime's reward function, for a sample or a list of them. With no reward, each gets 0.

    `args.proctor` holds the arguments of `Reward`, and a sample's `label` is as `ground_truth`.
    """
    samples = sample if isinstance(sample, list) else [sample]
    reward = _reward_with(getattr(args, "proctor", None) or {})
    columns = reward._as_columns([one.label for one in samples])
    rewards = await reward._rewards_async([one.response for one in samples], columns)
    scores = [one or 0.0 for one in rewards]
    return scores if isinstance(sample, list) else scores[0]


def reward_func(
    queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any]
) -> dict[str, Any]:
    """OpenRLHF's reward function. A label is as `ground_truth`. With no reward, a reply gets 0."""
    return _reward_with({}).for_openrlhf(queries, prompts, labels)


def _reply_in(query: str, prompt: str) -> str:
    """A query is decoded from tokens, which may respell its prompt's spaces or cut its start."""
    if query.startswith(prompt):
        return query[len(prompt) :]
    for chars in (len(prompt), *_ENDS_OF_A_PROMPT):
        if found := re.search(r"\s*+".join(map(re.escape, prompt[-chars:].split())), query):
            return query[found.end() :]
    raise InputError("A query does not hold its prompt, so the reply cannot be told from it.")


def _reward_with(settings: Mapping[str, Any]) -> Reward:
    server = {"url": os.environ.get("PROCTOR_URL"), "api_key": os.environ.get("PROCTOR_API_KEY")}
    return _shared(json.dumps({**server, **settings}, sort_keys=True))


@functools.lru_cache(maxsize=16)
def _shared(settings: str) -> Reward:
    """So that its connections are used again."""
    return Reward(**json.loads(settings))
