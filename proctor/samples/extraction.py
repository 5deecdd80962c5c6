"""From a sample's text to the program that runs, in each extraction mode."""

import re
from enum import IntFlag, auto
from functools import lru_cache

from proctor.languages.python import STOP_WORDS
from proctor.model import Extraction, Program, Sample, Task
from proctor.samples import braces, chat, markdown, statements

_STOP = re.compile("|".join(map(re.escape, STOP_WORDS)))
_FIRST_LINE = re.compile(r"(?:[ \t\r]*+\n)*+([ \t]*+)(\S[^\n]{0,400})")
_TOP_LEVEL_CODE = re.compile(r"\n(?:def |class |if __name__|print\()")
_DEFINITION = re.compile(r"^(?:def|class) (\w++)", re.MULTILINE)


class Sign(IntFlag):
    """What a sample's text shows of the pipeline that made it."""

    CHAT = auto()
    LOST_INDENT = auto()
    RUNS_ON = auto()
    CUT_OFF = auto()


def extract(sample: Sample, task: Task, mode: Extraction) -> tuple[Program, Sign]:
    text = sample.text or ""
    signs = Sign.CUT_OFF if sample.cut_off else Sign(0)
    if not text or text.isspace():
        return Program(""), signs
    if task.language != "python":
        return _in_another_language(sample, task, mode, signs)
    given = _as_given(text, task, sample.whole)
    reply = None
    if mode is Extraction.CHAT or markdown.may_have_parts(text) or _has_prose(text, task):
        reply = markdown.read_reply(text)
        signs |= _signs_of_reply(reply, task)
    if given.follows_prompt and Sign.CHAT not in signs:
        signs |= _signs_of_body(text, task)

    if mode is Extraction.BASE:
        return _cut(given, task), signs
    if reply and mode is Extraction.CHAT:
        source = chat.program_in(reply, task, repair=True)
        if source.split() == (task.prompt + text).split() and not signs & Sign.LOST_INDENT:
            return Program(source, follows_prompt=False), signs
        return Program(source, follows_prompt=False, extracted=True), signs
    if reply and mode is Extraction.AUTO and Sign.CHAT in signs:
        return given._replace(fallback=chat.program_in(reply, task, repair=False)), signs
    return given, signs


def _in_another_language(
    sample: Sample, task: Task, mode: Extraction, signs: Sign
) -> tuple[Program, Sign]:
    text = sample.text or ""
    start = _prompt_end(text, task)
    given = Program(text, follows_prompt=not (start or sample.whole))
    if mode is Extraction.BASE and (start or not sample.whole):
        cut = text[:start] + braces.cut(text[start:], task)
        return given._replace(code=cut, extracted=cut != text), signs
    reply = markdown.read_reply(text)
    if reply.blocks or reply.thought or (not start and braces.defines(text, task)):
        signs |= Sign.CHAT | (Sign.CUT_OFF if _is_cut_off(reply) else 0)
    # A whole program that starts with a fence cannot pass, though in JavaScript it compiles.
    is_hopeless = mode is Extraction.AUTO and sample.whole and text.lstrip().startswith("```")
    if Sign.CHAT in signs and (mode is Extraction.CHAT or is_hopeless):
        return Program(braces.program_in(reply, task), follows_prompt=False, extracted=True), signs
    if Sign.CHAT in signs and mode is Extraction.AUTO:
        return given._replace(fallback=braces.program_in(reply, task)), signs
    return given, signs


def _is_cut_off(reply: markdown.Reply) -> bool:
    return reply.cut_off_in_thought or any(not b.closed and b.code.strip() for b in reply.blocks)


def _as_given(text: str, task: Task, whole: bool) -> Program:
    if _prompt_end(text, task):
        return Program(text, follows_prompt=False)
    first_line = _FIRST_LINE.match(text)
    # A "solution" that starts indented can only be a body.
    if not whole or (first_line and first_line[1]):
        return Program(text)
    if _helpers_of_tests(task) - set(_DEFINITION.findall(text)):
        code = statements.split(text, among_prose=False)
        return Program(chat.after_prompt(task, code), follows_prompt=False)
    return Program(text, follows_prompt=False)


def _prompt_end(text: str, task: Task) -> int:
    """Where the text's own copy of the prompt ends; 0 if it has none."""
    prompt, rest = task.prompt.strip(), text.lstrip("\r\n")
    return len(text) - len(rest) + len(prompt) if prompt and rest.startswith(prompt) else 0


@lru_cache(maxsize=256)
def _helpers_of_tests(task: Task) -> frozenset[str]:
    """Functions of the prompt that the tests call, so that even a whole program needs them."""
    names = set(_DEFINITION.findall(task.prompt)) - {task.entry_point}
    return frozenset(name for name in names if f"{name}(" in task.test)


def _cut(given: Program, task: Task) -> Program:
    text, start = given.code, _prompt_end(given.code, task)
    stops = [markdown.END_TOKENS.search(text, start)]
    if start or given.follows_prompt:
        stops.append(_STOP.search(text, start))
    end = min((stop.start() for stop in stops if stop), default=None)
    if end is None:
        return given
    return given._replace(code=text[:end] if text[:end].strip() else "", extracted=True)


def _has_prose(text: str, task: Task) -> bool:
    """Whether there is prose around a definition of the entry point."""
    if f"def {task.entry_point}" not in text:
        return False
    code = statements.split(text, among_prose=True)
    return any(s.is_prose and _reads_as_words(s.lines[0].text) for s in code)


def _reads_as_words(line: str) -> bool:
    """As against a broken line of code."""
    return not re.match(r"[\w.]++[(\[]\S|[)\]}]|(?:def|class|if|for|while)\b|\w++\s*+$", line)


def _signs_of_reply(reply: markdown.Reply, task: Task) -> Sign:
    signs = Sign(0)
    if reply.blocks or reply.thought or _has_prose(reply.answer, task):
        signs |= Sign.CHAT
    if _is_cut_off(reply):
        signs |= Sign.CUT_OFF
    return signs


def _signs_of_body(text: str, task: Task) -> Sign:
    first_line = _FIRST_LINE.match(text)
    if not first_line or (f"def {task.entry_point}" in text[:2000] and not first_line[1]):
        return Sign(0)
    if len(first_line[1]) <= 1 and first_line[1] != "\t":
        is_body = "return" in text and statements.looks_like_code(first_line[2])
        return Sign.LOST_INDENT if is_body and not _DEFINITION.search(text) else Sign(0)
    runs_on = _TOP_LEVEL_CODE.search(text) or ("<" in text and markdown.END_TOKENS.search(text))
    return Sign.RUNS_ON if runs_on else Sign(0)
