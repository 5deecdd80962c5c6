"""The limits on a user's file. Sizes are of its content, unpacked."""

from typing import NamedTuple

MAX_FILE_BYTES = 2 << 30
MAX_DOCUMENT_BYTES = 128 << 20
MAX_ROW_BYTES = 4 << 20
MAX_ROWS = 2_000_000
MAX_DEPTH = 100
MAX_HEADER_BYTES = 64 << 10


class FileLimits(NamedTuple):
    file_bytes: int
    row_bytes: int
    advice: str  # For a file that is too large.

    @property
    def allows_large_rows(self) -> bool:
        return self.row_bytes > MAX_ROW_BYTES

    @property
    def document_bytes(self) -> int:
        """Of one JSON document, or one line."""
        return self.file_bytes if self.allows_large_rows else MAX_DOCUMENT_BYTES

    def too_large(self, name: str, state: str = "") -> str:
        return f"{name} is larger than {in_words(self.file_bytes)}{state}. {self.advice}"


def in_words(size: int) -> str:
    return f"{size >> 30} GiB" if size >> 30 else f"{size >> 20} MiB"


OF_SAMPLES = FileLimits(MAX_FILE_BYTES, MAX_ROW_BYTES, "Split it into runs.")
# A task's row is larger than its tests, whose line ends JSON escapes, and may escape again.
OF_TASKS = FileLimits(32 << 30, 640 << 20, "Split it into several benchmarks.")
OF_A_CALL = FileLimits(128 << 20, 128 << 20, "Split it, or send it to /v1/runs.")


def parquet_memory(packed_bytes: int) -> int:
    """What unpacking may use. A page of long replies needs several times its size to decode."""
    return min((384 << 20) + 16 * packed_bytes, 4 << 30)
