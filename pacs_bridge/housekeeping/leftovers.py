"""What finished work, a kill or a lost machine leaves behind."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, exists, select

from pacs_bridge.archive import digest
from pacs_bridge.harvest.pace import Busy, turn
from pacs_bridge.harvest.staging import staging_root
from pacs_bridge.housekeeping.cases import TRASH
from pacs_bridge.intake.images import abort_open_transfers
from pacs_bridge.records.tables import Carriage, Case, Fetch, Listing, Result, Transfer
from pacs_bridge.settings.retention import DAY
from pacs_bridge.site import Site

FINISHED_WORK_SECONDS = 7 * DAY  # Polling looks back two days, and must find its fetches.
LONGEST_TRANSFER_SECONDS = DAY / 4


def clear_leftovers(site: Site, now: float) -> None:
    _end_lost_transfers(site, now - LONGEST_TRANSFER_SECONDS)
    _drop_finished_work(site, now - FINISHED_WORK_SECONDS)
    _sweep_files(site, now - max(DAY, 2 * site.settings.jobs.time_limit_seconds))
    if abandoned := list(_older(staging_root(site), "*", now - FINISHED_WORK_SECONDS)):
        with suppress(Busy), turn(site):
            for path in abandoned:
                shutil.rmtree(path, ignore_errors=True)


def _end_lost_transfers(site: Site, before: float) -> None:
    """A listener ends its own at its start. One that never comes back would keep their series arriving for ever."""
    with site.records.read() as session:
        lost = select(Transfer.receiver).where(Transfer.carriage == Carriage.OPEN, Transfer.started_at < before)
        receivers = set(session.scalars(lost))
    for receiver in receivers:
        abort_open_transfers(site, receiver, before)


def _drop_finished_work(site: Site, before: float) -> None:
    with site.records.write() as session:
        session.execute(delete(Fetch).where(Fetch.due_at.is_(None), Fetch.finished_at < before))
        session.execute(
            delete(Listing).where(Listing.at < before, ~exists().where(Case.study_uid == Listing.study_uid))
        )


def _sweep_files(site: Site, stale: float) -> None:
    leftovers = [*site.archive.scratch.glob(f"{TRASH}*"), *_older(site.archive.scratch, "*", stale)]
    leftovers += _older(site.archive.commitments, "*", stale)
    with site.records.engine.connect() as connection:
        results = set(connection.scalars(select(Result.uid)))
        cases = {digest(each) for each in connection.scalars(select(Case.study_uid))}
    for folder in (site.archive.root / "studies").glob("*/*"):
        if folder.name in cases:
            with suppress(FileNotFoundError):
                orphans = [each for each in (folder / "results").iterdir() if each.name not in results]
                leftovers += [each for each in orphans if each.stat().st_mtime < stale]
        # Images and results that the records do not know are for a person to judge: these may be the wrong records.
        elif not (folder / "images").exists() and not (folder / "results").exists():
            leftovers += _older(folder.parent, folder.name, stale)
    for path in leftovers:
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def _older(folder: Path, pattern: str, than: float) -> Iterator[Path]:
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < than:
                yield path
