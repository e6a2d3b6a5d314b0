"""`segment`."""

from pathlib import Path
from typing import Annotated

import typer

from pacs_bridge.cli.train import AidFolders, Cache, Data, open_dataset

app = typer.Typer()


@app.command()
def segment(
    model: Annotated[Path, typer.Argument(help="A segmenter's folder.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The folder for the new dataset.csv and its masks.")],
    aids: AidFolders = None,
    cache: Cache = None,
) -> None:
    """Draw the tumour masks that a dataset lacks, for the recipes that train on them."""
    from pacs_models.card import read_card
    from pacs_models.errors import InputError

    if read_card(model).makes != "mask":
        raise InputError(f"{model} is not a segmenter. Train one with the recipe mri-segmenter.")
    dataset = open_dataset(data, cache)

    from pacs_models.model import load_aids
    from pacs_models.segmented_dataset import DRAWN, KEPT, TABLE, segment_dataset

    fates = segment_dataset(load_aids([model, *(aids or ())]), dataset, out)
    without = fates.total() - fates[DRAWN] - fates[KEPT]
    typer.echo(f"Wrote {out / TABLE}. Masks: {fates[DRAWN]} {DRAWN}, {fates[KEPT]} {KEPT}. Rows with none: {without}.")
