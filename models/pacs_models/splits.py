"""Training, validation and test rows. A patient's side depends on nothing but their ID and the key."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from pacs_models.dataset import Row
from pacs_models.errors import InputError
from pacs_models.schema import Schema

PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}


class SplitSettings(Schema):
    validation: float = Field(0.2, ge=0)
    test: float = Field(0.2, ge=0)
    key: str = "pacs-bridge"

    @model_validator(mode="after")
    def _leaves_rows_to_train_on(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        return self


@dataclass(frozen=True)
class Splits:
    train: tuple[Row, ...]
    validation: tuple[Row, ...] = ()
    test: tuple[Row, ...] = ()


def position(patient: str, key: str) -> float:
    """Uniform in [0, 1)."""
    return int.from_bytes(hmac.digest(key.encode(), patient.encode(), "sha256")[:6]) / 2**48


def split(rows: Iterable[Row], settings: SplitSettings = SplitSettings()) -> Splits:  # noqa: B008
    """A `split` column, where filled in for any of a patient's rows, overrules the hash."""
    rows = list(rows)
    stated: dict[str, int] = {}
    for row in rows:
        if cell := row.cells.get("split", "").casefold():
            if cell not in PARTS:
                raise InputError(f"Row {row.number}: the split is not train, validation, test or blank.")
            if stated.setdefault(row.patient, PARTS[cell]) != PARTS[cell]:
                raise InputError(f"Row {row.number}: the column `split` puts this patient on two sides.")
    parts: tuple[list[Row], ...] = ([], [], [])
    for row in rows:
        at = position(row.patient, settings.key)
        hashed = 2 if at < settings.test else 1 if at < settings.test + settings.validation else 0
        parts[stated.get(row.patient, hashed)].append(row)
    return Splits(*map(tuple, parts))
