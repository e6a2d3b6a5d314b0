"""Stage 1 on pairs, then stage 2 on labels. Both go through the one training loop."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from pydantic import ValidationError

from pacs_models.card import ModelCard
from pacs_models.dataset import Dataset, read_dataset
from pacs_models.errors import InputError
from pacs_models.networks.classifier import ClassifierOptions
from pacs_models.recipes import Recipe, TrainingSettings, load_recipe
from pacs_models.schema import explain
from pacs_models.splits import Splits, position, split
from pacs_models.tasks import Task, load_task
from pacs_models.training.examples import labelled
from pacs_models.training.train import train

log = logging.getLogger(__name__)

STAGE1 = "stage1"  # within the model's folder; serving does not need it
FEWEST_PAIRS = 2


def stage1_recipe(recipe: Recipe) -> Recipe:
    """It shares the recipe's image settings, and such training settings as it does not name itself."""
    stage = recipe.stage1
    if stage is None:
        raise InputError(f"The recipe {recipe.name} has no stage 1. Try lvo, lvo-ssc, lvo-sscm, lvo-smc or mri-ssc.")
    shared = {key: value for key, value in recipe.network.items() if key not in ClassifierOptions.model_fields}
    try:
        training = TrainingSettings.model_validate(recipe.training.model_dump() | stage.training)
    except ValidationError as error:
        raise explain(error, f"Recipe {recipe.name}, stage1.training") from error
    return Recipe(
        name=f"{recipe.name}-{STAGE1}",
        architecture=stage.architecture,
        network=shared | {"encoder": recipe.architecture} | stage.network,
        training=training,
        split=recipe.split,
        init=recipe.init,
    )


def held_out(splits: Splits) -> set[str]:
    return {row.patient for row in (*splits.validation, *splits.test)}


def pretrain(
    recipe: Recipe | str | Path,
    pairs: Dataset | Path,
    out: Path,
    seed: int = 0,
    *,
    leave_out: Collection[str] | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> ModelCard:
    """Run stage 1 into `out`, without the patients in `leave_out`.

    By default those are all whom the recipe's split would make validation or test patients, were they labelled.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    pairs = pairs if isinstance(pairs, Dataset) else read_dataset(pairs)
    first = stage1_recipe(recipe)
    assert recipe.stage1
    if not any(row.text for row in pairs.rows):
        raise InputError(f"Stage 1 of {recipe.name} learns from reports, and {pairs.path} has no text. See --pairs.")
    barred = held_out(split(pairs.rows, recipe.split)) if leave_out is None else set(leave_out)
    rows = [row for row in pairs.rows if row.patient not in barred]
    if len(rows) < FEWEST_PAIRS:
        raise InputError(f"{pairs.path} has too few pairs once validation and test patients are left out.")
    if len(rows) < len(pairs.rows) and not quiet:
        log.warning("Stage 1 leaves out %d rows of validation and test patients.", len(pairs.rows) - len(rows))
    validates = {row.id: position(row.patient, f"{recipe.split.key} 1") < recipe.stage1.validation for row in rows}
    splits = Splits(*(tuple(row for row in rows if validates[row.id] == side) for side in (False, True)))
    return train(first, pairs.subset(rows), (), out, seed, splits=splits, overwrite=overwrite, quiet=quiet)


def train_in_stages(
    recipe: Recipe | str | Path,
    dataset: Dataset | Path,
    tasks: Sequence[Task | str],
    out: Path,
    seed: int = 0,
    *,
    pairs: Dataset | Path | None = None,
    splits: Splits | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> ModelCard:
    """`train`, after the recipe's stage 1 if it has one. The same call again resumes whichever was interrupted.

    Without `pairs`, a stage 1 that is optional or that `init` stands for is passed over, and any other learns from
    the dataset's own reports.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    if recipe.stage1 and (pairs or not (recipe.stage1.optional or recipe.init)):
        asked = [task if isinstance(task, Task) else load_task(task) for task in tasks]
        if not asked:
            raise InputError(f"The recipe {recipe.name} trains a classifier: name a task with --task.")
        with_label = {row.patient for row in labelled(dataset, asked).rows}
        barred = held_out(splits or split(dataset.rows, recipe.split)) & with_label
        pretrain(recipe, pairs or dataset, out / STAGE1, seed, leave_out=barred, overwrite=overwrite, quiet=quiet)
        recipe = recipe.model_copy(update={"init": out / STAGE1})
    return train(recipe, dataset, tasks, out, seed, splits=splits, overwrite=overwrite, quiet=quiet)
