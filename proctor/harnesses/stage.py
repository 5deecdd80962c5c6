"""One step of grading a program, and how the steps' verdicts add up."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from proctor.model import Status, Verdict, feedback
from proctor.repositories.trials import Trial
from proctor.sandbox.jobs import Job


class Stage(NamedTuple):
    """One job of a program, and how to read its outcome, which may call for a further job."""

    job: Job | Trial
    verdict_on: Callable[[Any], "Verdict | Stage"]  # Of an `Outcome`, or of a trial's `Tried`.
    # These two are for a job that holds none of the sample.
    if_sandboxes_die: Callable[[], "Verdict | Stage"] | None = None
    memory_mb: int | None = None
    # Where the earlier jobs have settled some of the tests, and `rest_after` can give the others.
    so_far: Verdict | None = None


def together(verdicts: Sequence[Verdict]) -> Verdict:
    """The first failure stands for the whole, unless a fault leaves it in doubt."""
    faults = [one for one in verdicts if one.status is Status.UNGRADED]
    failures = [one for one in verdicts if one.status is not Status.PASSED]
    whole = (faults or failures or verdicts)[0]._replace(
        seconds=round(sum(one.seconds for one in verdicts), 4),
        tests_passed=sum(one.tests_passed or 0 for one in verdicts),
    )
    return feedback.with_tests_of(whole, verdicts)
