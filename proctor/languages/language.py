"""What every language provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from proctor.model import GradingConfig, Limits, Status, Task, Verdict, feedback
from proctor.model.cases import CaseRules
from proctor.model.tests import RunToEnd
from proctor.sandbox.jobs import Job, Outcome


class Blocks(Enum):
    """How its code shows where a block ends, which decides how code is found in a reply."""

    BY_INDENT = auto()
    BY_DELIMITERS = auto()


class Stub(Enum):
    """A program that defines what the tests take from a sample, and solves nothing."""

    RETURNS_NONE = auto()
    RETURNS_OBJECT = auto()  # A new one, which equals nothing.
    # For tests that go on to use a result: as empty and as full a value as can be, of no type.
    RETURNS_LEAST = auto()
    RETURNS_MOST = auto()
    # It fails in a way of its own at its first use. So any other failure owes nothing to it.
    TRIPWIRE = auto()


class Script(NamedTuple):
    """A whole program, and what it is to be run on."""

    code: str
    stdins: Sequence[str]
    most_output_bytes: int  # For each of those.
    files: Mapping[str, str] = {}  # In base64, by path.
    fetch: Sequence[str] = ()


class BadTests(ValueError):
    """They cannot be read, or would give every sample the same verdict. Its text says why."""


class Language(ABC):
    name: str
    aliases: tuple[str, ...]
    blocks: Blocks
    # Where a base model has gone past the end of a function.
    stop_words: tuple[str, ...]
    # For a sample of a user's own tasks.
    default_seconds: float
    has_compiler: bool

    @property
    def short_name(self) -> str:
        """For a narrow column."""
        return self.aliases[0] if len(self.name) > 5 and self.aliases else self.name

    @abstractmethod
    def validate_entry_point(self, name: str) -> None:
        """Raises BadTests."""

    @abstractmethod
    def validate_check(self, code: str) -> None:
        """For tests in HumanEval's layout. Raises BadTests."""

    @abstractmethod
    def own_tests(self, code: str, entry_point: str) -> RunToEnd:
        """The code that a user gave to follow a whole program, ready to run. Raises BadTests."""

    def why_not_strictly(self, task: Task) -> str:
        """Empty if the task's tests can run in a process of their own, apart from the sample."""
        return f"in {self.name}, tests run in the sample's own process"

    @abstractmethod
    def job_for_check(self, source: str, task: Task, config: GradingConfig) -> Job:
        """The task's tests continue the source, in HumanEval's layout."""

    @abstractmethod
    def job_for_tests(self, source: str, task: Task, config: GradingConfig) -> Job:
        """The source is a whole program, and the task's tests follow it."""

    @abstractmethod
    def verdict(self, job: Job, outcome: Outcome, limits: Limits) -> Verdict:
        """On either of those two jobs."""

    def with_feedback(self, verdict: Verdict, job: Job, outcome: Outcome) -> Verdict:
        """That verdict, with the traceback or the compiler's errors, and any output."""
        return feedback.with_texts(verdict, outcome.body.decode("utf-8", "replace"), "")

    @abstractmethod
    def stub(self, kind: Stub, task: Task) -> str | None:
        """A whole program. None where the language cannot write one without knowing the types."""

    @abstractmethod
    def has_no_check(self, task: Task) -> bool:
        """Whether its tests plainly hold nothing that could fail a wrong answer."""

    @abstractmethod
    def may_be_set_up(self, failure: Verdict, source: str) -> bool:
        """Whether the tests might meet that failure with any program. A control run decides."""

    @abstractmethod
    def job_for_script(self, script: Script, config: GradingConfig) -> Job: ...

    def validate_rules(self, rules: CaseRules) -> None:
        """Raises BadTests for those that `job_for_cases` cannot follow."""
        if rules.function or rules.prelude:
            raise BadTests(f'"args" and "prelude" are for Python, not {self.name}.')

    def job_for_cases(self, script: Script, rules: CaseRules, config: GradingConfig) -> Job:
        return self.job_for_script(script, config)

    @abstractmethod
    def job_for_python_script(self, script: Script, config: GradingConfig) -> Job:
        """To run in this language's sandboxes, all of which have Python."""

    @abstractmethod
    def file_of(self, code: str) -> str:
        """Where a script is saved, in the scratch folder."""

    @abstractmethod
    def explain_failure(self, output: str, *, of_compiler: bool) -> tuple[Status, str]:
        """The status of a program that failed, and the line of its output that says why."""
