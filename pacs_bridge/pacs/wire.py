"""Takes over the socket of a pynetdicom association. The only use of pynetdicom's private parts.

pynetdicom reads 4 kB at a time, passes each fragment through two threads that poll every millisecond, and takes a
PDU of any announced length. Here its threads sleep until there is work, and a C-STORE request is answered straight
from the socket. It keeps negotiation, release, abort and every other service.
"""

import os
import select
import socket
import ssl
import struct
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from io import FileIO
from threading import Event, Lock
from typing import Any, cast

from pynetdicom import AE, _config
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import T_CONNECT, AssociationSocket

from pacs_bridge.pacs import framing
from pacs_bridge.pacs.framing import Message, Reader

# pynetdicom would log every query and every match, with the patient in them.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = False
_config.LOG_RESPONSE_IDENTIFIERS = False

DOZE_SECONDS = 0.2  # between looks at pynetdicom's timers
IDLE, CONNECTING, ESTABLISHED, CLOSING = "Sta1", "Sta4", "Sta6", "Sta13"  # PS3.8 9.2.1
CONNECTED, ASSOCIATION_REQUESTED, CONNECTION_LOST = "Evt2", "Evt6", "Evt17"
ASSOCIATE_REQUEST, RELEASE_REQUEST, USUAL_REQUEST_BYTES = 1, 5, 2**16
RING = (1).to_bytes(8, sys.byteorder)


@dataclass(frozen=True)
class Receiver:
    """`store` takes a C-STORE request and its transfer syntax, and gives the status and its comment.

    `ended` follows the last of them in the same thread, however the association ends. It is told if that was a release.
    """

    store: Callable[[Message, str], tuple[int, str]] | None = None
    max_bytes: int = 2**31
    ended: Callable[[bool], None] = lambda _: None


class Wire:
    """Make one before the association's threads start."""

    def __init__(
        self, association: Association, transport: AssociationSocket, connection: socket.socket, receiver: Receiver
    ) -> None:
        self._association, self._connection, self._store = association, connection, receiver.store
        self._ended, self._released = receiver.ended, False
        self._bell, self._poll = FileIO(os.eventfd(0), "r+"), select.poll()
        self._ringing = Lock()  # or a ring could reach whatever file is next given the closed bell's number
        self._poll.register(self._bell, select.POLLIN)
        self._poll.register(connection, select.POLLIN)
        self._stirred, self._stirred_until = Event(), 0.0
        self._dul, dimse = cast(Any, association.dul), cast(Any, association.dimse)
        self._reader, self._handed_back = Reader(connection, receiver.max_bytes, self._dul._idle_timer.restart), b""
        self._run, self._queue_to_send, self._next_message = self._dul.run, self._dul.send_pdu, dimse.get_msg
        self._dul.run, self._dul.send_pdu, dimse.get_msg = self._run_to_the_end, self._send, self._get_message
        self._dul._is_transport_event, self._dul._run_loop_delay = self._look, 0
        transport.socket, cast(Any, transport).recv = connection, self._recv_handed_back

    def _run_to_the_end(self) -> None:
        try:
            self._run()
        finally:
            with self._ringing:
                self._bell.close()
            if self._association.is_acceptor:  # or a port probe would count as a connection for 30 s
                self._dul.to_user_queue.put(None)
            self._stir()
            self._dul._run_loop_delay = 0.001  # pynetdicom's pause while it waits for this thread
            self._ended(self._released)

    def _send(self, primitive: Any) -> None:
        self._queue_to_send(primitive)
        with self._ringing:
            if not self._bell.closed:
                self._bell.write(RING)

    def _get_message(self, block: bool = False) -> Any:
        """Without `block` the caller is pynetdicom's other thread, which asks every millisecond."""
        if not block:
            if self._association.is_requestor:  # In a race with its own pause, it would take a response and drop it.
                return None, None
            if time.monotonic() > self._stirred_until:
                self._stirred.wait(DOZE_SECONDS)
            self._stirred.clear()
        return self._next_message(block)

    def _stir(self) -> None:
        self._stirred_until = time.monotonic() + DOZE_SECONDS / 10
        self._stirred.set()

    def _look(self) -> bool:
        """In place of pynetdicom's look at the socket. True if anything came."""
        state: str = self._dul.state_machine.current_state
        if not self._dul.event_queue.empty():
            return False
        if state in (IDLE, CONNECTING):
            time.sleep(0.001)
            return False
        if not self._readable(0 if state == CLOSING else DOZE_SECONDS):
            if state == CLOSING:
                self._dul.socket.close()
            return state == CLOSING
        try:
            # A peer without TCP_NODELAY holds back the rest of a message until its start is acknowledged.
            self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if state == ESTABLISHED and self._reader.at_message():
                self._serve(self._reader.message())
                return True
            pdu = self._reader.pdu().tobytes()
            self._released |= state == ESTABLISHED and pdu[0] == RELEASE_REQUEST
            self._hand_back(pdu)
        except (OSError, struct.error):
            self._dul.event_queue.put(CONNECTION_LOST)
        self._stir()
        return True

    def _readable(self, seconds: float) -> bool:
        if self._reader.has_unread or (isinstance(self._connection, ssl.SSLSocket) and self._connection.pending()):
            return True
        woken = {descriptor for descriptor, _ in self._poll.poll(1000 * seconds)}
        if self._bell.fileno() in woken:
            self._bell.read(len(RING))
        return bool(woken - {self._bell.fileno()})

    def _serve(self, message: Message) -> None:
        field, context = message.number(framing.FIELD), self._association._accepted_cx.get(message.context_id)
        if field == framing.STORE_REQUEST and context and self._store:
            self._connection.sendall(message.store_response(*self._store(message, context.transfer_syntax[0])))
        elif message.data_set is None:
            raise ConnectionError("a message over the limit")
        elif not message.is_pending_retrieval:  # Progress is what arrives, so these tell nothing.
            primitive = P_DATA()
            primitive.presentation_data_value_list.extend(message.as_fragments())
            self._association.dimse.receive_primitive(primitive)
            self._stir()

    def _hand_back(self, pdu: bytes) -> None:
        if request := len(pdu) <= USUAL_REQUEST_BYTES and pdu[0] == ASSOCIATE_REQUEST and _decoded_request(pdu):
            self._dul._recv_pdu.put(request)
            self._dul.event_queue.put(ASSOCIATION_REQUESTED)
        else:
            self._handed_back = pdu
            self._dul._read_pdu_data()

    def _recv_handed_back(self, count: int) -> bytes:
        taken, self._handed_back = self._handed_back[:count], self._handed_back[count:]
        return taken


