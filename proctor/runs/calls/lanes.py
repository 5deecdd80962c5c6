"""A worker's slots for calls. Runs never use them, so a call does not wait behind a run."""

import binascii
import json
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from proctor.errors import Unavailable
from proctor.grading.caching import grade_with_cache
from proctor.grading.grader import KILLER, Grader, Work
from proctor.grading.scripts import Case, Ran, ScriptRunner
from proctor.grading.verdicts import JudgeCannotApply
from proctor.languages.scripts import Script
from proctor.model import Judge, Program, Status, Task, Terms
from proctor.runs.calls.line import Line
from proctor.runs.calls.messages import Answer, Kind, Piece
from proctor.runs.upkeep import attempt
from proctor.runs.working import REST_SECONDS
from proctor.sandbox.guest import wire
from proctor.sandbox.pool import Pool
from proctor.store.database import Database

log = logging.getLogger(__name__)

# After this long a lane starts no more of a piece's units, and hands them back.
_PIECE_SECONDS = 0.25

Results = list[tuple[int, Any]]
_task_from = lru_cache(maxsize=256)(Task.from_json)


def lanes_beside(slots: int) -> int:
    """At least two, so that one endless sample does not hold up every call."""
    return max(2, slots) if slots else 0


class Lanes:
    def __init__(self, db: Database, pool: Pool, line: Line, slots: int) -> None:
        self._db, self._pool, self._line = db, pool, line
        self._in_hand: dict[int, Piece] = {}
        self._draining = threading.Event()
        self._threads = [
            threading.Thread(target=self._serve, daemon=True) for _ in range(lanes_beside(slots))
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def drain(self) -> None:
        self._draining.set()

    def beat(self) -> None:
        for piece in list(self._in_hand.values()):
            self._line.answer(piece.desk, json.dumps(Answer(piece.id)))

    def _serve(self) -> None:
        languages = list(self._pool.backends)
        while not self._draining.is_set():
            languages.append(languages.pop(0))  # The first that has work is served.
            if not attempt(lambda: self._serve_one(languages)):
                self._draining.wait(REST_SECONDS)

    def _serve_one(self, languages: Sequence[str]) -> None:
        if (message := self._line.take(languages)) is None:
            return
        piece = Piece.from_json(message)
        self._in_hand[id(piece)] = piece
        started = time.monotonic()
        try:
            answer = Answer(piece.id, self._results(piece))
        except Unavailable as error:
            answer = Answer(piece.id, [], 0, str(error), isinstance(error, JudgeCannotApply))
        finally:
            del self._in_hand[id(piece)]
        if answer.fault and self._draining.is_set():  # We ended its sandbox ourselves.
            answer = Answer(piece.id, [])
        answer = answer._replace(seconds=time.monotonic() - started)
        self._line.answer(piece.desk, json.dumps(answer))
        if answer.fault and not answer.hopeless:
            raise Unavailable(f"our fault: {answer.fault}")

    def _results(self, piece: Piece) -> Results:
        kind, language, terms, _ = piece.manner
        if kind is Kind.TESTS:
            return self._by_tests(piece)
        runner = ScriptRunner(Grader(self._pool, terms, language), terms, language)
        if kind is Kind.CASES:
            return _by_cases(runner, piece)
        ran = runner.run([Script(code, *rest) for code, rest in piece.units], _PIECE_SECONDS)
        return [(n, _described(runner, one)) for n, one in enumerate(ran)]

    def _by_tests(self, piece: Piece) -> Results:
        work = [Work(_task_from(task), Program(*program)) for task, program in piece.units]
        terms = piece.manner.terms
        try:
            return self._graded(work, terms)
        except JudgeCannotApply:
            if not piece.manner.may_change_judge:
                raise
        # Which of them it was is not known, so only the first is settled here.
        try:
            return self._graded(work[:1], terms)
        except JudgeCannotApply:
            return self._graded(work[:1], replace(terms, judge=Judge.STANDARD))

    def _graded(self, work: Sequence[Work], terms: Terms) -> Results:
        grader = Grader(self._pool, terms, work[0].task.language)
        verdicts = grade_with_cache(self._db, grader, terms, work, _PIECE_SECONDS)
        if faults := [v.detail for v in verdicts.values() if v.status is Status.UNGRADED]:
            raise Unavailable(faults[0])
        return [(n, (verdict, terms.judge)) for n, verdict in verdicts.items()]


def _by_cases(runner: ScriptRunner, piece: Piece) -> Results:
    work = [(code, [Case(*case) for case in cases]) for code, (_, cases) in piece.units]
    graded = runner.grade(work, _PIECE_SECONDS)
    for n, verdicts in enumerate(graded):
        fallback = piece.units[n][1][0]
        if fallback and verdicts[0].status is Status.COMPILE_ERROR:
            (again,) = runner.grade([(fallback, work[n][1])], 0)
            graded[n] = [verdict._replace(used_fallback=True) for verdict in again]
    return list(enumerate(graded))


def _described(runner: ScriptRunner, ran: Ran) -> dict[str, Any]:
    """Each step by its name, the files that were fetched, and a `message` on what went wrong."""
    result: dict[str, Any] = {"files": {}, "message": "" if ran.steps else KILLER.detail}
    for step in ran.steps or ():
        cut = step.size > len(step.first)
        if step.kind == wire.FETCHED:
            path = step.second.decode("utf-8", "replace")
            if cut:
                result["message"] += f" {path} is too large to fetch."
            else:
                result["files"][path] = binascii.b2a_base64(step.first, newline=False).decode()
            continue
        codes = {wire.EXITED: step.status, wire.SIGNALLED: -step.status}
        result["compile" if step.kind == wire.COMPILED else "run"] = {
            "timed_out": step.ending == wire.OUT_OF_TIME,
            "seconds": step.seconds,
            "return_code": codes.get(step.ending),
            "stdout": step.first.decode("utf-8", "replace"),
            "stderr": step.second.decode("utf-8", "replace"),
        }
        if step.ending not in codes:
            result["message"] += runner.failure(ran.job, step).detail
        if cut:
            result["message"] += f" Its output was cut, from {step.size:,} bytes."
    return result
