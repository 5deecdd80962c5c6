"""Reward functions for TRL and verl, which get their verdicts from a running proctor.

A number is given only where the reply could not have tampered with the tests. A fault is never a
reward of 0, which a model would learn from: a fault of proctor's raises, and a reply to a task that
is broken, or that the strict judge cannot take, has no reward.
"""

import functools
import json
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from proctor.client import Client
from proctor.errors import InputError, shown
from proctor.model.options import RunOptions
from proctor.model.task_fields import HOW_TO_GRADE
from proctor.model.verdict import UNSUITED_SAYS

__all__ = ["Reward", "compute_score"]

# The columns of a data set that hold a row's tests: proctor's own, then those of published sets.
_TESTS = (
    *("cases", "test", "input_output", "ground_truth", "reward_model", "verifier_metadata"),
    *("verification_info", "tests", "test_cases", "public_tests", "private_tests"),
    *("generated_tests", "public_test_cases", "private_test_cases"),
)
# TRL has a column `environment` of its own.
_RENAMED = {"proctor_environment": "environment", "prompts": "prompt"}
_HOW_TO_GRADE = {
    *(*HOW_TO_GRADE, *_RENAMED, "prompt", "canonical_solution", "metadata", "starter_code")
} - {"environment"}
_IDS = ("task_id", "problem_id", "question_id", "id")
# If most of that many tasks are broken, the set-up is wrong. Past the second figure it is not.
_FEWEST_TASKS_TO_JUDGE, _MOST_TASKS_TO_JUDGE = 50, 1000
_MOST_WARNINGS = 50
_DEFAULTS = {"extract": "chat", "judge": "strict"}


class Reward:
    """A reward function for TRL: `GRPOTrainer(reward_funcs=Reward(url), ...)`.

    A reply gets the share of its tests that it passes; or, if `all_or_nothing`, 1 or 0. The tests
    are in the data set's columns, or in the registered `benchmark`, by the column `task_id`.
    `options` are those of a call, such as `benchmark` and `timeout`. None stands for no
    reward, as TRL has it. `judge="standard"` also rewards tests that a reply could tamper with.
    """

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

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        return list(map(self._reward_for, self._rows_for(completions, columns)))

    def _rows_for(
        self, completions: Sequence[Any], columns: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        known = columns.keys() & {*_TESTS, *_HOW_TO_GRADE, *_IDS}
        samples = [
            self._sample(_text_of(reply), {name: columns[name][number] for name in known})
            for number, reply in enumerate(completions)
        ]
        rows = self._client.grade(samples, **self._options)
        for row in rows:
            if row["passed"] is None:
                self._warn_once(row["detail"])
        self._check_set_up(samples, rows)
        return rows

    def _warn_once(self, cause: str) -> None:
        if cause in self._warned or len(self._warned) == _MOST_WARNINGS:
            return
        self._warned.add(cause)
        said = f"A task's replies get no reward. {cause}"
        if cause.startswith(UNSUITED_SAYS):
            said += ' Reward(judge="standard") rewards them, and a reply can then cheat.'
        warnings.warn(said, stacklevel=4)

    def _check_set_up(self, samples: list[dict[str, Any]], rows: list[dict[str, Any]]) -> None:
        if len(self._is_broken) >= _MOST_TASKS_TO_JUDGE:
            return
        for sample, row in zip(samples, rows, strict=True):
            task = sorted(item for item in sample.items() if item[0] not in ("code", "completion"))
            self._is_broken[hash(repr(task))] = row["passed"] is None
        tasks, broken = len(self._is_broken), sum(self._is_broken.values())
        fault = next((row["detail"] for row in rows if row["passed"] is None), None)
        if fault and tasks >= _FEWEST_TASKS_TO_JUDGE and broken > tasks / 2:
            raise InputError(f"{broken} of {tasks} tasks so far give no reward. One says: {fault}")

    def _sample(self, reply: str, row: Mapping[str, Any]) -> dict[str, Any]:
        given = {_RENAMED.get(name, name): one for name, one in row.items() if one is not None}
        if not isinstance(given.get("prompt"), str):  # A chat is no part of a program.
            given.pop("prompt", None)
        if not self._options.get("benchmark") and given.keys() & set(_TESTS):
            for name in given.keys() & {"tests", "ground_truth"}:
                given |= _tests_in(given.pop(name))
            return {"code": reply} | {name: given[name] for name in given.keys() - set(_IDS)}
        task_id = next((str(given[name]) for name in _IDS if name in given), "")
        # A bare number would be taken for a task of HumanEval.
        if task_id and (self._options.get("benchmark") or "/" in task_id):
            return {"task_id": task_id, "completion": reply}
        if row.keys() & set(_TESTS) and not task_id:
            return {"code": reply, "test": ""}  # The data set has tests, and this row has none.
        raise InputError(
            "A row needs a task_id of a benchmark that you name, "
            f"or its own tests in one of {', '.join(_TESTS)}."
        )

    def _reward_for(self, row: Mapping[str, Any]) -> float | None:
        if row["passed"] is None:
            return None
        if row["passed"] or self._all_or_nothing or not row.get("tests_total"):
            return float(row["passed"])
        return float(row["tests_passed"] / row["tests_total"])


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
    reward = _shared(json.dumps({name: settings[name] for name in sorted(settings.keys() & known)}))
    column = "task_id" if settings.get("benchmark") else "ground_truth"
    (row,) = reward._rows_for([solution_str], {column: [ground_truth]})
    score = reward._reward_for(row)
    return {"score": score or 0.0, "has_reward": float(score is not None)}


@functools.lru_cache(maxsize=16)
def _shared(settings: str) -> Reward:
    """So that its connections are used again."""
    return Reward(**json.loads(settings))


def _tests_in(ground_truth: Any) -> dict[str, Any]:
    value = ground_truth
    if isinstance(value, str):
        try:
            value = json.loads(value, parse_int=str)  # Only its shape matters here.
        except ValueError:
            return {"test": ground_truth}  # Code, or cases that are packed.
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping) and value.keys() & set(_TESTS):
        return dict(json.loads(ground_truth) if isinstance(ground_truth, str) else value)
    if isinstance(value, list) and value and isinstance(value[0], Mapping):
        return {"test_cases" if "input" in value[0] else "cases": ground_truth}
    if isinstance(value, Mapping):
        return {"input_output": ground_truth}
    raise InputError(
        f"ground_truth should hold tests, not {shown(ground_truth)}. For a task's id, name the "
        "benchmark in reward_kwargs."
    )
