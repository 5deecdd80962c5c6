"""The parts of a chat reply: its prose and its fenced blocks, in one pass over the text."""

import re
from typing import NamedTuple

from proctor.extraction import markers

_ANSWER_TAG = re.compile(r"^\s*+<(?:answer|code|solution)>|</(?:answer|code|solution)>\s*+$")
_BLOCKQUOTE_BEFORE_FENCE = re.compile(r"(?:[ \t]*+>)++[ \t]*+(?=```|~~~)")
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)[ \t]*+(.*)")
_FENCE_AFTER_PROSE = re.compile(r"(?<!`)(`{3,}+)[ ]?([\w+#-]*+)[ \t]*+$")
_LANGUAGE = re.compile(r"[{.]*+([\w+#-]*+)")
_STARTS_AS_CODE = re.compile(r"\s*?^[ \t]++\S|^(?:def|import|from|return) ", re.MULTILINE)
_KEYWORDS = ("def", "import", "from", "return", "class")

# The cues that tell code which is shown as what not to write from code which is offered.
_LONGEST_LINE = 400
_FAULT = r"(?:mistake|error|pitfall|bug|trap|gotcha)s?\b"
_WRONG = r"(?:wrong|incorrect|buggy|flawed|broken|faulty)\b"
_ATTEMPT = r"(?:version|solution|implementation|approach|way)"
_FAILS = rf"(?:(?:is|would be) {_WRONG}|fails|(?:would|will) fail|(?:does|would|will) ?n.t work)"
_WARNS = (
    rf"\b(?:common|classic|typical|frequent) (?:\w++ )?{_FAULT}",
    rf"\b(?:an?|the following|example of) {_WRONG} {_ATTEMPT}",
    rf"^\W*+(?:{_WRONG}|bad\b|pitfalls?\b)(?= ?\w*+[ *_)]*+(?::|$))",  # A label.
    r"^\W*\u274c",  # A red cross.
    r"\b(?:don.t|do not|never|avoid) (?:do|doing|write|writing) (?:it like )?this\b",
    r"\bwhat not to do\b|\b(?:might|may) be tempt(?:ed|ing)\b",
    rf"\b(?:this|following)(?: \w++)? {_FAILS}(?=[ *_]*+:\W*+$)",
)
_CORRECTS = (
    rf"\b(?:to avoid|avoids|avoiding|prevent\w*+|without) [^.:]{{0,40}}?{_FAULT}",
    r"\b(?:correct|corrected|fix|fixed|fixes|fixing|revised|updated|final|again)\b",
    r"\binstead\b(?! of)|\blet me\b|\bright (?:way|version|one)\b|\bshould be:|\u2705",
    r"\bhere(?:.s| is) (?:the|my) (?:\w++ )?(?:solution|implementation|code|function)\b",
)
_CUE = re.compile(f"(?P<corrects>{'|'.join(_CORRECTS)})|{'|'.join(_WARNS)}", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} |\*\*[^*]++\*\*:?\s*+$")
_COMMENT = re.compile(r"\s*+(?:#|//)(.*)")


class Block(NamedTuple):
    language: str
    code: str
    closed: bool
    counterexample: bool = False  # The reply shows it as what not to write.


class Reply(NamedTuple):
    answer: str  # All but the thoughts.
    prose: str  # The answer outside its fences.
    blocks: list[Block]
    has_markers: bool
    thought: bool
    cut_off_in_thought: bool


def may_have_parts(text: str) -> bool:
    return "```" in text or "~~~" in text or markers.has_markers(text)


def read_reply(text: str) -> Reply:
    said = markers.said_in(text.replace("\r\n", "\n"))
    prose, blocks = _split(said.answer)
    return Reply(
        said.answer, prose, blocks, said.has_markers, said.has_thought, said.cut_off_in_thought
    )


def offered(blocks: list[Block]) -> list[Block]:
    """Those that are no counterexamples; or all, if that would leave none."""
    return [block for block in blocks if not block.counterexample] or blocks


