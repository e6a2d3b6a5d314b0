"""The tables. Times are seconds since the epoch. A change here needs a migration."""

import time
import unicodedata
import uuid
from datetime import date
from enum import StrEnum
from typing import Annotated, Any

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, validates

PAUSED, HEARTBEAT = "paused", "heartbeat"  # kinds of `Mark`
# SQLite would give a deleted row's ID to the next, which an open page or a running job would then take for its own.
FRESH_IDS = {"sqlite_autoincrement": True}


class State(StrEnum):
    """Of a case, from what needs a person most to what needs nobody."""

    HELD = "held"
    FAILED = "failed"
    ANALYSING = "analysing"
    DELIVERING = "delivering"
    RECEIVING = "receiving"
    WAITING = "waiting"
    DONE = "done"
    SKIPPED = "skipped"
    DISMISSED = "dismissed"


class Carriage(StrEnum):
    OPEN = "open"
    ENDED = "ended"
    ABORTED = "aborted"


class Progress(StrEnum):
    """Of a run, a result's delivery or a fetch."""

    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    CAPPED = "capped"  # held back by the route's hourly cap
    UNSENT = "unsent"  # in shadow, or superseded before it went


def new_uid() -> str:
    return uuid.uuid4().hex


def name_key(name: str) -> str:
    """A name as it is searched for: `Müller^Anna` and `muller, anna` are alike."""
    letters = (each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))
    return "".join(filter(str.isalnum, letters))[:200]


Id = Annotated[int, mapped_column(primary_key=True)]
Now = Annotated[float, mapped_column(default=time.time)]
Words = Annotated[str, mapped_column(default="")]
Count = Annotated[int, mapped_column(default=0)]
Flag = Annotated[bool, mapped_column(default=False)]
CaseId = Annotated[int, mapped_column(ForeignKey("cases.id", ondelete="CASCADE"), index=True)]
MessageId = Annotated[int, mapped_column(ForeignKey("messages.id", ondelete="CASCADE"), index=True)]


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {str: Text, float: Double, dict[str, Any]: JSON, list[str]: JSON}  # noqa: RUF012


class Case(Table):
    __tablename__ = "cases"
    __table_args__ = (
        Index(None, "state", "id"),
        Index(None, "name_key", "state", "id"),
        Index(None, "created_at"),
        FRESH_IDS,
    )
    id: Mapped[Id]
    study_uid: Mapped[str] = mapped_column(unique=True)
    accession: Mapped[Words] = mapped_column(index=True)
    patient_id: Mapped[Words] = mapped_column(index=True)
    issuer: Mapped[Words]
    patient_name: Mapped[Words]
    name_key: Mapped[Words] = mapped_column(Text().with_variant(Text(collation="C"), "postgresql"))
    birth_date: Mapped[date | None]
    study_date: Mapped[date | None]
    description: Mapped[Words]
    state: Mapped[str] = mapped_column(default=State.RECEIVING)
    reason: Mapped[Words]
    instances: Mapped[Count]
    reports: Mapped[Count]
    created_at: Mapped[Now]
    updated_at: Mapped[Now] = mapped_column(index=True)
    due_at: Mapped[float | None] = mapped_column(index=True)  # when to review it next
    revision: Mapped[Count]  # rises with every change, so that a review of older facts is thrown away
    dismissed: Mapped[Flag]
    forced: Mapped[Flag]  # a person asked for it, whatever its age

    @validates("patient_name")
    def _keep_name_key(self, _: str, name: str) -> str:
        self.name_key = name_key(name)
        return name


