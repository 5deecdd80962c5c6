"""The parts of a chat reply: thoughts, prose and fenced blocks. All in one pass over the text."""

import re
from typing import NamedTuple

END_TOKENS = re.compile(
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|return|EOT|file_separator)\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<end_of_turn>|<eos>|<file_sep>"
    r"|</s>(?=\s*+$|<s>)"
)
# A tag in quotes is part of some code, or a mention. A fence is no quote.
_THOUGHT_TAG = re.compile(
    r"""(?:<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\])(?!['"]|`(?!``))"""
)
# What `decode` gives when the prompt is not cut off: padding, and then the user's turn.
_PADDING = re.compile(rf"(?:{END_TOKENS.pattern}|</s>|<pad>)*+")
_USERS_TURN = re.compile(
    r"(?:\s*+<[^<>\s]{1,30}>){0,3}?\s*+(?:\[INST\]|<\|(?:user|system)\|>|<\uff5cUser\uff5c>"
    r"|(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)(?:user|system))"
)
_MODELS_TURN = re.compile(
    r"\[/INST\]|<\|assistant\|>|<\uff5cAssistant\uff5c>|<\|im_start\|>assistant"
    r"|<\|start_header_id\|>assistant<\|end_header_id\|>|<start_of_turn>model"
)
_ANSWER_TAG = re.compile(r"^\s*+<(?:answer|code|solution)>|</(?:answer|code|solution)>\s*+$")
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_FENCE = re.compile(r"([ \t]*+)(`{3,}+|~{3,}+)[ \t]*+(.*)")
_FENCE_AFTER_PROSE = re.compile(r"(?<!`)(`{3,}+)[ ]?([\w+#-]*+)[ \t]*+$")
_LANGUAGE = re.compile(r"[{.]*+([\w+#-]*+)")
_STARTS_AS_CODE = re.compile(r"\s*?^[ \t]++\S|^(?:def|import|from|return) ", re.MULTILINE)
_KEYWORDS = ("def", "import", "from", "return", "class")


class Block(NamedTuple):
    language: str
    code: str
    closed: bool


class Reply(NamedTuple):
    answer: str  # All but the thoughts.
    prose: str  # The answer outside its fences.
    blocks: list[Block]
    thought: bool
    cut_off_in_thought: bool


def may_have_parts(text: str) -> bool:
    return (
        "```" in text or "~~~" in text or _FINAL_CHANNEL in text or bool(_THOUGHT_TAG.search(text))
    )


def read_reply(text: str) -> Reply:
    text = _without_echo(text.replace("\r\n", "\n"))
    answer, cut_off = _without_thoughts(text)
    thought = len(answer) < len(text)
    if end := END_TOKENS.search(answer):
        answer = answer[: end.start()]
    return Reply(answer, *_split(answer), thought, cut_off)


def _without_echo(text: str) -> str:
    text = _PADDING.sub("", text, count=1)
    return _MODELS_TURN.split(text)[-1] if _USERS_TURN.match(text) else text


def _without_thoughts(text: str) -> tuple[str, bool]:
    text = text.rpartition(_FINAL_CHANNEL)[2]
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(text):
        closes = bool(tag[1] or tag[2])
        if closes and not thinking:
            kept.clear()  # The chat template opened this thought.
        elif not thinking:
            kept.append(text[position : tag.start()])
        if closes or not thinking:
            position = tag.end() if closes else tag.start()
        thinking = not closes
    # A tag that opens in mid-sentence and never closes is only a mention.
    cut_off = thinking and text[:position].rstrip(" \t")[-1:] in ("", "\n", ">")
    return "".join(kept) + ("" if cut_off else text[position:]), cut_off


class _OpenBlock:
    def __init__(self, indent: int, fence: str, info: str) -> None:
        self.indent, self.fence = indent, fence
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
        return Block(self.language, "\n".join(self.lines) + "\n", closed)


def _split(answer: str) -> tuple[str, list[Block]]:
    prose: list[str] = []
    blocks: list[Block] = []
    current: _OpenBlock | None = None
    for line in answer.split("\n"):
        fence = _FENCE.match(line)
        if current and fence and current.ends_at(fence):
            blocks.append(current.block(closed=True))
            restarts = fence[3].strip().lower() in ("python", "py", "python3")
            current = _OpenBlock(len(fence[1]), fence[2], fence[3]) if restarts else None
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
            blocks.append(_OpenBlock(0, fence[2], fence[3].partition(fence[2])[0]).block(True))
        elif fence:
            current = _OpenBlock(len(fence[1]), fence[2], fence[3])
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
                current = _OpenBlock(0, late[1], late[2])
        else:
            prose.append(_ANSWER_TAG.sub("", line) if "<" in line else line)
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
    return bool(_STARTS_AS_CODE.match(filled[0])) and any("return" in line for line in filled)
