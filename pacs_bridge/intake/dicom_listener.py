"""The DICOM port: C-ECHO, C-STORE and storage commitment results."""

import logging
import socket
import time
from contextlib import suppress
from functools import partial
from threading import Event

from pydicom import config
from pynetdicom import AE, evt
from pynetdicom.association import Association
from sqlalchemy.exc import OperationalError

from pacs_bridge.intake.images import Arrival, Asked, abort_open_transfers
from pacs_bridge.pacs.commitment import accept_reports
from pacs_bridge.pacs.contexts import VERIFICATION
from pacs_bridge.pacs.framing import MAX_PDU_BYTES, MOVE_ID, MOVER, Message
from pacs_bridge.pacs.identity import UnusableObject
from pacs_bridge.pacs.interface import BACKGROUND_MESSAGE_ID
from pacs_bridge.pacs.wire import Receiver, take_any_storage, take_over
from pacs_bridge.site import Site

log = logging.getLogger(__name__)

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
CALLING_AE_NOT_RECOGNISED = (1, 1, 3)  # PS3.8 table 9-21
HANDSHAKE_SECONDS = 10


class DicomListener:
    """Listens from the moment that it is made."""

    def __init__(self, site: Site) -> None:
        self.site, self.settings = site, site.settings.dicom
        self.receiver = f"{socket.gethostname()}:{self.settings.port}"
        self.tls = self.settings.tls.server_context() if self.settings.tls else None
        self.arrivals: dict[Association, Arrival] = {}
        self.stopped, started = Event(), time.time()
        # Checking the form of each UID that a sender proposes is a third of the work of an association.
        config.settings.reading_validation_mode = config.IGNORE
        take_any_storage(True)
        self.ae = AE(self.settings.ae_title)
        self.ae.add_supported_context(VERIFICATION)
        self.ae.maximum_associations = self.settings.max_connections
        self.ae.maximum_pdu_size = MAX_PDU_BYTES
        self.ae.network_timeout = self.settings.idle_seconds
        server = self.ae.start_server(
            (self.settings.host, self.settings.port),
            block=False,
            evt_handlers=[
                (evt.EVT_CONN_OPEN, self._connected),
                (evt.EVT_REQUESTED, self._requested),
                accept_reports(self.ae, site.archive.commitments),
            ],
        )
        if server and server.socket:
            server.socket.listen(self.settings.max_connections)  # Its own backlog of 5 stalls a burst of senders.
        abort_open_transfers(site, self.receiver, before=started)

    def stop(self) -> None:
        self.stopped.set()
        self.ae.shutdown()
        take_any_storage(False)

    def _connected(self, event: evt.Event) -> None:
        max_bytes = int(self.settings.max_object_mb * 2**20)
        receiver = Receiver(partial(self._store, event.assoc), max_bytes, partial(self._ended, event.assoc))
        take_over(event.assoc, partial(self._secured, event.assoc.requestor.address), receiver)

    def _secured(self, address: str, connection: socket.socket) -> socket.socket:
        """In the connection's own thread, so a peer that stalls its TLS handshake holds up nobody else."""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            if self.tls:
                connection.settimeout(HANDSHAKE_SECONDS)
                connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
                connection.do_handshake()
        except OSError as error:
            log.warning("Refused a DICOM connection from %s: %s", address, error)
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        connection.settimeout(self.settings.idle_seconds)
        return connection

    def _requested(self, event: evt.Event) -> None:
        request, address = event.assoc.requestor.primitive, event.assoc.requestor.address
        if request and not self.settings.admits(address, request.calling_ae_title):
            log.warning("Refused %r at %s: not under dicom.allowed", request.calling_ae_title, address)
            event.assoc.acse.send_reject(*CALLING_AE_NOT_RECOGNISED)
            event.assoc.kill()

    def _store(self, association: Association, request: Message, syntax: str) -> tuple[int, str]:
        if association not in self.arrivals:
            titles = association.requestor.primitive
            assert titles
            self.arrivals[association] = Arrival(
                self.site, self.receiver, titles.calling_ae_title, titles.called_ae_title
            )
        asked = Asked.UNKNOWN
        if request.text(MOVER) == self.settings.ae_title and (move_id := request.number(MOVE_ID)) is not None:
            asked = Asked.FOR_HARVEST if move_id == BACKGROUND_MESSAGE_ID else Asked.FOR_A_CASE
        arrival = self.arrivals[association]
        if request.data_set is None:
            return _refused(OUT_OF_RESOURCES, f"The object is over the limit of {self.settings.max_object_mb:g} MB")
        try:
            arrival.put(request.part10(syntax), asked)
        except UnusableObject as error:
            return _refused(CANNOT_UNDERSTAND, str(error))
        except (OSError, OperationalError) as error:
            return _refused(OUT_OF_RESOURCES, getattr(error, "strerror", None) or "The database cannot be written")
        except Exception as error:  # noqa: BLE001  The edge of a connection, which must go on to its end.
            return _refused(CANNOT_UNDERSTAND, f"It could not be filed: {type(error).__name__}")
        return SUCCESS, ""

    def _ended(self, association: Association, released: bool) -> None:
        """Keeps trying: until this is written the series count as still being sent."""
        if arrival := self.arrivals.pop(association, None):
            while True:
                try:
                    return arrival.close(released=released)
                except OperationalError:
                    if self.stopped.wait(2):
                        return


def _refused(status: int, why: str) -> tuple[int, str]:
    log.warning("Refused a DICOM object with status %04X: %s", status, why)
    return status, why
