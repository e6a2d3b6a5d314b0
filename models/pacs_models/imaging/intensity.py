"""The intensities that a network reads."""

import numpy as np
from numpy.typing import NDArray

from pacs_models.roles import Role

CTA_WINDOW = (0.0, 100.0)  # HU


def normalise(
    voxels: NDArray[np.float32], brain_mask: NDArray[np.bool_], role: Role, window: tuple[float, float] = CTA_WINDOW
) -> NDArray[np.float32]:
    """MRI as z-scores over the brain, CTA as `window` mapped to 0..1; zero outside the brain.

    An MRI's scale and offset do not matter, so one that was stored normalised gives the same result.
    """
    result = np.zeros(voxels.shape, np.float32)
    if role == "cta":
        low, high = window
        result[brain_mask] = ((voxels[brain_mask] - low) / (high - low)).clip(0, 1)
        return result
    scanned = brain_mask & (voxels != 0)  # A contrast may cover less than the mask.
    values = voxels[scanned]
    if values.size and (spread := values.std()) > 0:
        result[scanned] = (values - values.mean()) / spread
    return result
