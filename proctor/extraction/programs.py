"""What is the same in every language, where the answer is a whole program."""

from proctor.extraction import markdown, markers
from proctor.extraction.prompts import prompt_end
from proctor.languages import language_named
from proctor.model import Program, Task


def as_given(text: str) -> Program:
    return Program(text, follows_prompt=False)


def cut_at_stop_words(text: str, task: Task) -> Program:
    """A base model's output, up to where it went on to something else."""
    stop_words = task.stop_words or task.tests.usual_stop_words
    if not stop_words:
        return as_given(text)
    start = prompt_end(text, task)
    ends = [text.find(word, start) for word in stop_words]
    if token := markers.END_TOKEN.search(text, start):
        ends.append(token.start())
    end = min((one for one in ends if one >= 0), default=None)
    if end is None:
        return as_given(text)
    return Program(text[:end] if text[:end].strip() else "", follows_prompt=False, extracted=True)


def blocks_in_language(reply: markdown.Reply, task: Task) -> list[markdown.Block]:
    return [
        block
        for block in reply.blocks
        if block.code.strip() and language_named(block.language) == task.language
    ]


def last_code_in(reply: markdown.Reply, task: Task) -> str:
    """The last block in the task's language; or the last that names none; or else the prose."""
    unnamed = [block for block in reply.blocks if block.code.strip() and not block.language]
    offered = markdown.offered(blocks_in_language(reply, task) or unnamed)
    return offered[-1].code if offered else reply.prose.strip()
