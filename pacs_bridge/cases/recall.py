"""What a person can do about a bad model: pause its route, and withdraw its results. Each action is audited."""

import time

from sqlalchemy import delete, func, insert, select, update
from sqlalchemy.orm import Session

from pacs_bridge.records.database import touch
from pacs_bridge.records.tables import PAUSED, Audit, Authorship, Case, Event, Mark, Result, State
from pacs_bridge.site import Site
from pacs_models.errors import InputError

BATCH = 1000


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
            touch(
                session, Case.state.in_([State.HELD, State.FAILED, State.ANALYSING, State.DELIVERING, State.RECEIVING])
            )
            touch(session, Case.due_at > 0)
        session.add(Audit(actor=actor, action="paused the route" if paused else "resumed the route", subject=route))


def results_of_model(session: Session, model: str) -> dict[str, int]:
    """By destination, the number of current results in which a model, given by its version, gave an answer."""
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
