"""Reports, orders and merges in the records."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from pacs_bridge.matching import same_id
from pacs_bridge.records.tables import Document, DocumentKey, Merge
from pacs_hl7.messages import Exam, Order, PatientId, PatientMerge, Report

REPORT, ORDER, EXAM = TypeAdapter(Report), TypeAdapter(Order), TypeAdapter(Exam)


@dataclass(frozen=True)
class Filed:
    """A report or an order, as stored."""

    item: Report | Order
    production: bool
    message_id: int


def as_document(filed: Filed) -> dict[str, object]:
    item = filed.item
    kind, content = ("report", REPORT.dump_json(item)) if isinstance(item, Report) else ("order", ORDER.dump_json(item))
    return {"message_id": filed.message_id, "kind": kind, "production": filed.production, "content": content.decode()}


def as_filed(document: Document) -> Filed:
    item = (REPORT if document.kind == "report" else ORDER).validate_json(document.content)
    return Filed(item, document.production, document.message_id)


def as_merges(merge: PatientMerge) -> list[Merge]:
    return [
        Merge(prior=old.value, prior_issuer=old.issuer, surviving=new.value, surviving_issuer=new.issuer)
        for old in merge.prior
        for new in merge.surviving
    ]


def documents_for(session: Session, keys: Iterable[str]) -> list[Filed]:
    """Whatever names one of these accession numbers or study UIDs, in order of arrival, whoever its patient is."""
    named = select(DocumentKey.document_id).where(DocumentKey.key.in_(set(keys)))
    return [
        as_filed(each) for each in session.scalars(select(Document).where(Document.id.in_(named)).order_by(Document.id))
    ]


def aliases_of(session: Session, patient: PatientId) -> frozenset[PatientId]:
    """Every other ID that a chain of merges ties to this one."""
    known, unvisited = {patient}, [patient]
    while unvisited:
        current = unvisited.pop()
        for merge in session.scalars(
            select(Merge).where(or_(Merge.prior == current.value, Merge.surviving == current.value))
        ):
            pair = {PatientId(merge.prior, merge.prior_issuer), PatientId(merge.surviving, merge.surviving_issuer)}
            if any(same_id(each, current) for each in pair):
                unvisited += pair - known
                known |= pair
    return frozenset(known - {patient})
