"""HL7 messages as a RIS sends them."""

import itertools
import os
from datetime import date, datetime

from pacs_hl7.intake import read_messages
from pacs_hl7.profile import DEFAULT_PROFILE

_control_ids = itertools.count(1)
_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"})


def stamp(value):
    """A datetime or a date as HL7 writes it; a string as it is."""
    if isinstance(value, datetime):
        return value.strftime("%Y%m%d%H%M%S%z")
    return value.strftime("%Y%m%d") if isinstance(value, date) else value or ""


def segment(name, fields):
    """`fields` maps a field's number to its value, already escaped."""
    first = 2 if name == "MSH" else 1
    return "|".join([name, *(str(fields.get(number, "")) for number in range(first, max(fields) + 1))])


def message(kind, *segments, time=None, control_id=None, processing="P", version="2.5.1", charset="utf-8", msh=None):
    header = {
        2: "^~\\&",
        3: "RIS",
        4: "NORTHFIELD",
        5: "BRIDGE",
        7: stamp(time or datetime.now()),
        9: kind,
        10: control_id or f"M{os.getpid()}-{next(_control_ids)}",
        11: processing,
        12: version,
    }
    return "".join(f"{line}\r" for line in (segment("MSH", header | (msh or {})), *segments)).encode(charset)


def pid(patient_id="P1", *, issuer="", name="Phantom^Pat", birth_date=None, sex=""):
    return segment("PID", {1: 1, 3: f"{patient_id}^^^{issuer}^MR", 5: name, 7: stamp(birth_date), 8: sex})


def obx(text, status="F", code="18748-4^Diagnostic imaging study^LN", kind="TX"):
    """`text` goes in as it is."""
    return segment("OBX", {2: kind, 3: code, 5: text, 11: status})


def _about(patient_id, accession, study_uid, obr, options):
    """PID, OBR and ZDS. Takes its own keywords out of `options`, leaving those of `message`."""
    patient = {key: options.pop(key) for key in ("issuer", "name", "birth_date", "sex") if key in options}
    modality = options.pop("modality", "MR")
    description = options.pop("description", "MRI BRAIN" if modality == "MR" else "CTA HEAD")
    fields = {1: 1, 4: f"IMG1^{description}", 7: stamp(options.pop("exam_date", None)), 18: accession, 24: modality}
    return (
        pid(patient_id, **patient),
        segment("OBR", fields | obr),
        [f"ZDS|{study_uid}^RIS^Application^DICOM"] * bool(study_uid),
    )


def oru(text, *, patient_id="P1", accession="A1", study_uid="", status="F", time=None, **options):
    """A report. `status`: P, F, C, X, B (addendum), W (wrong patient), D (deleted), U (final, text not resent).

    Options: issuer, name, birth_date, sex, exam_date, modality, description, and those of `message`.
    """
    time = time or datetime.now()
    overall = {"B": "C", "W": "C", "D": "C", "U": "F"}.get(status, status)
    patient, request, study = _about(patient_id, accession, study_uid, {22: stamp(time), 25: overall}, options)
    lines = [obx(line.translate(_ESCAPES), status) for line in text.split("\n")]
    return message("ORU^R01", patient, request, *lines, *study, time=time, **options)


def order(*, patient_id="P1", accession="A1", study_uid="", cancelled=False, **options):
    patient, request, study = _about(patient_id, accession, study_uid, {}, options)
    return message("ORM^O01", patient, "ORC|CA" if cancelled else "ORC|NW", request, *study, **options)


def merge(*, prior, surviving, issuer="", event="A40", **options):
    return message(f"ADT^{event}", pid(surviving, issuer=issuer), f"MRG|{prior}^^^{issuer}^MR", **options)


def result(*segments, status="F", **options):
    """An ORU with these segments after its OBR."""
    return message("ORU^R01", pid(), segment("OBR", {3: "A1", 25: status}), *segments, **options)


def report_of(raw, profile=DEFAULT_PROFILE):
    """The only item of the only message."""
    ((report,),) = (each.items for each in read_messages(raw, profile))
    return report
