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
    newest = select(Audit.id).where(Audit.id < before).order_by(Audit.id.desc()).limit(PAGE + 1)
    with visit.site.records.read() as session:
        queries = [newest]
        if text:  # One query for each value, so that each reads the end of an index.
            studies = select(Case.study_uid).where(or_(Case.accession == text, Case.patient_id == text))
            queries = [newest.where(Audit.subject == each) for each in {text, *session.scalars(studies)}]
            queries += [newest.where(Audit.actor == each) for each in {text, text.lower()}]
        ids = sorted({each for query in queries for each in session.scalars(query)})[-PAGE - 1 :]
        entries = select(Audit, Case.id).outerjoin(Case, Case.study_uid == Audit.subject).where(Audit.id.in_(ids))
        rows = session.execute(entries.order_by(Audit.id.desc())).all()
    return visit.page("audit", rows=rows[:PAGE], more=len(rows) > PAGE, search=search, text=text)


@router.post("")
def narrow(visit: Admitted, text: Annotated[str, Form(max_length=200)] = "") -> Response:
    return RedirectResponse(f"/audit?search={visit.keep(typed(text))}", 303)
