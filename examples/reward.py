"""A reward function for reinforcement learning, in the form that TRL's GRPOTrainer calls.

With `proctor serve` running, `python examples/reward.py` tries it on three replies.
"""

from typing import Any

import proctor

client = proctor.Client()  # At PROCTOR_URL, with PROCTOR_API_KEY.


def reward(completions: list[Any], cases: list[list[dict[str, str]]], **_: Any) -> list[float]:
    """The share of its cases that each reply passes. `cases` is a column of the data set.

    If the grader cannot answer, this raises: a fault of ours must never become a reward of 0.
    """
    replies = [one if isinstance(one, str) else one[-1]["content"] for one in completions]
    samples = [{"code": reply, "cases": its} for reply, its in zip(replies, cases, strict=True)]
    rows = client.grade(samples, extract="chat", timeout=2)
    return [row["tests_passed"] / row["tests_total"] for row in rows]


if __name__ == "__main__":
    doubling = [{"stdin": "2\n", "stdout": "4\n"}, {"stdin": "3\n", "stdout": "6\n"}]
    written_by_us = [
        "Read it and double it:\n```python\nprint(2 * int(input()))\n```",
        "```python\nprint(int(input()) ** 2)\n```",
        "I can't solve this.",
    ]
    print(reward(written_by_us, [doubling] * 3))
