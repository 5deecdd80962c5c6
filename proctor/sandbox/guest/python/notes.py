"""For feedback: what a sample printed, and the lines that its exceptions passed through.

They go in a page that it shares with the supervisor, so they outlast a sample that is stopped. The
sample may write anything there, and no other job's process has the page.
"""

import io
import mmap
import sys
from typing import Any

from .. import wire
from . import findings


class Notes(io.RawIOBase):
    def __init__(self) -> None:
        self.page = mmap.mmap(-1, 2 * wire.NOTES_HALF_BYTES)
        self._ends = [0, wire.NOTES_HALF_BYTES]  # Of what each half holds.
        self._noted: set[tuple[int, ...]] = set()
        self.withdraw()

    def offer(self) -> None:
        """To the next forks."""
        self.page.madvise(mmap.MADV_DOFORK)
        self.is_offered = True

    def withdraw(self) -> None:
        self.page.madvise(mmap.MADV_REMOVE)
        self.page.madvise(mmap.MADV_DONTFORK)
        self.is_offered = False

    def begin(self) -> None:
        """In the sample's process."""
        stream: Any = io.TextIOWrapper(self, "utf-8", "backslashreplace", write_through=True)
        stream.note_lines = findings.note_lines = self._note_lines  # A suite's runner calls it too.
        sys.stdout = sys.stderr = self._kept = stream

    def _note_lines(self, lines: list[int]) -> None:
        if (path := tuple(lines[-wire.MAX_NOTED_LINES :])) not in self._noted:
            self._noted.add(path)
            self._append(1, " ".join(map(str, path)).encode() + b"\n")

    def write(self, data: Any) -> int:
        self._append(0, bytes(data))
        return len(data)

    def _append(self, half: int, data: bytes) -> None:
        start = self._ends[half]
        kept = data[: (half + 1) * wire.NOTES_HALF_BYTES - start]
        self.page[start : start + len(kept)] = kept
        self._ends[half] += len(kept)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def close(self) -> None:
        pass
