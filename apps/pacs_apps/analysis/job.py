"""One run of the application."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pacs_apps.request import Request
from pacs_models.aids import Aids

if TYPE_CHECKING:
    from pacs_models.model import Model


@dataclass(frozen=True)
class Job:
    study: Path | None
    output: Path
    models: "Sequence[Model]"
    request: Request
    seconds: dict[str, float] = field(default_factory=dict)  # each operator adds its own
    faults: list[Exception] = field(default_factory=list)  # the one that stopped the run

    @property
    def text(self) -> str | None:
        return self.request.report.text if self.request.report else None

    @property
    def aids(self) -> Aids:
        return Aids.among([] if self.request.withdraw else self.models)

    def models_of(self, source: str) -> "list[Model]":
        return [] if self.request.withdraw else [model for model in self.models if model.card.source == source]
