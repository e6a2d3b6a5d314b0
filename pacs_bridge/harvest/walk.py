"""Goes through the PACS from the newest study backwards, and fetches those that should become pairs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from time import time

from sqlalchemy import select

from pacs_apps.series import could_have_role
from pacs_bridge.harvest.judging import REMEMBERED, Judge, Judgement
from pacs_bridge.harvest.ledger import Fate, Why, changing, identity_of, set_aside, why_of
from pacs_bridge.harvest.pace import Pace
from pacs_bridge.harvest.report_srs import index_srs
from pacs_bridge.harvest.staging import Staging, comes_by_listener
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.pacs.interface import ListedSeries, ListedStudy, PeerUnavailable, StudyQuery
from pacs_bridge.pull.wanted import HEAD
from pacs_bridge.records.documents import aliases_of
from pacs_bridge.records.tables import Case, Harvested
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId

DAYS_PER_QUERY = 31
MOST_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True)
class Seen:
    """A study is a pair already, is left out, or has the modality that it was fetched for."""

    study: StudyIdentity
    why_not: Why | None = None
    detail: str = ""
    fetched: str = ""
    begun_before: bool = False  # by a process that died


class Walk:
    """With no `pace` it is a dry run, which fetches and writes nothing."""

    def __init__(self, site: Site, settings: HarvestSettings, judge: Judge, pace: Pace | None) -> None:
        self.site, self.settings, self.judge, self.pace = site, settings, judge, pace
        self.pacs = site.pacs(settings.source)
        self.removed = self.failures_in_a_row = 0
        taken = select(Harvested.study_uid, Harvested.series).where(Harvested.fate.in_([Fate.PAIR, Fate.WANTED]))
        with site.records.read() as session:
            self.study_of = {series: uid for uid, all_series in session.execute(taken) for series in all_series}

    def studies(self, tell: Callable[[Seen], None]) -> Iterator[Seen]:
        """Yields those that were fetched, and tells of the rest. Those that failed before come last."""
        with self.site.records.read() as session:
            failed = set(session.scalars(select(Harvested.study_uid).where(Harvested.failures > 0)))
        postponed: list[list[ListedStudy]] = []

        def in_order() -> Iterator[list[ListedStudy]]:
            for rows in self._listed():
                if rows[0].study_uid in failed:
                    postponed.append(rows)
                else:
                    yield rows
            yield from postponed

        for rows in in_order():
            if (seen := self.consider(rows)).fetched:
                yield seen
            else:
                tell(seen)

    def _listed(self) -> Iterator[list[ListedStudy]]:
        """The rows of each study: it has one for each patient ID that the PACS files it under."""
        last = self.settings.last_day
        while last >= self.settings.since:
            first, rows = max(self.settings.since, last - timedelta(DAYS_PER_QUERY - 1)), defaultdict(list)
            self._wait()
            for modality in self.settings.modality:
                for row in self.pacs.studies(StudyQuery(modality=modality, first_day=first, last_day=last)):
                    rows[row.study_uid].append(row)
            yield from sorted(rows.values(), key=lambda each: each[0].study_date or date.min, reverse=True)
            last = first - timedelta(1)

    def consider(self, rows: list[ListedStudy]) -> Seen:
        listed, patient = rows[0], PatientId(rows[0].patient_id, rows[0].issuer)
        with self.site.records.read() as session:
            aliases = aliases_of(session, patient)
            entry = session.get(Harvested, listed.study_uid)
        study = StudyIdentity(
            listed.study_uid, patient, listed.accession, listed.birth_date, listed.study_date, aliases
        )
        if self.judge.exclusions.of({each.value for each in (patient, *aliases)}) is Why.FORGOTTEN and not entry:
            return Seen(study, Why.FORGOTTEN)
        if not all(study.is_patient([PatientId(row.patient_id, row.issuer)]) for row in rows):
            return self._set_aside(study, entry, Fate.LEFT_OUT, Why.OTHER_PATIENT)
        if entry and not (
            study.is_patient([PatientId(entry.patient_id, entry.issuer)]) and entry.accession == study.accession
        ):
            return self._set_aside(study, entry, Fate.LEFT_OUT, Why.REFILED)
        if entry and entry.fate == Fate.REFUSED:
            # It may be tried again one day, when the messages that withdrew or corrected its report are gone.
            if self.pace and not (judgement := self._judged(study, entry)).is_in(entry):
                with changing(self.site, study) as entry:
                    judgement.keep_in(entry)
            return Seen(study, why_of(entry), entry.reason.partition("\n")[2])
        is_pair = bool(entry and entry.fate == Fate.PAIR)
        if not is_pair and listed.description.strip() and not self._selects(listed.description):
            return Seen(study, Why.NOT_SELECTED)
        try:
            if is_pair:
                self._look_for_srs(study, is_pair=True)
                return Seen(study)
            return self._consider_new(study, listed, entry)
        except PeerUnavailable as error:
            self.pacs.echo()  # An outage ends the run.
            self.failures_in_a_row += not (entry and entry.failures)
            if not is_pair:
                with changing(self.site, study) as entry:
                    entry.failures += 1
            if self.failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
                raise
            return Seen(study) if is_pair else Seen(study, Why.NOT_SENT, str(error))

    def _consider_new(self, study: StudyIdentity, listed: ListedStudy, entry: Harvested | None) -> Seen:
        judgement = self._judged(study, entry)
        if judgement.why_not in (Why.NO_REPORT, Why.UNSIGNED) and self._look_for_srs(study, is_pair=False):
            judgement = self._judged(study, entry)
        if why_not := judgement.why_not:
            unchanged = entry and entry.reason == why_not and judgement.is_in(entry)
            if self.pace and why_not is not Why.FORGOTTEN and (entry or why_not in REMEMBERED) and not unchanged:
                with changing(self.site, study) as entry:
                    judgement.write_to(entry)
                Staging(self.site, study.study_uid).discard()
            return Seen(study, why_not)
        ordered = next(filter(None, (each.exam.description for each in judgement.joined.versions)), "")
        if not self._selects(listed.description.strip() or ordered):
            return Seen(study, Why.NOT_SELECTED)
        if self.pace is None:
            return Seen(study, fetched=self.settings.modality[0])
        self.pace.wait()
        with changing(self.site, study) as entry:
            judgement.write_to(entry)
            entry.fate, entry.reason = Fate.WANTED, ""
        return self._fetch(study, entry, judgement.case, self.pace)

    def _fetch(self, study: StudyIdentity, entry: Harvested, case: Case | None, pace: Pace) -> Seen:
        modality, useful = self._useful(study.study_uid)
        if not useful:
            return self._set_aside(study, entry, Fate.REFUSED, Why.NO_SERIES)
        if why_not := self._fault_of_shared_series(study, useful):
            return self._set_aside(study, entry, Fate.REFUSED, why_not)
        with changing(self.site, study) as entry:
            entry.series = [each.series_uid for each in useful]
        self.study_of |= dict.fromkeys(entry.series, study.study_uid)
        staging = Staging(self.site, study.study_uid)
        for series in useful:
            staging.borrow_from_case(series)
        if lacking := [each for each in useful if not staging.has(each)]:
            if self._in_use(study, case):
                staging.discard()
                return Seen(study, Why.IN_USE)
            pace.wait_to_fetch()
        for series in lacking:
            pace.wait()
            staging.fetch(self.pacs, series)
        self.failures_in_a_row = 0
        return Seen(study, fetched=modality, begun_before=entry.attempts > 0)

    def _useful(self, study_uid: str) -> tuple[str, list[ListedSeries]]:
        """The series that could have a role, of the first modality that has any."""
        rules = self.site.settings.role_rules
        listed = [
            e for e in self.pacs.series(study_uid) if could_have_role(e.modality, e.description, e.instances, rules)
        ]
        for modality in self.settings.modality:
            if useful := [each for each in listed if each.modality in ("", modality)]:
                return modality, useful
        return "", []

    def _fault_of_shared_series(self, study: StudyIdentity, useful: list[ListedSeries]) -> Why | None:
        """A PACS mends a wrong patient by moving the series. While two patients have it, neither is trusted."""
        uids, why_not = {each.series_uid for each in useful}, None
        for other_uid in {self.study_of.get(each, study.study_uid) for each in uids} - {study.study_uid}:
            with self.site.records.read() as session:
                other = session.get_one(Harvested, other_uid)
                identity = identity_of(session, other)
            if not study.is_patient([identity.patient]):
                self._set_aside(identity, other, Fate.REFUSED, Why.OTHER_PATIENT)
                if uids & {each.series_uid for each in self.pacs.series(other_uid)}:
                    why_not = Why.OTHER_PATIENT
            elif other.fate in (Fate.PAIR, Fate.WANTED):
                why_not = why_not or Why.DUPLICATE
        return why_not

    def _look_for_srs(self, study: StudyIdentity, *, is_pair: bool) -> bool:
        if not (self.pace and self.settings.reports.pacs_sr):
            return False
        self.pace.wait()
        with self.site.records.read() as session:
            if self._in_use(study, session.scalar(select(Case).where(Case.study_uid == study.study_uid))):
                return False
        index_srs(self.site, self.pacs, study, self.judge.exclusions, is_pair=is_pair)
        return True

    def _in_use(self, study: StudyIdentity, case: Case | None) -> bool:
        """While a study is moved to us, a push of it would go to the harvest and make no case."""
        active = case is not None and time() - case.updated_at < self.settings.settle_days * 86400
        routes = (route for route in self.site.settings.routes if route.modality in self.settings.modality)
        wanted = any(not route.too_old(study.study_date, date.today()) for route in routes)
        return (active or wanted) and comes_by_listener(self.site)

    def _selects(self, description: str) -> bool:
        chosen = self.settings.description
        return bool(re.search(chosen or HEAD, description, re.IGNORECASE)) or not (description or chosen)

    def _judged(self, study: StudyIdentity, entry: Harvested | None) -> Judgement:
        with self.site.records.read() as session:
            return self.judge(session, study, entry)

    def _set_aside(self, study: StudyIdentity, entry: Harvested | None, fate: Fate, why: Why) -> Seen:
        self.removed += bool(entry and entry.fate == Fate.PAIR)
        if entry and self.pace and entry.reason != Why.DELETED:
            with changing(self.site, study) as entry:
                set_aside(entry, fate, why)
                entry.pseudonym, entry.taken_at = "", None  # It may be another patient's now.
        return Seen(study, why)

    def _wait(self) -> None:
        if self.pace:
            self.pace.wait()
