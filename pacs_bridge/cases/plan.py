"""What a case needs next. `Track.next_step` is the life of a case, from top to bottom; it changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from pacs_apps.request import Outcome, Request, SourceReport
from pacs_apps.series import choose
from pacs_bridge.archive import digest
from pacs_bridge.cases.facts import Facts, Joined
from pacs_bridge.cases.readiness import Readiness, readiness
from pacs_bridge.records.tables import Carriage, Progress, Result, Run, State
from pacs_bridge.report_versions import Standing
from pacs_bridge.settings import SHADOW, Settings
from pacs_bridge.settings.routes import Route
from pacs_models.card import ModelCard
from pacs_models.roles import Role

ASK_AGAIN_SECONDS, KEEP_ASKING_SECONDS = 15, 3600


@dataclass(frozen=True)
class Rest:
    state: State
    reason: str
    until: float | None = None  # None: until something arrives, or a person acts
    fetch_every: float | None = None  # ask the route's source for what is missing, this often
    meanwhile: "Analyse | None" = None  # worth starting now, to be kept only if it is still wanted when the wait ends


@dataclass(frozen=True)
class Analyse:
    request: Request
    fingerprint: str


def analysis_in(step: Rest | Analyse) -> Analyse | None:
    return step if isinstance(step, Analyse) else step.meanwhile


@dataclass(frozen=True)
class Track:
    """A case on one route towards one destination. It has one current result at most."""

    settings: Settings
    facts: Facts
    route: Route
    cards: tuple[ModelCard, ...]
    destination: str
    retired: bool = False  # the settings no longer have it, so its result can only be withdrawn

    def next_step(self, now: float) -> Rest | Analyse:
        step, current = self._way_forward(now), self.current
        if current is None or current.withdrawal:
            return step
        if current.retract:  # The input is the same, so keep its fingerprint: only a retry analyses it again.
            return self._withdraw(current.retract, self.last_run.fingerprint if self.last_run else "")
        if self.facts.doubt:
            return self._withdraw("The images may not be this patient's.")
        outdated = self.facts.outdates(current, training_too=self.settings.is_test(self.destination))
        if outdated and isinstance(step, Rest) and step.state != State.RECEIVING:
            return self._withdraw(self.joined.report.withdrawal or "The report that it rested on no longer holds.")
        return step

    def _way_forward(self, now: float) -> Rest | Analyse:
        facts, route, last = self.facts, self.route, self.last_run
        if held := hold(facts, self.joined):
            return held
        if self.retired and self.current:
            return result_state(self.current)
        if route.name in facts.paused:
            return Rest(State.WAITING, "The route is paused.")
        if not self.cards and not route.concepts:
            return Rest(State.SKIPPED, "The route has no model.")
        if self._is_old:
            return Rest(State.SKIPPED, f"The study was over {route.max_age_days} days old when it came.")
        if not self.report.text and not self.needed_roles:
            return result_state(self.current) if self.current else Rest(State.WAITING, self._why_no_report)
        if facts.changed_at is None:
            if self.report.text and not (last and last.fingerprint.endswith(self.report.digest)):
                return Rest(State.FAILED, "A report came after the images were deleted. Send the study again.")
            return self._settled() if last else Rest(State.SKIPPED, "Its images have been deleted.")
        images = self._readiness()
        fingerprint = digest(images.fingerprint, facts.filing_id) + self.report.digest
        if last and last.fingerprint == fingerprint and not self._may_have_been_mended(last):
            # A PACS that does not push tells nobody when a late series comes.
            keep_asking = images.lacking and now < facts.changed_at + KEEP_ASKING_SECONDS
            return replace(self._settled(), fetch_every=2 * ASK_AGAIN_SECONDS if keep_asking else None)
        analyse = Analyse(self._request(images), fingerprint)
        if waiting := self._wait_for(images, facts.changed_at, now):
            return replace(waiting, meanwhile=analyse) if route.urgent and not images.lacking else waiting
        return analyse

    @property
    def urgent(self) -> bool:
        """The retractions of a bad model come in thousands, and must not queue ahead of a stroke."""
        return self.route.urgent and not (self.current and self.current.retract)

    @property
    def awaits_report(self) -> bool:
        """Though the findings of its images may have gone."""
        adds = self.route.concepts or any(card.source == "report" for card in self.cards)
        return adds and not self.retired and not self.joined.report.signed

    @cached_property
    def joined(self) -> Joined:
        return self.facts.joined(training_too=self.settings.is_test(self.destination))

    @cached_property
    def report(self) -> Standing:
        report = self.joined.report
        return report if self._reads_reports and (report.signed or self.route.preliminary_reports) else Standing()

    @property
    def _reads_reports(self) -> bool:
        """An image model reads the report too, where only that can say whether its task applies."""
        return self.route.concepts or any(
            card.source == "report"
            or card.makes == "mask"
            or any(head.task.population == "untreated_mass" for head in card.heads)
            for card in self.cards
        )

    @property
    def _why_no_report(self) -> str:
        return f"{self.joined.report.withdrawal} Waiting for a final report.".strip()

    @cached_property
    def needed_roles(self) -> set[Role]:
        return {role for card in self.cards for role in card.roles}

    @cached_property
    def runs(self) -> list[Run]:
        return [each for each in self.facts.runs if self.owns(each)]

    @cached_property
    def results(self) -> list[Result]:
        return [each for each in self.facts.results if self.owns(each)]

    @property
    def current(self) -> Result | None:
        return self.results[-1] if self.results else None

    @property
    def shown(self) -> Result | None:
        return shown(self.results)

    @property
    def next_version(self) -> int:
        return self.current.version + 1 if self.current else 1

    @property
    def last_run(self) -> Run | None:
        return next((each for each in reversed(self.runs) if each.progress != Progress.PENDING), None)

    @property
    def is_running(self) -> bool:
        return any(each.progress == Progress.PENDING for each in self.runs)

    def owns(self, work: Run | Result) -> bool:
        return (work.route, work.destination) == (self.route.name, self.destination)

    @property
    def _is_old(self) -> bool:
        case = self.facts.case
        exempt = case.forced or self.runs or self.settings.is_test(self.destination)
        return not exempt and self.route.too_old(case.study_date, date.fromtimestamp(case.created_at))

    def _may_have_been_mended(self, run: Run) -> bool:
        return run.progress == Progress.FAILED and (self.facts.changed_at or 0) > run.created_at

    def _readiness(self) -> Readiness:
        facts = self.facts
        if not self.needed_roles:  # Any one object will do, to say whose result it is.
            return Readiness() if any(facts.folder.iterdir()) else Readiness(lacking=("no image has come",))
        choices = choose(facts.series, self.settings.role_rules, facts.order)
        counts = facts.counts if self.route.source else None
        return readiness(self.needed_roles, choices, facts.transfers, counts, self.settings.dicom.quiet_seconds)

    def _wait_for(self, images: Readiness, changed_at: float, now: float) -> Rest | None:
        deadline = changed_at + self.route.deadline
        if images.lacking and now < deadline:
            arriving = any(each.carriage == Carriage.OPEN for each in self.facts.transfers)
            if arriving:
                return Rest(State.RECEIVING, "Images are arriving.", deadline)
            return Rest(State.WAITING, f"Waiting for images: {'; '.join(images.lacking)}.", deadline, ASK_AGAIN_SECONDS)
        if now < images.settling_until:
            return Rest(
                State.RECEIVING, "Images are arriving.", images.settling_until, self.settings.dicom.quiet_seconds
            )
        return None

    def _request(self, images: Readiness) -> Request:
        report = self.report
        source = SourceReport(
            text=report.text,
            accession=self.facts.case.accession,
            status=report.status or "",
            reported_at=report.reported_at,
        )
        return Request(
            route=self.route.name,
            report=source if report.text else None,
            order=self.facts.order,
            patient_id=self.facts.filing_id,
            role_rules=self.settings.role_rules,
            unfinished=images.unfinished,
            concepts=self.route.concepts,
            note=self.joined.report.withdrawal if self.current else "",
        )

    def _withdraw(self, why: str, fingerprint: str = "") -> Rest | Analyse:
        if failed := next((each for each in self.runs if each.withdrawal and each.progress == Progress.FAILED), None):
            return Rest(State.FAILED, f"The result could not be withdrawn. {failed.reason}")
        return Analyse(Request(route=self.route.name, withdraw=True, note=why), fingerprint)

    def _settled(self) -> Rest:
        """Nothing new to analyse: say how the last run and its result fared."""
        last, current = self.last_run, self.current
        if last and last.progress == Progress.FAILED:
            return Rest(State.FAILED, last.reason)
        if current:
            return result_state(current)
        findings = Outcome.model_validate(last.outcome).findings if last and last.outcome else ()
        reasons = " ".join(dict.fromkeys(f"{each.reason.rstrip('.')}." for each in findings))
        if not self.report.text and self._reads_reports:
            return Rest(State.WAITING, self._why_no_report)
        return Rest(State.SKIPPED, f"No task applies: {reasons}" if reasons else "There is nothing to report.")


def shown(results: Sequence[Result]) -> Result | None:
    """Of a track's results, the likeliest that the destination shows as holding. A failed attempt may have arrived."""
    found = None
    for result in results:
        if result.progress == Progress.DONE:
            found = None
        if result.attempts and not result.withdrawal and (found is None or result.sending_since):
            found = result
    return found


