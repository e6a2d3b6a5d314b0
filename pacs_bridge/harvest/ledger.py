"""What can become of a study, and the ledger that remembers it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.documents import aliases_of
from pacs_bridge.records.tables import Harvested, Mark
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId, Report

# Marks of the kind HARVEST hold a time.
HARVEST = "harvest"
COVERED = "covered"  # no harvest needs what arrived before it
SERVED = "served"  # the schedule's firings up to it have had their run
GIVE_WAY = "give way"  # a run that began before it must stop


class Fate(StrEnum):
    WANTED = "wanted"
    PAIR = "pair"
    LEFT_OUT = "left out"  # judged again at each run
    REFUSED = "refused"  # never fetched again


class Why(StrEnum):
    """The only words about a study that reach the summary or a log."""

    NOT_SELECTED = "Its description is not selected."
    FORGOTTEN = "The patient has been forgotten."
    OPTED_OUT = "The patient is on the opt-out list."
    OTHER_PATIENT = "Its images may be another patient's."
    REFILED = "The PACS has filed it under another patient or accession number."
    DISMISSED = "A person dismissed its case."
    CONFLICT = "A report names it but does not fit it."
    WITHDRAWN = "Its report was withdrawn."
    NO_REPORT = "It has no report."
    UNSIGNED = "Its report is not final."
    NO_FINDINGS = "Its report has no findings or impression."
    LANGUAGE = "Its report is in a language that cannot be scrubbed."
    MINOR = "The patient was under the minimum age."
    NO_AGE = "The patient's age is unknown."
    IN_USE = "A route may still take it, so it waits for a later run."
    NOT_SENT = "The PACS did not send it, and will be asked again."
    NO_SERIES = "No series of it has a role."
    DUPLICATE = "Its images are in the dataset already, under another study."
    UNFIT = "Its images failed the quality gate."
    FAULT = "It could not be processed."
    DELETED = "A person deleted its volumes from the dataset."


@dataclass(frozen=True)
class Version:
    report: Report
    known: tuple[str, ...] = ()  # every identifier that came with it


VERSION, VERSIONS = TypeAdapter(Version), TypeAdapter(list[Version])


def identity_of(session: Session, entry: Harvested) -> StudyIdentity:
    patient = PatientId(entry.patient_id, entry.issuer)
    return StudyIdentity(
        entry.study_uid, patient, entry.accession, entry.birth_date, entry.study_date, aliases_of(session, patient)
    )


def why_of(entry: Harvested) -> Why:
    """The first line of a reason; details may follow it."""
    return Why(entry.reason.partition("\n")[0])


@contextmanager
def changing(site: Site, study: StudyIdentity) -> Iterator[Harvested]:
    """The study's entry, new if need be, in a transaction."""
    with site.records.write() as session:
        entry = session.get(Harvested, study.study_uid) or Harvested(study_uid=study.study_uid, fate=Fate.WANTED)
        entry.patient_id, entry.issuer, entry.accession = study.patient.value, study.patient.issuer, study.accession
        entry.birth_date, entry.study_date = study.birth_date, study.study_date
        session.add(entry)
        session.flush()
        yield entry


def set_aside(entry: Harvested, fate: Fate, why: Why, detail: str = "") -> None:
    """The pseudonym stays, so that the patient keeps it."""
    entry.fate, entry.reason, entry.attempts = fate, f"{why}\n{detail}".strip(), 0
    entry.text = entry.report_digest = ""
    entry.known, entry.cells, entry.labels = [], {}, {}


def set_time(site: Site, name: str, value: float) -> None:
    with site.records.write() as session:
        session.merge(Mark(kind=HARVEST, name=name, value=value))


def time_of(site: Site, name: str) -> float:
    with site.records.read() as session:
        return mark.value if (mark := session.get(Mark, (HARVEST, name))) else 0
