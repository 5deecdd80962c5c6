"""Scoring all of HellaSwag over HTTP, beside `json.loads` on the same body."""

import json
import random
import statistics
import time
from collections.abc import Callable

import httpx

import proctor
from devtools.reference import CODEGEN, DATA
from devtools.stack import Stack


def median_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(9):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    chance = random.Random(0)
    rows = [
        {"row": row, "loglikelihoods": [-200 * chance.random() for _ in range(4)]}
        for row in range(10042)
    ]
    body = json.dumps({"predictions": rows}).encode()
    with Stack(data=DATA / "benchmarks") as stack, httpx.Client(timeout=60) as http:
        stack.serve()

        def measure(when: str) -> None:
            url = f"{stack.url}/v1/hellaswag/score"
            scoring = median_seconds(lambda: http.post(url, content=body).raise_for_status())
            parsing = median_seconds(lambda: json.loads(body))
            print(f"{when}: {scoring * 1000:.0f} ms, {scoring / parsing:.1f} times json.loads")

        measure("idle")
        proctor.Client(stack.url).submit(DATA / "samples" / CODEGEN)
        measure("during a run of 16,400 code samples")


if __name__ == "__main__":
    main()
