"""A model's answers to a dataset, asked for as the service asks."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pacs_models.card import read_card
from pacs_models.dataset import Dataset, Row
from pacs_models.evaluation.contrasts import Without
from pacs_models.evaluation.results import Abstained
from pacs_models.evaluation.statistics import Flags, Indices, Scored
from pacs_models.finding import Finding
from pacs_models.progress import with_progress
from pacs_models.roles import Role
from pacs_models.seen import read_seen
from pacs_models.tasks import Task

if TYPE_CHECKING:
    from pacs_models.model import Model


@dataclass(frozen=True)
class Truth:
    """The rows of a dataset that have a label for one task."""

    task: Task
    dataset: Dataset
    positive: Flags
    patient: Indices

    @classmethod
    def of(cls, dataset: Dataset, task: Task) -> "Truth":
        known = [
            (row, label) for row, label in zip(dataset.rows, dataset.labels(task), strict=True) if label is not None
        ]
        numbers: dict[str, int] = {}
        patient = np.array([numbers.setdefault(row.patient, len(numbers)) for row, _ in known], np.intp)
        return cls(task, dataset.subset(row for row, _ in known), np.array([y for _, y in known], bool), patient)


@dataclass(frozen=True)
class Answers:
    """By task, then by row ID."""

    findings: dict[str, dict[str, Finding]]
    thresholds: dict[str, float]

    def to(self, truth: Truth) -> list[Finding]:
        return [self.findings[truth.task.name][row.id] for row in truth.dataset.rows]

    def scored(self, truth: Truth) -> Scored:
        probability = np.array([finding.probability for finding in self.to(truth)], float)
        return Scored(truth.positive, probability, truth.patient, self.thresholds[truth.task.name])


def open_model(folder: Path, gate: bool, aids: Sequence[Path] = ()) -> "Model":
    """With no gate, every row is taken to lie in each task's population. Unfit input still abstains."""
    from pacs_models.model import load_model

    model = load_model(folder, aids=aids)
    if gate:
        return model
    heads = [h.model_copy(update={"task": h.task.model_copy(update={"population": "any"})}) for h in model.card.heads]
    return replace(model, card=model.card.model_copy(update={"heads": tuple(heads)}))


def ask(model: "Model", dataset: Dataset, removed: Collection[Role] = (), quiet: bool = False) -> Answers:
    card, given = model.card, model.predict_dataset(Without(**vars(dataset), removed=removed))
    findings: dict[str, dict[str, Finding]] = {head.task.name: {} for head in card.heads}
    for row, answers in zip(dataset.rows, with_progress(given, "Scoring", len(dataset.rows), quiet), strict=True):
        for finding in answers:
            findings[finding.task][row.id] = finding
    return Answers(findings, {head.task.name: head.threshold for head in card.heads})


def abstentions(truth: Truth, runs: Sequence[Answers]) -> list[Abstained]:
    """By reason, the commonest first. A row counts once, under the first run that abstained on it."""
    rows: Counter[tuple[str, str]] = Counter()
    positives = rows.copy()
    for positive, *findings in zip(truth.positive.tolist(), *(run.to(truth) for run in runs), strict=True):
        if key := next(((one.abstention, one.reason) for one in findings if one.abstained), None):
            rows[key] += 1
            positives[key] += positive
    return [
        Abstained.model_validate({"kind": key[0], "reason": key[1], "rows": count, "positives": positives[key]})
        for key, count in rows.most_common()
    ]


def aid_notes(aids: Sequence[Path]) -> list[str]:
    return [f"The {card.makes} came from {card.name} {card.version} where needed." for card in map(read_card, aids)]


def seen_by(folder: Path, rows: Iterable[Row]) -> set[str]:
    """Those of the patients who took part in making the model, or any model that it started from."""
    return read_seen(folder).among(row.patient for row in rows)
