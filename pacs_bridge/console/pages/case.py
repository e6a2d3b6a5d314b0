"""A case's page, its pictures, and what a person can do about it."""

import io
import time
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Path, Response
from fastapi.responses import FileResponse
from PIL import Image
from pydicom import dcmread
from sqlalchemy.orm import Session

from pacs_apps.request import Outcome
from pacs_apps.results import SUMMARY_FILE
from pacs_apps.series import choose
from pacs_bridge.cases import actions
from pacs_bridge.cases.facts import load_facts
from pacs_bridge.cases.listing import timeline
from pacs_bridge.console.report_text import marked_sections
from pacs_bridge.console.visit import Admitted
from pacs_bridge.jobs.faults import describe
from pacs_bridge.matching import EXAM_DATE_TOLERANCE_DAYS
from pacs_bridge.records.tables import Case, Result, State
from pacs_hl7.messages import Report

router = APIRouter(prefix="/cases/{case_id}")

Number = Annotated[int, Path(gt=0, lt=2**31)]
QUALITY_PICTURE = "qc.png"
MOVING = (State.RECEIVING, State.ANALYSING, State.DELIVERING)


def _case(session: Session, case_id: int) -> Case:
    if (case := session.get(Case, case_id)) is None:
        raise HTTPException(404, "That case is not on record. Its retention may be over.")
    return case


@router.get("")
def show(visit: Admitted, case_id: Number) -> Response:
    site, now = visit.site, time.time()
    with site.records.read() as session:
        case = _case(session, case_id)
        facts, events = load_facts(site, session, case), timeline(session, case)
    visit.views("the case", case.study_uid)
    joined = facts.joined(training_too=True)
    reports = [filed for filed in facts.documents if isinstance(filed.item, Report)]
    runs = {run.route: run for run in facts.runs if run.outcome}
    results = {result.route: result for result in facts.results}
    # A run with nothing new to say writes no result, and one that no task applies to has findings all the same.
    outcomes = {route: Outcome.model_validate(results.get(route, run).outcome) for route, run in runs.items()}
    evidence = {quote for outcome in outcomes.values() for finding in outcome.findings for quote in finding.evidence}
    pictured = (
        each for each in facts.results if (site.archive.result(case.study_uid, each.uid) / SUMMARY_FILE).exists()
    )
    try:
        choices, fault = choose(facts.series, site.settings.role_rules, facts.order), ""
    except Exception as error:  # noqa: BLE001  A study that fails on its files must keep the page that resolves it.
        choices, fault = [], describe(error)
    moving = case.state in MOVING or (case.due_at is not None and case.due_at <= now)
    return visit.page(
        "case",
        case=case,
        facts=facts,
        events=events,
        joined=joined,
        training=any(not filed.production and filed.item in joined.versions for filed in reports),
        reports=[filed.item for filed in reports],
        date_tolerance=EXAM_DATE_TOLERANCE_DAYS,
        sections=marked_sections(joined.report.text, evidence) if joined.report.text else [],
        choices=choices,
        fault=fault,
        runs=runs,
        results=results,
        outcomes=outcomes,
        pictured={each.id for each in pictured},
        has_quality_picture=(site.archive.cache(case.study_uid) / QUALITY_PICTURE).exists(),
        refresh=moving and now - case.updated_at < 120,  # Not for ever: it would keep a session alive.
    )


@router.get("/quality.png")
def quality_picture(visit: Admitted, case_id: Number) -> Response:
    with visit.site.records.read() as session:
        study_uid = _case(session, case_id).study_uid
    if not (path := visit.site.archive.cache(study_uid) / QUALITY_PICTURE).exists():
        raise HTTPException(404, "The case has no quality picture.")
    visit.views("the case", study_uid)
    return FileResponse(path)


@router.get("/results/{result_id}.png")
def summary_image(visit: Admitted, case_id: Number, result_id: Number) -> Response:
    with visit.site.records.read() as session:
        study_uid, result = _case(session, case_id).study_uid, session.get(Result, result_id)
    if not result or not (path := visit.site.archive.result(study_uid, result.uid) / SUMMARY_FILE).exists():
        raise HTTPException(404, "The case has no such summary image.")
    visit.views("the case", study_uid)
    Image.fromarray(dcmread(path).pixel_array).save(png := io.BytesIO(), format="PNG")
    return Response(png.getvalue(), media_type="image/png")


@router.post("/{verb}")
def resolve(
    visit: Admitted,
    case_id: Number,
    verb: Literal["retry", "dismiss", "link", "unlink"],
    particulars: Annotated[str, Form()] = "",
) -> Response:
    """`particulars` names the report that the person saw, lest one that has come since be judged in its place."""
    on_case = visit.site, case_id, visit.actor
    judge = partial(actions.judge_report, *on_case, particulars=particulars)
    action, done = {
        "retry": (partial(actions.retry, *on_case), "The case is being tried again."),
        "dismiss": (partial(actions.dismiss, *on_case), "The case is dismissed."),
        "link": (partial(judge, belongs=True), "The report is linked to this study."),
        "unlink": (partial(judge, belongs=False), "The case goes on without that report."),
    }[verb]
    return visit.act(action, done, f"/cases/{case_id}")
