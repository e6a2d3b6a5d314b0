"""When to ask a route's source for a study."""

import re
import time
from datetime import date

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.documents import EXAM, Filed
from pacs_bridge.records.tables import Fetch, Progress
from pacs_bridge.report_versions import WITHDRAWALS
from pacs_bridge.settings.retention import DAY
from pacs_bridge.settings.routes import Route
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam, Order, ReportStatus

# A route with no description of its own takes all that is pushed to it, but must not pull every knee in the hospital.
HEAD = "brain|head|crani|cerebr|neuro|stroke|willis|glio|hirn|kopf|sch(ä|ae)del|cr[âa]ne|cérébr|enc[ée]phal|脑|头|颅"


def looks_like(route: Route, modalities: set[str], description: str) -> bool:
    """Judged on what a message or a query tells, before any image is here. What is not told counts in favour."""
    described = not description.strip() or re.search(route.description or HEAD, description, re.IGNORECASE)
    return bool(described) and route.modality in (modalities - {""} or {route.modality})


def worth_pulling(site: Site, route: Route, modalities: set[str], description: str, day: date | None) -> bool:
    recent = not route.too_old(day, date.today()) or _reaches_a_test_destination(site, route)
    return recent and looks_like(route, modalities, description)


def _reaches_a_test_destination(site: Site, route: Route) -> bool:
    return not route.destinations or any(site.settings.is_test(each) for each in route.destinations)


def want_for_document(site: Site, session: Session, filed: Filed) -> None:
    item, exam = filed.item, filed.item.exam
    for route in site.settings.routes:
        visible = filed.production or _reaches_a_test_destination(site, route)
        if not (
            route.source and visible and worth_pulling(site, route, {exam.modality}, exam.description, exam.exam_date)
        ):
            continue
        if isinstance(item, Order) and item.cancelled:
            if filed.production:
                _fetch_of(session, route, exam).finish(Progress.DONE, "The order was cancelled.")
        elif isinstance(item, Order):
            want(session, route, exam, not_before=exam.exam_date)
        elif item.status not in WITHDRAWALS and (item.status != ReportStatus.PRELIMINARY or route.preliminary_reports):
            want(session, route, exam)


def want(session: Session, route: Route, exam: Exam, not_before: date | None = None) -> None:
    """Fetch it, though an earlier fetch may be waiting or over. One booked for a later day waits for its eve."""
    fetch = _fetch_of(session, route, exam)
    fetch.exam = EXAM.dump_json(exam).decode()
    days_ahead = ((not_before or date.today()) - date.today()).days - 1
    _reopen(fetch, time.time() + max(days_ahead, 0) * DAY)


def want_rest_of(session: Session, route: Route, study: StudyIdentity, earliest: float, every: float) -> None:
    fetch = _fetch_of(session, route, Exam(study_uid=study.study_uid))
    if fetch.due_at is None:
        _reopen(fetch, max(earliest, (fetch.finished_at or 0) + every))


def _fetch_of(session: Session, route: Route, exam: Exam) -> Fetch:
    key = exam.study_uid or exam.accessions[0]
    fetch = session.scalar(select(Fetch).where(Fetch.key == key, Fetch.route == route.name))
    if fetch is None:
        fetch = Fetch(key=key, route=route.name, urgent=route.urgent, exam=EXAM.dump_json(exam).decode())
        session.add(fetch)
    return fetch


def _reopen(fetch: Fetch, due_at: float) -> None:
    fetch.progress, fetch.reason, fetch.attempts = Progress.PENDING, "", 0
    fetch.due_at = fetch.wanted_at = due_at
