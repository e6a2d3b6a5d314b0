"""Which rows of a dataset a network can learn from, and what the researcher should know of them."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from pacs_models.dataset import Dataset, Row
from pacs_models.errors import InputError
from pacs_models.networks.base import Example, Network
from pacs_models.roles import Role
from pacs_models.tasks import Task
from pacs_models.text.language import language_of
from pacs_models.text.sections import classifier_text

log = logging.getLogger(__name__)

LANGUAGE_SHARE = 0.05  # of the training texts; fewer do not teach a language
# As labels these mean a class; in a report they mean anything.
EVERYDAY_WORDS = {"high", "low", "intact", "present", "absent", "patent", "mut", "wt", "yes", "no"}


def labelled(dataset: Dataset, tasks: Sequence[Task]) -> Dataset:
    """The rows with at least one known label; with no tasks, all."""
    columns = [dataset.labels(task) for task in tasks]
    rows = [row for row, *labels in zip(dataset.rows, *columns, strict=True) if set(labels) != {None}]
    if not rows:
        raise InputError(f"{dataset.path} has no row with a label for {', '.join(task.name for task in tasks)}.")
    return dataset.subset(rows)


def usual_roles(dataset: Dataset, roles: Sequence[Role], optional: Sequence[Role]) -> tuple[Role, ...]:
    """Those of the roles that half of the rows with images have, or that are optional and there at all."""
    rows = [row for row in dataset.rows if set(row.volumes) & set(roles)]
    if not rows:
        causes = ((row.number, why) for row in dataset.rows for why in (row.unfit, *row.left_out.values()))
        cause = next((f" Row {number}: {why}" for number, why in causes if why), "")
        raise InputError(f"{dataset.path} has no usable images in a column {', '.join(roles)} or study.{cause}")
    counts = Counter(role for row in rows for role in row.volumes)
    usual = tuple(role for role in roles if counts[role] >= (1 if role in optional else len(rows) / 2))
    return usual or tuple(roles)


def examples_for(network: Network, dataset: Dataset) -> dict[str, Example]:
    """By row ID. Rows that the network cannot use are left out, with a warning for each cause."""
    columns = [dataset.labels(task) for task in network.tasks]
    examples, left_out = {}, defaultdict(list)
    for row, *labels in zip(dataset.rows, *columns, strict=True):
        if cause := row.unfit or _missing_roles(network, row) or network.lacks(row):
            left_out[cause.rstrip(".")].append(row)
        else:
            known = tuple(math.nan if label is None else float(label) for label in labels)
            examples[row.id] = Example(dataset, row, known, network.roles)
    if not examples:
        raise InputError(f"No row of {dataset.path} can be used: {'; '.join(list(left_out)[:3])}.")
    for cause, rows in left_out.items():
        log.warning("Left out %s: %s.", _numbers(rows), cause)
    for role in network.optional_roles:
        if rows := [example.row for example in examples.values() if role in example.row.left_out]:
            log.warning("Left out the unfit %s of %s; `preprocess` says why.", role, _numbers(rows))
    return examples


def require_both_classes(tasks: Sequence[Task], examples: Sequence[Example]) -> None:
    if not examples:
        raise InputError("No row falls in the training split. Add patients, or lower split.validation and split.test.")
    for index, task in enumerate(tasks):
        for value in (0, 1):
            if not any(example.labels[index] == value for example in examples):
                label = task.outcome(bool(value)).label
                raise InputError(f"None of the {len(examples)} training rows has {task.name} = {value} ({label}).")


def warn_of_stated_labels(tasks: Sequence[Task], examples: Sequence[Example]) -> None:
    """A model trained on findings that give the answer learns to read it, and its measured performance is false."""
    findings = [classifier_text(example.row.text or "") for example in examples]
    for index, task in enumerate(tasks):
        patterns = {value: _names(task, bool(value)) for value in (0.0, 1.0)}
        rows = [
            example.row
            for example, text in zip(examples, findings, strict=True)
            if (pattern := patterns.get(example.labels[index])) and pattern.search(text)
        ]
        if rows:
            log.warning(
                "The findings of %s state their own %s label, which inflates the score.", _numbers(rows), task.name
            )


def languages_of(examples: Sequence[Example]) -> tuple[str, ...]:
    counts = Counter(language_of(example.row.text) for example in examples if example.row.text)
    return tuple(sorted(name for name, count in counts.items() if count >= LANGUAGE_SHARE * counts.total()))


def _names(task: Task, positive: bool) -> re.Pattern[str]:
    outcome = task.outcome(positive)
    names = {name.lower() for name in (outcome.label, outcome.text, *outcome.synonyms)} - EVERYDAY_WORDS
    spelt = (r"[\s-]?".join(map(re.escape, re.split(r"[\s-]+", name))) for name in names)
    return re.compile(rf"(?<![a-z])(?:{'|'.join(spelt) or '(?!)'})(?![a-z])", re.IGNORECASE)


def _missing_roles(network: Network, row: Row) -> str | None:
    missing = [role for role in network.roles if role not in row.volumes]
    if set(missing) - set(network.optional_roles) or (missing and len(missing) == len(network.roles)):
        return " ".join(row.left_out[role] for role in missing if role in row.left_out) or f"no {', '.join(missing)}"
    return None


def _numbers(rows: Sequence[Row]) -> str:
    first = ", ".join(str(row.number) for row in rows[:5])
    return f"row {first}" if len(rows) == 1 else f"{len(rows)} rows ({first}{', ...' if len(rows) > 5 else ''})"
