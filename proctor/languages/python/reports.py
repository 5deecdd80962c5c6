"""What the report of a process that ran Python tests means."""

import re

from proctor.languages.python.asserts import Evidence, evidence_in, on_one_line, statement_at
from proctor.languages.values import cause_of_wrong_type
from proctor.model import Limits, Status, Verdict
from proctor.sandbox.jobs import Finding, Job, Outcome, StrictJob, TestsJob

_MAX_CHECK_CHARS = 300
_PLACE_OF_SYNTAX_ERROR = re.compile(r"line (\d{1,9})\)$")
_STATUSES = {
    Finding.CHECK_FAILED: Status.WRONG_ANSWER,
    Finding.NOT_PLAIN: Status.WRONG_ANSWER,
    Finding.NOT_COMPILED: Status.COMPILE_ERROR,
    Finding.EXHAUSTED: Status.RESOURCE_LIMIT,
    Finding.CALLED_EXIT: Status.EARLY_EXIT,
}


def verdict_on_report(job: Job, outcome: Outcome, limits: Limits) -> Verdict:
    seconds = round(outcome.seconds, 4)
    if outcome.finding == Finding.PASSED:
        return Verdict(Status.PASSED, "", seconds)
    # Only the strict judge's tester is out of a sample's reach, so only it is believed.
    if outcome.finding == Finding.INAPPLICABLE and isinstance(job, StrictJob):
        wrong = Verdict(Status.WRONG_ANSWER, f"It fails where {outcome.message}.", seconds)
        return wrong.excused_as_unsuited(outcome.message)
    error = outcome.name.decode("utf-8", "replace")
    status = _STATUSES.get(outcome.finding, Status.RUNTIME_ERROR)
    detail = _detail(job, outcome, error, limits)
    if outcome.finding == Finding.NOT_PLAIN:
        return Verdict(status, detail, seconds)
    line = outcome.program_line if 0 < outcome.program_line < 1 << 31 else None
    if status is Status.COMPILE_ERROR and (place := _PLACE_OF_SYNTAX_ERROR.search(outcome.message)):
        line = int(place[1])
    evidence = _evidence(job, outcome)
    cause = _particular_cause(job, outcome, error, evidence)
    verdict = Verdict(status, detail, seconds, error, outcome.message, cause=cause, line=line)
    return verdict.with_values(*evidence)


def _evidence(job: Job, outcome: Outcome) -> Evidence:
    values = outcome.values
    if not (tests := _shown_tests(job)):  # Tests of our own making say it outright.
        return Evidence(*map(values.get, Evidence._fields))
    return evidence_in(tests, outcome.test_line, values, has_returned=not outcome.program_line)


def _particular_cause(job: Job, outcome: Outcome, error: str, evidence: Evidence) -> str | None:
    """Where the exception alone would part like failures, or join unlike ones."""
    entry_point = job.entry_point if isinstance(job, TestsJob) else ""
    if error == "NameError" and outcome.message == f"name {entry_point!r} is not defined":
        return "NameError: the function under test"
    if evidence.got is None or evidence.expected is None:
        return None
    if outcome.finding is Finding.CHECK_FAILED or error == "TypeError":
        return cause_of_wrong_type(evidence.expected, evidence.got)
    return None


def _shown_tests(job: Job) -> str:
    return job.tests if isinstance(job, TestsJob) and job.shows_tests else ""


def _detail(job: Job, outcome: Outcome, error: str, limits: Limits) -> str:
    check = on_one_line(statement_at(_shown_tests(job), outcome.test_line))
    check = check if len(check) <= _MAX_CHECK_CHARS else check[:_MAX_CHECK_CHARS] + "…"
    if outcome.finding == Finding.CHECK_FAILED and not check:
        return outcome.message[:300]
    if outcome.finding == Finding.CHECK_FAILED:
        said = outcome.message and outcome.message not in check
        return f"{check} ({outcome.message[:300]})" if said else check
    if outcome.finding == Finding.NOT_PLAIN:
        cause = f"It gave back a value of type {error}, which is not plain data"
    elif outcome.finding == Finding.CALLED_EXIT:
        cause = f"It called exit({outcome.message[:300]}) before the tests ended"
    elif error == "MemoryError" and outcome.finding == Finding.EXHAUSTED:
        cause = f"It needs more than {limits.memory_mb} MiB of memory"
    elif error == "BlockingIOError" and outcome.finding == Finding.EXHAUSTED:
        cause = "It may not start a process"
    else:
        cause = ": ".join(filter(None, (error, outcome.message[:300])))
    if outcome.program_line:
        cause += f" (line {outcome.program_line})"
    return f"{cause}, in: {check}" if check else cause
