"""The retention of cases and their images."""

import shutil
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from pacs_bridge.cases.facts import Facts, load_facts
from pacs_bridge.cases.plan import tracks_of
from pacs_bridge.harvest.ledger import COVERED, Fate, time_of
from pacs_bridge.harvest.pace import disk_is_low
from pacs_bridge.records.tables import (
    Carriage,
    Case,
    Event,
    Fetch,
    Harvested,
    Listing,
    Progress,
    Result,
    Run,
    State,
    Transfer,
    new_uid,
)
from pacs_bridge.settings.retention import before
from pacs_bridge.site import Site

TRASH = "deleted-"
AT_REST = (
    Case.state.in_([State.DONE, State.SKIPPED, State.DISMISSED, State.WAITING]),
    Case.due_at.is_(None),
    ~exists().where(Run.case_id == Case.id, Run.progress == Progress.PENDING),
    ~exists().where(Result.case_id == Case.id, Result.progress.not_in([Progress.DONE, Progress.UNSENT])),
    ~exists().where(Transfer.case_id == Case.id, Transfer.carriage == Carriage.OPEN),
)


class Keep(Enum):
    """Of a case's images."""

    ALL = auto()
    ONE = auto()  # from which an SR takes its patient and study
    NONE = auto()


def expire_cases(site: Site, now: float) -> tuple[int, int]:
    """Gives how many lost their images, and how many went whole."""
    images, cases = 0, 0
    for case_id in _candidates(site, now):
        with site.records.read() as session:
            case = session.get(Case, case_id)
            facts = load_facts(site, session, case) if case else None
            if not facts or _harvest_needs(site, session, facts):
                continue
        keep = _to_keep(site, facts, now)
        spare = _all_but_one(facts) if keep is Keep.ONE else []
        if keep is not Keep.NONE and not spare:
            continue
        with site.records.write() as session:
            # An arrival makes its folder, and changes the revision, in a transaction of its own.
            unchanged = select(Case).where(Case.id == case_id, Case.revision == facts.case.revision, *AT_REST)
            if (case := session.scalar(unchanged)) is None:
                continue
            if keep is Keep.NONE and case.updated_at < before(now, site.settings.retention.cases_days):
                trash, cases = delete_case(site, session, case), cases + 1
            else:
                session.execute(delete(Listing).where(Listing.study_uid == case.study_uid))
                text = "Its images were deleted" + (", but for one that its report will need." if spare else ".")
                session.add(Event(case_id=case_id, text=text))
                case.instances, images = int(bool(spare)), images + 1
                trash = _to_trash(site, site.archive.cache(case.study_uid), *spare or [facts.folder])
        shutil.rmtree(trash, ignore_errors=True)
    return images, cases


def _candidates(site: Site, now: float) -> list[int]:
    """The records alone rule out the many cases that have nothing left to give up."""
    keep = site.settings.retention

    def past(days: float | None) -> ColumnElement[bool]:
        return Case.updated_at < before(now, days)

    ripe = past(keep.images_days) | ((Case.state == State.SKIPPED) & past(keep.unrouted_days))
    thinned = (Case.state == State.WAITING) & (Case.instances == 1) & ~past(keep.waiting_days)
    due = select(Case.id).where(past(keep.cases_days) | (ripe & (Case.instances > 0)), ~thinned, *AT_REST)
    with site.records.read() as session:
        return list(session.scalars(due.order_by(Case.updated_at)))


def _to_keep(site: Site, facts: Facts, now: float) -> Keep:
    keep, case, tracks = site.settings.retention, facts.case, tracks_of(site.settings, site.cards, facts)
    if facts.changed_at is None:
        return Keep.NONE
    if case.updated_at >= before(now, keep.images_days if tracks else keep.unrouted_days):
        return Keep.ALL
    waits = case.state == State.WAITING or (case.state == State.DONE and any(each.awaits_report for each in tracks))
    if not tracks or not waits or case.updated_at < before(now, keep.waiting_days):
        return Keep.NONE
    if not any(each.needed_roles for each in tracks):
        return Keep.ONE
    # A full disk would turn today's studies away. The PACS has this one, and a late report will ask for it.
    return Keep.NONE if disk_is_low(site) else Keep.ALL


def _all_but_one(facts: Facts) -> list[Path]:
    frames = (frame for series in facts.series for frame in series.frames if not frame.truncated)
    usable = {frame.path for frame in frames if frame.acquisition.patient_id == facts.filing_id}
    kept = min(usable, key=lambda path: path.stat().st_size, default=None)
    return [path for path in facts.folder.iterdir() if path != kept] if kept else []


def _harvest_needs(site: Site, session: Session, facts: Facts) -> bool:
    """Until a harvest has seen the case as it is now. The PACS has the images too, so a low disk overrules that."""
    settings, case = site.settings.harvest, facts.case
    if case.updated_at < time_of(site, COVERED):
        return False
    if (entry := session.get(Harvested, case.study_uid)) and entry.fate in (Fate.PAIR, Fate.REFUSED):
        return entry.fate == Fate.PAIR and bool(facts.doubt or case.dismissed)
    return (
        settings is not None
        and any(each.modality in settings.modality for each in facts.transfers)
        and case.study_date is not None
        and settings.since <= case.study_date <= (settings.until or case.study_date)
        and not disk_is_low(site)
    )


def delete_case(site: Site, session: Session, case: Case) -> Path:
    """Gives the folder that its files were moved to, for the caller to remove outside the transaction."""
    session.execute(delete(Listing).where(Listing.study_uid == case.study_uid))
    session.execute(delete(Fetch).where(Fetch.key == case.study_uid))
    session.delete(case)
    session.flush()
    return _to_trash(site, site.archive.case(case.study_uid))


def _to_trash(site: Site, *paths: Path) -> Path:
    """A rename, so that a kill leaves a folder whole or gone."""
    trash = site.archive.scratch / f"{TRASH}{new_uid()}"
    trash.mkdir()
    for path in paths:
        with suppress(FileNotFoundError):
            path.rename(trash / path.name)
    return trash
