"""What a person can do, from the command line or the console. Each action is audited."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session, aliased

from pacs_bridge.cases.facts import PAUSED, load_facts
from pacs_bridge.intake.images import adopt_particulars, read_header
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import Audit, Case, Event, Mark, Progress, Result, Run, State, Transfer, Verdict
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId
from pacs_models.errors import InputError


@contextmanager
def _acting_on(site: Site, case_id: int, actor: str, action: str) -> Iterator[tuple[Session, Case]]:
    with site.records.write() as session:
        if (case := session.get(Case, case_id)) is None:
            raise InputError("That case is no longer on record.")
        yield session, case
        session.add(Event(case_id=case.id, text=f"{actor} {action}."))
        session.add(Audit(actor=actor, action=action, subject=case.study_uid))
        session.flush()
        touch(session, Case.id == case.id)


def retry(site: Site, case_id: int, actor: str) -> None:
    """Resume a delivery that failed or was capped; where there is none, analyse again, whatever the study's age."""
    _settle_patient(site, case_id)
    with _acting_on(site, case_id, actor, "retried the case") as (session, case):
        case.dismissed, case.forced = False, True
        session.execute(delete(Run).where(Run.case_id == case.id, Run.progress == Progress.FAILED))
        undelivered = select(Result).where(
            Result.case_id == case.id, Result.progress.not_in([Progress.DONE, Progress.UNSENT])
        )
        results = session.scalars(undelivered).all()
        for result in results:
            result.progress, result.reason, result.failing_since, result.due_at = (
                Progress.PENDING,
                "",
                None,
                time.time(),
            )
        if not results:
            session.execute(
                update(Run).where(Run.case_id == case.id, Run.progress == Progress.DONE).values(fingerprint="")
            )


def _settle_patient(site: Site, case_id: int) -> None:
    """Once every image has been sent again under one patient ID, the case becomes that patient's."""
    with site.records.read() as session:
        case = session.get(Case, case_id)
        if case is None or not (facts := load_facts(site, session, case)).doubt:
            return
    headers = [read_header(path.read_bytes()) for path in site.archive.image_files(case.study_uid)]
    patients = {StudyIdentity.of(header).patient for header in headers}
    if len(patients) != 1 or facts.moved_to:
        raise InputError(f"{facts.doubt} Send all of them again under the right patient, or dismiss the case.")
    current = {(each.route, each.destination): each for each in facts.results}
    if not all(each.withdrawal for each in current.values()):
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
        for result in session.scalars(select(Result).where(Result.case_id == case.id, ~Result.withdrawal)):
            if result.progress not in (Progress.DONE, Progress.UNSENT):
                result.finish(Progress.UNSENT, "The case was dismissed.")


def set_paused(site: Site, route: str, actor: str, *, paused: bool) -> None:
    """A paused route takes studies in, but analyses and sends nothing except withdrawals."""
    if route not in site.settings.route:
        raise InputError(f"There is no route named '{route}'. The routes are: {', '.join(site.settings.route)}.")
    with site.records.write() as session:
        session.execute(delete(Mark).where(Mark.kind == PAUSED, Mark.name == route))
        if paused:
            session.add(Mark(kind=PAUSED, name=route, value=time.time()))
        else:
            touch(
                session,
                Case.state == State.WAITING,
                Case.reason.contains(f"{route}: The route is paused", autoescape=True),
            )
        session.add(Audit(actor=actor, action="paused the route" if paused else "resumed the route", subject=route))


def results_of_model(session: Session, model: str) -> list[Result]:
    """The current results in which a model, given by name or by version, gave an answer."""
    newer = aliased(Result)
    superseded = exists().where(
        newer.case_id == Result.case_id,
        newer.route == Result.route,
        newer.destination == Result.destination,
        newer.version > Result.version,
    )
    current = select(Result).where(~superseded, ~Result.withdrawal, Result.retract == "")
    return [
        result
        for result in session.scalars(current.execution_options(yield_per=1000))
        if any(
            model in (each["model"], each["model_version"]) and not each["abstention"]
            for each in result.outcome["findings"]
        )
    ]


def withdraw_model(site: Site, model: str, actor: str) -> int:
    """Supersede each current result of a model with one that retracts it. Gives their number."""
    with site.records.read() as session:
        results = results_of_model(session, model)
    for result in results:
        with _acting_on(site, result.case_id, actor, f"withdrew the result of model {model}") as (session, _):
            session.get_one(Result, result.id).retract = "The site has withdrawn the results of the model that made it."
    return len(results)
