"""`card.json`: all that is known of a model without loading its weights."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from pacs_models.errors import InputError
from pacs_models.finding import Abstention, Finding
from pacs_models.imaging.grid import Grid
from pacs_models.roles import Role
from pacs_models.schema import Schema, explain
from pacs_models.tasks import Task

CARD = "card.json"


class Performance(Schema):
    """Measured on patients that took no part in training, calibration or the choice of threshold."""

    cases: int
    positives: int
    auc: float | None = None  # None where the cases hold one class only
    auc_interval: tuple[float, float] | None = None
    sensitivity: float | None = None
    specificity: float | None = None


class Head(Schema):
    """A task as one model answers it: probability = sigmoid(slope × logit + intercept)."""

    task: Task
    threshold: float = 0.5
    slope: float = 1.0
    intercept: float = 0.0
    performance: Performance | None = None
    calibrated: bool = True  # False where the validation cases lacked a class


class ModelCard(Schema):
    format: Literal[1] = 1
    name: str
    version: str  # from the weights' hash
    created: datetime
    architecture: str
    recipe: dict[str, Any]  # as trained, with every default filled in
    heads: tuple[Head, ...]
    source: Literal["report", "images"]
    roles: tuple[Role, ...] = ()  # the images that it reads
    optional_roles: tuple[Role, ...] = ()  # those of `roles` that it can do without, so long as one role is there
    needs_mask: bool = False  # it reads the tumour's outline too
    makes: Role | Literal["mask"] | None = None  # a synthesiser's contrast, or a segmenter's mask
    languages: tuple[str, ...] = ()  # of the reports that it was trained on
    preprocessing_version: int | None = None
    grid: Grid | None = None  # that of the training volumes; the network resamples from any other
    data_fingerprint: str = ""
    demo: bool = False
    seed: int = 0
    parent: str = ""  # name and version of the model that it started from
    validation_score: float | None = None  # the network's own measure at the kept checkpoint; lower is better
    test_score: float | None = None  # that measure on the test rows, for a model that `makes` something
    run: str = ""  # a hash of all that went into training it

    def accepts(self, present: set[Role]) -> bool:
        return bool(present & set(self.roles)) and set(self.roles) - set(self.optional_roles) <= present

    def abstain(self, head: Head, abstention: Abstention, reason: str) -> Finding:
        return Finding(
            task=head.task.name, model=self.name, model_version=self.version, abstention=abstention, reason=reason
        )


def read_card(folder: Path) -> ModelCard:
    path = folder / CARD
    if not path.is_file():
        raise InputError(f"{folder} is not a model folder: it has no {CARD}.")
    try:
        return ModelCard.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise explain(error, path) from error
