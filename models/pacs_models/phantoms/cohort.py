"""Many phantoms as a dataset, drawn straight onto the standard grid."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import SimpleITK as sitk

from pacs_models.errors import InputError
from pacs_models.imaging.grid import PREPROCESSING_VERSION, Grid
from pacs_models.phantoms.angiogram import draw_angiogram, draw_site
from pacs_models.phantoms.canvas import Canvas, Pose
from pacs_models.phantoms.cta import draw_cta
from pacs_models.phantoms.mri import USUAL_ROLES, draw_mri
from pacs_models.phantoms.mri_report import Language, mri_report
from pacs_models.phantoms.tumour import draw_tumour
from pacs_models.roles import Role

Kind = Literal["mri", "cta", "reports"]
COARSE = Grid((40, 48, 40), 4.0)
TABLE = "dataset.csv"


def whole_head(spacing: float) -> Grid:
    """The standard grid's field of view in voxels of another size."""
    x, y, z = (round(length / spacing) for length in Grid().shape)
    return Grid((x, y, z), spacing)


def write_cohort(
    folder: Path,
    kind: Kind,
    count: int,
    seed: int = 0,
    grid: Grid = COARSE,
    *,
    roles: Sequence[Role] = USUAL_ROLES,
    languages: Sequence[Language] = ("en",),
) -> Path:
    """Returns the table. Cohorts of different seeds share no patient. `roles` and `languages` are for tumours."""
    if kind not in get_args(Kind):
        raise InputError(f"A cohort is one of {', '.join(get_args(Kind))}, not '{kind}'.")
    if count < 1 or seed < 0:
        raise InputError("A cohort needs at least one case, and a seed of 0 or more.")
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in range(count):
        name, rng = f"{kind}-{seed}-{number:05}", np.random.default_rng([seed, number, 1])
        row: dict[str, object] = {"id": name, "patient": name, "synthetic": 1}
        language = languages[number % len(languages)]
        if kind == "reports":
            tumour = draw_tumour(rng, lymphoma=None)
            rows.append(row | {"text": mri_report(rng, tumour, language), "side": tumour.side} | tumour.labels)
            continue
        canvas = Canvas.standard(grid, rng)
        if kind == "mri":
            phantom = draw_mri(canvas, rng, draw_tumour(rng, lymphoma=None), roles, language, Pose())
        else:
            phantom = draw_cta(canvas, rng, draw_angiogram(rng, draw_site(rng)), Pose())
        (folder / name).mkdir(exist_ok=True)
        files = {str(role): sitk.Cast(sitk.Round(image), sitk.sitkInt16) for role, image in phantom.volumes.items()}
        for column, image in (files | ({"mask": phantom.mask} if kind == "mri" else {})).items():
            row[column] = f"{name}/{column}.nii.gz"
            sitk.WriteImage(image, folder / f"{name}/{column}.nii.gz")
        rows.append(row | {"text": phantom.report, "side": phantom.side} | phantom.labels)
    with (folder / TABLE).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    (folder / "dataset.json").write_text(json.dumps({"format": 1, "preprocessing_version": PREPROCESSING_VERSION}))
    return folder / TABLE
