"""Outbound associations that name the cause of a failure, never hang on a dead peer, and do not wait on Nagle."""

import os
import selectors
import socket
import ssl
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from io import FileIO
from typing import Any

from pynetdicom import AE, _config
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import T_CONNECT, AssociationSocket

from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import DimseSettings

# pynetdicom would log every query and every match, with the patient in them.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = False
_config.LOG_RESPONSE_IDENTIFIERS = False

MAX_PDU = 1 << 20
IDLE_SECONDS = 0.005
RING = (1).to_bytes(8, sys.byteorder)


class _Transport(AssociationSocket):
    """Runs over a connection that is already open: pynetdicom's own drops its timeout and only logs its errors."""

    def __init__(self, association: Association, connection: socket.socket, bell: FileIO) -> None:
        super().__init__(association, client_socket=connection)
        # It was taken for an inbound connection; nothing may be read until the state machine asks to connect.
        self.event_queue.get_nowait()
        self._is_connected = False
        self._ready.clear()
        self._bell = bell
        queue_to_send = association.dul.send_pdu

        def send_pdu(primitive: Any) -> None:
            queue_to_send(primitive)
            with suppress(ValueError):  # closed
                bell.write(RING)

        association.dul.send_pdu = send_pdu  # type: ignore[method-assign]
        association.dul._run_loop_delay = 0

    @property
    def ready(self) -> bool:
        """Waits for something to read or to send, in place of a sleep that each object would pay twice."""
        connection = self.socket if self._is_connected else None
        if isinstance(connection, ssl.SSLSocket) and connection.pending():
            return True
        try:
            with selectors.PollSelector() as selector:
                for source in (self._bell, connection) if connection else (self._bell,):
                    selector.register(source, selectors.EVENT_READ)
                woken = [key.fileobj for key, _ in selector.select(IDLE_SECONDS if self.event_queue.empty() else 0)]
            if self._bell in woken:
                self._bell.read(len(RING))
        except ValueError:  # closed under us, which pynetdicom's own check reports
            return super().ready
        return connection in woken

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = "Evt2"
        self.provider_queue.put(primitive)
        self._ready.set()

    def recv(self, nr_bytes: int) -> bytearray:
        received = bytearray()
        while self.socket and len(received) < nr_bytes:
            # A peer without TCP_NODELAY holds back the end of each message until the start is acknowledged.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (chunk := self.socket.recv(min(nr_bytes - len(received), MAX_PDU))):
                break
            received += chunk
        return received


class _Caller(AE):
    def __init__(self, ae_title: str, connection: socket.socket, bell: FileIO) -> None:
        super().__init__(ae_title)
        self._connection, self._bell = connection, bell

    def _create_socket(self, assoc: Association, *_: Any) -> AssociationSocket:
        _keep_responses_from_reactor(assoc)
        return _Transport(assoc, self._connection, self._bell)


def _keep_responses_from_reactor(association: Association) -> None:
    """pynetdicom's reactor polls the same queue, and in a race with its own pause takes a response and drops it."""
    take = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: take(block) if block else (None, None)  # type: ignore[method-assign]


class Peer:
    def __init__(self, settings: DimseSettings, own_ae_title: str) -> None:
        self._settings, self._own_ae_title = settings, own_ae_title
        self._tls = settings.tls.client_context() if settings.tls else None

    def __str__(self) -> str:
        return f"{self._settings.ae_title} at {self._settings.host}:{self._settings.port}"

    @contextmanager
    def associate(
        self, contexts: Sequence[PresentationContext], roles: Sequence[Any] = (), handlers: Sequence[Any] = ()
    ) -> Iterator[Association]:
        """Released after the block, or aborted if it raises."""
        with closing(self._open()) as connection, FileIO(os.eventfd(0), "r+") as bell:
            caller = _Caller(self._own_ae_title, connection, bell)
            caller.acse_timeout = self._settings.timeouts.connect
            caller.dimse_timeout = self._settings.timeouts.progress
            caller.network_timeout = None
            association = caller.associate(
                self._settings.host,
                self._settings.port,
                list(contexts),
                self._settings.ae_title,
                MAX_PDU,
                list(roles),
                evt_handlers=list(handlers),
            )
            if not association.is_established:
                raise PeerUnavailable(f"{self} {self._refusal(association)}")
            connection.settimeout(self._settings.timeouts.progress)
            try:
                yield association
                association.release()
            except (RuntimeError, ValueError):
                if association.is_established:
                    raise
                raise PeerUnavailable(f"{self} broke off the association") from None
            finally:
                if association.is_established:
                    association.abort()

    def _open(self) -> socket.socket:
        host, port = self._settings.host, self._settings.port
        try:
            connection = socket.create_connection((host, port), self._settings.timeouts.connect)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return self._tls.wrap_socket(connection, server_hostname=host) if self._tls else connection
        except ssl.SSLError as error:
            raise PeerUnavailable(f"TLS with {self} failed: {error}") from error
        except (OSError, UnicodeError) as error:
            raise PeerUnavailable(f"{self} cannot be reached: {error}") from error

    def _refusal(self, association: Association) -> str:
        if association.is_rejected and (answer := association.acceptor.primitive):
            return f"rejected the association from {self._own_ae_title}: {answer.reason_str}"
        if association.rejected_contexts:
            names = {
                context.abstract_syntax.name for context in association.rejected_contexts if context.abstract_syntax
            }
            return f"does not accept {', '.join(sorted(names)[:3])}"
        hint = "does it trust our certificate?" if self._tls else "is that its DICOM port, and is it without TLS?"
        return f"did not answer the association request: {hint}"
