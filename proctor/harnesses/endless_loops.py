"""Gives a Python job the prover of endless loops, where that may save it time."""

import re

from proctor.harnesses.in_sandbox import source_of_prover
from proctor.sandbox.jobs import Job, Mode

_LEAST_SECONDS_TO_SAVE = 0.5
_MOST_CHARS = 32 << 10
_WHILE = re.compile(r"\bwhile\b")


def with_prover(job: Job) -> Job:
    is_python = job.mode in (Mode.STANDARD, Mode.STRICT) and not job.prelude
    is_small = len(job.code) + len(job.tests) + len(job.prompt) < _MOST_CHARS
    has_a_loop = is_python and is_small and "while" in job.code and _WHILE.search(job.code)
    is_worth_it = has_a_loop and job.seconds >= _LEAST_SECONDS_TO_SAVE
    return job._replace(prover=source_of_prover()) if is_worth_it else job
