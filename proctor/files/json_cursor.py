"""Reads JSON a value at a time, through a window of bounded size."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from proctor.errors import TooLarge
from proctor.files.limits import MAX_DEPTH, MAX_ROW_BYTES

# A byte-order mark turns up in mid-file when shards are joined with `cat`.
_BLANK = re.compile("[ \t\r\n\ufeff\x1e]*")
_NEXT_ROW = re.compile(r"\n\ufeff?\{")
_OPENING = re.compile(r'[\[{]{0,8}"?')
_ARRAY_LENGTHS = (256, 4 << 10, 64 << 10, 512 << 10, MAX_ROW_BYTES)
_CONTAINERS = {dict, list}
_decode = json.JSONDecoder().raw_decode


class BadJson(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


class PastTheWindow(TooLarge):
    """The next value is larger than a row may usually be."""


class Cursor:
    _decode: Callable[[str, int], tuple[Any, int]] = staticmethod(_decode)

    def __init__(self, name: str, pieces: Iterator[str]) -> None:
        self._name, self._pieces = name, pieces
        self._text = ""
        self._position = 0
        self._dropped = 0  # The characters that came before the window.
        self._exhausted = False
        self.line = 1

    def _fill(self) -> None:
        """Have more than a row's worth of text ahead, so that the window cuts no legal value."""
        if self._exhausted or len(self._text) - self._position > MAX_ROW_BYTES + 64:
            return
        parts = [self._text[self._position :]]
        while sum(map(len, parts)) < 2 * MAX_ROW_BYTES and not self._exhausted:
            parts.append(next(self._pieces, ""))
            self._exhausted = not parts[-1]
        self._dropped += self._position
        self._text, self._position = "".join(parts), 0

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def peek(self) -> str:
        """The next character that is not blank; none at the end."""
        self._fill()
        end = _BLANK.match(self._text, self._position).end()  # type: ignore[union-attr]
        if end - self._position > MAX_ROW_BYTES:
            raise self._too_large("more than 4 MiB of blank space")
        self._advance(end)
        self._fill()
        return self._text[self._position : self._position + 1]

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return bool(self.peek() and pattern.match(self._text, self._position))

    def take(self, character: str) -> bool:
        if self.peek() != character:
            return False
        self._position += 1
        return True

    def value(self) -> Any:
        return self._small_value()

    def _small_value(self) -> Any:
        self.peek()
        text, start = self._text, self._position
        try:
            value, end = self._decode(text, start)
        except json.JSONDecodeError as error:
            raise self._explain(error) from None
        except RecursionError:
            raise self._too_large(f"JSON nested more than {MAX_DEPTH} deep") from None
        except ValueError:
            raise BadJson(self.line, "it holds a number too long to read.") from None
        size = end - start
        if size > MAX_ROW_BYTES // 4:
            size = len(text[start:end].encode("utf-8", "surrogatepass"))
        if size > MAX_ROW_BYTES:
            raise self._too_large("a row of more than 4 MiB", PastTheWindow)
        brackets = text.count("[", start, end) + text.count("{", start, end)
        if brackets > MAX_DEPTH and _is_too_deep(value):
            raise self._too_large(f"JSON nested more than {MAX_DEPTH} deep")
        self._advance(end)
        return value

    def first_element(self) -> Any:
        """Of the array that comes next, without moving on. None if it cannot be read."""
        self.peek()
        start = _BLANK.match(self._text, self._position + 1).end()  # type: ignore[union-attr]
        try:
            return _decode(self._text, start)[0]
        except (ValueError, RecursionError):
            return None

    def small_array(self) -> list[Any] | None:
        """An array that lies on one line and is no larger than a row may be, in one go."""
        self.peek()
        start = self._position
        # One line may hold many arrays, so each is first tried on a short piece of it.
        for length in _ARRAY_LENGTHS:
            piece, line_end, _ = self._text[start : start + length].partition("\n")
            try:
                value, end = _decode(piece)
                break
            except (ValueError, RecursionError):
                if line_end or len(piece) < length:
                    return None
        else:
            return None
        if _is_too_deep(value):
            return None
        self._position += end
        return list(value)

    def _run_of_elements(self, most_chars: int) -> list[Any]:
        """The next few of an array's, in one go. Empty if no cut is found between two of them.

        A cut inside a text or a bracket does not parse.
        """
        self.peek()
        piece = self._text[self._position : self._position + most_chars]
        # The next element most likely opens as this one does.
        opening = _OPENING.match(piece)[0]  # type: ignore[index]
        end = max(piece.rfind(f",{opening}"), piece.rfind(f", {opening}"))
        try:
            values, used = self._decode(f"[{piece[: max(end, 0)]}]", 0)
        except (ValueError, RecursionError):
            return []
        if not values or _is_too_deep(values):
            return []
        self._advance(self._position + used - 2)  # The array may have ended before the cut.
        return list(values)

    def elements(self) -> Iterator[int]:
        """Steps through an array. The caller reads each element."""
        return self._steps("[", "]")

    def members(self) -> Iterator[str]:
        """Steps through an object. The caller reads each key's value."""
        for _ in self._steps("{", "}"):
            if self.peek() != '"':
                raise self._expected("a name in double quotes")
            key = self._small_value()
            if not self.take(":"):
                raise self._expected("a colon")
            yield key

    def _steps(self, opener: str, closer: str) -> Iterator[int]:
        self.take(opener)
        index = 0
        while not self.take(closer):
            yield index
            index += 1
            if not self.take(",") and self.peek() != closer:
                raise self._expected(f"a comma or {closer}")

    def mark(self) -> tuple[str, int, int]:
        return self._text, self._position, self.line

    def back_to(self, mark: tuple[str, int, int]) -> bool:
        """False if the window has moved on since."""
        if mark[0] is self._text:
            _, self._position, self.line = mark
        return mark[0] is self._text

    def skip_row(self) -> bool:
        """Go to the next line that starts an object, if one is near."""
        found = _NEXT_ROW.search(self._text, self._position)
        if found:
            self._advance(found.end() - 1)
        return bool(found)

    def _expected(self, what: str) -> BadJson:
        if not self.peek():
            return cut_short(self.line)
        return BadJson(self.line, f"this is not valid JSON: {what} is missing.{self._hint()}")

    def _explain(self, error: json.JSONDecodeError) -> Exception:
        unterminated = error.msg.startswith("Unterminated")
        reached = len(self._text) if unterminated else error.pos
        if reached - self._position > MAX_ROW_BYTES:
            return self._too_large("a row of more than 4 MiB", PastTheWindow)
        if unterminated or not self._text[error.pos : error.pos + 8].strip():
            return cut_short(self.line)
        line = self.line + self._text.count("\n", self._position, error.pos)
        if line > self.line and self._text[error.pos - 1 : error.pos + 1] == "\n{":
            return BadJson(self.line, "this row is not closed before the next one starts.")
        if error.msg.startswith("Invalid control") and self._text[error.pos] in "\r\n":
            return BadJson(line, "a string is not closed. Is the row cut short?")
        cause = error.msg.removesuffix(" at")
        return BadJson(
            line, f"this is not valid JSON ({cause}, column {error.colno}).{self._hint()}"
        )

    def _hint(self) -> str:
        if self._text.startswith(("```", "#", "//"), self._position):
            return " Remove comments and Markdown fences."
        pythonic = self._text.startswith(("{'", "'"), self._position)
        return " Write rows with json.dumps, not print or str." if pythonic else ""

    def _too_large(self, what: str, kind: type[TooLarge] = TooLarge) -> TooLarge:
        return kind(f"{self._name}, line {self.line}: {what} is past the limit.")


def cut_short(line: int) -> BadJson:
    return BadJson(line, "the file ends in mid-row, so it is cut short. Copy or write it again.")


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        members = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for group in members for item in group if type(item) in _CONTAINERS]
        if not level:
            return False
    return not isinstance(value, str)
