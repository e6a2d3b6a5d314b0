"""Rigid and affine registration by mutual information on a fixed sample of points.

The matrix is an exponential, so it cannot become a reflection. The sample is seeded, so the result is the same
every time. An evaluation takes about a millisecond, which is what makes it affordable to try several starts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import linalg, ndimage, optimize
from scipy.spatial.transform import Rotation

from pacs_models.imaging.geometry import Mask, Matrix, Voxels, affine_of, apply, translation

BINS = 24
POINTS = 20_000
_RADIUS = 45.0  # mm: makes a step in the matrix move the points as far as a step in translation
_STIFFNESS = 0.5  # the price, in nats, of a squared logarithmic stretch
_PARZEN = ndimage.gaussian_filter1d(np.eye(BINS), 0.7, axis=0)
# Pitch, roll and yaw in degrees. Heads lie chin up or chin down more often than they are turned.
_TURNS = ((0, 0, 0), (25, 0, 0), (-25, 0, 0), (0, 25, 0), (0, -25, 0), (0, 0, 30), (0, 0, -30), (50, 0, 0), (-50, 0, 0))


@dataclass(frozen=True)
class Fixed:
    """Points in random order, so that any first few are a fair sample, each with its intensity bin."""

    points: NDArray[np.float64]
    bins: NDArray[np.intp]

    @classmethod
    def sample(cls, voxels: Voxels, where: Mask, affine: Matrix, count: int = POINTS) -> "Fixed":
        random = np.random.default_rng(0)
        candidates = np.flatnonzero(where)
        chosen = random.choice(candidates, count)
        # Off the voxel centres: points on a lattice pull the result towards whole voxels.
        index = np.array(np.unravel_index(chosen, where.shape)) + random.uniform(-0.5, 0.5, (3, count))
        values = ndimage.map_coordinates(voxels, index, order=1, mode="nearest")
        return cls(apply(affine, index.T), np.rint(_to_bins(values)).astype(np.intp))


@dataclass(frozen=True)
class Moving:
    voxels: Voxels  # in bins
    to_index: Matrix

    @classmethod
    def of(cls, image: sitk.Image, blur: float = 0.0) -> "Moving":
        """`blur` is a Gaussian's sigma in mm."""
        voxels = _to_bins(sitk.GetArrayViewFromImage(image))
        if blur:
            voxels = ndimage.gaussian_filter(voxels, blur / np.array(image.GetSpacing()[::-1]), truncate=2.5)
        return cls(voxels, linalg.inv(affine_of(image)[:, [2, 1, 0, 3]]))

    def sees(self, points: NDArray[np.float64]) -> Mask:
        index = apply(self.to_index, points)
        return np.asarray(((index > -0.5) & (index < np.array(self.voxels.shape) - 0.5)).all(axis=1))


@dataclass(frozen=True)
class Fit:
    matrix: Matrix  # fixed point to moving point
    information: float  # in nats


def search(fixed: Fixed, moving: Moving, start: Matrix) -> list[Matrix]:
    """Rough rigid fits from `start` and from turns of it, best first, without those that found the same place."""
    centre = fixed.points.mean(axis=0)
    turns = np.tile(np.eye(4), (len(_TURNS), 1, 1))
    turns[:, :3, :3] = Rotation.from_euler("xyz", _TURNS, degrees=True).as_matrix()
    starts = start @ translation(centre) @ turns @ translation(-centre)
    fits = [register(fixed, moving, turned, rigid=True, count=2500, steps=12) for turned in starts]
    distinct: list[Matrix] = []
    for fit in sorted(fits, key=lambda fit: -fit.information):
        if all(distance(fit.matrix, other, fixed.points[:100]) > 10 for other in distinct):
            distinct.append(fit.matrix)
    return distinct


def distance(one: Matrix, other: Matrix, points: NDArray[Any]) -> float:
    """The mean distance in mm between the places to which two matrices take `points`."""
    return float(np.linalg.norm(apply(one, points) - apply(other, points), axis=-1).mean())


def information(one: Voxels, other: Voxels) -> float:
    """Mutual information, in nats, of two lists of intensities."""
    return _information(np.rint(_to_bins(one)).astype(np.intp), _to_bins(other))[0]


