"""The program for a sample that fills a gap. A span may begin and end in mid-word, or be empty."""

from proctor.extraction import markdown, markers
from proctor.extraction.signs import Sign
from proctor.model import Extraction, Program, Sample, Task


def program(sample: Sample, task: Task, mode: Extraction, signs: Sign) -> tuple[Program, Sign]:
    """Every character counts, so by default a text that compiles is not changed."""
    text = span = sample.text or ""
    if _is_whole_program(sample, task):
        return Program(text, follows_prompt=False), signs
    blocks = markdown.read_reply(text).blocks if markdown.may_have_parts(text) else []
    if blocks:
        signs |= Sign.CHAT
    if blocks and mode in (Extraction.CHAT, Extraction.AUTO):
        span = markdown.offered(blocks)[-1].code
        if task.solution and not task.solution.endswith("\n"):  # The gap ends in mid-line.
            span = span.removesuffix("\n")
    if mode is Extraction.BASE and (token := markers.END_TOKEN.search(text)):
        span = text[: token.start()]
    source = task.prompt + span + task.suffix
    if blocks and mode is Extraction.AUTO:
        as_given = task.prompt + text + task.suffix
        return Program(as_given, follows_prompt=False, fallback=source), signs
    return Program(source, follows_prompt=False, extracted=span != text), signs


def _is_whole_program(sample: Sample, task: Task) -> bool:
    """Only where the file says so. A model that repeats the prompt in its span gets it twice."""
    text = sample.text or ""
    if sample.from_harness:
        return text.startswith(task.prompt) and text[len(task.prompt) :].endswith(task.suffix)
    return sample.whole and f"def {task.entry_point}" in text
