"""`phantoms`: synthetic data to try the other commands on."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


class Kind(StrEnum):
    mri = "mri"
    cta = "cta"
    reports = "reports"


@app.command()
def phantoms(
    kind: Annotated[Kind, typer.Argument(help="Tumour MRI with reports, CTA with reports, or tumour reports alone.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    seed: Annotated[int, typer.Option(min=0, help="Cohorts of different seeds share no patient.")] = 0,
    spacing: Annotated[float, typer.Option(min=1, max=8, help="Of the standard grid, in mm.")] = 4.0,
    chinese: Annotated[bool, typer.Option("--chinese", help="Write the tumour reports in Chinese.")] = False,
) -> None:
    """Write a labelled dataset of synthetic heads and reports. Models trained on it are marked DEMO."""
    from pacs_models.errors import InputError
    from pacs_models.phantoms.cohort import whole_head, write_cohort

    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty: choose a new folder, so that no dataset is overwritten.")
    if chinese and kind == Kind.cta:
        raise InputError("CTA phantoms have English reports only.")
    grid = whole_head(spacing)
    typer.echo(write_cohort(out, kind.value, count, seed, grid, languages=("zh",) if chinese else ("en",)))
