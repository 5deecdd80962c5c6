"""A question's text, where a prediction brings it along, as a row of lm-eval's log does."""

from typing import Any, NamedTuple

_CONTEXT_KEYS = ("query", "ctx", "context", "startphrase", "question", "goal")
_KEYS_WITH_TEXT = frozenset((*_CONTEXT_KEYS, "doc", "arguments", "choices", "endings"))
_LONGEST_CONTEXT, _LONGEST_ENDING = 2000, 1000


class QuestionText(NamedTuple):
    context: str = ""
    endings: list[str] | None = None


def text_in(row: dict[str, Any], count: int) -> QuestionText | None:
    """Of a question that has `count` endings.

    The question's own fields come before what the model was sent, which may have worked examples
    in front, and only a letter for each ending.
    """
    if _KEYS_WITH_TEXT.isdisjoint(row):
        return None
    doc = row["doc"] if isinstance(row.get("doc"), dict) else row
    sent = _requests_in(row)
    contexts = [*map(doc.get, _CONTEXT_KEYS), *(context for context, _ in sent[:1])]
    context = next((one for one in contexts if one and isinstance(one, str)), "")
    choices = doc.get("choices")
    candidates: tuple[Any, ...] = (
        choices.get("text") if isinstance(choices, dict) else choices,
        doc.get("endings"),
        [doc.get(f"ending{n}") for n in range(count)] if doc is not row else None,
        [ending for _, ending in sent],
    )
    endings = next((one for one in candidates if _are_endings(one, count)), None)
    return QuestionText(
        context if len(context) <= _LONGEST_CONTEXT else f"…{context[-_LONGEST_CONTEXT:]}",
        endings and [_start_of(one.strip()) for one in endings],
    )


def _requests_in(row: dict[str, Any]) -> list[list[Any]]:
    """Each one's context and ending. lm-eval logs them as objects, and once did as lists."""
    given = row.get("arguments")
    requests = list(given.values()) if isinstance(given, dict) else given
    if not isinstance(requests, list):
        return []
    pairs = (list(one.values()) if isinstance(one, dict) else one for one in requests)
    return [pair for pair in pairs if isinstance(pair, list) and len(pair) == 2]


def _are_endings(value: Any, count: int) -> bool:
    has_enough = isinstance(value, list) and len(value) == count
    return has_enough and all(isinstance(one, str) for one in value)


def _start_of(ending: str) -> str:
    return ending if len(ending) <= _LONGEST_ENDING else f"{ending[:_LONGEST_ENDING]}…"
