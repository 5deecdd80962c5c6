"""A container's attached stdin and stdout."""

import contextlib
import struct
from typing import Any

from proctor.sandbox.backend import Link

_HEADER = struct.Struct(">BxxxI")
_STDOUT = 1


class AttachedStream(Link):
    """Docker wraps output in frames that name their stream. This gives stdout's bytes alone."""

    def __init__(self, attached: Any) -> None:
        self._attached = attached  # Dropping it would close the connection.
        super().__init__(getattr(attached, "_sock", attached))
        self._stream = self._left = 0

    def receive(self, size: int, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        while self._left or self._next_frame():
            piece: bytes = self._socket.recv(min(size, self._left)) if self._left else b""
            if self._left and not piece:
                break
            self._left -= len(piece)
            if piece and self._stream == _STDOUT:
                return piece
        return b""

    def _next_frame(self) -> bool:
        header = b""
        while len(header) < _HEADER.size:
            piece = self._socket.recv(_HEADER.size - len(header))
            if not piece:
                return False
            header += piece
        self._stream, self._left = _HEADER.unpack(header)
        return True

    def close(self) -> None:
        self.interrupt()
        response = getattr(self._attached, "_response", None)
        for part in filter(None, (response, self._attached, self._socket)):
            with contextlib.suppress(OSError, ValueError):
                part.close()
