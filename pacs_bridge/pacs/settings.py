"""How to reach a PACS."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Discriminator, Field, PositiveFloat, Tag, field_validator, model_validator

from pacs_apps.request import SrStyle
from pacs_bridge.tls import TlsSettings
from pacs_models.errors import InputError
from pacs_models.schema import Schema


def _ae_title(title: str) -> str:
    title = title.strip()
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title has 1 to 16 ASCII characters and no backslash")
    return title


AeTitle = Annotated[str, AfterValidator(_ae_title)]


class Timeouts(Schema):
    """In seconds."""

    connect: PositiveFloat = 10
    progress: PositiveFloat = 60  # for the next answer, or the next new object
    overall: PositiveFloat = 1800  # for one query, or one series
    commitment: PositiveFloat = 120  # for the result of a storage commitment


class PeerSettings(Schema):
    test: bool = False  # only a test destination takes the results of demo models
    sr: SrStyle = SrStyle()


class DimseSettings(PeerSettings):
    protocol: Literal["dimse"] = "dimse"
    host: str = Field(min_length=1)
    port: int = Field(ge=1, le=65535)
    ae_title: AeTitle
    retrieve: Literal["get", "move"] = "move"
    storage_commitment: bool = False
    tls: TlsSettings | None = None
    timeouts: Timeouts = Timeouts()


class Credentials(Schema):
    """Where the secret is kept: a password when there is a `username`, otherwise a bearer token."""

    username: str = ""
    env: str = ""
    file: Path | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.env) == bool(self.file):
            raise ValueError("give either env, the name of an environment variable, or file")
        return self

    def secret(self) -> str:
        source = self.file or f"the environment variable {self.env}"
        try:
            secret = (self.file.read_text("utf-8-sig") if self.file else os.environ.get(self.env, "")).strip()
        except OSError as error:
            raise InputError(f"credentials: {source}: {error.strerror}") from error
        except UnicodeError:
            raise InputError(f"credentials: {source} is not UTF-8 text") from None
        if not secret or not secret.isprintable():
            raise InputError(f"credentials: {source} must hold the secret alone, on one line")
        if not self.username and not secret.isascii():
            raise InputError(f"credentials: {source} holds a token that is not ASCII; a password needs a username")
        return secret


class HttpSettings(PeerSettings):
    url: str
    credentials: Credentials | None = None
    tls: TlsSettings | None = None
    timeouts: Timeouts = Timeouts()

    @field_validator("url")
    @classmethod
    def _is_plain(cls, url: str) -> str:
        parts = urlsplit(url := url.strip())
        if "@" in parts.netloc:
            raise ValueError("a user name or password belongs under credentials, not in the URL")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
            raise ValueError("expected http(s)://host[:port][/path]")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _uses_its_tls(self) -> Self:
        if self.tls and urlsplit(self.url).scheme != "https":
            raise ValueError("tls is set, so url must begin with https://")
        return self


class DicomWebSettings(HttpSettings):
    protocol: Literal["dicomweb"] = "dicomweb"


class OrthancSettings(HttpSettings):
    protocol: Literal["orthanc"] = "orthanc"


def _protocol(value: Any) -> Any:
    return value.get("protocol", "dimse") if isinstance(value, dict) else getattr(value, "protocol", "dimse")


PacsSettings = Annotated[
    Annotated[DimseSettings, Tag("dimse")]
    | Annotated[DicomWebSettings, Tag("dicomweb")]
    | Annotated[OrthancSettings, Tag("orthanc")],
    Discriminator(
        _protocol, custom_error_type="protocol", custom_error_message="protocol must be dimse, dicomweb or orthanc"
    ),
]
