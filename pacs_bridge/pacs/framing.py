"""DIMSE messages as bytes on a socket: enough of PS3.8 and PS3.7 to take a C-STORE without decoding it."""

import socket
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID

MAX_PDU_BYTES = 2**20
P_DATA, IS_COMMAND, IS_LAST = 4, 1, 2  # PS3.8 9.3.5 and annex E
PDU, PDV, ELEMENT = struct.Struct(">BxL"), struct.Struct(">LBB"), struct.Struct("<HHL")
# Elements of group 0000, PS3.7 table E.1-1.
SOP_CLASS, FIELD, MESSAGE_ID, RESPONDING_TO, DATA_SET_TYPE = 0x0002, 0x0100, 0x0110, 0x0120, 0x0800
STATUS, COMMENT, SOP_INSTANCE, MOVER, MOVE_ID = 0x0900, 0x0902, 0x1000, 0x1030, 0x1031
STORE_REQUEST, STORE_RESPONSE, GET_RESPONSE, MOVE_RESPONSE = 0x0001, 0x8001, 0x8010, 0x8021
NO_DATA_SET, PENDING = 0x0101, 0xFF00


@dataclass(frozen=True)
class Message:
    context_id: int
    command: bytes
    values: dict[int, bytes]
    data_set: list[bytes] | None  # in fragments; None where it was over the limit

    def number(self, element: int) -> int | None:
        return int.from_bytes(value, "little") if (value := self.values.get(element)) else None

    def text(self, element: int) -> str:
        return self.values.get(element, b"").decode("ascii", "replace").strip("\0 ")

    @property
    def is_pending_retrieval(self) -> bool:
        return self.number(FIELD) in (GET_RESPONSE, MOVE_RESPONSE) and self.number(STATUS) == PENDING

    def as_fragments(self) -> list[tuple[int, bytes]]:
        """The command in one and the data set in another, each after its flags."""
        parts = {IS_COMMAND | IS_LAST: self.command} | ({IS_LAST: b"".join(self.data_set)} if self.data_set else {})
        return [(self.context_id, bytes([flags]) + part) for flags, part in parts.items()]

    def part10(self, transfer_syntax: str) -> bytes:
        """As a file of PS3.10. pydicom takes longer over these few bytes than the disk over the image."""
        uids = {2: self.text(SOP_CLASS), 3: self.text(SOP_INSTANCE), 0x10: transfer_syntax}
        group = struct.pack("<HH2s2xL", 2, 1, b"OB", 2) + b"\0\1"
        for element, uid in (uids | {0x12: PYNETDICOM_IMPLEMENTATION_UID}).items():
            value = _even(uid.encode("ascii", "replace")[:64], b"\0")
            group += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
        length = struct.pack("<HH2sHL", 2, 0, b"UL", 4, len(group))
        return b"".join((bytes(128), b"DICM", length, group, *(self.data_set or ())))

    def store_response(self, status: int, comment: str) -> bytes:
        values = {
            SOP_CLASS: self.values.get(SOP_CLASS),
            FIELD: STORE_RESPONSE.to_bytes(2, "little"),
            RESPONDING_TO: self.values.get(MESSAGE_ID),
            DATA_SET_TYPE: NO_DATA_SET.to_bytes(2, "little"),
            STATUS: status.to_bytes(2, "little"),
            COMMENT: _even(comment.encode("ascii", "replace")[:64], b" "),
            SOP_INSTANCE: self.values.get(SOP_INSTANCE),
        }
        body = b"".join(ELEMENT.pack(0, element, len(value)) + value for element, value in values.items() if value)
        command = ELEMENT.pack(0, 0, 4) + len(body).to_bytes(4, "little") + body
        fragment = PDV.pack(2 + len(command), self.context_id, IS_COMMAND | IS_LAST) + command
        return PDU.pack(P_DATA, len(fragment)) + fragment


class Reader:
    """Raises `ConnectionError` or `struct.error` at anything that breaks the framing."""

    def __init__(self, connection: socket.socket, max_bytes: int, on_progress: Callable[[], None]) -> None:
        self._connection, self._max_bytes, self._on_progress = connection, max_bytes, on_progress
        self._buffer = memoryview(bytearray(2**18))  # Kept: fresh memory costs more than the copy into it.
        self._start = self._end = 0
        self._fragments: deque[tuple[int, int, bytes]] = deque()

    @property
    def has_unread(self) -> bool:
        return self._start < self._end or bool(self._fragments)

    def at_message(self) -> bool:
        """False if a PDU of another kind is next, such as a release or an abort."""
        return bool(self._fragments) or self._peek(1)[0] == P_DATA

    def pdu(self) -> memoryview:
        """Valid until the next read."""
        length = PDU.unpack_from(self._peek(PDU.size))[1]
        if length > 16 * MAX_PDU_BYTES:
            raise ConnectionError("a PDU far over the agreed size")
        pdu = self._peek(PDU.size + length)
        self._start += len(pdu)
        self._on_progress()
        return pdu

    def message(self) -> Message:
        context_id, command = self._part(IS_COMMAND, MAX_PDU_BYTES)
        if command is None:
            raise ConnectionError("a command far over any real size")
        whole = b"".join(command)
        message = Message(context_id, whole, _elements(whole), [])
        if message.number(DATA_SET_TYPE) == NO_DATA_SET:
            return message
        return Message(context_id, whole, message.values, self._part(0, self._max_bytes, context_id)[1])

    def _part(self, kind: int, limit: int, context_id: int | None = None) -> tuple[int, list[bytes] | None]:
        """The fragments of a command, or of a data set. Those past the limit are read and dropped."""
        parts, size = [], 0
        while True:
            own_id, flags, part = self._fragment()
            if flags & IS_COMMAND != kind or context_id not in (None, own_id):
                raise ConnectionError("one message within another")
            context_id, size = own_id, size + len(part)
            if size <= limit:
                parts.append(part)
            if flags & IS_LAST:
                return own_id, parts if size <= limit else None

    def _fragment(self) -> tuple[int, int, bytes]:
        while not self._fragments:
            if not self.at_message():
                raise ConnectionError("a message broken off")
            pdu, at = self.pdu(), PDU.size
            while at < len(pdu):
                length, context_id, flags = PDV.unpack_from(pdu, at)
                if length < 2 or (end := at + 4 + length) > len(pdu):
                    raise ConnectionError("a fragment that does not fit its PDU")
                self._fragments.append((context_id, flags, pdu[at + PDV.size : end].tobytes()))
                at = end
        return self._fragments.popleft()

    def _peek(self, size: int) -> memoryview:
        """Takes all that has come, so that a whole image is often one call to the system."""
        if self._end - self._start < size:
            unread = self._buffer[self._start : self._end]
            if size > len(self._buffer):
                self._buffer = memoryview(bytearray(size))
            self._start, self._end = 0, len(unread)
            self._buffer[: self._end] = unread
            while self._end < size:
                if not (count := self._connection.recv_into(self._buffer[self._end :])):
                    raise ConnectionError("closed by the peer")
                self._end += count
        return self._buffer[self._start : self._start + size]


def _elements(command: bytes) -> dict[int, bytes]:
    elements, at = {}, 0
    while at < len(command):
        _, element, length = ELEMENT.unpack_from(command, at)
        at += ELEMENT.size + length
        elements[element] = command[at - length : at]
    return elements


def _even(value: bytes, padding: bytes) -> bytes:
    return value + padding * (len(value) % 2)
