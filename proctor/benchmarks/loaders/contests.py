"""APPS, TACO and CodeContests, as they are published and as trainers keep them."""

import re
from collections.abc import Iterator
from typing import Any

from proctor.benchmarks.loaders import contest_cases, livecodebench, own_fields
from proctor.benchmarks.loaders.contest_cases import Published, is_list
from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable, as_json, start_of
from proctor.files import long_integers, pickled
from proctor.files.large_json import SpooledText
from proctor.languages import LANGUAGES
from proctor.languages.language import BadTests
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.model.cases import Case, CaseRules
from proctor.model.tests import Cases, Tests

_APPS = CaseRules(in_solution_class=True, compare="apps", prelude="apps", seconds=4)
_CODECONTESTS = CaseRules(compare="codecontests", seconds=10)
_OF_CODECONTESTS = ("public_tests", "private_tests", "generated_tests")
# Where other rows have their cases: a field, or a field and its member.
_PLACES = (
    ("input_output", ""),  # APPS and TACO
    ("verifier_metadata", "unit_tests"),  # NeMo Gym
    ("reward_model", "ground_truth"),  # verl
    ("verification_info", "test_cases"),  # Open R1
    ("ground_truth", ""),
    ("test_list", ""),  # MapCoder
    ("test", ""),  # SandboxFusion
    ("tests", ""),
    ("test_cases", ""),
)
FIELDS_OF_CASES = ("inputs", "outputs", *_OF_CODECONTESTS, *(field for field, _ in _PLACES))
_STARTS_AS_CASES = re.compile(
    r'(?:\[\s*+)?\{\s*+"(?:inputs?|outputs?|fn_name|type|testtype|assert_case)"'
)
_IDS = ("task_id", "problem_id", "question_id", "id", "hash_id")
_PROMPTS = ("prompt", "question", "description", "content", "problem", "problem_statement")
_PYTHON_3 = (3, "PYTHON3")  # Among the languages of CodeContests' solutions.


def holds_cases(value: Any) -> bool:
    if isinstance(value, str | SpooledText):
        start = start_of(value)
        is_packed = pickled.looks_packed(start) and re.fullmatch(r"[\w+/=]{16,}", start)
        return bool(is_packed or _STARTS_AS_CASES.match(start))
    first = next(iter(value), None) if is_list(value) else value
    return isinstance(first, dict) and not first.keys().isdisjoint(
        {"input", "inputs", "assert_case"}
    )


def _place_of_cases(row: TaskRow) -> tuple[str, Any] | None:
    for field, member in _PLACES:
        value = row.get_large(field)
        if member and isinstance(value, str) and value.startswith("{"):
            value = row.get_json(field)
        if member:
            value = value.get(member) if isinstance(value, dict) else None
        if holds_cases(value) or (field == "input_output" and value is not None):
            return field, value
    lists = {name: row.get_large(name) for name in ("inputs", "outputs")}
    if all(map(is_list, lists.values())):  # APPS's input_output.json.
        return "inputs", lists | {name: row.get(name) for name in ("fn_name", "assert_case")}
    return None


def _recognises(row: TaskRow) -> bool:
    is_of_apps = row.has_text("question") and row.get_large("solutions") is not None
    is_like_humaneval = row.has_text("entry_point", "prompt", "test")
    has_cases = any(map(row.has, _OF_CODECONTESTS)) or _place_of_cases(row) is not None
    return (has_cases or is_of_apps) and not is_like_humaneval


def tests_of(row: TaskRow, task_id: str) -> Tests:
    if row.text("test").strip() and not holds_cases(row.text("test")):
        raise ValueError('it has both a "test" and cases. Keep one kind.')
    if any(map(row.has, _OF_CODECONTESTS)):
        field, groups = "", [Published(row.get_json(name)) for name in _OF_CODECONTESTS]
    else:
        field, value = _place_of_cases(row) or ("", None)
        groups = [Published(as_json(value, f"its {field}"))]
    if isinstance(groups[0].value, dict) and groups[0].value.get("assert_case"):
        return _asserts_of_verl(groups[0].value, row)
    if not all(group.is_paired for group in groups):
        raise Unusable(task_id, "without an output for each input")
    first = next(contest_cases.pairs_of(groups), None)
    if first is None:
        raise Unusable(task_id, "without cases")
    function = groups[0].function or row.text("fn_name") or _function_in_metadata(row)
    if isinstance(first[0], list) and not all(isinstance(line, str) for line in first[0]):
        function = function or row.text("entry_point").rpartition(".")[2]
    if groups[0].is_of_calls and not function:
        raise BadTests('its cases call a function, and it has no "func_name" to say which.')
    if field == "test_list" and row.text("starter_code").strip():
        raise Unusable(task_id, "called with arguments whose types the file has lost")
    if _is_of_livecodebench(row, function, first):
        return livecodebench.tests_from(groups, function, row)
    rules = _CODECONTESTS if field in ("", "test") else _APPS
    if row.language != DEFAULT_LANGUAGE:
        rules = rules._replace(prelude="")
    rules = rules._replace(function=function, first_private=contest_cases.first_private(groups))
    rules = own_fields.with_own_rules(rules, row)
    if function:
        return _calls_of_apps(groups, rules, row)
    return row.packer.tests(map(contest_cases.of_stdin, contest_cases.pairs_of(groups)), rules)


