"""The MLLP server and client."""

import contextlib
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable

from pacs_hl7.acks import Ack, Outcome, acknowledge, batch_of, read_acks
from pacs_hl7.framing import Deframer, Frame, framed
from pacs_hl7.intake import read_message
from pacs_hl7.messages import Message, UnreadableMessage
from pacs_hl7.profile import DEFAULT_PROFILE, Profile
from pacs_hl7.segments import read_header, split_messages

__all__ = ["Ack", "MllpServer", "send"]

log = logging.getLogger(__name__)

Store = Callable[[bytes, list[Message], str], object]
MAX_BYTES = 32 * 2**20
_HANDSHAKE_SECONDS = 10
_CHUNK = 2**16


class MllpServer:
    """A thread for each connection. `store(raw, messages, error)` returns before a message is answered.

    Each message of a batch is stored by itself, so that one unreadable message does not hold back the others.
    """

    def __init__(
        self,
        host: str,
        port: int,
        store: Store,
        *,
        profile: Profile = DEFAULT_PROFILE,
        max_bytes: int = MAX_BYTES,
        idle_seconds: float = 86400,
        max_connections: int = 64,
        allowed: Callable[[str], bool] = lambda address: True,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.host, self.port = host, port
        self._store, self._profile, self._allowed, self._tls = store, profile, allowed, tls
        self._max_bytes, self._idle_seconds, self._max_connections = max_bytes, idle_seconds, max_connections
        self._connections: dict[threading.Thread, socket.socket] = {}
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._listener: socket.socket | None = None

    def start(self) -> None:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        self._listener = socket.create_server((self.host, self.port), family=family)
        self.port = self._listener.getsockname()[1]
        self._stopping.clear()
        self._acceptor = threading.Thread(target=self._accept, args=[self._listener], name="mllp", daemon=True)
        self._acceptor.start()

    def stop(self) -> None:
        """A message that is being stored still gets its answer."""
        if not self._listener:
            return
        self._stopping.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self._listener = None
        with self._lock:
            connections = dict(self._connections)
            for connection in connections.values():
                with contextlib.suppress(OSError):
                    # Not SSLSocket's own method, which would send the last answer unencrypted.
                    socket.socket.shutdown(connection, socket.SHUT_RD)
        deadline = time.monotonic() + 10
        for thread in connections:
            thread.join(max(0, deadline - time.monotonic()))

    def _accept(self, listener: socket.socket) -> None:
        while not self._stopping.is_set():
            try:
                connection, (address, *_) = listener.accept()
            except OSError:  # Stopped, or out of descriptors for now.
                self._stopping.wait(0.1)
                continue
            try:
                self._admit(connection, address)
            except OSError as error:
                log.warning("HL7 connection from %s refused: %s", address, error)
                connection.close()

    def _admit(self, connection: socket.socket, address: str) -> None:
        if not self._allowed(address):
            raise ConnectionRefusedError("it is not an allowed peer")
        if len(self._connections) >= self._max_connections:
            raise ConnectionRefusedError(f"{self._max_connections} connections are open already")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if self._tls:
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        thread = threading.Thread(target=self._serve, args=[connection, address], name="mllp", daemon=True)
        with self._lock:
            self._connections[thread] = connection
        thread.start()

    def _serve(self, connection: socket.socket, address: str) -> None:
        try:
            if isinstance(connection, ssl.SSLSocket):
                connection.settimeout(_HANDSHAKE_SECONDS)
                connection.do_handshake()
            connection.settimeout(self._idle_seconds or None)
            self._converse(connection)
        except TimeoutError:
            log.info("HL7 connection from %s closed: idle", address)
        except OSError as error:
            log.warning("HL7 connection from %s ended: %s", address, error)
        finally:
            with self._lock:
                del self._connections[threading.current_thread()]
                connection.close()

    def _converse(self, connection: socket.socket) -> None:
        deframer = Deframer(self._max_bytes)
        data = connection.recv(_CHUNK)
        if data.startswith(b"MSH|"):
            connection.sendall(framed(acknowledge(data, Outcome.REFUSED, "the message is not in an MLLP block")))
            raise ConnectionAbortedError("it sends HL7 without MLLP framing")
        while data:
            for frame in deframer.feed(data):
                if answer := self._answer(frame):
                    connection.sendall(framed(answer))
            data = b"" if self._stopping.is_set() else connection.recv(_CHUNK)

    def _answer(self, frame: Frame) -> bytes:
        if frame.too_large:
            cause = f"the message is larger than the limit of {self._max_bytes} bytes"
            return self._keep(frame.content, frame.content, [], Outcome.REFUSED, cause)
        parts = split_messages(frame.content)
        if frame.content.lstrip().startswith((b"BHS", b"FHS")):
            acks = [ack for part in parts if (ack := self._take(part, part))]
            return batch_of(acks) if acks or not parts else b""
        if len(parts) == 1:
            return self._take(parts[0], frame.content)
        return b"".join(self._take(part, part) for part in parts)  # An empty block only keeps the connection alive.

    def _take(self, message: bytes, raw: bytes) -> bytes:
        """`raw` is the message as it came, with whatever padding."""
        try:
            read = read_message(message, self._profile)
        except UnreadableMessage as error:
            return self._keep(message, raw, [], Outcome.UNREADABLE, str(error))
        except Exception as error:  # noqa: BLE001  A fault of ours must not lose the message or the connection.
            return self._keep(message, raw, [], Outcome.UNREADABLE, f"the reader failed with {type(error).__name__}")
        return self._keep(message, raw, [read], Outcome.STORED, "")

    def _keep(self, message: bytes, raw: bytes, read: list[Message], outcome: Outcome, cause: str) -> bytes:
        try:
            self._store(raw, read, cause)
        except Exception as error:  # noqa: BLE001  The error's own words may quote the message.
            reason = error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
            log.error("An HL7 message could not be stored: %s", reason)
            outcome, cause = Outcome.NOT_STORED, f"the message could not be stored ({reason}); send it again"
        return acknowledge(message, outcome, cause, self._profile.charset)


def send(host: str, port: int, raw: bytes, *, timeout: float = 30, tls: ssl.SSLContext | None = None) -> Ack:
    """Send a message or a batch and wait for its answer: for a batch, the first negative one if there is any.

    Raises OSError if no answer to this message comes within `timeout` seconds.
    """
    control_ids = {read_header(part, "utf-8").get(10) for part in split_messages(raw) if part.startswith(b"MSH")}
    deadline = time.monotonic() + timeout
    with contextlib.ExitStack() as stack:
        connection = stack.enter_context(socket.create_connection((host, port), timeout))
        if tls:
            connection = stack.enter_context(tls.wrap_socket(connection, server_hostname=host))
        connection.sendall(framed(raw))
        deframer = Deframer(2**20)
        while (left := deadline - time.monotonic()) > 0:
            connection.settimeout(left)
            if not (data := connection.recv(_CHUNK)):
                raise ConnectionError("the peer closed the connection without an acknowledgement")
            for frame in deframer.feed(data):
                try:
                    acks = read_acks(frame.content)
                except UnreadableMessage as error:
                    raise ConnectionError(f"the peer's answer is no acknowledgement: {error}") from error
                # A refusal often cannot name the message; an acceptance must.
                ours = [ack for ack in acks if ack.control_id in control_ids or not (ack.accepted or ack.control_id)]
                if ours:
                    return min(ours, key=lambda ack: ack.accepted)
    raise TimeoutError("no acknowledgement of this message came in time")
