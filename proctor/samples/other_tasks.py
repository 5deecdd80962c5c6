"""Notices that a file is of other tasks than those its ids were matched to.

Many benchmarks number their tasks alike, so ids alone can mislead. What a row says of its task is
firm evidence. The names of the functions in its code are weak evidence, as a model may be at fault.
"""

import re
from collections import defaultdict
from enum import Enum, auto
from typing import Any, NamedTuple

from proctor.benchmarks.benchmark import Benchmark
from proctor.errors import InputError, shown
from proctor.files.names import simple
from proctor.languages import language_named
from proctor.model import AnswerForm, Task
from proctor.samples.shapes import Row

_FUNCTION = re.compile(r"^(?:def|function|func|fun|sub|fn) ++(\w++) ?[({]", re.MULTILINE)
_STARTS_AS_A_BODY = re.compile(r"[\r\n]*+[ \t]")
# With fewer tasks, or fewer names than this, a model's habits can explain the code.
_FEWEST_FUNCTIONS = 5
_NEARLY_ALL = 0.8
_OWN_TASKS = "Name their benchmark with --benchmark, or give the tasks with --problems."


class _Kind(Enum):
    STATED = auto()  # The row names another entry point or language, or has asserts of another.
    PROMPT = auto()  # Its prompt is another task's.
    CODE = auto()  # Its code defines functions, and never mentions the task's.
    SIDE = auto()  # It predicts an input where an output is asked, or the other way round.


class _Mismatch(NamedTuple):
    kind: _Kind
    task: Task
    what: str
    function: str = ""


class Evidence:
    """For one file. It looks at the first row of each task."""

    def __init__(self, file: str, *, benchmark_is_named: bool) -> None:
        self._file, self._benchmark_is_named = file, benchmark_is_named
        self._seen: set[int] = set()
        self._mismatches: defaultdict[_Kind, list[_Mismatch]] = defaultdict(list)
        self._ids_are_numbers = True
        self._has_a_right_function = False

    def add(self, row: Row, position: int, task: Task) -> None:
        if task.form is AnswerForm.PATCH:  # It has no function or language to go by.
            return
        self._has_a_right_function = self._has_a_right_function or any(
            _mentions(entry.text or "", task) for entry in row.entries
        )
        if position in self._seen:
            return
        self._seen.add(position)
        self._ids_are_numbers &= row.task.removesuffix(".0").isdecimal()
        about = {simple(name): value for name, value in (row.about or {}).items()}
        text = row.entries[0].text or ""
        if task.form is AnswerForm.EXPRESSION:
            mismatch = _of_the_other_side(about, text, task)
        else:
            mismatch = _stated(about, task) or _by_prompt(about, task) or _by_code(text, task)
        if mismatch:
            self._mismatches[mismatch.kind].append(mismatch)

    def conclude(self, benchmark: Benchmark) -> str | None:
        """A warning, if there is doubt. Raises InputError where there is none."""
        found = max(self._mismatches.values(), key=len, default=[])
        if len(found) <= len(self._seen) / 2:
            return None
        first = found[0]
        facts = (
            f"in {len(found):,} of its {len(self._seen):,} tasks the rows do not fit. "
            f"For {shown(first.task.task_id)}, {first.what}."
        )
        refusal = f"{self._file} is not of {benchmark.name}'s tasks: {facts}"
        if first.kind is _Kind.STATED:
            raise InputError(f"{refusal} {_OWN_TASKS}")
        if first.kind is _Kind.SIDE:
            advice = "Name its part, as in --benchmark cruxeval:input, or give each row its `part`."
            is_a_guess = not benchmark.name.endswith(f":{first.task.part}")
            if is_a_guess and len(found) >= _FEWEST_FUNCTIONS:
                raise InputError(f"{self._file} seems to be of the other part: {facts} {advice}")
            return f"{self._file} may be of the other part: {facts} {advice}"
        if owner := _owner_of_functions(found, benchmark):
            raise InputError(
                f"{self._file} has samples under the wrong ids: {facts} That is the function of "
                f"{shown(owner.task_id)}. Do the numbers start from 1, or is it a shard? "
                "Give each row its own task_id."
            )
        if not self._benchmark_is_named and self._rules_out_a_guess(found):
            raise InputError(
                f"{refusal} {_OWN_TASKS} To grade it anyway, add --benchmark {benchmark.name}."
            )
        return (
            f"{self._file} may be of other tasks than {benchmark.name}'s: {facts} Is it of another "
            "benchmark, or do its numbers start from 1?"
        )

    def _rules_out_a_guess(self, found: list[_Mismatch]) -> bool:
        """Whether this outweighs the ids, from which alone the benchmark was inferred."""
        if found[0].kind is _Kind.PROMPT:
            return self._ids_are_numbers or not found[0].function
        return (
            self._ids_are_numbers
            and not self._has_a_right_function
            and len(found) >= _NEARLY_ALL * len(self._seen)
            and _are_varied(found)
        )


