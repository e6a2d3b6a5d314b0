"""qc.png: each volume in a row of slices, under the outline of the template, with the gate's scores."""

import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from pacs_models.imaging.geometry import Voxels
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.masks import erode
from pacs_models.imaging.template import WORK, template

# The axis that is cut, and where in MNI152 mm: eyes and cerebellum, circle of Willis, ventricles, M1, near the midline.
_CUTS = ((2, -36), (2, -17), (2, 18), (1, 5), (0, 4))
_CTA_WINDOW = (-40.0, 200.0)
_WIDTH, _HEIGHT, _MM_PER_PIXEL = 260, 280, 0.8  # of a panel
_CAPTION = 70  # pixels


def draw(head: Preprocessed, path: Path) -> None:
    """As a radiologist reads it: the patient's right is on the left of the picture."""
    page = Image.new("RGB", (_WIDTH * len(_CUTS), _HEIGHT * len(head.volumes) + _CAPTION))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(14)
    outlines = [_outline(axis, place) for axis, place in _CUTS]
    for row, (role, voxels) in enumerate(head.volumes.items()):
        inside, top = voxels[::2, ::2, ::2][head.brain_mask[::2, ::2, ::2]], row * _HEIGHT
        low, high = _CTA_WINDOW if role == "cta" or not inside.size else np.percentile(inside, (0.5, 99.7)).tolist()
        for column, ((axis, place), outline) in enumerate(zip(_CUTS, outlines, strict=True)):
            plane, mask = (_cut(array, head.grid, axis, place) for array in (voxels, head.brain_mask))
            grey = _panel(255 * mask * np.clip((plane - low) / ((high - low) or 1), 0, 1), head.grid, 0)
            left = column * _WIDTH
            page.paste(Image.fromarray(grey.astype(np.uint8)), (left, top))
            page.paste("orange", (left, top), outline)
            for x, letter in zip((16, _WIDTH - 16), "AP" if axis == 0 else "RL", strict=True):
                pen.text((left + x, top + _HEIGHT // 2), letter, "cyan", font, "mm")
        pen.text((6, top + 4), role, "white", font)
    scores = "   ".join(f"{name}={value:.4g}" for name, value in head.scores.items())
    caption = textwrap.fill(f"Orange: the MNI152 outline.   {scores}", 165)
    pen.multiline_text((6, page.height - _CAPTION), caption, "white", font, spacing=3)
    page.save(path, format="PNG", compress_level=1)


def _outline(axis: int, place: float) -> Image.Image:
    brain = _panel(_cut(template().distance, WORK, axis, place), WORK, 99) < 0
    return Image.fromarray(brain & ~erode(brain[None], 1)[0])


def _cut(voxels: NDArray[Any], grid: Grid, axis: int, place: float) -> NDArray[Any]:
    """In rows from the top of the picture down."""
    index = np.clip(round((place - grid.affine[axis, 3]) / grid.spacing), 0, grid.shape[axis] - 1)
    return np.asarray(voxels.take(index, axis)[::-1, ::-1].T)


def _panel(plane: NDArray[Any], grid: Grid, outside: float) -> Voxels:
    """The middle of the plane, at the picture's scale."""
    image, scale = Image.fromarray(plane.astype(np.float32)), _MM_PER_PIXEL / grid.spacing
    x, y = (image.width - scale * _WIDTH) / 2, (image.height - scale * _HEIGHT) / 2
    place = Image.Transform.AFFINE, (scale, 0, x, 0, scale, y)
    return np.asarray(image.transform((_WIDTH, _HEIGHT), *place, Image.Resampling.BILINEAR, fillcolor=outside))