def result_state(result: Result) -> Rest:
    what = f"{'Withdrawal' if result.withdrawal else 'Result'} (version {result.version})"
    match result.progress:
        case Progress.PENDING:
            return Rest(State.DELIVERING, f"{what} is on its way to {result.destination}. {result.reason}".strip())
        case Progress.FAILED:
            return Rest(State.FAILED, f"{what} did not reach {result.destination}. {result.reason}")
        case Progress.CAPPED:
            return Rest(State.HELD, f"{what} is held back by the route's hourly cap. Retry to send it.")
        case Progress.UNSENT:
            return Rest(State.DONE, f"{what} was not sent. {result.reason}")
    return Rest(State.DONE, f"{what} reached {result.destination}.")


def hold(facts: Facts, joined: Joined) -> Rest | None:
    if facts.case.dismissed:
        return Rest(State.DISMISSED, "A person dismissed it.")
    if facts.doubt:
        return Rest(State.HELD, f"{facts.doubt} Mend the study in the PACS, send it again and retry; or dismiss it.")
    if joined.strangers:
        reason = joined.strangers[0].reason
        return Rest(State.HELD, f"A report names this study, but {reason}. Link the report, or unlink it.")
    return None


def fits(route: Route, facts: Facts) -> bool:
    carried = [
        each
        for each in facts.transfers
        if each.modality == route.modality and (each.pulled or route.accepts_sender(each.calling_ae, each.called_ae))
    ]
    ordered = (filed.item.exam.description for filed in facts.documents)
    return bool(carried) and route.describes(
        [facts.case.description, *ordered, *(each.description for each in carried)]
    )


def tracks_of(settings: Settings, cards: dict[str, tuple[ModelCard, ...]], facts: Facts) -> list[Track]:
    """Stroke first. A result keeps its track whatever becomes of its route, so that it can be withdrawn."""
    sent = dict.fromkeys((each.route, each.destination) for each in facts.results)
    tracks = [
        Track(settings, facts, route, cards[route.name], destination)
        for route in sorted(settings.routes, key=lambda each: not each.urgent)
        for destination in route.destinations or [SHADOW]
        if (route.name, destination) in sent or fits(route, facts)
    ]
    for name, destination in sent:
        if not settings.sends(name, destination):
            route = settings.route.get(name) or Route.model_construct(name=name, modality=facts.transfers[0].modality)
            tracks.append(Track(settings, facts, route, (), destination, retired=True))
    return tracks
