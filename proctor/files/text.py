"""A file's text; or, for a file that is not text, what to do with it."""

import codecs
import itertools
import json
import re
from collections.abc import Callable, Iterator

from proctor.errors import InputError
from proctor.files.source import Source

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
    encoding = json.detect_encoding(first)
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
            if not (only_ascii and before.isascii()):
                raise InputError(f"{place}: this is not {encoding}. Save it as UTF-8.") from None
            # What Excel writes as CSV. Every release has read it.
            warn(f"{place} is not UTF-8, so the file was read as Windows-1252. Save it as UTF-8.")
            decoder = codecs.getincrementaldecoder("cp1252")("replace")
            text = decoder.decode(error.object)
        only_ascii = only_ascii and text.isascii()
        line += text.count("\n")
        if text:
            yield text


def _refuse_other_formats(name: str, head: bytes) -> None:
    for magic, advice in _OTHER_FORMATS:
        if head.startswith(magic):
            raise InputError(f"{name} is {advice}.")
    if head[257:262] == b"ustar":
        raise InputError(f"{name} is a tar archive. Unpack it.")
