"""LiveCodeBench's problems of code generation."""

import re
from datetime import date

from proctor.benchmarks.loaders import contest_cases, own_fields
from proctor.benchmarks.loaders.contest_cases import Published
from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable
from proctor.errors import shown
from proctor.model import AnswerForm, Task
from proctor.model.cases import CaseRules
from proctor.model.habits import LIVECODEBENCH
from proctor.model.tests import Cases

# Its judge sets no limit on memory.
RULES = CaseRules(
    in_solution_class=True,
    compare="livecodebench",
    prelude="livecodebench",
    habits=LIVECODEBENCH,
    seconds=6,
    memory_mb=4096,
)
FIELDS_OF_CASES = ("public_test_cases", "private_test_cases")
_FILES = ("test.jsonl", *(f"test{number}.jsonl" for number in range(2, 7)))
# `release_v3` has the problems of the first three files, and `v3` only those of the third.
RELEASES = {
    **{f"release_v{last}": _FILES[:last] for last in range(6, 0, -1)},
    **{f"v{only}": _FILES[only - 1 : only] for only in range(1, 7)},
    **{f"v{a}_v{b}": _FILES[a - 1 : b] for a in range(1, 7) for b in range(a + 1, 7)},
}
_BEFORE_CODE, _AFTER_CODE = "\n\nComplete this Python code:\n\n```python\n", "\n```"
_NO_CODE = "\n\nWrite a Python program that reads standard input and prints the answer."
_END = "\n\nEnd your reply with the whole solution in one code block.\n"


def _prompt(question: str, starter_code: str) -> str:
    request = _BEFORE_CODE + starter_code + _AFTER_CODE if starter_code else _NO_CODE
    return question.rstrip() + request + _END


def question_and_starter_code(prompt: str) -> tuple[str, str]:
    """Those that a task's prompt was made of. Any other prompt is all question."""
    if prompt.endswith(_AFTER_CODE + _END):
        question, _, code = prompt.removesuffix(_AFTER_CODE + _END).rpartition(_BEFORE_CODE)
        return question, code
    return prompt.removesuffix(_NO_CODE + _END), ""


def tests_from(groups: list[Published], function: str, row: TaskRow) -> Cases:
    as_case = contest_cases.of_json_lines if function else contest_cases.of_stdin
    rules = RULES._replace(function=function, first_private=contest_cases.first_private(groups))
    rules = own_fields.with_own_rules(rules, row)
    return row.packer.tests(map(as_case, contest_cases.pairs_of(groups)), rules)


def tests_of(row: TaskRow, task_id: str) -> Cases:
    about = row.get_json("metadata")
    function = about.get("func_name") if isinstance(about, dict) else None
    groups = [Published(row.get_json(name)) for name in FIELDS_OF_CASES]
    if not any(groups):
        raise Unusable(task_id, "without cases")
    return tests_from(groups, str(function or ""), row)


def _task_from(row: TaskRow) -> Task:
    task_id = row.get("question_id") if row.has("question_id") else row.get("task_id")
    if not isinstance(task_id, str | int):
        raise ValueError("a task of LiveCodeBench needs a question_id.")
    slices = (re.sub(r"\W", "", row.text(name))[:30] for name in ("platform", "difficulty"))
    return Task(
        task_id=str(task_id),
        prompt=_prompt(row.text("question_content"), row.text("starter_code")),
        tests=tests_of(row, str(task_id)),
        entry_point="",
        part=",".join(filter(None, slices)),
        form=AnswerForm.PROGRAM,
        date=_day(row.get("contest_date")),
    )


def _day(value: object) -> str:
    try:
        if isinstance(value, int | float):  # As pandas writes a date in JSON.
            return date.fromordinal(
                date(1970, 1, 1).toordinal() + int(value // 86_400_000)
            ).isoformat()
        return date.fromisoformat(str(value)[:10]).isoformat() if value else ""
    except (ValueError, OverflowError):
        raise ValueError(f"its contest_date is {shown(value)}, which is not a date.") from None


LOADER = Loader(
    fields=("question_id", "question_content", "starter_code", "contest_date", *FIELDS_OF_CASES),
    recognises=lambda row: any(map(row.has, FIELDS_OF_CASES)),
    task_from=_task_from,
    sorts_by_id=True,
)
