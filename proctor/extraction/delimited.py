"""The program in a sample, for the languages whose blocks end with a brace or a keyword.

In mxeval's layout a completion closes its function. In MultiPL-E's it ends at a stop word, which
in most languages is the closing brace. The task's suffix puts that back, so a sample that has its
own must not get a second.
"""

import re

from proctor.extraction import assembly, markdown, programs
from proctor.extraction.signs import Sign, sign_of_its_end
from proctor.languages import COMMAND_LANGUAGES, language_named, syntax_of
from proctor.languages.commands import declarations
from proctor.model import AnswerForm, Extraction, Program, Sample, Task

_CODE = re.compile(r"[{};]\s*+$|^(?:def |end\b|sub |fun |require |import |package |#include)")
_VARIABLE = re.compile(r"\b(?:const|let|var) ++(\w++)")


def continuation(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    text = sample.text or ""
    if syntax_of(task).is_shell and mode is not Extraction.NONE:
        text = text.replace("\r\n", "\n")
    start = programs.prompt_end(text, task)
    has_function = not start and _defines(text, task)
    body = text[start:]
    end = syntax_of(task).end_of_function(body)
    may_be_a_body = not has_function and (end or task.form is AnswerForm.BODY)
    is_whole = bool(start) or (sample.whole and not may_be_a_body)
    given = Program(_with_suffix(text, task), follows_prompt=not is_whole)
    if mode is Extraction.BASE and (start or not is_whole):
        cut = text[:start] + _cut(body, task)
        return given._replace(code=_with_suffix(cut, task), extracted=cut != text), signs

    reply = markdown.read_reply(text)
    is_a_reply = bool(reply.blocks or reply.has_markers or has_function)
    if is_a_reply and not (start and end):
        signs |= Sign.CHAT | sign_of_its_end(reply)
    elif end and body[end:].strip() and programs.first_stop(body, task.stop_words) < len(body):
        signs |= Sign.RUNS_ON
    if mode is Extraction.NONE:
        return given, signs

    # A plain completion in mxeval's layout gets its publisher's verdict, whatever its faults.
    may_be_closed_twice = end and task.form is AnswerForm.BODY
    if Sign.CHAT in signs and (has_function or not _ends_before_any_fence(body, end, reply)):
        repaired = _program_in(reply, task)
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
    if not markdown.may_have_parts(text):
        return programs.as_given(text), signs
    reply = markdown.read_reply(text)
    # In JavaScript, Ruby, Perl and PHP a fence may well compile, so no error would show it.
    is_surely_a_reply = text.lstrip().startswith("```") or (
        syntax_of(task).opening_tag and programs.blocks_in_language(reply, task)
    )
    if mode is Extraction.AUTO and is_surely_a_reply:
        mode = Extraction.CHAT
    return programs.from_reply(text, reply, task, mode), signs | Sign.CHAT | sign_of_its_end(reply)


def empty_continuation(task: Task) -> str:
    syntax = syntax_of(task)
    nothing = ":" if syntax.is_shell else ""  # A shell allows no empty function.
    if task.form is not AnswerForm.BODY:
        return assembly.ready_for_tests(syntax.closed_body(nothing), task) + "\n"
    return nothing or (";" if task.suffix else "end" if syntax.closed_by_end else "}")


def empty_program(task: Task) -> str:
    return "\n".join(COMMAND_LANGUAGES[task.language].empty)


def _with_suffix(text: str, task: Task) -> str:
    return f"{text}\n{task.suffix}" if task.form is AnswerForm.BODY else text


def _defines(text: str, task: Task) -> bool:
    """The apostrophes of prose would hide code, so only text with no fences is blanked."""
    return bool(_definition(text, task)) and (
        "```" in text or bool(_definition(syntax_of(task).blanked(text), task))
    )


def _cut(body: str, task: Task) -> str:
    """A base model's output, up to a stop word or the end of its function."""
    body = body[: programs.first_stop(body, task.stop_words)]
    end = syntax_of(task).end_of_function(body)
    if task.form is AnswerForm.BODY or not end:
        return body
    cut = assembly.ready_for_tests(body[:end], task) + "\n"
    return body if cut.split() == body.split() else cut


def _end_of_code(body: str) -> int:
    """A base model may go on to close a fence, or end its text."""
    return programs.first_stop(body, ["\n```"])


def _ends_before_any_fence(body: str, end: int | None, reply: markdown.Reply) -> bool:
    """Then the text continues the prompt, though what follows makes it look like a reply."""
    if end is None or reply.thought or body.lstrip().startswith("```"):
        return False
    return end <= _end_of_code(body)


def _cannot_pass_as_given(body: str, end: int | None, is_a_reply: bool, task: Task) -> bool:
    """Trying would only cost a compilation; or, where a fence compiles, it would hide the fault."""
    if body.lstrip().startswith("```") or (is_a_reply and syntax_of(task).is_shell):
        return True
    if syntax_of(task).opening_tag:
        return "\n?>" in body
    return bool(task.suffix and end) and programs.first_stop(body, task.stop_words) < len(body)


def _definition(code: str, task: Task) -> re.Match[str] | None:
    return syntax_of(task).definition_of(task.entry_point, code)


def _program_in(reply: markdown.Reply, task: Task) -> str:
    """All that comes before the tests; empty if the reply holds no code."""
    filled = [block for block in reply.blocks if block.code.strip()]
    fenced = [one for one in filled if language_named(one.language) in (None, task.language)]
    # A label that names another language counts only if the reply has a better place to look.
    if not any(_definition(text, task) for text in (reply.prose, *(one.code for one in fenced))):
        mislabelled = [one for one in filled if len(filled) == 1 or _definition(one.code, task)]
        fenced = fenced or mislabelled
    blocks = [block.code for block in fenced]
    defining = [
        block.code for block in markdown.offered([b for b in fenced if _definition(b.code, task)])
    ]
    code = max(reversed(defining), key=lambda one: _completeness(one, task), default=None)
    if code is None and not blocks and _definition(reply.prose, task):
        code = _without_prose(reply.prose, task)
    if code is not None:
        return assembly.program([*_borrowed(code, blocks, task), code], task)
    body = markdown.offered(fenced)[0].code if blocks else reply.prose
    return assembly.with_body(body, task) if body.strip() else ""


def _completeness(block: str, task: Task) -> tuple[bool, bool]:
    """As against a mention in a comment or an import, or a quoted signature."""
    code = syntax_of(task).blanked(block)
    found = _definition(code, task)
    is_own = found is not None and not re.match(r"\s*+=\s*+require\b", code[found.end() :])
    return is_own, not code.rstrip().endswith("{")


def _borrowed(code: str, blocks: list[str], task: Task) -> list[str]:
    """The other blocks that hold only imports, or helpers that the code calls and lacks."""
    others = [one for one in blocks if not re.search(rf"\b{re.escape(task.entry_point)}\b", one)]
    taken = {n for n, one in enumerate(others) if _holds_only_imports(one, task)}
    if syntax_of(task).unused_imports_fail:
        taken.clear()
    declared = [_functions_in(one, task) for one in others]
    providers = {name: n for n, names in enumerate(declared) for name in names}
    known = _functions_in(code, task) | set(_VARIABLE.findall(code))
    wanted = re.findall(r"\w++", syntax_of(task).blanked(code))
    while wanted:
        n = providers.pop(wanted.pop(), None)
        if n is not None and known.isdisjoint(declared[n]):
            taken.add(n)
            known |= declared[n]
            wanted += re.findall(r"\w++", others[n])
    return [others[n] for n in sorted(taken)]


def _holds_only_imports(block: str, task: Task) -> bool:
    return all(one.is_import for one in declarations.split(block, syntax_of(task)))


def _functions_in(code: str, task: Task) -> set[str]:
    found = declarations.split(code, syntax_of(task))
    return {one.name for one in found if one.name and not one.is_variable} - {"main", "Main"}


def _without_prose(text: str, task: Task) -> str:
    lines, opening = text.split("\n"), syntax_of(task).closed_by_end
    is_code = [_CODE.search(line[-400:]) or (opening and re.match(opening, line)) for line in lines]
    code = [n for n, found in enumerate(is_code) if found]
    return "\n".join(lines[code[0] : code[-1] + 1]) + "\n" if code else text
