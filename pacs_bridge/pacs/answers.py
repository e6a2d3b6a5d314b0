"""What a query returns, in one shape for every protocol."""

import re
from dataclasses import dataclass
from typing import Literal

from pacs_apps.dates import dicom_date
from pacs_bridge.pacs.interface import ListedSeries, ListedStudy, PeerUnavailable

Level = Literal["STUDY", "SERIES", "IMAGE"]
Row = dict[str, str]  # keyword to value, with backslashes between the values of one attribute

RETURNED: dict[Level, tuple[str, ...]] = {
    "STUDY": (
        "StudyInstanceUID",
        "PatientID",
        "IssuerOfPatientID",
        "PatientBirthDate",
        "AccessionNumber",
        "StudyDate",
        "StudyTime",
        "StudyDescription",
        "ModalitiesInStudy",
        "NumberOfStudyRelatedSeries",
    ),
    "SERIES": (
        "StudyInstanceUID",
        "SeriesInstanceUID",
        "Modality",
        "SeriesDescription",
        "NumberOfSeriesRelatedInstances",
    ),
    "IMAGE": ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"),
}


class Refused(PeerUnavailable):
    """The peer is up, and has turned this request down or done only part of it."""


@dataclass(frozen=True)
class Answer:
    rows: list[Row]
    capped: bool = False  # the PACS said that there is more


def is_uid(value: str) -> bool:
    """Looser than the standard, as archives are; but never a wildcard, a list or a path."""
    return len(value) <= 128 and re.fullmatch(r"[0-9][0-9A-Za-z._-]*", value) is not None


def second(value: str) -> int | None:
    """The second of the day that a TM value names."""
    parts = re.match(r"([01]\d|2[0-3]):?([0-5]\d)?:?([0-5]\d)?", value)
    return sum(int(part) * unit for part, unit in zip(parts.groups("0"), (3600, 60, 1), strict=True)) if parts else None


def count(value: str) -> int | None:
    """Archives that do not count say 0 or nothing."""
    return int(value) or None if value.isdecimal() else None


def listed_study(row: Row) -> ListedStudy:
    return ListedStudy(
        study_uid=row["StudyInstanceUID"],
        patient_id=row.get("PatientID", ""),
        issuer=row.get("IssuerOfPatientID", ""),
        birth_date=dicom_date(row.get("PatientBirthDate", "")),
        accession=row.get("AccessionNumber", ""),
        study_date=dicom_date(row.get("StudyDate", "")),
        description=row.get("StudyDescription", ""),
        modalities=tuple(sorted(set(re.findall(r"\w+", row.get("ModalitiesInStudy", ""))))),
    )


def listed_series(study_uid: str, row: Row) -> ListedSeries:
    return ListedSeries(
        study_uid=study_uid,
        series_uid=row["SeriesInstanceUID"],
        modality=row.get("Modality", ""),
        description=row.get("SeriesDescription", ""),
        instances=count(row.get("NumberOfSeriesRelatedInstances", "")),
    )
