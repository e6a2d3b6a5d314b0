"""`pretrain` and `zero-shot`."""

from pathlib import Path
from typing import Annotated

import typer

from pacs_bridge.cli.train import Cache, Data, Overwrite, Settings, open_dataset, print_card

app = typer.Typer()


@app.command()
def pretrain(
    recipe: Annotated[str, typer.Argument(help="A recipe with a stage 1, such as lvo or lvo-ssc, or a YAML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder to write, which `train --init` then starts from.")],
    labelled: Annotated[
        Path | None,
        typer.Option(
            help="The table for stage 2: only its validation and test patients are left out. "
            "Without it, so is everyone who would become one if labelled."
        ),
    ] = None,
    settings: Settings = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Train an image encoder on volumes and their reports, with no labels. The same command again resumes."""
    from pacs_models.recipes import load_recipe
    from pacs_models.splits import split

    chosen, pairs = load_recipe(recipe, settings or ()), open_dataset(data, cache)
    splits = split(open_dataset(labelled).rows, chosen.split) if labelled else None

    from pacs_models.pretraining import stages

    leave_out = stages.held_out(splits) if splits else None
    print_card(stages.pretrain(chosen, pairs, out, seed, leave_out=leave_out, overwrite=overwrite), out)


@app.command("zero-shot")
def zero_shot(
    model: Annotated[Path, typer.Argument(help="A folder that `pretrain` wrote.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The CSV to write: id, score, reason.")],
    positive: Annotated[list[str], typer.Option(help="A sentence as a report would state the finding. Repeatable.")],
    negative: Annotated[list[str], typer.Option(help="A sentence as a report would deny it. Repeatable.")],
    task: Annotated[str | None, typer.Option(help="Also print the AUC against this task's column.")] = None,
    cache: Cache = None,
) -> None:
    """Rank the volumes of a dataset by text prompts. For research: the scores are no probabilities."""
    from pacs_models.tables import require_csv_name, write_table
    from pacs_models.tasks import load_task

    dataset = open_dataset(data, cache)
    labels = dataset.labels(load_task(task)) if task else None
    require_csv_name(out, dataset.path)

    from pacs_models.evaluation.metrics import auc
    from pacs_models.pretraining.scoring import Embedder
    from pacs_models.seen import read_seen

    scored = list(zip(dataset.rows, Embedder(model).zero_shot(dataset, positive, negative), strict=True))
    write_table(out, [{"id": row.id, "score": score, "reason": reason} for row, (score, reason) in scored])
    typer.echo(f"Wrote {len(scored)} rows to {out}.")
    if labels:
        seen = read_seen(model).among(row.patient for row in dataset.rows)
        fresh = [
            (label, score)
            for (row, (score, _)), label in zip(scored, labels, strict=True)
            if label is not None and score is not None and row.patient not in seen
        ]
        area = auc([label for label, _ in fresh], [score for _, score in fresh])
        figure = "cannot be measured" if area is None else f"{area:.3f}"
        typer.echo(f"AUC {figure} on the {len(fresh)} labelled rows of patients who took no part in stage 1.")
