"""A worker process, for one lane. The supervisor starts it with the arguments CONFIG LANE."""

import fcntl
import itertools
import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

from dbos import DBOS

from pacs_bridge import housekeeping
from pacs_bridge.bell import DISPATCH
from pacs_bridge.harvest.staging import INBOX_SECONDS, close_stale_inboxes
from pacs_bridge.jobs.analysis import warm_model
from pacs_bridge.jobs.dispatcher import Dispatcher, repeat
from pacs_bridge.jobs.lanes import ROUTINE, STAT
from pacs_bridge.jobs.workflows import Jobs, drop_finished_workflows
from pacs_bridge.monitoring.webhook import watch
from pacs_bridge.process import start_logging, stop_signal
from pacs_bridge.pull.polling import poll
from pacs_bridge.records.tables import HEARTBEAT, Mark
from pacs_bridge.site import Site

log = logging.getLogger("pacs_bridge.worker")
HARVEST = "harvest"
NICENESS = {DISPATCH: 0, STAT: 0, ROUTINE: 10, HARVEST: 19}
FINISH_SECONDS = 20


def claim_executor_id(site: Site, lane: str) -> str:
    """Unique among living processes, and the same after a restart, so that DBOS gives it back its unfinished jobs."""
    for number in itertools.count():
        name = f"{socket.gethostname()}-{lane}-{number}"
        lock = os.open(site.settings.data_dir / f"{name}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return name
        except BlockingIOError:
            os.close(lock)
    raise AssertionError


def load_lane(site: Site, lane: str) -> None:
    """A model that does not load is left for its cases to fail on, where a person will see why."""
    from pacs_apps.warm_up import warm_up

    cards = []
    for route in site.settings.routes:
        for folder in route.models if route.priority == lane else ():
            try:
                cards.append(warm_model(folder).card)
            except Exception as error:  # noqa: BLE001
                log.error("The model in %s does not load: %s", folder, error)
    warm_up(cards)


def work(config: Path, lane: str) -> None:
    start_logging()
    os.nice(NICENESS[lane])
    stop, site = stop_signal(), Site.open(config)
    executor_id = claim_executor_id(site, lane)

    def in_background(task: Callable[[], object], seconds: float) -> None:
        Thread(target=repeat, args=(task, seconds, stop), daemon=True).start()

    def beat() -> None:
        with site.records.write() as session:
            session.merge(Mark(kind=HEARTBEAT, name=executor_id, value=time.time()))

    if lane == HARVEST:  # It takes no jobs from the queues: its ledger says what is left to do.
        from pacs_bridge.harvest.schedule import LOOK_SECONDS, Schedule

        in_background(Schedule(site).attend, LOOK_SECONDS)
        stop.wait()
        return
    if lane != DISPATCH:
        load_lane(site, lane)
    jobs = Jobs(site, lane, executor_id)
    in_background(beat, site.settings.jobs.heartbeat_seconds)
    in_background(jobs.cancel_stranded, site.settings.jobs.heartbeat_seconds)
    if lane == DISPATCH:
        dispatcher = Dispatcher(site, jobs)
        in_background(dispatcher.dispatch, 0.005)
        in_background(dispatcher.recover_from_dead_workers, site.settings.jobs.heartbeat_seconds)
        in_background(partial(close_stale_inboxes, site), INBOX_SECONDS)
        in_background(partial(housekeeping.keep_house, site), housekeeping.EVERY_SECONDS)
        in_background(drop_finished_workflows, housekeeping.EVERY_SECONDS)
        in_background(partial(watch, site), site.settings.alerts.every_seconds)
        for route in site.settings.routes:
            if route.poll_seconds:
                in_background(partial(poll, site, route), route.poll_seconds)
    else:
        in_background(jobs.answer_the_bell, 0)
    log.info("Worker %s is ready (process %d)", executor_id, os.getpid())
    stop.wait()
    DBOS.destroy(workflow_completion_timeout_sec=FINISH_SECONDS)


if __name__ == "__main__":
    work(Path(sys.argv[1]), sys.argv[2])
    os._exit(0)  # A job that is still running is taken up again at the next start.
