"""Seeded properties of the reader and of the framing."""

import contextlib
import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from pacs_hl7.acks import Outcome, acknowledge, read_acks
from pacs_hl7.framing import Deframer, Frame, framed
from pacs_hl7.intake import read_messages
from pacs_hl7.messages import UnreadableMessage
from tests.support.hl7 import merge, message, obx, order, oru, pid, report_of, result

FIXED = {"time": "202403051000", "control_id": "C1"}
SAMPLES = [
    oru("Left mass.\nADDENDUM: 左侧", study_uid="1.2.3", birth_date="19600203", exam_date="20240305", **FIXED),
    result(obx("^text^xml^Base64^PGEvPg==", kind="ED"), obx("1^a", kind="CE"), "NTE|1||x", **FIXED),
    message("MDM^T02", pid(), "TXA|1", obx("\\XC2B1\\"), **FIXED),
    order(**FIXED),
    merge(prior="1", surviving="2", **FIXED),
]
PIECES = st.sampled_from([*(bytes([byte]) for byte in b"|^~\\&\r\n\x0b\x1c\x1b\xff9+"), b"MSH|", b"\rOBR|", b"\\X"])


@st.composite
def damaged(draw):
    raw = bytearray(draw(st.sampled_from(SAMPLES)))
    for _ in range(draw(st.integers(1, 6))):
        at = draw(st.integers(0, len(raw)))
        raw[at : at + draw(st.integers(0, 12))] = draw(PIECES | st.binary(max_size=4))
    return bytes(raw)


@settings(max_examples=500)
@given(damaged())
def test_damaged_message_is_read_or_refused_and_can_be_answered(raw):
    with contextlib.suppress(UnreadableMessage):
        read_messages(raw)
    if answer := acknowledge(raw, Outcome.UNREADABLE, "a | cause"):
        assert answer.startswith(b"MSH")
        assert b"\x1c" not in answer
        if raw.startswith(b"MSH|^~\\&|"):
            assert [ack.accepted for ack in read_acks(answer)] == [False]


@given(st.lists(st.text('abXEF.|^~\\&"# 1左é', max_size=20), max_size=5))
def test_escaped_text_comes_back_as_it_was(lines):
    text = "\n".join(f"({line})" for line in lines)
    assert report_of(oru(text)).text == text


def fed(stream, cuts, max_bytes):
    deframer = Deframer(max_bytes)
    edges = [0, *sorted(cut % (len(stream) + 1) for cut in cuts), len(stream)]
    return [frame for start, end in itertools.pairwise(edges) for frame in deframer.feed(stream[start:end])]


@given(st.lists(st.sampled_from(SAMPLES), max_size=4), st.sampled_from([b"", b"\n", b"junk"]), st.lists(st.integers(0)))
def test_blocks_survive_any_cutting(messages, between, cuts):
    assert fed(between.join(map(framed, messages)), cuts, 10_000) == [Frame(each) for each in messages]


@settings(max_examples=200)
@given(st.lists(PIECES | st.just(b"\x1c\r"), max_size=40).map(b"".join), st.lists(st.integers(0)))
def test_any_stream_gives_the_same_blocks_however_it_is_cut(stream, cuts):
    stream += b"\x1c\r"
    assert fed(stream, cuts, 12) == fed(stream, [], 12)
    assert all(len(frame.content) <= 12 for frame in fed(stream, cuts, 12))
