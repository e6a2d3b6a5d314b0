"""`train`, and the options that every command on a dataset shares."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pacs_models.card import ModelCard
    from pacs_models.dataset import Dataset

app = typer.Typer()

Data = Annotated[Path, typer.Option(help="The dataset's table: CSV, TSV or xlsx.")]
Cache = Annotated[
    Path | None, typer.Option(help="Where native images are kept once preprocessed; by default beside the table.")
]
AidFolders = Annotated[
    list[Path] | None, typer.Option("--aid", help="A segmenter or synthesiser that completes each row. Repeatable.")
]
Settings = Annotated[list[str] | None, typer.Option("--set", help="Change the recipe, as in training.epochs=5.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model or an unfinished run in the folder.")]


def open_dataset(table: Path, cache: Path | None = None) -> "Dataset":
    """A dataset whose `study` folders become volumes as they do in service."""
    from pacs_models.dataset import read_dataset

    def study_volumes(folder, roles):  # type: ignore[no-untyped-def]
        from pacs_apps import volumes

        return volumes.study_volumes(folder, roles)

    return read_dataset(table, study_volumes=study_volumes, cache=cache)


def print_card(card: "ModelCard", folder: Path) -> None:
    demo = " It is a DEMO model: synthetic data went into it." if card.demo else ""
    typer.echo(f"{card.name} {card.version} is in {folder}.{demo}")
    if card.makes:
        from pacs_models.aids import measured as in_words

        typer.echo(f"It makes the {card.makes}: {in_words(card)}.")
    for head in card.heads:
        measured = head.performance
        score = "not measured: the test rows do not hold both classes"
        if measured and measured.auc_interval:
            low, high = measured.auc_interval
            score = f"AUC {measured.auc:.3f} (95% CI {low:.2f} to {high:.2f}) on {measured.cases} test rows"
            score += f", {measured.positives} of them {head.task.positive.label}"
        typer.echo(f"{head.task.name}: threshold {head.threshold:.3f}, {score}.")


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe, such as report or lvo, or a YAML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    task: Annotated[list[str] | None, typer.Option(help="A task's name or YAML file. Repeat it for several.")] = None,
    more_tasks: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    settings: Settings = None,
    init: Annotated[Path | None, typer.Option(help="A model folder to start from.")] = None,
    pairs: Annotated[Path | None, typer.Option(help="A table of volumes and reports for the recipe's stage 1.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model. The same command again resumes an interrupted run."""
    from pacs_models.recipes import load_recipe
    from pacs_models.tasks import load_task

    chosen = load_recipe(recipe, settings or ())
    chosen = chosen.model_copy(update={"init": init or chosen.init})
    tasks = [load_task(name) for given in (*(task or ()), *(more_tasks or ())) for name in given.split(",")]
    dataset = open_dataset(data, cache)
    for asked in tasks:
        dataset.labels(asked)  # A wrong label is named before torch takes its seconds to load.

    from pacs_models.pretraining.stages import stage1_recipe, train_in_stages

    if pairs:
        stage1_recipe(chosen)  # Pairs that nothing would read are an error.
    unlabelled = pairs and open_dataset(pairs, cache)
    print_card(train_in_stages(chosen, dataset, tasks, out, seed, pairs=unlabelled, overwrite=overwrite), out)
