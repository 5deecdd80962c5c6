"""Gives a failure its cause: a few words that are the same for like failures, on any task."""

import re

from proctor.model import Status, Task, Verdict, feedback
from proctor.model.verdict import CANONICAL_FAILS, PRIVATE

_MOST_CHARS = 80
_CASE = re.compile(r"Case \d+: ")
_EXCEPTION = re.compile(r"\b([A-Z]\w{0,60}(?:Error|Exception))\b:? ?")
_BEFORE_THE_MESSAGE = re.compile(r"(?i).*?(?:\b(?:error|panic)[^:]{0,20}|\w:\d+(?::\d+)?): +")
_LINE = re.compile(r"\b[Mm]ain\.\w+(?::|\(| on line |: line )(\d{1,9})")

# The first of these that is found in "Error: message" gives the cause.
_KNOWN = [
    (re.compile(pattern), cause)
    for pattern, cause in (
        (r"^(NameError|ModuleNotFoundError): [^']*'([^']*)'", r"\1: \2"),
        (r"^ImportError: cannot import name '([^']*)'", r"ImportError: \1"),
        (r"^ReferenceError: (\S+) is not defined", r"ReferenceError: \1"),
        (
            r"^SyntaxError: .*(?:never closed|unterminated|unexpected EOF)",
            "SyntaxError: unclosed bracket or string",
        ),
        (
            r"^TypeError: \S+\(\) (?:takes|missing|got an unexpected|got multiple)",
            "TypeError: wrong arguments",
        ),
        (r"^ValueError: .*(is not in list|empty sequence|values to unpack)", r"ValueError: \1"),
        (
            r"^ValueError: (invalid literal for int|could not convert|math domain)",
            r"ValueError: \1",
        ),
    )
]
# Where a message goes on to quote data, or to give a place or a hint.
_PARTICULARS = re.compile(r"""(?:: ['"\[]| \(<|[.;] | \(line| \(detected|\n).*""", re.DOTALL)
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|\d+(?:\.\d+)?)\b")
# Other messages are mostly a sample's own words or data, which differ between like failures.
_WITH_TELLING_MESSAGES = {
    *("TypeError", "AttributeError", "IndexError", "SyntaxError", "OverflowError", "OSError"),
    *("compile error", "runtime error"),
}


def explained(verdict: Verdict, task: Task) -> Verdict:
    """With its cause, if it is a failure, and with nothing that a private task must not show."""
    if task.is_private:
        return feedback.with_numbered_tests_of(verdict.without_secrets(PRIVATE), verdict)
    if failure := verdict.unexcused:
        return explained(failure, task).excused(verdict.detail)._replace(error=verdict.error)
    if verdict.status in (Status.PASSED, Status.UNGRADED):
        return verdict
    if verdict.error == CANONICAL_FAILS:
        return verdict._replace(cause=CANONICAL_FAILS)
    if verdict.cause:
        return verdict
    place = None if verdict.line or verdict.error else _LINE.search(verdict.detail)
    return verdict._replace(cause=_cause(verdict), line=int(place[1]) if place else verdict.line)


def _cause(verdict: Verdict) -> str:
    general = verdict.status.in_words
    if verdict.status is Status.RESOURCE_LIMIT and "memory" in verdict.detail.lower():
        return "out of memory"
    if verdict.status not in (Status.COMPILE_ERROR, Status.RUNTIME_ERROR):
        return general
    said = _CASE.sub("", verdict.detail[:400], count=1)
    if verdict.error:
        return _of_error(verdict.error, verdict.message[:400])
    if exception := _EXCEPTION.search(said):
        return _of_error(exception[1], said[exception.end() :])
    start = _BEFORE_THE_MESSAGE.match(said)
    return _of_error(general, said[start.end() if start else 0 :].removeprefix("error: "))


def _of_error(name: str, message: str) -> str:
    said = f"{name}: {message}"
    for pattern, cause in _KNOWN:
        if found := pattern.search(said):
            return found.expand(cause)[:_MOST_CHARS]
    if name not in _WITH_TELLING_MESSAGES:
        return name[:_MOST_CHARS] or Status.RUNTIME_ERROR.in_words
    general = _NUMBER.sub("N", _PARTICULARS.sub("", message))
    return f"{name}: {general.strip()}"[:_MOST_CHARS].rstrip(":. ")
