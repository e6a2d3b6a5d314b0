"""`patients.json`: who took part in making a model, as salted hashes, so that it is never scored on them."""

import hashlib
import os
import secrets
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from pacs_models.errors import InputError
from pacs_models.schema import Schema, explain

PATIENTS = "patients.json"
ROUNDS = 1000  # Patient IDs are short, so each guess must cost something.


class SeenPatients(Schema):
    format: Literal[1] = 1
    salt: str = Field(default_factory=lambda: secrets.token_hex(16))
    hashes: frozenset[str] = frozenset()

    def __contains__(self, patient: str) -> bool:
        return bool(self.hashes) and self._hash(patient) in self.hashes

    def among(self, patients: Iterable[str]) -> set[str]:
        return {patient for patient, digest in self._hashed(patients if self.hashes else ()) if digest in self.hashes}

    def plus(self, patients: Iterable[str]) -> "SeenPatients":
        return SeenPatients(salt=self.salt, hashes=self.hashes | {digest for _, digest in self._hashed(patients)})

    def write(self, folder: Path) -> None:
        (folder / PATIENTS).write_text(self.model_dump_json())

    def _hashed(self, patients: Iterable[str]) -> list[tuple[str, str]]:
        """On every core: hashlib lets go of the interpreter's lock."""
        distinct, cores = list(set(patients)), len(os.sched_getaffinity(0))
        with ThreadPoolExecutor(cores) as pool:
            shares = pool.map(lambda first: [(one, self._hash(one)) for one in distinct[first::cores]], range(cores))
            return [pair for share in shares for pair in share]

    def _hash(self, patient: str) -> str:
        return hashlib.pbkdf2_hmac("sha256", patient.casefold().encode(), self.salt.encode(), ROUNDS, 10).hex()


def read_seen(folder: Path) -> SeenPatients:
    path = folder / PATIENTS
    try:
        return SeenPatients.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        raise explain(error, path) from error
