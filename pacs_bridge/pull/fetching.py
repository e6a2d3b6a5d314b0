"""Gets from a PACS what a route needs of a study and does not have."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from pacs_apps.series import could_have_role
from pacs_bridge.archive import held_in
from pacs_bridge.intake.images import Arrival, Asked, abort_open_transfers
from pacs_bridge.jobs.faults import describe, pause_after
from pacs_bridge.matching import StudyIdentity, patient_conflict
from pacs_bridge.pacs.interface import ListedSeries, ListedStudy, Pacs, StudyQuery
from pacs_bridge.pull.wanted import worth_pulling
from pacs_bridge.records.database import touch
from pacs_bridge.records.documents import EXAM, aliases_of
from pacs_bridge.records.tables import Case, Fetch, Listing, Progress
from pacs_bridge.settings.routes import Route
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam, PatientId

log = logging.getLogger(__name__)
URGENT_PAUSE_SECONDS = 15


@dataclass
class CaseInbox:
    site: Site
    study_uid: str
    arrival: Arrival

    def put(self, part10: bytes) -> None:
        self.arrival.put(part10, Asked.FOR_A_CASE)

    def held(self, series_uid: str) -> set[str]:
        return held_in(self.site.archive.images(self.study_uid), series_uid)


def fetch(site: Site, fetch_uid: str) -> None:
    """One attempt. An ordered study may not have been scanned yet, so finding nothing means asking again later."""
    with site.records.read() as session:
        wanted = session.scalar(select(Fetch).where(Fetch.uid == fetch_uid, Fetch.progress == Progress.PENDING))
    if wanted is None:
        return
    receiver, fault = f"fetch-{fetch_uid}", ""
    abort_open_transfers(site, receiver, before=time.time())
    try:
        route = site.settings.route.get(wanted.route)
        if (
            route
            and route.source
            and not _fetch_exam(site, route, route.source, EXAM.validate_json(wanted.exam), receiver)
        ):
            fault = "The PACS does not have the study yet."
    except Exception as error:  # noqa: BLE001  The edge of a job: the cause goes on the fetch.
        log.warning("Fetch %d failed: %s", wanted.id, type(error).__name__)
        fault = describe(error)
    with site.records.write() as session:
        if stored := session.get(Fetch, wanted.id):
            _record(site, stored, fault, wanted_again=stored.wanted_at != wanted.wanted_at)
        touch(session, Case.study_uid == wanted.key)


def _record(site: Site, fetch: Fetch, fault: str, *, wanted_again: bool) -> None:
    now, jobs = time.time(), site.settings.jobs
    fetch.attempts += 1
    if not fault and not wanted_again:
        fetch.finish(Progress.DONE)
    elif now - fetch.wanted_at >= jobs.retry_hours * 3600:
        fetch.finish(Progress.FAILED, fault)
    else:
        pause = min(pause_after(fetch.attempts, jobs), URGENT_PAUSE_SECONDS if fetch.urgent else math.inf)
        fetch.reason, fetch.due_at = fault, max(now + pause, fetch.wanted_at)


def _fetch_exam(site: Site, route: Route, source: str, exam: Exam, receiver: str) -> bool:
    """False while the PACS has nothing of the exam."""
    pacs, found = site.pacs(source), False
    for study in _studies_of(site, pacs, exam):
        is_case = site.archive.images(study.study_uid).is_dir()
        if is_case or worth_pulling(
            site, route, set(study.modalities), exam.description or study.description, study.study_date
        ):
            found |= fetch_study(site, source, study.study_uid, [route], receiver)
        else:
            found = True
    return found


def _studies_of(site: Site, pacs: Pacs, exam: Exam) -> Iterator[ListedStudy]:
    """Another patient's study comes only under the likeliest number, so that a person sees the conflict."""
    queries = [StudyQuery(study_uid=exam.study_uid)] if exam.study_uid else []
    queries += [StudyQuery(accession=each) for each in exam.accessions]
    seen = set()
    for rank, query in enumerate(queries):
        for study in pacs.studies(query):
            patient = PatientId(study.patient_id, study.issuer)
            with site.records.read() as session:
                identity = StudyIdentity(study.study_uid, patient, aliases=aliases_of(session, patient))
            if study.study_uid not in seen and (rank == 0 or not patient_conflict(exam, identity)):
                seen.add(study.study_uid)
                yield study


def fetch_study(site: Site, source: str, study_uid: str, routes: Sequence[Route], receiver: str) -> bool:
    """Each series that could have a role; or, where no model reads images, one object to say whose study it is.

    False where the PACS lists no series of the routes' modalities.
    """
    pacs, listed_at = site.pacs(source), time.time()
    listed = [each for each in pacs.series(study_uid) if any(each.modality in ("", route.modality) for route in routes)]
    reads_images = any(card.roles for route in routes for card in site.cards[route.name])
    rules = site.settings.role_rules
    useful = [
        each
        for each in listed
        if reads_images and could_have_role(each.modality, each.description, each.instances, rules)
    ]
    for series in useful:
        _note_count(site, pacs, series, listed_at)
    for series in useful:
        _retrieve(site, pacs, source, series, receiver)
    if listed and not site.archive.image_files(study_uid):
        _retrieve(site, pacs, source, min(listed, key=lambda each: each.instances or 0), receiver, limit=1)
    with site.records.write() as session:
        touch(session, Case.study_uid == study_uid)
    return bool(listed)


def _note_count(site: Site, pacs: Pacs, series: ListedSeries, at: float) -> None:
    """Before retrieving, so that a series whose retrieval breaks off is known to be short."""
    count = len(pacs.instances(series)) if series.instances is None else series.instances
    with site.records.write() as session:
        session.merge(Listing(study_uid=series.study_uid, series_uid=series.series_uid, instances=count, at=at))


def _retrieve(
    site: Site, pacs: Pacs, source: str, series: ListedSeries, receiver: str, limit: int | None = None
) -> None:
    inbox, whole = CaseInbox(site, series.study_uid, Arrival(site, receiver, calling_ae=source)), False
    if series.instances and len(inbox.held(series.series_uid)) >= series.instances:
        return
    try:
        pacs.retrieve(series, inbox, limit)
        whole = True
    finally:
        inbox.arrival.close(released=whole)
