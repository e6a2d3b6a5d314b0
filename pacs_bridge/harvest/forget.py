"""Purges a patient from the dataset, the records and the archive, and keeps them out of later harvests."""

import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, delete, or_, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from pacs_bridge.harvest import dataset
from pacs_bridge.harvest.exclusions import FORGOTTEN, forgotten_name
from pacs_bridge.harvest.ledger import GIVE_WAY, VERSION, VERSIONS, Fate, set_time
from pacs_bridge.harvest.pace import turn
from pacs_bridge.harvest.staging import tidy
from pacs_bridge.housekeeping import delete_case
from pacs_bridge.matching import keys_of, same_id
from pacs_bridge.records.documents import EXAM, aliases_of, as_filed
from pacs_bridge.records.tables import (
    Audit,
    Case,
    Document,
    Fetch,
    Harvested,
    Mark,
    Merge,
    Message,
    OldReport,
    Progress,
    Result,
    Run,
    Transfer,
)
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam, PatientId
from pacs_hl7.segments import split_messages
from pacs_models.dataset import MANIFEST
from pacs_models.errors import InputError

PATIENCE_SECONDS = 1800  # A running harvest gives way after the series that it is fetching.


@dataclass(frozen=True)
class Person:
    ids: frozenset[PatientId]

    @property
    def values(self) -> set[str]:
        return {each.value for each in self.ids}

    def has(self, *ids: PatientId) -> bool:
        return any(same_id(theirs, ours) for theirs in ids for ours in self.ids)

    def is_subject_of(self, exam: Exam) -> bool:
        return self.has(*exam.patient.ids)

    def in_json(self, column: InstrumentedAttribute[str]) -> ColumnElement[bool]:
        """Narrows a search; what it finds is still to be checked."""
        return or_(*(column.contains(json.dumps(each, ensure_ascii=False), autoescape=True) for each in self.values))


@dataclass(frozen=True)
class Purged:
    pairs: int
    cases: int
    messages: int
    unchecked: tuple[Path, ...]  # files in the dataset's folder that no harvest wrote


def person_with(site: Site, patient: PatientId) -> Person:
    """With the IDs that merges add, and those that the PACS uses for studies that a report under this ID is about."""
    if not patient.value:
        raise InputError("Give a patient ID.")
    with site.records.read() as session:
        person = Person(frozenset({patient, *aliases_of(session, patient)}))
        ids = set(person.ids)
        for exam in _exams_of(session, person):
            for table in (Case, Harvested):
                studies = select(table.patient_id, table.issuer).where(
                    or_(table.study_uid.in_(keys_of(exam)), table.accession.in_(keys_of(exam)))
                )
                owners = (PatientId(*each) for each in session.execute(studies))
                ids |= {owner for owner in owners if any(same_id(owner, each) for each in exam.patient.ids)}
        issuers = {
            issuer.casefold()
            for table in (Case, Harvested)
            for issuer in session.scalars(select(table.issuer).where(table.patient_id == patient.value))
        } - {""}
        if len(issuers) > 1 and not patient.issuer:
            raise InputError(f"Patients of {len(issuers)} issuers have that ID. Say whose it is with --issuer.")
        return Person(frozenset(ids | {alias for each in ids for alias in aliases_of(session, each)}))


def forget(site: Site, person: Person, actor: str) -> Purged:
    """Safe to repeat. The merges go last, since a repeat needs them."""
    with site.records.write() as session:
        for value in person.values:
            session.merge(Mark(kind=FORGOTTEN, name=forgotten_name(value), value=0))
    set_time(site, GIVE_WAY, time.time() + PATIENCE_SECONDS)  # So that no run begins while this waits.
    try:
        with turn(site, PATIENCE_SECONDS):
            pairs = _purge_ledger(site, person)
            tidy(site)
            try:
                if folder := dataset.find_dataset(site):
                    dataset.publish(site, folder)
            finally:
                cases, messages = _purge_cases(site, person), _purge_messages(site, person)
    finally:
        set_time(site, GIVE_WAY, 0)
    with site.records.write() as session:
        for merge in session.scalars(select(Merge).where(Merge.prior.in_(person.values))).all():
            if person.has(PatientId(merge.prior, merge.prior_issuer)):
                session.delete(merge)
        session.add(Audit(actor=actor, action=f"forgot a patient: {pairs} pairs, {cases} cases, {messages} messages"))
    if site.records.is_sqlite:  # The write-ahead log still holds the old pages.
        with site.records.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    ours = (MANIFEST, dataset.TABLE, dataset.VOLUMES, dataset.REVIEW, dataset.SUMMARY)
    return Purged(pairs, cases, messages, tuple(p for p in folder.iterdir() if p.name not in ours) if folder else ())


