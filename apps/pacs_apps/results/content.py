"""All that a result states, before it is put into words or drawn."""

from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from pydicom import Dataset

from pacs_apps.request import SourceReport
from pacs_apps.series import Series
from pacs_models.card import Head, ModelCard
from pacs_models.finding import Finding, Side
from pacs_models.roles import Role
from pacs_models.tasks import Task
from pacs_models.text.concept import Concept


@dataclass(frozen=True)
class Answer:
    """A finding with the model and the head that gave it."""

    card: ModelCard
    head: Head
    finding: Finding

    @property
    def task(self) -> Task:
        return self.head.task

    @property
    def applies(self) -> bool:
        return self.finding.abstention != "not_applicable"

    @property
    def positive(self) -> bool:
        return self.finding.label == self.task.positive.label

    @property
    def side(self) -> Side | None:
        """An occlusion that was not detected has no side."""
        return None if self.task.population == "head_cta" and not self.positive else self.finding.side


@dataclass(frozen=True)
class Picture:
    """An axial view in radiological convention: the patient's left is on the right."""

    role: Role
    image: Image.Image


@dataclass(frozen=True)
class Content:
    subject: Dataset
    route: str
    version: int
    time: datetime
    demo: bool
    note: str = ""
    predecessor: Dataset | None = None
    answers: tuple[Answer, ...] = ()  # predictions, and those that say "not analysed"
    lapsed: tuple[Answer, ...] = ()  # of tasks that the predecessor answered and that no longer apply
    concepts: tuple[Concept, ...] = ()
    report: SourceReport | None = None
    inputs: tuple[tuple[Role, Series], ...] = ()
    picture: Picture | None = None

    @property
    def retraction(self) -> bool:
        return not self.answers and not self.concepts

    @property
    def cards(self) -> list[ModelCard]:
        return list({(answer.card.name, answer.card.version): answer.card for answer in self.answers}.values())
