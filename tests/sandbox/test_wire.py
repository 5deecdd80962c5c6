"""Whatever bytes come out of a sandbox, they give a value or a clean error, in bounded memory."""

import contextlib
import socket
import tracemalloc
from collections import deque

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from proctor.languages import LANGUAGES
from proctor.model import Limits
from proctor.sandbox.docker.stream import AttachedStream
from proctor.sandbox.guest import wire
from proctor.sandbox.guest.python.strict import codec
from proctor.sandbox.guest.python.strict.referee import Referee
from proctor.sandbox.guest.python.strict.twins import Twins
from proctor.sandbox.jobs import SandboxDied, StandardJob, StrictJob, decode_outcomes

HASHABLE = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters()),
    st.binary(),
    st.complex_numbers(allow_nan=False),
    st.fractions(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.timedeltas(),
    st.builds(range, st.integers(), st.integers()),
)
PLAIN = st.recursive(
    HASHABLE | st.sets(HASHABLE, max_size=1) | st.binary().map(bytearray),
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.lists(inner).map(deque),
        st.dictionaries(HASHABLE, inner),
        st.lists(st.integers(), min_size=9),
        st.lists(st.floats(allow_nan=False), min_size=9),
    ),
    max_leaves=12,
)
U32 = st.integers(0, 2**32 - 1)


@contextlib.contextmanager
def memory_within(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


@st.composite
def damaged(draw, whole):
    data = bytearray(draw(whole))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 4))] = draw(st.binary(max_size=4) | st.just(b"\xff" * 4))
    return bytes(data)


def encoded(value):
    sender = Referee(-1, None, "")
    sender.twins = Twins(first_number=1)
    return bytes(codec.Writer(sender).message([value]))


def decoded(data):
    return codec.Reader(data, Referee(-1, None, "")).message()


@given(PLAIN)
def test_plain_data_crosses_unchanged(value):
    assert repr(decoded(encoded(value))) == repr([value])


@given(st.binary() | damaged(PLAIN.map(encoded)))
@example(b"\xff\xff\xff\xff*")
@example(b"\xff\xff\xff\xffq\0\0\0\0")
@example(b"\1\0\0\0*t" * 5000)
@example(encoded(("fractions", "Fraction", "1e999999999")).replace(b"*t", b"*v"))
def test_the_codec_takes_any_bytes_in_bounded_memory(data):
    with memory_within(200_000 + 100 * len(data)), contextlib.suppress(Exception):
        decoded(data)


def test_the_encoder_is_bounded():
    wide = deep = ()
    for _ in range(60):
        wide = (wide, wide, "x" * 4000)
    for _ in range(1000):
        deep = (deep,)
    for value in (wide, deep, "x" * (codec.MAX_BYTES + 1)):
        with pytest.raises(codec.TooLarge):
            encoded(value)


@st.composite
def outcomes(draw):
    fields = draw(st.tuples(st.integers(0, 12), U32, U32, U32, U32, U32))
    report = wire.REPORT.pack(*fields) + draw(st.binary())
    ending, status = draw(st.integers(0, 11)), draw(st.integers(-(2**31), 2**31 - 1))
    return wire.OUTCOME.pack(ending, status, draw(st.floats()), len(report)) + report


@given(st.binary() | damaged(st.lists(outcomes(), max_size=4).map(b"".join)), st.booleans())
def test_the_frame_parser_takes_any_bytes(frame, strict):
    job = (StrictJob if strict else StandardJob)(1, 0, "code", "assert 1\n", "f")
    with memory_within(200_000 + 20 * len(frame)):
        try:
            found = decode_outcomes(frame, 3)
        except SandboxDied:
            return
        assert 1 <= len(found) <= 3
        for outcome in found:
            verdict = LANGUAGES["python"].verdict(job, outcome, Limits())
            passed = (outcome.ending, outcome.finding) == (wire.REPORTED, wire.PASSED)
            assert (verdict.status == "passed") is passed


@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.binary())), st.binary(max_size=7))
def test_dockers_framing_gives_stdout_alone(frames, cut_short):
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            for stream, data in frames:
                theirs.sendall(bytes([stream, 0, 0, 0]) + len(data).to_bytes(4, "big") + data)
            theirs.sendall(cut_short)
        attached = AttachedStream(ours)
        received = b"".join(iter(lambda: attached.receive(5, 10), b""))
    assert received == b"".join(data for stream, data in frames if stream == 1)
