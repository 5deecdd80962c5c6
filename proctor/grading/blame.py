"""Whether a verdict is the sample's doing or its task's. One rule decides: a control run.

A control runs the task on something whose verdict is known, and only where there is a doubt.

    Doubt                         Control                     The task is broken if
    no check failed a sample      two stubs                   both pass
    the tests could not set up    the canonical solution,     the same thing happens
                                  or else a stub
    the strict judge failed it    the canonical solution      only that judge fails it
    a checker failed              the expected output         it does not accept that

The last is a step in grading a sample's cases, so `harnesses/checker.py` takes it. A published
benchmark's defects count against a model here as they do in its published scores.
"""

import json
import re
import threading
from collections.abc import Callable, Collection, Hashable, Sequence

import cachetools

from proctor.errors import Unavailable
from proctor.harnesses import harness_for
from proctor.languages.language import Stub
from proctor.model import (
    DEFAULT_LANGUAGE,
    AnswerForm,
    GradingConfig,
    Judge,
    Runtime,
    Status,
    Task,
    Verdict,
)
from proctor.model.verdict import CANONICAL_FAILS

# Runs a stub, or with none the canonical solution. It gives None where there is no such program.
RunControl = Callable[[Task, Stub | None, Judge], Verdict | None]

_CANNOT_FAIL = Verdict.on_broken_task("Its tests cannot fail: code that does nothing passes them.")
_OF_A_MISSING_MODULE = ("ModuleNotFoundError", "ImportError")
# The tests may look up a name in a way that the stub could not foresee.
_OF_A_MISSING_NAME = ("NameError", "KeyError")
# Line numbers, addresses and scratch folders.
_INCIDENTAL = re.compile(r"0x[0-9a-f]+|\d+|/\S*/")

_known: cachetools.LRUCache[Hashable, Verdict | None] = cachetools.LRUCache(20_000)
_known_lock = threading.Lock()


class Blame:
    """`runtimes` are those in which the samples ran."""

    def __init__(
        self, run_control: RunControl, config: GradingConfig, runtimes: Collection[Runtime]
    ) -> None:
        self._run_control, self._config = run_control, config
        self._conditions = (config, frozenset(runtimes))

    def checked(self, verdict: Verdict, task: Task, source: str) -> Verdict:
        if not self._config.runs_controls:
            return verdict
        harness = harness_for(task)
        if self._config.judge is Judge.STRICT and not harness.is_always_strict:
            verdict = self._beside_the_standard_judge(verdict, task)
        if verdict.status is Status.UNGRADED or not harness.takes_stubs:
            return verdict
        if self._config.own_tasks and not harness.is_published:
            if self._fails_any_program(task, verdict, source):
                return verdict.excused(f"Its tests cannot run here: {verdict.detail}")
            if verdict.status is not Status.WRONG_ANSWER and self._cannot_fail(task):
                return _CANNOT_FAIL
        has_failed = verdict.status not in (Status.PASSED, Status.NO_CODE)
        is_in_doubt = has_failed and harness.doubts_any_failure
        return self._beside_canonical(verdict, task) if is_in_doubt else verdict

    def _beside_the_standard_judge(self, verdict: Verdict, task: Task) -> Verdict:
        """A trainer may send one reply at a time, so a pass on its own task is in doubt too."""
        is_settled = verdict.status is Status.PASSED and not self._config.own_tasks
        if is_settled or (verdict.status is Status.UNGRADED and not verdict.unexcused):
            return verdict
        strictly = self._control(task, None, Judge.STRICT)
        if _has_passed(strictly):
            return verdict.unexcused or verdict
        if strictly and _has_passed(self._control(task, None)):
            why = f"only it fails the canonical solution ({strictly.detail.rstrip('.')})"
            return Verdict.on_unsuited_task(why)
        return verdict

    def _cannot_fail(self, task: Task) -> bool:
        def passes(stub: Stub, more_pliable: Stub) -> bool:
            control = self._control(task, stub)
            if control and control.status is Status.RUNTIME_ERROR:  # As in `print(len(f()))`.
                control = self._control(task, more_pliable)
            return _has_passed(control)

        if task.tests.source and harness_for(task).language.has_no_check(task):
            return True
        return passes(Stub.RETURNS_NONE, Stub.RETURNS_LEAST) and passes(
            Stub.RETURNS_OBJECT, Stub.RETURNS_MOST
        )

    def _fails_any_program(self, task: Task, failure: Verdict, source: str) -> bool:
        lacks_a_module = failure.error in _OF_A_MISSING_MODULE
        prompt_lines = task.prompt.count("\n") if task.form is not AnswerForm.PROGRAM else 0
        is_in_the_prompt = lacks_a_module and (failure.line or 0) <= prompt_lines
        language = harness_for(task).language
        if not (
            task.tests.source and (is_in_the_prompt or language.may_be_set_up(failure, source))
        ):
            return False
        canonical = self._control(task, None)
        if _has_passed(canonical) or _is_the_same(canonical, failure):
            return not _has_passed(canonical)
        # Tests that take no name look at what the program has done, and a stub does nothing.
        is_blind = task.language == DEFAULT_LANGUAGE and not (task.entry_point or lacks_a_module)
        if (is_blind and failure.error) or failure.error in _OF_A_MISSING_NAME:
            return False
        return _is_the_same(self._control(task, Stub.TRIPWIRE), failure)

    def _beside_canonical(self, failure: Verdict, task: Task) -> Verdict:
        """It stays a failure, and the report names its task."""
        canonical = self._control(task, None)
        if canonical is None or _has_passed(canonical):
            return failure
        return failure._replace(
            detail=f"{failure.detail} (The canonical solution fails here too.)",
            error=CANONICAL_FAILS,
            message=json.dumps([task.task_id, canonical.detail]),
        )

    def _control(
        self, task: Task, stub: Stub | None, judge: Judge = Judge.STANDARD
    ) -> Verdict | None:
        """A control does not cheat, so as a rule the standard judge will do."""
        if not (stub or task.solution):
            return None
        key = (self._conditions, task.digest, stub, judge)
        with _known_lock:
            if key in _known:
                return _known[key]
        verdict = self._run_control(task, stub, judge)
        if verdict and verdict.is_our_fault:
            raise Unavailable(verdict.detail)
        with _known_lock:
            _known[key] = verdict
        return verdict


def _has_passed(control: Verdict | None) -> bool:
    return control is not None and control.status is Status.PASSED


def _is_the_same(control: Verdict | None, failure: Verdict) -> bool:
    def gist(verdict: Verdict) -> tuple[str, str]:
        said = verdict.message if verdict.error else verdict.detail
        return verdict.error, _INCIDENTAL.sub("", said)

    return control is not None and gist(control) == gist(failure)


def settled(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Of one task's samples. A broken task grades none of them, or only failures would count.

    But a sample that passed is a control too: it shows that the others' failures are their own.
    """
    blaming = [verdict for verdict in verdicts if verdict.blames_task]
    if not blaming:
        return list(verdicts)
    if any(map(_has_passed, verdicts)) and all(verdict.unexcused for verdict in blaming):
        return [verdict.unexcused or verdict for verdict in verdicts]
    spoilt = Verdict.on_broken_task(blaming[0].detail)
    return [verdict if verdict.blames_task else spoilt for verdict in verdicts]
