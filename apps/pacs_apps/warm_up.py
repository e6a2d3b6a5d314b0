"""What a process would otherwise load during its first analysis, while a patient waits."""

from collections.abc import Iterable
from datetime import datetime

from pydicom import Dataset
from pydicom.uid import generate_uid

import pacs_apps.run  # noqa: F401
from pacs_apps.results.capture import secondary_capture
from pacs_apps.results.content import Content
from pacs_apps.results.subject import subject_of
from pacs_models.card import ModelCard
from pacs_models.imaging import stripping
from pacs_models.imaging.template import template


def warm_up(cards: Iterable[ModelCard]) -> None:
    """The SDK, highdicom's tables of the standard, the font and what the models' preprocessing reads."""
    header = Dataset()
    header.StudyInstanceUID = generate_uid()
    secondary_capture(Content(subject_of(header), route="", version=1, time=datetime.now(), demo=False))
    if roles := {role for card in cards for role in card.roles}:
        template()
    if roles - {"cta"}:
        stripping.network()
