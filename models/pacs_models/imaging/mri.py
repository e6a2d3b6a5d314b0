"""MRI: strip one contrast and register it to MNI152, align the others with it, correct each for bias."""

import functools

import numpy as np
import SimpleITK as sitk

from pacs_models.imaging import gate
from pacs_models.imaging.alignment import Alignment, head_centre, poses_by_shape, to_grid, view
from pacs_models.imaging.bias import bias_field
from pacs_models.imaging.coregistration import Target
from pacs_models.imaging.geometry import (
    Matrix,
    apply,
    resample,
    shrink,
    to_transform,
    translation,
)
from pacs_models.imaging.grid import CENTRE_RAS, Grid, Preprocessed
from pacs_models.imaging.masks import solid
from pacs_models.imaging.registration import Fixed, Moving, register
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
    target = Target(small[reference], head)
    for role in others:
        poses[role], found = target.align(role, small[role])
        scores |= {f"{role}_{name}": value for name, value in found.items()}

    mask = to_grid(head.mask, grid) > 0.5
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
        pose = register(_anatomy(), moving, start, rigid=False, steps=40).matrix
        voxels, seen = view(image, pose)
        mask = solid(resample(probability, pose, WORK) > 0.5) & seen
        scores = gate.shape_scores(mask, seen & (voxels != 0), pose)  # Blank slices cover nothing.
        scores["likeness"] = gate.agreement(template().t1, voxels, mask & template().brain)
        return Alignment(pose, mask, gate.check(role, scores))

    first_look = brain_probability(image, translation(head_centre(image)), _HEAD_MM)
    return gate.first_to_pass(role, attempt, poses_by_shape(sitk.Resample(first_look, shrink(image, 3))))


def _upright(pose: Matrix) -> Matrix:
    """The rigid part of a pose, from the origin to the middle of the brain."""
    left, _, right = np.linalg.svd(pose[:3, :3])
    frame = translation(apply(pose, np.array(CENTRE_RAS) - (0, 0, 18)))
    frame[:3, :3] = left @ right
    return frame


@functools.cache
def _anatomy() -> Fixed:
    return Fixed.sample(template().t1, template().distance < 6, WORK.affine)
