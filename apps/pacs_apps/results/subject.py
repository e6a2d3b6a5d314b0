"""The patient and the study that a result is filed under."""

from contextlib import suppress

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import SecondaryCaptureImageStorage, generate_uid
from pydicom.valuerep import TM

from pacs_apps.dates import dicom_date, stated_age, years_between

_ALWAYS = ("PatientID", "PatientName", "StudyInstanceUID", "StudyID", "AccessionNumber", "ReferringPhysicianName")
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "PatientAge", "Modality")
_SEQUENCES = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")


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
        day = dicom_date(header.get(keyword))
        setattr(subject, keyword, day.isoformat().replace("-", "") if day else "")
    subject.StudyTime = ""
    with suppress(ValueError):
        subject.StudyTime = str(TM(str(header.get("StudyTime") or "").replace(":", "")) or "")
    # highdicom copies from an instance whose class it knows, which a private or retired one is not.
    subject.SOPClassUID = SecondaryCaptureImageStorage
    subject.SOPInstanceUID = subject.SeriesInstanceUID = generate_uid()
    return subject


def age_of(subject: Dataset) -> float | None:
    """In years, on the day of the study."""
    born, examined = dicom_date(subject.PatientBirthDate), dicom_date(subject.StudyDate)
    if born and examined and born < examined:
        return years_between(born, examined)
    return stated_age(subject.get("PatientAge"))
