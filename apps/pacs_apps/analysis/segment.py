"""Running the segmenter, and taking its mask back to the source series."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pacs_apps.analysis.gate import SEGMENTATION
from pacs_apps.analysis.job import Job
from pacs_apps.analysis.pixels import Prepared
from pacs_apps.analysis.plan import Reading
from pacs_apps.results.content import Outline, source_stack
from pacs_apps.results.picture import picture_of
from pacs_apps.series import Series
from pacs_models.aids import NO_TUMOUR
from pacs_models.errors import UnfitInput
from pacs_models.finding import Finding
from pacs_models.imaging.geometry import RAS_TO_LPS, apply, pose_of
from pacs_models.imaging.grid import Preprocessed
from pacs_models.roles import Role


def segment(job: Job, prepared: list[Prepared]) -> list[Prepared]:
    """Each reading gets the mask, or is settled by the want of a tumour."""
    reading, images = next(((one, images) for one, images in prepared if one.segments), (None, None))
    if reading is None:
        return prepared
    if images is not None:
        reading = _segmented(job, reading, images)
    others = [(one.gated(job, reading), images) for one, images in prepared if not one.segments]
    return [(reading, None), *((one, images if one.open_heads else None) for one, images in others)]


def _segmented(job: Job, reading: Reading, images: Preprocessed) -> Reading:
    card = reading.model.card
    try:
        mask = job.aids.mask(images)
    except UnfitInput as error:
        return reading.unfit(str(error))
    if mask.any():
        found = Finding(task=SEGMENTATION.task.name, model=card.name, model_version=card.version, label="tumour")
        picture = picture_of(images, reading.series, mask)
        outline = outline_on(reading.series[picture.role], picture.role, images, mask)
        reading = replace(reading.answered((found,), picture, outline), mask=mask)
    else:
        reading = reading.answered((card.abstain(SEGMENTATION, "not_applicable", NO_TUMOUR),))
    reading.keep(reading.findings, reading.picture, reading.outline)
    return reading


def outline_on(series: Series, role: Role, images: Preprocessed, mask: NDArray[np.bool_]) -> Outline:
    """Each slice is sampled at its own place, so that tilt and uneven spacing do no harm."""
    stack = source_stack(series, role)
    shared = stack.acquisition
    to_patient = RAS_TO_LPS @ pose_of(images.to_native[role]) @ images.grid.affine
    to_voxel, [box] = np.linalg.inv(to_patient).astype(np.float64), ndimage.find_objects(mask.astype(np.uint8))
    low, high = np.array([(span.start - 1, span.stop) for span in box]).T
    pixels = np.indices((shared.rows, shared.columns)).reshape(2, -1).T * shared.pixel_spacing
    offsets = pixels[:, ::-1] @ stack.axes[:2] @ to_voxel[:3, :3].T
    nearest, farthest = offsets.min(axis=0), offsets.max(axis=0)
    slices = np.zeros((len(stack.frames), shared.rows * shared.columns), bool)
    for plane, frame in zip(slices, stack.frames, strict=True):
        corner = apply(to_voxel, np.array(frame.position))
        if (corner + farthest > low).all() and (corner + nearest < high).all():
            points = corner + offsets
            near = ((points > low) & (points < high)).all(axis=1)
            plane[near] = ndimage.map_coordinates(mask, points[near].T, np.float32, order=1) > 0.5
    # Registration to MNI152 changes a head's size, which the determinant undoes.
    millilitres = float(mask.sum() * abs(np.linalg.det(to_patient)) / 1000)
    return Outline(role, millilitres, slices.reshape(-1, shared.rows, shared.columns))
