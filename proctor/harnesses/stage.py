"""One step of grading a program."""

from collections.abc import Callable
from typing import NamedTuple

from proctor.model import Verdict
from proctor.sandbox.jobs import Job, Outcome


class Stage(NamedTuple):
    """One job of a program, and how to read its outcome, which may call for a further job."""

    job: Job
    verdict_on: Callable[[Outcome], "Verdict | Stage"]
    # These two are for a job that holds none of the sample.
    if_sandboxes_die: Callable[[], "Verdict | Stage"] | None = None
    memory_mb: int | None = None
    # Where the earlier jobs have settled some of the tests, and `rest_after` can give the others.
    so_far: Verdict | None = None
