"""Makes a pair of a fetched study, and keeps the pairs true to what has been learnt since."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, select

from pacs_apps.dates import stated_age, years_between
from pacs_bridge.harvest.dataset import VOLUMES, add_volumes, grid_of
from pacs_bridge.harvest.judging import Judge, Judgement
from pacs_bridge.harvest.ledger import Fate, Why, changing, identity_of, set_aside
from pacs_bridge.harvest.pseudonyms import Key
from pacs_bridge.harvest.staging import Staging
from pacs_bridge.jobs.faults import describe, is_passing
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.tables import Harvested
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.site import Site
from pacs_models.errors import InputError, UnfitInput
from pacs_models.roles import ROLES

if TYPE_CHECKING:
    from pydicom import Dataset

    from pacs_bridge.deidentify import Scrubber

OLDEST_AGE = 90
PHANTOM = "Phantom"  # the Manufacturer of the project's own phantoms
BATCH = 200


class Refused(Exception):
    def __init__(self, why: Why, detail: str = "", fate: Fate = Fate.REFUSED) -> None:
        self.why, self.detail, self.fate = why, detail, fate


@cache
def load_scrubber(model: str | None) -> "Scrubber":
    from pacs_bridge.deidentify import DEFAULT_MODEL, Scrubber

    return Scrubber(model or DEFAULT_MODEL)


@dataclass(frozen=True)
class Pairs:
    site: Site
    settings: HarvestSettings
    judge: Judge
    key: Key
    adding: Lock = field(default_factory=Lock)  # Publishing deletes the volumes that the ledger does not name yet.
    _scrubbing: Lock = field(default_factory=Lock)  # A tokenizer serves one thread at a time.

    def take(self, study: StudyIdentity, modality: str) -> Why | None:
        """None once it is a pair. Either way the ledger knows, and the fetched files are gone."""
        with self._scrubbing:
            load_scrubber(self.settings.scrubber_model)
        with changing(self.site, study) as entry:
            entry.attempts += 1  # Counted first: a study that kills the process leaves no other trace.
        refusal = None
        try:
            if entry.attempts > self.site.settings.jobs.tries:
                raise Refused(Why.FAULT, f"The process died on it {entry.attempts - 1} times.")
            self._make(study, modality, entry)
        except Refused as refused:
            refusal = refused
        except (UnfitInput, InputError) as error:
            refusal = Refused(Why.UNFIT, str(error))
        except Exception as error:  # One odd study must not stop the others.
            if is_passing(error) or isinstance(error, PermissionError):
                with changing(self.site, study) as entry:
                    entry.attempts -= 1
                raise
            refusal = Refused(Why.FAULT, describe(error))
        if refusal:
            with changing(self.site, study) as entry:
                set_aside(entry, refusal.fate, refusal.why, refusal.detail)
        Staging(self.site, study.study_uid).discard()
        return refusal.why if refusal else None

    def _make(self, study: StudyIdentity, modality: str, entry: Harvested) -> None:
        from pacs_apps.analysis.pixels import preprocess_sound_series
        from pacs_apps.volumes import chosen_series
        from pacs_bridge.deidentify import header_identifiers

        folder = Staging(self.site, study.study_uid).folder
        headers = _headers(folder, study)
        judgement, age = self._verify(study, entry, headers)
        known = list(dict.fromkeys(each for header in headers for each in header_identifiers(header)))
        if not (text := self._scrubbed(judgement, known)):
            raise Refused(Why.NO_FINDINGS)
        roles = [role for role in ROLES if (role == "cta") == (modality == "CT")]
        order = next(filter(None, (each.exam.description for each in judgement.joined.versions)), "")
        if not (series := chosen_series(folder, roles, self.site.settings.role_rules, order)):
            raise Refused(Why.NO_SERIES)
        head, name = preprocess_sound_series(series, grid_of(self.settings)), self.key.study(study.study_uid)
        cells = {
            "age": "" if age is None else min(age, OLDEST_AGE),
            "sex": sex if (sex := headers[0].get("PatientSex")) in ("F", "M") else "",
            "modality": modality,
            "synthetic": int(self.settings.synthetic or headers[0].get("Manufacturer") == PHANTOM),
        } | {role: f"{VOLUMES}/{name}/{role}.nii.gz" for role in head.volumes}
        with self.adding:
            add_volumes(self.settings.dataset, name, head)
            with self.site.records.read() as session:
                pseudonym = self.key.patient(session, study)
            with changing(self.site, study) as entry:
                if entry.fate != Fate.WANTED:  # A later study has turned out to hold the same images.
                    raise Refused(Why.OTHER_PATIENT)
                judgement.write_to(entry)
                entry.fate, entry.reason, entry.attempts, entry.known = Fate.PAIR, "", 0, known
                entry.name, entry.pseudonym, entry.taken_at = name, pseudonym, entry.taken_at or time.time()
                entry.text, entry.report_digest = text, judgement.report_digest
                entry.cells = cells | {"date": self.key.shifted(study.study_date, pseudonym)}

    def _verify(
        self, study: StudyIdentity, entry: Harvested, headers: "Sequence[Dataset]"
    ) -> tuple[Judgement, int | None]:
        """A query's answer is the PACS's index. The report must fit the headers too. Gives the patient's age."""
        written = {replace(StudyIdentity.of(header), aliases=study.aliases | {study.patient}) for header in headers}
        if not all(study.is_patient([each.patient]) for each in written):
            raise Refused(Why.OTHER_PATIENT)
        with self.site.records.read() as session:
            judgement = self.judge(session, study, entry)
            if judgement.why_not:
                raise Refused(judgement.why_not, fate=Fate.LEFT_OUT)
            for each in written:
                by_header = self.judge(session, replace(each, accession=each.accession or study.accession), entry)
                if by_header.why_not or by_header.text != judgement.text:
                    raise Refused(Why.MINOR if by_header.why_not is Why.MINOR else Why.CONFLICT, "By its headers.")
        born = next(filter(None, (study.birth_date, *(each.birth_date for each in written))), judgement.birth_date)
        age = years_between(born, study.study_date)
        if age is None and (stated := stated_age(headers[0].get("PatientAge"))) is not None:
            age = int(stated)
        if self.settings.minimum_age and (age is None or age < self.settings.minimum_age):
            raise Refused(Why.NO_AGE if age is None else Why.MINOR)
        return judgement, age

    def _scrubbed(self, judgement: Judgement, known: Sequence[str]) -> str:
        from pacs_bridge.deidentify import report_for_dataset

        told = dict.fromkeys((*known, *(each for version in judgement.versions for each in version.known)))
        with self._scrubbing:
            return report_for_dataset(judgement.text, told, load_scrubber(self.settings.scrubber_model))

    def review(self) -> int:
        """Needs neither the PACS nor the scrubber: an outdated text is only taken down. Gives the number removed."""
        removed = 0
        for entry, study, judgement in judged_pairs(self.site, self.judge):
            with self.site.records.read() as session:
                pseudonym = self.key.patient(session, study)
            deleted = not (self.settings.dataset / VOLUMES / entry.name).is_dir()
            stale = judgement.report_digest != entry.report_digest
            if judgement.why_not or deleted or stale or pseudonym != entry.pseudonym or not judgement.is_in(entry):
                with changing(self.site, study) as entry:
                    entry.pseudonym, entry.text = pseudonym, "" if stale else entry.text
                    entry.cells = entry.cells | {"date": self.key.shifted(study.study_date, pseudonym)}
                    judgement.write_to(entry)
                    if deleted:
                        set_aside(entry, Fate.REFUSED, Why.DELETED)
                removed += entry.fate != Fate.PAIR
        return removed

    def scrub_corrections(self) -> int:
        corrected = 0
        for entry, study, judgement in judged_pairs(self.site, self.judge, Harvested.text == ""):
            text = "" if judgement.why_not else self._scrubbed(judgement, entry.known)
            with changing(self.site, study) as entry:
                entry.text, entry.report_digest = text, judgement.report_digest
                replace(judgement, why_not=judgement.why_not or (None if text else Why.NO_FINDINGS)).write_to(entry)
            corrected += bool(text)
        return corrected


def judged_pairs(
    site: Site, judge: Judge, *where: ColumnElement[bool]
) -> Iterator[tuple[Harvested, StudyIdentity, Judgement]]:
    last = ""
    pairs = select(Harvested).where(Harvested.fate == Fate.PAIR, *where).order_by(Harvested.study_uid).limit(BATCH)
    while True:
        with site.records.read() as session:
            entries = session.scalars(pairs.where(Harvested.study_uid > last)).all()
            batch = [(each, study := identity_of(session, each), judge(session, study, each)) for each in entries]
        if not batch:
            return
        yield from batch
        last = entries[-1].study_uid


def _headers(folder: Path, study: StudyIdentity) -> "list[Dataset]":
    """One of each series, once every image is known to be of this study and one patient."""
    from pydicom import dcmread

    from pacs_apps.series import scan

    series = [each for each in scan(folder) if not each.ours and each.modality != "SR"]
    owners = {owner for each in series for owner in each.owners}
    if not series:
        raise Refused(Why.NO_SERIES)
    if len(owners) > 1 or any(study_uid != study.study_uid for _, study_uid in owners):
        raise Refused(Why.OTHER_PATIENT)
    return [dcmread(each.files[0], stop_before_pixels=True) for each in series]
