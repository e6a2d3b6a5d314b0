"""One model, measured on patients that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pacs_models.card import ModelCard, read_card
from pacs_models.dataset import Dataset
from pacs_models.errors import InputError
from pacs_models.evaluation import columns, statistics
from pacs_models.evaluation.answers import Answers, Truth, abstentions, aid_notes, ask, open_model, seen_by
from pacs_models.evaluation.results import Evaluation, Subgroup, TaskEvaluation
from pacs_models.evaluation.statistics import Scored
from pacs_models.evaluation.wording import count_of
from pacs_models.tasks import Task


def evaluate(
    folder: Path,
    dataset: Dataset,
    *,
    tasks: Sequence[str] = (),
    by: Sequence[str] = (),
    readers: Sequence[str] = (),
    skip_seen: bool = False,
    gate: bool = True,
    aids: Sequence[Path] = (),
    quiet: bool = False,
) -> Evaluation:
    """By default, on each of the model's tasks that the dataset has a column for."""
    card = read_card(folder)
    asked = _tasks(card, folder, dataset, tasks)
    notes = [f"No column of labels for {head.task.name}." for head in card.heads if not (tasks or head.task in asked)]
    known = {row.id for task in asked for row in Truth.of(dataset, task).dataset.rows}
    if not known:
        raise InputError(f"{dataset.path} has no row with a label for {', '.join(task.name for task in asked)}.")
    labelled = dataset.subset(row for row in dataset.rows if row.id in known)
    for column in by:
        columns.groups(labelled, column)
    columns.check_readers(readers, labelled, asked)

    seen = {patient for one in (folder, *aids) for patient in seen_by(one, labelled.rows)}
    fresh = labelled.subset(row for row in labelled.rows if row.patient not in seen)
    if seen:
        took_part = f"{count_of(len(seen), 'patient')} who took part in training or pretraining this model"
        took_part += " or its aids" if aids else ""
        if not fresh.rows:
            raise InputError(f"{dataset.path} holds only {took_part}. Evaluate it on others.")
        if not skip_seen:
            first = next(row.number for row in labelled.rows if row.patient in seen)
            raise InputError(
                f"{dataset.path} holds {took_part}, the first in row {first}. "
                f"Add --skip-seen to evaluate on the other {count_of(len(fresh.rows))}."
            )
        notes.append(f"Left out {took_part} ({count_of(len(labelled.rows) - len(fresh.rows))}).")

    answers = ask(open_model(folder, gate, aids), fresh, quiet=quiet)
    return Evaluation(
        model=card.name,
        model_version=card.version,
        data=dataset.path.name,
        data_fingerprint=dataset.fingerprint(),
        synthetic_data=any(row.synthetic for row in fresh.rows),
        demo_model=any(read_card(one).demo for one in (folder, *aids)),
        gate=gate,
        notes=notes + aid_notes(aids),
        tasks=[
            measure(Truth.of(fresh, task), answers, dataset.labels(task).count(None), by, readers, len(asked) == 1)
            for task in asked
        ],
    )


def measure(
    truth: Truth, answers: Answers, unlabelled: int, by: Sequence[str], readers: Sequence[str], only_task: bool
) -> TaskEvaluation:
    every_row = answers.scored(truth)
    rows, positives = every_row[every_row.answered], every_row[truth.positive]
    return TaskEvaluation(
        task=truth.task,
        threshold=rows.threshold,
        labelled=len(truth.positive),
        unlabelled=unlabelled,
        abstained=len(truth.positive) - len(rows.positive),
        abstentions=abstentions(truth, [answers]),
        scores=statistics.scores(rows),
        sensitivity_with_abstentions=statistics.proportion(positives.called, positives.patient),
        brier=np.square(rows.probability - rows.positive).mean() if len(rows.positive) else None,
        roc=statistics.roc([rows]),
        calibration=statistics.calibration([rows]),
        readers=columns.readers(readers, truth, every_row.answered, only_task),
        subgroups={column: _subgroups(truth.dataset, column, every_row) for column in by},
    )


def _subgroups(dataset: Dataset, column: str, every_row: Scored) -> list[Subgroup]:
    values, group = columns.groups(dataset, column)
    parts = {value: every_row[group == number] for number, value in enumerate(values)}
    return [
        Subgroup(value=value, abstained=int((~part.answered).sum()), scores=statistics.scores(part[part.answered]))
        for value, part in sorted(parts.items(), key=lambda item: (item[0] == columns.BLANK, item[0].casefold()))
    ]


def _tasks(card: ModelCard, folder: Path, dataset: Dataset, names: Sequence[str]) -> list[Task]:
    own = {head.task.name: head.task for head in card.heads}
    dataset.require_input_of(card)
    dataset.require_column(own, "to hold the labels")
    chosen = {name.lower() for name in names} or set(dataset.columns) & set(own)
    if foreign := chosen - set(own):
        raise InputError(f"{folder} answers {', '.join(own)}, not {', '.join(sorted(foreign))}.")
    return [task for name, task in own.items() if name in chosen]
