"""A stripped head on the template: what the MRI and CTA paths have in common."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage

from pacs_models.imaging.geometry import (
    Mask,
    Matrix,
    Voxels,
    affine_of,
    apply,
    array_of,
    centre_of,
    resample,
    shrink,
    to_image,
    translation,
)
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.registration import Fixed, Moving, register, search
from pacs_models.imaging.template import WORK, template

ATTEMPTS = 3


@dataclass(frozen=True)
class Alignment:
    """A head that has passed the gate."""

    pose: Matrix
    mask: Mask  # on the WORK grid
    scores: dict[str, float]


def to_grid(mask: NDArray[Any], grid: Grid) -> Voxels:
    """A mask on the `WORK` grid, with its steps smoothed away. Its edge is at 0.5."""
    smooth = ndimage.gaussian_filter(mask.astype(np.float32), 0.7, radius=1)
    return resample(to_image(smooth, WORK.affine), np.eye(4), grid)


def head_centre(image: sitk.Image) -> NDArray[np.float64]:
    """Of the top 160 mm of whatever is bright, so that neck and shoulders do not count."""
    coarse = shrink(image, 6)
    voxels, affine = array_of(coarse), affine_of(coarse)
    bright = voxels >= min(voxels.mean(), voxels.max())  # Rounding can put a blank scan's mean above its voxels.
    height = apply(affine, np.moveaxis(np.indices(voxels.shape), 0, -1))[..., 2]
    return centre_of(bright & (height > height[bright].max() - 160), affine)


def poses_by_shape(mask: sitk.Image) -> list[Matrix]:
    """Poses that lay the template's outline on that of a native brain mask, best first."""
    inside = array_of(mask) > 0.5
    if not inside.any():
        return []
    start = translation(centre_of(inside, affine_of(mask)) - template().centre)
    moving = Moving.of(mask, blur=4)
    rough = search(_outline(2.0), moving, start)[:ATTEMPTS]
    return [register(_outline(2.0), moving, pose, rigid=False, count=5000).matrix for pose in rough]


def refine_by_shape(mask: sitk.Image, pose: Matrix) -> Matrix:
    return register(_outline(1.0), Moving.of(mask, blur=2), pose, rigid=False).matrix


def view(image: sitk.Image, pose: Matrix, outside: float = 0.0) -> tuple[Voxels, Mask]:
    """The image on the `WORK` grid, and the part of that grid which it covers."""
    voxels = resample(image, pose, WORK, np.nan)
    seen = ~np.isnan(voxels)
    return np.where(seen, voxels, np.float32(outside)), seen


@functools.cache
def _outline(blur: float) -> Fixed:
    brain = ndimage.gaussian_filter(template().brain.astype(np.float32), blur)
    return Fixed.sample(brain, abs(template().distance) < 8 * blur, WORK.affine)
