"""N4 bias field correction (Tustison et al. 2010), as ITK has it, on a coarse copy of the brain."""

import numpy as np
import SimpleITK as sitk

from pacs_models.imaging.geometry import Mask, Voxels, to_image
from pacs_models.imaging.template import WORK

_STEP = 3  # voxels of the WORK grid: the field is smooth, and N4's time goes with the number of samples
_ITERATIONS = (20, 15, 10)  # each level halves the spline's knot spacing


def bias_field(voxels: Voxels, mask: Mask) -> sitk.Image:
    """The field to divide by, in standard space, with a geometric mean of 1 over the mask. Inputs are on `WORK`."""
    affine = WORK.affine @ np.diag([_STEP, _STEP, _STEP, 1])
    coarse = voxels[::_STEP, ::_STEP, ::_STEP]
    inside = mask[::_STEP, ::_STEP, ::_STEP] & (coarse > 0.1 * np.median(voxels[mask])) & (coarse > 0)
    if not inside.any():
        return to_image(np.ones_like(coarse), affine)
    image = to_image(coarse, affine)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_ITERATIONS)
    n4.SetConvergenceThreshold(1e-4)
    n4.Execute(image, to_image(inside, affine))
    logarithm = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(image)).T
    return to_image(np.exp(logarithm - logarithm[inside].mean()), affine)
