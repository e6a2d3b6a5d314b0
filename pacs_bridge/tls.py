"""TLS for listeners and clients alike: version 1.2 or later, and a server is always verified."""

import ssl
from pathlib import Path
from typing import Self

from pydantic import model_validator

from pacs_models.errors import InputError
from pacs_models.schema import Schema


class TlsSettings(Schema):
    certificate: Path | None = None  # ours, in PEM, followed by any intermediates
    key: Path | None = None  # by default within `certificate`
    ca: Path | None = None  # whom to trust; without it a client trusts the system's authorities
    require_client_certificate: bool | None = None  # of a listener's peers; by default whenever `ca` is set

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.key and not self.certificate:
            raise ValueError("key needs certificate")
        if self.require_client_certificate and not self.ca:
            raise ValueError("require_client_certificate needs ca, the authority that signs the clients' certificates")
        return self

    def server_context(self) -> ssl.SSLContext:
        if not self.certificate:
            raise InputError("tls.certificate is needed to listen with TLS")
        context = self._context(ssl.Purpose.CLIENT_AUTH)
        if self.ca and self.require_client_certificate is not False:
            context.verify_mode = ssl.CERT_REQUIRED
        return context

    def client_context(self) -> ssl.SSLContext:
        return self._context(ssl.Purpose.SERVER_AUTH)

    def _context(self, purpose: ssl.Purpose) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(purpose, cafile=self.ca)
        except OSError as error:
            raise InputError(f"tls.ca: {self.ca} is not a readable PEM certificate: {error.strerror}") from error
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if self.certificate:
            try:
                context.load_cert_chain(self.certificate, self.key, password="")  # or OpenSSL asks at the terminal
            except OSError as error:
                raise InputError(
                    f"tls: {self.certificate} and {self.key or 'the key in it'} are not a readable PEM certificate "
                    f"and its unencrypted key: {error.strerror}"
                ) from error
        return context