def _asserts_of_verl(tests: dict[str, Any], row: TaskRow) -> Tests:
    """Pieces of code that each follow the program, beside inputs and outputs that are empty."""
    pieces = tests["assert_case"]
    if not (is_list(pieces) and all(isinstance(piece, str) for piece in pieces)):
        raise BadTests('its "assert_case" should be a list of pieces of code.')
    if any(any(tests.get(name) or ()) for name in ("inputs", "outputs")):
        raise BadTests('it has both "assert_case" and inputs or outputs. Keep one kind.')
    return LANGUAGES[row.language].own_tests("\n".join(pieces), "")


def _function_in_metadata(row: TaskRow) -> str:
    about = row.get("metadata")
    if isinstance(about, str) and '"func_name"' in about:
        about = row.get_json("metadata")
    return str(about.get("func_name") or "") if isinstance(about, dict) else ""


def _is_of_livecodebench(row: TaskRow, function: str, first: tuple[Any, Any]) -> bool:
    """Only its arguments are text, and only its cases come packed."""
    if function and isinstance(first[0], str):
        return True
    _, value = _place_of_cases(row) or ("", None)
    return isinstance(value, str | SpooledText) and pickled.looks_packed(start_of(value))


def _calls_of_apps(groups: list[Published], rules: CaseRules, row: TaskRow) -> Cases:
    """Its problems from Codewars have each expected value inside a list, and LeetCode's do not.

    APPS's judge takes the first item of any expected list for a right answer. We do not.
    """
    outputs = (expected for _, expected in contest_cases.pairs_of(groups))
    look_wrapped = all(isinstance(one, list) and len(one) == 1 for one in outputs)
    prompt = _prompt(row)
    look_wrapped = look_wrapped and "class Solution" not in prompt
    are_wrapped = look_wrapped and f"def {rules.function}" in prompt

    def cases() -> Iterator[Case]:
        for given, expected in contest_cases.pairs_of(groups):
            arguments = given if isinstance(given, list) else [given]
            yield Case(
                *map(long_integers.dumps, (arguments, expected[0] if are_wrapped else expected))
            )

    in_doubt = look_wrapped and not are_wrapped
    return row.packer.tests(cases(), rules._replace(integer_keys=True, may_be_wrapped=in_doubt))


def _task_id(row: TaskRow) -> str:
    names = [*_IDS, "name"] if any(map(row.has, _OF_CODECONTESTS)) else _IDS
    extra = row.get("extra_info")
    # Some sets have 0 as every row's index.
    index = extra.get("index") or None if isinstance(extra, dict) else None
    ids = [*map(row.get, names), index]
    found = next((one for one in ids if isinstance(one, str | int | float) and one != ""), None)
    # TACO has no ids, and its scripts number the rows from 0.
    return str(row.position if found is None else found).removesuffix(".0")


def _prompt(row: TaskRow) -> str:
    request = row.get("responses_create_params")
    messages = request.get("input") if isinstance(request, dict) else row.get("prompt")
    if isinstance(messages, list):
        texts = (one.get("content") for one in messages if isinstance(one, dict))
        return "\n\n".join(text for text in texts if isinstance(text, str))
    statement = next(filter(None, map(row.text, _PROMPTS)), "")
    starter_code = row.text("starter_code").strip("\n")
    return f"{statement}\n\n```python\n{starter_code}\n```" if starter_code.strip() else statement


def _solution(row: TaskRow) -> str:
    """The first in Python, for `verify`."""
    try:
        solutions = row.get_json("solutions")
    except ValueError:  # No verdict depends on them.
        return ""
    if isinstance(solutions, dict):
        pairs = zip(solutions.get("language") or [], solutions.get("solution") or [], strict=False)
        solutions = [next((code for language, code in pairs if language in _PYTHON_3), "")]
    first = next(iter(solutions), "") if is_list(solutions) else ""
    return first if isinstance(first, str) and row.language == DEFAULT_LANGUAGE else ""


def _task_from(row: TaskRow) -> Task:
    task_id, row.may_repeat = _task_id(row), True
    tests = tests_of(row, task_id)
    return Task(
        task_id=task_id,
        prompt=_prompt(row),
        tests=tests,
        entry_point=next(iter(tests.names_needed), "") if tests.source else "",
        language=row.language,
        solution=row.text("canonical_solution") or _solution(row),
        form=AnswerForm.PROGRAM,
    )


LOADER = Loader(("task_id", "prompt", "input_output", "solutions"), _recognises, _task_from)
