"""From series to model input, once for all the models that share it."""

from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from pacs_apps import volumes
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.plan import Reading
from pacs_models.errors import UnfitInput
from pacs_models.imaging import files, quality_picture
from pacs_models.imaging.grid import Preprocessed
from pacs_models.imaging.preprocess import preprocess
from pacs_models.roles import ROLES, Role

QUALITY_PICTURE = "qc.png"

Prepared = tuple[Reading, Preprocessed | None]  # with no images where the reading is settled


@dataclass(frozen=True)
class Built:
    readings: list[Reading]
    volumes: dict[Role, sitk.Image]


def build_volumes(readings: list[Reading]) -> Built:
    """The roles that open readings need, and no others. An unfit series settles every reading that needs it."""
    built: dict[Role, sitk.Image] = {}
    for role, series in {role: one for reading in readings for role, one in reading.series.items()}.items():
        if not any(reading.open_heads and role in reading.series for reading in readings):
            continue
        try:
            built[role] = volumes.build(series, role)
        except UnfitInput as error:
            readings = [reading.unfit(str(error)) if role in reading.series else reading for reading in readings]
    return Built(readings, built)


def preprocess_volumes(job: Job, built: Built) -> list[Prepared]:
    """On the standard grid, from which each network takes its own input."""
    needed = {role for reading in built.readings if reading.open_heads for role in reading.series}
    prepared: list[Prepared] = [(reading, None) for reading in built.readings]
    for roles in filter(None, (needed & {"cta"}, needed - {"cta"})):
        result: Preprocessed | UnfitInput
        try:
            result = preprocess({role: built.volumes[role] for role in ROLES if role in roles})
        except UnfitInput as refusal:
            result = refusal
        _keep_quality(job.request.cache, result)
        for index, reading in enumerate(built.readings):
            if reading.open_heads and roles & reading.series.keys():
                prepared[index] = _share(reading, result)
    return prepared


def _share(reading: Reading, result: Preprocessed | UnfitInput) -> Prepared:
    if isinstance(result, UnfitInput):
        return reading.unfit(str(result)), None
    return reading, replace(result, volumes={role: result.volumes[role] for role in reading.series})


def _keep_quality(folder: Path | None, result: Preprocessed | UnfitInput) -> None:
    if folder is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(result, UnfitInput):
        (folder / QUALITY_PICTURE).unlink(missing_ok=True)
        files.write_refusal(folder, result)
    else:
        quality_picture.draw(result, folder / QUALITY_PICTURE)
        files.write_scores(folder, result)
