"""From a sample's text to a predicted output, or to a call of `f` on a predicted input."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from proctor.extraction import markdown, markers
from proctor.extraction.signs import Sign
from proctor.harnesses import harness_for
from proctor.model import Extraction, Program, Sample, Task

_STRING = r"""(?<!\\)(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
_STRINGS = re.compile(_STRING)
# Outside brackets, an expression ends at `code`; and in a sentence, at `prose` too.
_TOKEN = re.compile(
    rf"{_STRING}|(?P<opens>[(\[{{])|(?P<closes>[)\]}}])|(?P<always>`|\n[ \t]*+\n)"
    r"|(?P<code>==|[\n#])|(?P<prose>\*\*(?! ?\d)|\.(?!\w)| (?=[^\W\d])|[,:;$])"
)
_CALL = re.compile(r"(?<![\w.])(?<!def )f\(")
_EQUALS = re.compile(r"[ \t]*+==\s*+")

_OPENS, _CLOSES = r"(?:\[ANSWER\]|<answer>)", r"(?:\[/ANSWER\]|</answer>)"
_TAG = re.compile(rf"(?:\*\*)?(?:{_OPENS}|({_CLOSES}))(?:\*\*)?", re.IGNORECASE)
_OF_THE_TAGS = re.compile(r"`? (?:tags?|blocks?|sections?|format)\b")
_NEXT_QUESTION = re.compile(rf"{_CLOSES}\s*+\[PYTHON\]")
_ONLY_A_MENTION = re.compile(r"\W*+(?:and\W*+)?")
# CRUXEval's own extraction leaves neither of the first two in an answer.
_NOT_YET_EXTRACTED = re.compile(rf"==|\[/?ANSWER\]|{markers.IN_A_REPLY.pattern}")
_AROUND_AN_ANSWER = re.compile(
    rf"{_NOT_YET_EXTRACTED.pattern}|{markers.END_TOKEN.pattern}|(?i:{_OPENS}|{_CLOSES})|`"
    r"|\A\s*+(?:assert\b|\*|(?!True\b|False\b|None\b)[A-Z][\w']*+[ :,!]|[^\W\x00-\x7f]"
    r"|(?:\d++[.)]|#++|-) ++(?:\*|(?!True\b|False\b)[A-Za-z]++[\s:,]))"  # A list or a heading.
)
_IN_BACKTICKS = re.compile(r"`([^`\n]++)`")
_LEAD_IN = re.compile(r"[A-Za-z *]{0,80}?(?::|\b(?:is|returns)\b:?)[ *]*+")


class _Equation(NamedTuple):
    call: str
    value: str  # Empty where nothing is said to equal the call.


def program(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    """A bare answer is never changed."""
    text = answer = (sample.text or "").strip()
    is_the_tools = sample.from_harness and mode is Extraction.AUTO
    marks = _NOT_YET_EXTRACTED if is_the_tools else _AROUND_AN_ANSWER
    if marks.search(_STRINGS.sub("''", text)):
        signs |= Sign.CHAT
        if mode is not Extraction.NONE:
            said = markers.said_in(_after_the_prompt(text.replace("\r\n", "\n"), task))
            signs |= Sign.CUT_OFF if said.cut_off_in_thought else Sign(0)
            answer = _answer_in(said.answer, task, mode)
    if harness_for(task).is_dropped(answer):
        signs |= Sign.DROPPED
    return Program(answer, follows_prompt=False, extracted=answer != text), signs


def _after_the_prompt(text: str, task: Task) -> str:
    """A file may hold the prompt too, with its examples' answers."""
    _, found, rest = text.partition(f"{task.prompt}\n[/PYTHON]")
    if found:
        return rest
    # A reply may go through those examples again, before it shows the task's own function.
    example, own = text.find("[PYTHON]"), text.find(f"[PYTHON]\n{task.tests.prompt_fields['code']}")
    return text[own:] if 0 <= example < own and not _TAG.search(text, 0, example) else text


def _answer_in(reply: str, task: Task, mode: Extraction) -> str:
    # A base model goes on to make up further questions.
    end = (re.compile(_CLOSES) if mode is Extraction.BASE else _NEXT_QUESTION).search(reply)
    tagged = _last_tagged(reply[: end.start()] + "[/ANSWER]" if end else reply)
    text = (reply if tagged is None else tagged).strip()
    asks_for_input = "output" in task.tests.prompt_fields
    if equations := list(_equations_in(text, is_code=tagged is not None)):
        if not text.startswith(("assert", "f(")):  # Then the conclusion comes last.
            equations.reverse()
        stated = [one for one in equations if one.value]
        if asks_for_input:
            asked = _spelling(task.tests.prompt_fields["output"])
            fitting = [one for one in stated if _spelling(one.value) == asked]
            return (fitting or stated or equations)[0].call
        own = _spelling(f"f({task.tests.prompt_fields['input']})")
        if stated:
            return next((one for one in stated if _spelling(one.call) == own), stated[0]).value
    return _shown_last(text, is_code=tagged is not None)


def _last_tagged(reply: str) -> str | None:
    """The prompt may have opened the tags, and a stop word may have taken the closing one."""
    found, start = None, 0
    for number, tag in enumerate(_TAG.finditer(reply)):
        is_open = start > 0 or number == 0
        inside = reply[start : tag.start()]
        if tag[1] and is_open and not _is_a_mention(inside):
            found = inside
        start = 0 if tag[1] else tag.end()
    return reply[start:] if start and not _is_a_mention(reply[start:]) else found


def _is_a_mention(inside: str) -> bool:
    """As in "between [ANSWER] and [/ANSWER]". An empty list or text is an answer."""
    if _OF_THE_TAGS.match(inside):
        return True
    return bool(_ONLY_A_MENTION.fullmatch(inside)) and not re.search(r"""[\[({'"]""", inside)


def _equations_in(text: str, *, is_code: bool) -> Iterator[_Equation]:
    position = 0
    while start := _CALL.search(text, position):
        before = ("\n" + text[max(0, start.start() - 8) : start.start()])[-8:]
        in_code = is_code or before == "\nassert "
        position = _end_of_expression(text, start.start(), in_code=in_code)
        call, value = text[start.start() : position].strip(), ""
        if equals := _EQUALS.match(text, position):
            position = _end_of_expression(text, equals.end(), in_code=in_code)
            value = text[equals.end() : position].strip()
        if "??" not in _STRINGS.sub("", call + value):  # That is the question again.
            yield _Equation(call, value)


def _end_of_expression(text: str, start: int, *, in_code: bool) -> int:
    depth, ends = 0, ("code",) if in_code else ("code", "prose")
    for token in _TOKEN.finditer(text, start):
        kind = token.lastgroup
        depth += (kind == "opens") - (kind == "closes")
        if depth < 0 or kind == "always" or (depth == 0 and kind in ends):
            return token.start()
    return len(text)


def _spelling(call: str) -> str:
    return "".join(call.replace('"', "'").split())


def _shown_last(text: str, *, is_code: bool) -> str:
    """An answer that is given without its assert."""
    if blocks := markdown.read_reply(text).blocks:
        return blocks[-1].code.strip()
    last_line = text.rpartition("\n")[2].strip()
    if "`" in _STRINGS.sub("", last_line) and (quoted := _IN_BACKTICKS.findall(last_line)):
        return str(quoted[-1]).strip()
    if is_code:
        return text
    lead_in = _LEAD_IN.match(last_line)
    return last_line[lead_in.end() if lead_in else 0 :].rstrip(".*").lstrip("*")
