"""`serve`: the listeners in this process, the workers in processes of their own."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.intake.messages import site_profile, store_frame
from pacs_bridge.jobs.supervisor import supervise
from pacs_bridge.process import start_logging, stop_signal
from pacs_bridge.settings.listeners import Listener
from pacs_bridge.site import Site
from pacs_hl7.mllp import MllpServer
from pacs_models.errors import InputError

log = logging.getLogger(__name__)


def serve(config: Path, *, listen: bool = True) -> None:
    start_logging()
    stop, site = stop_signal(), Site.open(config)
    for name, cards in site.cards.items():
        log.info("Route %s: %s", name, ", ".join(f"{card.name} {card.version}" for card in cards) or "no model")
    with ExitStack() as running:
        if listen:
            with _opening("DICOM", site.settings.dicom):
                running.callback(DicomListener(site).stop)
            with _opening("HL7", site.settings.hl7):
                running.callback(_start_mllp(site).stop)
        supervise(config, site.settings, stop)
    log.info("Stopped")


@contextmanager
def _opening(name: str, listener: Listener) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot listen for {name} on {listener.host}:{listener.port}: {error.strerror}.") from error
    log.info("Listening for %s on %s:%d", name, listener.host, listener.port)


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
