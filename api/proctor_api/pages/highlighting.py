"""From code to numbered lines of coloured pieces. It makes no HTML, so the templates escape all."""

import re
import time
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

# A lexer's time can grow faster than its input, which a model wrote. Past these, text is plain.
_MOST_COLOURED_CHARS, _MOST_COLOURING_SECONDS = 8000, 0.05
# C++'s lexer would spend seconds on a few thousand blanks, in one step that cannot be stopped.
_LONG_BLANK = re.compile(r"\s{200}")
_MOST_COMPARED_LINES = 200
_STYLES = (
    (Generic.Inserted, "inserted"),
    (Generic.Deleted, "deleted"),
    (Generic.Heading, "name"),
    (Generic.Subheading, "keyword"),
    (Comment, "comment"),
    (String, "string"),
    (Number, "literal"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Function, "name"),
    (Name.Class, "name"),
    (Name.Builtin, "name"),
)
_LINE_END = re.compile(r"\r\n?")
# A browser would show these as nothing, or let them reorder the code around them.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


class Piece(NamedTuple):
    style: str
    text: str


class Line(NamedTuple):
    number: int
    pieces: list[Piece]


class Listing(NamedTuple):
    lines: list[Line]
    chars_left_out: int


def listing(text: str, language: str | None, most_chars: int, most_lines: int) -> Listing:
    """With no `language` it has no colours."""
    whole = _LINE_END.sub("\n", text).removesuffix("\n")
    kept = "\n".join(whole[:most_chars].split("\n")[:most_lines])
    lines = [Line(1, [])]
    for style, token in _pieces(kept, language):
        for index, part in enumerate(token.split("\n")):
            if index:
                lines.append(Line(len(lines) + 1, []))
            if part:
                lines[-1].pieces.append(Piece(style, _INVISIBLE.sub(_escaped, part)))
    return Listing(lines, len(whole) - len(kept))


def _escaped(character: re.Match[str]) -> str:
    return ascii(character[0])[1:-1]


def _pieces(text: str, language: str | None) -> Iterator[Piece]:
    done = 0
    if language and (lexer := _lexer_for(language, text)):
        deadline = time.thread_time() + _MOST_COLOURING_SECONDS
        coloured = _LONG_BLANK.split(text[:_MOST_COLOURED_CHARS])[0]
        for _, kind, token in lexer.get_tokens_unprocessed(coloured + "\n"):
            token = token[: len(coloured) - done]  # Less the line end, which lexers need.
            # Whatever a lexer does, what is shown must be the text itself.
            if not text.startswith(token, done) or time.thread_time() > deadline:
                break
            yield Piece(_style_of(kind), token)
            done += len(token)
    yield Piece("", text[done:])


def _style_of(kind: Any) -> str:
    return next((style for family, style in _STYLES if kind in family), "")


def _lexer_for(language: str, text: str) -> Any:
    try:
        return get_lexer_by_name(language, startinline="<?php" not in text)
    except ClassNotFound:
        return None


def changed_lines(old: str, new: str) -> tuple[set[int], set[int]]:
    """The numbers of the lines that only the one has, and of those that only the other has."""
    before, after = (_LINE_END.sub("\n", text).rstrip("\n").split("\n") for text in (old, new))
    removed: set[int] = set()
    added: set[int] = set()
    if max(len(before), len(after)) <= _MOST_COMPARED_LINES:
        opcodes = SequenceMatcher(None, before, after).get_opcodes()
        for change, old_start, old_end, new_start, new_end in opcodes:
            if change != "equal":
                removed.update(range(old_start + 1, old_end + 1))
                added.update(range(new_start + 1, new_end + 1))
    return removed, added
