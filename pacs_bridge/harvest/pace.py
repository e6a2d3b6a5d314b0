"""When the harvest may work: one at a time, within its hours and its rate, after clinical work, with disk to spare."""

import fcntl
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from sqlalchemy import exists, or_, select

from pacs_bridge.harvest.ledger import GIVE_WAY, time_of
from pacs_bridge.records.tables import HEARTBEAT, Carriage, Fetch, Mark, Run, Transfer
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.site import Site
from pacs_models.errors import InputError

ADVISORY_LOCK = 1346454356
LOOK_AGAIN_SECONDS = 0.5
RECENT_SECONDS = 600


class Busy(InputError):
    """Another process has the harvest's turn."""


class Stopped(Exception):
    """The run ends here, and a later one goes on. The text says why."""


@contextmanager
def turn(site: Site, patience: float = 0) -> Iterator[None]:
    """Held by one process among all the site's machines, and given up by its death."""
    deadline = time.monotonic() + patience
    with _file_lock(site) if site.records.is_sqlite else _advisory_lock(site) as acquire:
        while not acquire():
            if time.monotonic() >= deadline:
                raise Busy("A harvest is running already.")
            time.sleep(LOOK_AGAIN_SECONDS)
        yield


@contextmanager
def _file_lock(site: Site) -> Iterator[Callable[[], bool]]:
    def acquire() -> bool:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    with (site.settings.data_dir / "harvest.lock").open("w") as file:
        yield acquire


@contextmanager
def _advisory_lock(site: Site) -> Iterator[Callable[[], bool]]:
    with site.records.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            yield lambda: bool(connection.exec_driver_sql(f"SELECT pg_try_advisory_lock({ADVISORY_LOCK})").scalar())
        finally:
            connection.exec_driver_sql("SELECT pg_advisory_unlock_all()")


def disk_is_low(site: Site, *also: Path) -> bool:
    least = site.settings.retention.min_free_gb * 1e9
    return any(shutil.disk_usage(folder).free < least for folder in (site.settings.data_dir, *also))


def clinical_work(site: Site) -> bool:
    """A fetch that only waits for an ordered study to be scanned does not count, nor does work that no worker is at."""
    recently = time.time() - RECENT_SECONDS
    busy = or_(
        exists().where(Run.due_at.is_not(None)),
        exists().where(Fetch.due_at.is_not(None), Fetch.attempts == 0),
        exists().where(Transfer.carriage == Carriage.OPEN, Transfer.started_at > recently),
    )
    served = exists().where(Mark.kind == HEARTBEAT, Mark.value > recently)
    with site.records.read() as session:
        return bool(session.scalar(select(busy & served)))


class Pace:
    """`tell` hears why the harvest is paused, or "" when it goes on."""

    def __init__(self, site: Site, settings: HarvestSettings, tell: Callable[[str], None], *, scheduled: bool) -> None:
        self.site, self.settings, self.tell, self.scheduled = site, settings, tell, scheduled
        self.started, self.next_fetch, self.ended = time.time(), 0.0, Event()

    def wait(self, until: float = 0) -> None:
        while (reason := self._hindrance()) or time.time() < until:
            self.tell(reason)
            self.ended.wait(LOOK_AGAIN_SECONDS if reason else min(LOOK_AGAIN_SECONDS, max(0, until - time.time())))
        self.tell("")

    def wait_to_fetch(self) -> None:
        self.wait(self.next_fetch)
        self.next_fetch = time.time() + 3600 / self.settings.studies_per_hour

    def _hindrance(self) -> str:
        if self.ended.is_set():
            raise Stopped("It was interrupted.")
        if self.scheduled and not self.settings.within_hours(time.time()):
            raise Stopped("Its hours ended.")
        if time_of(self.site, GIVE_WAY) > self.started:
            raise Stopped("It gave way to `forget`.")
        if disk_is_low(self.site, self.settings.dataset):
            raise Stopped(f"Less than {self.site.settings.retention.min_free_gb:g} GB of disk is free.")
        return "Clinical cases go first." if clinical_work(self.site) else ""
