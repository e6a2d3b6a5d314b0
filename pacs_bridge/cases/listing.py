"""Cases, and what has not become one, as people ask for them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, or_, select
from sqlalchemy.orm import Session

from pacs_bridge.records.tables import (
    Carriage,
    Case,
    Document,
    DocumentKey,
    Event,
    Fetch,
    Message,
    Progress,
    State,
    Transfer,
)
from pacs_bridge.site import Site
from pacs_models.errors import InputError


def find_case(session: Session, key: str) -> Case:
    key = key.strip()
    found = session.scalars(select(Case).where(or_(Case.study_uid == key, Case.accession == key)).limit(10)).all()
    if not found:
        raise InputError(f"No case has the study UID or accession number '{key}'.")
    if len(found) > 1:
        raise InputError(
            f"Several studies have that accession number. Give one of: {', '.join(c.study_uid for c in found)}."
        )
    return found[0]


def summaries(
    site: Site, session: Session, where: Sequence[ColumnElement[bool]], limit: int | None
) -> Iterator[list[dict[str, Any]]]:
    """The cases, newest first, a few hundred at a time."""
    # The count on record is as of the last association to end.
    arriving = session.scalars(select(Case.study_uid).join(Transfer).where(Transfer.carriage == Carriage.OPEN))
    here = {uid: len(site.archive.image_files(uid)) for uid in set(arriving)}
    columns = (Case.study_uid, Case.state, Case.reason, Case.instances, Case.reports, Case.accession, Case.created_at)
    newest = select(*columns).where(*where).order_by(Case.id.desc()).limit(limit)
    for rows in session.connection().execute(newest).partitions(200):
        yield [
            {
                "study_uid": uid,
                "state": state,
                "reason": reason,
                "instances": here.get(uid, instances),
                "reports": reports,
                "accession": accession,
                "received": datetime.fromtimestamp(int(created_at)),
            }
            for uid, state, reason, instances, reports, accession, created_at in rows
        ]


def count_by_state(session: Session, at_most: int | None = None) -> dict[State, int]:
    """Counting can stop at a number beyond which nobody cares."""

    def count(state: State) -> int:
        cases = select(Case.state).where(Case.state == state).limit(at_most).subquery()
        return session.scalar(select(func.count()).select_from(cases)) or 0

    return {state: count(state) for state in State}


def timeline(session: Session, case: Case) -> Sequence[Event]:
    return session.scalars(select(Event).where(Event.case_id == case.id).order_by(Event.id)).all()


def unreadable_messages(session: Session, limit: int = 20) -> Sequence[Message]:
    return session.scalars(
        select(Message).where(Message.error > "").order_by((Message.id + 0).desc()).limit(limit)
    ).all()


def troubled_fetches(session: Session, limit: int = 20) -> Sequence[Fetch]:
    troubled = select(Fetch).where(Fetch.progress != Progress.DONE, Fetch.reason != "")
    return session.scalars(troubled.order_by(Fetch.id.desc()).limit(limit)).all()


def reports_without_a_study(session: Session, among_last: int = 1000) -> int:
    """Most are of other exams than ours, since a RIS feed carries them all."""
    return session.scalar(select(func.count()).select_from(_without_a_study(among_last).subquery())) or 0


def latest_reports_without_a_study(session: Session, limit: int = 50, among_last: int = 1000) -> Sequence[Document]:
    lone = select(Document).where(Document.id.in_(_without_a_study(among_last)))
    return session.scalars(lone.order_by(Document.id.desc()).limit(limit)).all()


def _without_a_study(among_last: int) -> Select[int]:
    recent = (
        select(Document.id).where(Document.kind == "report").order_by(Document.id.desc()).limit(among_last).subquery()
    )
    has_case = exists().where(
        DocumentKey.document_id == recent.c.id,
        or_(Case.study_uid == DocumentKey.key, Case.accession == DocumentKey.key),
    )
    return select(recent.c.id).where(~has_case)
