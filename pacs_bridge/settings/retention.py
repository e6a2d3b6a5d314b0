"""How long what was received is kept. A period of `null` is for ever."""

from typing import Annotated

from pydantic import Field

from pacs_models.schema import Schema

Days = Annotated[float, Field(gt=0)] | None
DAY = 86400


def before(now: float, days: float | None) -> float:
    """What is older than this has had its period."""
    return 0 if days is None else now - days * DAY


class RetentionSettings(Schema):
    images_days: Days = 30
    unrouted_days: Days = 3
    waiting_days: Days = None
    messages_days: Days = 90
    cases_days: Days = 365
    min_free_gb: float = Field(10, ge=0)
