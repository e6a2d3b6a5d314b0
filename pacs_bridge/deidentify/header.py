"""What a DICOM header or a table's row knows that a report might repeat."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pacs_hl7.identifiers import other_words

if TYPE_CHECKING:
    from pydicom import DataElement, Dataset

_IDENTIFYING = re.compile(
    r"PatientIDs?$|AccessionNumber|StudyID|AdmissionID|ServiceEpisodeID$|OrderNumber|RequestedProcedureID"
    r"|ProcedureStepID|MedicalRecordLocator|InsurancePlanIdentification|SerialNumber|ClinicalTrial(Subject|Site)"
    r"|EthicsCommittee|SponsorName|CoordinatingCenterName|(?<!Slice)Location$|^IssuerOf|NamespaceEntityID"
    r"|Institution(Name|Address)|Organization$|StationName|Address$|Telephone|Telecom|RegionOfResidence"
    r"|InstitutionResidence|BirthDate$|DeathDate|^StudyDate|^StudyInstanceUID"
)
_FREE_TEXT = ("AE", "LO", "LT", "SH", "ST", "UC", "UR", "UT")
_PERSON = re.compile(
    r"(?<!exam_)(?<!study_)(?<!procedure_)name|patient$|physician|doctor|radiologist|referr|author|_by$"
)
_PARTICULAR = re.compile(r"id$|mrn|accession|number|birth|dob|address|phone|mail|institution|hospital|facility")


def header_identifiers(header: "Dataset") -> list[str]:
    """Every person's name at any depth, the numbers, dates and places of the patient and the institution, and the
    `other_words` of all other text, private elements included."""
    found, others = [], []
    for element in header.iterall():
        if element.VR == "PN":
            found += [f"{value}^" for value in _values(element)]
        elif element.VR != "SQ" and _IDENTIFYING.search(element.keyword):
            found += _values(element)
        elif element.VR in _FREE_TEXT and element.keyword != "TextValue":  # That is an SR's report itself.
            others += _values(element)
        elif element.VR == "UN" and element.value:  # a private element that came in implicit VR
            others += filter(str.isprintable, element.value.rstrip(b"\0").decode("latin-1").splitlines())
    return [*dict.fromkeys(found), other_words(others)]


def _values(element: "DataElement") -> list[str]:
    return list(map(str, element.value if element.VM > 1 else [element.value] * element.VM))


def row_identifiers(row: Mapping[str, str]) -> list[str]:
    """The cells of the columns that are named for a person, a number or a place."""
    found = []
    for column, cell in row.items():
        if _PERSON.search(column):
            words = re.findall(r"[^\s,^]+", cell)
            found += [*(f"{word}^" for word in words), "^".join(words)]
        if _PARTICULAR.search(column) or (_PERSON.search(column) and re.search(r"\d", cell)):
            found.append(cell)
    return list(filter(None, found))
