"""What DICOMweb and Orthanc's REST API share: TLS, credentials, timeouts and errors."""

import logging
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from pacs_bridge.pacs.answers import Refused
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import HttpSettings
from pacs_bridge.tls import TlsSettings

# They log each URL, and a query's URL holds the accession number.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class Server:
    def __init__(self, settings: HttpSettings) -> None:
        self._settings = settings
        secure = httpx.URL(settings.url).scheme == "https"
        # Plain HTTP gets an empty context, since httpx would load every authority for each client.
        self._tls = (
            (settings.tls or TlsSettings()).client_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )

    def __str__(self) -> str:
        return self._settings.url

    @contextmanager
    def session(self) -> Iterator[dict[str, Any]]:
        """The arguments of an httpx client. A failure within the block is raised without the URL or the body."""
        timeouts = self._settings.timeouts
        try:
            yield {
                "verify": self._tls,
                "timeout": httpx.Timeout(timeouts.progress, connect=timeouts.connect),
                "headers": {"Accept-Encoding": "identity", **self._authorization()},
                "trust_env": False,  # images never go through a proxy that the environment happens to name
            }
        except httpx.HTTPStatusError as error:
            code = error.response.status_code
            raise Refused(f"{self} answered HTTP {code} {httpx.codes.get_reason_phrase(code)}".strip()) from None
        except httpx.TimeoutException:
            raise PeerUnavailable(f"{self} stalled: it did not answer in time") from None
        except httpx.NetworkError as error:
            raise PeerUnavailable(f"{self} cannot be reached: {error}") from None
        except httpx.HTTPError:
            raise PeerUnavailable(f"{self} broke off its answer") from None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that picks an answer apart, which may be anything: a proxy's login page, say."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError):
            raise PeerUnavailable(f"{self} gave an answer that cannot be read: are url and protocol right?") from None

    def _authorization(self) -> dict[str, str]:
        """Read anew each time, so that a rotated secret needs no restart."""
        if not (credentials := self._settings.credentials):
            return {}
        if not credentials.username:
            return {"Authorization": f"Bearer {credentials.secret()}"}
        pair = f"{credentials.username}:{credentials.secret()}"
        return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
