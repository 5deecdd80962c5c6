"""MBPP's tasks, full or sanitized: a description, and asserts that follow the sample's program."""

import ast
import re

from proctor.benchmarks.loaders import humaneval
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.files.tables import list_in_a_cell
from proctor.languages.python.facts import Facts
from proctor.languages.python.own_tests import counted, is_separable
from proctor.languages.python.syntax import Unreadable
from proctor.model import AnswerForm, Task
from proctor.model.tests import RunToEnd

# bigcode-evaluation-harness's, and lm-eval's one.
STOP_WORDS = ("\nclass", "\nassert", '\n"""', "\nprint", "\nif", "\n<|/", "\n```", "[DONE]")
_FUNCTION = re.compile(r"^def\s++(\w++)", re.MULTILINE)


def starts_with_a_prompt(text: str) -> bool:
    return bool(re.match(r'\s*+"""\n.*\nassert ', text[:2000]))


def _task_from(row: TaskRow) -> Task:
    row.require_text("task_id")
    asserts = lines_in(row, "test_list")
    if not any(line.strip() for line in asserts):
        raise ValueError("its test_list is empty, so any code would pass.")
    set_up = [*lines_in(row, "test_imports"), *lines_in(row, "test_setup_code")]
    further_tests = lines_in(row, "test")  # MBPP+ has these, as Hugging Face holds it.
    code = "\n".join([*set_up, *asserts, *further_tests])
    try:
        facts = Facts(code)
    except Unreadable as error:
        raise ValueError(f"its test_list {error}") from None
    if facts.compares_and_never_asserts:
        raise ValueError("its test_list compares and never asserts, so wrong code would pass.")
    # The function may have a built-in's name, so the canonical code is the better witness.
    called = [name for name in _FUNCTION.findall(row.text("code")) if name in facts.used]
    needs = tuple(dict.fromkeys([*called, *sorted(facts.free)]))
    separable = len(needs) == 1 and is_separable(facts, needs[0]) and ast.Set not in facts.kinds
    description = row.text("text") or row.text("prompt")
    whole = RunToEnd(code, needs, separable)
    return Task(
        task_id=row.text("task_id"),
        # As bigcode-evaluation-harness and EvalPlus write it.
        prompt=f'"""\n{description}\n{asserts[0]}\n"""\n',
        tests=whole if further_tests else counted([*set_up, *asserts], whole),
        entry_point=needs[0] if needs else "",
        solution=row.text("code"),
        form=AnswerForm.PROGRAM,
        stop_words=STOP_WORDS,
    )


def lines_in(row: TaskRow, name: str) -> list[str]:
    value = row.get(name) or []
    # A table holds a list as JSON, or as Python printed it.
    lines = (list_in_a_cell(value, "lines") or [value]) if isinstance(value, str) else value
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise ValueError(f"its {name} should be a list of lines of Python.")
    return list(map(str, lines))


LOADER = Loader(
    fields=("task_id", "text", "prompt", "code", "test_list", "test_imports", "test_setup_code"),
    recognises=lambda row: (
        row.get("test_list") is not None and not row.has_text(*humaneval.REQUIRED)
    ),
    task_from=_task_from,
)
