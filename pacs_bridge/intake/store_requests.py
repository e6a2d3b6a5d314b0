"""Serves C-STORE straight from the socket of a pynetdicom association. The only use of pynetdicom's private parts here.

pynetdicom reads 4 kB at a time, passes each fragment through two threads that poll every millisecond, and takes a
PDU of any announced length. It keeps negotiation, release, abort and every other service; a PDU that does not begin
a plain C-STORE request is handed back to it unread.
"""

import select
import socket
import ssl
import struct
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, cast

from pynetdicom.association import Association

MAX_PDU_BYTES = 2**20
READ_BYTES = 2**18
WAIT_MS = 10  # for the peer, before pynetdicom gets its turn to send
DOZE_SECONDS = 0.2
ESTABLISHED = "Sta6"
P_DATA, IS_COMMAND, IS_LAST = 4, 1, 2  # PS3.8 9.3.5 and annex E
PDU, PDV, ELEMENT = struct.Struct(">BxL"), struct.Struct(">LBB"), struct.Struct("<HHL")
# Elements of group 0000, PS3.7 table E.1-1.
SOP_CLASS, FIELD, MESSAGE_ID, RESPONDING_TO, DATA_SET_TYPE = 0x0002, 0x0100, 0x0110, 0x0120, 0x0800
STATUS, COMMENT, SOP_INSTANCE, MOVER, MOVE_ID = 0x0900, 0x0902, 0x1000, 0x1030, 0x1031
STORE_REQUEST, STORE_RESPONSE, NO_DATA_SET = b"\x01\x00", b"\x01\x80", b"\x01\x01"


@dataclass(frozen=True)
class StoreRequest:
    sop_class: str
    sop_instance: str
    transfer_syntax: str
    mover: str  # the AE title whose C-MOVE this answers, if the sender says
    move_id: int | None
    data_set: Sequence[bytes | memoryview] | None  # in fragments; None where it was over the limit


Store = Callable[[StoreRequest], tuple[int, str]]  # gives the status and its comment


