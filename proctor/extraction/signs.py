"""What a sample's text shows of the pipeline that made it."""

from enum import IntFlag, auto

from proctor.extraction.markdown import Reply


class Sign(IntFlag):
    """Its values are stored with each program."""

    CHAT = auto()
    LOST_INDENT = auto()
    RUNS_ON = auto()
    CUT_OFF = auto()
    ESCAPED_TWICE = auto()
    LOST_SPACE = auto()
    CHANGES_TESTS = auto()
    DROPPED = auto()  # Its benchmark's own tool leaves it out of the count.


def sign_of_its_end(reply: Reply) -> Sign:
    # A bare fence with nothing after it is a stray closing one. With a language, code was to come.
    is_open = any(not b.closed and (b.code.strip() or b.language) for b in reply.blocks)
    return Sign.CUT_OFF if reply.cut_off_in_thought or is_open else Sign(0)
