"""The standard grid, and a head on it.

A native volume is a `SimpleITK.Image` in DICOM's patient coordinates (LPS). On the standard grid a volume is an
array indexed [x, y, z] in RAS order: x grows towards the patient's right, y to the front, z upwards. The grid is
centred on the MNI152 midline, so flipping axis 0 mirrors the hemispheres.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from pacs_models.roles import Role

if TYPE_CHECKING:
    import SimpleITK as sitk

# Raised whenever the same input would give other voxels, so that a model is never fed what it was not trained on.
PREPROCESSING_VERSION = 1
CENTRE_RAS = (0.0, -17.5, 18.5)


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, int, int] = (182, 218, 182)
    spacing: float = 1.0

    @property
    def affine(self) -> NDArray[np.float64]:
        """Voxel index to MNI152 millimetres, as NIfTI stores it."""
        affine = np.diag([self.spacing] * 3 + [1.0])
        affine[:3, 3] = np.array(CENTRE_RAS) - self.spacing * (np.array(self.shape) - 1) / 2
        return affine


@dataclass(frozen=True)
class Preprocessed:
    """Stripped, registered volumes, zero outside the brain. CTA is in HU; recipes crop and normalise."""

    volumes: dict[Role, NDArray[np.float32]]
    brain_mask: NDArray[np.bool_]
    grid: Grid = Grid()
    scores: dict[str, float] = field(default_factory=dict)  # of the quality gate
    to_native: "dict[Role, sitk.Transform]" = field(default_factory=dict)  # grid point to source point, both LPS
