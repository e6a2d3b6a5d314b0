"""The site's vital signs. Each is read by an index, so none grows slower with the cases that are at rest."""

import shutil
import time
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import func, select

from pacs_bridge.bell import DISPATCH
from pacs_bridge.jobs.lanes import ROUTINE, STAT, VERBS, patience
from pacs_bridge.jobs.supervisor import lanes_for
from pacs_bridge.monitoring.recent import Recent, recent
from pacs_bridge.records.database import marks
from pacs_bridge.records.tables import HEARTBEAT, PAUSED, Case, Event, Fetch, Message, Progress, Result, State, Transfer
from pacs_bridge.site import Site


@dataclass(frozen=True)
class Queue:
    depth: int
    oldest_seconds: float


@dataclass(frozen=True)
class Health:
    at: float
    beats: dict[str, float]  # the last heartbeat, by worker
    workers: dict[str, int]  # how many are alive, for each lane that the routes need
    queues: dict[str, Queue]
    failures: dict[str, int]
    held_since: float | None  # of the oldest hold
    undelivered: dict[str, list[float]]  # by destination: since when each delivery has failed; 0 once given up
    last_arrival: dict[str, float]  # by feed, for those that have ever sent
    paused: frozenset[str]
    routes: dict[str, Recent]
    disk_free: int
    disk_total: int

    @property
    def lanes_down(self) -> list[str]:
        return [lane for lane, count in self.workers.items() if not count]


def health(site: Site) -> Health:
    now, disk, count = time.time(), shutil.disk_usage(site.settings.data_dir), select(func.count())
    with site.records.read() as session:
        beats = marks(session, HEARTBEAT)
        alive = Counter(name.rsplit("-", 2)[1] for name, beat in beats.items() if now - beat < patience(site.settings))
        queues = {}
        for table, verb in VERBS.items():
            depth, oldest = session.execute(count.add_columns(func.min(table.created_at)).where(table.due_at > 0)).one()
            queues[verb] = Queue(depth, now - oldest if oldest else 0)
        undelivered: dict[str, list[float]] = {}
        troubled = select(Result.destination, Result.progress, Result.failing_since)
        for peer, progress, since in session.execute(
            troubled.where(Result.progress.in_([Progress.PENDING, Progress.FAILED]))
        ):
            if since or progress == Progress.FAILED:
                undelivered.setdefault(peer, []).append(since if since and progress == Progress.PENDING else 0)
        failures = {
            "held_cases": session.scalar(count.where(Case.state == State.HELD)),
            "failed_cases": session.scalar(count.where(Case.state == State.FAILED)),
            "failing_deliveries": sum(map(len, undelivered.values())),
            "failed_fetches": session.scalar(count.where(Fetch.progress == Progress.FAILED)),
            "refused_messages": session.scalar(count.where(Message.error > "")),
        }
        # A hold is as old as the last line of its timeline: a resend, which changes nothing, adds none.
        last_event = select(func.max(Event.at)).where(Event.case_id == Case.id).scalar_subquery()
        holds = (
            select(func.coalesce(last_event, Case.created_at).label("at")).where(Case.state == State.HELD).subquery()
        )
        arrivals = {
            "dicom": session.scalar(select(Transfer.last_image_at).order_by(Transfer.id.desc()).limit(1)),
            "hl7": session.scalar(select(func.max(Message.received_at))),
        }
        return Health(
            at=now,
            beats=beats,
            workers={lane: alive[lane] for lane in lanes_for(site.settings) if lane in (DISPATCH, STAT, ROUTINE)},
            queues=queues,
            failures={kind: number or 0 for kind, number in failures.items()},
            held_since=session.scalar(select(func.min(holds.c.at))),
            undelivered=undelivered,
            last_arrival={feed: at for feed, at in arrivals.items() if at},
            paused=frozenset(marks(session, PAUSED)),
            routes={route: recent(session, route) for route in site.settings.route},
            disk_free=disk.free,
            disk_total=disk.total,
        )
