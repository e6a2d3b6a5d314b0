"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from pacs_bridge.console.access import LOCKOUT_MINUTES, TooManyAttempts
from pacs_bridge.console.visit import AnyVisit, typed

router = APIRouter()


@router.get("/login")
def form(visit: AnyVisit) -> Response:
    if visit.user:
        return RedirectResponse("/", 303)
    return visit.page("login", refusal="")


@router.post("/login")
def sign_in(
    visit: AnyVisit, request: Request, name: Annotated[str, Form(max_length=200)], password: Annotated[str, Form()]
) -> Response:
    access, name = visit.console.access, typed(name).lower()
    try:
        visitor = access.sign_in(name, password, visit.address)
    except TooManyAttempts:
        return visit.page("login", status=429, refusal=f"Too many attempts. Try again in {LOCKOUT_MINUTES} minutes.")
    if visitor is None:
        # A name that is nobody's is often a password, typed in the wrong box.
        visit.audit(f"failed to sign in from {visit.address}", actor=name if name in access.hashes else "unknown name")
        return visit.page("login", status=401, refusal="That name and password do not match.")
    visit.audit(f"signed in from {visit.address}", actor=name)
    request.state.visitor = visitor
    with visit.console.lock:
        wanted = visit.console.notes.pop((visit.visitor, "wanted"), "/")
    return RedirectResponse(wanted, 303)


@router.post("/logout")
def sign_out(visit: AnyVisit) -> Response:
    visit.console.access.sign_out(visit.visitor)
    if visit.user:
        visit.audit("signed out")
    return RedirectResponse("/login", 303)
