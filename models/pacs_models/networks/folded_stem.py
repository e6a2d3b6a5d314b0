"""A convolution of stride 2 on a few channels, in a form that a GPU's matrix units can work on."""

from torch import Tensor
from torch.nn.functional import conv3d, pad

CHANNELS = 16  # cuDNN's fast kernels want a multiple of this


def folded_convolution(image: Tensor, weight: Tensor) -> Tensor:
    """`conv3d(image, weight, stride=2, padding=3)` for a kernel of 7³.

    Each cube of 2³ voxels becomes eight channels, so that a kernel of 4³ at stride 1 makes the same sums.
    """
    margins = [margin for length in reversed(image.shape[2:]) for margin in (4, 2 + length % 2)]
    return conv3d(_folded(pad(image, margins)), _folded(pad(weight, (1, 0) * 3)))


def _folded(volumes: Tensor) -> Tensor:
    cubes = volumes.unflatten(4, (-1, 2)).unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
    channels_last = cubes.permute(0, 2, 4, 6, 1, 3, 5, 7).flatten(4)
    return pad(channels_last, (0, -channels_last.shape[4] % CHANNELS)).movedim(4, 1)