def _are_varied(found: list[_Mismatch]) -> bool:
    """As against a model that gives every task the same few names."""
    return len({one.function for one in found}) >= max(_FEWEST_FUNCTIONS, len(found) / 2)


def _owner_of_functions(found: list[_Mismatch], benchmark: Benchmark) -> Task | None:
    """Where nearly all the functions are those of other tasks, the task of the first."""
    if not _are_varied(found):
        return None
    owners = {task.entry_point: task for task in benchmark.tasks}
    owned = sum(one.function in owners for one in found)
    return owners.get(found[0].function) if owned >= _NEARLY_ALL * len(found) else None


def _mentions(text: str, task: Task) -> bool:
    name = task.entry_point
    return name in text and bool(re.search(rf"\b{re.escape(name)}\b", text))


def _stated(about: dict[str, Any], task: Task) -> _Mismatch | None:
    language, entry_point = about.get("language"), about.get("entrypoint")
    if isinstance(language, str) and language_named(language) not in (None, task.language):
        return _Mismatch(_Kind.STATED, task, f"the row is in {language}, not {task.language}")
    if isinstance(entry_point, str) and entry_point.isidentifier():
        # Translations of a task spell its function in their own case.
        if simple(entry_point) != simple(task.entry_point):
            what = f"the row's entry_point is {shown(entry_point)}, not {shown(task.entry_point)}"
            return _Mismatch(_Kind.STATED, task, what)
    elif about.get("testlist") and not _mentions(str(about["testlist"]), task):
        what = (
            f"the row has a test_list that never calls {shown(task.entry_point)}. "
            "That is the format of MBPP"
        )
        return _Mismatch(_Kind.STATED, task, what)
    return None


def _of_the_other_side(about: dict[str, Any], text: str, task: Task) -> _Mismatch | None:
    """A task of CRUXEval has the same id in both parts."""
    said = about.get("part") or about.get("mode")
    if said == task.part:
        return None
    if said in ("input", "output"):
        return _Mismatch(_Kind.STATED, task, f"the row predicts an {said}, not an {task.part}")
    if task.part == "output" and text.startswith("f(") and "==" not in text:
        return _Mismatch(_Kind.SIDE, task, "the answer is a call of f, and an output is asked")
    if task.part == "input" and text.strip() and "f(" not in text:
        return _Mismatch(_Kind.SIDE, task, "the answer is no call of f, and an input is asked")
    return None


def _by_prompt(about: dict[str, Any], task: Task) -> _Mismatch | None:
    prompt, test = about.get("prompt"), about.get("test") or about.get("tests")
    if about.get("testlist") and task.form is not AnswerForm.PROGRAM:
        return _Mismatch(_Kind.PROMPT, task, "the row has a test_list, as MBPP's tasks do")
    if not isinstance(prompt, str) or prompt.split() == task.prompt.split():
        return None
    if functions := _other_functions(prompt, task):
        what = f"the prompt is for {shown(functions[-1])}, not {shown(task.entry_point)}"
        return _Mismatch(_Kind.PROMPT, task, what, functions[-1])
    # People reword a task's prompt, or add to its tests. With both changed, it is another task.
    has_tests = isinstance(test, str) and "assert" in test
    if has_tests and _differ(str(test), task.tests.source) and _differ(prompt, task.prompt):
        return _Mismatch(_Kind.PROMPT, task, "the row has its own prompt and tests")
    return None


def _by_code(text: str, task: Task) -> _Mismatch | None:
    functions = [] if _STARTS_AS_A_BODY.match(text) else _other_functions(text, task)
    if not functions:
        return None
    what = f"the code defines {shown(functions[-1])}, not {shown(task.entry_point)}"
    return _Mismatch(_Kind.CODE, task, what, functions[-1])


def _other_functions(text: str, task: Task) -> list[str]:
    return [] if _mentions(text, task) else _FUNCTION.findall(text)


def _differ(theirs: str, ours: str) -> bool:
    theirs, ours = "".join(theirs.split()), "".join(ours.split())
    return ours not in theirs and theirs not in ours
