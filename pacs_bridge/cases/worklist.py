"""A page of cases, newest first. Each way of finding them has an index, and pages go by ID, not by offset."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

from sqlalchemy import ColumnElement, Select, false, or_, select
from sqlalchemy.orm import Session

from pacs_bridge.records.tables import Case, Run, State, name_key

PAGE = 50
SIFTED = 20_000  # No index gives a route's cases, so a page looks among this many and may come out short.


@dataclass(frozen=True)
class Wanted:
    text: str = ""  # a whole patient ID, accession number or study UID, or the start of a name
    states: tuple[State, ...] = ()
    route: str = ""
    since: date | None = None  # days of arrival, inclusive
    until: date | None = None
    before: int | None = None  # the last case of the page before


def worklist(session: Session, wanted: Wanted) -> tuple[Sequence[Case], int | None]:
    """The page, and the `before` of the next, if there may be one."""
    # Adding "" or 0 to a column keeps the planner from that column's own index.
    number = Case.id + 0 if wanted.text else Case.id.expression
    queries, floor = _queries(session, wanted, number), 0
    if wanted.route:
        sifted = SIFTED // 10 if wanted.text else SIFTED  # Namesakes lie far apart, and must be sorted.
        floor = max(session.scalar(query.offset(sifted).limit(1)) or 0 for query in queries)
        # A case that was never analysed has no run, but its reason names its route.
        has_run = select(Run.id).where(Run.route == wanted.route, Run.case_id == Case.id).limit(1).scalar_subquery()
        on_route = or_(Case.reason.contains(f"{wanted.route}: ", autoescape=True), has_run.is_not(None))
        queries = [query.where(number > floor, on_route) for query in queries]
    found = sorted({each for query in queries for each in session.scalars(query.limit(PAGE + 1))})
    page = session.scalars(select(Case).where(Case.id.in_(found[-PAGE:])).order_by(Case.id.desc())).all()
    return page, found[-PAGE] if len(found) > PAGE else floor + 1 if floor else None


def _queries(session: Session, wanted: Wanted, number: ColumnElement[int]) -> list[Select[int]]:
    """One query for each index."""
    lowest, beyond = _id_range(session, wanted)
    newest = select(Case.id).where(number >= lowest, number < beyond).order_by(number.desc())
    if wanted.text:
        newest = newest.where((Case.state + "").in_(wanted.states)) if wanted.states else newest
        return [newest.where(match) for match in _matches(wanted.text)]
    return [newest.where(Case.state == state) for state in wanted.states] or [newest]


def _matches(text: str) -> list[ColumnElement[bool]]:
    spellings, name = {text, text.upper()}, name_key(text)
    by_name = (Case.name_key >= name) & (Case.name_key < f"{name}\U0010ffff") if name else false()
    return [by_name, *(column.in_(spellings) for column in (Case.patient_id, Case.accession, Case.study_uid))]


def _id_range(session: Session, wanted: Wanted) -> tuple[int, int]:
    """Cases are numbered as they arrive, so a span of days is a span of IDs."""
    end = 2**31 - 1

    def first_after(day: date, moment: time) -> int:
        later = select(Case.id).where(Case.created_at >= datetime.combine(day, moment).timestamp())
        return session.scalar(later.order_by(Case.created_at).limit(1)) or end

    lowest = first_after(wanted.since, time.min) if wanted.since else 0
    return lowest, min(wanted.before or end, first_after(wanted.until, time.max) if wanted.until else end)
