"""Reads rows of hundreds of megabytes, as contest tasks are, in memory that stays small.

A value that fits the cursor's window is read as usual. A larger text or list is spooled to disk.
Each item of such a list is plain, so one item is the most that is ever in memory.
"""

import json
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from proctor.files import long_integers
from proctor.files.json_cursor import BadJson, Cursor, PastTheWindow, cut_short
from proctor.files.limits import OF_TASKS
from proctor.sizes import batches

_PIECE_CHARS, _RUN_CHARS, _LONG_TEXT_CHARS = 1 << 20, 64 << 10, 1 << 10
_ESCAPE_CHARS = len(r"\ud83d")
# Of a row or an item: its long texts, and the rest, which takes many times its size once parsed.
_MOST_TEXT_CHARS, _MOST_PARSED_CHARS = 96 << 20, 24 << 20
# Each level reads the window again, to find that its value does not fit.
_MOST_LARGE_DEPTH = 8


class Spooled:
    def whole(self) -> Any:
        """The plain value, in memory."""
        raise NotImplementedError


class _OnDisk(Spooled):
    def __init__(self, items: Iterable[Any]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = 0
        for item in items:
            pickle.dump(item, self._file)
            self._count += 1

    def _items(self) -> Iterator[Any]:
        position = 0
        for _ in range(self._count):
            self._file.seek(position)
            item = pickle.load(self._file)  # Our own nameless file.
            position = self._file.tell()
            yield item


class SpooledText(_OnDisk):
    def pieces(self) -> Iterator[str]:
        return self._items()

    def start(self, least_chars: int) -> str:
        """Or all of it, if it is shorter."""
        return "".join(next(batches(self.pieces(), len, least_chars)))

    def whole(self) -> str:
        return "".join(self.pieces())


class SpooledList(_OnDisk):
    """It is made from runs of its items."""

    def __init__(self, runs: Iterable[list[Any]]) -> None:
        self._length = 0
        super().__init__(map(self._counted, runs))

    def _counted(self, run: list[Any]) -> list[Any]:
        self._length += len(run)
        return run

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self._items())

    def __len__(self) -> int:
        return self._length

    def whole(self) -> list[Any]:
        return list(self)


class SpooledObject(dict[str, Any], Spooled):
    """Its members may be spooled."""

    def whole(self) -> dict[str, Any]:
        return {
            name: value.whole() if isinstance(value, Spooled) else value
            for name, value in self.items()
        }


