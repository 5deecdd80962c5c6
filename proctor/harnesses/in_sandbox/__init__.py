"""Code whose text a harness sends into the sandbox. Its modules import nothing of proctor."""

import re
from functools import cache
from pathlib import Path

from proctor.sandbox.jobs import Job, StrictJob, TestsJob, size_of

_LEAST_SECONDS_TO_SAVE = 0.5
_MOST_CHARS_TO_PROVE = 32 << 10
_WHILE = re.compile(r"\bwhile\b")
# In an order in which each imports only earlier ones.
_PROVER_MODULES = ("admitting", "counters", "snapshots", "loops", "instrumenting", "running")


@cache
def source_of(module: str) -> str:
    return (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")


@cache
def source_of_prover() -> str:
    """Its modules as one, which then has no need of their imports of each other."""
    joined = "\n".join(source_of(f"prover/{module}") for module in _PROVER_MODULES)
    return re.sub(r"(?m)^from \.\w+ import [\w, ]+$", "", joined)


def with_prover(job: Job) -> Job:
    """Gives a job the prover of endless loops, where that may save it time."""
    if not isinstance(job, TestsJob) or job.prelude or job.seconds < _LEAST_SECONDS_TO_SAVE:
        return job
    if isinstance(job, StrictJob) and (job.driver or tuple(job.asked_for) != (job.entry_point,)):
        return job  # The prover follows only one function.
    has_a_loop = "while" in job.program and _WHILE.search(job.program)
    is_worth_it = has_a_loop and size_of(job) < _MOST_CHARS_TO_PROVE
    return job._replace(prover=source_of_prover()) if is_worth_it else job
