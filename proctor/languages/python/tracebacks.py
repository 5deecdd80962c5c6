"""A Python sample's traceback, from the lines that its exception passed through."""

import re
from itertools import groupby

from proctor.model import Status, Verdict, feedback
from proctor.sandbox.jobs import Notes

_DEFINITION = re.compile(r"\s*+(?:async )?(?:def|class) (\w++)")
_PLACE = re.compile(r"\(solution\.py, line (\d{1,9})\)$")
_LINE_CHARS = 200


def with_notes(verdict: Verdict, program: str, notes: Notes | None) -> Verdict:
    """It shows no line of the tests."""
    said = ": ".join(filter(None, (verdict.error, verdict.message))) or verdict.detail
    traceback = ""
    in_a_suite = verdict.status is Status.COMPILE_ERROR and _PLACE.search(said)
    if line := verdict.line or (in_a_suite and int(in_a_suite[1])):
        # The tests may have expected some of its exceptions.
        paths = (path for path in notes.paths if path[-1] == line) if notes else ()
        frames = _frames(re.split(r"\r\n?|\n", program), next(iter(paths), [line]))
        is_compiled = verdict.status is not Status.COMPILE_ERROR
        traceback = "Traceback (most recent call last):\n" * is_compiled + frames + said
    elif verdict.status is Status.COMPILE_ERROR:
        traceback = said
    return feedback.with_texts(verdict, traceback, notes.output if notes else "")


def _frames(lines: list[str], path: list[int]) -> str:
    frames = []
    for number, repeats in groupby(number for number in path if 0 < number <= len(lines)):
        frames.append(f'  File "solution.py", line {number}, in {_function_at(lines, number)}\n')
        frames.append(f"    {lines[number - 1].strip()[:_LINE_CHARS]}\n")
        if len(list(repeats)) > 1:
            frames.append("  [Previous line repeated]\n")
    return "".join(frames)


def _function_at(lines: list[str], number: int) -> str:
    """The innermost around that line, as far as indents tell."""
    depth = _indent(lines[number - 1]) + bool(_DEFINITION.match(lines[number - 1]))
    for line in reversed(lines[:number]):
        if line.strip()[:1] not in ("", "#", ")") and _indent(line) < depth:
            if found := _DEFINITION.match(line):
                return found[1][:_LINE_CHARS]
            depth = _indent(line)
    return "<module>"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