class _OpenBlock:
    def __init__(self, indent: int, fence: str, info: str, lead_in: list[str]) -> None:
        self.indent, self.fence, self._lead_in = indent, fence, lead_in
        self.language = _LANGUAGE.match(info)[1].lower()  # type: ignore[index]
        self.lines: list[str] = []
        self._in_string = False
        self._margin: int | None = None  # The code's share of the fence's indent.
        rest = info[len(self.language) :].strip()
        if self.language in _KEYWORDS:  # The code starts on the fence's own line.
            self.language, rest = "", info
        if rest.startswith(tuple(f"{keyword} " for keyword in _KEYWORDS)):
            self.add(" " * indent + rest)

    def add(self, line: str) -> None:
        self._in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
        margin = len(line) - len(line.lstrip(" \t"))
        if self._margin is None and line.strip():
            # One space before the fence alone is what some tokenizers put before every reply.
            self._margin = margin % 2 if self.indent == 1 else min(margin, self.indent)
        self.lines.append(line[min(margin, self._margin or 0) :])

    def ends_at(self, fence: re.Match[str]) -> bool:
        """A fence in a docstring belongs to the code."""
        inner = self._in_string and len(fence[1]) > self.indent
        return fence[2].startswith(self.fence) and not inner

    def ends_after(self, line: str) -> bool:
        code = line.rstrip().removesuffix(self.fence)
        return code != line.rstrip() and not (self._in_string or "#" in code or "`" in code)

    def block(self, closed: bool) -> Block:
        code = "\n".join(self.lines) + "\n"
        return Block(self.language, code, closed, _is_counterexample(self._lead_in, code))


def _split(answer: str) -> tuple[str, list[Block]]:
    prose: list[str] = []
    blocks: list[Block] = []
    current: _OpenBlock | None = None
    blockquote = ""  # What starts each line of the open block, where that is in a blockquote.
    lead_in: list[str] = []  # The prose since the last block.
    for line in answer.split("\n"):
        if current:
            lead_in = []
        else:
            quoted = _BLOCKQUOTE_BEFORE_FENCE.match(line)
            blockquote = quoted[0] if quoted else ""
        if blockquote:
            line = "" if line.rstrip() == blockquote.rstrip() else line.removeprefix(blockquote)
        fence = _FENCE.match(line)
        if current and fence and current.ends_at(fence):
            blocks.append(current.block(closed=True))
            restarts = fence[3].strip().lower() in ("python", "py", "python3")
            current = _OpenBlock(len(fence[1]), fence[2], fence[3], []) if restarts else None
        elif current and current.ends_after(line):
            current.add(line.rstrip().removesuffix(current.fence))
            blocks.append(current.block(closed=True))
            current = None
        elif current:
            current.add(line)
        elif fence and not fence[3] and not blocks and _is_code(prose):
            # The prompt had opened this fence.
            blocks.append(Block("", "\n".join(prose) + "\n", closed=True))
            prose.clear()
        elif fence and fence[2] in fence[3]:  # A whole block on one line.
            code = fence[3].partition(fence[2])[0]
            blocks.append(_OpenBlock(0, fence[2], code, lead_in).block(closed=True))
            lead_in = []
        elif fence:
            current = _OpenBlock(len(fence[1]), fence[2], fence[3], lead_in)
        elif (
            line.count("```") == 1
            and (late := _FENCE_AFTER_PROSE.search(line))
            and "#" not in line[: late.start()].strip("#")
        ):
            prose.append(line[: late.start()])
            if not late[2] and not blocks and _is_code(prose):
                blocks.append(Block("", "\n".join(prose) + "\n", closed=True))
                prose.clear()
            else:
                current = _OpenBlock(0, late[1], late[2], [*lead_in, prose[-1]])
        else:
            prose.append(_ANSWER_TAG.sub("", line) if "<" in line else line)
            lead_in.append(line)
    if current:
        blocks.append(current.block(closed=False))
    return "\n".join(prose), blocks


def _is_code(lines: list[str]) -> bool:
    """Whether the text before a bare fence is code that it closes, not prose that leads to it."""
    filled = [line for line in lines if line.strip()]
    if not filled or filled[-1].rstrip().endswith(":"):
        return False
    if filled[-1].strip() in ("end", "}", "};"):
        return True
    gives_an_answer = any("return" in line or "print(" in line for line in filled)
    return bool(_STARTS_AS_CODE.match(filled[0])) and gives_an_answer


def _is_counterexample(lead_in: list[str], code: str) -> bool:
    """`lead_in` is the prose since the block before. Of the cues nearest the code, the last wins.

    So "A common mistake is X. The correct version:" leads in to an answer.
    """
    lines = [line.strip() for line in lead_in if line.strip()]
    headings = [line for line in lines if _HEADING.match(line)]
    comment = _COMMENT.match(code)
    # A comment may warn of a mistake that the code then avoids, so only a label counts there.
    label = comment[1].partition(":")[0] if comment else ""
    nearest_first = [label if _is_label(label) else "", *lines[-1:], *headings[-1:]]
    for line in nearest_first:
        if cues := list(_CUE.finditer(line[-_LONGEST_LINE:])):
            return not cues[-1]["corrects"]
    return False


def _is_label(words: str) -> bool:
    return len(words.split()) <= 3 and not re.search(_FAULT, words, re.IGNORECASE)
