"""The messages between the strict judge's two processes: a tag, a size, and plain data."""

import os
import struct

from . import codec

_HEADER = struct.Struct("<cI")

# From the tester.
CALL, NEXT, DEFINES = b"c", b"n", b"d"
# From the sample: a value, an exception that the tests may catch, or a finding that ends them.
RETURNED, RAISED, FAILED = b"r", b"x", b"!"


def send(fd: int, tag: bytes, payload: bytes | bytearray) -> None:
    message = memoryview(_HEADER.pack(tag, len(payload)) + payload)
    while message:
        message = message[os.write(fd, message) :]


def encoded(value: object) -> bytearray:
    encoder = codec.Encoder()
    encoder.value(value)
    return encoder.data


def receive(fd: int) -> tuple[bytes, bytes]:
    """Raises EOFError once the other process has gone."""
    tag, size = _HEADER.unpack(_read(fd, _HEADER.size))
    if size > 2 * codec.MAX_BYTES:
        raise codec.Malformed("too long")
    return tag, _read(fd, size)


def _read(fd: int, size: int) -> bytes:
    pieces = []
    while size:
        piece = os.read(fd, size)
        if not piece:
            raise EOFError
        pieces.append(piece)
        size -= len(piece)
    return b"".join(pieces)
