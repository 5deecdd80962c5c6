"""What a model server sent back."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from proctor.errors import BadRow, shown
from proctor.samples.replies import reply_in

TOKEN_COUNTS = ("prompt_tokens", "completion_tokens")
_THOUGHT_FIELDS = ("reasoning_content", "reasoning")
# The server broke off, so the text is not what the model would have written.
_BROKEN_OFF = ("abort", "error", "content_filter", "insufficient_system_resource")


class BadReply(Exception):
    """The server said 200, and sent no sample."""


class Reply(NamedTuple):
    text: str
    finish_reason: str | None
    thoughts: str | None = None
    usage: dict[str, int] | None = None  # Those of TOKEN_COUNTS that the server gave.

    def cut_at(self, stop_words: Sequence[str]) -> "Reply":
        """A server may keep the stop word, or write on past it."""
        ends = [end for word in stop_words if (end := self.text.find(word)) >= 0]
        return self._replace(text=self.text[: min(ends)], finish_reason="stop") if ends else self


def read_reply(content: bytes) -> Reply:
    try:
        body = json.loads(content.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        raise BadReply("the reply is not JSON") from None
    match body:
        case {"usage": dict(usage)}:
            counts = {name: usage[name] for name in TOKEN_COUNTS if type(usage.get(name)) is int}
            return _first_choice(body)._replace(usage=counts)
    return _first_choice(body)


def _first_choice(body: Any) -> Reply:
    match body:
        case {"error": error} if error:
            raise BadReply(f"the reply is an error: {error}")
        case {"choices": [{"finish_reason": reason}, *_]} if reason in _BROKEN_OFF:
            raise BadReply(f"the server broke off, with the finish reason {shown(reason)}")
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            thoughts = next(filter(None, map(message.get, _THOUGHT_FIELDS)), None)
            return _reply(choice, message.get("content"), thoughts)
        case {"choices": [{"text": text} as choice, *_]}:
            return _reply(choice, text, None)
    raise BadReply("the reply has no choice with a text or a message")


def _reply(choice: dict[str, Any], content: Any, thoughts: Any) -> Reply:
    reason = choice.get("finish_reason")
    # A model may well think until it has no tokens left, or end at once. Then there is a reason.
    if not (content or reason):
        raise BadReply("the reply has neither text nor a finish reason")
    try:
        text, _ = reply_in({"content": content}, "the reply's text")
    except BadRow:
        raise BadReply("the reply's content is not text") from None
    return Reply(text or "", reason and str(reason), thoughts and str(thoughts))
