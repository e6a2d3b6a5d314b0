"""From settings to a client."""

from pathlib import Path

from pacs_bridge.pacs.dicomweb import DicomWebPacs
from pacs_bridge.pacs.dimse import DimsePacs
from pacs_bridge.pacs.interface import Pacs
from pacs_bridge.pacs.orthanc import OrthancPacs
from pacs_bridge.pacs.settings import DicomWebSettings, DimseSettings, PacsSettings


def connect(settings: PacsSettings, own_ae_title: str, commitments: Path | None = None) -> Pacs:
    """A client that threads may share. It holds no connection between calls, so there is nothing to close.

    `commitments` is the folder that the listener's `commitment.accept_reports` was given.
    """
    if isinstance(settings, DimseSettings):
        return DimsePacs(settings, own_ae_title, commitments)
    if isinstance(settings, DicomWebSettings):
        return DicomWebPacs(settings)
    return OrthancPacs(settings)
