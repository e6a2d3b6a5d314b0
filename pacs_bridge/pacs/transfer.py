"""The count of one series on its way here."""

import time

from pacs_bridge.pacs.answers import Answer
from pacs_bridge.pacs.identity import UnusableObject, identify
from pacs_bridge.pacs.interface import Inbox, ListedSeries, PeerUnavailable
from pacs_bridge.pacs.settings import Timeouts

LAST_WORD_SECONDS = 2  # how long a PACS that has sent everything may take to say so


class Transfer:
    def __init__(
        self,
        series: ListedSeries,
        listing: Answer,
        inbox: Inbox,
        timeouts: Timeouts,
        limit: int | None,
        background: bool,
    ) -> None:
        self.series, self.limit, self.background = series, limit, background
        self.listed = {row["SOPInstanceUID"]: row for row in listing.rows}
        self.expected = max(len(self.listed), series.instances or 0)
        self.counted = bool(self.expected) and (not listing.capped or self.expected > len(self.listed))
        self.strangers = 0
        self.held = set(inbox.held(series.series_uid))
        self._inbox, self._timeouts = inbox, timeouts
        self._began = self._progressed = time.monotonic()

    def __str__(self) -> str:
        here = len(self.held & self.listed.keys() if len(self.listed) == self.expected else self.held)
        strangers = f"; {self.strangers} refused as unreadable or of another study or series" if self.strangers else ""
        return f"{here} of {self.expected if self.counted else 'an unknown number of'} objects are here{strangers}"

    @property
    def enough(self) -> bool:
        return self.limit is not None and len(self.held) >= self.limit

    @property
    def done(self) -> bool:
        return self.enough or (self.counted and len(self.held) >= self.expected and self.listed.keys() <= self.held)

    def wanted(self) -> list[str] | None:
        """The objects to ask for by UID, or None for the whole series."""
        missing = [uid for uid in self.listed if uid not in self.held]
        if self.limit is not None and len(missing) >= self.limit - len(self.held):
            return missing[: self.limit - len(self.held)]
        fully_listed = self.counted and len(self.listed) == self.expected
        return missing if fully_listed and len(missing) < len(self.listed) else None

    def announce(self, total: int) -> None:
        """The PACS, sending the whole series, has said how many objects that is."""
        if total and not self.counted:
            self.expected, self.counted = max(self.expected, total), True

    def accept(self, part10: bytes) -> bool:
        """Put an object in the inbox, if it is of the study and series that were asked for."""
        try:
            found = identify(part10)
        except UnusableObject:
            found = None
        if not found or (found.study_uid, found.series_uid) != (self.series.study_uid, self.series.series_uid):
            self.strangers += 1
            return False
        if found.sop_uid not in self.held:
            self._inbox.put(part10)
            self.held.add(found.sop_uid)
            self._progressed = time.monotonic()
        return True

    def recount(self) -> None:
        held = set(self._inbox.held(self.series.series_uid))
        if held - self.held:
            self._progressed = time.monotonic()
        self.held = held

    def check_clock(self) -> None:
        now, timeouts = time.monotonic(), self._timeouts
        if now - self._began > timeouts.overall:
            raise PeerUnavailable(f"the series took more than {timeouts.overall:g} s")
        idle = now - self._progressed
        if idle > timeouts.progress or (idle > LAST_WORD_SECONDS and self.done):
            raise PeerUnavailable(f"stalled: nothing new came for {timeouts.progress:g} s")
