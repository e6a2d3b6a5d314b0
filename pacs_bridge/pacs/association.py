"""Outbound associations that name the cause of a failure, and never hang on a dead peer."""

import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext

from pacs_bridge.pacs.framing import MAX_PDU_BYTES
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.pacs.wire import Caller, Receiver

NO_STORAGE = Receiver()


class Peer:
    def __init__(self, settings: DimseSettings, own_ae_title: str) -> None:
        self._settings, self._own_ae_title = settings, own_ae_title
        self._tls = settings.tls.client_context() if settings.tls else None

    def __str__(self) -> str:
        return f"{self._settings.ae_title} at {self._settings.host}:{self._settings.port}"

    @contextmanager
    def associate(
        self,
        contexts: Sequence[PresentationContext],
        roles: Sequence[Any] = (),
        handlers: Sequence[Any] = (),
        receiver: Receiver = NO_STORAGE,
    ) -> Iterator[Association]:
        """Released after the block, or aborted if it raises."""
        with closing(self._open()) as connection:
            caller = Caller(self._own_ae_title, connection, receiver)
            caller.acse_timeout = self._settings.timeouts.connect
            caller.dimse_timeout = self._settings.timeouts.progress
            caller.network_timeout = None
            association = caller.associate(
                self._settings.host,
                self._settings.port,
                list(contexts),
                self._settings.ae_title,
                MAX_PDU_BYTES,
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
