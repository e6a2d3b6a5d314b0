"""All that a result states, before it is put into words or drawn."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset

from pacs_apps.request import SourceReport
from pacs_apps.series import Series
from pacs_apps.series.stacks import Stack
from pacs_apps.series.weighting import stack_for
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
    tumour: Image.Image | None = None  # white on black, of the same size


@dataclass(frozen=True, eq=False)
class Outline:
    role: Role  # of the series that it lies on
    millilitres: float
    slices: NDArray[np.bool_]  # [slices, rows, columns] of that series' `source_stack`


@dataclass(frozen=True)
class Synthetic:
    """A contrast that was not acquired, and the model that made a stand-in for it."""

    role: Role
    card: ModelCard
    sources: tuple[Role, ...]


def source_stack(series: Series, role: Role) -> Stack:
    stack = stack_for(series, role)
    assert stack is not None  # or no volume would have been built
    return stack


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
    segmenter: Answer | None = None  # it found a tumour, or could not look
    outline: Outline | None = None
    synthetic: tuple[Synthetic, ...] = ()
    left_out: tuple[tuple[Role, str], ...] = ()  # unfit series that a model did without, and why

    @property
    def retraction(self) -> bool:
        return not (self.answers or self.concepts or self.outline)

    @property
    def cards(self) -> list[ModelCard]:
        return list({(answer.card.name, answer.card.version): answer.card for answer in self.answers}.values())
