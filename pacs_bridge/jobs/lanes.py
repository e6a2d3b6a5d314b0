"""The kinds of work and the workers that do them, for those who only watch and need no queue."""

from pacs_bridge.records.tables import Fetch, Result, Run, Work
from pacs_bridge.settings import Settings

STAT, ROUTINE = "stat", "routine"
VERBS: dict[type[Work], str] = {Run: "analyse", Result: "deliver", Fetch: "fetch"}
MISSED_BEATS = 6


def patience(settings: Settings) -> float:
    """For how many seconds a worker may go unheard."""
    return MISSED_BEATS * settings.jobs.heartbeat_seconds
