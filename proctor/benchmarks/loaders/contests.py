"""Contest problems such as APPS's and CodeContests', as published and as trainers keep them."""

from collections.abc import Iterator
from typing import Any

from proctor.benchmarks.loaders import codeforces, contest_cases, livecodebench, own_fields
from proctor.benchmarks.loaders.contest_cases import Published, is_list
from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable, as_json, start_of
from proctor.benchmarks.loaders.shapes import holds_cases, id_of, places_in, prompt_of
from proctor.files import long_integers, pickled
from proctor.files.large_json import SpooledText
from proctor.languages.language import BadTests
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.model.cases import Case, CaseRules
from proctor.model.tests import Cases

_APPS = CaseRules(in_solution_class=True, compare="apps", prelude="apps", seconds=4)
_CODECONTESTS = CaseRules(compare="codecontests", seconds=10)
_OF_CODECONTESTS = ("public_tests", "private_tests", "generated_tests")
_WITH_LOADERS_OF_THEIR_OWN = ("public_tests", "public_test_cases", "official_tests")


def _place_of_cases(row: TaskRow) -> tuple[str, Any] | None:
    for field, value, _ in places_in(row):
        if field == "inputs" and row.has("outputs"):  # APPS's input_output.json, and rStar-Coder.
            if _is_a_list(value) and _is_a_list(row.get_large("outputs")):
                lists = {name: row.get_json(name) for name in ("inputs", "outputs")}
                return field, lists | {"fn_name": row.get("fn_name") or row.get("func_name")}
        elif field == "input_output" or (
            holds_cases(value) and field not in _WITH_LOADERS_OF_THEIR_OWN
        ):
            return field, value
    return None


def _is_a_list(value: Any) -> bool:
    return is_list(value) or (isinstance(value, str | SpooledText) and start_of(value)[:1] == "[")


def _recognises(row: TaskRow) -> bool:
    has_other_tests = row.is_published and (row.has("test") or row.has("cases"))
    if has_other_tests or row.has_text("entry_point", "prompt", "test"):
        return False
    is_of_apps = row.has_text("question") and row.get_large("solutions") is not None
    has_cases = any(map(row.has, _OF_CODECONTESTS)) or _place_of_cases(row) is not None
    return has_cases or is_of_apps or codeforces.recognises(row)


def tests_of(row: TaskRow, task_id: str) -> Cases:
    if codeforces.recognises(row):
        return codeforces.tests_of(row, task_id)
    if row.text("test").strip() and not holds_cases(row.text("test")):
        raise ValueError('it has both a "test" and cases. Keep one kind.')
    if any(map(row.has, _OF_CODECONTESTS)):
        field, groups = "", [Published(row.get_json(name)) for name in _OF_CODECONTESTS]
    else:
        field, value = _place_of_cases(row) or ("", None)
        groups = [Published(as_json(value, f"its {field}"))]
    if field == "inputs" and row.has("func_name"):
        groups = [groups[0]._replace(values_are_json=True)]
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
    is_of_sandbox_fusion = field == "test" and not isinstance(groups[0].value, dict)
    rules = _CODECONTESTS if is_of_sandbox_fusion or not field else _APPS
    if row.language != DEFAULT_LANGUAGE:
        rules = rules._replace(prelude="")
    rules = rules._replace(function=function, first_private=contest_cases.first_private(groups))
    rules = own_fields.with_own_rules(rules, row)
    if function:
        return _calls_of_apps(groups, rules, row)
    return row.packer.tests(map(contest_cases.of_stdin, contest_cases.pairs_of(groups)), rules)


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
    prompt = prompt_of(row)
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


def _task_from(row: TaskRow) -> Task:
    task_id, row.may_repeat = id_of(row), True
    return Task(
        task_id=task_id,
        prompt=codeforces.statement_of(row) or prompt_of(row),
        tests=tests_of(row, task_id),
        entry_point="",
        language=row.language,
        form=AnswerForm.PROGRAM,
    )


LOADER = Loader(("task_id", "prompt", "input_output", "solutions"), _recognises, _task_from)
