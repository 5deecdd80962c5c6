"""The markers of chat templates, and what a model said to its user without them and its thoughts.

A new family of models is one more entry in the table.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

Marker = str | re.Pattern[str]


class Family(NamedTuple):
    opens_thought: tuple[Marker, ...] = ()
    closes_thought: tuple[Marker, ...] = ()
    # Put around the answer, or a part of it.
    wraps_answer: tuple[Marker, ...] = ()
    # Only a chat model ends a turn. A base model may end the text too.
    ends_turn: tuple[Marker, ...] = ()
    ends_text: tuple[Marker, ...] = ()
    # These show where a decoder has echoed the prompt.
    starts_prompt: tuple[Marker, ...] = ()
    starts_reply: tuple[Marker, ...] = ()


# Tags that many models write as ordinary text, and so may also mention.
_PLAIN = Family(
    opens_thought=("<think>", "<thinking>", "<thought>", "<reasoning>", "[THINK]"),
    closes_thought=("</think>", "</thinking>", "</thought>", "</reasoning>", "[/THINK]"),
)

FAMILIES = {
    "plain tags": _PLAIN,
    "base models": Family(
        ends_text=("<|endoftext|>", "<|end_of_text|>", "<|file_separator|>", "<file_sep>", "<eos>")
    ),
    "ChatML, Qwen": Family(
        ends_turn=("<|im_end|>",),
        starts_prompt=("<|im_start|>user", "<|im_start|>system"),
        starts_reply=("<|im_start|>assistant",),
    ),
    "DeepSeek": Family(
        ends_turn=("<|EOT|>",),
        ends_text=("<\uff5cend\u2581of\u2581sentence\uff5c>",),
        starts_prompt=("<\uff5cUser\uff5c>",),
        starts_reply=("<\uff5cAssistant\uff5c>",),
    ),
    "Gemma 2 and 3": Family(
        ends_turn=("<end_of_turn>",),
        starts_prompt=("<start_of_turn>user", "<start_of_turn>system"),
        starts_reply=("<start_of_turn>model",),
    ),
    "Gemma 4": Family(
        opens_thought=("<|channel>thought",),
        closes_thought=("<channel|>",),
        ends_turn=("<turn|>",),
        starts_prompt=("<|turn>user", "<|turn>system"),
        starts_reply=("<|turn>model",),
    ),
    "GLM, Phi": Family(
        wraps_answer=("<|begin_of_box|>", "<|end_of_box|>"),
        # GLM ends its turn by starting the next one.
        ends_turn=("<|user|>", "<|observation|>", "<|end|>"),
        starts_prompt=("[gMASK]", "<|user|>", "<|system|>"),
        starts_reply=("<|assistant|>",),
    ),
    "gpt-oss": Family(
        opens_thought=("<|channel|>analysis<|message|>",),
        closes_thought=(re.compile(r"<\|channel\|>final(?: ?<\|constrain\|>\w*+)?<\|message\|>"),),
        ends_turn=("<|end|>", "<|return|>"),
        starts_prompt=("<|start|>user", "<|start|>system", "<|start|>developer"),
        starts_reply=("<|start|>assistant",),
    ),
    # With the special tokens skipped, the names of roles and channels run into the text.
    "gpt-oss, decoded": Family(
        opens_thought=(
            # At the very start, and not as the first part of a variable's name.
            re.compile(r"analysis(?<=\Aanalysis)(?=[^\sa-z_\d])(?!\w*+ ?(?:[=(\[]|\.\w))"),
            "assistantanalysis",
        ),
        closes_thought=("assistantfinal", re.compile(r"final(?<=\Afinal)(?=def |from |import )")),
    ),
    "Kimi K2 and VL": Family(
        opens_thought=("\u25c1think\u25b7",),
        closes_thought=("\u25c1/think\u25b7",),
        ends_turn=("<|im_end|>",),
        starts_prompt=("<|im_user|>", "<|im_system|>"),
        starts_reply=("<|im_assistant|>assistant<|im_middle|>",),
    ),
    "Kimi K3": Family(
        opens_thought=("<|open|>think<|sep|>",),
        closes_thought=("<|close|>think<|sep|>",),
        wraps_answer=("<|open|>response<|sep|>",),
        ends_turn=("<|close|>response<|sep|>", "<|end_of_msg|>"),
        starts_prompt=('<|open|>message role="user"', '<|open|>message role="system"'),
        starts_reply=('<|open|>message role="assistant"<|sep|>',),
    ),
    "Llama 2, Mistral": Family(
        # Anywhere else it may be HTML.
        ends_text=(re.compile(r"</s>(?=\s*+$|<s>)"),),
        starts_prompt=("[INST]",),
        starts_reply=("[/INST]",),
    ),
    "Llama 3": Family(
        ends_turn=("<|eot_id|>", "<|eom_id|>"),
        starts_prompt=("<|start_header_id|>user", "<|start_header_id|>system"),
        starts_reply=("<|start_header_id|>assistant<|end_header_id|>",),
    ),
    "Seed": Family(
        opens_thought=("<seed:think>",),
        closes_thought=("</seed:think>",),
        ends_turn=("<seed:eos>",),
        starts_prompt=("<seed:bos>user", "<seed:bos>system"),
        starts_reply=("<seed:bos>assistant",),
    ),
}


def _any_of(markers: Iterable[Marker]) -> re.Pattern[str]:
    patterns = (re.escape(one) if isinstance(one, str) else one.pattern for one in markers)
    return re.compile("|".join(dict.fromkeys(patterns)))


def _column(*names: str) -> re.Pattern[str]:
    """Matches any family's marker in these columns of the table."""
    return _any_of(
        marker for family in FAMILIES.values() for name in names for marker in getattr(family, name)
    )


