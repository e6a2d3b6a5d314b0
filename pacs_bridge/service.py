"""`serve`: the listeners in this process, the workers and the console in processes of their own."""

import gc
import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from pacs_bridge.harvest.staging import close_stale_inboxes
from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.intake.messages import site_profile, store_frame
from pacs_bridge.jobs.supervisor import supervise
from pacs_bridge.process import start_logging, stop_signal
from pacs_bridge.settings.listeners import Listener
from pacs_bridge.settings.web import WebSettings
from pacs_bridge.site import Site
from pacs_hl7.mllp import MllpServer
from pacs_models.errors import InputError

log = logging.getLogger(__name__)


def serve(config: Path, *, listen: bool = True) -> None:
    start_logging()
    stop, site = stop_signal(), Site.open(config)
    for name, cards in site.cards.items():
        log.info("Route %s: %s", name, ", ".join(f"{card.name} {card.version}" for card in cards) or "no model")
    site.settings.alerts.url()  # A webhook that cannot work is refused now, not when it is needed.
    console = None
    with ExitStack() as running:
        if listen:
            close_stale_inboxes(site)  # or a study that a killed harvest had asked for would make no case
            with _opening("DICOM", site.settings.dicom):
                running.callback(DicomListener(site).stop)
            with _opening("HL7", site.settings.hl7):
                running.callback(_start_mllp(site).stop)
            with _opening("the console", site.settings.web):
                console = running.enter_context(_console_port(site.settings.web))
        gc.freeze()  # pynetdicom collects garbage after every 60 connections, which would stall each transfer.
        supervise(config, site.settings, stop, console)
    log.info("Stopped")


@contextmanager
def _opening(name: str, listener: Listener) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot listen for {name} on {listener.host}:{listener.port}: {error.strerror}.") from error
    log.info("Listening for %s on %s:%d", name, listener.host, listener.port)


def _console_port(web: WebSettings) -> socket.socket:
    """Opened and checked here, so that a fault stops `serve` with its reason."""
    web.password_hashes()
    if web.tls:
        web.tls.server_context()
    port = web.open()
    port.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return port


def _start_mllp(site: Site) -> MllpServer:
    settings = site.settings.hl7
    server = MllpServer(
        settings.host,
        settings.port,
        partial(store_frame, site),
        profile=site_profile(site),
        max_bytes=int(settings.max_message_mb * 2**20),
        idle_seconds=settings.idle_seconds,
        max_connections=settings.max_connections,
        allowed=settings.admits,
        tls=settings.tls.server_context() if settings.tls else None,
    )
    server.start()
    return server
