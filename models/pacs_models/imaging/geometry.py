"""Between SimpleITK's images (LPS) and arrays on a grid (RAS).

A *pose* is a 4×4 matrix from a point of the standard space to that of a native volume, both in RAS millimetres.
"""

from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from pacs_models.errors import InputError
from pacs_models.imaging.grid import CENTRE_RAS, Grid, Preprocessed
from pacs_models.roles import Role

Matrix = NDArray[np.float64]
Voxels = NDArray[np.float32]
Mask = NDArray[np.bool_]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back


def apply(matrix: Matrix, points: NDArray[Any]) -> NDArray[np.float64]:
    """`points` has x, y and z along its last axis."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def translation(offset: NDArray[Any]) -> Matrix:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def affine_of(image: sitk.Image) -> Matrix:
    """Voxel index (i, j, k) to RAS millimetres."""
    affine = translation(np.array(image.GetOrigin()))
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return RAS_TO_LPS @ affine


def to_image(array: NDArray[Any], affine: Matrix) -> sitk.Image:
    """The image of an array indexed [i, j, k], whose `affine` gives RAS millimetres."""
    image = sitk.GetImageFromArray(array.T.astype(np.uint8) if array.dtype == bool else array.T)
    origin, spacing, direction = _placement(affine)
    image.SetOrigin(origin)
    image.SetSpacing(spacing)
    image.SetDirection(direction)
    return image


def to_transform(pose: Matrix) -> sitk.Transform:
    lps = RAS_TO_LPS @ pose @ RAS_TO_LPS
    return sitk.AffineTransform(lps[:3, :3].ravel().tolist(), lps[:3, 3].tolist())


def pose_of(transform: sitk.Transform) -> Matrix:
    origin, *ends = np.array([transform.TransformPoint(point.tolist()) for point in np.eye(4, 3, -1)])
    lps = translation(origin)
    lps[:3, :3] = (np.array(ends) - origin).T
    return RAS_TO_LPS @ lps @ RAS_TO_LPS


def resample(image: sitk.Image, pose: Matrix, grid: Grid, outside: float = 0.0) -> Voxels:
    """One linear interpolation of `image` onto `grid`."""
    return _resample(image, to_transform(pose), grid, sitk.sitkLinear, outside, sitk.sitkFloat32)


def shrink(image: sitk.Image, spacing: float) -> sitk.Image:
    """Whole blocks of voxels averaged, to about `spacing` mm. Thick slices stay as they are."""
    factors = np.clip(np.round(spacing / np.array(image.GetSpacing())), 1, image.GetSize())
    return sitk.Cast(sitk.BinShrink(image, factors.astype(int).tolist()), sitk.sitkFloat32)  # type: ignore[no-any-return]


def array_of(image: sitk.Image) -> NDArray[Any]:
    """A copy of the voxels, indexed [i, j, k] as `affine_of` expects."""
    return np.ascontiguousarray(sitk.GetArrayViewFromImage(image).T)


def centre_of(mask: Mask, affine: Matrix) -> NDArray[np.float64]:
    profiles = (mask.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    return apply(affine, np.array([np.average(np.arange(len(profile)), weights=profile) for profile in profiles]))


def box(centre: tuple[float, float, float] | NDArray[Any], grid: Grid, size: NDArray[Any] | None = None) -> Matrix:
    """The pose that moves the middle of `grid` to `centre` and, if a `size` in mm is given, stretches it to that."""
    scale = np.ones(3) if size is None else size / (grid.spacing * np.array(grid.shape))
    return np.asarray(translation(np.array(centre)) @ np.diag([*scale, 1.0]) @ translation(-np.array(CENTRE_RAS)))


def labels_to_grid(labels: sitk.Image, head: Preprocessed, role: Role) -> NDArray[np.uint8]:
    """A label map that was drawn on the native `role`, on the grid of `head`."""
    return _resample(labels, _to_native(head, role), head.grid, sitk.sitkNearestNeighbor, 0, sitk.sitkUInt8)


def labels_to_native(labels: NDArray[Any], head: Preprocessed, role: Role, source: sitk.Image) -> sitk.Image:
    """A mask or label map on the grid of `head`, on the voxels of `source`, the native `role`."""
    on_grid = to_image(labels.astype(np.uint8), head.grid.affine)
    return sitk.Resample(on_grid, source, _to_native(head, role).GetInverse(), sitk.sitkNearestNeighbor)


def _to_native(head: Preprocessed, role: Role) -> sitk.Transform:
    if role not in head.to_native:
        raise InputError(f"These volumes were stored without the way back to the native {role}.")
    return head.to_native[role]


def _placement(affine: Matrix) -> tuple[list[float], list[float], list[float]]:
    lps = RAS_TO_LPS @ affine
    spacing = np.linalg.norm(lps[:3, :3], axis=0)
    return lps[:3, 3].tolist(), spacing.tolist(), (lps[:3, :3] / spacing).ravel().tolist()


def _resample(
    image: sitk.Image, transform: sitk.Transform, grid: Grid, interpolator: int, outside: float, pixel: int
) -> NDArray[Any]:
    # With its axes reversed, the image that ITK fills is a C-ordered array indexed [x, y, z].
    origin, spacing, direction = _placement(grid.affine[:, [2, 1, 0, 3]])
    size = [int(length) for length in grid.shape[::-1]]
    return sitk.GetArrayFromImage(
        sitk.Resample(image, size, transform, interpolator, origin, spacing, direction, outside, pixel)
    )
