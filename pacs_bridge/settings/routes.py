"""Which cases go to which models, at what priority, and where the result goes."""

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from pacs_bridge.pacs.settings import AeTitle
from pacs_models.schema import Schema


def compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return pattern


def _dicom_modality(code: str) -> str:
    """A route that no study fits would have them all skipped, and deleted."""
    code = code.strip().upper()
    if meant := {"MRI": "MR", "MRA": "MR", "MRT": "MR", "CTA": "CT"}.get(code):
        raise ValueError(f"DICOM calls it {meant}")
    if not re.fullmatch("[A-Z]{2,16}", code):
        raise ValueError("give one DICOM modality, such as MR or CT")
    return code


Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,31}$")]
Pattern = Annotated[str, AfterValidator(compiles)]
ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])


class Route(Schema):
    name: Name
    modality: Annotated[str, AfterValidator(_dicom_modality)]
    description: Pattern | None = None
    calling_ae: Annotated[tuple[AeTitle, ...], ONE_OR_MANY] = ()
    called_ae: Annotated[tuple[AeTitle, ...], ONE_OR_MANY] = ()
    priority: Literal["stat", "routine"] = "routine"
    models: Annotated[tuple[Path, ...], ONE_OR_MANY] = ()
    concepts: bool = False
    destinations: Annotated[tuple[str, ...], ONE_OR_MANY] = ()
    source: str | None = None
    poll_seconds: float | None = Field(None, gt=0)
    deadline_seconds: float | None = Field(None, ge=0)
    preliminary_reports: bool = False
    max_age_days: int = Field(7, ge=0)
    hourly_cap: int = Field(60, gt=0)

    @property
    def urgent(self) -> bool:
        return self.priority == "stat"

    @property
    def deadline(self) -> float:
        """How long after a study's last image the route stops waiting for more."""
        if self.deadline_seconds is not None:
            return self.deadline_seconds
        return 300 if self.urgent else 1200

    def describes(self, descriptions: Iterable[str]) -> bool:
        return not self.description or any(re.search(self.description, each, re.IGNORECASE) for each in descriptions)

    def accepts_sender(self, calling_ae: str, called_ae: str) -> bool:
        return calling_ae in (self.calling_ae or [calling_ae]) and called_ae in (self.called_ae or [called_ae])

    def too_old(self, study_date: date | None, arrived: date) -> bool:
        return study_date is not None and (arrived - study_date).days > self.max_age_days
