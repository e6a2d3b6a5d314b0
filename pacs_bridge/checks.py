"""`check`: will this site work?"""

import shutil
import socket
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pacs_bridge.intake.messages import site_profile
from pacs_bridge.jobs.faults import describe
from pacs_bridge.settings.listeners import Listener
from pacs_bridge.settings.peers import RisSettings
from pacs_bridge.settings.routes import Route
from pacs_bridge.site import Site
from pacs_models.errors import InputError


@dataclass(frozen=True)
class Check:
    subject: str
    passed: bool
    detail: str


def attempt(subject: str, test: Callable[[], str]) -> Check:
    try:
        return Check(subject, True, test())
    except Exception as error:  # noqa: BLE001  Whatever went wrong is the answer.
        return Check(subject, False, describe(error))


def checks(site: Site) -> Iterator[Check]:
    settings = site.settings
    yield Check("data", True, f"{settings.data_dir}, {shutil.disk_usage(settings.data_dir).free / 1e9:.0f} GB free")
    if settings.hl7.profile:
        yield attempt("hl7 profile", lambda: f"reads {site_profile(site).charset} where a message names no charset")
    for name, listener in (("dicom", settings.dicom), ("hl7", settings.hl7), ("web", settings.web)):
        yield attempt(f"{name} port", partial(_port, listener))
    if settings.web.users:
        yield attempt("console users", lambda: ", ".join(settings.web.password_hashes()))
    yield attempt("alerts", lambda: "go to a webhook" if settings.alerts.url() else "have no webhook")
    for route in settings.routes:
        yield attempt(f"route {route.name}", partial(_route, site, route))
    for folder in dict.fromkeys(folder for route in settings.routes for folder in route.models):
        yield attempt(f"model {folder.name}", partial(_model, folder))
    for name in settings.peers:
        yield check_peer(site, name)


def check_peer(site: Site, name: str) -> Check:
    return attempt(f"peer {name}", partial(_peer, site, name))


def _port(listener: Listener) -> str:
    if listener.tls:
        listener.tls.server_context()
    try:
        listener.open().close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {listener.host}:{listener.port}: {error.strerror}. Is the service running?"
        ) from error
    return f"{listener.host}:{listener.port} is free"


def _route(site: Site, route: Route) -> str:
    models = ", ".join(card.name for card in site.cards_of(route)) or "no model yet"
    return f"{route.modality}; {models}; {'to ' + ', '.join(route.destinations) if route.destinations else 'in shadow'}"


def _model(folder: Path) -> str:
    from pacs_models.model import load_model

    card = load_model(folder).card
    job = f"makes the {card.makes}" if card.makes else f"answers {', '.join(head.task.name for head in card.heads)}"
    return f"{card.name} {card.version} loads and {job}" + " (DEMO)" * card.demo


def _peer(site: Site, name: str) -> str:
    peer = site.settings.peers[name]
    if not isinstance(peer, RisSettings):
        site.pacs(name).echo()
        return "answers"
    with socket.create_connection((peer.host, peer.port), peer.timeout_seconds) as connection:
        if peer.tls:
            peer.tls.client_context().wrap_socket(connection, server_hostname=peer.host).close()
    return "accepts a connection"
