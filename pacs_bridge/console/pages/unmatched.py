"""What has come, or was asked for, and has not become a case."""

from fastapi import APIRouter, HTTPException, Response

from pacs_bridge.cases import listing
from pacs_bridge.console.pages.case import Number
from pacs_bridge.console.visit import Admitted
from pacs_bridge.intake.messages import replay_unreadable, site_profile
from pacs_bridge.records.documents import as_filed
from pacs_bridge.records.tables import Message

router = APIRouter(prefix="/unmatched")

SHOWN, SHOWN_BYTES = 50, 100_000


@router.get("")
def show(visit: Admitted) -> Response:
    visit.views("the unmatched messages")
    with visit.site.records.read() as session:
        return visit.page(
            "unmatched",
            messages=listing.unreadable_messages(session, SHOWN),
            fetches=listing.troubled_fetches(session, SHOWN),
            reports=[as_filed(each).item for each in listing.latest_reports_without_a_study(session, SHOWN)],
            shown=SHOWN,
        )


@router.get("/messages/{message_id}")
def refused_message(visit: Admitted, message_id: Number) -> Response:
    with visit.site.records.read() as session:
        if (message := session.get(Message, message_id)) is None or not message.error:
            raise HTTPException(404, "No refused message has that number.")
        raw = message.raw
    visit.views("a refused message", f"message {message_id}")
    text = raw[:SHOWN_BYTES].decode(errors="backslashreplace")
    return visit.page("message", message=message, lines=text.splitlines(), size=len(raw), cut=len(raw) > SHOWN_BYTES)


@router.post("/replay")
def replay(visit: Admitted) -> Response:
    def read_again() -> tuple[int, int]:
        site_profile(visit.site)  # A profile that does not load is refused before anything is recorded.
        visit.audit("replayed the refused messages")
        return replay_unreadable(visit.site)

    return visit.act(read_again, "{0[0]} now read, {0[1]} still refused.", "/unmatched")
