"""The retention of HL7 messages."""

import time
from collections.abc import Iterable

from sqlalchemy import ColumnElement, delete, exists, false, or_, select
from sqlalchemy.orm import InstrumentedAttribute

from pacs_bridge.harvest.ledger import COVERED, time_of
from pacs_bridge.records.tables import Case, Document, DocumentKey, Harvested, Message, OldReport
from pacs_bridge.settings.retention import before
from pacs_bridge.site import Site
from pacs_hl7.messages import ReportStatus

BATCH = 200


def expire_messages(site: Site, now: float) -> int:
    """A case whose messages were gone would lose its report, and withdraw its result."""
    harvest = site.settings.harvest
    selected = _has_report_with("modality", ("", *harvest.modality) if harvest else ())
    # Without it, the older text in a file of old reports would stand again.
    overrules = _has_report_with("status", set(ReportStatus) - {ReportStatus.PRELIMINARY, ReportStatus.FINAL})
    expired = select(Message.id).where(
        Message.received_at < before(now, site.settings.retention.messages_days),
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
