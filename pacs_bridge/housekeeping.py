"""Deletes what has been kept long enough, and never what a result, a person or a harvest still needs."""

import logging
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import ColumnElement, delete, exists, false, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from pacs_bridge.archive import digest
from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.cases.plan import tracks_of
from pacs_bridge.harvest.ledger import COVERED, Fate, time_of
from pacs_bridge.harvest.pace import Busy, disk_is_low, turn
from pacs_bridge.harvest.staging import staging_root
from pacs_bridge.records.tables import (
    Carriage,
    Case,
    Document,
    DocumentKey,
    Event,
    Fetch,
    Harvested,
    Listing,
    Message,
    OldReport,
    Progress,
    Result,
    Run,
    State,
    Transfer,
    new_uid,
)
from pacs_bridge.site import Site
from pacs_hl7.messages import ReportStatus

log = logging.getLogger(__name__)

DAY = 86400
EVERY_SECONDS = 3600
FINISHED_WORK_DAYS = 7  # Polling looks back two days, and must find its fetches.
BATCH = 200
TRASH = "deleted-"

AT_REST = (
    Case.state.in_([State.DONE, State.SKIPPED, State.DISMISSED, State.WAITING]),
    Case.due_at.is_(None),
    ~exists().where(Run.case_id == Case.id, Run.progress == Progress.PENDING),
    ~exists().where(Result.case_id == Case.id, Result.progress.not_in([Progress.DONE, Progress.UNSENT])),
    ~exists().where(Transfer.case_id == Case.id, Transfer.carriage == Carriage.OPEN),
)


def keep_house(site: Site, now: float | None = None) -> None:
    now = now or time.time()
    images, cases = _expire_cases(site, now)
    messages = _expire_messages(site, now)
    _expire_work(site, now)
    _sweep_files(site, now)
    if images or cases or messages:
        log.info("Deleted the images of %d cases, %d cases and %d messages", images, cases, messages)
    if disk_is_low(site):
        log.warning("Less than %g GB of disk is free", site.settings.retention.min_free_gb)


def drop_finished_workflows(now: float | None = None) -> None:
    """For a process in which DBOS runs. The records hold all that matters of a finished job."""
    from dbos import DBOS

    before = datetime.fromtimestamp((now or time.time()) - DAY, UTC).isoformat()
    while finished := DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED"], end_time=before, limit=BATCH, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([each.workflow_id for each in finished])


def delete_case(site: Site, session: Session, case: Case) -> Path:
    """Gives the folder that its files were moved to, for the caller to remove outside the transaction."""
    session.execute(delete(Listing).where(Listing.study_uid == case.study_uid))
    session.execute(delete(Fetch).where(Fetch.key == case.study_uid))
    session.delete(case)
    session.flush()
    return _to_trash(site, site.archive.case(case.study_uid))


def _to_trash(site: Site, *folders: Path) -> Path:
    """A rename, so that a kill leaves the folder whole or gone."""
    trash = site.archive.scratch / f"{TRASH}{new_uid()}"
    trash.mkdir()
    for folder in folders:
        with suppress(FileNotFoundError):
            folder.rename(trash / folder.name)
    return trash


def _before(now: float, days: float | None) -> float:
    return 0 if days is None else now - days * DAY


def _expire_cases(site: Site, now: float) -> tuple[int, int]:
    keep, images, cases = site.settings.retention, 0, 0
    youngest = max(_before(now, days) for days in (keep.images_days, keep.unrouted_days, keep.cases_days))
    columns = select(Case.id, Case.study_uid, Case.updated_at, Case.state)
    with site.records.read() as session:
        resting = session.execute(columns.where(Case.updated_at < youngest, *AT_REST)).all()
    for case_id, study_uid, updated_at, state in resting:
        whole = updated_at < _before(now, keep.cases_days)
        ripe = state == State.SKIPPED or updated_at < _before(now, keep.images_days)
        if not whole and not (ripe and site.archive.images(study_uid).is_dir()):
            continue
        with site.records.read() as session:
            case = session.get(Case, case_id)
            facts = load_facts(site, session, case) if case else None
            if not facts or _harvest_needs(site, session, facts):
                continue
        if facts.changed_at and updated_at >= _before(now, _days_of_images(site, facts)):
            continue
        with site.records.write() as session:
            # An arrival makes its folder, and changes the revision, in a transaction of its own.
            unchanged = select(Case).where(Case.id == case_id, Case.revision == facts.case.revision, *AT_REST)
            if (case := session.scalar(unchanged.where(Case.updated_at == updated_at))) is None:
                continue
            if whole:
                trash, cases = delete_case(site, session, case), cases + 1
            else:
                session.execute(delete(Listing).where(Listing.study_uid == study_uid))
                session.add(Event(case_id=case_id, text="Its images were deleted: their retention is over."))
                trash, images = _to_trash(site, site.archive.cache(study_uid), facts.folder), images + 1
        shutil.rmtree(trash, ignore_errors=True)
    return images, cases


