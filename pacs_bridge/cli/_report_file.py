"""The report that `analyze` is given: a text file, or HL7 that must be the study's own."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from pacs_apps.request import SourceReport
from pacs_bridge.matching import StudyIdentity, conflict
from pacs_bridge.report_versions import standing
from pacs_hl7.intake import read_messages
from pacs_hl7.messages import Report, UnreadableMessage
from pacs_hl7.profile import Profile, load_profile
from pacs_hl7.segments import looks_like_hl7
from pacs_models.errors import InputError

MOST_BYTES = 16 * 2**20  # HL7 may carry a PDF
MOST_CHARACTERS = 100_000
_UNDATED = datetime.max.replace(tzinfo=UTC)


def read_report(path: Path, study: StudyIdentity | None, profile: Path | None = None) -> tuple[SourceReport, str]:
    """The report, and the procedure that its message names."""
    if not path.is_file():
        raise InputError(f"The report {path} is not a file.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES // 2**20} MB, the limit for a report.")
    raw = path.read_bytes()
    report, order = _from_hl7(path, raw, study, profile) if looks_like_hl7(raw) else (_from_text(path), "")
    if len(report.text) > MOST_CHARACTERS:
        raise InputError(f"The report in {path} is longer than {MOST_CHARACTERS:,} characters.")
    return report, order


def _from_text(path: Path) -> SourceReport:
    refusal = InputError(f"{path} is neither HL7 nor plain UTF-8 text: save it as plain text in UTF-8.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise refusal from error
    if "\0" in text or text.startswith(("{\\rtf", "%PDF")):
        raise refusal
    if not text.strip():
        raise InputError(f"{path} is empty.")
    return SourceReport(text=text, status="not stated")


def _from_hl7(path: Path, raw: bytes, study: StudyIdentity | None, profile: Path | None) -> tuple[SourceReport, str]:
    try:
        messages = read_messages(raw, load_profile(profile) if profile else Profile())
    except UnreadableMessage as error:
        raise InputError(f"{path}: {error}") from error
    items = (item for message in messages for item in message.items)
    reports = [item for item in items if isinstance(item, Report) and not item.machine_made]
    if not reports:
        raise InputError(f"{path} holds no radiologist's report (ORU or MDM).")
    if study:
        refusal = conflict(reports[0].exam, study)
        if not (reports := [report for report in reports if not conflict(report.exam, study)]):
            raise InputError(f"The report in {path} is not this study's: {refusal}.")
    elif len({report.text for report in reports}) > 1 and len({_exam_key(report) for report in reports}) > 1:
        raise InputError(f"{path} holds reports of several studies: give a file with one, or the study's folder.")
    now = standing(replace(report, reported_at=report.reported_at or _UNDATED) for report in reports)
    if not now.text:
        raise InputError(f"{path}: {now.withdrawal or 'The report has no text.'}")
    exam = reports[-1].exam
    source = SourceReport(
        text=now.text,
        accession=study.accession if study and study.accession in exam.accessions else "",
        status=str(now.status),
        reported_at=None if now.reported_at == _UNDATED else now.reported_at,
    )
    return source, exam.description


def _exam_key(report: Report) -> object:
    return report.exam.patient.ids[:1], report.exam.accessions[:1]
