"""One face for a PACS, whatever protocol it speaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Protocol, runtime_checkable

# The message ID of a background C-MOVE. The listener sees it as the MoveOriginatorMessageID of each object.
BACKGROUND_MESSAGE_ID = 0x4856


class PeerUnavailable(Exception):
    """The peer is down, stalled or refusing: try again later. The text holds no patient data."""


@dataclass(frozen=True)
class StudyQuery:
    """Values match exactly; they are never wildcards."""

    study_uid: str = ""
    accession: str = ""
    modality: str = ""
    first_day: date | None = None
    last_day: date | None = None


@dataclass(frozen=True)
class ListedStudy:
    study_uid: str
    patient_id: str = ""
    issuer: str = ""
    birth_date: date | None = None
    accession: str = ""
    study_date: date | None = None
    description: str = ""
    modalities: tuple[str, ...] = ()


@dataclass(frozen=True)
class ListedSeries:
    study_uid: str
    series_uid: str
    modality: str = ""
    description: str = ""
    instances: int | None = None


class Inbox(Protocol):
    """Where retrieved objects go. With C-MOVE they come through the listener, and only `held` is called."""

    def put(self, part10: bytes) -> None: ...

    def held(self, series_uid: str) -> set[str]:
        """The SOP Instance UIDs of that series that are already here."""


class Pacs(Protocol):
    """Every method raises `PeerUnavailable` rather than give a partial answer."""

    def echo(self) -> None: ...

    def store(self, files: Sequence[Path]) -> None:
        """Send the files in order, byte for byte where the peer allows."""

    def studies(self, query: StudyQuery) -> Iterator[ListedStudy]:
        """Every match, once, also where the PACS caps its answers."""

    def series(self, study_uid: str) -> list[ListedSeries]: ...

    def instances(self, series: ListedSeries) -> set[str]: ...

    def retrieve(
        self, series: ListedSeries, inbox: Inbox, limit: int | None = None, *, background: bool = False
    ) -> None:
        """Fetch what the inbox lacks, until it holds all that the PACS lists, or `limit` objects.

        Over DIMSE a `background` request has low priority and carries `BACKGROUND_MESSAGE_ID`.
        """


@runtime_checkable
class ChangeFeed(Protocol):
    def changes(self, since: int | None) -> tuple[list[str], int]:
        """The UIDs of studies that became stable after position `since` (None is now), and the next position."""
