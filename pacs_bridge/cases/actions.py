"""What a person can do about a case, from the command line or the console. Each action is audited."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.cases.plan import shown
from pacs_bridge.intake.images import adopt_particulars
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.pacs.identity import read_header
from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import (
    Audit,
    Carriage,
    Case,
    Event,
    Progress,
    Result,
    Run,
    Transfer,
    Verdict,
)
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId
from pacs_models.errors import InputError


def _case(session: Session, case_id: int) -> Case:
    if (case := session.get(Case, case_id)) is None:
        raise InputError("That case is no longer on record.")
    return case


@contextmanager
def _acting_on(site: Site, case_id: int, actor: str, action: str) -> Iterator[tuple[Session, Case]]:
    with site.records.write() as session:
        case = _case(session, case_id)
        yield session, case
        session.add(Event(case_id=case.id, text=f"{actor} {action}."))
        session.add(Audit(actor=actor, action=action, subject=case.study_uid))
        session.flush()
        touch(session, Case.id == case.id)


def retry(site: Site, case_id: int, actor: str) -> None:
    """Resume a delivery that failed or was capped; where there is none, analyse again, whatever the study's age."""
    with site.records.read() as session:
        facts = load_facts(site, session, _case(session, case_id))
    work: list[Run | Result] = [*facts.runs, *facts.results]
    # A withdrawal that failed comes first, whatever else stops the case.
    only_withdraw = any(each.withdrawal and each.progress == Progress.FAILED for each in work)
    if facts.doubt and not only_withdraw:
        _settle_patient(site, facts)
    if facts.changed_at is None and not only_withdraw and not any(each.outstanding for each in facts.results):
        raise InputError("The case's images have been deleted. Send the study again first.")
    with _acting_on(site, case_id, actor, "retried the case") as (session, case):
        session.execute(delete(Run).where(Run.case_id == case.id, Run.progress == Progress.FAILED))
        undelivered = [each for each in _results_of(session, case) if each.outstanding]
        for result in undelivered:
            result.progress, result.due_at = Progress.PENDING, time.time()
            result.reason, result.failing_since = "", None
        if only_withdraw:
            return
        if case.dismissed or not undelivered:
            done = update(Run).where(Run.case_id == case.id, Run.progress == Progress.DONE)
            session.execute(done.values(fingerprint=""))
        case.dismissed, case.forced = False, True


def _results_of(session: Session, case: Case) -> Sequence[Result]:
    return session.scalars(select(Result).where(Result.case_id == case.id).order_by(Result.id)).all()


def _settle_patient(site: Site, facts: Facts) -> None:
    """Once every image has been sent again under one patient ID, the case becomes that patient's."""
    case_id = facts.case.id
    headers = [read_header(path.read_bytes()) for path in site.archive.image_files(facts.case.study_uid)]
    patients = {StudyIdentity.of(header).patient for header in headers}
    if len(patients) != 1 or facts.moved_to:
        raise InputError(f"{facts.doubt} Send all of them again under the right patient, or dismiss the case.")
    if any(each.carriage == Carriage.OPEN for each in facts.transfers):
        raise InputError("Images are still arriving. Try again in a moment.")
    # The new patient's result would supersede a withdrawal that is still on its way.
    current = {(each.route, each.destination): each for each in facts.results}
    if any(each.outstanding or not each.withdrawal for each in current.values()):
        raise InputError("The other patient's result is yet to be withdrawn. Try again in a moment.")
    with site.records.write() as session:
        case, patient = session.get_one(Case, case_id), patients.pop()
        if case.revision != facts.case.revision:
            raise InputError("The case has just changed. Try again.")
        case.patient_id, case.issuer, case.birth_date, case.patient_name = patient.value, patient.issuer, None, ""
        adopt_particulars(case, headers[0])
        for transfer in session.scalars(select(Transfer).where(Transfer.case_id == case_id)):
            if PatientId(transfer.patient_id, transfer.issuer) != patient:
                session.delete(transfer)
        session.execute(delete(Verdict).where(Verdict.case_id == case_id))


def judge_report(site: Site, case_id: int, actor: str, *, belongs: bool, particulars: str | None = None) -> None:
    """Say whether the report that holds a case is the study's. Later versions with the same particulars follow it."""
    with _acting_on(site, case_id, actor, f"{'linked' if belongs else 'unlinked'} a report") as (session, case):
        strangers = load_facts(site, session, case).joined(training_too=True).strangers
        meant = [each for each in strangers if particulars in (None, each.particulars)]
        if not meant:
            raise InputError("No report is holding this case.")
        if belongs and len(meant) > 1:
            raise InputError("Several different reports name this study. Choose among them in the console.")
        session.add_all(Verdict(case_id=case.id, particulars=each.particulars, belongs=belongs) for each in meant)


def dismiss(site: Site, case_id: int, actor: str) -> None:
    """Nothing more is analysed or sent for the case, except a withdrawal. `retry` undoes it."""
    with _acting_on(site, case_id, actor, "dismissed the case") as (session, case):
        case.dismissed = True
        earlier: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in _results_of(session, case):
            track, reachable = (result.route, result.destination), result.destination in site.settings.peers
            if result.outstanding and not (result.withdrawal and reachable):
                result.finish(Progress.UNSENT, "The case was dismissed.")
                result.content = ""  # so that a retry makes it anew
                if shown(earlier[track]) and reachable:  # It would have corrected that one, which must not stand.
                    result.retract = "A person stopped the version that would have replaced it."
            earlier[track].append(result)
