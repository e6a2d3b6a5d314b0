"""ORU^R01 messages that we send, built and validated with hl7apy."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime

from hl7apy import core

from pacs_hl7.messages import RESULT_CODE, RESULT_NOTICE, RESULT_SCHEME, Exam

HL7_VERSIONS = ("2.3.1", "2.4", "2.5", "2.5.1", "2.6")
_RESULT = f"{RESULT_CODE}^Automated image analysis^{RESULT_SCHEME}"
_REPORT = "18748-4^Diagnostic imaging study^LN"
_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"})


def result_oru(
    exam: Exam,
    sentences: Iterable[str],
    *,
    control_id: str,
    version: int,
    time: datetime,
    production: bool,
    hl7_version: str = "2.5.1",
    receiver: str = "",
    facility: str = "",
) -> bytes:
    """Version `version` of a result. It has a code of its own and is never final, so it replaces no report."""
    lines = [RESULT_NOTICE, f"Result {version}." + " It replaces the earlier automated results." * (version > 1)]
    lines += [line for sentence in sentences for line in sentence.splitlines()]
    header = {3: "PACS-BRIDGE", 5: _escaped(receiver), 6: _escaped(facility)}
    return _oru(exam, lines, (_RESULT, _RESULT), "P", header, control_id, time, production, hl7_version)


def report_oru(
    exam: Exam, text: str, *, control_id: str, time: datetime, status: str = "F", production: bool = False
) -> bytes:
    """A radiologist's report as a RIS would send it, for the demo."""
    codes = (f"EXAM^{_escaped(exam.description)}^L", _REPORT)
    return _oru(exam, text.splitlines(), codes, status, {3: "DEMO-RIS"}, control_id, time, production, "2.5.1")


def _oru(
    exam: Exam,
    lines: list[str],
    codes: tuple[str, str],
    status: str,
    header: Mapping[int, str],
    control_id: str,
    time: datetime,
    production: bool,
    hl7_version: str,
) -> bytes:
    """`codes` are those of the procedure and of its observations."""
    if hl7_version not in HL7_VERSIONS:
        raise ValueError(f"results go out in HL7 {', '.join(HL7_VERSIONS)}, not {hl7_version}")
    if not exam.patient.ids:
        raise ValueError("an ORU needs a patient ID")
    stamp = time.strftime("%Y%m%d%H%M%S%z")
    message = core.Message("ORU_R01", version=hl7_version)
    msh = {7: stamp, 9: "ORU^R01^ORU_R01", 10: _escaped(control_id), 11: "P" if production else "T"}
    _fill(message.msh, {**header, **msh, 18: "UNICODE UTF-8"})

    result = message.add_group("ORU_R01_PATIENT_RESULT")
    patient = exam.patient
    pid = result.add_group("ORU_R01_PATIENT").add_segment("PID")
    # DICOM's ideographic and phonetic forms follow "="; the first that is given goes out.
    name = next((form for form in patient.name.split("=") if form.strip("^ ")), "")
    family_given_middle = "^".join(map(_escaped, name.split("^")[:3])).rstrip("^") or '""'
    _fill(pid, {1: "1", 5: family_given_middle, 7: _day(patient.birth_date), 8: _escaped(patient.sex)})
    for each in patient.ids:
        pid.add_field("PID_3").value = f"{_escaped(each.value)}^^^{_escaped(each.issuer)}^MR"

    order = result.add_group("ORU_R01_ORDER_OBSERVATION")
    accession = _escaped(exam.accessions[0]) if exam.accessions else ""
    section = {"MR": "NMR", "CT": "CT"}.get(exam.modality, "RAD")
    obr = {3: accession, 4: codes[0], 7: _day(exam.exam_date), 18: accession, 22: stamp, 24: section, 25: status}
    _fill(order.add_segment("OBR"), {1: "1", **obr})
    # IHE's Results Distribution profile gives the study in an OBX that is no result (status O).
    study = [{2: "ST", 3: "113014^DICOM Study^DCM", 5: _escaped(exam.study_uid), 11: "O"}] * bool(exam.study_uid)
    text = [{2: "TX", 3: codes[1], 4: str(at), 5: _escaped(line), 11: status} for at, line in enumerate(lines, 1)]
    for number, obx in enumerate(study + text, 1):
        _fill(order.add_group("ORU_R01_OBSERVATION").add_segment("OBX"), {1: str(number), 4: "1", **obx})
    message.validate()
    return f"{message.to_er7()}\r".encode(errors="replace")


def _fill(segment: core.Segment, fields: Mapping[int, str]) -> None:
    for number, value in fields.items():
        if value:
            setattr(segment, f"{segment.name}_{number}", value)


def _escaped(text: str) -> str:
    """hl7apy would leave a backslash sequence in the text active, and a control character could end the segment."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).translate(_ESCAPES)


def _day(day: date | None) -> str:
    return day.strftime("%Y%m%d") if day else ""
