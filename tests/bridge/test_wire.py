"""What `wire` and `framing` take from pynetdicom. A new release of it that fails here needs them looked at."""

import socket
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pynetdicom import AE, fsm
from pynetdicom.association import Association
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.pdu import P_DATA_TF

from pacs_bridge.pacs import framing, wire
from tests.support.raw_dicom import store_pdus


def test_private_parts_of_pynetdicom_are_still_there():
    association = Association(AE(), "acceptor")
    dul = {"_is_transport_event", "_run_loop_delay", "_idle_timer", "_read_pdu_data", "_recv_pdu"}
    assert dul <= set(dir(association.dul))
    assert hasattr(association, "_accepted_cx") and hasattr(AE, "_create_socket")
    assert fsm.TRANSITION_TABLE[wire.CONNECTED, wire.CONNECTING] == "AE-2"
    assert fsm.TRANSITION_TABLE[wire.ASSOCIATION_REQUESTED, "Sta2"] == "AE-6"
    assert fsm.TRANSITION_TABLE[wire.CONNECTION_LOST, wire.ESTABLISHED] == "AA-4"


class Trickle:
    def __init__(self, content, piece):
        self.content, self.piece = content, piece

    def recv_into(self, buffer):
        size = min(len(buffer), self.piece, len(self.content))
        buffer[:size], self.content = self.content[:size], self.content[size:]
        return size


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.binary(min_size=1, max_size=2000), st.integers(7, 3000), st.integers(1, 5000))
def test_messages_are_read_whole_however_they_are_cut_up(data_set, pdu_bytes, piece):
    reader = framing.Reader(Trickle(b"".join(store_pdus(data_set, pdu_bytes)) * 2, piece), 2000, lambda: None)
    for message in (reader.message(), reader.message()):
        assert (message.context_id, message.text(framing.SOP_INSTANCE)) == (3, "1.2.34")
        assert b"".join(message.data_set) == data_set
    assert not reader.has_unread


def test_pdu_larger_than_the_buffer_is_read_whole():
    data_set = bytes(range(256)) * 3000
    reader = framing.Reader(Trickle(b"".join(store_pdus(data_set, 2**20)), 100_000), 2**20, lambda: None)
    assert b"".join(reader.message().data_set) == data_set


def test_pynetdicom_reads_our_response():
    request = framing.Reader(Trickle(b"".join(store_pdus(b"ab", 100)), 100), 2, lambda: None).message()
    pdu, message = P_DATA_TF(), DIMSEMessage()
    pdu.decode(request.store_response(0xA700, "odd"))
    assert message.decode_msg(pdu.to_primitive())
    response = message.message_to_primitive()
    assert (response.MessageIDBeingRespondedTo, response.Status, response.ErrorComment) == (7, 0xA700, "odd")


@pytest.mark.parametrize("cut", [3, 20, -1])
def test_message_that_is_cut_short_is_never_given(cut):
    near, far = socket.socketpair()
    with near, far:
        far.sendall(b"".join(store_pdus(b"abcd" * 50, 100))[:cut])
        far.shutdown(socket.SHUT_WR)
        with pytest.raises((ConnectionError, struct.error)):
            framing.Reader(near, 2000, lambda: None).message()
