"""`/healthz` and `/metrics`. They hold no patient data, and need no login."""

import time
from dataclasses import asdict

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from sqlalchemy.exc import OperationalError

from pacs_bridge.jobs.lanes import patience
from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_bridge.monitoring.metrics import exposition

router = APIRouter()


@router.get("/healthz")
@router.head("/healthz")
def healthz(request: Request) -> Response:
    """An alert is no reason for 503: a restart would mend neither a silent feed nor a held case."""
    site = request.app.state.console.site
    try:
        now = health(site)
    except (OperationalError, OSError):
        return JSONResponse({"status": "down", "reason": "The records or the data folder cannot be read."}, 503)
    starting = time.time() - request.app.state.started < patience(site.settings)
    status = "ok" if not now.lanes_down else "starting" if starting else "down"
    report = {
        "status": status,
        "workers": now.workers,
        "queues": {name: asdict(queue) for name, queue in now.queues.items()},
        "failures": now.failures,
        "stage_seconds": {route: recent.stages for route, recent in now.routes.items()},
        "disk": {"free_bytes": now.disk_free, "size_bytes": now.disk_total},
        "alerts": [asdict(alert) for alert in alerts(site, now)],
    }
    return JSONResponse(report, 503 if status == "down" else 200)


@router.get("/metrics")
def metrics(request: Request) -> Response:
    return Response(exposition(request.app.state.console.site), media_type=CONTENT_TYPE_PLAIN_0_0_4)
