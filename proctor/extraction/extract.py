"""From a sample's text to the program that runs, in each extraction mode."""

import re

from proctor.extraction import delimited, expressions, patches, python, spans, statements
from proctor.extraction.signs import Sign
from proctor.languages import LANGUAGES
from proctor.languages.language import Blocks
from proctor.model import AnswerForm, Extraction, Program, Sample, Task
from proctor.repositories.diffs import DOES_NOTHING

# A capital and a second word, or a script that code is not written in.
_SENTENCE = re.compile(r"[*_]*+(?:[A-Z][\w'\u2019]*+[,.!]? \w|[^\W\x00-\x7f])")
_ESCAPED_LINE_END = re.compile(r"\\n(?:  |\t|\\t|$)")


def extract(sample: Sample, task: Task, mode: Extraction) -> tuple[Program, Sign]:
    text = sample.text
    signs = Sign.CUT_OFF if sample.cut_off else Sign(0)
    if text is not None and task.form is AnswerForm.SPAN:
        return spans.program(sample, task, mode, signs)
    if task.form is AnswerForm.EXPRESSION:
        return expressions.program(sample, task, mode, signs)
    if not text or text.isspace():
        return Program(""), signs
    if _ESCAPED_LINE_END.search(text) and "\n" not in text.strip():
        signs |= Sign.ESCAPED_TWICE
    if task.form is AnswerForm.PATCH:
        return patches.program(sample, task, mode, signs)
    rules = python if LANGUAGES[task.language].blocks is Blocks.BY_INDENT else delimited
    extractor = rules.program if task.form is AnswerForm.PROGRAM else rules.continuation
    program, signs = extractor(sample, task, mode, signs)
    is_as_given = program.fallback is None and not program.extracted
    if mode is Extraction.AUTO and is_as_given and _is_only_words(text):
        return program._replace(fallback=""), signs
    return program, signs


def empty_answer(task: Task) -> str:
    """A sample's text that is well formed and does nothing."""
    if task.form is AnswerForm.SPAN:
        return ""
    if task.form is AnswerForm.PATCH:
        return DOES_NOTHING
    if task.form is AnswerForm.EXPRESSION:
        return "f(...)" if "output" in task.tests.prompt_fields else "..."
    rules = python if LANGUAGES[task.language].blocks is Blocks.BY_INDENT else delimited
    is_whole = task.form is AnswerForm.PROGRAM
    return str(rules.empty_program(task) if is_whole else rules.empty_continuation(task))


def _is_only_words(text: str) -> bool:
    """As a refusal or a question is. Whether it compiles is still the sandbox's to say."""
    if not _SENTENCE.match(text.lstrip("\r\n")):
        return False
    lines = [line.strip() for line in text.split("\n")]
    has_braces = any(line.endswith(("{", "}", ";")) for line in lines)
    return not (has_braces or any(map(statements.looks_like_code, lines)))
