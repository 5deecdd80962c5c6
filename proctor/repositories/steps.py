"""Carries out a trial in a container: applies the patch, puts in the files, runs the command."""

import posixpath
import shlex

from proctor.errors import Unavailable
from proctor.model import Status
from proctor.repositories.container import Container
from proctor.repositories.trials import (
    APPLIED_LOOSELY,
    FOLDER,
    NOT_APPLIED,
    PATCH,
    SCRIPT,
    BadImage,
    InDoubt,
    PastALimit,
    Trial,
    Tried,
)

_NO_WORKDIR, _NO_GIT = 92, 93
_MOST_REPORT_BYTES = 32 << 20
_DISK_WAS_FULL = b"No space left on device"


def carry_out(trial: Trial, container: Container, *, is_last_try: bool) -> Tried:
    """Raises BadImage; or InDoubt, unless it `is_last_try`, which lays doubts on the sample."""
    try:
        return _carry_out(trial, container, is_last_try)
    except InDoubt as doubt:
        if not is_last_try:
            raise
        said = f"Twice, in a new container, {doubt}."
        stopped = PastALimit(Status.RESOURCE_LIMIT, Status.RESOURCE_LIMIT.in_words, said)
    except PastALimit as error:
        stopped = error
    return Tried(_text(container.output), container.clock.seconds, stopped=stopped)


def _carry_out(trial: Trial, container: Container, is_last_try: bool) -> Tried:
    staged = {f"{FOLDER}/files/{path}": text for path, text in trial.files.items()}
    given = {PATCH: trial.patch, SCRIPT: trial.script, **staged}
    container.write({path: text.encode(errors="replace") for path, text in given.items()})
    applied = container.run(_preparation(trial))
    if applied.status == _NO_WORKDIR:
        raise BadImage(f"Its image {trial.image} has no folder {trial.workdir}.")
    if applied.status == _NO_GIT:
        raise BadImage(f"Its image {trial.image} has no git, which applies patches.")
    is_applied = applied.status in (0, APPLIED_LOOSELY)
    ran = applied
    if is_applied:
        ran = container.run(f"cd {shlex.quote(trial.workdir)} && {trial.command}")
        container.check_own_files()
    elif applied.status != NOT_APPLIED:
        raise InDoubt("applying it was cut short")
    reading = container.reading
    if reading.killed_for_memory and not reading.filled_its_memory:
        raise Unavailable("The machine ran out of memory while it ran a repository's tests.")
    if _DISK_WAS_FULL in ran.output and not is_last_try:
        raise InDoubt("the disk was full")
    has_report = is_applied and trial.report
    return Tried(
        _text(ran.output),
        container.clock.seconds,
        is_applied=is_applied,
        is_applied_exactly=applied.status == 0,
        status=ran.status,
        report=container.read(_report_of(trial), _MOST_REPORT_BYTES) if has_report else None,
        ran_out_of_memory=reading.killed_for_memory,
    )


def _preparation(trial: Trial) -> str:
    """No patched code runs in it."""
    lines = [
        f"cd {shlex.quote(trial.workdir)} || exit {_NO_WORKDIR}",
        f"command -v git > /dev/null || exit {_NO_GIT}",
        f"({trial.applying})",
        "applied=$?",
        f'[ "$applied" = {NOT_APPLIED} ] && exit "$applied"',
    ]
    if trial.files:
        lines.append(f"cp -Rf {FOLDER}/files/. . || exit {NOT_APPLIED}")
    if trial.report:  # One that the image or the patch brought is no report on this run.
        lines.append(f"rm -rf {shlex.quote(_report_of(trial))}")
    return "\n".join([*lines, 'exit "$applied"'])


def _report_of(trial: Trial) -> str:
    return posixpath.join(trial.workdir, trial.report)


def _text(output: bytes | bytearray) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
