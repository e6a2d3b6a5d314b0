"""Binary morphology by shifts of whole arrays, which on a head is much faster than scipy's."""

import numpy as np
from scipy import ndimage

from pacs_models.imaging.geometry import Mask


def grow(mask: Mask, steps: int, within: Mask | None = None) -> Mask:
    """Dilation by a rough ball of `steps` voxels. With `within` it spreads from face to face, so no wall is crossed."""
    for step in range(steps):
        grown = mask.copy()
        for axis in range(3):
            source = grown.copy() if within is None and step % 3 == 1 else mask  # a cube among the crosses
            into, out_of = np.moveaxis(grown, axis, 0), np.moveaxis(source, axis, 0)
            into[1:] |= out_of[:-1]
            into[:-1] |= out_of[1:]
        mask = grown if within is None else grown & within
    return mask


def erode(mask: Mask, steps: int) -> Mask:
    return ~grow(~mask, steps)


def close(mask: Mask, steps: int) -> Mask:
    return erode(grow(np.pad(mask, steps), steps), steps)[(slice(steps, -steps),) * 3]


def largest(mask: Mask) -> Mask:
    labels, count = ndimage.label(mask)
    return np.asarray(labels == np.bincount(labels[mask]).argmax()) if count else mask


def solid(mask: Mask) -> Mask:
    """The largest piece, with its holes filled."""
    return ~largest(np.pad(~largest(mask), 1, constant_values=True))[1:-1, 1:-1, 1:-1]
