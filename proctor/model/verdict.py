"""What became of a program."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Status(StrEnum):
    PASSED = "passed"
    WRONG_ANSWER = "wrong_answer"
    COMPILE_ERROR = "compile_error"
    RUNTIME_ERROR = "runtime_error"
    TIMEOUT = "timeout"
    RESOURCE_LIMIT = "resource_limit"
    EARLY_EXIT = "early_exit"
    NO_CODE = "no_code"
    BAD_PATCH = "bad_patch"
    UNGRADED = "ungraded"

    @property
    def in_words(self) -> str:
        return self.replace("_", " ")


PRIVATE = "The task's tests are private."
UNSUITED_SAYS = "The strict judge cannot take it"
# These three stand in place of an exception's name. With the first, the message is JSON: the
# task's id, and the cause.
CANONICAL_FAILS = "canonical solution fails"
_FAULT_OF_THE_TASK = "fault of the task"
_UNSUITED = "unsuited to the strict judge"
_OF_A_FAILURE = ("cause", "input", "expected", "got", "line")
_NO_SECRETS = ("status", "seconds", "used_fallback", "passed_base", "tests_passed", "tests_total")
MOST_VALUE_CHARS = 200


class Verdict(NamedTuple):
    status: Status
    detail: str = ""
    seconds: float = 0.0
    error: str = ""  # The exception's name.
    message: str = ""  # The exception's own text.
    used_fallback: bool = False
    passed_base: bool = False  # It passed the first of two sets of tests.
    # Where its tests can be counted.
    tests_passed: int | None = None
    tests_total: int | None = None
    # Of a failure, where known. Verdicts of the first release have none of these.
    cause: str | None = None
    input: str | None = None
    expected: str | None = None
    got: str | None = None
    line: int | None = None  # In the program.
    extras: str | None = None  # Further fields of its row, as JSON: see `with_extras`.
    cached: bool = False

    @classmethod
    def on_broken_task(cls, why: str) -> "Verdict":
        return cls(Status.UNGRADED, why, error=_FAULT_OF_THE_TASK)

    @classmethod
    def on_unsuited_task(cls, why: str) -> "Verdict":
        return cls(Status.UNGRADED, f"{UNSUITED_SAYS}: {why}.", error=_UNSUITED)

    def excused(self, why: str) -> "Verdict":
        """This failure, laid on its task. It is kept, in case the task proves sound after all."""
        kept = json.dumps([self.status, self.detail, self.error, self.message, self.cause])
        return self._replace(
            status=Status.UNGRADED, detail=why, error=_FAULT_OF_THE_TASK, message=kept, cause=None
        )

    def excused_as_unsuited(self, why: str) -> "Verdict":
        return self.excused(self.on_unsuited_task(why).detail)._replace(error=_UNSUITED)

    @property
    def unexcused(self) -> "Verdict | None":
        """The failure that `excused` made this from, if it did."""
        if not (self.blames_task and self.message):
            return None
        status, detail, error, message, cause = json.loads(self.message)
        return self._replace(
            status=Status(status), detail=detail, error=error, message=message, cause=cause
        )

    @property
    def blames_task(self) -> bool:
        """It is ungraded, and trying again will not help."""
        return self.status is Status.UNGRADED and self.error in (_FAULT_OF_THE_TASK, _UNSUITED)

    @property
    def is_our_fault(self) -> bool:
        return self.status is Status.UNGRADED and not self.blames_task

    @property
    def needs_standard_judge(self) -> bool:
        return self.status is Status.UNGRADED and self.error == _UNSUITED

    @property
    def result(self) -> str:
        """The verdict in human-eval's words."""
        if self.status is Status.PASSED:
            return "passed"
        if self.status is Status.TIMEOUT:
            return "timed out"
        if self.status is Status.UNGRADED:
            return "ungraded"
        has_own_words = self.error and self.error != CANONICAL_FAILS
        return f"failed: {self.message if has_own_words else self.detail}"

    def row_fields(self) -> dict[str, Any]:
        """What a result row adds to the sample's own fields."""
        fields: dict[str, Any] = {
            "passed": None if self.status is Status.UNGRADED else self.status is Status.PASSED,
            "result": self.result,
            "status": self.status.value,
            "detail": self.detail,
            "seconds": self.seconds,
        }
        if self.tests_total is not None:
            fields |= {"tests_passed": self.tests_passed, "tests_total": self.tests_total}
        if failure := self.failure:
            fields["failure"] = failure
        return fields | json.loads(self.extras) if self.extras else fields

    def with_extras(self, **fields: Any) -> "Verdict":
        """For what only some kinds of tests can tell. The caller bounds their size."""
        return self._replace(extras=json.dumps(json.loads(self.extras or "{}") | fields))

    @property
    def failure(self) -> dict[str, Any] | None:
        if self.cause is None:
            return None
        return {name: value for name in _OF_A_FAILURE if (value := getattr(self, name)) is not None}

    def without_secrets(self, why: str) -> "Verdict":
        """A sample sees the tests' inputs, and could put them in an exception's text or name."""
        if self.is_our_fault:
            return self
        if self.blames_task:
            detail, failure = f"Its tests cannot grade a sample. {why}", self.unexcused
            bare = Verdict(Status.UNGRADED, detail, error=self.error)
            excused = failure and failure.without_secrets(why).excused(detail)._replace(
                error=self.error
            )
            return excused or bare
        kept = {name: getattr(self, name) for name in _NO_SECRETS}
        if self.status is Status.PASSED:
            return Verdict(**kept)
        words = self.status.in_words
        return Verdict(**kept, detail=f"{words.capitalize()}. {why}", cause=words)

    def with_values(self, given: str | None, expected: str | None, got: str | None) -> "Verdict":
        return self._replace(input=_short(given), expected=_short(expected), got=_short(got))


def _short(text: str | None) -> str | None:
    is_short = text is None or len(text) <= MOST_VALUE_CHARS
    return text if is_short else f"{text!s:.{MOST_VALUE_CHARS - 1}}…"


@dataclass(frozen=True)
class Runtime:
    """Where a verdict was reached."""

    environment: str
    sandbox: str
    description: str
    image: str | None
    fingerprint: str
    packages: str = ""  # Of an added environment, as `name==version` with spaces between.