class LargeCursor(Cursor):
    def __init__(self, name: str, pieces: Iterator[str], most_row_chars: int) -> None:
        super().__init__(name, pieces)
        self._most_row_chars = most_row_chars
        self._row_start = self._text_held = self._parsed_held = 0

    @property
    def _offset(self) -> int:
        return self._dropped + self._position

    def value(self) -> Any:
        self._row_start, self._text_held, self._parsed_held = self._offset, 0, 0
        return self._read(0, may_spool=True)

    def _read(self, depth: int, *, may_spool: bool) -> Any:
        start = self._offset
        # Inside a large item, to try the whole window at each level would read it many times over.
        if not may_spool and depth < _MOST_LARGE_DEPTH and self._is_a_long_container():
            return self._in_memory(depth + 1)
        try:
            value = self._small_value()
        except PastTheWindow:
            if depth == _MOST_LARGE_DEPTH or self.peek() not in '"[{':
                raise
        else:
            self._hold(self._offset - start, is_text=isinstance(value, str))
            return value
        return self._spooled(depth + 1) if may_spool else self._in_memory(depth + 1)

    def _is_a_long_container(self) -> bool:
        """Or a faulty one."""
        if self.peek() not in ("[", "{"):
            return False
        for chars in (_LONG_TEXT_CHARS, _RUN_CHARS):
            with suppress(ValueError, RecursionError):
                self._decode(self._text[self._position : self._position + chars], 0)
                return False
        return True

    def _spooled(self, depth: int) -> SpooledText | SpooledList | SpooledObject:
        if self.peek() == '"':
            return SpooledText(self._pieces_of_text(are_held=False))
        if self.peek() == "[":
            return SpooledList(self._items(depth))
        return SpooledObject((key, self._read(depth, may_spool=True)) for key in self._names())

    def _items(self, depth: int) -> Iterator[list[Any]]:
        """Of a spooled list, so each run of them is let go of."""
        held = self._text_held, self._parsed_held
        for run in self._runs(depth):
            self._text_held, self._parsed_held = held
            yield run

    def _runs(self, depth: int) -> Iterator[list[Any]]:
        """An array's elements. To read a million small ones singly would take seconds."""
        one_by_one_until = 0
        for _ in self.elements():
            start = self._offset
            if start >= one_by_one_until and (run := self._run_of_elements(_RUN_CHARS)):
                self._hold(self._offset - start, is_text=_are_long_texts(run))
                yield run
                continue
            if start >= one_by_one_until:
                one_by_one_until = start + _RUN_CHARS
            yield [self._read(depth, may_spool=False)]

    def _in_memory(self, depth: int) -> Any:
        if self.peek() == '"':
            return "".join(self._pieces_of_text(are_held=True))
        if self.peek() == "[":
            return list(chain.from_iterable(self._runs(depth)))
        return {key: self._read(depth, may_spool=False) for key in self._names()}

    def _names(self) -> Iterator[str]:
        for name in self.members():
            self._hold(len(name), is_text=False)
            yield name

    def _hold(self, chars: int, *, is_text: bool) -> None:
        if is_text and chars > _LONG_TEXT_CHARS:
            self._text_held += chars
        else:
            self._parsed_held += chars + 1
        if self._text_held > _MOST_TEXT_CHARS or self._parsed_held > _MOST_PARSED_CHARS:
            raise self._too_large(
                f"a case with more than {_MOST_TEXT_CHARS >> 20} MiB of text, or "
                f"{_MOST_PARSED_CHARS >> 20} MiB of other values,"
            )
        if self._offset - self._row_start > self._most_row_chars:
            raise self._too_large(f"a row of more than {self._most_row_chars >> 20} MiB")

    def _pieces_of_text(self, *, are_held: bool) -> Iterator[str]:
        self.take('"')
        while True:
            self._fill()
            raw = _whole_escapes(self._text[self._position : self._position + _PIECE_CHARS])
            if not raw:
                raise cut_short(self.line)
            try:
                piece, end = json.decoder.scanstring(raw + '"', 0)  # type: ignore[attr-defined]
            except json.JSONDecodeError as error:
                cause = error.msg.removesuffix(" at")
                raise BadJson(self.line, f"this is not valid JSON ({cause}).") from None
            has_ended = end <= len(raw)
            if not has_ended:
                end = len(raw)
                if len(piece) > 1 and _is_first_half(piece[-1]) and raw[-1] != piece[-1]:
                    piece, end = piece[:-1], end - _ESCAPE_CHARS  # Its other half comes next.
            self._position += end
            self._hold(len(piece) if are_held else 0, is_text=True)
            yield piece
            if has_ended:
                return


def _are_long_texts(values: list[Any]) -> bool:
    return all(isinstance(value, str) and len(value) > _LONG_TEXT_CHARS for value in values)


def _is_first_half(character: str) -> bool:
    return "\ud800" <= character <= "\udbff"


def _whole_escapes(raw: str) -> str:
    """Without an escape that its end may have cut."""
    last = raw.rfind("\\", 1 - _ESCAPE_CHARS)
    if last < 0 or len(raw) < _PIECE_CHARS:
        return raw
    backslashes = last + 1 - len(raw[: last + 1].rstrip("\\"))
    return raw[:last] if backslashes % 2 else raw


class _CursorOfTests(LargeCursor):
    _decode = staticmethod(long_integers.raw_decode)


def parse(pieces: Iterator[str], what: str) -> Any:
    """JSON that a row holds as text. Raises ValueError."""
    cursor = _CursorOfTests(what, pieces, OF_TASKS.row_bytes)
    try:
        value = cursor.value()
    except BadJson as error:
        raise ValueError(f"{what} cannot be read: {str(error).partition(': ')[2]}") from None
    if cursor.peek():
        raise ValueError(f"{what} cannot be read: there is more after its JSON.")
    return value
