"""What a person can do, from the command line or the console. Each action is audited."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.intake.images import adopt_particulars
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.pacs.identity import read_header
from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import (
    PAUSED,
    Audit,
    Authorship,
    Carriage,
    Case,
    Event,
    Mark,
    Progress,
    Result,
    Run,
    State,
    Transfer,
    Verdict,
)
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId
from pacs_models.errors import InputError

BATCH = 1000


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
        told: dict[tuple[str, str], bool] = {}  # whether the destination may be showing a result
        for result in _results_of(session, case):
            track, reachable = (result.route, result.destination), result.destination in site.settings.peers
            if result.outstanding and not (result.withdrawal and reachable):
                result.finish(Progress.UNSENT, "The case was dismissed.")
                result.content = ""  # so that a retry makes it anew
                if told.get(track) and reachable:  # It would have corrected that one, which must not stand.
                    result.retract = "A person stopped the version that would have replaced it."
            if result.attempts:
                told[track] = not result.withdrawal


def set_paused(site: Site, route: str, actor: str, *, paused: bool) -> None:
    """A paused route takes studies in, but analyses and sends nothing except withdrawals."""
    if route not in site.settings.route:
        raise InputError(f"There is no route named '{route}'. The routes are: {', '.join(site.settings.route)}.")
    with site.records.write() as session:
        session.execute(delete(Mark).where(Mark.kind == PAUSED, Mark.name == route))
        if paused:
            session.add(Mark(kind=PAUSED, name=route, value=time.time()))
        else:
            says_so = Case.reason.contains(f"{route}: The route is paused", autoescape=True)
            touch(session, Case.state == State.WAITING, says_so)
            # Another route's state may hide the pause, and a review that is under way has yet to write of it.
            touch(session, Case.state.in_(list(State)[: list(State).index(State.WAITING)]))
            touch(session, Case.due_at > 0)
        session.add(Audit(actor=actor, action="paused the route" if paused else "resumed the route", subject=route))


def results_of_model(session: Session, model: str) -> dict[str, int]:
    """By destination, the number of current results in which a model, given by name or by version, gave an answer."""
    counts = select(Authorship.destination, func.count()).where(Authorship.model == model)
    return dict(session.execute(counts.group_by(Authorship.destination)).all())


def withdraw_model(site: Site, model: str, actor: str) -> int:
    """Supersede each current result of a model with one that retracts it. Gives their number."""
    action, count = f"withdrew the result of model {model}", 0
    why = "The site has withdrawn the results of the model that made it."
    while True:
        with site.records.write() as session:
            connection = session.connection()
            ids = connection.scalars(select(Authorship.result_id).where(Authorship.model == model).limit(BATCH)).all()
            if not ids:
                return count
            connection.execute(delete(Authorship).where(Authorship.result_id.in_(ids)))
            connection.execute(update(Result).where(Result.id.in_(ids)).values(retract=why))
            cases = connection.execute(select(Case.id, Case.study_uid).join(Result).where(Result.id.in_(ids))).all()
            connection.execute(insert(Event), [{"case_id": each.id, "text": f"{actor} {action}."} for each in cases])
            connection.execute(insert(Audit), [{"actor": actor, "action": action, "subject": uid} for _, uid in cases])
            touch(session, Case.id.in_([each.id for each in cases]))
        count += len(ids)
        time.sleep(0.05)  # SQLite has no queue of writers, and the listeners must get their turn.
