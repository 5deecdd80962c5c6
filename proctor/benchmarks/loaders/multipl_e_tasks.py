"""MultiPL-E's tasks: a prompt that opens a function, and tests that may begin by closing it."""

import re
from collections.abc import Mapping
from typing import Any

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.errors import shown
from proctor.files.names import is_multipl_e_name
from proctor.files.tables import list_in_a_cell
from proctor.languages import COMMAND_LANGUAGES, MULTIPL_E, language_named
from proctor.model import AnswerForm, Task
from proctor.model.tests import MultiplE

_PUBLISHED = (
    *("cpp", "rs", "sh", "java", "js", "ts", "go", "php", "cs"),
    *("rb", "pl", "scala", "swift", "lua"),
)
_START_OF_A_PROMPT = re.compile("|".join(one.prompt_start for one in MULTIPL_E.values()))
_BEFORE_PARAMETERS = re.compile(r"(\w++) ?\(")
_AFTER_A_KEYWORD = re.compile(r"\b(?:def|sub|function) ++(\w++)")


def files_of(source: str) -> tuple[str, ...]:
    """`source` is humaneval or mbpp."""
    return tuple(f"{source}-{name}/test-00000-of-00001.parquet" for name in _PUBLISHED)


def language_of_file(path: str) -> str:
    return language_named(path.partition("/")[0].partition("-")[2]) or ""


def is_its_sample(source: str, task_id: str, fields: Mapping[str, Any], text: str) -> bool:
    """By its task's name; or by its prompt, where bigcode's harness gives only a position.

    Raises ValueError for one in a language that we do not grade.
    """
    if task_id.isdecimal():
        return source == "humaneval" and not fields and bool(_START_OF_A_PROMPT.match(text))
    # A batch's request may as well be named HumanEval_7_sample_3.
    is_a_request = not fields or not fields.keys().isdisjoint(("customid", "key"))
    if is_a_request or not (task_id.lower().startswith(source) and is_multipl_e_name(task_id)):
        return False
    if isinstance(language := fields.get("language"), str) and language.strip():
        _graded_language(language)
    return True


def _graded_language(given: str) -> str:
    language = language_named(given)
    if language is None or language not in MULTIPL_E:
        raise ValueError(
            f"it is MultiPL-E's, in {shown(given)}. proctor grades {', '.join(_PUBLISHED)}."
        )
    return language


def is_its_task(row: TaskRow) -> bool:
    has_stop_tokens = row.get("stop_tokens") is not None
    if (has_stop_tokens or is_multipl_e_name(row.get_large("name"))) and row.has_text("tests"):
        return True
    # Some copies call them `test`, and have dropped their first brace.
    is_its_language = language_named(row.text("language")) in MULTIPL_E
    return has_stop_tokens and is_its_language and row.has_text("name", "test")


def _name_of(row: TaskRow) -> str:
    return (row.text("task_id") or row.text("name")).strip()


def _task_from(row: TaskRow) -> Task:
    row.require_text("task_id" if row.has_text("task_id") else "name", "prompt", "language")
    if not _name_of(row):
        raise ValueError("its name is empty.")
    language = _graded_language(row.text("language"))
    # Bash would take a carriage return for a part of each line's last word.
    prompt = row.text("prompt").replace("\r\n", "\n")
    tests = (row.text("tests") or row.text("test")).replace("\r\n", "\n")
    variant = MULTIPL_E[language]
    suffix, tests = _split_off_closing_brace(tests)
    if not suffix and variant.stop_words[0].strip() == "}":
        suffix = "}"
    if not tests.strip():
        raise ValueError("its tests are empty, so any code would pass.")
    return Task(
        task_id=_name_of(row),
        prompt=prompt,
        tests=MultiplE(variant.prepare_tests(tests)),
        entry_point=_entry_point(prompt, language),
        language=language,
        solution=row.text("canonical_solution"),
        form=AnswerForm.BODY,
        suffix=suffix,
        stop_words=_stop_words(row) or variant.stop_words,
    )


def _split_off_closing_brace(tests: str) -> tuple[str, str]:
    """The brace becomes the task's suffix, so that each program has a whole function."""
    end = tests.index("}") + 1 if tests.lstrip().startswith("}") else 0
    return tests[:end], tests[end:]


def _entry_point(prompt: str, language: str) -> str:
    """The task's name does not give it: Java's and C#'s are in other cases, and some differ."""
    syntax = COMMAND_LANGUAGES[language].syntax
    code = syntax.blanked(prompt).rstrip()
    signature = code.rpartition("\n")[2]
    if signature.endswith("{") and (found := _BEFORE_PARAMETERS.search(signature)):
        return found[1]
    # Ruby and Lua have no brace, and Perl takes its arguments on the next line.
    names = _AFTER_A_KEYWORD.findall(code) if syntax.begins_a_function(prompt) else []
    if not names:
        raise ValueError("its prompt should end with a function's signature, and open its body.")
    return str(names[-1])


def _stop_words(row: TaskRow) -> tuple[str, ...]:
    given = row.get("stop_tokens") or []
    if isinstance(given, str):  # A table holds them as text.
        given = list_in_a_cell(given.strip(), "stop_tokens") or given
    if not isinstance(given, list) or not all(isinstance(one, str) and one for one in given):
        raise ValueError(f"its stop_tokens should be a list of texts, not {shown(given)}.")
    return tuple(given)


LOADER = Loader(
    fields=("name", "language", "prompt", "tests", "stop_tokens", "canonical_solution"),
    recognises=is_its_task,
    task_from=_task_from,
)
