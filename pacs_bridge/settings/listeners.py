"""The ports that the service opens. Each is closed to the network until it says who may connect."""

import re
import socket
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, IPvAnyNetwork, model_validator

from pacs_bridge.pacs.settings import AeTitle
from pacs_bridge.tls import TlsSettings
from pacs_models.schema import Schema

Port = Annotated[int, Field(ge=1, le=65535)]


class AllowedPeer(Schema):
    address: IPvAnyNetwork
    ae_title: AeTitle | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_address(cls, value: object) -> object:
        return {"address": value} if isinstance(value, str) else value


class Listener(Schema):
    host: str = "127.0.0.1"
    port: Port
    allowed: tuple[AllowedPeer, ...] = ()
    tls: TlsSettings | None = None

    @property
    def on_loopback(self) -> bool:
        return re.fullmatch(r"localhost|::1|127(\.\d+){3}", self.host) is not None

    @model_validator(mode="after")
    def _closed_by_default(self) -> Self:
        if not self.on_loopback and not self.allowed:
            raise ValueError(f"listening on {self.host} needs `allowed`, a list of the peers that may connect")
        return self

    def open(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, self.port), family=family)

    def admits(self, address: str, ae_title: str | None = None) -> bool:
        """With no `ae_title`, the address alone is judged."""
        caller = ip_address(address)
        if isinstance(caller, IPv6Address):
            caller = caller.ipv4_mapped or caller
        return not self.allowed or any(
            caller in ip_network(peer.address) and (ae_title is None or peer.ae_title in (None, ae_title))
            for peer in self.allowed
        )


class DicomSettings(Listener):
    port: Port = 11112
    ae_title: AeTitle = "PACSBRIDGE"
    quiet_seconds: float = Field(2, ge=0)
    idle_seconds: float = Field(300, gt=0)
    max_connections: int = Field(64, gt=0)
    max_object_mb: float = Field(2048, gt=0)


class Hl7Settings(Listener):
    port: Port = 2575
    profile: Path | None = None
    idle_seconds: float = Field(86400, gt=0)
    max_connections: int = Field(64, gt=0)
    max_message_mb: float = Field(32, gt=0)
