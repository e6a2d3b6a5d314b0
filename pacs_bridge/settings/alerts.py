"""When to call for a person, and where. A limit of `null` turns its alert off."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from pacs_bridge.pacs.settings import Credentials
from pacs_bridge.settings.web import Secret, reveal
from pacs_bridge.tls import TlsSettings
from pacs_models.errors import InputError
from pacs_models.schema import Schema

Limit = Annotated[float, Field(gt=0)] | None


class AlertSettings(Schema):
    webhook: Secret | None = None  # The URL of a chat's webhook is its password.
    credentials: Credentials | None = None
    tls: TlsSettings | None = None
    proxy: str | None = None
    every_seconds: float = Field(60, gt=0)
    dicom_silent_hours: Limit = 24
    hl7_silent_hours: Limit = 12
    hold_hours: Limit = 4
    delivery_minutes: Limit = 10
    abstention_share: Annotated[float, Field(gt=0, le=1)] | None = 0.3
    abstention_cases: int = Field(20, gt=0, le=150)

    def url(self) -> str | None:
        if self.webhook is None:
            return None
        parts = urlsplit(url := reveal(self.webhook))
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("alerts.webhook must be a URL that begins with https:// or http://")
        return url