_PLAIN_TAG = _any_of((*_PLAIN.opens_thought, *_PLAIN.closes_thought))
_OPENS_THOUGHT = _column("opens_thought")
_THOUGHT_TAG = _column("opens_thought", "closes_thought")
_WRAPS_ANSWER = _column("wraps_answer")
END_TOKEN = _column("ends_turn", "ends_text")
_STARTS_PROMPT = _column("starts_prompt")
_STARTS_REPLY = _column("starts_reply")
IN_A_REPLY = _column("opens_thought", "closes_thought", "wraps_answer", "ends_turn", "starts_reply")

# What `decode` gives when the prompt is not cut off: padding, and then the user's turn.
_PADDING = re.compile(rf"(?:(?!{_STARTS_PROMPT.pattern})(?:{END_TOKEN.pattern}|</s>|<pad>))*+")
_ECHOED_PROMPT = re.compile(rf"(?:\s*+<[^<>\s]{{1,30}}>){{0,3}}?\s*+(?:{_STARTS_PROMPT.pattern})")
_CLOSING_QUOTE = re.compile(r"""['"]|`(?!``)""")  # A fence is no quote.


class Said(NamedTuple):
    answer: str
    has_markers: bool  # Of a kind that only a chat model writes.
    has_thought: bool
    cut_off_in_thought: bool


def has_markers(text: str) -> bool:
    return any(not _is_quoted(marker) for marker in IN_A_REPLY.finditer(text))


def said_in(text: str) -> Said:
    reply = _without_echo(text)
    answer, cut_off = _without_thoughts(reply)
    has_thought = len(answer) < len(reply)
    if end := END_TOKEN.search(answer):
        answer = answer[: end.start()]
    return Said(_WRAPS_ANSWER.sub("", answer), has_markers(text), has_thought, cut_off)


def _without_echo(text: str) -> str:
    text = _PADDING.sub("", text, count=1)
    if _ECHOED_PROMPT.match(text):
        return _STARTS_REPLY.split(text)[-1]
    header = _STARTS_REPLY.match(text)
    return text[header.end() :] if header else text


def _without_thoughts(text: str) -> tuple[str, bool]:
    """Also whether the text ends inside a thought."""
    kept: list[str] = []
    position = 0
    opening = None  # The tag of the thought that is open.
    for tag in _THOUGHT_TAG.finditer(text):
        if _is_quoted(tag):
            continue
        if _OPENS_THOUGHT.match(text, tag.start()):
            opening = opening or tag
            continue
        if opening:
            kept.append(text[position : opening.start()])
        else:
            kept.clear()  # The chat template opened this thought.
        position, opening = tag.end(), None
    if opening and not _is_in_mid_sentence(opening):
        return "".join(kept) + text[position : opening.start()], True
    return "".join(kept) + text[position:], False


def _is_quoted(marker: re.Match[str]) -> bool:
    """A marker in quotes is part of some code, or a mention."""
    quote = _CLOSING_QUOTE.match(marker.string, marker.end())
    if not quote:
        return False
    # An answer may start with a quote, right after a special token.
    is_enclosed = marker.string.endswith(quote[0], 0, marker.start())
    return is_enclosed or bool(_PLAIN_TAG.fullmatch(marker[0]))


def _is_in_mid_sentence(tag: re.Match[str]) -> bool:
    """A plain tag that opens there, and never closes, is only a mention."""
    before = tag.string[: tag.start()].rstrip(" \t")
    return bool(_PLAIN_TAG.fullmatch(tag[0])) and before[-1:] not in ("", "\n", ">")
