"""Vessel trees that were labelled on real CTAs (TopBrain's label numbers), placed in a phantom head, whole or cut.

A model that has seen only generated trees meets here a shape and calibre of vessel that nobody made for it.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pacs_models.errors import InputError
from pacs_models.finding import Side
from pacs_models.imaging.geometry import apply
from pacs_models.phantoms.angiogram import draw_angiogram
from pacs_models.phantoms.canvas import Canvas, Points, Pose
from pacs_models.phantoms.cta import draw_cta
from pacs_models.phantoms.vessels import Blood
from pacs_models.roles import Role

BASILAR, FIRST_VEIN = 1, 35
M1: dict[Side, int] = {"right": 5, "left": 7}
M2: dict[Side, int] = {"right": 17, "left": 19}
M3: dict[Side, int] = {"right": 18, "left": 20}
# Where the middle of a labelled segment lies in MNI152: basilar, P1-P2, M1, M2, vein of Galen, straight sinus.
LANDMARKS = {
    1: (0, -15, -35),
    2: (17, -22, -13),
    3: (-17, -22, -13),
    5: (24, 5, -16),
    7: (-24, 5, -16),
    17: (41, 0, -2),
    19: (-41, 0, -2),
    35: (0, -42, 3),
    36: (0, -62, -3),
}


@dataclass(frozen=True)
class RealTree:
    points: Points
    labels: NDArray[np.uint8]
    volume: float  # of each point

    @classmethod
    def read(cls, path: Path) -> "RealTree":
        """Turned, moved and scaled onto the landmarks; never mirrored or bent."""
        image = nib.Nifti1Image.from_filename(path)
        voxels = np.asarray(image.dataobj)
        index = np.nonzero(voxels)
        points, labels = apply(image.affine, np.transpose(index)), voxels[index].astype(np.uint8)
        present = [label for label in LANDMARKS if label in labels]
        if len(present) < 6:
            raise InputError(f"{path} does not label enough of the main arteries to be placed in a head.")
        source = np.array([points[labels == label].mean(axis=0) for label in present])
        target = np.array([LANDMARKS[label] for label in present], float)
        here, there = source - source.mean(axis=0), target - target.mean(axis=0)
        rotation = Rotation.align_vectors(there, here)[0]
        scale = float((rotation.apply(here) * there).sum() / (here**2).sum())
        placed = scale * rotation.apply(points - source.mean(axis=0)) + target.mean(axis=0)
        return cls(placed, labels, float(abs(np.linalg.det(image.affine))) * scale**3)

    def whole(self) -> Blood:
        return self._blood(np.ones(len(self.labels)))

    def cut_m1(self, *sides: Side, collaterals: float = 0.0) -> Blood:
        """A stump of M1 is left, and M2 and M3 fill to the share `collaterals`."""
        filling = np.ones(len(self.labels))
        for side in sides:
            filling[self._beyond(M1[side], abs(self.points[:, 0]), 0.3)] = 0
            filling[np.isin(self.labels, [M2[side], M3[side]])] = collaterals
        return self._blood(filling)

    def cut_distal_branch(self, side: Side) -> Blood:
        """A sham: the hindmost third of M3."""
        return self._blood(1.0 - self._beyond(M3[side], -self.points[:, 1], 2 / 3))

    def cut_basilar(self) -> Blood:
        return self._blood(1.0 - self._beyond(BASILAR, self.points[:, 2], 0.4))

    def _beyond(self, label: int, position: Points, share: float) -> NDArray[np.bool_]:
        segment: NDArray[np.bool_] = self.labels == label
        return segment & (position > np.quantile(position[segment], share)) if segment.any() else segment

    def _blood(self, filling: Points) -> Blood:
        vein = self.labels >= FIRST_VEIN
        return Blood(self.points, self.volume * filling * ~vein, self.volume * vein, self.volume * (filling == 0))


def in_head(blood: Blood, seed: int, canvas: Canvas) -> dict[Role, sitk.Image]:
    """The CTA of a head that holds these vessels. The seed alone decides its contrast timing, noise and old lesions."""
    rng = np.random.default_rng(seed)
    study = replace(draw_angiogram(rng, None), calcified=False)  # Plaques lie where a generated carotid would.
    return draw_cta(canvas, rng, study, Pose(), blood).volumes
