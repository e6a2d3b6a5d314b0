"""From series to model input, once for all the models that share it."""

from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from pacs_apps import volumes
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.plan import Reading
from pacs_apps.series import Series
from pacs_apps.volumes.vertex import top_was_enough
from pacs_models.errors import UnfitInput
from pacs_models.imaging import files, quality_picture
from pacs_models.imaging.gate import Refusal
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.preprocess import STANDARD, preprocess, preprocess_sound
from pacs_models.roles import ROLES, Role

Prepared = tuple[Reading, Preprocessed | None]  # with no images where the reading is settled


@dataclass(frozen=True)
class Built:
    readings: list[Reading]
    volumes: dict[Role, sitk.Image]


def build_volumes(readings: list[Reading]) -> Built:
    """The roles that open readings need, and no others."""
    built: dict[Role, sitk.Image] = {}
    for role, series in _needed(readings).items():
        try:
            if role in _needed(readings):
                built[role] = _build(series, role)
        except UnfitInput as error:
            readings = [reading.without(role, str(error)) for reading in readings]
    return Built(readings, built)


def preprocess_volumes(job: Job, built: Built) -> list[Prepared]:
    """On the standard grid, from which each network takes its own input."""
    readings = built.readings
    heads: dict[Role, Preprocessed] = {}
    for kind in (("cta",), tuple(role for role in ROLES if role != "cta")):
        while series := {role: one for role, one in _needed(readings).items() if role in kind}:
            try:
                head = _preprocessed(series, built.volumes, STANDARD)
            except UnfitInput as refusal:
                _keep_quality(job.request.cache, refusal)
                readings = [_refused(one, refusal) if series.keys() & one.series else one for one in readings]
            else:
                _keep_quality(job.request.cache, head)
                heads |= dict.fromkeys(series, head)
                break
    return [(reading, _share(reading, heads) if reading.open_heads else None) for reading in readings]


def preprocess_series(series: dict[Role, Series], grid: Grid = STANDARD) -> Preprocessed:
    """Both steps, with no model to excuse an unfit series."""
    return _preprocessed(series, {role: _build(one, role) for role, one in series.items()}, grid)


def preprocess_sound_series(series: dict[Role, Series], grid: Grid) -> Preprocessed:
    """Both steps, without the MRI contrasts that are unfit."""
    if "cta" in series:
        return preprocess_series(series, grid)
    return preprocess_sound(volumes.build_each(series), grid)[0]


def _build(series: Series, role: Role) -> sitk.Image:
    return volumes.build(series, role, top_only=role == "cta")


def _needed(readings: list[Reading]) -> dict[Role, Series]:
    return {role: one for reading in readings if reading.open_heads for role, one in reading.series.items()}


def _preprocessed(series: dict[Role, Series], built: dict[Role, sitk.Image], grid: Grid) -> Preprocessed:
    if list(series) != ["cta"]:
        return preprocess({role: built[role] for role in ROLES if role in series}, grid)
    try:
        head = preprocess({"cta": built.pop("cta")}, grid)
        if top_was_enough(series["cta"], head):
            return head
    except UnfitInput:
        if top_was_enough(series["cta"], None):
            raise
    return preprocess({"cta": volumes.build(series["cta"], "cta")}, grid)


def _refused(reading: Reading, refusal: UnfitInput) -> Reading:
    if isinstance(refusal, Refusal) and refusal.dispensable:
        return reading.without(refusal.dispensable, str(refusal))
    return reading.unfit(str(refusal))


def _share(reading: Reading, heads: dict[Role, Preprocessed]) -> Preprocessed:
    head = heads[next(iter(reading.series))]
    return replace(head, volumes={role: head.volumes[role] for role in reading.series})


def _keep_quality(folder: Path | None, result: Preprocessed | UnfitInput) -> None:
    if folder is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(result, UnfitInput):
        (folder / files.QUALITY_PICTURE).unlink(missing_ok=True)
        files.write_refusal(folder, result)
    else:
        quality_picture.draw(result, folder / files.QUALITY_PICTURE)
        files.write_scores(folder, result)
