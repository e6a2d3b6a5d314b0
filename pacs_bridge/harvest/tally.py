"""How the last harvest went, or is going. It holds counts and fixed words, and no patient data."""

import time
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from pacs_bridge.records.tables import HarvestTally
from pacs_bridge.site import Site

SILENT_SECONDS = 3600  # longer than any one study takes


class Tally(BaseModel):
    format: Literal[1] = 1
    state: Literal["running", "paused", "finished", "stopped", "failed"] = "running"
    reason: str = ""  # why it is paused, stopped or failed
    started_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)
    reached: date | None = None  # it works backwards, from the newest study
    studies: int = 0  # looked at in this run
    added: int = 0
    corrected: int = 0
    removed: int = 0
    pairs: int = 0  # in the dataset
    labelled: int = 0  # pairs with a label
    unreadable_messages: int = 0  # in the HL7 files that this run read
    left_out: dict[str, int] = {}  # by reason

    def save(self, site: Site) -> None:
        self.updated_at = time.time()
        content = self.model_dump_json()
        with site.records.write() as session:
            session.merge(HarvestTally(id=1, content=content))


def progress(site: Site) -> Tally | None:
    """One row of the records. None until a harvest has run."""
    with site.records.read() as session:
        if (row := session.get(HarvestTally, 1)) is None:
            return None
    tally = Tally.model_validate_json(row.content)
    if tally.state in ("running", "paused") and time.time() - tally.updated_at > SILENT_SECONDS:
        tally.state, tally.reason = "stopped", "Its process ended."
    return tally
