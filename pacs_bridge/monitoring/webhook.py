"""Tells the log and the webhook when an alert begins and when it ends: once, however many machines are looking."""

import logging
import time
from dataclasses import asdict

from sqlalchemy import delete

from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import Mark
from pacs_bridge.settings.alerts import AlertSettings
from pacs_bridge.site import Site
from pacs_bridge.tls import TlsSettings

log = logging.getLogger(__name__)

TOLD, TURN = "alert", "alert-turn"
TIMEOUT_SECONDS = 10
TURN_SECONDS = 60  # A machine that dies in its turn leaves it to another after this long.


def watch(site: Site) -> None:
    """What the webhook does not accept stays untold, and so is tried again at the next look."""
    if not any(_news(site)) or not _take_turn(site):
        return
    try:
        begun, ended = _news(site)  # Another machine may have told it meanwhile.
        lines = [alert["text"] for alert in begun.values()] + [
            f"Resolved: {key.replace('_', ' ', 1)}." for key in ended
        ]
        message = {
            "format": 1,
            "text": "\n".join(f"pacs-bridge: {line}" for line in lines),
            "firing": list(begun.values()),
            "resolved": [dict(zip(("kind", "subject"), key.split(" ", 1), strict=True)) for key in ended],
        }
        if lines and _post(site.settings.alerts, message):
            log.warning("Alert: %s", " ".join(lines))
            with site.records.write() as session:
                session.execute(delete(Mark).where(Mark.kind == TOLD, Mark.name.in_(ended)))
                for key in begun:
                    session.merge(Mark(kind=TOLD, name=key, value=time.time()))
    finally:
        with site.records.write() as session:
            session.execute(delete(Mark).where(Mark.kind == TURN))


def _news(site: Site) -> tuple[dict[str, dict[str, str]], list[str]]:
    firing = {alert.key: asdict(alert) for alert in alerts(site, health(site))}
    with site.records.read() as session:
        told = marks(session, TOLD)
    return {key: alert for key, alert in firing.items() if key not in told}, sorted(told.keys() - firing.keys())


def _take_turn(site: Site) -> bool:
    with site.records.write() as session:
        if (turn := session.get(Mark, (TURN, ""))) and time.time() - turn.value < TURN_SECONDS:
            return False
        session.merge(Mark(kind=TURN, name="", value=time.time()))
        return True


def _post(settings: AlertSettings, message: object) -> bool:
    if (url := settings.url()) is None:
        return True
    import httpx

    login = settings.credentials
    try:
        httpx.post(
            url,
            json=message,
            auth=(login.username, login.secret()) if login and login.username else None,
            headers={"Authorization": f"Bearer {login.secret()}"} if login and not login.username else None,
            verify=(settings.tls or TlsSettings()).client_context(),
            proxy=settings.proxy,
            trust_env=False,
            timeout=TIMEOUT_SECONDS,
        ).raise_for_status()
    except httpx.HTTPError as error:  # Its text holds the URL, which is a secret.
        cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        log.error("The webhook did not take an alert (%s). It will be tried again", cause)
        return False
    return True
