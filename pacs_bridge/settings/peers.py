"""The systems that the service calls: a PACS, or a RIS that takes results over MLLP."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from pacs_bridge.pacs.settings import PacsSettings, PeerSettings
from pacs_bridge.settings.listeners import Port
from pacs_bridge.tls import TlsSettings


class RisSettings(PeerSettings):
    protocol: Literal["mllp"]
    host: str
    port: Port
    tls: TlsSettings | None = None
    timeout_seconds: float = Field(30, gt=0)


def _kind(peer: object) -> str:
    protocol = peer.get("protocol") if isinstance(peer, dict) else getattr(peer, "protocol", None)
    return "ris" if protocol == "mllp" else "pacs"


Peer = Annotated[Annotated[RisSettings, Tag("ris")] | Annotated[PacsSettings, Tag("pacs")], Discriminator(_kind)]
