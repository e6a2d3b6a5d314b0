"""The console's port, and who may sign in."""

import re
from typing import Annotated, Self

from pydantic import Field, SecretStr, StringConstraints, model_validator

from pacs_bridge.pacs.settings import Credentials
from pacs_bridge.settings.listeners import Listener, Port
from pacs_bridge.settings.routes import ONE_OR_MANY
from pacs_models.errors import InputError

Secret = SecretStr | Credentials  # written in place, or `{env: NAME}` or `{file: PATH}`
UserName = Annotated[str, StringConstraints(pattern=r"^[\w.@-]{1,64}$", to_lower=True)]
PASSWORD_HASH = re.compile(r"\$argon2id\$v=\d+\$m=\d+,t=\d+,p=\d+\$[A-Za-z0-9+/]{11,}\$[A-Za-z0-9+/]{22,}")


def reveal(secret: Secret) -> str:
    return secret.get_secret_value().strip() if isinstance(secret, SecretStr) else secret.secret()


class WebSettings(Listener):
    port: Port = 8080
    users: dict[UserName, Secret] = Field(default_factory=dict)  # the hash of each one's password
    host_names: Annotated[tuple[Annotated[str, StringConstraints(to_lower=True)], ...], ONE_OR_MANY] = ()
    unencrypted: bool = False  # where a proxy or a container's host shields the port
    session_minutes: float = Field(60, gt=0)
    max_connections: int = Field(128, gt=0)
    idle_seconds: float = Field(30, gt=0)

    @model_validator(mode="after")
    def _is_guarded_beyond_this_machine(self) -> Self:
        if (self.host_names or not self.on_loopback) and not self.users:
            wider = "`host_names`" if self.on_loopback else f"listening on {self.host}"
            raise ValueError(f"{wider} needs `users`, who may sign in. `pacs-bridge password` makes an entry")
        if not (self.on_loopback or self.tls or self.unencrypted):
            raise ValueError(
                f"listening on {self.host} needs `tls`, or passwords and patient data cross the network in the clear. "
                "Where something else shields the port, set `unencrypted: true`"
            )
        return self

    def password_hashes(self) -> dict[str, str]:
        hashes = {name: reveal(secret) for name, secret in self.users.items()}
        for name, hashed in hashes.items():
            if not PASSWORD_HASH.fullmatch(hashed):
                raise InputError(f"web.users.{name} must be the hash that `pacs-bridge password` prints, whole.")
        return hashes
