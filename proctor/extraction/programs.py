"""What is the same in every language: a repeated prompt, and an answer that is a whole program."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from proctor.extraction import markdown, markers, statements
from proctor.languages import LANGUAGES, language_named, syntax_of
from proctor.languages.commands import declarations
from proctor.languages.language import Blocks
from proctor.model import Extraction, Program, Task

# In any language. Each errs on the side of finding its part.
_PARTS_OF_A_SCRIPT = {
    "input": re.compile(
        r"(?i:input|stdin|read|scan)|\b(?:cin|gets|getline|getchar\w*+|mapfile|ARGF)\b"
        r"|System\.`?in\b|open\(0|<>|\$<"
    ),
    "output": re.compile(r"(?i:print|stdout|write)|\b(?:cout|puts|putchar|echo|say|console)\b"),
}


def prompt_end(text: str, task: Task) -> int:
    """Where the text's own copy of the prompt ends; 0 if it has none."""
    prompt, rest = task.prompt.strip(), text.lstrip("\r\n")
    return len(text) - len(rest) + len(prompt) if prompt and rest.startswith(prompt) else 0


def as_given(text: str) -> Program:
    return Program(text, follows_prompt=False)


def first_stop(text: str, stop_words: Sequence[str], start: int = 0) -> int:
    """Where a base model went on to something else, or ended its text; else the text's length."""
    ends = [text.find(word, start) for word in stop_words]
    if token := markers.END_TOKEN.search(text, start):
        ends.append(token.start())
    return min((end for end in ends if end >= 0), default=len(text))


def cut(given: Program, stop_words: Sequence[str], task: Task) -> Program:
    kept = given.code[: first_stop(given.code, stop_words, prompt_end(given.code, task))]
    if kept == given.code:
        return given
    return given._replace(code=kept if kept.strip() else "", extracted=True)


def cut_at_stop_words(text: str, task: Task) -> Program:
    stop_words = task.stop_words or task.tests.usual_stop_words
    return cut(as_given(text), stop_words, task) if stop_words else as_given(text)


def from_reply(text: str, reply: markdown.Reply, task: Task, mode: Extraction) -> Program:
    if mode is Extraction.CHAT:
        return Program(_code_in(reply, task), follows_prompt=False, extracted=True)
    return as_given(text)._replace(
        fallback=None if mode is Extraction.NONE else _code_in(reply, task)
    )


def blocks_in_language(reply: markdown.Reply, task: Task) -> list[markdown.Block]:
    return [
        block
        for block in reply.blocks
        if block.code.strip() and language_named(block.language) == task.language
    ]


def _code_in(reply: markdown.Reply, task: Task) -> str:
    """The last block that is an answer, and no mere remark on an earlier one; or else the prose."""
    filled = [block for block in reply.blocks if block.code.strip()]
    labelled = blocks_in_language(reply, task)
    unnamed = [block for block in filled if not block.language]
    only = filled if len(filled) == 1 else []  # Whatever its label.
    blocks = markdown.offered(labelled or unnamed or only)
    if not blocks:
        return reply.prose.strip()
    if task.tests.takes_last_block or len(blocks) == 1:
        return blocks[-1].code
    names_in_tests = set(re.findall(r"\w++", task.tests.source))
    answer, *later = (_Candidate.of(block, task, names_in_tests) for block in blocks)
    for candidate in later:
        if not candidate.is_a_remark_on(answer):
            answer = candidate
    return answer.block.code


class _Candidate(NamedTuple):
    block: markdown.Block
    lines: frozenset[str]  # Without comments and indentation.
    # What it has of an answer: the names that the tests use; or input, output and a main function.
    parts: frozenset[str]

    @classmethod
    def of(cls, block: markdown.Block, task: Task, names_in_tests: set[str]) -> Self:
        if LANGUAGES[task.language].blocks is Blocks.BY_INDENT:
            code = "\n".join(line.code for line in statements.scan(block.code))
            defined = {name for s in statements.split(code, among_prose=False) for name in s.binds}
            main = set()
        else:
            syntax = syntax_of(task)
            code = syntax.blanked(block.code)
            defined = declarations.names_defined(code, syntax) - {"main", "Main"}
            main = {"main"} if syntax.starts_at_main and syntax.end_of_main(code) else set()
        if names_in_tests:
            parts = defined & names_in_tests
        else:
            parts = {part for part, sign in _PARTS_OF_A_SCRIPT.items() if sign.search(code)}
            parts |= main
        lines = {"".join(line.split()) for line in code.split("\n")} - {""}
        return cls(block, frozenset(lines), frozenset(parts))

    def is_a_remark_on(self, answer: Self) -> bool:
        """A correction may drop a line or two of the answer. A quotation leaves out more."""
        is_quoted = self.lines <= answer.lines and 2 * len(self.lines) <= len(answer.lines)
        is_cut_off = not self.block.closed and self.lines < answer.lines
        return not self.lines or self.parts < answer.parts or is_quoted or is_cut_off
