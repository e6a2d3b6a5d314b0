"""From a recipe and a dataset to a model folder."""

import hashlib
import json
import logging
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import torch
from pydantic import ValidationError
from rich.console import Console
from scipy.special import expit
from torch import Tensor

from pacs_models.card import CARD, Head, ModelCard, read_card
from pacs_models.dataset import Dataset, Row, read_dataset
from pacs_models.errors import InputError
from pacs_models.evaluation.metrics import performance
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.model import require_usable, version_of
from pacs_models.networks import network_class
from pacs_models.networks.base import Example, Network
from pacs_models.networks.classifier import Classifier
from pacs_models.recipes import Recipe, load_recipe
from pacs_models.schema import explain
from pacs_models.seen import SeenPatients, read_seen
from pacs_models.splits import Splits, split
from pacs_models.tasks import Task, load_task
from pacs_models.training import examples as rows
from pacs_models.training.calibration import calibrate
from pacs_models.training.checkpoint import CHECKPOINT, read_position
from pacs_models.training.loop import Loop
from pacs_models.training.processes import make_accelerator

log = logging.getLogger(__name__)


def train(
    recipe: Recipe | str | Path,
    dataset: Dataset | Path,
    tasks: Sequence[Task | str],
    out: Path,
    seed: int = 0,
    *,
    splits: Splits | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> ModelCard:
    """Train a model into `out`. The same call again resumes an interrupted run, or returns the finished model.

    `tasks` is empty for a network that is no classifier. `splits` replaces the recipe's split of the dataset's rows.
    """
    recipe = recipe if isinstance(recipe, Recipe) else load_recipe(recipe)
    dataset = dataset if isinstance(dataset, Dataset) else read_dataset(dataset)
    asked = list({task.name: task for task in (t if isinstance(t, Task) else load_task(t) for t in tasks)}.values())
    splits = splits or split(dataset.rows, recipe.split)
    if recipe.stage1 and not (recipe.stage1.optional or recipe.init):
        raise InputError(f"The recipe {recipe.name} needs its stage 1 first: give it pairs, or a folder to start from.")
    if recipe.init and recipe.init.resolve() == out.resolve():
        raise InputError("A model cannot replace the one that it starts from. Choose another folder.")
    parent = read_card(recipe.init) if recipe.init else None
    run = _run_hash(recipe, dataset, asked, splits, seed, parent)
    if finished := _finished(out, run, overwrite):
        return finished

    accelerator = make_accelerator(recipe.training)
    console = Console(stderr=True, quiet=quiet or not accelerator.is_main_process, markup=False, highlight=False)
    torch.manual_seed(seed)
    network, dataset = _build(recipe, rows.labelled(dataset, asked), asked, parent, console)
    examples = rows.examples_for(network, dataset)
    inherited = read_seen(recipe.init) if recipe.init else SeenPatients()

    def usable(part: Sequence[Row]) -> list[Example]:
        return [examples[row.id] for row in part if row.id in examples]

    training, validation = usable(splits.train), usable(splits.validation)
    seen = inherited.among(row.patient for row in splits.test)
    test = usable([row for row in splits.test if row.patient not in seen])
    rows.require_both_classes(asked, training)
    if network.source == "report":
        rows.warn_of_stated_labels(asked, list(examples.values()))
    console.print(
        f"{recipe.name}: {len(training)} rows to train on, {len(validation)} to validate, {len(test)} to test."
    )

    checkpoint = out / CHECKPOINT
    if accelerator.is_main_process and (position := read_position(checkpoint)) and position.run != run:
        checkpoint.unlink()
    accelerator.wait_for_everyone()
    network.prepare(training)
    loop = Loop(network, recipe.training, accelerator, seed)
    out_of_fold = network.fit(training + validation) if isinstance(network, Classifier) else None
    score = loop.fit(training, validation, checkpoint, run, console) if out_of_fold is None else None
    heads = _heads(loop, validation if out_of_fold is None else training + validation, out_of_fold, test)
    test_score = network.validation_score(loop.outputs(loop.encoded(test))) if network.makes and test else None

    if accelerator.is_main_process:
        out.mkdir(parents=True, exist_ok=True)
        (out / CARD).unlink(missing_ok=True)  # The card comes last: a folder that has one is whole.
        network.save(out)
        inherited.plus(example.row.patient for example in training + validation).write(out)
        images = training[0].sample().images
        settings = recipe.model_dump(mode="json", exclude={"init"})
        card = ModelCard(
            name=recipe.name,
            version=version_of(out),
            created=datetime.now(UTC),
            architecture=recipe.architecture,
            recipe=settings | {"network": network.options.model_dump(mode="json")},
            heads=heads,
            source=network.source,
            roles=network.roles,
            optional_roles=network.optional_roles,
            needs_mask=network.needs_mask,
            makes=network.makes,
            languages=rows.languages_of(training) if network.source == "report" else (),
            preprocessing_version=PREPROCESSING_VERSION if images else None,
            grid=images.grid if images else None,
            data_fingerprint=dataset.fingerprint(),
            demo=any(example.row.synthetic for example in examples.values()) or bool(parent and parent.demo),
            seed=seed,
            parent=f"{parent.name} {parent.version}" if parent else "",
            validation_score=score,
            test_score=test_score,
            run=run,
        )
        partial = out / f".{CARD}.partial"
        partial.write_text(card.model_dump_json(indent=2), encoding="utf-8")
        partial.replace(out / CARD)
        checkpoint.unlink(missing_ok=True)
    accelerator.wait_for_everyone()
    return read_card(out)


def _run_hash(
    recipe: Recipe, dataset: Dataset, tasks: Sequence[Task], splits: Splits, seed: int, parent: ModelCard | None
) -> str:
    settings = recipe.model_dump_json(exclude={"init": True, "training": {"workers", "checkpoint_seconds"}})
    sides = [[row.id for row in part] for part in (splits.train, splits.validation, splits.test)]
    parts = [settings, dataset.fingerprint(), [task.model_dump() for task in tasks], sides, seed, PREPROCESSING_VERSION]
    return hashlib.sha256(json.dumps([parts, parent and parent.version]).encode()).hexdigest()[:16]


def _finished(out: Path, run: str, overwrite: bool) -> ModelCard | None:
    """The model of this very run, if it is there. Another run's work is replaced only on request."""
    if overwrite:
        return None
    card = read_card(out) if (out / CARD).exists() else None
    found = card or read_position(out / CHECKPOINT)
    if found and found.run != run:
        what = "a model" if card else "an unfinished run"
        raise InputError(f"{out} holds {what} with other data or settings. Choose another folder, or add --overwrite.")
    return card


def _build(
    recipe: Recipe, dataset: Dataset, tasks: Sequence[Task], parent: ModelCard | None, console: Console
) -> tuple[Network, Dataset]:
    """The network at its starting weights, and the dataset with the images that it reads on the grid."""
    architecture = network_class(recipe.architecture)
    if issubclass(architecture, Classifier) and not tasks:
        raise InputError(f"The recipe {recipe.name} trains a classifier: name a task with --task.")
    try:
        options = architecture.Options.model_validate(recipe.network)
    except ValidationError as error:
        raise explain(error, f"Recipe {recipe.name}, network") from error
    if wanted := getattr(options, "roles", ()):
        if native := sum(not row.on_grid and bool(row.volumes or row.study) for row in dataset.rows):
            console.print(f"Preprocessing {native} studies into {dataset.cache}, unless they are there already.")
        dataset = dataset.on_grid(wanted)
        optional = getattr(options, "optional_roles", ())
        roles = rows.usual_roles(dataset, wanted, optional)
        console.print(f"Images: {', '.join(roles)}.")
        options = options.model_copy(
            update={"roles": roles, "optional_roles": tuple(r for r in optional if r in roles)}
        )
    if not (parent and recipe.init):
        return architecture(options, tasks), dataset
    require_usable(parent, recipe.init)
    network = architecture(options, tasks, recipe.init if parent.architecture == recipe.architecture else None)
    network.start_from(recipe.init)
    return network, dataset


def _heads(
    loop: Loop, validation: Sequence[Example], logits: Tensor | None, test: Sequence[Example]
) -> tuple[Head, ...]:
    """Each task calibrated on the validation rows, then measured on the test rows."""
    tasks = loop.network.tasks
    if not isinstance(loop.network, Classifier):
        return ()

    def known(examples: Sequence[Example], logits: Tensor | None) -> list[tuple[Tensor, Tensor]]:
        labels = torch.tensor([example.labels for example in examples]).reshape(-1, len(tasks))
        if logits is None:
            logits = loop.outputs(loop.encoded(examples), as_served=True)["logits"] if examples else labels
        return [(x[~y.isnan()].double(), y[~y.isnan()].double()) for x, y in zip(logits.T, labels.T, strict=True)]

    heads = []
    for task, (x, y), (test_x, test_y) in zip(tasks, known(validation, logits), known(test, None), strict=True):
        head = calibrate(task, x.numpy(), y.numpy())
        if not head.calibrated:
            log.warning("%s is not calibrated: the validation rows do not hold both classes.", task.name)
        if len(test_y):
            measured = performance(test_y.numpy(), expit(head.slope * test_x.numpy() + head.intercept), head.threshold)
            head = head.model_copy(update={"performance": measured})
        heads.append(head)
    return tuple(heads)
