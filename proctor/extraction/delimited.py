"""The program in a sample, for the languages whose blocks end with a brace or a keyword.

In mxeval's layout a completion closes its function. In MultiPL-E's it ends at a stop word, which
in most languages is the closing brace. The task's suffix puts that back, so a sample that has its
own must not get a second.
"""

from proctor.extraction import assembly, delimited_chat, markdown, programs
from proctor.extraction.markers import END_TOKEN
from proctor.extraction.prompts import prompt_end
from proctor.extraction.signs import Sign, is_cut_off
from proctor.languages.commands.brackets import blanked
from proctor.languages.commands.toolchains import TOOLCHAINS
from proctor.model import AnswerForm, Extraction, Program, Sample, Task


def continuation(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    text = sample.text or ""
    if task.language == "bash" and mode is not Extraction.NONE:
        text = text.replace("\r\n", "\n")
    start = prompt_end(text, task)
    has_function = not start and _defines(text, task)
    body = text[start:]
    end = assembly.end_of_function(body, task.language)
    may_be_a_body = not has_function and (end or task.form is AnswerForm.BODY)
    is_whole = bool(start) or (sample.whole and not may_be_a_body)
    given = Program(_with_suffix(text, task), follows_prompt=not is_whole)
    if mode is Extraction.BASE and (start or not is_whole):
        cut = text[:start] + _cut(body, task)
        return given._replace(code=_with_suffix(cut, task), extracted=cut != text), signs

    reply = markdown.read_reply(text)
    is_a_reply = bool(reply.blocks or reply.has_markers or has_function)
    if is_a_reply and not (start and end):
        signs |= Sign.CHAT | (Sign.CUT_OFF if is_cut_off(reply) else 0)
    elif end and body[end:].strip() and _first_stop(body, task) < len(body):
        signs |= Sign.RUNS_ON
    if mode is Extraction.NONE:
        return given, signs

    # A plain completion in mxeval's layout gets its publisher's verdict, whatever its faults.
    may_be_closed_twice = end and task.form is AnswerForm.BODY
    if Sign.CHAT in signs and (has_function or not _ends_before_any_fence(body, end, reply)):
        repaired = delimited_chat.program_in(reply, task)
    elif is_a_reply or may_be_closed_twice or mode is Extraction.CHAT:
        repaired = assembly.with_body(body[: _end_of_code(body)], task)
    else:
        return given, signs
    if mode is not Extraction.AUTO or _cannot_pass_as_given(body, end, is_a_reply, task):
        return Program(repaired, follows_prompt=False, extracted=True), signs
    return given._replace(fallback=repaired), signs


def program(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    text = sample.text or ""
    if mode is Extraction.BASE:
        return programs.cut_at_stop_words(text, task), signs
    given = programs.as_given(text)
    if not markdown.may_have_parts(text):
        return given, signs
    reply = markdown.read_reply(text)
    signs |= Sign.CHAT | (Sign.CUT_OFF if is_cut_off(reply) else 0)
    if mode is Extraction.NONE:
        return given, signs
    code = programs.code_in(reply, task)
    # In JavaScript, Ruby, Perl and PHP a fence may well compile, so no error would show it.
    is_surely_a_reply = text.lstrip().startswith("```") or (
        task.language == "php" and programs.blocks_in_language(reply, task)
    )
    if mode is Extraction.CHAT or is_surely_a_reply:
        return Program(code, follows_prompt=False, extracted=True), signs
    return given._replace(fallback=code), signs


def empty_continuation(task: Task) -> str:
    if task.form is not AnswerForm.BODY:
        nothing = ":" if task.language == "bash" else ""
        return assembly.ready_for_tests(assembly.closed_body(nothing, task.language), task) + "\n"
    if task.language == "bash":
        return ":"  # It allows no empty function.
    return ";" if task.suffix else "}"


def empty_program(task: Task) -> str:
    return "\n".join(TOOLCHAINS[task.language].empty)


def _with_suffix(text: str, task: Task) -> str:
    return f"{text}\n{task.suffix}" if task.form is AnswerForm.BODY else text


def _defines(text: str, task: Task) -> bool:
    """The apostrophes of prose would hide code, so only text with no fences is blanked."""
    return bool(delimited_chat.defines(text, task)) and (
        "```" in text or bool(delimited_chat.defines(blanked(text, task.language), task))
    )


def _cut(body: str, task: Task) -> str:
    """A base model's output, up to a stop word or the end of its function."""
    body = body[: _first_stop(body, task)]
    end = assembly.end_of_function(body, task.language)
    if task.form is AnswerForm.BODY or not end:
        return body
    cut = assembly.ready_for_tests(body[:end], task) + "\n"
    return body if cut.split() == body.split() else cut


def _first_stop(body: str, task: Task) -> int:
    ends = [body.find(word) for word in task.stop_words]
    if token := END_TOKEN.search(body):
        ends.append(token.start())
    return min((end for end in ends if end >= 0), default=len(body))


def _end_of_code(body: str) -> int:
    """A base model may go on to close a fence, or end its text."""
    token = END_TOKEN.search(body)
    ends = (body.find("\n```"), token.start() if token else -1)
    return min((end for end in ends if end >= 0), default=len(body))


def _ends_before_any_fence(body: str, end: int | None, reply: markdown.Reply) -> bool:
    """Then the text continues the prompt, though what follows makes it look like a reply."""
    if end is None or reply.thought or body.lstrip().startswith("```"):
        return False
    return end <= _end_of_code(body)


def _cannot_pass_as_given(body: str, end: int | None, is_a_reply: bool, task: Task) -> bool:
    """Trying would only cost a compilation; or, where a fence compiles, it would hide the fault."""
    if body.lstrip().startswith("```"):
        return True
    if task.language == "bash" and is_a_reply:
        return True
    if task.language == "php":
        return "\n?>" in body
    return bool(task.suffix and end) and _first_stop(body, task) < len(body)
