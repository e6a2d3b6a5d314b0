"""A page of cases, newest first. Each way of finding them has an index, and pages go by ID, not by offset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

from sqlalchemy import ColumnElement, Select, exists, false, or_, select
from sqlalchemy.orm import Session

from pacs_bridge.records.tables import Case, Run, State, name_key

PAGE = 50
UNANALYSED = (State.HELD, State.FAILED, State.RECEIVING, State.WAITING)  # These may have no run to show their route.
PLENTIFUL = (State.DONE, State.SKIPPED)


@dataclass(frozen=True)
class Wanted:
    text: str = ""  # a whole patient ID, accession number or study UID, or the start of a name
    states: tuple[State, ...] = ()
    route: str = ""
    since: date | None = None  # days of arrival, inclusive
    until: date | None = None
    before: int | None = None  # the last case of the page before


def worklist(session: Session, wanted: Wanted) -> tuple[Sequence[Case], bool]:
    """The page, and whether there are older cases."""
    found = {each for query in _queries(session, wanted) for each in session.scalars(query.limit(PAGE + 1))}
    page = select(Case).where(Case.id.in_(sorted(found)[-PAGE:])).order_by(Case.id.desc())
    return session.scalars(page).all(), len(found) > PAGE


def _queries(session: Session, wanted: Wanted) -> Iterator[Select[int]]:
    """One query for each index. Adding "" or 0 to a column keeps the planner from that column's own index."""
    lowest, beyond = _id_range(session, wanted)
    of_route = exists().where(Run.route == wanted.route, Run.case_id == Case.id)
    on_route = [or_(of_route, Case.reason.contains(f"{wanted.route}: ", autoescape=True))] if wanted.route else []
    in_states = [(Case.state + "").in_(wanted.states)] if wanted.states else []
    newest = select(Case.id).where(Case.id >= lowest, Case.id < beyond).order_by(Case.id.desc())
    if wanted.text:
        number = Case.id + 0
        sought = select(Case.id).where(number >= lowest, number < beyond, *in_states, *on_route)
        yield from (sought.where(match).order_by(number.desc()) for match in _matches(wanted.text))
    elif not wanted.route:
        yield from (newest.where(Case.state == state) for state in wanted.states) if wanted.states else [newest]
    else:
        few = [state for state in wanted.states or UNANALYSED if state not in PLENTIFUL]
        yield from (newest.where(Case.state == state, *on_route) for state in few)
        if not wanted.states or len(few) < len(wanted.states):
            runs = select(Run.case_id).where(Run.route == wanted.route, Run.case_id >= lowest, Run.case_id < beyond)
            yield runs.join(Case).where(*in_states).distinct().order_by(Run.case_id.desc())


def _matches(text: str) -> list[ColumnElement[bool]]:
    spellings, name = {text, text.upper()}, name_key(text)
    by_name = Case.name_key.between(name, f"{name}\U0010ffff") if name else false()
    return [by_name, *(column.in_(spellings) for column in (Case.patient_id, Case.accession, Case.study_uid))]


def _id_range(session: Session, wanted: Wanted) -> tuple[int, int]:
    """Cases are numbered as they arrive, so a span of days is a span of IDs."""
    end = 2**31 - 1

    def first_after(day: date, moment: time) -> int:
        later = select(Case.id).where(Case.created_at >= datetime.combine(day, moment).timestamp())
        return session.scalar(later.order_by(Case.created_at).limit(1)) or end

    lowest = first_after(wanted.since, time.min) if wanted.since else 0
    return lowest, min(wanted.before or end, first_after(wanted.until, time.max) if wanted.until else end)
