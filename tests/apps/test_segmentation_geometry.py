"""A mask on the standard grid comes back to the right pixels, however the series lies."""

from datetime import datetime

import numpy as np
import pydicom
import pytest
from scipy.spatial.transform import Rotation

from pacs_apps.analysis.gate import SEGMENTATION
from pacs_apps.analysis.segment import outline_on
from pacs_apps.results.content import Answer, Content
from pacs_apps.results.seg import segmentation
from pacs_apps.results.subject import subject_of
from pacs_models.finding import Finding
from pacs_models.imaging.geometry import apply, to_transform
from pacs_models.imaging.grid import Grid, Preprocessed
from tests.support.dicom import AXIAL, CORONAL, SAGITTAL, T2, enhanced, series_of, slices
from tests.support.mri import FixedAid
from tests.support.seg import marked_pixels, points_of
from tests.support.validators import assert_valid

GRID, IN_MNI, RADIUS = Grid((60, 72, 60), 3.0), np.array([30.0, 10.0, 25.0]), 24
OBLIQUE = Rotation.from_euler("xyz", (20, -10, 15), degrees=True).as_matrix()[:2].ravel()
UNEVEN = np.r_[np.arange(0, 80, 2.0), np.arange(80, 160, 4.0)]


def seg_of(folder, images, centre):
    """The head is smaller than the template, turned, and placed so that the ball is at `centre` in LPS."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", (12, 5, -25), degrees=True).as_matrix() * 0.85
    pose[:3, 3] = centre * (-1, -1, 1) - pose[:3, :3] @ IN_MNI
    mask = np.linalg.norm(apply(GRID.affine, np.moveaxis(np.indices(GRID.shape), 0, -1)) - IN_MNI, axis=-1) < RADIUS
    series, card = series_of(folder, images), FixedAid("mask", ("t2",)).card
    outline = outline_on(series, "t2", Preprocessed({}, mask, GRID, to_native={"t2": to_transform(pose)}), mask)
    assert outline.millilitres == pytest.approx(4 / 3 * np.pi * (0.85 * RADIUS) ** 3 / 1000, rel=0.02)
    found = Answer(card, SEGMENTATION, Finding(task="segmentation", model=card.name, model_version=card.version))
    parts = {"inputs": (("t2", series),), "segmenter": found, "outline": outline}
    return segmentation(Content(subject_of(images[0]), "mri", 1, datetime(2026, 1, 1), False, **parts))


@pytest.mark.parametrize(
    ("orientation", "heights", "multi_frame"),
    [
        (AXIAL, np.arange(40) * -4.0, False),
        (SAGITTAL, np.arange(40) * 4.0, True),
        (CORONAL, UNEVEN, False),
        (OBLIQUE, np.arange(40) * 4.0, False),
    ],
)
def test_seg_marks_the_pixels_of_the_tumour(tmp_path, orientation, heights, multi_frame):
    along, down = np.reshape(orientation, (2, 3))
    normal = np.cross(along, down)
    centre = 70 * along + 120 * down + np.ptp(heights) * np.sign(heights[-1]) * 0.48 * normal
    _, rows, columns = np.indices((len(heights), 99, 65))  # 2 mm between rows, 3 mm between columns
    points = heights[:, None, None, None] * normal + rows[..., None] * 2 * down + columns[..., None] * 3 * along
    ball = np.linalg.norm(points - centre, axis=-1) < 0.85 * RADIUS
    images = slices("T2", heights=heights, orientation=orientation, voxels=ball.astype(np.int16), **T2)
    seg_of(tmp_path / "t2", [enhanced(images)] if multi_frame else images, centre).save_as(tmp_path / "seg.dcm")
    seg = pydicom.dcmread(tmp_path / "seg.dcm")
    both = sum((mask & (pixels > 0)).sum() for pixels, mask, _ in marked_pixels(seg, tmp_path / "t2"))
    points = points_of(seg, tmp_path / "t2")
    assert 2 * both / (len(points) + ball.sum()) > 0.96
    assert np.linalg.norm(points - centre, axis=1).max() < 0.85 * RADIUS + 2
    assert_valid(tmp_path / "seg.dcm")


def test_tumour_beyond_the_series_gives_no_seg(tmp_path):
    assert seg_of(tmp_path, slices("T2", **T2), np.array([100.0, 100.0, 400.0])) is None
