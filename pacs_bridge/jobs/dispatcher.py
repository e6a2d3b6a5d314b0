"""Reviews the cases that are due, and hands the work that is due to the queues."""

import logging
import math
import time
from collections.abc import Callable
from threading import Event as Signal

from dbos import DBOS
from sqlalchemy import delete, func, select, union_all, update

from pacs_bridge.cases.review import review
from pacs_bridge.jobs.faults import describe, is_passing
from pacs_bridge.jobs.lanes import VERBS, patience
from pacs_bridge.jobs.workflows import Jobs
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import HEARTBEAT, Case, Event, Mark, State, Work
from pacs_bridge.site import Site

log = logging.getLogger(__name__)

LEASE_SECONDS = 60  # Work that is still undone after this long is offered again; DBOS drops it if it is still queued.
BATCH = 20

_tables: tuple[type[Case | Work], ...] = (Case, *VERBS)
_earliest = union_all(*(select(func.min(table.due_at).label("at")) for table in _tables)).subquery()
NEXT_DUE = select(func.min(_earliest.c.at))


def repeat(work: Callable[[], object], seconds: float, stop: Signal) -> None:
    """Outlasts a full disk or a database restart. The log gets the kind of error only: its text may name a patient."""
    while not stop.is_set():
        try:
            work()
        except Exception as error:  # noqa: BLE001
            log.error(
                "%s failed, and will be tried again: %s", getattr(work, "func", work).__name__, type(error).__name__
            )
            stop.wait(1)
        stop.wait(seconds)


class Dispatcher:
    def __init__(self, site: Site, jobs: Jobs) -> None:
        self.site, self.jobs = site, jobs
        with site.records.write() as session:  # A restart ends every lease and every pause between retries.
            for table in _tables:
                session.execute(update(table).where(table.due_at.is_not(None)).values(due_at=time.time()))

    def dispatch(self) -> None:
        with self.site.records.engine.connect() as connection:
            next_due = connection.scalar(NEXT_DUE)
        if next_due is None or next_due > time.time():
            self.jobs.bell.wait(min((next_due or math.inf) - time.time(), self.jobs.look_seconds))
            return
        self._hand_out()
        for _ in range(BATCH):
            # The newest first, and one at a time: a stroke does not wait behind a backlog.
            due = select(Case.id, Case.revision).where(Case.due_at <= time.time()).order_by(Case.due_at.desc())
            with self.site.records.engine.connect() as connection:
                if (case := connection.execute(due.limit(1)).first()) is None:
                    return
            self._review(*case)
            self._hand_out()

    def _review(self, case_id: int, revision: int) -> None:
        try:
            review(self.site, case_id)
        except Exception as error:  # One odd case must not stop the others.
            if is_passing(error):
                raise
            log.error("Review of case %d failed: %s", case_id, type(error).__name__)
            reason = f"The case could not be reviewed: {describe(error)}"
            with self.site.records.write() as session:
                if (case := session.get(Case, case_id)) and case.revision == revision:
                    case.state, case.reason, case.due_at = State.FAILED, reason, None
                    session.add(Event(case_id=case_id, text=reason))

    def _hand_out(self) -> None:
        for table in VERBS:
            now = time.time()
            due = select(table.id).where(table.due_at <= now).order_by(table.urgent.desc(), table.due_at).limit(BATCH)
            with self.site.records.read() as session:
                if not (ids := session.scalars(due).all()):
                    continue
            lease = update(table).where(table.id.in_(ids), table.due_at <= now).values(due_at=now + LEASE_SECONDS)
            with self.site.records.write() as session:
                leased = session.connection().execute(lease.returning(table.uid, table.urgent)).all()
            for uid, urgent in leased:
                self.jobs.enqueue(table, uid, urgent)

    def recover_from_dead_workers(self) -> None:
        """A worker that never comes back, as on a lost machine, leaves its jobs to the others."""
        silent_since = time.time() - patience(self.site.settings)
        with self.site.records.read() as session:
            dead = [name for name, beat in marks(session, HEARTBEAT).items() if beat < silent_since]
        if dead:
            log.warning("Taking over the jobs of %s", ", ".join(dead))
            DBOS.recover_workflows(dead)
            with self.site.records.write() as session:
                session.execute(
                    delete(Mark).where(Mark.kind == HEARTBEAT, Mark.name.in_(dead), Mark.value < silent_since)
                )
