"""Whose a DICOM object is, read without decoding it. This runs for every image, a whole header for every series."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

from pydicom import Dataset
from pydicom.filereader import data_element_generator, read_partial

from pacs_apps.series.elements import tags, unread
from pacs_apps.series.header import open_data_set

KEYWORDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "Manufacturer", "PatientID", "IssuerOfPatientID")
TAGS: list[Any] = tags(KEYWORDS)
SERIES_UID_TAG = 0x0020000E


class UnusableObject(Exception):
    """The sender is told that the object was not stored, and why. The text holds no patient data."""


@dataclass(frozen=True)
class Identity:
    """Each value is its bytes as Latin-1, which is enough to compare it."""

    study_uid: str
    series_uid: str
    sop_uid: str
    manufacturer: str
    patient_id: str
    issuer: str


def identify(part10: bytes) -> Identity:
    try:
        file, _, implicit, little_endian = open_data_set(BytesIO(part10))  # type: ignore[misc]
        found = unread(data_element_generator(file, implicit, little_endian, _past_the_series, specific_tags=TAGS))
    except Exception as error:  # pydicom raises many kinds on a damaged object.
        raise UnusableObject("the data set cannot be parsed") from error
    values = [found.get(tag, b"").decode("latin-1").replace("\0", "").strip() for tag in TAGS]
    for keyword, uid in zip(KEYWORDS[:3], values, strict=False):
        if not 0 < len(uid) <= 256:
            raise UnusableObject(f"{keyword} is missing or too long")
    return Identity(*values)


def read_header(part10: bytes) -> Dataset:
    """As far as the Series Instance UID, which is all that a case needs."""
    return read_partial(BytesIO(part10), stop_when=_past_the_series)


def _past_the_series(tag: int, *_: object) -> bool:
    return int(tag) > SERIES_UID_TAG
