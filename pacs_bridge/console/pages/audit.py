"""The audit log."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import or_, select

from pacs_bridge.console.visit import Admitted, typed
from pacs_bridge.records.tables import Audit, Case

router = APIRouter(prefix="/audit")

PAGE = 100


@router.get("")
def show(visit: Admitted, search: str = "", before: Annotated[int, Query(gt=0, lt=2**31)] = 2**31 - 1) -> Response:
    text = visit.search_text(search)
    visit.views("the audit log")
    query = select(Audit, Case.id).outerjoin(Case, Case.study_uid == Audit.subject).where(Audit.id < before)
    with visit.site.records.read() as session:
        if text:
            studies = session.scalars(
                select(Case.study_uid).where(or_(Case.accession == text, Case.patient_id == text))
            )
            query = query.where(or_(Audit.subject.in_([text, *studies]), Audit.actor.in_({text, text.lower()})))
        rows = session.execute(query.order_by(Audit.id.desc()).limit(PAGE + 1)).all()
    return visit.page("audit", rows=rows[:PAGE], more=len(rows) > PAGE, search=search, text=text)


@router.post("")
def narrow(visit: Admitted, text: Annotated[str, Form(max_length=200)] = "") -> Response:
    return RedirectResponse(f"/audit?search={visit.keep(typed(text))}", 303)
