"""What a program did on each case, read from the outcome of its job."""

from typing import NamedTuple

from proctor.languages.endings import verdict_on_ending
from proctor.languages.language import Language
from proctor.languages.python import tracebacks
from proctor.languages.scripts import steps_in, verdict_on_failed_step
from proctor.model import GradingConfig, Limits, Status, Verdict, feedback
from proctor.model.cases import CaseRules
from proctor.sandbox.jobs import (
    Job,
    Notes,
    Outcome,
    PythonScriptJob,
    Step,
    StepKind,
    decode_answers,
)


class CaseRun(NamedTuple):
    seconds: float
    output: bytes = b""  # What it printed, or what it returned as JSON.
    failure: Verdict | None = None  # Where it gave no answer.
    step: Step | None = None  # That of its process.


def runs_in(
    language: Language,
    job: Job,
    outcome: Outcome,
    config: GradingConfig,
    rules: CaseRules,
    cases: int,
) -> list[CaseRun] | Verdict:
    """For the first one or more of the cases; or a verdict on a program that never got to them."""
    steps, limits = steps_in(job, outcome, config.limits), config.limits
    runs = [step for step in steps if step.kind is StepKind.RAN]
    found: list[CaseRun] | Verdict
    if not runs:
        found = verdict_on_failed_step(language, job, steps[0], limits)
    elif rules.function:
        found = _calls_in(language, job, runs[0], limits, cases)
    else:
        found = [_run_of_a_program(language, job, one, limits)._replace(step=one) for one in runs]
        if (first := found[0].failure) and first.status is Status.COMPILE_ERROR:
            found = first
    if isinstance(found, Verdict) and config.feedback:
        return with_texts_of((runs or steps)[0], found, job, rules)
    return found


def with_texts_of(step: Step, verdict: Verdict, job: Job, rules: CaseRules) -> Verdict:
    """For feedback on a public case."""
    if isinstance(job, PythonScriptJob) and rules.function:
        notes = Notes.in_stderr(step.errors)
        # One process is given all of the cases, so it could print a private one.
        notes = notes if rules.first_private is None else notes._replace(output="")
        return tracebacks.with_notes(verdict, job.program, notes)
    output, errors = (text.decode("utf-8", "replace") for text in (step.output, step.errors))
    if step.kind is StepKind.COMPILED:
        return feedback.with_texts(verdict, output + errors, "")
    has_crashed = verdict.status not in (Status.PASSED, Status.WRONG_ANSWER)
    return feedback.with_texts(
        verdict, *((errors, output) if has_crashed else ("", output + errors))
    )


def _run_of_a_program(language: Language, job: Job, step: Step, limits: Limits) -> CaseRun:
    if not step.succeeded:
        return CaseRun(step.seconds, failure=verdict_on_failed_step(language, job, step, limits))
    if step.is_cut:
        detail = f"It printed {step.size:,} bytes, far too many."
        return CaseRun(step.seconds, failure=Verdict(Status.WRONG_ANSWER, detail))
    return CaseRun(step.seconds, step.output)


def _calls_in(
    language: Language, job: Job, step: Step, limits: Limits, cases: int
) -> list[CaseRun] | Verdict:
    def why_it_stopped() -> Verdict:
        if step.is_cut:
            return Verdict(Status.WRONG_ANSWER, "It returned a value that is far too large.")
        return verdict_on_ending(job, Outcome(step.ending, step.status, step.seconds), limits)

    lines = decode_answers(step, 1 + cases)
    if not lines:
        return why_it_stopped()
    loading, *answers = lines
    if isinstance(loading, Outcome):
        return language.verdict(job, loading, limits)._replace(seconds=round(step.seconds, 4))
    runs = [
        CaseRun(0.0, failure=language.verdict(job, answer, limits))
        if isinstance(answer, Outcome)
        else CaseRun(0.0, answer)
        for answer in answers
    ]
    # Where earlier answers used up the room, the next job begins with the one that was cut.
    goes_on_in_next_job = runs and (step.is_cut or (runs[-1].failure and step.succeeded))
    if len(runs) < cases and not goes_on_in_next_job:
        runs.append(CaseRun(0.0, failure=why_it_stopped()))
    # The time is known only for them all.
    runs[0] = runs[0]._replace(seconds=step.seconds)
    return [run._replace(step=step) for run in runs]
