"""The supervisor's line to the host. What passes along it stays out of inheritable memory."""

import mmap
import os
import select

from .. import wire

_BUFFER_BYTES = 1 << 18


class HostGone(BaseException):
    """The host closed our stdin, which is how a sandbox is told to end."""


class Channel:
    def __init__(self) -> None:
        self._in, self._out = os.dup(0), os.dup(1)
        null = os.open(os.devnull, os.O_RDWR)
        for standard_stream in range(3):
            os.dup2(null, standard_stream)
        os.close(null)
        buffer = mmap.mmap(-1, _BUFFER_BYTES, mmap.MAP_PRIVATE)
        buffer.madvise(mmap.MADV_DONTFORK)
        self._buffer = memoryview(buffer)

    def check_open(self) -> None:
        # The host sends nothing while a batch runs, so this can only be the end of the stream.
        if select.select([self._in], [], [], 0)[0]:
            raise HostGone

    def receive_into(self, file: int) -> None:
        """Replace the file's content with the next frame."""
        self._fill(wire.LENGTH.size)
        (size,) = wire.LENGTH.unpack_from(self._buffer)
        os.ftruncate(file, 0)
        for offset in range(0, size, _BUFFER_BYTES):
            piece = min(_BUFFER_BYTES, size - offset)
            self._fill(piece)
            os.pwrite(file, self._buffer[:piece], offset)

    def send_from(self, file: int) -> None:
        """Send the file's content as one frame, and empty it."""
        size = os.fstat(file).st_size
        self._write(wire.LENGTH.pack(size))
        for offset in range(0, size, _BUFFER_BYTES):
            self._write(self._buffer[: os.preadv(file, [self._buffer], offset)])
        os.ftruncate(file, 0)
        os.lseek(file, 0, os.SEEK_SET)

    def send(self, payload: bytes) -> None:
        self._write(wire.LENGTH.pack(len(payload)) + payload)

    def _fill(self, size: int) -> None:
        filled = 0
        while filled < size:
            count = os.readv(self._in, [self._buffer[filled:size]])
            if not count:
                raise HostGone
            filled += count

    def _write(self, data: bytes | memoryview) -> None:
        view = memoryview(data)
        while view:
            view = view[os.write(self._out, view) :]
