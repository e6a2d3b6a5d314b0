import numpy as np
import pytest
import SimpleITK as sitk

from benchmarks.preprocessing_quality import MOTION, brain_points
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging import gate
from pacs_models.imaging.bias import bias_field
from pacs_models.imaging.geometry import affine_of, array_of, labels_to_grid, labels_to_native, pose_of, to_image
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.preprocess import preprocess
from pacs_models.imaging.registration import distance
from pacs_models.imaging.template import WORK, coordinates, region, template
from pacs_models.phantoms.canvas import Pose
from pacs_models.phantoms.mri import mri_phantom

POSE = Pose((18, -17, 16), (10, -15, 30))
MIRROR = pose_of(POSE.transform) @ np.diag([-1, 1, 1, 1]) @ pose_of(POSE.transform.GetInverse())
GRID = Grid((128, 128, 128), 2.0)


@pytest.fixture(scope="module")
def phantom():
    return mri_phantom(3, roles=("t1", "t2", "flair", "adc"), side="left", pose=POSE)


@pytest.fixture(scope="module")
def volumes(phantom):
    """No T1; the patient moved before the T2; the FLAIR is stored sagittally and left-handed."""
    t2 = phantom.volumes["t2"]
    return {
        "t2": to_image(array_of(t2), MOTION @ affine_of(t2)),
        "flair": sitk.DICOMOrient(phantom.volumes["flair"], "PIL"),
        "adc": phantom.volumes["adc"],
    }


@pytest.fixture(scope="module")
def head(volumes):
    return preprocess(volumes, GRID)


def test_rotated_head_and_motion_between_series_are_recovered(head):
    true = pose_of(POSE.transform)
    for role, expected in {"flair": true, "adc": true, "t2": MOTION @ true}.items():
        assert distance(pose_of(head.to_native[role]), expected, brain_points()) < 1.5


def test_tumour_on_the_left_stays_on_the_left(phantom, head):
    tumour = labels_to_grid(phantom.mask, head, "flair") > 0
    assert tumour[:64].sum() > 0.9 * tumour.sum()
    assert head.volumes["t2"][tumour].mean() > 1.2 * head.volumes["t2"][tumour[::-1]].mean()


def test_mask_goes_back_onto_the_source(phantom, head):
    ours = array_of(labels_to_native(head.brain_mask, head, "flair", phantom.volumes["flair"])) > 0
    true = array_of(phantom.brain_mask) > 0
    assert 2 * (ours & true).sum() / (ours.sum() + true.sum()) > 0.95


def test_nothing_is_left_of_the_face(head):
    assert not head.brain_mask[
        region(GRID, (32, 60, -40), (12, 12, 10)) | region(GRID, (0, 84, -52), (11, 15, 22))
    ].any()
    assert all(voxels.shape == GRID.shape and not voxels[~head.brain_mask].any() for voxels in head.volumes.values())


def test_same_input_gives_the_same_voxels(volumes, head):
    again = preprocess({role: volumes[role] for role in ("flair", "t2")}, GRID)
    assert all(np.array_equal(voxels, head.volumes[role]) for role, voxels in again.volumes.items())


def test_bias_is_removed_and_a_bright_tumour_is_not():
    brain, (x, y, _) = template().distance < -2, coordinates(WORK)
    tumour = region(WORK, (35, 10, 25), (25, 30, 25)) & (x > 0)
    true = np.where(tumour, 2, 1) * np.random.default_rng(0).normal(100, 5, WORK.shape).astype(np.float32)
    biased = (true * np.exp(x / 300 + (y / 200) ** 2)).astype(np.float32)
    left = np.log(biased / bias_field(biased, brain, WORK) / true)
    assert left[brain].std() < 0.15 * np.log(biased / true)[brain].std()
    assert abs(left[tumour & brain].mean() - left[brain].mean()) < 0.05


def like(image, voxels):
    return to_image(voxels.astype(np.float32), affine_of(image))


def noise(image):
    return like(image, np.random.default_rng(0).uniform(0, 500, image.GetSize()))


def ball(image):
    return like(image, 300 * (np.linalg.norm(np.indices(image.GetSize()).T - 50, axis=-1).T < 38))


def blank_above(image):
    return like(image, array_of(image) * (np.arange(image.GetDepth()) < 62))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (noise, "brain|No head"),
        (ball, "The T1 series"),
        (lambda image: image * 0, "No head"),
        (lambda image: image[:48], "does not cover"),
        (blank_above, "does not cover"),
        (lambda image: image[:, :, 50:55], "no scan of a whole brain"),
        (lambda image: image[:, :, ::6], "more than 10 mm apart"),
        (lambda image: image[:, :, 50], "not one grey-scale volume"),
        (lambda image: image * float("nan"), "not numbers"),
    ],
    ids=["noise", "ball", "blank", "half", "half blank", "slab", "sparse", "slice", "nan"],
)
def test_what_is_no_whole_head_is_refused(phantom, spoil, cause):
    with pytest.raises(UnfitInput, match=cause):
        preprocess({"t1": spoil(phantom.volumes["t1"])}, WORK)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (noise, "could not be aligned"),
        (blank_above, "does not cover"),
        (lambda image: to_image(array_of(image), MIRROR @ affine_of(image)), "mirror image"),
    ],
    ids=["noise", "half blank", "mirrored"],
)
def test_bad_second_contrast_is_refused_by_name(phantom, spoil, cause):
    with pytest.raises(gate.Refusal, match=f"The T2 series.*{cause}") as refused:
        preprocess({"t1": phantom.volumes["t1"], "t2": spoil(phantom.volumes["t2"])}, WORK)
    assert refused.value.role == "t2"
    assert "match" in refused.value.scores


def judge(mask, pose=np.eye(4)):  # noqa: B008
    return gate.check("t1", gate.shape_scores(mask, np.ones_like(mask), pose))


@pytest.mark.parametrize("centre", [(32, 60, -38), (0, 84, -52)], ids=["eyes", "nose"])
def test_mask_that_keeps_part_of_the_face_is_refused(centre):
    assert judge(template().brain)["face_ml"] == 0
    with pytest.raises(UnfitInput, match="eyes and face"):
        judge(template().brain | region(WORK, centre, (8, 8, 8)))


def test_reflection_is_refused():
    with pytest.raises(UnfitInput, match="mirror image"):
        judge(template().brain, np.diag([-1.0, 1, 1, 1]))


def test_failed_start_is_retried_from_the_next():
    shifted = np.roll(template().brain, 15, axis=1)
    assert gate.first_to_pass("t1", judge, [shifted, template().brain])["overlap"] == 1


def test_mri_and_cta_together_are_an_error(phantom):
    with pytest.raises(InputError, match="one or the other"):
        preprocess({"t1": phantom.volumes["t1"], "cta": phantom.volumes["t1"]})
