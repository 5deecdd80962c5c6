"""A task, the form in which it is stored, and the samples that answer it."""

import hashlib
import json
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from proctor.model.tests import Tests, stored_tests

DEFAULT_LANGUAGE = "python"

# A task's digest is stored data, and is that of its stored form. So every task has these fields,
# as in the first release, and any other only where it differs from its default.
_ALWAYS_STORED = ("task_id", "prompt", "entry_point", "language", "part", "solution")
_PLAIN_OPTIONAL = (
    "suffix",
    "instruction",
    "date",
    "own_environment",
    "timeout",
    "memory",
    "is_private",
    "prelude",
)
_FIRST_TEST_FIELDS = {"test": "", "cases": "", "own_tests": False}


class AnswerForm(StrEnum):
    """What a model is to write."""

    CONTINUATION = "continuation"  # The rest of the function that the prompt begins.
    PROGRAM = "program"  # All of the code. The prompt only describes it.
    SPAN = "span"  # Exactly the characters between the prompt and the suffix.
    BODY = "body"  # The rest of the function, up to a stop word. The suffix, if any, closes it.
    PATCH = "patch"  # A diff of a repository. The prompt says what is wrong with it.
    EXPRESSION = "expression"  # One side of the assert that the prompt ends in.


@dataclass(frozen=True)
class Task:
    task_id: str
    prompt: str
    tests: Tests
    entry_point: str
    language: str = DEFAULT_LANGUAGE
    part: str = ""  # Of a benchmark that has several.
    solution: str = ""  # The canonical answer, if there is one.
    form: AnswerForm = AnswerForm.CONTINUATION
    suffix: str = ""  # What follows a span or a body.
    stop_words: tuple[str, ...] = ()  # Where a base model's program ends.
    instruction: str = ""  # The prompt in words, for a chat model, where it has two.
    date: str = ""  # When it was published, as YYYY-MM-DD.
    is_private: bool = False  # No verdict may show anything of its tests.
    prelude: str = ""  # Names the imports that go before a program with a `test`.
    files: tuple[tuple[str, str], ...] = ()  # The path and text of each, in the working folder.
    # What it asks for by itself, which outranks a run's options.
    own_environment: str = ""
    timeout: float | None = None
    memory: int | None = None

    def environment(self, asked: str | None = None) -> str:
        """The name of the one that its samples run in, in a run that `asked` for one."""
        if self.tests.image:
            return self.tests.usual_environment
        if self.language != DEFAULT_LANGUAGE:
            return self.language
        return self.own_environment or asked or self.tests.usual_environment or self.language

    @property
    def canonical_program(self) -> str:
        """Empty if it has no canonical solution."""
        stands_alone = self.form in (AnswerForm.PROGRAM, AnswerForm.PATCH, AnswerForm.EXPRESSION)
        if stands_alone or not self.solution:
            return self.solution
        return self.prompt + self.solution + self.suffix

    @property
    def size(self) -> int:
        """In characters."""
        texts = (self.prompt, self.solution, self.suffix, *(text for _, text in self.files))
        return self.tests.size + sum(map(len, texts))

    @property
    def size_in_memory(self) -> int:
        """Without the tests that are stored apart."""
        return len(self.as_json) if self.tests.pack_digests else self.size

    def stored_fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _ALWAYS_STORED}
        for name in ("form", "stop_words", "files", *_PLAIN_OPTIONAL):
            if getattr(self, name) != getattr(Task, name):
                fields[name] = getattr(self, name)
        return fields | _FIRST_TEST_FIELDS | self.tests.stored_fields()

    @classmethod
    def from_stored_fields(cls, fields: dict[str, Any]) -> "Task":
        return cls(
            **{name: fields[name] for name in _ALWAYS_STORED},
            tests=stored_tests(fields),
            form=AnswerForm(fields.get("form", cls.form)),
            **{name: fields[name] for name in _PLAIN_OPTIONAL if name in fields},
            stop_words=tuple(fields.get("stop_words", ())),
            files=tuple(map(tuple, fields.get("files", ()))),
        )

    @property
    def as_json(self) -> str:
        return json.dumps(self.stored_fields(), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> "Task":
        return cls.from_stored_fields(json.loads(text))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.as_json.encode()).hexdigest()


class Sample(NamedTuple):
    """One row of a user's file."""

    task: int  # Its position in the benchmark.
    text: str | None
    fields: dict[str, Any]  # What its result row repeats.
    whole: bool = False  # The text is known to be a whole program.
    cut_off: bool = False  # The generator says that it ran out of tokens.
    from_harness: bool = False  # One that may have put the task's own text around the model's.


class Program(NamedTuple):
    """What runs for a sample. Samples with the same task and program run once."""

    code: str  # Empty where the sample holds none.
    follows_prompt: bool = True
    extracted: bool = False
    fallback: str | None = None  # A whole program, to run instead if `code` does not compile.

    def source(self, task: Task) -> str:
        return task.prompt + self.code if self.code and self.follows_prompt else self.code


class Work(NamedTuple):
    task: Task
    program: Program