def _days_of_images(site: Site, facts: Facts) -> float | None:
    keep, tracks = site.settings.retention, tracks_of(site.settings, site.cards, facts)
    if not tracks:
        return keep.unrouted_days
    # A case whose image findings have gone is done, and still waits for the report to add to them.
    awaits_report = any(
        (track.route.concepts or any(card.source == "report" for card in track.cards))
        and not track.joined.report.signed
        for track in tracks
    )
    if facts.case.state == State.WAITING or (facts.case.state == State.DONE and awaits_report):
        return keep.waiting_days and keep.images_days and max(keep.waiting_days, keep.images_days)
    return keep.images_days


def _harvest_needs(site: Site, session: Session, facts: Facts) -> bool:
    """Until a harvest has seen the case as it is now. The PACS has the images too, so a low disk overrules that."""
    settings, case = site.settings.harvest, facts.case
    if case.updated_at < time_of(site, COVERED):
        return False
    if (entry := session.get(Harvested, case.study_uid)) and entry.fate in (Fate.PAIR, Fate.REFUSED):
        return entry.fate == Fate.PAIR and bool(facts.doubt or case.dismissed)
    return (
        settings is not None
        and any(each.modality in settings.modality for each in facts.transfers)
        and case.study_date is not None
        and settings.since <= case.study_date <= (settings.until or case.study_date)
        and not disk_is_low(site)
    )


def _expire_messages(site: Site, now: float) -> int:
    """A case whose messages were gone would lose its report, and withdraw its result."""

    harvest = site.settings.harvest
    selected = _has_report_with("modality", ("", *harvest.modality) if harvest else ())
    # Without it, the older text in a file of old reports would stand again.
    overrules = _has_report_with("status", set(ReportStatus) - {ReportStatus.PRELIMINARY, ReportStatus.FINAL})
    expired = select(Message.id).where(
        Message.received_at < _before(now, site.settings.retention.messages_days),
        ~_names(Case.study_uid, Case.accession),
        ~(overrules & _names(OldReport.key)),
        (Message.received_at < time_of(site, COVERED)) | ~(selected | _names(Harvested.study_uid, Harvested.accession)),
    )
    with site.records.read() as session:
        ids = session.scalars(expired).all()
    for start in range(0, len(ids), BATCH):
        with site.records.write() as session:
            still = session.scalars(expired.where(Message.id.in_(ids[start : start + BATCH]))).all()
            session.execute(delete(Message).where(Message.id.in_(still)))
        time.sleep(0.05)  # SQLite has no queue of writers, and the listeners must get their turn.
    return len(ids)


def _names(*columns: InstrumentedAttribute[str]) -> ColumnElement[bool]:
    """The message names an accession number or study UID that one of these columns holds."""
    named = or_(*(exists().where(column == DocumentKey.key).correlate(DocumentKey) for column in columns))
    return exists().where(Document.message_id == Message.id, DocumentKey.document_id == Document.id, named)


def _has_report_with(field: str, values: Iterable[str]) -> ColumnElement[bool]:
    """By the stored JSON, in which a quote within a text is escaped."""
    stated = or_(false(), *(Document.content.contains(f'"{field}":"{each}"') for each in values))
    return exists().where(Document.message_id == Message.id, Document.kind == "report", stated)


def _expire_work(site: Site, now: float) -> None:
    before = _before(now, FINISHED_WORK_DAYS)
    with site.records.write() as session:
        session.execute(delete(Fetch).where(Fetch.due_at.is_(None), Fetch.finished_at < before))
        session.execute(
            delete(Listing).where(Listing.at < before, ~exists().where(Case.study_uid == Listing.study_uid))
        )


def _sweep_files(site: Site, now: float) -> None:
    """What a kill left behind."""
    stale = now - max(DAY, 2 * site.settings.jobs.time_limit_seconds)
    leftovers = [*site.archive.scratch.glob(f"{TRASH}*"), *_older(site.archive.scratch, "*", stale)]
    leftovers += _older(site.archive.commitments, "*", stale)
    with site.records.read() as session:
        results = set(session.scalars(select(Result.uid)))
        cases = {digest(each) for each in session.scalars(select(Case.study_uid))}
    for folder in (site.archive.root / "studies").glob("*/*"):
        if folder.name in cases:
            leftovers += [each for each in _older(folder, "results/*", stale) if each.name not in results]
        elif not (folder / "images").exists():  # Images that the records do not know are for a person to judge.
            leftovers += _older(folder.parent, folder.name, stale)
    for path in leftovers:
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
    if abandoned := list(_older(staging_root(site), "*", _before(now, FINISHED_WORK_DAYS))):
        with suppress(Busy), turn(site):
            for path in abandoned:
                shutil.rmtree(path, ignore_errors=True)


def _older(folder: Path, pattern: str, than: float) -> Iterator[Path]:
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < than:
                yield path
