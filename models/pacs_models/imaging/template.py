"""The MNI152 brain (ICBM 2009a, symmetric), from the copy that nilearn ships."""

import functools
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pacs_models.imaging.files import read_image
from pacs_models.imaging.geometry import Mask, Voxels, apply, resample
from pacs_models.imaging.grid import Grid

# Masks are judged on this grid. It reaches past the eyes and the nose.
WORK = Grid((92, 116, 92), 2.0)
# Found by path: importing nilearn takes seconds.
_FILE = "nilearn/datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"


@dataclass(frozen=True)
class Template:
    """Arrays on the `WORK` grid."""

    t1: Voxels
    brain: Mask
    distance: Voxels  # mm from the brain's surface, negative inside
    points: NDArray[np.float32]  # [x, y, z, 3]: each voxel's place
    centre: NDArray[np.float64]


@functools.cache
def template() -> Template:
    t1 = resample(read_image(Path(str(distribution("nilearn").locate_file(_FILE)))), np.eye(4), WORK)
    brain = ndimage.binary_fill_holes(ndimage.binary_closing(t1 > 0.2 * t1.max(), iterations=2))
    outside, inside = (ndimage.distance_transform_edt(side) for side in (~brain, brain))
    distance = (WORK.spacing * np.where(brain, 0.5 - inside, outside - 0.5)).astype(np.float32)
    points = apply(WORK.affine, np.moveaxis(np.indices(WORK.shape), 0, -1)).astype(np.float32)
    return Template(t1, brain, distance, points, points[brain].mean(axis=0, dtype=np.float64))
