"""Health, peers and the harvest."""

from fastapi import APIRouter, HTTPException, Response

from pacs_bridge.checks import check_peer
from pacs_bridge.console.visit import Admitted
from pacs_bridge.harvest import progress
from pacs_bridge.jobs.lanes import patience
from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_models.errors import InputError

router = APIRouter()


@router.get("/system")
def show(visit: Admitted) -> Response:
    now = health(visit.site)
    return visit.page("system", now=now, alerts=list(alerts(visit.site, now)), patience=patience(visit.site.settings))


@router.post("/system/peers/{name}")
def try_peer(visit: Admitted, name: str) -> Response:
    if name not in visit.site.settings.peers:
        raise HTTPException(404, "There is no peer of that name.")

    def connect() -> str:
        check = check_peer(visit.site, name)
        if not check.passed:
            raise InputError(f"{name} failed the test: {check.detail}")
        return f"{name} {check.detail}."

    visit.audit("tested the connection", name)
    return visit.act(connect, "{}", "/system")


@router.get("/harvest")
def harvest(visit: Admitted) -> Response:
    return visit.page("harvest", tally=progress(visit.site))
