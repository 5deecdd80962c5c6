"""A file's text; or, for a file that is not text, what to do with it."""

import codecs
import itertools
import json
import math
import re
from collections.abc import Callable, Iterator

from proctor.errors import InputError
from proctor.files.source import Source

# Excel writes CSV as Windows-1252. A guess among more would garble short files.
_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_OTHER_FORMATS = (
    (b"PK\x03\x04", "a zip archive or an Excel workbook. Unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook. Save it as CSV"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd. Unpack it, or use gzip"),
    (b"\xfd7zXZ", "compressed with xz. Unpack it, or use gzip"),
    (b"BZh", "compressed with bzip2. Unpack it, or use gzip"),
    ((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"), "a pickle. Save it as JSON Lines"),
    (b"version https://git-lfs", "a Git LFS pointer. Run `git lfs pull` to get the file itself"),
    ((b"<!DOCTYPE", b"<!doctype", b"<html"), "a web page. Download the raw file instead"),
)


def pieces(source: Source, warn: Callable[[str], None]) -> Iterator[str]:
    blocks = source.blocks()
    first = next(blocks, b"")
    _refuse_other_formats(source.name, first)
    encoding: str = json.detect_encoding(first)  # By its byte order mark, or its zeros.
    # Only its first line: a later cell of a table may rightly hold anything.
    if _CONTROL.search(first[:4096].decode(encoding, "replace").lstrip().partition("\n")[0]):
        raise InputError(f"{source.name} is a binary file. Give JSON Lines, JSON, CSV or Parquet.")
    decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
    line, only_ascii = 1, encoding == "utf-8"
    for block in itertools.chain([first], blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            before = error.object[: error.start]
            place = f"{source.name}, line {line + before.count(10)}"
            if not block:
                raise InputError(
                    f"{place}: it ends inside a character, so it is cut short."
                ) from None
            may_be_another = only_ascii and before.isascii()
            if not (may_be_another and (found := _encoding_of(error.object))):
                raise InputError(f"{place}: this is not {encoding}. Save it as UTF-8.") from None
            encoding, decoder = found, codecs.getincrementaldecoder(found)()
            warn(f"{place} is not UTF-8, so it was read as {_ENCODINGS[found]}. Save it as UTF-8.")
            text = decoder.decode(error.object)
        only_ascii = only_ascii and text.isascii()
        line += text.count("\n")
        if text:
            yield text


def _encoding_of(block: bytes) -> str | None:
    """Not for valid UTF-8, which the library misreads now and then, and need not be loaded for."""
    from charset_normalizer import from_bytes

    # Code is full of what it counts as noise, so no amount of that rules an encoding out.
    match = from_bytes(block, cp_isolation=list(_ENCODINGS), threshold=math.inf).best()
    return match.encoding if match else None


def _refuse_other_formats(name: str, head: bytes) -> None:
    for magic, advice in _OTHER_FORMATS:
        if head.startswith(magic):
            raise InputError(f"{name} is {advice}.")
    if head[257:262] == b"ustar":
        raise InputError(f"{name} is a tar archive. Unpack it.")
