"""The harvest's lane. The records say which firing was served last, so each has one run, on whichever machine."""

import logging
import time
from datetime import UTC, datetime

from pacs_bridge.harvest.ledger import SERVED, set_time, time_of
from pacs_bridge.harvest.pace import Busy, turn
from pacs_bridge.harvest.run import Harvest, safe_words, settings_of
from pacs_bridge.harvest.staging import close_inboxes, inboxes
from pacs_bridge.site import Site

log = logging.getLogger(__name__)
LOOK_SECONDS = 5
RETRY_SECONDS = 600


class Schedule:
    def __init__(self, site: Site) -> None:
        self.site, self.settings, self.not_before = site, settings_of(site), 0.0
        self.trigger = self.settings.trigger()
        if not time_of(site, SERVED):
            set_time(site, SERVED, time.time())

    def is_due(self, now: float) -> bool:
        """A firing stays due until a run has finished: through a kill, an outage, or a day outside the hours."""
        firing = self.trigger.get_next_fire_time(None, datetime.fromtimestamp(time_of(self.site, SERVED), UTC))
        return bool(firing and firing.timestamp() <= now) and now >= self.not_before and self.settings.within_hours(now)

    def attend(self) -> None:
        if not (inboxes(self.site) or self.is_due(time.time())):
            return
        try:
            with turn(self.site):
                close_inboxes(self.site)
                if self.is_due(time.time()):  # Another machine may just have served it.
                    self._run()
        except Busy:
            return

    def _run(self) -> None:
        log.info("Harvest begins")
        try:
            tally = Harvest(self.site, scheduled=True).run()
        except Exception as error:  # noqa: BLE001  The edge of a job: the cause is in the tally too.
            log.error("Harvest failed, and will be tried again: %s", safe_words(error))
            self.not_before = time.time() + RETRY_SECONDS
            return
        log.info("Harvest %s: %d pairs added, %d in all. %s", tally.state, tally.added, tally.pairs, tally.reason)
        if tally.state == "finished":
            set_time(self.site, SERVED, tally.started_at)
        else:
            self.not_before = time.time() + RETRY_SECONDS
