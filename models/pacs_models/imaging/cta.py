"""CTA: find the inside of the skull by its Hounsfield units, register its shape to MNI152, keep the arteries."""

from collections.abc import Iterator

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from pacs_models.imaging import gate
from pacs_models.imaging.alignment import Alignment, poses_by_shape, refine_by_shape, to_grid, view
from pacs_models.imaging.bolus import FISSURES, arterial_enhancement
from pacs_models.imaging.geometry import (
    Mask,
    Matrix,
    Voxels,
    affine_of,
    array_of,
    centre_of,
    resample,
    shrink,
    to_image,
    to_transform,
)
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.masks import close, erode, grow, largest, solid
from pacs_models.imaging.template import WORK, coordinates, region, template

AIR = -1000.0
SOFT_TISSUE = (-25.0, 100.0)  # HU: from below cerebrospinal fluid, above fat, to clotted blood
BONE = 600.0
_AIRY = -200.0
# Where the circle of Willis, the ends of the carotids, M1 and the basilar artery lie: centres and radii in MNI152 mm.
_CIRCLE, _M1, _BASILAR = ((0, -3, -19), (24, 20, 13)), ((27, 7, -17), (18, 12, 11)), ((0, -15, -33), (11, 9, 18))


def preprocess_cta(image: sitk.Image, grid: Grid, check_bolus: bool = True) -> Preprocessed:
    head = gate.first_to_pass("cta", lambda start: _align(image, start), _starts(image))
    arterial = arterial_enhancement(image, head)
    scores = head.scores | {"arterial_hu": arterial}
    if check_bolus:
        gate.check("cta", scores)
    voxels = resample(image, head.pose, grid, AIR)
    mask = _strip(voxels, head, grid, arterial)
    return Preprocessed({"cta": voxels * mask}, mask, grid, scores, {"cta": to_transform(head.pose)})


def _starts(image: sitk.Image) -> Iterator[Matrix]:
    """Poses for each large mass of soft tissue with no fat or bone in it, from the top of the scan down."""
    steps = np.maximum(np.round(1.5 / np.array(image.GetSpacing())), 1).astype(int)
    # Most voxels are never read, so the time hardly depends on the size of the scan.
    sampled = sitk.GetArrayViewFromImage(image).T[:: steps[0], :: steps[1], :: steps[2]]
    coarse = shrink(to_image(sampled, affine_of(image) @ np.diag([*steps, 1])), 3)
    soft, affine, spacing = _soft(array_of(coarse)), affine_of(coarse), np.array(coarse.GetSpacing())
    window = 2 * np.round(10 / spacing).astype(int) + 1
    labels, _ = ndimage.label(ndimage.uniform_filter(soft.astype(np.float32), window) > 0.88)
    millilitres = np.bincount(labels.ravel()) * spacing.prod() / 1000
    cores = [labels == label for label in np.flatnonzero(millilitres > 100) if label]
    for core in sorted(cores, key=lambda core: -centre_of(core, affine)[2])[:3]:
        yield from poses_by_shape(to_image(grow(core, round(20 / spacing.mean()), soft).astype(np.float32), affine))


def _align(image: sitk.Image, start: Matrix) -> Alignment:
    voxels, seen = view(image, start, AIR)
    cavity = _cavity(voxels)
    # Where the scan ends the template stands in, so that the cut is not taken for the skull.
    outline = np.where(seen, cavity, template().brain).astype(np.float32)
    pose = start @ refine_by_shape(to_image(outline, WORK.affine), np.eye(4))
    voxels, seen = view(image, pose, AIR)
    mask = _cavity(voxels) & seen
    surface = grow(mask, 1) & ~mask & seen
    scores = gate.shape_scores(mask, seen, pose) | {
        "arteries_seen": _arteries_seen(seen),
        "skull": np.count_nonzero(surface & grow(voxels > 200, 2)) / (np.count_nonzero(surface) or 1),
        "brain_hu": float(np.median(voxels[mask])) if mask.any() else AIR,
    }
    return Alignment(pose, mask, gate.check("cta", scores))


def _arteries_seen(seen: Mask) -> float:
    """The least share that was scanned of any place, on either side, where a result says that it looked for a clot."""
    right = coordinates(WORK)[0] > 0
    places = (region(WORK, centre, radii) for centre, radii in (_CIRCLE, _M1, *FISSURES))
    return min(float(seen[place & side].mean()) for place in places for side in (right, ~right))


def _cavity(voxels: Voxels) -> Mask:
    """The soft tissue that hangs together with the middle of the brain by more than a foramen, and all it encloses."""
    distance = template().distance
    soft = _soft(voxels) | _soft(ndimage.uniform_filter(voxels, 3))  # The second is for noise.
    soft &= (voxels > -80) & (voxels < 160) & (distance < 10)
    deep_vessels = (distance < -14) & (voxels > SOFT_TISSUE[1])
    core = largest(erode(soft | deep_vessels, 2))
    return solid(close(grow(core, 4, soft | core), 3))


def _strip(voxels: Voxels, head: Alignment, grid: Grid, arterial: float) -> Mask:
    """An artery that lies against bone looks like more bone, so at the skull base only what is denser than it goes.

    Nothing goes from the inside: a hole cut around a calcified plaque would look like an occlusion.
    """
    arteries = np.logical_or.reduce([region(WORK, centre, radii) for centre, radii in (_CIRCLE, _M1, _BASILAR)])
    outer, inner = head.mask | (arteries & grow(head.mask, 3)), erode(head.mask, 1)
    layers = to_grid(outer.astype(np.uint8) + inner, grid)
    bone = grow(voxels > max(BONE, 3 * arterial), round(1 / grid.spacing))
    return (layers > 1.5) | ((layers > 0.5) & ~bone & (voxels > _AIRY))


def _soft(voxels: Voxels) -> Mask:
    return (voxels > SOFT_TISSUE[0]) & (voxels < SOFT_TISSUE[1])