class StoreRequests:
    """Make one when the connection opens, before the association's threads start."""

    def __init__(self, association: Association, connection: socket.socket, store: Store, max_bytes: int) -> None:
        self.association, self.connection, self.store, self.max_bytes = association, connection, store, max_bytes
        self.dul = cast(Any, association.dul)
        self.unread, self.handed_back, self.bytes_in_message = memoryview(b""), b"", 0
        self.poll = select.poll()
        self.poll.register(connection, select.POLLIN)
        self.dul.socket.socket, self.dul.socket.recv = connection, self._recv_handed_back
        self.dul._is_transport_event, self.dul._run_loop_delay = self._look, 0
        self.stirred, self.stirred_until = Event(), 0.0
        self.next_message = association.dimse.get_msg
        cast(Any, association.dimse).get_msg = self._next_message

    def _next_message(self, block: bool = False) -> Any:
        """pynetdicom's other thread asks every millisecond. Let it sleep while nothing has been handed back."""
        if time.monotonic() > self.stirred_until:
            self.stirred.wait(DOZE_SECONDS)
        self.stirred.clear()
        return self.next_message(block)

    def _stir(self) -> None:
        self.stirred_until = time.monotonic() + DOZE_SECONDS / 10
        self.stirred.set()

    def _look(self) -> bool:
        """In place of pynetdicom's look at the socket, in its own thread. True if anything came."""
        state: str = self.dul.state_machine.current_state
        if not self._readable(0 if state == "Sta13" or not self.dul.event_queue.empty() else WAIT_MS):
            if state == "Sta13":  # Released or aborted: nothing is left but to close.
                self.dul.socket.close()
            return state == "Sta13"
        try:
            self._serve(self._read_pdu(), state == ESTABLISHED and self.association.dimse.message is None)
        except (OSError, struct.error):
            self.dul.event_queue.put("Evt17")  # the connection is gone
            self._stir()
        return True

    def _readable(self, milliseconds: int) -> bool:
        buffered = isinstance(self.connection, ssl.SSLSocket) and self.connection.pending()
        return bool(self.unread or buffered or self.poll.poll(milliseconds))

    def _serve(self, pdu: memoryview, between_messages: bool) -> None:
        fragments = _fragments(pdu) if between_messages and pdu[0] == P_DATA else []
        command = _elements(fragments[0][2]) if fragments and fragments[0][1] & 3 == IS_COMMAND | IS_LAST else {}
        context = self.association._accepted_cx.get(fragments[0][0]) if command else None
        if context is None or command.get(FIELD) != STORE_REQUEST or command.get(DATA_SET_TYPE) == NO_DATA_SET:
            return self._hand_back(pdu, between_messages)
        parts, size, fragments = [], 0, fragments[1:]
        while True:
            size += sum(len(part) for _, _, part in fragments)
            if size <= self.max_bytes:
                parts += [part for _, _, part in fragments]
            if any(context_id != context.context_id or flags & IS_COMMAND for context_id, flags, _ in fragments):
                raise ConnectionError("another message within a data set")
            if fragments and fragments[-1][1] & IS_LAST:
                break
            if (pdu := self._read_pdu())[0] != P_DATA:
                return self._hand_back(pdu, between_messages)
            fragments = _fragments(pdu)
            self.dul._idle_timer.restart()
        request = StoreRequest(
            sop_class=_string(command.get(SOP_CLASS, b"")),
            sop_instance=_string(command.get(SOP_INSTANCE, b"")),
            transfer_syntax=context.transfer_syntax[0],
            mover=_string(command.get(MOVER, b"")),
            move_id=int.from_bytes(command[MOVE_ID], "little") if command.get(MOVE_ID) else None,
            data_set=parts if size <= self.max_bytes else None,
        )
        self.connection.sendall(_response(fragments[-1][0], command, *self.store(request)))

    def _read_pdu(self) -> memoryview:
        length = PDU.unpack_from(self._peek(PDU.size))[1]
        if length > 16 * MAX_PDU_BYTES:
            raise ConnectionError("a PDU far over the agreed size")
        pdu = self._peek(PDU.size + length)[: PDU.size + length]
        self.unread = self.unread[len(pdu) :]
        return pdu

    def _peek(self, size: int) -> memoryview:
        """Takes all that has come, so that a whole image is often one call to the system."""
        if (missing := size - len(self.unread)) > 0:
            parts: list[bytes | memoryview] = [self.unread] if self.unread else []
            while missing > 0:
                parts.append(self.connection.recv(READ_BYTES))
                if not parts[-1]:
                    raise ConnectionError("closed by the peer")
                missing -= len(parts[-1])
            self.unread = memoryview(b"".join(parts))
        return self.unread

    def _hand_back(self, pdu: memoryview, between_messages: bool) -> None:
        self.bytes_in_message = len(pdu) + (0 if between_messages else self.bytes_in_message)
        if self.bytes_in_message > self.max_bytes + MAX_PDU_BYTES:
            raise ConnectionError("a message over the limit")
        self.handed_back = bytes(pdu)
        self.dul._read_pdu_data()
        self._stir()

    def _recv_handed_back(self, count: int) -> bytes:
        taken, self.handed_back = self.handed_back[:count], self.handed_back[count:]
        return taken


def _fragments(pdu: memoryview) -> list[tuple[int, int, memoryview]]:
    """Each with its presentation context and its flags."""
    at, fragments = PDU.size, []
    while at < len(pdu):
        length, context_id, flags = PDV.unpack_from(pdu, at)
        end = at + 4 + length
        if length < 2 or end > len(pdu):
            raise ConnectionError("a fragment that does not fit its PDU")
        fragments.append((context_id, flags, pdu[at + PDV.size : end]))
        at = end
    return fragments


def _elements(command: memoryview) -> dict[int, bytes]:
    elements, at = {}, 0
    while at < len(command):
        _, element, length = ELEMENT.unpack_from(command, at)
        at += ELEMENT.size + length
        elements[element] = bytes(command[at - length : at])
    return elements


def _string(value: bytes) -> str:
    return value.decode("ascii", "replace").strip("\0 ")


def _response(context_id: int, request: dict[int, bytes], status: int, comment: str) -> bytes:
    values = {
        SOP_CLASS: request.get(SOP_CLASS),
        FIELD: STORE_RESPONSE,
        RESPONDING_TO: request.get(MESSAGE_ID),
        DATA_SET_TYPE: NO_DATA_SET,
        STATUS: status.to_bytes(2, "little"),
        COMMENT: comment.ljust(len(comment) + len(comment) % 2).encode("ascii")[:64],
        SOP_INSTANCE: request.get(SOP_INSTANCE),
    }
    body = b"".join(ELEMENT.pack(0, element, len(value)) + value for element, value in values.items() if value)
    command = ELEMENT.pack(0, 0, 4) + len(body).to_bytes(4, "little") + body
    return (
        PDU.pack(P_DATA, PDV.size + len(command))
        + PDV.pack(2 + len(command), context_id, IS_COMMAND | IS_LAST)
        + command
    )