class Transfer(Table):
    """The part of one series, under one patient ID, that one association or one fetch brought."""

    __tablename__ = "transfers"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    case_id: Mapped[CaseId]
    association: Mapped[str] = mapped_column(index=True)
    receiver: Mapped[str]  # the listener or the fetch that took it in
    pulled: Mapped[Flag]
    calling_ae: Mapped[Words]
    called_ae: Mapped[Words]
    series_uid: Mapped[str] = mapped_column(index=True)
    modality: Mapped[Words]
    description: Mapped[Words]
    patient_id: Mapped[Words]
    issuer: Mapped[Words]
    carriage: Mapped[str] = mapped_column(default=Carriage.OPEN, index=True)
    cut: Mapped[Flag]  # the last series of an aborted association
    started_at: Mapped[Now]
    last_image_at: Mapped[Now]


class Listing(Table):
    """How many objects of a series the PACS held when it was last asked."""

    __tablename__ = "listings"
    study_uid: Mapped[str] = mapped_column(primary_key=True)
    series_uid: Mapped[str] = mapped_column(primary_key=True)
    instances: Mapped[int]
    at: Mapped[Now]


class Message(Table):
    """An HL7 frame, as received."""

    __tablename__ = "messages"
    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    received_at: Mapped[Now] = mapped_column(index=True)
    type: Mapped[Words]
    error: Mapped[str | None] = mapped_column(index=True)
    raw: Mapped[bytes] = mapped_column(deferred=True)


class Document(Table):
    """A version of a report, or an order, read from a message."""

    __tablename__ = "documents"
    id: Mapped[Id]
    message_id: Mapped[MessageId]
    kind: Mapped[str]  # report or order
    production: Mapped[bool]
    content: Mapped[str]  # pacs_hl7's Report or Order, as JSON


class DocumentKey(Table):
    """An accession number or study UID that a document names."""

    __tablename__ = "document_keys"
    key: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[int] = mapped_column(
        ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True, index=True
    )


class Merge(Table):
    """Two IDs of one person. Merges outlive their messages."""

    __tablename__ = "merges"
    prior: Mapped[str] = mapped_column(primary_key=True)
    prior_issuer: Mapped[str] = mapped_column(primary_key=True)
    surviving: Mapped[str] = mapped_column(primary_key=True, index=True)
    surviving_issuer: Mapped[str] = mapped_column(primary_key=True)
    merged_at: Mapped[Now]


class Verdict(Table):
    """A person's word on whether reports with these particulars belong to this case."""

    __tablename__ = "verdicts"
    case_id: Mapped[CaseId] = mapped_column(primary_key=True)
    particulars: Mapped[str] = mapped_column(primary_key=True)
    belongs: Mapped[bool]


class Work:
    """A row that the dispatcher hands to a worker at `due_at`, and again until a worker clears that."""

    id: Mapped[Id]
    uid: Mapped[str] = mapped_column(default=new_uid, unique=True)
    created_at: Mapped[Now]
    finished_at: Mapped[float | None]
    due_at: Mapped[float | None] = mapped_column(index=True)
    urgent: Mapped[Flag]
    progress: Mapped[str] = mapped_column(default=Progress.PENDING)
    attempts: Mapped[Count]
    reason: Mapped[Words]

    def finish(self, progress: Progress, reason: str = "") -> None:
        self.progress, self.reason, self.due_at, self.finished_at = progress, reason, None, time.time()


class Run(Work, Table):
    """One pass of the application, for one route and destination."""

    __tablename__ = "runs"
    __table_args__ = (Index(None, "route", "case_id", "id"), FRESH_IDS)
    case_id: Mapped[CaseId]
    route: Mapped[str]
    destination: Mapped[str]  # empty in shadow
    fingerprint: Mapped[Words]  # of its input
    withdrawal: Mapped[Flag]
    outcome: Mapped[dict[str, Any] | None]  # pacs_apps' Outcome


