"""From a sample's text to a patch: as it is, or taken out of a chat reply."""

import re

from proctor.extraction import markers
from proctor.extraction.signs import Sign
from proctor.harnesses import harness_for
from proctor.model import Extraction, Program, Sample, Task
from proctor.repositories import diffs

_STARTS_AS_A_PATCH = re.compile(r"\s*+(?:diff |--- |\*\*\* |Index: |From [0-9a-f]{40} )")
_FENCE = re.compile(r"^(?:```|~~~)", re.MULTILINE)
_INDENTED_FENCE = re.compile(r"([ \t]++)(?:```|~~~)[\w-]*+\s*+")
_TAG = re.compile(r"<(?:patch|diff|answer|solution)>(?=diff |--- )")
_OLD_LINES = re.compile(r"@@ -(\d++)(?:,(\d++))?")


def program(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    """A patch that an agent saved is graded exactly as it is, as SWE-bench's harness would."""
    patch = text = sample.text or ""
    is_bare = sample.whole or (_STARTS_AS_A_PATCH.match(text) and not _FENCE.search(text))
    if mode is Extraction.CHAT or (mode is not Extraction.NONE and not is_bare):
        said = markers.said_in(text)
        signs |= Sign.CUT_OFF if said.cut_off_in_thought else Sign(0)
        files = diffs.files_in(_unindented(_TAG.sub("\n", said.answer)))
        patch = diffs.joined(_without_drafts([diffs.tidied(file) for file in files]))
    if harness_for(task).changes_tests(patch):
        signs |= Sign.CHANGES_TESTS
    return Program(patch, follows_prompt=False, extracted=patch != text), signs


def _unindented(reply: str) -> str:
    """A block in a list is indented. Inside a diff, such a fence is a line of context."""
    lines, indent, is_in_a_block = [], "", False
    for line in reply.split("\n"):
        line = line.removeprefix(indent)
        if _FENCE.match(line):
            indent, is_in_a_block = "", not is_in_a_block
        elif _STARTS_AS_A_PATCH.match(line) and line[0] != " " and not is_in_a_block:
            return reply  # It has no fence around it.
        elif not is_in_a_block and (fence := _INDENTED_FENCE.fullmatch(line)):
            indent, is_in_a_block, line = fence[1], True, line.lstrip()
        lines.append(line)
    return "\n".join(lines)


def _without_drafts(files: list[diffs.FileDiff]) -> list[diffs.FileDiff]:
    """Of two changes to the same lines of a file, the later is the model's last word."""
    kept: list[diffs.FileDiff] = []
    later: dict[tuple[str, ...], range] = {}
    for file in reversed(files):
        span, taken = _span_of(file), later.get(tuple(file.paths))
        if taken is None or span.stop <= taken.start or taken.stop <= span.start:
            later[tuple(file.paths)] = span
            kept.append(file)
    return kept[::-1]


def _span_of(file: diffs.FileDiff) -> range:
    hunks = filter(None, map(_OLD_LINES.match, file.body))
    lines = [(int(hunk[1]), int(hunk[1]) + max(int(hunk[2] or 1), 1)) for hunk in hunks]
    return range(min(lines)[0], max(lines)[1]) if lines else range(1)
