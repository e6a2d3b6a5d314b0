"""One request for a page: who makes it, and what every page needs to answer it."""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Annotated

from cachetools import TTLCache, cached
from fastapi import Depends, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from pacs_apps.analysis.gate import SEGMENTATION
from pacs_bridge.console.access import Access, hash_password
from pacs_bridge.console.owner import OWNER, owner_password
from pacs_bridge.console.rendering import TEMPLATES
from pacs_bridge.monitoring.alerts import alerts
from pacs_bridge.monitoring.health import health
from pacs_bridge.records.tables import Audit
from pacs_bridge.site import Site
from pacs_models.card import Head, ModelCard
from pacs_models.errors import InputError

SAME_VIEW_SECONDS = 300


class Console:
    """What lasts from one request to the next."""

    def __init__(self, site: Site) -> None:
        web = site.settings.web
        self.site, self.lock = site, Lock()
        self.cookie = f"{'__Host-' if web.tls else ''}pacs-bridge-{web.port}"  # Browsers share cookies across ports.
        hashes = web.password_hashes() or {OWNER: hash_password(owner_password(site.settings.data_dir))}
        self.access = Access(hashes, web.session_minutes * 60)
        self.notes: TTLCache[tuple[str, str], str] = TTLCache(10_000, web.session_minutes * 60)
        self.views: TTLCache[tuple[str, ...], bool] = TTLCache(10_000, SAME_VIEW_SECONDS)
        self.alerts = cached(TTLCache[object, object](1, 15), lock=Lock())(lambda: list(alerts(site, health(site))))
        heads = (head for cards in site.cards.values() for card in cards for head in heads_of(card))
        self.tasks = {head.task.name: head.task for head in heads}


def heads_of(card: ModelCard) -> tuple[Head, ...]:
    return (SEGMENTATION,) if card.makes == "mask" else card.heads


@dataclass(frozen=True)
class Visit:
    console: Console
    visitor: str
    address: str
    user: str | None

    @property
    def site(self) -> Site:
        return self.console.site

    @property
    def actor(self) -> str:
        return self.user or ""

    def page(self, template: str, *, status: int = 200, **values: object) -> HTMLResponse:
        with self.console.lock:
            flashes = {kind: self.console.notes.pop((self.visitor, kind), "") for kind in ("done", "refused")}
        html = TEMPLATES.get_template(f"{template}.html").render(
            user=self.user,
            token=self.console.access.form_token(self.visitor),
            flashes=flashes,
            settings=self.site.settings,
            tasks=self.console.tasks,
            **values,
        )
        return HTMLResponse(html, status)

    def audit(self, action: str, subject: str = "", actor: str = "") -> None:
        with self.site.records.write() as session:
            session.add(Audit(actor=actor or self.actor, action=action, subject=subject))

    def views(self, what: str, subject: str = "") -> None:
        """Call before showing patient data: what cannot be recorded is not shown. A reload is not a new view."""
        view = (self.visitor, what, subject)
        with self.console.lock:
            if view in self.console.views:
                return
        self.audit(f"viewed {what}", subject)
        with self.console.lock:
            self.console.views[view] = True

    def act(self, action: Callable[[], object], done: str, then: str) -> RedirectResponse:
        """The next page says `done`, with the action's answer filled in, or why it was refused."""
        try:
            self.keep(done.format(action()), "done")
        except InputError as error:
            self.keep(str(error), "refused")
        return RedirectResponse(then, 303)

    def keep(self, text: str, key: str = "") -> str:
        """For this browser alone. A URL holds the key, since what was typed may be a patient's name."""
        key = key or secrets.token_urlsafe(9)
        with self.console.lock:
            self.console.notes[self.visitor, key] = text
        return key

    def search_text(self, key: str) -> str:
        with self.console.lock:
            text = self.console.notes.get((self.visitor, key)) if key else ""
        if text is None:
            raise HTTPException(410, "That search has expired. Search again.")
        return text


def typed(text: str) -> str:
    """Without what comes along when a number is pasted: spaces around it, and invisible characters."""
    return "".join(filter(str.isprintable, " ".join(text.split()))).strip()


async def _any_visit(request: Request) -> Visit:
    console: Console = request.app.state.console
    visitor, address = request.state.visitor, request.client.host if request.client else ""
    if request.method == "POST":
        token = str((await request.form(max_files=0)).get("token", ""))
        from_here = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
        if not from_here or not hmac.compare_digest(token.encode(), console.access.form_token(visitor).encode()):
            raise HTTPException(403, "That form has expired, or is not this console's. Reload the page and try again.")
    return Visit(console, visitor, address, console.access.user_of(visitor))


AnyVisit = Annotated[Visit, Depends(_any_visit)]


async def admitted(visit: AnyVisit, request: Request) -> Visit:
    if visit.user is None:
        if request.method == "GET" and request.headers.get("sec-fetch-dest", "document") == "document":
            visit.keep(request.url.path, "wanted")
        raise HTTPException(303, headers={"Location": "/login"})
    return visit


Admitted = Annotated[Visit, Depends(admitted)]
