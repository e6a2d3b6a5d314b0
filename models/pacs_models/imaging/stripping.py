"""Brain extraction for MRI, by the network that comes inside the deepbet package.

Of deepbet's two networks this is the one that reads 128³. It reads an eighth of the voxels of the other, and on
clinical thick-slice scans it is as good.
"""

import functools
from typing import Any

import numpy as np
import SimpleITK as sitk
import torch
from deepbet.utils import DATA_PATH, load_model, normalize

from pacs_models.imaging.geometry import Matrix, box, resample, to_image
from pacs_models.imaging.grid import Grid

_INPUT = Grid((128, 128, 128))


def brain_probability(image: sitk.Image, frame: Matrix, size: tuple[float, float, float]) -> sitk.Image:
    """In native space, for a box of `size` mm that `frame` takes from the origin to the head."""
    pose = frame @ box((0, 0, 0), _INPUT, np.array(size))
    voxels = resample(image, pose, _INPUT)
    low, high = np.percentile(voxels[::2, ::2, ::2], (0.5, 99.5)).tolist()
    if high <= low:
        return to_image(np.zeros_like(voxels), pose @ _INPUT.affine)
    # Unoptimised, so that TorchScript runs the same graph the first time as ever after.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        probability = network()(normalize(torch.from_numpy(voxels), low, high)[None, None])[0, 1]
    return to_image(probability.numpy(), pose @ _INPUT.affine)


@functools.cache
def network() -> Any:
    return load_model(f"{DATA_PATH}/models/bbox_model.pt", no_gpu=True)
