"""Where a phantom is drawn: a voxel lattice, and the place of each voxel in the anatomy (MNI152 millimetres, RAS)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

from pacs_models.errors import InputError
from pacs_models.finding import Side
from pacs_models.imaging.geometry import RAS_TO_LPS, apply, to_image
from pacs_models.imaging.grid import Grid
from pacs_models.roles import Role

Volume = NDArray[np.float32]
Points = NDArray[np.floating[Any]]
Triple = tuple[float, float, float]

SIGN: dict[Side, int] = {"left": -1, "right": 1}  # of x in RAS
FIELD_CENTRE_LPS = np.array([0.0, 12.0, -4.0])
FIELD_MM = np.array([192.0, 236.0, 212.0])
FINEST_MM = 0.4


@dataclass(frozen=True)
class Pose:
    """How the head lies in the scanner: degrees about, then millimetres along, DICOM's x, y and z."""

    rotation: Triple = (0.0, 0.0, 0.0)
    shift: Triple = (0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Points:
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_euler("xyz", self.rotation, degrees=True).as_matrix()
        matrix[:3, 3] = self.shift
        return matrix

    @property
    def transform(self) -> sitk.Transform:
        """A point of the standard grid to the same point of the phantom, both in LPS: what registration should find."""
        return sitk.AffineTransform(self.matrix[:3, :3].ravel().tolist(), self.shift)


@dataclass(frozen=True)
class Phantom:
    volumes: dict[Role, sitk.Image]
    report: str
    labels: dict[str, int]
    side: Side | None  # of the tumour or the occlusion; None where there is none, or one on each side
    mask: sitk.Image  # the tumour, or the clot
    brain_mask: sitk.Image  # the inside of the skull
    pose: Pose


@dataclass(frozen=True)
class Canvas:
    """Arrays on a canvas are indexed [x, y, z]."""

    shape: tuple[int, ...]
    to_anatomy: Points  # from voxel index
    to_patient: Points  # from voxel index to LPS
    stripped: bool = False

    @classmethod
    def scanner(cls, spacing: float | Triple, pose: Pose) -> "Canvas":
        """Axial slices through the whole head. The field of view follows the shift, as a radiographer's would."""
        steps = np.broadcast_to(np.asarray(spacing, float), 3)
        if not (steps.min() >= FINEST_MM and steps.max() <= 10):
            raise InputError(f"A phantom's voxels measure {FINEST_MM} to 10 mm, not {spacing}.")
        shape = np.ceil(FIELD_MM / steps).astype(int)
        to_patient = np.diag([*steps, 1.0])
        to_patient[:3, 3] = FIELD_CENTRE_LPS + pose.shift - steps * (shape - 1) / 2
        return cls(tuple(shape.tolist()), RAS_TO_LPS @ np.linalg.inv(pose.matrix) @ to_patient, to_patient)

    @classmethod
    def standard(cls, grid: Grid, rng: np.random.Generator) -> "Canvas":
        """The standard grid, with the small error that a registration leaves."""
        error = Pose(tuple(rng.normal(0, 1.2, 3)), tuple(rng.normal(0, 0.8, 3))).matrix
        scale = np.diag([*rng.normal(1, 0.015, 3), 1.0])
        return cls(grid.shape, scale @ error @ grid.affine, RAS_TO_LPS @ grid.affine, stripped=True)

    @cached_property
    def spacing(self) -> Points:
        return np.asarray(np.linalg.norm(self.to_patient[:3, :3], axis=0))

    @cached_property
    def coordinates(self) -> tuple[Volume, ...]:
        i, j, k = (axis.astype(np.float32) for axis in np.indices(self.shape, sparse=True))
        return tuple(a * i + b * j + (c * k + d) for a, b, c, d in self.to_anatomy[:3].astype(np.float32))

    def distance(self, centre: Points | Triple, radii: Points | Triple) -> Volume:
        """From the centre of an ellipsoid, in units that are 1 on its surface."""
        terms = (((x - float(c)) / float(r)) ** 2 for x, c, r in zip(self.coordinates, centre, radii, strict=True))
        return np.asarray(np.sqrt(sum(terms)), np.float32)

    def inside(self, depth: Points) -> Volume:
        """The share of each voxel that lies within a surface, given its depth below it in millimetres."""
        return np.asarray(np.clip(depth / float(self.spacing.mean()) + 0.5, 0, 1), np.float32)

    def sample(self, image: sitk.Image, outside: float = 0.0) -> Volume:
        """`image`, whose physical space is the anatomy's, at each voxel."""
        transform = sitk.AffineTransform(self.to_anatomy[:3, 2::-1].ravel().tolist(), self.to_anatomy[:3, 3].tolist())
        sampled = sitk.Resample(
            image, self.shape[::-1], transform, defaultPixelValue=outside, outputPixelType=sitk.sitkFloat32
        )
        return sitk.GetArrayFromImage(sampled)

    def smooth_noise(self, rng: np.random.Generator, scale: float) -> Volume:
        """A random field of about unit spread that varies over `scale` millimetres, the same at any spacing."""
        knots = sitk.GetImageFromArray(rng.normal(0, 1.7, (int(320 / scale) + 2,) * 3).astype(np.float32))
        knots.SetSpacing((scale,) * 3)
        knots.SetOrigin((-160.0,) * 3)
        return self.sample(knots)

    def deposit(self, points: Points, amounts: Points) -> Volume:
        """Spreads amounts (value × mm³) at points of the anatomy over the voxels: thin things keep their total."""
        index = np.rint(apply(np.linalg.inv(self.to_anatomy).astype(float), points)).astype(int)
        seen = ((index >= 0) & (index < self.shape)).all(axis=1)
        totals = np.zeros(self.shape, np.float32)
        np.add.at(totals, tuple(index[seen].T), (amounts[seen] / self.spacing.prod()).astype(np.float32))
        return np.asarray(ndimage.gaussian_filter(totals, 0.45, radius=1))

    def image(self, volume: Volume | NDArray[np.bool_]) -> sitk.Image:
        return to_image(volume if volume.dtype == bool else volume.astype(np.float32), RAS_TO_LPS @ self.to_patient)
