"""Random patches of a head, varied as scanners and registrations vary them."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool3d, affine_grid, grid_sample, interpolate

TURN_DEGREES = 15
ZOOM = (0.85, 1.25)  # leans to the large side, as MNI152 is larger than most heads
THICKEST_MM = 6.0


def cut_patch(volume: Tensor, within: Tensor, shape: Sequence[int], random: np.random.Generator) -> Tensor:
    """[channels, *shape] around a random voxel of `within`. Half are mirrored, and half turned and zoomed."""
    voxels = np.flatnonzero(within.numpy())
    size, patch = np.array(within.shape), np.array(shape)
    centre = np.array(np.unravel_index(random.choice(voxels), within.shape)) + random.uniform(-0.3, 0.3, 3) * patch
    start = np.rint(centre - patch / 2).clip(np.minimum(size - patch, 0), np.maximum(size - patch, 0))
    linear = np.diag([random.choice([-1.0, 1.0]), 1, 1])
    if random.random() < 0.5:
        turn = Rotation.from_euler("xyz", random.uniform(-TURN_DEGREES, TURN_DEGREES, 3), degrees=True)
        linear = turn.as_matrix() @ linear / random.uniform(*ZOOM)
    # affine_grid runs from -1 to 1 over each volume, and names the last axis first.
    matrix = np.c_[(linear * patch / size[:, None])[::-1, ::-1], ((2 * start + patch) / size - 1)[::-1]]
    grid = affine_grid(torch.tensor(matrix[None], dtype=torch.float32), [1, 1, *shape], align_corners=False)
    return grid_sample(volume[None], grid, align_corners=False)[0]


def vary_contrasts(image: Tensor, spacing: float, random: np.random.Generator) -> Tensor:
    """Each of [roles, x, y, z], in z-scores, gets its own grey scale, shading, noise and slice thickness."""
    varied = torch.zeros_like(image)
    for index, channel in enumerate(image):
        shape, scanned = channel.shape, channel.abs() > 1e-4
        if random.random() < 0.25:
            slices = max(round(shape[2] * spacing / random.uniform(spacing, max(spacing, THICKEST_MM))), 1)
            channel = _stretched(adaptive_avg_pool3d(channel[None], (shape[0], shape[1], slices))[0], shape)
        channel = channel * random.uniform(0.75, 1.25) + random.uniform(-0.08, 0.08) * channel.clamp(-3, 3).square()
        channel += _stretched(torch.from_numpy(random.normal(0, 0.2, (2, 2, 2))).float(), shape)
        if random.random() < 0.25:
            channel += torch.from_numpy(random.standard_normal(shape, np.float32)) * random.uniform(0, 0.2)
        varied[index] = channel * scanned
    return varied


def _stretched(volume: Tensor, shape: Sequence[int]) -> Tensor:
    return interpolate(volume[None, None], tuple(shape), mode="trilinear")[0, 0]
