"""Keyed names for studies and patients, and each patient's shift of dates."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from pacs_bridge.archive import make_folder, sync
from pacs_bridge.matching import StudyIdentity
from pacs_bridge.records.tables import Harvested
from pacs_hl7.messages import PatientId
from pacs_models.errors import InputError

SHORTEST_KEY = 32
LONGEST_SHIFT_DAYS = 365


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> "Key":
        try:
            secret = path.read_bytes().strip()
        except OSError as error:
            raise InputError(f"The dataset's key, {path}, cannot be read: {error.strerror}. Restore it.") from error
        if len(secret) < SHORTEST_KEY:
            raise InputError(f"The key in {path} is shorter than {SHORTEST_KEY} characters.")
        return cls(secret)

    @classmethod
    def read_or_make(cls, path: Path) -> "Key":
        if not path.exists():
            make_folder(path.parent)
            partial = path.with_name(f".{path.name}.partial")
            with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
                print(secrets.token_hex(32), file=file)
            sync(partial)
            partial.replace(path)
            sync(path.parent)
        return cls.read(path)

    @property
    def check(self) -> str:
        """Tells this key from another, and nothing else."""
        return self._hash("check")

    def study(self, study_uid: str) -> str:
        return f"s{self._hash('study', study_uid)}"

    def patient(self, session: Session, study: StudyIdentity) -> str:
        """The name that the patient was first given, under whichever of their IDs. A merge joins two to the older."""
        named = select(Harvested.patient_id, Harvested.issuer, Harvested.pseudonym).where(
            Harvested.patient_id.in_({each.value for each in (study.patient, *study.aliases)}),
            Harvested.pseudonym != "",
        )
        for value, issuer, pseudonym in session.execute(named.order_by(Harvested.taken_at)).all():
            if study.is_patient([PatientId(value, issuer)]):
                return str(pseudonym)
        return f"p{self._hash('patient', study.patient.value, study.patient.issuer.casefold())}"

    def shifted(self, day: date | None, pseudonym: str) -> str:
        return str(day - timedelta(1 + int(self._hash("shift", pseudonym), 16) % LONGEST_SHIFT_DAYS)) if day else ""

    def _hash(self, *parts: str) -> str:
        return hmac.digest(self.secret, "\0".join(parts).encode(), "sha256")[:10].hex()
