"""What a DICOM header knows that a report might repeat."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydicom import Dataset

_IDENTIFYING = re.compile(
    r"PatientIDs?$|AccessionNumber|StudyID|AdmissionID|ServiceEpisodeID$|OrderNumber|RequestedProcedureID"
    r"|ProcedureStepID|MedicalRecordLocator|InsurancePlanIdentification|SerialNumber|ClinicalTrial(Subject|Site)"
    r"|EthicsCommittee|SponsorName|CoordinatingCenterName|Location$|^IssuerOf|NamespaceEntityID"
    r"|Institution(Name|Address)|Organization$|StationName|Address$|Telephone|Telecom|RegionOfResidence"
    r"|InstitutionResidence|BirthDate$|DeathDate|^StudyDate|^StudyInstanceUID"
)


def header_identifiers(header: "Dataset") -> list[str]:
    """Every person's name at any depth, and the numbers, dates and places of the patient and the institution."""
    found = []
    for element in header.iterall():
        if element.VR == "PN" or (element.VR != "SQ" and _IDENTIFYING.search(element.keyword)):
            values = element.value if element.VM > 1 else [element.value] * element.VM
            found += [f"{value}^" if element.VR == "PN" else str(value) for value in values]
    return list(dict.fromkeys(found))
