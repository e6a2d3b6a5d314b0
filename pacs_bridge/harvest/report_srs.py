"""Radiologists' reports that the PACS keeps as SR."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, date

from pydicom import Dataset, dcmread
from pydicom.uid import BasicTextSRStorage, Comprehensive3DSRStorage, ComprehensiveSRStorage, EnhancedSRStorage

from pacs_apps.results import MANUFACTURER
from pacs_bridge.archive import digest
from pacs_bridge.deidentify.header import header_identifiers
from pacs_bridge.harvest.exclusions import Exclusions
from pacs_bridge.harvest.ledger import Version
from pacs_bridge.harvest.old_reports import UNDATED, file_items
from pacs_bridge.harvest.staging import Staging
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.pacs.interface import Pacs
from pacs_bridge.records.tables import Mark
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam, Patient, Report, ReportStatus
from pacs_hl7.segments import first_time

LOOKED, READ = "harvest-sr-study", "harvest-sr-series"
TEXT_REPORTS = (BasicTextSRStorage, EnhancedSRStorage, ComprehensiveSRStorage, Comprehensive3DSRStorage)
SCANNERS_OWN = re.compile(r"\bdose\b|phoenix", re.IGNORECASE)
BACK_OFF = 0.1  # A study that is not a pair is looked at again once it is this much older.


def index_srs(site: Site, pacs: Pacs, study: StudyIdentity, exclusions: Exclusions, *, is_pair: bool) -> None:
    """Fetches the study's SR series that are new or have grown."""
    now, age = time.time(), date.today() - (study.study_date or date.today())
    with site.records.read() as session:
        looked = session.get(Mark, (LOOKED, digest(study.study_uid)))
    if looked and not is_pair and now - looked.value < BACK_OFF * age.total_seconds():
        return
    staging = Staging(site, study.study_uid)
    for series in pacs.series(study.study_uid):
        if series.modality != "SR" or SCANNERS_OWN.search(series.description):
            continue
        origin = digest(series.series_uid, series.instances or len(pacs.instances(series)))
        with site.records.read() as session:
            if session.get(Mark, (READ, origin)):
                continue
        staging.fetch(pacs, series)
        files = staging.files_of(series.series_uid)
        file_items(site, [(origin, each) for path in files if (each := version_in(dcmread(path)))], exclusions)
        with site.records.write() as session:
            session.merge(Mark(kind=READ, name=origin, value=now))
        staging.discard(files)
    if not is_pair:
        with site.records.write() as session:
            session.merge(Mark(kind=LOOKED, name=digest(study.study_uid), value=now))


def version_in(sr: Dataset) -> Version | None:
    """Only an SR that a person has verified counts as final. So another product's results are passed over too."""
    if sr.get("SOPClassUID") not in TEXT_REPORTS or sr.get("Manufacturer") == MANUFACTURER:
        return None
    if not (text := "\n".join(_lines(sr))):
        return None
    flags = (sr.get("VerificationFlag"), sr.get("CompletionFlag"), sr.get("PreliminaryFlag") or "FINAL")
    status = ReportStatus.ADDENDUM if "addend" in _name(sr).lower() else ReportStatus.FINAL
    times = [str(each.get("VerificationDateTime", "")) for each in sr.get("VerifyingObserverSequence", ())]
    at = first_time([*sorted(times, reverse=True), f"{sr.get('ContentDate', '')}{sr.get('ContentTime', '')}"], None)
    study = StudyIdentity.of(sr)
    patient = Patient((study.patient,), str(sr.get("PatientName", "")), study.birth_date)
    report = Report(
        Exam(patient, study_uid=study.study_uid, exam_date=study.study_date),
        status if flags == ("VERIFIED", "COMPLETE", "FINAL") else ReportStatus.PRELIMINARY,
        text,
        at.astimezone(UTC) if at else UNDATED,
    )
    return Version(report, tuple(header_identifiers(sr)))


def _lines(container: Dataset) -> Iterator[str]:
    """Text under the name of its section. The observer and other context are no part of the report."""
    for item in container.get("ContentSequence", ()):
        if item.get("RelationshipType") != "CONTAINS":
            continue
        text = str(item.get("TextValue", "")).replace("\r\n", "\n").replace("\r", "\n")
        if lines := [*filter(None, [text]), *_lines(item)]:
            is_section = item.get("ValueType") == "CONTAINER" or "SOPClassUID" in container
            yield from [f"{_name(item)}:", *lines] if is_section else lines


def _name(item: Dataset) -> str:
    return next((str(code.get("CodeMeaning", "")) for code in item.get("ConceptNameCodeSequence", ())), "")