def _exams_of(session: Session, person: Person) -> list[Exam]:
    live = session.scalars(select(Document).where(person.in_json(Document.content)))
    old = session.scalars(select(OldReport.content).where(person.in_json(OldReport.content)))
    kept = session.scalars(select(Harvested.versions).where(person.in_json(Harvested.versions)))
    versions = [*map(VERSION.validate_json, old), *(one for each in kept for one in VERSIONS.validate_json(each))]
    exams = [*(as_filed(each).item.exam for each in live), *(each.report.exam for each in versions)]
    return [exam for exam in exams if person.is_subject_of(exam)]


def _purge_ledger(site: Site, person: Person) -> int:
    with site.records.read() as session:
        named = or_(Harvested.patient_id.in_(person.values), person.in_json(Harvested.versions))
        entries = session.scalars(select(Harvested).where(named)).all()
        old = session.execute(select(OldReport.id, OldReport.content).where(person.in_json(OldReport.content))).all()
    own = [each for each in entries if person.has(PatientId(each.patient_id, each.issuer))]
    with site.records.write() as session:
        for entry in entries:  # A report of theirs may have named another patient's study.
            rest = [
                each for each in VERSIONS.validate_json(entry.versions) if not person.is_subject_of(each.report.exam)
            ]
            session.get_one(Harvested, entry.study_uid).versions = VERSIONS.dump_json(rest).decode()
        session.execute(delete(Harvested).where(Harvested.study_uid.in_([each.study_uid for each in own])))
        theirs = [number for number, content in old if person.is_subject_of(VERSION.validate_json(content).report.exam)]
        session.execute(delete(OldReport).where(OldReport.id.in_(theirs)))
    return sum(each.fate == Fate.PAIR for each in own)


def _purge_cases(site: Site, person: Person) -> int:
    """Also a case that holds their images beside another patient's."""
    with site.records.read() as session:
        owners = [
            *session.execute(select(Case.id, Case.patient_id, Case.issuer).where(Case.patient_id.in_(person.values))),
            *session.execute(
                select(Transfer.case_id, Transfer.patient_id, Transfer.issuer).where(
                    Transfer.patient_id.in_(person.values)
                )
            ),
        ]
        ids = {case_id for case_id, *owner in owners if person.has(PatientId(*owner))}
        fetches = session.execute(select(Fetch.id, Fetch.exam).where(person.in_json(Fetch.exam))).all()
    with site.records.write() as session:
        for table in (Run, Result):
            withdrawing = select(table.id).where(table.case_id.in_(ids), table.withdrawal)
            if session.scalar(withdrawing.where(table.progress == Progress.PENDING)):
                raise InputError("A result of theirs is being withdrawn. Run `forget` again once that has been sent.")
        theirs = [number for number, exam in fetches if person.is_subject_of(EXAM.validate_json(exam))]
        session.execute(delete(Fetch).where(Fetch.id.in_(theirs)))
        trash = [
            delete_case(site, session, case) for case in session.scalars(select(Case).where(Case.id.in_(ids))).all()
        ]
    for folder in trash:
        shutil.rmtree(folder, ignore_errors=True)
    return len(ids)


def _purge_messages(site: Site, person: Person) -> int:
    """Every message that names them, read or not. Of a batch, the other patients' messages stay."""
    ids = {value.encode() for value in person.values}
    with site.records.read() as session:
        documents = session.scalars(select(Document).where(person.in_json(Document.content))).all()
        theirs = {each.id: each.message_id for each in documents if person.is_subject_of(as_filed(each).item.exam)}
        namesakes = {each.message_id for each in documents} - set(theirs.values())  # the same ID of another issuer
        frames = session.execute(select(Message.id, Message.raw).execution_options(yield_per=200))
        found = {number for number, raw in frames if _names(raw, ids)} - namesakes | set(theirs.values())
    with site.records.write() as session:
        session.execute(delete(Document).where(Document.id.in_(theirs)))
        for message in session.scalars(select(Message).where(Message.id.in_(found))).all():
            parts = split_messages(message.raw)
            rest = [part for part in parts if not _names(part, ids)]
            message.raw = b"\r".join(rest) if len(rest) < len(parts) else b""
            if not message.raw and not session.scalar(select(Document.id).where(Document.message_id == message.id)):
                session.delete(message)
    return len(found)


def _names(raw: bytes, ids: set[bytes]) -> bool:
    """By the bytes of PID-2 to 4 and MRG-1 to 4, since a message that was refused cannot be parsed."""
    lines = raw.splitlines() if any(each in raw for each in ids) else []
    fields = (
        field
        for line in lines
        if line[:3] in (b"PID", b"MRG") and len(line) > 3
        for field in line.split(line[3:4])[2 if line[:3] == b"PID" else 1 : 5]
    )
    return any(repeat.partition(b"^")[0] in ids for field in fields for repeat in field.split(b"~"))