def register(fixed: Fixed, moving: Moving, start: Matrix, *, rigid: bool, count: int = POINTS, steps: int = 30) -> Fit:
    """The best matrix near `start`, judged on those of the first `count` points that `start` puts in view."""
    seen = moving.sees(apply(start, fixed.points[:count]))
    if seen.sum() < 0.1 * len(seen):
        return Fit(start, 0.0)
    points, bins = fixed.points[:count][seen], fixed.bins[:count][seen]
    centre = points.mean(axis=0)
    offsets = np.vstack([(points - centre).T, np.ones(len(points))]).astype(np.float32)
    to_index = (moving.to_index @ start @ translation(centre))[:3]
    _, scales, axes = np.linalg.svd(start[:3, :3])
    stretched = axes.T @ np.diag(np.log(scales)) @ axes

    def project(linear: Matrix) -> Matrix:
        return (linear - linear.T) / 2 if rigid else linear

    def unpack(parameters: NDArray[np.float64]) -> tuple[Matrix, Matrix]:
        generator = project(parameters[:9].reshape(3, 3)) / _RADIUS
        step = translation(parameters[9:])
        step[:3, :3] = linalg.expm(generator)
        return generator, step

    def cost(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        generator, step = unpack(parameters)
        values, slopes = _interpolate(moving.voxels, (to_index @ step).astype(np.float32) @ offsets)
        shared, pull = _information(bins, values)
        by_step = -to_index[:, :3].T @ np.einsum("in,jn->ij", slopes * pull, offsets)
        stretch = stretched + (generator + generator.T) / 2
        by_generator = linalg.expm_frechet(generator.T, by_step[:, :3], compute_expm=False) + 2 * _STIFFNESS * stretch
        gradient = np.concatenate([project(by_generator).ravel() / _RADIUS, by_step[:, 3]])
        return _STIFFNESS * float((stretch**2).sum()) - shared, gradient

    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-5}
    best = optimize.minimize(cost, np.zeros(12), jac=True, method="L-BFGS-B", bounds=[(-60, 60)] * 12, options=options)
    return Fit(start @ translation(centre) @ unpack(best.x)[1] @ translation(-centre), -float(best.fun))


def _to_bins(values: NDArray[Any]) -> Voxels:
    low, high = np.percentile(values.ravel()[:: 1 + values.size // 100_000], (0.2, 99.8))
    scaled = (values.astype(np.float32) - np.float32(low)) * np.float32((BINS - 1) / ((high - low) or 1))
    return np.clip(scaled, 0, BINS - 1.001)


def _interpolate(voxels: Voxels, index: Voxels) -> tuple[Voxels, Voxels]:
    """Trilinear values at `index` (3 × n), and their exact slopes. Past the edge the last voxel goes on."""
    clipped = index.clip(0, np.array(voxels.shape, np.float32)[:, None] - np.float32(1.001))
    corner = clipped.astype(np.int32)
    a, b, c = clipped - corner.astype(np.float32)
    strides = np.array([voxels.shape[1] * voxels.shape[2], voxels.shape[2], 1])
    first = corner[0] * strides[0] + corner[1] * strides[1] + corner[2]
    cube = voxels.ravel().take(np.tensordot(strides, np.indices((2, 2, 2)), 1)[..., None] + first)
    along_a = cube[1] - cube[0]
    square = cube[0] + a * along_a
    along_b = square[1] - square[0]
    line = square[0] + b * along_b
    along_c = line[1] - line[0]
    along_a = along_a[0] + b * (along_a[1] - along_a[0])
    slopes = np.stack([along_a[0] + c * (along_a[1] - along_a[0]), along_b[0] + c * (along_b[1] - along_b[0]), along_c])
    return line[0] + c * along_c, slopes * (clipped == index)


def _information(bins: NDArray[np.intp], values: Voxels) -> tuple[float, Voxels]:
    """Mutual information, and its derivative by each value."""
    lower = values.astype(np.intp)
    cell, share = bins * BINS + lower, values - lower
    counts = np.bincount(cell, 1 - share, BINS**2) + np.bincount(cell + 1, share, BINS**2)
    joint = _PARZEN @ counts.reshape(BINS, BINS) @ _PARZEN.T / len(values) + 1e-9
    ratio = np.log(joint / joint.sum(axis=0) / joint.sum(axis=1, keepdims=True))
    by_value = np.diff((_PARZEN.T @ ratio @ _PARZEN).ravel()) / len(values)
    return float((joint * ratio).sum()), by_value.astype(np.float32)[cell]
