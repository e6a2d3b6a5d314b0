"""The patient and the study that a result is filed under."""

from contextlib import suppress
from datetime import date

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import DA, TM

_ALWAYS = ("PatientID", "PatientName", "StudyInstanceUID", "StudyID", "AccessionNumber", "ReferringPhysicianName")
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "PatientAge", "Modality")
_SEQUENCES = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")
_YEARS = {"Y": 1.0, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}


def subject_of(header: Dataset) -> Dataset:
    """The attributes that file a result, decoded, and with what highdicom would refuse left empty."""
    subject = Dataset()
    subject.SpecificCharacterSet = "ISO_IR 192"
    for keyword in (*_ALWAYS, *(keyword for keyword in _IF_PRESENT if header.get(keyword))):
        value = header.get(keyword) or ""
        setattr(subject, keyword, str(value[0] if isinstance(value, MultiValue) else value))
    for keyword in _SEQUENCES:
        if items := header.get(keyword):
            for item in items:
                item.decode()
            setattr(subject, keyword, items)
    subject.PatientSex = header.PatientSex if header.get("PatientSex") in ("M", "F", "O") else ""
    for keyword in ("PatientBirthDate", "StudyDate"):
        day = day_of(header, keyword)
        setattr(subject, keyword, day.isoformat().replace("-", "") if day else "")
    subject.StudyTime = ""
    with suppress(ValueError):
        subject.StudyTime = str(TM(str(header.get("StudyTime") or "").replace(":", "")) or "")
    # highdicom copies from an instance whose class it knows, which a private or retired one is not.
    subject.SOPClassUID = SecondaryCaptureImageStorage
    subject.SOPInstanceUID = subject.SeriesInstanceUID = generate_uid()
    return subject


def day_of(header: Dataset, keyword: str) -> date | None:
    try:
        day: date | None = DA(str(header.get(keyword) or "").replace("-", ""))
    except ValueError:
        return None
    return day


def age_of(subject: Dataset) -> float | None:
    """In years, on the day of the study."""
    born, examined = day_of(subject, "PatientBirthDate"), day_of(subject, "StudyDate")
    if born and examined and born < examined:
        birthday_to_come = (examined.month, examined.day) < (born.month, born.day)
        return float(examined.year - born.year - birthday_to_come)
    age = subject.get("PatientAge", "").upper()
    if age[:-1].isdigit() and age[-1] in _YEARS and age != "000Y":  # 000Y is what anonymisers leave
        return int(age[:-1]) * _YEARS[age[-1]]
    return None
