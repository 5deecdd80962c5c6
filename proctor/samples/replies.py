"""The text of a model's reply, from the structures that APIs and notebooks wrap it in."""

from typing import Any

from proctor.errors import BadRow, shown
from proctor.files.names import simple

CUT_OFF = ("length", "max_tokens", "max_output_tokens", "MAX_TOKENS", "model_length")
_INNER_KEYS = ("message", "content", "parts", "text", "completion", "output", "generated_text")
# An API leaves the text out of a reply that was blocked, or cut off before its first word.
_SIGNS_OF_A_REPLY = {
    "role",
    "finish_reason",
    "finishReason",
    "stop_reason",
    "promptFeedback",
    "prompt_feedback",
    "error",
}
_NOT_THE_ANSWER = ("reasoning", "thinking", "refusal", "error", "finish")
_KINDS_OF_PART = ("text", "output_text", "thinking", "reasoning")
_ERROR_KEYS = ("error", "errormessage", "exception")


def text_of(value: Any, where: str) -> str | None:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas writes a missing text as NaN.
        return None
    raise BadRow(f"{where} should be text, not {shown(value)}.")


def choices_in(body: dict[str, Any]) -> list[Any]:
    choices = body.get("candidates") or body.get("choices", body.get("candidates", [body]))
    if not isinstance(choices, list | None):
        raise BadRow(f"its reply's choices should be a list, not {shown(choices)}.")
    return choices or [None]  # No choice at all counts as one empty sample.


def error_in(fields: dict[str, Any]) -> str | None:
    """What a row, or a reply in it, says went wrong in generating it."""
    holders = [fields, *(value for value in fields.values() if isinstance(value, dict))]
    for name, value in (item for holder in holders for item in holder.items()):
        is_filled = value and value == value  # pandas writes a missing value as NaN.
        if simple(name) in _ERROR_KEYS and is_filled:
            return str(value)
    return None


def is_one_reply(items: list[Any], key: str = "") -> bool:
    """A conversation, or the parts of one message; as against a list of samples."""
    has_parts = any(isinstance(one, dict) and one.get("type") in _KINDS_OF_PART for one in items)
    return (has_parts and not key.endswith("s")) or _is_conversation(items)


def _is_conversation(items: list[Any]) -> bool:
    return any(isinstance(item, dict) and item.get("role") in ("user", "system") for item in items)


def reply_in(value: Any, where: str) -> tuple[str | None, bool]:
    """The text of a string, a choice, a message or a conversation, and whether it was cut off."""
    cut_off = inside = False
    while isinstance(value, dict | list):
        if isinstance(value, dict):
            cut_off |= _reason(value) in CUT_OFF
            key = _inner_key(value)
            if key is None and (_is_reply_without_text(value) or (inside and not value)):
                return "", cut_off
            if key is None:
                break
            value, inside = value[key], True
        elif _is_conversation(value):
            value = value[-1]
        elif inside or is_one_reply(value):
            value = "".join(_texts_of_parts(value))
        else:
            break
    return text_of(value, where), cut_off


def _inner_key(reply: dict[str, Any]) -> str | None:
    """A client library writes every field of its type, so one that is null yields to the next."""
    has_settings = isinstance(reply.get("text"), dict)  # As OpenAI's Responses do.
    keys = [name for name in _INNER_KEYS if name in reply and not (has_settings and name == "text")]
    return next((name for name in keys if reply[name]), keys[0] if keys else None)


def _is_reply_without_text(reply: dict[str, Any]) -> bool:
    """As against one whose text is under a name that we do not know."""
    said = (value for name, value in reply.items() if not name.startswith(_NOT_THE_ANSWER))
    has_lines = any(isinstance(value, str) and "\n" in value for value in said)
    return bool(reply.keys() & _SIGNS_OF_A_REPLY) and not has_lines


def _reason(reply: dict[str, Any]) -> object:
    if isinstance(details := reply.get("incomplete_details"), dict):
        return details.get("reason")
    return reply.get("finish_reason") or reply.get("stop_reason") or reply.get("finishReason")


def _texts_of_parts(parts: list[Any]) -> list[str]:
    texts = []
    for part in parts:
        is_said = isinstance(part, dict) and not part.get("thought")
        kind = part.get("type", "text") if is_said else None
        if kind == "message" and isinstance(part.get("content"), list):
            texts += _texts_of_parts(part["content"])
        elif kind in ("text", "output_text") and isinstance(part.get("text"), str):
            # Parts may break in mid-sentence, but a fence starts its own line.
            if texts and part["text"].startswith("```"):
                texts.append("\n")
            texts.append(part["text"])
        elif isinstance(part, str):
            texts.append(part)
    return texts
