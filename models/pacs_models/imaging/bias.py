"""N4 bias field correction (Tustison et al. 2010) for a brain on a regular grid.

N4 alternates between sharpening the histogram of log intensities and fitting a cubic B-spline to what that changed.
On a regular grid the spline's sums factor by axis, which makes an iteration far cheaper than ITK's.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.interpolate import BSpline

from pacs_models.imaging.geometry import Mask, Voxels
from pacs_models.imaging.grid import CENTRE_RAS, Grid
from pacs_models.imaging.masks import grow
from pacs_models.imaging.template import WORK, coordinates

_STEP = 2  # voxels of the WORK grid
_SPAN_MM = 240.0
_CELLS = (1, 2, 4, 8)  # of the spline across the span, level by level
_ITERATIONS = 50
_OUTLIER = 3.0  # times the distance from the lower quartile to the median, which a bright lesion does not move
# As in ITK and ANTs:
_BINS, _PADDED, _FWHM, _WIENER_NOISE = 200, 512, 0.15, 0.01


def bias_field(voxels: Voxels, mask: Mask, grid: Grid) -> Voxels:
    """The field to divide by, on `grid`, with a geometric mean of 1 over the brain. The inputs are on `WORK`."""
    coarse = voxels[::_STEP, ::_STEP, ::_STEP].copy()
    inside = mask[::_STEP, ::_STEP, ::_STEP] & (coarse > 0)
    if inside.any():
        inside &= coarse > 0.1 * np.median(coarse[inside])  # The logarithm of noise would stretch the histogram.
    logs = np.log(coarse, where=inside, out=np.zeros_like(coarse))
    if not inside.any() or np.ptp(logs[inside]) < 1e-3:
        return np.ones(grid.shape, np.float32)
    field, mean = np.zeros(grid.shape, np.float32), logs[inside].mean()
    for cells in _CELLS:
        bases = [basis[::_STEP] for basis in _bases(WORK, cells)]
        knots = _fit(logs, inside if cells == 1 else _ordinary(logs, inside), bases)
        logs -= _along_axes(bases, knots)
        field += _along_axes(_bases(grid, cells), knots)
    field -= mean - logs[inside].mean()
    return np.exp(field, out=field)


def _fit(logs: Voxels, inside: Mask, bases: list[Voxels]) -> Voxels:
    """One level of N4: the knots of the field's logarithm."""
    # Lee, Wolberg and Shin's approximation of scattered data.
    spread = [(basis**3 / (basis**2).sum(axis=1, keepdims=True)).T for basis in bases]
    support = _along_axes([(basis**2).T for basis in bases], inside.astype(np.float32)) + 1e-20
    knots, residual, places = np.zeros_like(support), np.zeros_like(logs), np.flatnonzero(inside)
    values = logs.take(places).astype(np.float64)
    for _ in range(_ITERATIONS):
        residual.put(places, values - _sharpen(values))
        change = _along_axes(spread, residual) / support
        values -= _along_axes(bases, change).take(places)
        knots += change
    return knots


def _ordinary(logs: Voxels, inside: Mask) -> Mask:
    """Without the regions that are far brighter than the rest, which N4 would take for bias and flatten."""
    local = ndimage.uniform_filter(logs * inside, 3) / (ndimage.uniform_filter(inside.astype(np.float32), 3) + 1e-6)
    low, middle = np.percentile(local[inside], (25, 50))
    return inside & ~grow(inside & (local > middle + _OUTLIER * (middle - low)), 1)


def _bases(grid: Grid, cells: int) -> list[Voxels]:
    """For each axis, the weight of each knot at each voxel."""
    knots = np.arange(-3, cells + 4) / cells
    shares = ((axis.ravel() - c) / _SPAN_MM + 0.5 for axis, c in zip(coordinates(grid), CENTRE_RAS, strict=True))
    return [BSpline.design_matrix(share.clip(0, 1), knots, 3).toarray().astype(np.float32) for share in shares]


def _along_axes(matrices: Sequence[Voxels], array: Voxels) -> Voxels:
    for matrix in matrices:
        array = np.tensordot(array, matrix, (0, 1))
    return array


def _sharpen(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """What each log intensity would be expected to be without bias."""
    width = np.ptp(logs) / (_BINS - 1)
    place = (logs - logs.min()) / width + (_PADDED - _BINS) // 2
    lower = place.astype(np.intp)
    share = place - lower
    histogram = np.bincount(lower, 1 - share, _PADDED) + np.bincount(lower + 1, share, _PADDED)
    blur = np.exp2(-4 * (np.fft.fftfreq(_PADDED, 1 / _PADDED) * width / _FWHM) ** 2)
    spectrum = np.fft.rfft(blur / blur.sum()).real
    sharp = np.fft.irfft(np.fft.rfft(histogram) * spectrum / (spectrum**2 + _WIENER_NOISE)).clip(0)
    bins = np.arange(_PADDED)
    total, count = np.fft.irfft(np.fft.rfft([sharp * bins, sharp]) * spectrum)
    shift = np.divide(total, count, out=bins.astype(float), where=count > 1e-9) - bins
    return np.asarray(logs + width * (shift[lower] + share * np.diff(shift)[lower]))
