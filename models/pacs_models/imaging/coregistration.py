"""Rigid registration of a study's other contrasts to the one that was stripped."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import SimpleITK as sitk

from pacs_models.imaging import gate
from pacs_models.imaging.alignment import Alignment, head_centre, view
from pacs_models.imaging.geometry import Mask, Matrix, Voxels, shrink, translation
from pacs_models.imaging.masks import grow
from pacs_models.imaging.registration import Fixed, Moving, register, search
from pacs_models.imaging.template import WORK
from pacs_models.roles import Role

_MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


class Target:
    """The reference contrast, and where its brain is."""

    def __init__(self, image: sitk.Image, head: Alignment) -> None:
        self._image, self._head = image, head

    def align(self, role: Role, image: sitk.Image) -> tuple[Matrix, dict[str, float]]:
        """The pose of `image`, and its scores."""
        head, fixed = self._head, self._fixed
        blurred, sharp = Moving.of(shrink(image, 3), blur=2), Moving.of(image)

        def starts() -> Iterator[Matrix]:
            yield np.eye(4)  # where the scanner says that it is
            yield from search(fixed, blurred, translation(head_centre(image) - head_centre(self._image)))[:2]

        def fit(start: Matrix, count: int) -> tuple[Matrix, float, Mask]:
            rough = register(fixed, blurred, start, rigid=True, count=count // 4).matrix
            pose = register(fixed, sharp, rough, rigid=True, count=count).matrix @ head.pose
            voxels = view(image, pose)[0]
            shared = head.mask & (voxels != 0)
            return pose, gate.agreement(self._view[0], voxels, shared), shared

        def attempt(start: Matrix) -> tuple[Matrix, dict[str, float]]:
            pose, match, shared = fit(start, 20_000)
            # Heads are near enough symmetric for a flipped series to align; but flipped back it aligns better.
            mirrored = fit(pose @ _MIRROR @ np.linalg.inv(head.pose), 8_000)[1]
            coverage = np.count_nonzero(shared) / np.count_nonzero(head.mask)
            scores = {"coverage": coverage, "match": match, "mirror": mirrored / max(match, gate.LIMITS["match"].low)}
            return pose, gate.check(role, scores)

        return gate.first_to_pass(role, attempt, starts())

    @cached_property
    def _view(self) -> tuple[Voxels, Mask]:
        return view(self._image, self._head.pose)

    @cached_property
    def _fixed(self) -> Fixed:
        """The brain and the skull around it, but not the jaw and neck, which move on their own."""
        voxels, seen = self._view
        return Fixed.sample(voxels, grow(self._head.mask, 5) & seen, self._head.pose @ WORK.affine)
