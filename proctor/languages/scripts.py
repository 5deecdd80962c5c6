"""Whole programs that read standard input, in any language: their job, and what its steps mean."""

import re
from pathlib import PurePosixPath

from proctor.errors import InputError, Unavailable, shown
from proctor.languages.endings import verdict_on_ending
from proctor.languages.language import Language, Script
from proctor.model import GradingConfig, Limits, Status, Verdict
from proctor.sandbox.jobs import (
    Ending,
    Job,
    Outcome,
    Runs,
    SandboxDied,
    Step,
    StepKind,
    decode_steps,
)

_IN_A_TRACEBACK = re.compile(r'main\.py", line (\d{1,9})')
_END_OF_A_TRACEBACK = 4000
_DEEPEST_PATH = 8


def inputs_and_runs(script: Script, config: GradingConfig) -> tuple[bytes, Runs]:
    """The part of its job that is the same in any language."""
    inputs = [one.encode("utf-8", "surrogatepass") for one in script.stdins]
    sizes, files, fetch = list(map(len, inputs)), dict(script.files), list(script.fetch)
    runs = Runs(sizes, script.most_output_bytes, config.stop_early, files=files, fetch=fetch)
    return b"".join(inputs), runs


def steps_in(job: Job, outcome: Outcome, limits: Limits) -> list[Step]:
    """Raises Unavailable for our own faults."""
    if outcome.ending is not Ending.EXITED:
        raise Unavailable(verdict_on_ending(job, outcome, limits).detail)
    try:
        return decode_steps(outcome.body)
    except SandboxDied as error:
        raise Unavailable(f"A sandbox failed: {error}.") from None


def verdict_on_failed_step(language: Language, job: Job, step: Step, limits: Limits) -> Verdict:
    seconds, printed, ending = round(step.seconds, 4), step.errors, step.ending
    if step.kind is StepKind.COMPILED:
        seconds, printed = 0.0, step.output + step.errors
        if ending is Ending.OUT_OF_TIME:
            ending = Ending.COMPILED_TOO_LONG
    said = printed.decode("utf-8", "replace").strip()
    if ending.was_stopped or (ending is Ending.SIGNALLED and not said):
        return verdict_on_ending(job, Outcome(ending, step.status, seconds), limits)
    status, detail = language.explain_failure(said, of_compiler=step.kind is StepKind.COMPILED)
    if status is Status.WRONG_ANSWER:  # No test ran in it, so that assertion was the program's own.
        status = Status.RUNTIME_ERROR
    lines = _IN_A_TRACEBACK.findall(said[-_END_OF_A_TRACEBACK:])
    detail = detail or f"It exited with status {step.status}."
    return Verdict(status, detail, seconds, line=int(lines[-1]) if lines else None)


def path_in_scratch(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    sound = name.isprintable() and len(name.encode("utf-8", "replace")) <= 255
    if (
        not sound
        or path.is_absolute()
        or ".." in path.parts
        or not 0 < len(path.parts) <= _DEEPEST_PATH
    ):
        raise InputError(
            f"{shown(name)} is not a file's name inside the scratch folder. Give a relative path "
            f"with no `..`, of at most 255 bytes and {_DEEPEST_PATH} parts."
        )
    return path
