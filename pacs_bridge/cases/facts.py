"""All that is known of a case, read once from the records and the archive, for `plan` to decide on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_apps.series import Series, scan
from pacs_bridge.archive import digest, held_in
from pacs_bridge.matching import StudyIdentity, conflict, patient_conflict
from pacs_bridge.records.database import marks
from pacs_bridge.records.documents import Filed, aliases_of, documents_for
from pacs_bridge.records.tables import PAUSED, Case, Listing, Result, Run, Transfer, Verdict
from pacs_bridge.report_versions import WITHDRAWALS, Standing, standing
from pacs_bridge.site import Site
from pacs_hl7.messages import Exam, Order, PatientId, Report


@dataclass(frozen=True)
class Count:
    """A series' objects here, against those that the PACS listed at some time."""

    here: int
    listed: int
    at: float


@dataclass(frozen=True)
class Stranger:
    """Versions of a report that name this study but do not fit it."""

    particulars: str
    reason: str
    exam: Exam


@dataclass(frozen=True)
class Joined:
    versions: tuple[Report, ...]
    strangers: tuple[Stranger, ...]

    @cached_property
    def report(self) -> Standing:
        return standing(self.versions)


def join(study: StudyIdentity, reports: Sequence[Report], verdicts: dict[str, bool]) -> Joined:
    """Sort the reports that name a study into its own and strangers."""
    own: list[Report] = []
    foreign: dict[str, list[Report]] = {}
    for report in reports:
        exam = report.exam
        particulars = digest(sorted(each.value for each in exam.patient.ids), exam.patient.birth_date, exam.exam_date)
        if conflict(exam, study) is None or verdicts.get(particulars):
            own.append(report)
        elif particulars not in verdicts:
            foreign.setdefault(particulars, []).append(report)
    strangers = []
    for particulars, versions in foreign.items():
        reason = conflict(versions[0].exam, study) or ""
        if not standing(versions).withdrawal:
            strangers.append(Stranger(particulars, reason, versions[-1].exam))
        elif _may_withdraw(own, versions):
            strangers.append(Stranger(particulars, f"{reason}, and it withdraws the report", versions[-1].exam))
    return Joined(tuple(own), tuple(strangers))


def _may_withdraw(own: Sequence[Report], versions: Sequence[Report]) -> bool:
    """A withdrawal that has no report of its own to withdraw may be meant for the study's."""
    alone = all(each.status in WITHDRAWALS for each in versions)
    return alone and bool(standing(own).text) and not standing([*own, *versions]).text


@dataclass(frozen=True)
class Facts:
    case: Case
    study: StudyIdentity
    folder: Path
    changed_at: float | None  # when an object was last added or replaced; None once the images are deleted
    transfers: Sequence[Transfer]  # oldest first
    moved_to: Sequence[PatientId]  # the patients under whom its series have since come in another study
    listings: Sequence[Listing]
    documents: Sequence[Filed]
    verdicts: dict[str, bool]
    runs: Sequence[Run]  # oldest first
    results: Sequence[Result]  # oldest first
    paused: frozenset[str]

    @cached_property
    def series(self) -> list[Series]:
        return scan(self.folder) if self.changed_at else []

    @cached_property
    def counts(self) -> dict[str, Count]:
        return {
            each.series_uid: Count(len(held_in(self.folder, each.series_uid)), each.instances, each.at)
            for each in self.listings
        }

    @cached_property
    def order(self) -> str:
        """The ordered procedure, in words."""
        exams = (
            filed.item.exam
            for filed in self.documents
            if filed.production and isinstance(filed.item, Order) and not filed.item.cancelled
        )
        return next((exam.description for exam in exams if not patient_conflict(exam, self.study)), "")

    @property
    def filing_id(self) -> str:
        """After a merge, the PACS knows the study by the ID that it sent last."""
        return self.transfers[-1].patient_id if self.transfers else self.case.patient_id

    def joined(self, *, training_too: bool) -> Joined:
        visible = (filed.item for filed in self.documents if filed.production or training_too)
        return join(self.study, [item for item in visible if isinstance(item, Report)], self.verdicts)

    def outdates(self, result: Result, *, training_too: bool) -> bool:
        """The report that the result rests on has since been changed or withdrawn."""
        return result.report_digest not in ("", self.joined(training_too=training_too).report.digest)

    @cached_property
    def doubt(self) -> str:
        """Why the images may not be this patient's."""
        senders = {PatientId(each.patient_id, each.issuer) for each in self.transfers} - {self.study.patient}
        if any(not self.study.is_patient([each]) for each in senders):
            return "Its images came under more than one patient ID."
        if any(not self.study.is_patient([each]) for each in set(self.moved_to) - {self.study.patient}):
            return "Its images have since come in another patient's study."
        return ""


def identity_of(session: Session, case: Case) -> StudyIdentity:
    patient = PatientId(case.patient_id, case.issuer)
    return StudyIdentity(
        case.study_uid, patient, case.accession, case.birth_date, case.study_date, aliases_of(session, patient)
    )


def load_facts(site: Site, session: Session, case: Case) -> Facts:
    folder = site.archive.images(case.study_uid)
    series_here = select(Transfer.series_uid).where(Transfer.case_id == case.id)
    transfers = session.scalars(
        select(Transfer).where(Transfer.series_uid.in_(series_here)).order_by(Transfer.id)
    ).all()
    newest = {each.series_uid: each for each in transfers}
    listings = session.scalars(select(Listing).where(Listing.study_uid == case.study_uid))
    verdicts = session.scalars(select(Verdict).where(Verdict.case_id == case.id))
    return Facts(
        case=case,
        study=identity_of(session, case),
        folder=folder,
        changed_at=folder.stat().st_mtime if folder.is_dir() else None,
        transfers=[each for each in transfers if each.case_id == case.id],
        moved_to=[PatientId(each.patient_id, each.issuer) for each in newest.values() if each.case_id != case.id],
        listings=listings.all(),
        documents=documents_for(session, {case.study_uid, case.accession}),
        verdicts={each.particulars: each.belongs for each in verdicts},
        runs=session.scalars(select(Run).where(Run.case_id == case.id).order_by(Run.id)).all(),
        results=session.scalars(select(Result).where(Result.case_id == case.id).order_by(Result.id)).all(),
        paused=frozenset(marks(session, PAUSED)),
    )
