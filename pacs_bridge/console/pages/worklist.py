"""The worklist."""

from datetime import date
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import select

from pacs_bridge.cases.listing import count_by_state
from pacs_bridge.cases.worklist import Wanted, worklist
from pacs_bridge.console.visit import Admitted, typed
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import PAUSED, Result, State

router = APIRouter()

COUNTED = 10_000
TABS = {
    "attention": ("Needs a person", (State.HELD, State.FAILED)),
    "working": ("In work", (State.RECEIVING, State.ANALYSING, State.DELIVERING)),
    **{state.value: (state.title(), (state,)) for state in (State.WAITING, State.DONE, State.SKIPPED, State.DISMISSED)},
}
Day = Annotated[
    Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 1, 1))] | None, BeforeValidator(lambda day: day or None)
]


class Filters(BaseModel):
    """What a worklist's URL holds."""

    state: State | Literal["", "attention", "working"] = ""
    route: str = Field("", pattern=r"^[\w.-]*$")
    since: Day = None
    until: Day = None
    search: str = ""  # the key of what was typed
    before: int | None = Field(None, gt=0, lt=2**31)

    def url(self, **changes: object) -> str:
        values = {name: getattr(self, name) for name in Filters.model_fields} | {"before": None} | changes
        return f"/?{urlencode({name: value for name, value in values.items() if value})}".rstrip("?")


class Search(Filters):
    text: str = Field("", max_length=200)


@router.get("/")
def show(visit: Admitted, filters: Annotated[Filters, Query()]) -> Response:
    text = visit.search_text(filters.search)
    states = TABS[filters.state][1] if filters.state in TABS else (State(filters.state),) if filters.state else ()
    visit.views("a search of the worklist" if text else "the worklist")
    with visit.site.records.read() as session:
        wanted = Wanted(text, states, filters.route, filters.since, filters.until, filters.before)
        cases, older = worklist(session, wanted)
        results = select(Result).where(Result.case_id.in_([case.id for case in cases])).order_by(Result.id)
        current: dict[int, dict[str, Result]] = {case.id: {} for case in cases}
        for result in session.scalars(results):
            current[result.case_id][result.route] = result
        counts = count_by_state(session, COUNTED)
        return visit.page(
            "worklist",
            cases=cases,
            current=current,
            older=older,
            filters=filters,
            text=text,
            tabs={key: (title, sum(counts[state] for state in group)) for key, (title, group) in TABS.items()},
            counted=COUNTED,
            paused=[route for route in marks(session, PAUSED) if route in visit.site.settings.route],
            alerts=visit.console.alerts(),
        )


@router.post("/search")
def search(visit: Admitted, form: Annotated[Search, Form()]) -> Response:
    text = typed(form.text)
    return RedirectResponse(form.url(search=visit.keep(text) if text else ""), 303)
