"""MRI: strip one contrast and register it to MNI152, align the others with it, correct each for bias."""

import functools
from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk

from pacs_models.imaging import gate
from pacs_models.imaging.alignment import Alignment, poses_by_shape, view
from pacs_models.imaging.bias import bias_field
from pacs_models.imaging.geometry import (
    Matrix,
    affine_of,
    apply,
    array_of,
    centre_of,
    resample,
    shrink,
    to_transform,
    translation,
)
from pacs_models.imaging.grid import CENTRE_RAS, Grid, Preprocessed
from pacs_models.imaging.masks import grow, solid
from pacs_models.imaging.registration import Fixed, Moving, information, register, search
from pacs_models.imaging.stripping import brain_probability
from pacs_models.imaging.template import WORK, template
from pacs_models.roles import Role

REFERENCES: tuple[Role, ...] = ("t1", "t1c", "flair", "t2", "adc")  # the first that is there leads
_HEAD_MM = (210.0, 256.0, 256.0)
_BRAIN_MM = (190.0, 230.0, 210.0)


def preprocess_mri(volumes: dict[Role, sitk.Image], grid: Grid) -> Preprocessed:
    small = {role: shrink(volumes[role], 1.6) for role in REFERENCES if role in volumes}
    reference, *others = small
    head = _find_brain(reference, small[reference])
    poses, scores = {reference: head.pose}, dict(head.scores)
    for role in others:
        poses[role], found = _coregister(role, small[role], small[reference], head, scores)
        scores |= {f"{role}_{name}": value for name, value in found.items()}

    mask = head.mask_on(grid)
    result = {}
    for role, image in volumes.items():
        voxels, seen = view(small[role], poses[role])
        result[role] = resample(image, poses[role], grid) * mask
        if role != "adc":  # a measured quantity, in which the coil's profile has cancelled
            result[role] /= bias_field(voxels, head.mask & seen, grid)
    return Preprocessed(result, mask, grid, scores, {role: to_transform(pose) for role, pose in poses.items()})


def _find_brain(role: Role, image: sitk.Image) -> Alignment:
    """The network looks twice: at the head as it lay, then at the head set upright, as in its training."""

    def attempt(start: Matrix) -> Alignment:
        probability = brain_probability(image, _upright(start), _BRAIN_MM)
        moving = Moving.of(image * sitk.Resample(probability, image))
        pose = register(_anatomy(6), moving, start, rigid=False, steps=40).matrix
        seen = view(image, pose)[1]
        mask = solid(resample(probability, pose, WORK) > 0.5) & seen
        likeness = information(_anatomy(-8), Moving.of(image), pose)
        return Alignment(pose, mask, gate.check(role, gate.shape_scores(mask, seen, pose) | {"likeness": likeness}))

    first_look = brain_probability(image, translation(_head_centre(image)), _HEAD_MM)
    return gate.first_to_pass(role, attempt, poses_by_shape(sitk.Resample(first_look, shrink(image, 3))))


def _coregister(
    role: Role, image: sitk.Image, reference: sitk.Image, head: Alignment, scores: dict[str, float]
) -> tuple[Matrix, dict[str, float]]:
    voxels, seen = view(reference, head.pose)
    to_native = head.pose @ WORK.affine
    whole, brain = (Fixed.sample(voxels, where & seen, to_native) for where in (grow(head.mask, 5), head.mask))
    blurred, sharp = Moving.of(shrink(image, 3), blur=2), Moving.of(image)

    def starts() -> Iterator[Matrix]:
        yield np.eye(4)  # where the scanner says that it is
        yield from search(whole, blurred, translation(_head_centre(image) - _head_centre(reference)))[:2]

    def attempt(start: Matrix) -> tuple[Matrix, dict[str, float]]:
        rough = register(whole, blurred, start, rigid=True, count=5000).matrix
        motion = register(whole, sharp, rough, rigid=True).matrix
        match = information(brain, sharp, motion)
        beside = max(information(brain, sharp, motion @ translation(shift)) for shift in _SHIFTS)
        found = {
            "coverage": float(sharp.sees(apply(motion, brain.points)).mean()),
            "match": match,
            "sharpness": 1 - beside / match if match > 0 else 0.0,
        }
        return motion @ head.pose, gate.check(role, found)

    return gate.first_to_pass(role, attempt, starts())


_SHIFTS = 8.0 * np.vstack([np.eye(3), -np.eye(3)])


def _head_centre(image: sitk.Image) -> np.ndarray:
    """Of the top 160 mm of whatever is bright, so that neck and shoulders do not count."""
    coarse = shrink(image, 6)
    voxels, affine = array_of(coarse), affine_of(coarse)
    bright = voxels >= min(voxels.mean(), voxels.max())
    height = apply(affine, np.moveaxis(np.indices(voxels.shape), 0, -1))[..., 2]
    return centre_of(bright & (height > height[bright].max() - 160), affine)


def _upright(pose: Matrix) -> Matrix:
    """The rigid part of a pose, from the origin to the middle of the brain."""
    left, _, right = np.linalg.svd(pose[:3, :3])
    frame = translation(apply(pose, np.array(CENTRE_RAS) - (0, 0, 18)))
    frame[:3, :3] = left @ right
    return frame


@functools.cache
def _anatomy(margin: float) -> Fixed:
    return Fixed.sample(template().t1, template().distance < margin, WORK.affine)