@lru_cache(maxsize=32)
def _decoded_request(pdu: bytes) -> A_ASSOCIATE_RQ | None:
    """A sender proposes the same hundred contexts every time, and reading them is half the cost of an association."""
    request = A_ASSOCIATE_RQ()
    try:
        request.decode(pdu)
        primitive = request.to_primitive()
    except Exception:  # noqa: BLE001  pynetdicom meets it again, and aborts.
        return None
    cast(Any, request).to_primitive = lambda: primitive
    return request


def take_over(association: Association, secure: Callable[[socket.socket], socket.socket], receiver: Receiver) -> None:
    """For an inbound association, when its connection opens. `secure` gives the connection to use in its place."""
    transport = cast(AssociationSocket, association.dul.socket)
    Wire(association, transport, secure(cast(socket.socket, transport.socket)), receiver)


def take_any_storage(listening: bool) -> None:
    """Every storage class, private ones too, in the first transfer syntax offered. It holds for the whole process."""
    _config.UNRESTRICTED_STORAGE_SERVICE = listening


def has_spoken(association: Association) -> bool:
    """The next response can be had without waiting, or will never come."""
    return not association.dimse.msg_queue.empty() or not association.dul.is_alive()


class Caller(AE):
    """Associates over an open connection: pynetdicom's own drops its timeout and only logs its errors."""

    def __init__(self, ae_title: str, connection: socket.socket, receiver: Receiver) -> None:
        super().__init__(ae_title)
        self._connection, self._receiver = connection, receiver

    def _create_socket(self, assoc: Association, *_: Any) -> AssociationSocket:
        transport = _Opened(assoc, client_socket=self._connection)
        # It was taken for an inbound connection, and must wait for the state machine to ask for one.
        transport.event_queue.get_nowait()
        transport._ready.clear()
        Wire(assoc, transport, self._connection, self._receiver)
        return transport


class _Opened(AssociationSocket):
    def connect(self, primitive: T_CONNECT) -> None:
        primitive.result = CONNECTED
        self.provider_queue.put(primitive)
        self._ready.set()
