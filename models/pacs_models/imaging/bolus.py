"""Are the cerebral arteries enhanced?

The middle cerebral arteries are looked for in the Sylvian fissures, away from the skull and from the places that
calcify (pineal gland, choroid plexus, falx, globus pallidus, carotid siphon). A speck is too short to count and a mass
too thick. One side is enough, since the other may be occluded.
"""

import bisect
import math

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from pacs_models.imaging.alignment import Alignment
from pacs_models.imaging.geometry import Mask, box, resample, to_image
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.masks import erode
from pacs_models.imaging.template import WORK, region

_BOX, _CENTRE = Grid((116, 68, 52)), (0, -3, -2)
FISSURES = (((42, -3, 0), (13, 31, 23)), ((27, 6, -16), (16, 10, 8)))
_LENGTH = 16.0  # mm
_WIDTH = 7  # mm
_LEVELS = np.arange(10, 500, 5)  # HU


def arterial_enhancement(image: sitk.Image, head: Alignment) -> float:
    """The most HU by which an unbroken thin line of `_LENGTH` stands out from what is around it."""
    frame = box(_CENTRE, _BOX)
    fissures = np.logical_or.reduce([region(WORK, centre, radii) for centre, radii in FISSURES])
    where = resample(to_image(fissures & erode(head.mask, 2), WORK.affine), frame, _BOX) > 0.5
    voxels = ndimage.gaussian_filter(resample(image, head.pose @ frame, _BOX), 0.5, radius=1)
    around = np.maximum(ndimage.grey_opening(voxels, _WIDTH), head.scores["brain_hu"])
    ridges = np.where(where, voxels - around, 0)
    first_too_high = bisect.bisect(_LEVELS, False, key=lambda level: not _has_line(ridges >= level))
    return float(_LEVELS[first_too_high - 1]) if first_too_high else 0.0


def _has_line(bright: Mask) -> bool:
    pieces = ndimage.find_objects(ndimage.label(bright, np.ones((3, 3, 3)))[0])
    return any(math.hypot(*(side.stop - side.start for side in piece)) >= _LENGTH for piece in pieces)
