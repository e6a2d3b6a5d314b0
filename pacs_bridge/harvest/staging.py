"""Where a study's DICOM files wait to be preprocessed. They outlast a kill, so nothing is fetched twice."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from pacs_bridge.archive import file_name, held_in, make_folder
from pacs_bridge.harvest.ledger import Fate
from pacs_bridge.harvest.pace import Busy, turn
from pacs_bridge.pacs.identity import identify
from pacs_bridge.pacs.interface import ListedSeries, Pacs
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.records.tables import Harvested
from pacs_bridge.site import Site

INBOX_SECONDS = 10


def staging_root(site: Site) -> Path:
    return site.archive.root / "harvest-staging"


def inboxes(site: Site) -> list[Path]:
    return list(site.archive.harvest_inbox("").parent.glob("*"))


def close_inboxes(site: Site) -> None:
    """Only for the holder of the harvest's turn. An inbox that a kill left open would swallow a clinical push."""
    for inbox in inboxes(site):
        _close(inbox, staging_root(site) / inbox.name)


def close_stale_inboxes(site: Site) -> None:
    if inboxes(site):
        with suppress(Busy), turn(site):
            close_inboxes(site)


def tidy(site: Site) -> None:
    """After a kill, only the files of studies that are still to be preprocessed are worth keeping."""
    close_inboxes(site)
    with site.records.read() as session:
        wanted = session.scalars(select(Harvested.study_uid).where(Harvested.fate == Fate.WANTED)).all()
    for folder in set(staging_root(site).glob("*")) - {Staging(site, each).folder for each in wanted}:
        shutil.rmtree(folder)
    booted = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    for path in list(staging_root(site).glob("*/*")):
        if path.stat().st_mtime < booted:  # A power cut may have left it short.
            path.unlink()


def comes_by_listener(site: Site) -> bool:
    peer = site.settings.harvest and site.settings.peers[site.settings.harvest.source]
    return isinstance(peer, DimseSettings) and peer.retrieve == "move"


class Staging:
    def __init__(self, site: Site, study_uid: str) -> None:
        self.site, self.study_uid = site, study_uid
        self.inbox = site.archive.harvest_inbox(study_uid)
        self.folder = staging_root(site) / self.inbox.name

    def put(self, part10: bytes) -> None:
        """Not synced, since most files are gone before the disk would see them. `tidy` makes up for that."""
        found, partial = identify(part10), self.folder / "partial"
        partial.write_bytes(part10)
        partial.replace(self.folder / file_name(found.series_uid, found.sop_uid))

    def held(self, series_uid: str) -> set[str]:
        return held_in(self.folder, series_uid) | held_in(self.inbox, series_uid)

    def has(self, series: ListedSeries) -> bool:
        return bool(series.instances and len(self.held(series.series_uid)) >= series.instances)

    def files_of(self, series_uid: str) -> list[Path]:
        return _files(self.folder, series_uid)

    def borrow_from_case(self, series: ListedSeries) -> None:
        """As links, which cost nothing and which retention cannot take away."""
        for path in _files(self.site.archive.images(self.study_uid), series.series_uid):
            make_folder(self.folder)
            with suppress(OSError):  # Then it is here already, or it is fetched.
                (self.folder / path.name).hardlink_to(path)

    def fetch(self, pacs: Pacs, series: ListedSeries) -> None:
        make_folder(self.folder)
        if comes_by_listener(self.site):
            make_folder(self.inbox)
        try:
            pacs.retrieve(series, self, background=True)
        finally:
            _close(self.inbox, self.folder)

    def discard(self, files: Iterable[Path] | None = None) -> None:
        for path in list(self.folder.glob("*")) if files is None else files:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()


def _files(folder: Path, series_uid: str) -> list[Path]:
    held = held_in(folder, series_uid)
    return sorted(path for path in folder.glob("*.dcm") if path.stem.partition("_")[2] in held)


def _close(inbox: Path, folder: Path) -> None:
    while inbox.is_dir():  # The listener may be filing one more.
        make_folder(folder)
        for path in list(inbox.iterdir()):
            shutil.move(path, folder / path.name)
        with suppress(OSError):
            inbox.rmdir()
