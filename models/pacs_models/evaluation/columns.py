"""Columns that an evaluation is told of: subgroups, sites and readers' calls."""

import re
from collections.abc import Sequence

import numpy as np

from pacs_models.dataset import Dataset
from pacs_models.errors import InputError
from pacs_models.evaluation.answers import Truth
from pacs_models.evaluation.results import Reader
from pacs_models.evaluation.statistics import Flags, Indices
from pacs_models.tables import column_name
from pacs_models.tasks import Task

MOST_GROUPS = 200
BLANK = "(blank)"
POINT = re.compile(r"\s*(\d*\.?\d+)\s*(%?)\s*[,/ ]\s*(\d*\.?\d+)\s*(%?)\s*")


def column_of(dataset: Dataset, name: str) -> str:
    if column_name(name) not in dataset.columns:
        raise InputError(f"{dataset.path} has no column '{name}'. It has: {', '.join(dataset.columns)}.")
    return column_name(name)


def groups(dataset: Dataset, name: str) -> tuple[list[str], Indices]:
    """The column's values, and which of them each row has. Letter case and spacing do not part groups."""
    column = column_of(dataset, name)
    if column in ("id", "patient", "text"):
        raise InputError(f"The column '{column}' identifies patients, so it cannot name subgroups.")
    found: dict[str, tuple[int, str]] = {}
    cells = (row.cells[column] for row in dataset.rows)
    numbers = [found.setdefault(column_name(cell), (len(found), cell or BLANK))[0] for cell in cells]
    if len(found) > MOST_GROUPS:
        raise InputError(f"The column '{column}' has {len(found)} values; the limit is {MOST_GROUPS}. Band them.")
    return [value for _, value in found.values()], np.array(numbers, np.intp)


def check_readers(given: Sequence[str], dataset: Dataset, tasks: Sequence[Task]) -> None:
    """Raises what `readers` would, before any slow work."""
    for task in tasks:
        truth = Truth.of(dataset, task)
        readers(given, truth, np.ones_like(truth.positive), len(tasks) == 1)


def readers(given: Sequence[str], truth: Truth, scored: Flags, only_task: bool) -> list[Reader]:
    """Each is a column of calls, or NAME=SENSITIVITY,SPECIFICITY."""
    return [_typed(one, only_task) if "=" in one else _measured(one, truth, scored, only_task) for one in given]


def _typed(given: str, only_task: bool) -> Reader:
    name, _, numbers = given.rpartition("=")
    point = POINT.fullmatch(numbers)
    shares = [float(point[i]) / (100 if point[i + 1] else 1) for i in (1, 3)] if point else []
    if not shares or max(shares) > 1:
        raise InputError(f"'{given}' is not a reader's sensitivity and specificity: write it as in Junior=0.71,0.80.")
    if not only_task:
        raise InputError(f"The point of the reader '{name}' can belong to one task only. Name it with --task.")
    return Reader(name=name.strip(), sensitivity=shares[0], specificity=shares[1])


def _measured(name: str, truth: Truth, scored: Flags, only_task: bool) -> Reader:
    dataset, for_task = truth.dataset, f"{name}_{truth.task.name}"
    column = column_of(dataset, name if only_task and column_name(for_task) not in dataset.columns else for_task)
    calls = np.array(dataset.labels(truth.task.model_copy(update={"name": column})), float)
    read, right = scored & ~np.isnan(calls), calls == truth.positive

    def share(rows: Flags) -> float | None:
        return float(right[rows].mean()) if rows.any() else None

    return Reader(
        name=name,
        sensitivity=share(read & truth.positive),
        specificity=share(read & ~truth.positive),
        accuracy=share(read),
        rows=int(read.sum()),
    )
