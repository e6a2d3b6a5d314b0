import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk

from benchmarks.preprocessing_quality import brain_points
from pacs_models.errors import UnfitInput
from pacs_models.imaging.geometry import affine_of, array_of, pose_of, resample, to_image
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.preprocess import preprocess
from pacs_models.imaging.registration import distance
from pacs_models.imaging.template import WORK, coordinates, region
from pacs_models.phantoms.canvas import Pose
from pacs_models.phantoms.cta import cta_phantom

POSE = Pose((26, 10, -10), (5, 0, 0))
CASE = {"spacing": 1.5, "occlusion": "m1", "side": "left", "collaterals": 0.05, "pose": POSE}


def arch_to_vertex(head):
    """The head above a chest with lungs, ribs and a brain-sized heart, on a table, in a round field of view."""
    scan = sitk.ConstantPad(head, (40, 30, 150), (40, 30, 0), -1000)
    voxels = array_of(scan)
    axes = zip(np.indices(voxels.shape, sparse=True), voxels.shape, scan.GetSpacing(), strict=True)
    x, y, z = ((index - length / 2) * step for index, length, step in axes)
    z = z - z.min()
    across = np.hypot(x / 145, y / 105)
    voxels[(np.hypot(x, y) < 58) & (z < 230)] = 50
    for reach, value in ((1, -90), (0.92, 50), (0.8, 700), (0.74, -800)):
        voxels[(across < reach) & (z < 130 + 40 * reach)] = value
    voxels[x**2 + y**2 + (z - 75) ** 2 < 66**2] = 45
    voxels[np.broadcast_to(abs(y - 128 + x**2 / 1500) < 4, voxels.shape)] = 400
    voxels += 25 * np.random.default_rng(0).standard_normal(voxels.shape, np.float32)
    voxels[np.broadcast_to(np.hypot(x, y) > 160, voxels.shape)] = -3024
    return to_image(voxels.astype(np.int16), affine_of(scan))


@pytest.fixture(scope="module")
def scan():
    return arch_to_vertex(cta_phantom(1, **CASE).volumes["cta"])


@pytest.fixture(scope="module")
def head(scan):
    return preprocess({"cta": scan})


@pytest.fixture(scope="module")
def plain():
    return cta_phantom(2, spacing=1.5, contrast=False).volumes["cta"]


def test_tilted_head_is_found_in_an_arch_to_vertex_scan(head):
    assert distance(pose_of(head.to_native["cta"]), pose_of(POSE.transform), brain_points()) < 1.5
    assert head.volumes["cta"].shape == (182, 218, 182)
    assert 25 < np.median(head.volumes["cta"][head.brain_mask]) < 45


def test_skull_goes_and_the_arteries_stay(scan, head):
    unenhanced = cta_phantom(1, contrast=False, **CASE).volumes["cta"]
    unstripped, before = (resample(image, pose_of(head.to_native["cta"]), Grid()) for image in (scan, unenhanced))
    arteries = (unstripped > 150) & (before < 70) & region(Grid(), (0, 0, -16), (45, 22, 9))
    assert head.brain_mask[arteries].mean() > 0.99
    assert (head.volumes["cta"] > 700).sum() < 0.001 * (unstripped > 700).sum()


def test_occlusion_on_the_left_stays_on_the_left(head):
    bright = (head.volumes["cta"] > 130) & region(Grid(), (38, 2, -8), (12, 18, 14))
    assert bright[91:].sum() > 3 * bright[:91].sum()


def test_same_input_gives_the_same_voxels(scan, head):
    assert np.array_equal(preprocess({"cta": scan}).volumes["cta"], head.volumes["cta"])


def painted(image, where, value):
    """`where` is on the standard grid, in which an unposed phantom lies."""
    share = sitk.Resample(to_image(where.astype(np.float32), Grid().affine), image)
    return image * (1 - share) + value * share


def test_calcifications_and_blood_do_not_pass_for_a_bolus(plain):
    places = [
        ((0, -33, 2), (5, 5, 5)),  # pineal gland
        ((28, -38, 8), (5, 9, 9)),  # choroid plexus
        ((0, 40, 30), (1.5, 25, 15)),  # falx
        ((19, -3, 0), (7, 12, 7)),  # globus pallidus
        ((26, 5, -16), (4, 2, 2)),  # a plaque on M1
    ]
    image = painted(plain, np.logical_or.reduce([region(Grid(), *place) for place in places]), 700)
    image = painted(image, region(Grid(), (41, 0, -2), (2, 20, 14)), 75)  # subarachnoid blood
    with pytest.raises(UnfitInput, match="bolus failed"):
        preprocess({"cta": image})
    head = preprocess({"cta": image}, check_bolus=False)
    assert head.brain_mask[region(Grid(), *places[-1])].all()


def test_one_enhanced_side_is_a_bolus(plain):
    artery = region(Grid(), (28, 5, -15), (16, 1.7, 1.7)) & (coordinates(Grid())[0] > 0)
    assert preprocess({"cta": painted(plain, artery, 350)}, WORK).scores["arterial_hu"] > 100


def like(image, voxels):
    return to_image(voxels.astype(np.float32), affine_of(image))


def water_ball(image):
    radius = 1.5 * np.linalg.norm(np.indices(image.GetSize()).T - 64, axis=-1).T
    return like(image, np.select([radius < 72, radius < 79], [30, 1000], -1000))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: like(image, np.random.default_rng(0).normal(30, 300, image.GetSize())),
        lambda image: like(image, np.random.default_rng(0).normal(30, 10, image.GetSize())),
        water_ball,
        lambda image: image[:64],
        lambda image: image[:, :, 80:],
        lambda image: image[:, :, :85],
        lambda image: like(image, np.where(np.arange(image.GetDepth()) < 85, array_of(image), -1000)),
        lambda image: image + 1024,
    ],
    ids=["noise", "soft noise", "ball in a shell", "one side", "top", "bottom", "half blank", "not HU"],
)
def test_what_is_no_whole_head_is_refused(plain, spoil):
    with pytest.raises(UnfitInput):
        preprocess({"cta": spoil(plain)}, WORK, check_bolus=False)


@pytest.mark.parametrize("part", [np.s_[:93], np.s_[35:]], ids=["left", "right"])
def test_scan_that_leaves_out_an_assessed_artery_is_refused(plain, part):
    with pytest.raises(UnfitInput, match="does not cover the arteries"):
        preprocess({"cta": plain[part]}, WORK, check_bolus=False)


def test_cta_path_does_not_import_torch(plain, tmp_path):
    sitk.WriteImage(plain, path := tmp_path / "ct.mha")
    script = (
        "import sys, SimpleITK; from pacs_models.imaging.preprocess import preprocess;"
        "preprocess({'cta': SimpleITK.ReadImage(sys.argv[1])}, check_bolus=False); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0
