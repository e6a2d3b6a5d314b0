"""The MNI152 brain (ICBM 2009a, symmetric), from the copy that nilearn ships."""

import functools
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pacs_models.imaging.files import read_image
from pacs_models.imaging.geometry import Mask, Voxels, centre_of, resample
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.masks import close

# Masks are judged on this grid. It reaches past the eyes and the nose.
WORK = Grid((92, 116, 92), 2.0)
# Found by path: importing nilearn takes seconds.
_FILE = "nilearn/datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"
T1_PATH = Path(str(distribution("nilearn").locate_file(_FILE)))


@dataclass(frozen=True)
class Template:
    """Arrays on the `WORK` grid."""

    t1: Voxels
    brain: Mask  # with its fissures and basal cisterns
    distance: Voxels  # mm from the brain's surface, negative inside
    centre: NDArray[np.float64]


@functools.cache
def template() -> Template:
    t1 = resample(read_image(T1_PATH), np.eye(4), WORK)
    brain = ndimage.binary_fill_holes(close(t1 > 0.2 * t1.max(), 5))
    outside, inside = (ndimage.distance_transform_edt(side) for side in (~brain, brain))
    distance = (WORK.spacing * np.where(brain, 0.5 - inside, outside - 0.5)).astype(np.float32)
    return Template(t1, brain, distance, centre_of(brain, WORK.affine))


def region(grid: Grid, centre: tuple[float, float, float], radii: tuple[float, float, float]) -> Mask:
    """An ellipsoid in MNI152 millimetres, and its mirror image."""
    x, y, z = coordinates(grid)
    terms = (((axis - c) / r) ** 2 for axis, c, r in zip((abs(x), y, z), centre, radii, strict=True))
    return np.asarray(sum(terms)) <= 1


def coordinates(grid: Grid) -> list[Voxels]:
    """x, y and z of each voxel, in shapes that broadcast."""
    axes = zip(np.indices(grid.shape, sparse=True), grid.affine[:3, 3], strict=True)
    return [(grid.spacing * index + first).astype(np.float32) for index, first in axes]