class Result(Work, Table):
    """One version of what a destination is told. Its files are in the archive under its `uid`."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("case_id", "route", "destination", "version"),
        Index(None, "created_at"),
        Index(None, "progress"),
        FRESH_IDS,
    )
    case_id: Mapped[CaseId]
    route: Mapped[str]
    destination: Mapped[str]
    version: Mapped[int]
    content: Mapped[str]  # a digest of what it says
    report_digest: Mapped[Words]  # empty where it rests on no report
    outcome: Mapped[dict[str, Any]]
    withdrawal: Mapped[Flag]
    retract: Mapped[Words]  # why a person wants it withdrawn
    failing_since: Mapped[float | None]
    sending_since: Mapped[float | None]  # while an attempt lasts

    @property
    def outstanding(self) -> bool:
        return self.progress not in (Progress.DONE, Progress.UNSENT)


class Authorship(Table):
    """A model that gave an answer in a result that still stands. By version: unrelated models share a name."""

    __tablename__ = "authorships"
    __table_args__ = (Index(None, "model", "destination"),)
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id", ondelete="CASCADE"), primary_key=True)
    model: Mapped[str] = mapped_column(primary_key=True)
    destination: Mapped[str]


class Fetch(Work, Table):
    """A study to get, or to complete, from a PACS."""

    __tablename__ = "fetches"
    __table_args__ = (UniqueConstraint("key", "route"),)
    key: Mapped[str]  # the study UID, else the likeliest accession number
    route: Mapped[str]
    exam: Mapped[str]  # pacs_hl7's Exam, as JSON
    wanted_at: Mapped[Now]


class Event(Table):
    """A line of a case's timeline."""

    __tablename__ = "events"
    id: Mapped[Id]
    case_id: Mapped[CaseId]
    at: Mapped[Now]
    text: Mapped[str]


class Audit(Table):
    """Who viewed or changed what, and what was sent where. It outlives the case."""

    __tablename__ = "audit"
    __table_args__ = (Index(None, "actor", "id"), Index(None, "subject", "id"))
    id: Mapped[Id]
    at: Mapped[Now]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[Words]  # a study UID, a route or a model


class Mark(Table):
    """A small named value: a paused route, a worker's heartbeat, a place in a change feed."""

    __tablename__ = "marks"
    kind: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]


class Harvested(Table):
    """The harvest's ledger: what became of a study. It is the only link from a pseudonym back to a patient."""

    __tablename__ = "harvested"
    study_uid: Mapped[str] = mapped_column(primary_key=True)
    accession: Mapped[Words] = mapped_column(index=True)
    patient_id: Mapped[Words] = mapped_column(index=True)
    issuer: Mapped[Words]
    birth_date: Mapped[date | None]
    study_date: Mapped[date | None]
    fate: Mapped[str] = mapped_column(index=True)
    reason: Mapped[Words]
    failures: Mapped[Count]  # of its retrieval
    attempts: Mapped[Count]  # at preprocessing it
    versions: Mapped[str] = mapped_column(default="[]")  # of its report, as JSON: they outlive their messages
    verdicts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    series: Mapped[list[str]] = mapped_column(default=list)
    known: Mapped[list[str]] = mapped_column(default=list)  # identifiers in its headers, to scrub a correction with
    taken_at: Mapped[float | None]
    name: Mapped[Words]  # from here on, what the dataset shows
    pseudonym: Mapped[Words]
    report_digest: Mapped[Words]  # of the report that `text` was made from
    text: Mapped[Words]
    cells: Mapped[dict[str, Any]] = mapped_column(default=dict)
    labels: Mapped[dict[str, Any]] = mapped_column(default=dict)


class OldReport(Table):
    """A version of a report from a file, a table or an SR, under one of its numbers. Only the harvest reads these."""

    __tablename__ = "old_reports"
    id: Mapped[Id]
    origin: Mapped[str] = mapped_column(index=True)
    key: Mapped[str] = mapped_column(index=True)
    content: Mapped[str]


class HarvestTally(Table):
    """One row: the counts of the last harvest, as JSON."""

    __tablename__ = "harvest_tally"
    id: Mapped[Id]
    content: Mapped[str]
