"""qc.png: each volume in a row of slices, under the outline of the template, with the gate's scores."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pacs_models.imaging.geometry import Mask, Voxels, resample, to_image
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.template import WORK, template

# The axis that is cut, and where in MNI152 mm: eyes and cerebellum, circle of Willis, ventricles, M1, near the midline.
_CUTS = ((2, -36), (2, -17), (2, 18), (1, 5), (0, 4))
_CTA_WINDOW = (-40.0, 200.0)


def draw(head: Preprocessed, path: Path) -> None:
    """As a radiologist reads it: the patient's right is on the left of the picture."""
    outline = resample(to_image(template().distance, WORK.affine), np.eye(4), head.grid, 99) < 0
    rows = len(head.volumes)
    figure = Figure(figsize=(2.6 * len(_CUTS), 2.8 * rows + 0.7), facecolor="black")
    panels = figure.subplots(rows, len(_CUTS), squeeze=False)
    figure.subplots_adjust(0.01, 0.7 / figure.get_figheight(), 0.99, 0.99, 0.02, 0.02)
    for row, (role, voxels) in zip(panels, head.volumes.items(), strict=True):
        inside = voxels[head.brain_mask]
        window = _CTA_WINDOW if role == "cta" or not inside.size else tuple(np.percentile(inside, (0.5, 99.7)))
        shown = np.where(head.brain_mask, voxels, np.float32(np.nan))
        for panel, (axis, place) in zip(row, _CUTS, strict=True):
            _draw_cut(panel, shown, outline, head.grid, axis, place, window)
        row[0].text(0.02, 0.98, role, color="white", va="top", transform=row[0].transAxes, weight="bold")
    scores = "   ".join(f"{name}={value:.4g}" for name, value in head.scores.items())
    caption = textwrap.fill(f"Orange: the MNI152 outline.   {scores}", 190)
    figure.text(0.01, 0.01, caption, color="white", fontsize=8, va="bottom")
    figure.savefig(path, dpi=100)


def _draw_cut(
    panel: Axes, voxels: Voxels, outline: Mask, grid: Grid, axis: int, place: float, window: tuple[float, ...]
) -> None:
    index = np.clip(round((place - grid.affine[axis, 3]) / grid.spacing), 0, grid.shape[axis] - 1)
    image, edge = (array.take(index, axis)[::-1].T for array in (voxels, outline))
    panel.imshow(image, cmap="gray", origin="lower", vmin=window[0], vmax=window[1])
    panel.contour(edge, [0.5], colors="orange", linewidths=0.6)
    panel.set_axis_off()
    for x, letter in zip((0.03, 0.97), "AP" if axis == 0 else "RL", strict=True):
        panel.text(x, 0.5, letter, color="cyan", ha="center", transform=panel.transAxes)
