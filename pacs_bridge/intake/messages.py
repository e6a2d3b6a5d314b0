"""Files HL7 messages, and wakes the cases that they concern."""

import hashlib
import time
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import insert, or_, select
from sqlalchemy.orm import Session

from pacs_bridge.matching import keys_of
from pacs_bridge.pull.wanted import want_for_document
from pacs_bridge.records.database import touch
from pacs_bridge.records.documents import Filed, aliases_of, as_document, as_merges
from pacs_bridge.records.tables import Case, Document, DocumentKey, Message
from pacs_bridge.site import Site
from pacs_hl7 import messages as hl7
from pacs_hl7.intake import read_messages
from pacs_hl7.profile import Profile, load_profile


def site_profile(site: Site) -> Profile:
    return load_profile(site.settings.hl7.profile) if site.settings.hl7.profile else Profile()


def store_frame(site: Site, raw: bytes, messages: list[hl7.Message], error: str = "") -> None:
    """Returns once the frame, and all that follows from it, is on disk. A frame that was read before is a resend."""
    digest = hashlib.sha256(raw).hexdigest()
    with site.records.write() as session:
        stored = session.scalar(select(Message).where(Message.digest == digest))
        if stored is None:
            stored = Message(digest=digest, raw=raw, received_at=time.time())
            session.add(stored)
        elif stored.error is None:
            return
        stored.type, stored.error = messages[0].type if messages else "", error or None
        session.flush()
        received = datetime.fromtimestamp(stored.received_at, UTC)
        for message in messages:
            for item in message.items:
                if isinstance(item, hl7.PatientMerge):
                    if message.production:
                        _file_merge(session, item)
                elif isinstance(item, hl7.Order):
                    _file_document(site, session, Filed(item, message.production, stored.id))
                elif not item.machine_made:
                    report = replace(item, reported_at=item.reported_at or received)
                    _file_document(site, session, Filed(report, message.production, stored.id))


def replay_unreadable(site: Site) -> tuple[int, int]:
    """Read the refused messages again, as after a change of profile. Gives how many are now read, and how many not."""
    profile, read = site_profile(site), 0
    with site.records.read() as session:
        refused = session.execute(select(Message.id, Message.error).where(Message.error.is_not(None))).all()
    for message_id, was in sorted(refused):
        with site.records.engine.connect() as connection:
            raw = connection.scalar(select(Message.raw).where(Message.id == message_id))
        if raw is None:  # Its retention has just ended.
            continue
        try:
            store_frame(site, raw, read_messages(raw, profile))
            read += 1
        except hl7.UnreadableMessage as error:
            if str(error) != was:
                store_frame(site, raw, [], str(error))
    return read, len(refused) - read


def _file_document(site: Site, session: Session, filed: Filed) -> None:
    connection = session.connection()
    document_id = connection.scalar(insert(Document).returning(Document.id), as_document(filed))
    if keys := keys_of(filed.item.exam):
        connection.execute(insert(DocumentKey), [{"key": key, "document_id": document_id} for key in keys])
        touch(session, or_(Case.study_uid.in_(keys), Case.accession.in_(keys)))
        want_for_document(site, session, filed)


def _file_merge(session: Session, merge: hl7.PatientMerge) -> None:
    for row in as_merges(merge):
        session.merge(row)
    for prior in merge.prior:
        touch(session, Case.patient_id.in_({each.value for each in (prior, *aliases_of(session, prior))}))
