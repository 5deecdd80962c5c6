"""Finds the tests, id, prompt and solution of a published set's row, by the table of shapes.

Tests that are code are put into our own fields, for our own loaders. `contests.py` reads cases.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from proctor.benchmarks.loaders import multipl_e_tasks
from proctor.benchmarks.loaders.contest_cases import is_list
from proctor.benchmarks.loaders.loader import TaskRow, as_json, start_of
from proctor.extraction.extract import extract
from proctor.files import pickled
from proctor.files.large_json import Spooled, SpooledText
from proctor.languages.language import BadTests
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Extraction, Sample, Task
from proctor.model.task_fields import IDS, OF_TESTS, PROMPTS, SHAPES, SOLUTIONS, Shape

_STARTS_AS_CASES = re.compile(
    r"""(?:\[\s*+)?\{\s*+["'](?:inputs?|outputs?|fn_name|type|testtype|stdin|stdout)["']"""
)
_STARTS_AS_DATA = re.compile(r"""[\[{]\s*+["'{\]]|"(?!"")""")
_OF_CODE = ("assert_case", "functional", "pytest")  # The members that verl and rllm keep it in.
_OF_TRAINING_SETS = (
    *("test", "test_code", "test_cases", "unit_tests", "official_tests"),
    *("verification_info", "ground_truth", "reward_model"),
)
_PYTHON_3 = (3, "PYTHON3")  # Among the languages of CodeContests' solutions.


class Place(NamedTuple):
    field: str
    value: Any
    shape: Shape


def places_in(row: TaskRow) -> list[Place]:
    """Those that hold something."""
    found = []
    for shape in SHAPES.values():
        field, _, member = shape.tests.partition(".")
        value = row.get_large(field)
        if member and isinstance(value, str | SpooledText) and start_of(value).startswith("{"):
            value = row.get_json(field)
        if member:
            value = value.get(member) if isinstance(value, dict) else None
        if value is not None and not isinstance(value, float):
            found.append(Place(field, value, shape))
    return found


def holds_cases(value: Any) -> bool:
    if isinstance(value, str | SpooledText):
        start = start_of(value)
        is_packed = pickled.looks_packed(start) and re.fullmatch(r"[\w+/=]{16,}", start)
        return bool(is_packed or _STARTS_AS_CASES.match(start))
    first = next(iter(value), None) if is_list(value) else value
    names = ("input", "inputs", "stdin")
    return isinstance(first, dict) and any(first.get(name) is not None for name in names)


def is_of_a_training_set(row: TaskRow) -> bool:
    """Whatever its tests hold. Such sets have faulty rows, which must not cost them the rest."""
    has_their_id = not row.has("task_id") and any(map(row.has, (*IDS, "question", "reward_model")))
    return has_their_id and any(map(row.has_a_column, _OF_TRAINING_SETS))


def put_in_our_fields(row: TaskRow) -> None:
    """Leaves alone a row that has its tests in them already, or in those of a known benchmark."""
    is_a_benchmarks = multipl_e_tasks.is_its_task(row) or (
        row.has("task_id") and row.has("test_list")
    )
    if row.has("cases") or is_a_benchmarks:
        return
    if row.has("test") and not holds_cases(row.get_large("test")):
        if not row.has("task_id") and row.has("question"):  # KodCode's.
            _adopt(row, {})
        return
    # The first that holds tests decides. A later one may be named alike, and hold something else.
    for field, value, _ in places_in(row):
        if field == "inputs":
            return
        if fields := _our_fields_in(value, field, row):
            for name in (field, "test_imports", "test_setup_code", "test"):
                row.put(name, None)
            _adopt(row, fields)
        if fields or holds_cases(value):
            return


def _adopt(row: TaskRow, fields: dict[str, Any]) -> None:
    row.is_published = row.may_repeat = True
    for name, value in (fields | {"task_id": id_of(row)}).items():
        row.put(name, value)


def _our_fields_in(value: Any, field: str, row: TaskRow) -> dict[str, Any]:
    """Empty where `value` holds a contest's cases, or nothing that we know."""
    if isinstance(value, Spooled):
        return {}
    if isinstance(value, str) and _STARTS_AS_DATA.match(value.lstrip()):
        if holds_cases(value) and not re.search(r"""['"](?:assert_case|stdin)['"]""", value):
            return {}
        value = as_json(value, f"its {field}")
    if isinstance(value, str):
        return {"test": value} if value.strip() and not holds_cases(value) else {}
    if isinstance(value, dict):
        return _our_fields_among({name: one for name, one in value.items() if one}, field, row)
    first = next(iter(value), None) if isinstance(value, list) else None
    if isinstance(first, dict):
        return {"cases": value} if first.keys() & {"stdout", "args"} else {}
    if not isinstance(first, str):
        return {}
    set_up = [row.get(name) or [] for name in ("test_imports", "test_setup_code")]
    return {"test": [*(line for lines in set_up for line in _listed(lines)), *value]}


def _our_fields_among(members: dict[str, Any], field: str, row: TaskRow) -> dict[str, Any]:
    kind = next(filter(members.get, _OF_CODE), None)
    if kind is None:
        is_a_whole_row = members.keys() & set(OF_TESTS) - {"inputs", "outputs"}
        return members if is_a_whole_row else {}
    lists = (members.get(name) for name in ("inputs", "outputs"))
    has_cases = any(any(one) for one in lists if isinstance(one, list))
    if has_cases or len(members.keys() & set(_OF_CODE)) > 1:
        raise BadTests(f'its {field} has both "{kind}" and other tests. Keep one kind.')
    fields = {"test": members[kind]}
    if kind == "pytest":
        fields["runner"] = "pytest"
    elif kind == "functional" and "Solution()" in str(members[kind]) and not row.has("prelude"):
        fields["prelude"] = "leetcode"  # rllm's judge puts the like before each program.
    return fields


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def id_of(row: TaskRow) -> str:
    names = [*IDS, "name"] if row.has("public_tests") else IDS
    extra = row.get("extra_info")
    # Some sets have 0 as every row's index.
    index = extra.get("index") or None if isinstance(extra, dict) else None
    ids = [*map(row.get, names), index]
    found = next((one for one in ids if isinstance(one, str | int | float) and one != ""), None)
    # TACO has no ids, and its scripts number the rows from 0.
    return str(row.position if found is None else found).removesuffix(".0")


def prompt_of(row: TaskRow, further_names: tuple[str, ...] = ()) -> str:
    request = row.get("responses_create_params")
    messages = request.get("input") if isinstance(request, dict) else row.get("prompt")
    if isinstance(messages, list):
        texts = (one.get("content") for one in messages if isinstance(one, dict))
        return "\n\n".join(text for text in texts if isinstance(text, str))
    statement = next(filter(None, map(row.text, (*PROMPTS, *further_names))), "")
    starter_code = row.text("starter_code").strip("\n")
    return f"{statement}\n\n```python\n{starter_code}\n```" if starter_code.strip() else statement


def completed(task: Task, row: TaskRow, shapes: list[Shape]) -> Task:
    """With the prompt and the solution that the row has under a set's names, if it lacks them."""
    is_a_program = task.form is AnswerForm.PROGRAM
    if not (is_a_program or task.tests.names_needed):  # Another field would not follow its prompt.
        return task
    if row.is_published and not task.prompt:
        task = replace(task, prompt=prompt_of(row, tuple(shape.prompt for shape in shapes)))
    names = (*SOLUTIONS, *(shape.solution for shape in shapes if shape.solution))
    solution = task.solution or next(filter(None, (_solution_in(row, one) for one in names)), "")
    if solution.lstrip().startswith("```") or (not task.solution and "\n```" in solution):
        bare = replace(task, prompt="", form=AnswerForm.PROGRAM)
        solution = extract(Sample(0, solution, {}), bare, Extraction.CHAT)[0].code
    solution = solution or _first_of_the_solutions(row)
    return task if solution == task.solution else replace(task, solution=solution)


def _solution_in(row: TaskRow, name: str) -> str:
    value = row.get_large(name)
    if isinstance(value, list):  # AceCode's replies, each with the share of tests that it passed.
        right = (one for one in value if isinstance(one, dict) and one.get("pass_rate") == 1)
        value = next(right, {}).get("completion")
    return value if isinstance(value, str) else ""


def _first_of_the_solutions(row: TaskRow) -> str:
    """In Python."""
    try:
        solutions = row.get_json("solutions")
    except ValueError:  # No verdict depends on them.
        return ""
    if isinstance(solutions, dict):
        pairs = zip(
            *(_listed(solutions.get(one)) for one in ("language", "solution")), strict=False
        )
        solutions = [next((code for language, code in pairs if language in _PYTHON_3), "")]
    first = next(iter(solutions), "") if is_list(solutions) else ""
    return first if isinstance(first, str) and row.language == DEFAULT_LANGUAGE else ""
