"""The view of the brain that the summary image shows."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pacs_apps.results.content import Picture
from pacs_models.imaging.grid import Preprocessed
from pacs_models.roles import Role

_PREFERRED: tuple[Role, ...] = ("cta", "flair", "t1c", "t2", "t1", "adc")
_SHOW_OEDEMA: tuple[Role, ...] = ("flair", "t2", *_PREFERRED)
_SLAB_MM = (-35.0, 25.0)  # in MNI152: from the carotid siphons to the M2 branches
_CTA_WINDOW = (0.0, 450.0)
_MARGIN_MM = 8


def picture_of(images: Preprocessed, roles: Collection[Role], tumour: NDArray[np.bool_] | None = None) -> Picture:
    """For CTA a projection of the arteries; for MRI the slice with most tumour, or else most asymmetry."""
    role = next(role for role in (_PREFERRED if tumour is None else _SHOW_OEDEMA) if role in roles)
    section = None
    volume, mask, spacing = images.volumes[role], images.brain_mask, images.grid.spacing
    if role == "cta":
        heights = images.grid.affine[2, 3] + spacing * np.arange(volume.shape[2])
        slab = (heights >= _SLAB_MM[0]) & (heights <= _SLAB_MM[1])
        plane, inside, (low, high) = volume[:, :, slab].max(axis=2), mask[:, :, slab].any(axis=2), _CTA_WINDOW
    else:
        level = _most_asymmetric(volume, mask, spacing) if tumour is None else int(tumour.sum(axis=(0, 1)).argmax())
        section = None if tumour is None else _as_seen(tumour[:, :, level] * 255)
        plane, inside = volume[:, :, level], mask[:, :, level]
        low, high = min(0.0, float(plane.min())), float(np.percentile(plane[inside], 99.8))
    image = _as_seen(np.where(inside, np.clip((plane - low) / max(high - low, 1e-6), 0, 1) * 255, 0))
    left, top, right, bottom = image.getbbox() or (0, 0, *image.size)
    margin = round(_MARGIN_MM / spacing)
    flank = min(left, image.width - right) - margin  # the same on both sides, which keeps the midline in the middle
    box = (flank, top - margin, image.width - flank, bottom + margin)
    return Picture(role, image.crop(box), None if section is None else section.crop(box))


def _most_asymmetric(volume: NDArray[np.float32], mask: NDArray[np.bool_], spacing: float) -> int:
    step = max(1, round(2 / spacing))
    difference = np.where(mask & mask[::-1], volume - volume[::-1], 0)[::step, ::step]
    # Smoothing before squaring lets a mass outweigh the fine mismatch of the sulci.
    smooth = ndimage.gaussian_filter(difference, (5 / spacing / step, 5 / spacing / step, 3 / spacing))
    return int(np.argmax((smooth**2).sum(axis=(0, 1)) + 1e-9 * mask.sum(axis=(0, 1))))


def _as_seen(plane: NDArray[Any]) -> Image.Image:
    """The array runs to the patient's right and to the front; on the page both run the other way."""
    return Image.fromarray(np.ascontiguousarray(plane[::-1, ::-1].T, np.uint8))
