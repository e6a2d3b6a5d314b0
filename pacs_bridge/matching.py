"""Does this report belong to this study? Pure functions: the only place where patients are compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from pacs_apps.dates import dicom_date
from pacs_hl7.messages import Exam, PatientId

if TYPE_CHECKING:
    from pydicom import Dataset

# A scan may run past midnight, and a RIS may keep another time zone than the scanner.
EXAM_DATE_TOLERANCE_DAYS = 1


def header_text(header: "Dataset", keyword: str) -> str:
    return str(header.get(keyword) or "").replace("\0", "").strip()


@dataclass(frozen=True)
class StudyIdentity:
    study_uid: str
    patient: PatientId
    accession: str = ""
    birth_date: date | None = None
    study_date: date | None = None
    aliases: frozenset[PatientId] = frozenset()  # other IDs of this patient, known from merges

    @classmethod
    def of(cls, header: "Dataset") -> "StudyIdentity":
        return cls(
            study_uid=header_text(header, "StudyInstanceUID"),
            patient=PatientId(header_text(header, "PatientID"), header_text(header, "IssuerOfPatientID")),
            accession=header_text(header, "AccessionNumber"),
            birth_date=dicom_date(header_text(header, "PatientBirthDate")),
            study_date=dicom_date(header_text(header, "StudyDate")),
        )

    def is_patient(self, ids: Iterable[PatientId]) -> bool:
        return any(same_id(theirs, ours) for theirs in ids for ours in (self.patient, *self.aliases))


def same_id(a: PatientId, b: PatientId) -> bool:
    """Issuers count where both sides give one. An empty ID is nobody's."""
    issuers_agree = not a.issuer or not b.issuer or a.issuer.casefold() == b.issuer.casefold()
    return bool(a.value) and a.value == b.value and issuers_agree


def keys_of(exam: Exam) -> set[str]:
    """The numbers by which a report or an order finds its study."""
    return {exam.study_uid, *exam.accessions} - {""}


def patient_conflict(exam: Exam, study: StudyIdentity) -> str | None:
    if not study.is_patient(exam.patient.ids):
        return "its patient ID is not the study's"
    if exam.patient.birth_date and study.birth_date and exam.patient.birth_date != study.birth_date:
        return "its birth date is not the study's"
    return None


def conflict(exam: Exam, study: StudyIdentity) -> str | None:
    """Why this report is not this study's, or None if it is. The words hold no patient data."""
    if not keys_of(exam) & {study.study_uid, study.accession}:
        return "neither its accession number nor its study UID is the study's"
    if reason := patient_conflict(exam, study):
        return reason
    if exam.exam_date and study.study_date and abs((exam.exam_date - study.study_date).days) > EXAM_DATE_TOLERANCE_DAYS:
        return "its exam date is not the study's"
    return None
