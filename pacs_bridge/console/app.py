"""The console's pages behind its guards."""

import logging
import re
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from pacs_bridge.console.access import new_visitor
from pacs_bridge.console.pages import audit, case, login, models, probes, system, unmatched, worklist
from pacs_bridge.console.rendering import TEMPLATES
from pacs_bridge.console.visit import Console, admitted
from pacs_bridge.jobs.faults import is_passing
from pacs_bridge.settings.web import WebSettings
from pacs_bridge.site import Site

log = logging.getLogger(__name__)

LARGEST_FORM_BYTES = 16 * 1024
HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")
LOOPBACK = re.compile(r"localhost|::1|127(\.\d+){3}")
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(site: Site) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.console, app.state.started = Console(site), time.time()
    app.include_router(probes.router)
    app.include_router(login.router)
    for module in (worklist, case, unmatched, models, system, audit):
        app.include_router(module.router, dependencies=[Depends(admitted)])
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_exception_handler(HTTPException, _refusal)
    app.add_exception_handler(RequestValidationError, _refusal)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_FORM_BYTES)
    app.middleware("http")(_guard)
    return app


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    console: Console = request.app.state.console
    web, cookie = console.site.settings.web, request.cookies.get(console.cookie)
    request.state.visitor = cookie or new_visitor()
    if not request.client or not web.admits(request.client.host):
        response = _error(403, "This address is not in the console's `web.allowed`.")
    elif not _answers_to(web, request.headers.get("host", "")):
        response = _error(421, "The console does not answer to that host name. See `web.host_names`.")
    else:
        try:
            response = await answer(request)
        except Exception as error:  # noqa: BLE001  The edge of a connection. The error's text may name a patient.
            log.error("The page %s failed: %s", getattr(request.scope.get("route"), "path", ""), type(error).__name__)
            response = (
                _error(503, "The records cannot be read or written. Is the disk full, or the database down?")
                if is_passing(error)
                else _error(500, f"The page could not be made ({type(error).__name__}).")
            )
        if request.state.visitor != cookie:
            secure = bool(web.tls) or request.headers.get("x-forwarded-proto") == "https"
            response.set_cookie(console.cookie, request.state.visitor, httponly=True, secure=secure, samesite="lax")
    response.headers.update(HEADERS)
    return response


def _answers_to(web: WebSettings, host: str) -> bool:
    """A page elsewhere can point its own name at 127.0.0.1, and so reach a console that is closed to the network."""
    if not (match := HOST.fullmatch(host.lower())):
        return False
    name = match["ipv6"] or match["name"]
    return bool(LOOPBACK.fullmatch(name)) or name in web.host_names or not (web.on_loopback or web.host_names)


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _error(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    assert isinstance(error, RequestValidationError)
    return _error(422, "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()))


def _error(status: int, text: str) -> Response:
    return HTMLResponse(TEMPLATES.get_template("error.html").render(status=status, text=text), status)
