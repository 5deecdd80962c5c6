"""The program in a sample of a Python task."""

import re
from dataclasses import replace

from proctor.extraction import markdown, markers, programs, python_chat, statements
from proctor.extraction.signs import Sign, sign_of_its_end
from proctor.languages.python.language import Python
from proctor.model import Extraction, Program, Sample, Task
from proctor.sizes import cached_by_size

_FIRST_LINE = re.compile(r"(?:[ \t\r]*+\n)*+([ \t]*+)(\S[^\n]{0,400})")
_TOP_LEVEL_CODE = re.compile(r"\n(?:def |class |if __name__|print\()")
_DEFINITION = re.compile(r"^(?:def|class) (\w++)", re.MULTILINE)
_BEGIN = re.compile(r"\s*+\[BEGIN\]")
_DONE = re.compile(r"(?:^ ?|(?<=') ?)\[DONE\](?=[ \t\r]*+(?:$|<))", re.MULTILINE)
_MARKERS_NAME = re.compile(r"\b(?:BEGIN|DONE)\b")
_ANY_DEFINITION = re.compile(r"\b(?:def|class) (\w++)")


def continuation(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    text = sample.text or ""
    given = _as_given(text, task, sample.whole)
    reply = None
    if _is_whole_reply(text, task, given):
        signs |= Sign.CHAT
    may_be_chat = Sign.CHAT in signs or markdown.may_have_parts(text) or _has_prose(text, task)
    if mode is Extraction.CHAT or may_be_chat:
        reply = markdown.read_reply(text)
        signs |= sign_of_its_end(reply)
        if reply.blocks or reply.has_markers or _has_prose(reply.answer, task):
            signs |= Sign.CHAT
    if given.follows_prompt and _has_lost_first_space(text, task):
        signs |= Sign.LOST_SPACE
    if given.follows_prompt and Sign.CHAT not in signs:
        signs |= _signs_of_body(text, task)

    if mode is Extraction.BASE:
        if signs & Sign.LOST_SPACE:
            given = given._replace(code=f" {text}", extracted=True)
        is_a_body = given.follows_prompt or programs.prompt_end(given.code, task)
        return programs.cut(given, Python.stop_words if is_a_body else (), task), signs
    if reply and mode is Extraction.CHAT:
        source = python_chat.program_in(reply, task, drops_calls=True)
        is_moved = signs & (Sign.LOST_INDENT | Sign.LOST_SPACE)
        if source.split() == (task.prompt + text).split() and not is_moved:
            return Program(source, follows_prompt=False), signs
        return Program(source, follows_prompt=False, extracted=True), signs
    if reply and mode is Extraction.AUTO and Sign.CHAT in signs:
        source = python_chat.program_in(reply, task, drops_calls=False)
        return given._replace(fallback=source), signs
    return given, signs


def program(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    text = sample.text or ""
    if mode is not Extraction.NONE and (marked := _between_markers(text)) is not None:
        found, signs = _unmarked_program(sample._replace(text=marked), task, mode, signs)
        return found._replace(extracted=True), signs
    return _unmarked_program(sample, task, mode, signs)


def _between_markers(text: str) -> str | None:
    """MBPP's few-shot prompt has each answer between [BEGIN] and [DONE], in quotes in OpenCompass.

    A marker may compile, as a list, but then it fails as it runs. None if there is no marker.
    """
    begin = _BEGIN.match(text)
    start = begin.end() if begin else 0
    done = _DONE.search(text, start)
    code = text[start : done.start() if done else None]
    if not (begin or done) or markdown.may_have_parts(code) or _MARKERS_NAME.search(code):
        return None
    if code.lstrip().startswith("'") and not code.lstrip().startswith("'''"):
        unquoted = code.strip()[1:].removesuffix("'").strip()
        if statements.looks_like_code(unquoted.partition("\n")[0]):
            return unquoted
    is_in_a_string = statements.scan(code + "\n")[-1].continues
    return None if is_in_a_string else code.strip()


def _unmarked_program(
    sample: Sample, task: Task, mode: Extraction, signs: Sign
) -> tuple[Program, Sign]:
    text = sample.text or ""
    if mode is Extraction.BASE:
        return programs.cut_at_stop_words(text, task), signs
    given = programs.as_given(text)
    if not (markdown.may_have_parts(text) or (task.entry_point and _has_prose(text, task))):
        if mode is Extraction.CHAT and statements.is_all_prose(text):
            return Program(""), signs
        return given, signs | _signs_of_program(text, task)
    if function := _function_to_find(text, task):
        # With no prompt to go before it, a reply that defines the function anew is a program.
        bare_task = replace(task, prompt="", entry_point=function)
        found, signs = continuation(sample._replace(whole=True), bare_task, mode, signs)
        return found._replace(follows_prompt=False), signs
    reply = markdown.read_reply(text)
    return programs.from_reply(text, reply, task, mode), signs | Sign.CHAT | sign_of_its_end(reply)


def empty_continuation(task: Task) -> str:
    indent, _ = python_chat.body_of(task.prompt)
    return f"\n{indent}pass\n"


def empty_program(task: Task) -> str:
    return f"def {task.entry_point}(*args, **keywords):\n    pass\n" if task.entry_point else "pass"


def _function_to_find(text: str, task: Task) -> str:
    """The name by which the answer can be told from a reply's other code, if there is one."""
    needed = task.tests.names_needed or (task.entry_point,)
    defined = set(_ANY_DEFINITION.findall(text))
    if len(needed) == 1 and _is_assigned_function(needed[0], text, task):
        return needed[0]
    return next((name for name in needed if name in defined), "")


def _is_assigned_function(name: str, text: str, task: Task) -> bool:
    """As in `add = lambda a, b: a + b`, and as against a variable that the tests look at."""
    is_called = not task.tests.source or re.search(
        rf"\b{name}\(|check\({name}\)", task.tests.source
    )
    return bool(name and is_called and re.search(rf"^{name} ?=", text, re.MULTILINE))


def _signs_of_program(text: str, task: Task) -> Sign:
    function = text.find(f"def {task.entry_point}")
    runs_on = function >= 0 and any(text.find(word, function) >= 0 for word in task.stop_words)
    return Sign.RUNS_ON if runs_on else Sign(0)


def _is_whole_reply(text: str, task: Task, given: Program) -> bool:
    """A whole program with no fence or prose, which yet cannot run as it stands."""
    if f"def {task.entry_point}" not in text and f"class {task.entry_point}" not in text:
        return False
    first_line = _FIRST_LINE.match(text)
    if not first_line or first_line[1]:
        return False
    cannot_follow = "from __future__ import" in text or task.prompt.rstrip().endswith(":")
    return (given.follows_prompt and cannot_follow) or bool(markers.END_TOKEN.search(text))


def _as_given(text: str, task: Task, whole: bool) -> Program:
    if programs.prompt_end(text, task):
        return Program(text, follows_prompt=False)
    first_line = _FIRST_LINE.match(text)
    whole = whole or (
        bool(task.tests.names_needed) and task.entry_point in _DEFINITION.findall(text)
    )
    # A "solution" that starts indented can only be a body.
    if not whole or (first_line and first_line[1]):
        return Program(text)
    # A prompt that does not begin the answer is there for its imports and helpers.
    is_a_preamble = task.prompt and task.entry_point not in _DEFINITION.findall(task.prompt)
    if (
        is_a_preamble
        or (task.prompt and task.tests.names_needed)
        or _helpers_of_tests(task) - set(_DEFINITION.findall(text))
    ):
        code = statements.split(text, among_prose=False)
        return Program(python_chat.after_prompt(task, code), follows_prompt=False)
    return Program(text, follows_prompt=False)


@cached_by_size(8 << 20, lambda task: task.size)
def _helpers_of_tests(task: Task) -> frozenset[str]:
    """Functions of the prompt that the tests call, so that even a whole program needs them."""
    names = set(_DEFINITION.findall(task.prompt)) - {task.entry_point}
    return frozenset(name for name in names if f"{name}(" in task.tests.source)


def _has_prose(text: str, task: Task) -> bool:
    """Whether there is prose around a definition of the entry point."""
    if f"def {task.entry_point}" not in text and f"class {task.entry_point}" not in text:
        return False
    code = statements.split(text, among_prose=True)
    return any(s.is_prose and _reads_as_words(s.lines[0].text) for s in code)


def _reads_as_words(line: str) -> bool:
    """As against a broken line of code."""
    return not re.match(r"[\w.]++[(\[]\S|[)\]}]|(?:def|class|if|for|while)\b|\w++\s*+$", line)


def _has_lost_first_space(text: str, task: Task) -> bool:
    """As against a body that is all indented by one space less."""
    if not text.startswith(" "):
        return False
    short = len(python_chat.body_of(task.prompt)[0]) - 1
    if len(text) - len(text.lstrip(" ")) != short or text[short:][:1].isspace():
        return False
    body = statements.split(text, among_prose=False)[0]
    return all(line.indent != short for line in body.lines[1:] if line.is_statement)


def _signs_of_body(text: str, task: Task) -> Sign:
    first_line = _FIRST_LINE.match(text)
    if not first_line or (f"def {task.entry_point}" in text[:2000] and not first_line[1]):
        return Sign(0)
    if len(first_line[1]) <= 1 and first_line[1] != "\t":
        is_body = "return" in text and statements.looks_like_code(first_line[2])
        return Sign.LOST_INDENT if is_body and not _DEFINITION.search(text) else Sign(0)
    runs_on = _TOP_LEVEL_CODE.search(text) or ("<" in text and markers.END_TOKEN.search(text))
    return Sign.RUNS_ON if runs_on else Sign(0)
