"""Who is at the console. All of it is in memory: a restart signs everyone out."""

import hashlib
import hmac
import secrets
import time
import unicodedata
from collections.abc import Callable
from threading import Lock

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from cachetools import TTLCache

LOCKOUT_MINUTES = 15
ATTEMPTS_BY_NAME, ATTEMPTS_BY_ADDRESS = 5, 20
LONGEST_SESSION_SECONDS = 12 * 3600
REMEMBERED = 100_000


class TooManyAttempts(Exception):
    """The password was not looked at."""


def hash_password(password: str) -> str:
    return PasswordHasher().hash(unicodedata.normalize("NFKC", password))


def new_visitor() -> str:
    """The value of a browser's cookie. Signing in gives a new one, so that one planted earlier is worth nothing."""
    return secrets.token_urlsafe(32)


class Access:
    def __init__(self, hashes: dict[str, str], idle_seconds: float, clock: Callable[[], float] = time.monotonic):
        self.hashes, self._clock, self._key = hashes, clock, secrets.token_bytes(32)
        self._sessions = TTLCache[str, tuple[str, float]](REMEMBERED, idle_seconds, clock)
        self._failures = TTLCache[tuple[str, str], int](REMEMBERED, LOCKOUT_MINUTES * 60, clock)
        self._sessions_lock = Lock()
        self._one_attempt = Lock()  # Each takes 64 MB, and attempts side by side would outrun the count.

    def form_token(self, visitor: str) -> str:
        return hmac.new(self._key, visitor.encode(), hashlib.sha256).hexdigest()

    def user_of(self, visitor: str) -> str | None:
        with self._sessions_lock:
            session = self._sessions.get(visitor)
            if session is None or self._clock() - session[1] > LONGEST_SESSION_SECONDS:
                return None
            self._sessions[visitor] = session
            return session[0]

    def sign_in(self, name: str, password: str, address: str) -> str | None:
        """The new session's cookie. A name that nobody has takes as long, and is locked out alike."""
        limits = {("name", name): ATTEMPTS_BY_NAME, ("address", address): ATTEMPTS_BY_ADDRESS}
        with self._one_attempt:
            if any(self._failures.get(key, 0) >= limit for key, limit in limits.items()):
                raise TooManyAttempts
            if not (_matches(self.hashes.get(name, min(self.hashes.values())), password) and name in self.hashes):
                self._failures.update({key: self._failures.get(key, 0) + 1 for key in limits})
                return None
            self._failures.pop(("name", name), None)
        visitor = new_visitor()
        with self._sessions_lock:
            self._sessions[visitor] = name, self._clock()
        return visitor

    def sign_out(self, visitor: str) -> None:
        with self._sessions_lock:
            self._sessions.pop(visitor, None)


def _matches(hashed: str, password: str) -> bool:
    try:
        return PasswordHasher().verify(hashed, unicodedata.normalize("NFKC", password))
    except VerificationError:
        return False
