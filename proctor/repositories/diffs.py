"""A unified diff, file by file. No text is refused here: whether it applies is for git to say."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@(.*)", re.DOTALL)
_NAMING = re.compile(r"--- |\+\+\+ |\*\*\* |(?:rename|copy) (?:from|to|old|new) ")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"?')
_DATE = re.compile(r" \d{2,4}-\d\d-\d\d(?: [\d:.]++)?(?: [+-][\d:]++)?$")
_GITS_HEADER = "diff --git "
# Of a unified diff, and of a context diff, which only `patch` applies.
_PLAIN_HEADERS = (("--- ", "+++ ", "@@"), ("*** ", "--- ", "****"))
# After a hunk that is whole: the end of a paragraph, or the signature of `git format-patch`.
_AFTER_A_HUNK = ("\n", "-- \n")

# It applies to any repository, and changes nothing that a test could notice.
DOES_NOTHING = (
    "diff --git a/.proctor-control b/.proctor-control\nnew file mode 100644\n"
    "--- /dev/null\n+++ b/.proctor-control\n@@ -0,0 +1 @@\n+\n"
)


class FileDiff(NamedTuple):
    header: list[str]
    body: list[str]  # From its first hunk on.

    @property
    def text(self) -> str:
        return "".join((*self.header, *self.body))

    @property
    def names(self) -> list[str]:
        """As its header spells them, mostly with a/ or b/ in front. It may have several."""
        found = []
        for line in (line.rstrip("\r\n") for line in self.header):
            if line.startswith(_GITS_HEADER):
                found += _pair_in(line.removeprefix(_GITS_HEADER))
            elif start := _NAMING.match(line):
                found.append(_name_in(line[start.end() :]))
        return [name for name in dict.fromkeys(found) if name not in ("", "/dev/null")]

    @property
    def prefixed_names(self) -> list[str]:
        """The lines of a rename or a copy give theirs with no folder in front."""
        header = [line for line in self.header if not line.startswith(("rename ", "copy "))]
        return self._replace(header=header).names

    @property
    def paths(self) -> list[str]:
        """In the repository, as a person would read them."""
        return list(dict.fromkeys(re.sub("^[ab]/", "", name) for name in self.names))

    @property
    def only_edits(self) -> bool:
        """It neither adds, removes, moves nor copies a file, nor changes a mode."""
        plain = (_GITS_HEADER, "index ", "--- a/", "+++ b/")
        return len(self.paths) == 1 and all(line.startswith(plain) for line in self.header)


def files_in(patch: str) -> list[FileDiff]:
    """A file begins wherever git could see one begin, even where a hunk claims those lines."""
    lines = re.findall(r"[^\n]*+\n|[^\n]++", patch)
    files: list[FileDiff] = []
    for number, line in enumerate(lines):
        last = files[-1] if files else None
        if _is_a_plain_header(lines, number):
            is_new = last is None or bool(last.body)
        else:
            is_new = line.startswith(_GITS_HEADER)
        if is_new:
            files.append(FileDiff([line], []))
        elif last:
            (last.body if last.body or line.startswith(("@@", "****")) else last.header).append(
                line
            )
    return files


def _is_a_plain_header(lines: list[str], number: int) -> bool:
    three = lines[number : number + 3]
    return len(three) == 3 and any(all(map(str.startswith, three, one)) for one in _PLAIN_HEADERS)


def prefix_depth(files: Iterable[FileDiff]) -> int:
    """For git's -p: 0 where the names have no folders such as a/ and b/ in front."""
    names = [file.prefixed_names for file in files]
    return int(any(len(own) != 1 or own[0].startswith(("a/", "b/")) for own in names))


def _name_in(text: str) -> str:
    if quoted := _QUOTED.match(text.lstrip()):
        escaped = quoted[1].encode("utf-8", "replace")
        if re.fullmatch(rb'(?:[^\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+', escaped):
            return (
                codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="replace")
            )
    return _DATE.sub("", re.split("[\t\r]", text.lstrip())[0]).strip()


def _pair_in(text: str) -> list[str]:
    """Git goes by this line only where both names are the same. Else other lines have them."""
    if '"' in text:
        return [_name_in(quoted[0]) for quoted in _QUOTED.finditer(text)]
    words = text.split()
    half = len(words) // 2
    return [] if len(words) % 2 else [" ".join(words[:half]), " ".join(words[half:])]


def joined(files: Iterable[FileDiff]) -> str:
    return "".join(file.text for file in files)


def tidied(file: FileDiff) -> FileDiff:
    """With what a model gets wrong put right: the hunks' counts, and words after the last line."""
    header = [_ended(line) for line in file.header]
    return FileDiff(header, [line for hunk in _hunks(file.body) for line in _recounted(hunk)])


def _ended(line: str) -> str:
    return line if line.endswith("\n") else f"{line}\n"


def _hunks(body: list[str]) -> Iterator[list[str]]:
    starts = [number for number, line in enumerate(body) if line.startswith("@@")]
    for start, end in zip(starts, [*starts[1:], len(body)], strict=False):
        yield [_ended(line) for line in body[start:end]]


def _recounted(hunk: list[str]) -> list[str]:
    head = _HUNK.match(hunk[0])
    stated = (int(head[2] or 1), int(head[4] or 1)) if head else None
    lines: list[str] = []
    old = new = 0
    for line in hunk[1:]:
        if line[0] not in " +-\\\r\n" or ((old, new) == stated and line in _AFTER_A_HUNK):
            break
        lines.append(line)
        old, new = old + (line[0] not in "+\\"), new + (line[0] not in "-\\")
    # An empty line is one of context that has lost its space, or only parts it from what follows.
    while lines and lines[-1][0] in "\r\n" and (old, new) != stated:
        lines.pop()
        old, new = old - 1, new - 1
    if head and (old, new) == stated:
        return [hunk[0], *lines]
    # With no numbers, git is to look for the place. At line 1 it would look nowhere else.
    old_start, new_start, rest = (head[1], head[3], head[5]) if head else ("2", "2", "\n")
    return [f"@@ -{old_start},{old} +{new_start},{new} @@{rest}", *lines]
