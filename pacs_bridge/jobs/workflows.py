"""The DBOS workflows, and the queues that they run on.

The records say what is to be done, and each job looks there first. So a job may be queued twice, or the queues
lost altogether, and nothing is done twice or left undone.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Timer

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, error

from pacs_bridge.bell import DISPATCH, Bell
from pacs_bridge.jobs.analysis import analyse
from pacs_bridge.jobs.delivery import deliver
from pacs_bridge.jobs.lanes import ROUTINE, STAT, VERBS
from pacs_bridge.jobs.supervisor import lanes_for
from pacs_bridge.pull.fetching import fetch
from pacs_bridge.records.database import open_engine
from pacs_bridge.records.tables import Run, Work
from pacs_bridge.settings.retention import DAY
from pacs_bridge.site import Site

# Fixed, because DBOS leaves the jobs of another version to a worker of that version.
APPLICATION_VERSION = "1"
SLOT_FREE_SECONDS = 0.05  # after a job returns; DBOS itself would take the next only at its next look


@dataclass(frozen=True)
class Line:
    """A queue, and the lane (a worker process) that serves it."""

    lane: str
    slots: int
    job: Callable[[Site, str], None]


LINES = {
    "analyse-stat": Line(STAT, 1, analyse),
    "analyse-routine": Line(ROUTINE, 1, analyse),
    "deliver-stat": Line(DISPATCH, 2, deliver),
    "deliver-routine": Line(DISPATCH, 4, deliver),
    "fetch-stat": Line(DISPATCH, 2, fetch),
    "fetch-routine": Line(DISPATCH, 2, fetch),
}
# A lane whose routes have lost their models has no worker, and may still have results to withdraw.
LEFT_OVER = "analyse-left-over"
LINES[LEFT_OVER] = Line(DISPATCH, 1, analyse)


class Jobs:
    """This process's part in the queues. One to a process."""

    def __init__(self, site: Site, lane: str, executor_id: str) -> None:
        self.lane, self._data_dir = lane, site.settings.data_dir
        self._unserved = {STAT, ROUTINE} - set(lanes_for(site.settings))
        self._running: set[str | None] = set()
        self._suspects: set[str] = set()
        self.bell = Bell(self._data_dir, lane).hang()
        self.look_seconds = 1 if site.records.is_sqlite else 0.2  # A bell does not reach another machine.

        @DBOS.step(name="perform")
        def perform(queue: str, uid: str) -> None:
            LINES[queue].job(site, uid)

        @DBOS.workflow(name="job")
        def job(queue: str, uid: str) -> None:
            self._running.add(DBOS.workflow_id)
            try:
                perform(queue, uid)
            finally:
                self._running.discard(DBOS.workflow_id)
            Timer(SLOT_FREE_SECONDS, DBOS.wake_queue, [queue]).start()

        self._job = job
        url = site.database_url or f"sqlite:///{site.settings.data_dir / 'jobs.sqlite'}"
        DBOS(
            config={
                "name": "pacs-bridge",
                "application_version": APPLICATION_VERSION,
                "executor_id": executor_id,
                "system_database_url": url,
                "system_database_engine": open_engine(url, durable=False),
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        own = [name for name, line in LINES.items() if line.lane == lane]
        DBOS.listen_queues([name for name in own if name != LEFT_OVER or self._unserved])
        with site.records.exclusive():  # DBOS migrates its tables at launch.
            DBOS.launch()
            self._queues = {
                name: DBOS.register_queue(
                    name,
                    worker_concurrency=line.slots,
                    polling_interval_sec=self.look_seconds * (4 if line.lane == DISPATCH else 1),
                )
                for name, line in LINES.items()
            }

    def enqueue(self, kind: type[Work], uid: str, urgent: bool) -> None:
        name = f"{VERBS[kind]}-{STAT if urgent else ROUTINE}"
        name = LEFT_OVER if LINES[name].lane in self._unserved else name
        with suppress(error.DBOSQueueDeduplicatedError), SetEnqueueOptions(deduplication_id=uid):
            self._queues[name].enqueue(self._job, name, uid)
        if LINES[name].lane == self.lane:
            DBOS.wake_queue(name)
        else:
            Bell(self._data_dir, LINES[name].lane).ring()

    def cancel_stranded(self) -> None:
        """A job whose end DBOS could not write down, as on a full disk, would keep its work from being queued again."""
        pending = DBOS.list_workflows(
            status="PENDING", executor_id=DBOS.executor_id, load_input=False, load_output=False
        )
        idle = {each.workflow_id for each in pending if each.workflow_id not in self._running}
        if stranded := idle & self._suspects:  # Seen twice, so not one that is just starting or ending.
            DBOS.cancel_workflows(list(stranded))
        self._suspects = idle

    def answer_the_bell(self) -> None:
        """For the lanes that the dispatcher feeds."""
        if self.bell.wait(3600):
            DBOS.wake_queue(f"{VERBS[Run]}-{self.lane}")


def drop_finished_workflows(now: float | None = None) -> None:
    """The records hold all that matters of a finished job."""
    before = datetime.fromtimestamp((now or time.time()) - DAY, UTC).isoformat()
    while finished := DBOS.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED"], end_time=before, limit=200, load_input=False, load_output=False
    ):
        DBOS.delete_workflows([each.workflow_id for each in finished])
