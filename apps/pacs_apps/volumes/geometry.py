"""A stack's voxels on a regular grid with axes at right angles."""

import math
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from pacs_apps.series.stacks import Stack
from pacs_apps.volumes.pixels import blank_image

MOST_GROWTH = 4  # An uneven stack gets its finest spacing, but no more than this many times its slices.


def place(image: sitk.Image, stack: Stack) -> sitk.Image:
    """Voxels are interpolated only if the gantry was tilted or the spacing is uneven."""
    pixel = np.array(stack.acquisition.pixel_spacing[::-1])
    shifts, heights = stack.places[:, :2] / pixel, stack.places[:, 2]
    step = heights[-1] / (len(heights) - 1)
    # Scanners round positions, some to a tenth of a millimetre.
    even = np.abs(heights - step * np.arange(len(heights))).max() <= max(0.1 * step, 0.1)
    corner = np.zeros(2)
    if np.abs(shifts).max() > 0.5:
        corner = np.floor(shifts.min(axis=0) + 1e-3)
        image = _unsheared(image, np.maximum(shifts - corner, 0))
    if not even:
        finest = max(float(np.quantile(stack.steps, 0.25, method="lower")), step / MOST_GROWTH)
        levels = np.linspace(0, heights[-1], round(heights[-1] / finest) + 1)
        image, step = _evened(image, np.interp(levels, heights, np.arange(len(heights)))), levels[1]
    image.SetOrigin((stack.frames[0].position + (corner * pixel) @ stack.axes[:2]).tolist())
    image.SetSpacing([*pixel.tolist(), float(step)])
    image.SetDirection(stack.axes.T.ravel().tolist())
    return image


def _unsheared(image: sitk.Image, shifts: NDArray[np.float64]) -> sitk.Image:
    """Each slice moved within its own plane by so many columns and rows, on a canvas that holds them all."""
    source = sitk.GetArrayViewFromImage(image)
    count, rows, columns = source.shape
    wider, taller = (math.ceil(most - 1e-3) for most in shifts.max(axis=0))
    result, voxels = blank_image((count, rows + taller, columns + wider), image.GetPixelID())
    background = source.min()
    for pixels, (right, down), out in zip(source, shifts, voxels, strict=True):
        # One more row and column come first, so that each voxel has a neighbour to blend with.
        canvas = np.full((rows + taller + 1, columns + wider + 1), background, np.float32)
        top, left = int(down) + 1, int(right) + 1
        canvas[top : top + rows, left : left + columns] = pixels
        canvas = _blend(canvas[1:], canvas[:-1], down % 1)
        _store(_blend(canvas[:, 1:], canvas[:, :-1], right % 1), out)
    return result


def _evened(image: sitk.Image, levels: NDArray[np.float64]) -> sitk.Image:
    """Slices at fractional indices."""
    source = sitk.GetArrayViewFromImage(image)
    result, voxels = blank_image((len(levels), image.GetHeight(), image.GetWidth()), image.GetPixelID())
    for level, out in zip(levels, voxels, strict=True):
        _store(_blend(source[int(level)], source[math.ceil(level)], level % 1), out)
    return result


def _blend(one: NDArray[Any], other: NDArray[Any], share: float) -> NDArray[Any]:
    return one * np.float32(1 - share) + other * np.float32(share) if share else one


def _store(values: NDArray[Any], out: NDArray[Any]) -> None:
    out[:] = values if out.dtype.kind == "f" else np.rint(values)
