"""May this study and its report be in the dataset? Asked before a fetch, after it, and again at every run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_apps.dates import years_between
from pacs_bridge.archive import digest
from pacs_bridge.cases.facts import Facts, Joined, join, load_facts
from pacs_bridge.harvest.exclusions import Exclusions
from pacs_bridge.harvest.ledger import VERSIONS, Fate, Version, Why, set_aside
from pacs_bridge.harvest.old_reports import old_versions
from pacs_bridge.intake.messages import site_profile
from pacs_bridge.matching import StudyIdentity, keys_of
from pacs_bridge.records.documents import documents_for
from pacs_bridge.records.tables import Case, Harvested, Message, Transfer
from pacs_bridge.report_versions import WITHDRAWALS
from pacs_bridge.site import Site
from pacs_hl7.intake import read_message
from pacs_hl7.messages import PatientId, Report, UnreadableMessage
from pacs_hl7.segments import split_messages
from pacs_models.text.language import language_of
from pacs_models.text.sections import split_sections

# Retention may delete the grounds for these, so the ledger keeps them.
REMEMBERED = (Why.OTHER_PATIENT, Why.DISMISSED, Why.CONFLICT, Why.WITHDRAWN)


@dataclass(frozen=True)
class Judgement:
    why_not: Why | None
    versions: list[Version]
    verdicts: dict[str, bool]
    joined: Joined
    case: Case | None

    @property
    def text(self) -> str:
        return self.joined.report.text

    @property
    def report_digest(self) -> str:
        return digest(self.text)

    @property
    def birth_date(self) -> date | None:
        return next(filter(None, (each.exam.patient.birth_date for each in self.joined.versions)), None)

    @cached_property
    def kept(self) -> dict[str, object]:
        """What the ledger needs in order to judge again once the messages are gone."""
        versions = self.versions
        if self.why_not in (Why.FORGOTTEN, Why.OPTED_OUT, Why.MINOR, Why.WITHDRAWN):
            versions = [Version(each.report) for each in versions if each.report.status in WITHDRAWALS]
        return {"versions": VERSIONS.dump_json(versions).decode(), "verdicts": self.verdicts}

    def is_in(self, entry: Harvested) -> bool:
        return all(getattr(entry, name) == value for name, value in self.kept.items())

    def keep_in(self, entry: Harvested) -> None:
        for name, value in self.kept.items():
            setattr(entry, name, value)

    def write_to(self, entry: Harvested) -> None:
        self.keep_in(entry)
        if self.why_not:
            for_good = self.why_not in (Why.OTHER_PATIENT, Why.DISMISSED)
            set_aside(entry, Fate.REFUSED if for_good else Fate.LEFT_OUT, self.why_not)


class Judge:
    def __init__(self, site: Site, exclusions: Exclusions, minimum_age: int) -> None:
        self.site, self.exclusions, self.minimum_age = site, exclusions, minimum_age
        self.profile = site_profile(site)

    def __call__(self, session: Session, study: StudyIdentity, entry: Harvested | None) -> Judgement:
        case = session.scalar(select(Case).where(Case.study_uid == study.study_uid))
        facts = load_facts(self.site, session, case) if case else None
        versions = self._versions(session, study, VERSIONS.validate_json(entry.versions) if entry else [])
        verdicts = (entry.verdicts if entry else {}) | (facts.verdicts if facts else {})
        judgement = Judgement(None, versions, verdicts, join(study, [each.report for each in versions], verdicts), case)
        ids = {each.value for each in (study.patient, *study.aliases)} | _ids_in(judgement.joined)
        age = years_between(study.birth_date or judgement.birth_date, study.study_date)
        why_not = (
            self.exclusions.of(ids)
            or _fault_of_images(session, study, facts, entry.series if entry else ())
            or _fault_of_report(judgement.joined)
            or (Why.MINOR if age is not None and age < self.minimum_age else None)
        )
        if not why_not and not (entry and entry.report_digest == judgement.report_digest):
            why_not = _fault_of_text(judgement.text)
        return replace(judgement, why_not=why_not)

    def _versions(self, session: Session, study: StudyIdentity, kept: list[Version]) -> list[Version]:
        """In order of arrival, as near as can be told: what only the ledger has, the files', then the feed's."""
        keys = {study.study_uid, study.accession} - {""}
        kept = [each for each in kept if keys & keys_of(each.report.exam)]
        known = {each.report: each for each in kept}
        present = {each.report: each for each in old_versions(session, keys)}
        for filed in documents_for(session, keys):
            if filed.production and isinstance(report := filed.item, Report):
                present.pop(report, None)
                present[report] = known.get(report) or self._with_identifiers(session, report, filed.message_id)
        return [each for each in kept if each.report not in present] + list(present.values())

    def _with_identifiers(self, session: Session, report: Report, message_id: int) -> Version:
        parts = split_messages(session.scalar(select(Message.raw).where(Message.id == message_id)) or b"")
        ids = [each.value for each in report.exam.patient.ids]
        known = [report.exam.patient.name, *ids, *report.exam.accessions]
        for part in [part for part in parts if any(each.encode() in part for each in ids)] or parts:
            with suppress(UnreadableMessage):
                known += read_message(part, self.profile).identifiers
        return Version(report, tuple(dict.fromkeys(filter(None, known))))


def _ids_in(joined: Joined) -> set[str]:
    return {each.value for version in joined.versions for each in version.exam.patient.ids}


def _fault_of_images(session: Session, study: StudyIdentity, facts: Facts | None, series: Sequence[str]) -> Why | None:
    """Our own records may know better than the PACS: the study, or a series of it, has come under another patient."""
    owners = [facts.study.patient] if facts else []
    if series:
        carried = select(Transfer.series_uid, Transfer.patient_id, Transfer.issuer).order_by(Transfer.id)
        newest = {
            uid: PatientId(*owner) for uid, *owner in session.execute(carried.where(Transfer.series_uid.in_(series)))
        }
        owners += newest.values()
    if (facts and facts.doubt) or not all(study.is_patient([each]) for each in owners):
        return Why.OTHER_PATIENT
    return Why.DISMISSED if facts and facts.case.dismissed else None


def _fault_of_report(joined: Joined) -> Why | None:
    if joined.strangers:
        return Why.CONFLICT
    if joined.report.withdrawal:
        return Why.WITHDRAWN
    if not joined.report.text:
        return Why.NO_REPORT
    return None if joined.report.signed else Why.UNSIGNED


def _fault_of_text(text: str) -> Why | None:
    if language_of(text) == "other":
        return Why.LANGUAGE
    sections = split_sections(text)
    return None if sections.findings or sections.impression else Why.NO_FINDINGS
