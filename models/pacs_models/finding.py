"""One model's answer to one task."""

from typing import Literal

from pacs_models.roles import Role
from pacs_models.schema import Schema

# not_applicable: nothing is sent. not_analysed: the result says so, lest silence be read as a negative.
Abstention = Literal["not_applicable", "not_analysed"]
Side = Literal["left", "right"]  # the patient's


class Finding(Schema):
    task: str
    model: str  # the card's name
    model_version: str
    label: str | None = None  # the label of one of the task's outcomes
    probability: float | None = None  # calibrated, and always that of the positive class
    threshold: float | None = None
    abstention: Abstention | None = None
    reason: str = ""
    evidence: tuple[str, ...] = ()  # sentences of the report, the weightiest first
    side: Side | None = None
    roles: tuple[Role, ...] = ()  # the images that the model read

    @property
    def abstained(self) -> bool:
        return self.abstention is not None

    def row(self) -> dict[str, object]:
        """The keys that `analyze --json` and `predict` promise."""
        return {
            "task": self.task,
            "label": self.label,
            "probability": self.probability,
            "abstained": self.abstained,
            "reason": self.reason,
        }
