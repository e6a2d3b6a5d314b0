"""Every real head in the public data, and the quality that the slow tools reach."""

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from benchmarks.preprocessing_quality import MOTION, ROTATIONS, Study, rotation_error
from pacs_apps import series, volumes
from pacs_models.errors import UnfitInput
from pacs_models.imaging.files import read_image, read_native
from pacs_models.imaging.geometry import affine_of, apply, array_of, labels_to_grid, pose_of, to_image, translation
from pacs_models.imaging.preprocess import preprocess
from pacs_models.imaging.template import WORK
from tests.support.outside import data, dicom_set

pytestmark = pytest.mark.acceptance


@pytest.fixture(scope="module")
def studies():
    return [Study.read(folder, MOTION) for folder in sorted(data("nifti/ms-brain-masks").glob("patient*"))]


@pytest.fixture(scope="module", params=["plain-head-ct", "ge-tilt", "cerr-head-neck"])
def plain_ct(request):
    if request.param == "plain-head-ct":
        return read_image(data("nifti/cta/plain-head-ct.nii.gz"))
    return volumes.build(max(series.scan(dicom_set(request.param)), key=lambda one: one.images))


def test_masks_agree_with_the_publishers(studies):
    assert len(studies) == 4
    assert np.mean([study.dice() for study in studies]) >= 0.95


def test_coregistration_after_motion_agrees_with_the_publishers(studies):
    assert max(mm for study in studies for mm in study.misregistration(MOTION)) < 1.5


def test_planted_bias_is_removed(studies):
    # Nine tenths of all of it is within a tenth of whatever ANTs removes.
    assert max(study.bias_left(role) for study in studies for role in ("t1", "flair")) < 0.1


@pytest.mark.parametrize("kind", ["t1", "cta"])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_rotated_phantom_is_recovered(kind, rotation):
    assert rotation_error(kind, rotation) < 1.5


@pytest.mark.parametrize("role", ["t2", "flair"])
def test_one_contrast_that_is_no_t1_finds_the_same_brain(studies, role):
    study = studies[2]
    alone, led = preprocess({role: study.volumes[role]}, WORK).brain_mask, study.head.brain_mask
    assert 2 * (alone & led).sum() / (alone.sum() + led.sum()) > 0.95


def test_real_contrast_with_left_and_right_swapped_is_refused(studies):
    t1, flair = (studies[1].volumes[role] for role in ("t1", "flair"))
    with pytest.raises(UnfitInput, match="mirror image"):
        preprocess({"t1": t1, "flair": to_image(array_of(flair)[::-1], affine_of(flair))}, WORK)


@pytest.mark.parametrize("name", ["siemens-volunteer", "vs-seg-001"])
def test_dicom_mri_passes(name):
    assert preprocess(volumes.study_volumes(dicom_set(name)), WORK).scores["overlap"] > 0.95


def kept(labels, head, role):
    return head.brain_mask[labels_to_grid(labels, head, role) > 0].mean()


@pytest.mark.parametrize("number", [1, 2])
def test_tumour_head_passes_and_keeps_its_tumour(number):
    image, labels = (sitk.ReadImage(data(f"nifti/tumour-heads/brain{number}_{x}.nrrd")) for x in ("image", "label"))
    assert kept(labels, preprocess({"t1c": image}, WORK), "t1c") > 0.95


@pytest.mark.parametrize("case", range(20))
def test_stripped_glioma_passes_and_keeps_its_tumour(case):
    folder = sorted(data("nifti/brats").glob("Brats*"))[case]
    names = {"t1": "t1", "t1c": "t1ce", "t2": "t2", "flair": "flair"}
    images = read_native({role: folder / f"{name}.nii.gz" for role, name in names.items()})
    if folder.name == "Brats18_2013_20_1":  # Its FLAIR lacks the back third of the brain.
        with pytest.raises(UnfitInput, match="FLAIR series does not cover"):
            preprocess(images, WORK)
        del images["flair"]
    assert kept(read_image(folder / "seg.nii.gz"), preprocess(images, WORK), "t1") > 0.95


def test_plain_ct_passes_every_step_but_the_bolus_check(plain_ct):
    with pytest.raises(UnfitInput, match="bolus failed"):
        preprocess({"cta": plain_ct})


def test_real_arteries_planted_in_a_real_skull_are_kept(plain_ct):
    drawn = read_image(data("nifti/cta/vessel-labels/topcow_ct_002.nii.gz"))
    labels, m1, circle = array_of(drawn), (5, 7), (2, 3, 8, 9, 10, 11, 12)
    pose = pose_of(preprocess({"cta": plain_ct}, WORK, check_bolus=False).to_native["cta"])
    left, _, right = np.linalg.svd(pose[:3, :3])
    placed = translation(apply(pose, np.array([0, 5, -18])))
    placed[:3, :3] = left @ right
    between = np.mean([apply(affine_of(drawn), np.argwhere(labels == side)).mean(axis=0) for side in m1], axis=0)
    affine = placed @ translation(-between) @ affine_of(drawn)
    lumen = to_image(ndimage.gaussian_filter((labels > 0).astype(np.float32), 1), affine)
    voxels = array_of(plain_ct) + 300 * array_of(sitk.Resample(lumen, plain_ct)) * (array_of(plain_ct) < 100)
    head = preprocess({"cta": to_image(voxels.astype(np.float32), affine_of(plain_ct))})
    for arteries in (m1, circle):
        assert kept(to_image(np.isin(labels, arteries), affine), head, "cta") > 0.99
