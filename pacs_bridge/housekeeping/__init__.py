"""Deletes what has been kept long enough, and never what a result, a person or a harvest still needs."""

import logging
import time

from pacs_bridge.harvest.pace import disk_is_low
from pacs_bridge.housekeeping.cases import delete_case, expire_cases
from pacs_bridge.housekeeping.leftovers import clear_leftovers
from pacs_bridge.housekeeping.messages import expire_messages
from pacs_bridge.settings.retention import DAY
from pacs_bridge.site import Site

__all__ = ["DAY", "EVERY_SECONDS", "delete_case", "keep_house"]
log = logging.getLogger(__name__)
EVERY_SECONDS = 3600


def keep_house(site: Site, now: float | None = None) -> None:
    now = now or time.time()
    images, cases = expire_cases(site, now)
    messages = expire_messages(site, now)
    clear_leftovers(site, now)
    if images or cases or messages:
        log.info("Deleted the images of %d cases, %d cases and %d messages", images, cases, messages)
    if disk_is_low(site):
        log.warning("Less than %g GB of disk is free", site.settings.retention.min_free_gb)
