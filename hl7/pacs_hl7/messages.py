"""What a message means, in terms that hold for every HL7 version and site."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum


class UnreadableMessage(Exception):
    """The message gets a negative ACK and is kept for replay. The text names the cause and holds no patient data."""


class ReportStatus(StrEnum):
    PRELIMINARY = "preliminary"
    FINAL = "final"
    CORRECTED = "corrected"
    ADDENDUM = "addendum"
    CANCELLED = "cancelled"
    WRONG_PATIENT = "wrong_patient"


@dataclass(frozen=True)
class PatientId:
    value: str
    issuer: str = ""


@dataclass(frozen=True)
class Patient:
    ids: tuple[PatientId, ...] = ()
    name: str = ""  # Family^Given^Middle, as in DICOM
    birth_date: date | None = None
    sex: str = ""


@dataclass(frozen=True)
class Exam:
    """One OBR: the study that a report or an order is about."""

    patient: Patient = Patient()
    accessions: tuple[str, ...] = ()  # every number that may be the accession number, the likeliest first
    study_uid: str = ""
    exam_date: date | None = None  # when the images were made, or are to be
    modality: str = ""  # as in DICOM: MR, CT
    description: str = ""


@dataclass(frozen=True)
class Report:
    """One version of a report. `text` is empty where only the status changes."""

    exam: Exam
    status: ReportStatus
    text: str = ""  # the whole text, with a heading line wherever the feed marks a section only by code
    reported_at: datetime | None = None  # aware; puts versions in order
    machine_made: bool = False  # one of our own results, come back


@dataclass(frozen=True)
class Order:
    exam: Exam
    cancelled: bool = False


@dataclass(frozen=True)
class PatientMerge:
    """`prior` and `surviving` name one person (A40, A47)."""

    prior: tuple[PatientId, ...]
    surviving: tuple[PatientId, ...]


@dataclass(frozen=True)
class Message:
    """One MSH and its segments. A type that the bridge does not use has no items."""

    type: str  # ORU^R01
    control_id: str
    sender: str
    production: bool  # false where MSH-11 says training or debugging
    items: tuple[Report | Order | PatientMerge, ...] = ()
    identifiers: tuple[str, ...] = ()  # every name, number and address in the message, for de-identification


# How the bridge marks its own results. The notice still tells them apart after a RIS has replaced the codes.
RESULT_CODE = "AIRESULT"
RESULT_SCHEME = "99PACSBRIDGE"
RESULT_NOTICE = "Automated result from pacs-bridge. It is not a radiologist's report and not a diagnosis."
