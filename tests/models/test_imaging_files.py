import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from pacs_models.errors import InputError
from pacs_models.imaging import files, quality_picture
from pacs_models.imaging.gate import Refusal
from pacs_models.imaging.geometry import pose_of, to_transform, translation
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.intensity import normalise

GRID = Grid((20, 24, 22), 8.0)
POSE = translation(np.array([3.0, -4.0, 5.0]))


@pytest.fixture
def head():
    """A grey block with a bright marker on the patient's left."""
    mask = np.zeros(GRID.shape, bool)
    mask[2:-2, 2:-2, 2:-2] = True
    voxels = np.random.default_rng(0).uniform(10, 11, GRID.shape).astype(np.float32) * mask
    voxels[3:6, 8:14, 4:18] = 100
    return Preprocessed({"t1": voxels}, mask, GRID, {"overlap": 0.95}, {"t1": to_transform(POSE)})


@pytest.fixture
def written(head, tmp_path):
    files.write_preprocessed(tmp_path, head)
    return tmp_path / "t1.nii.gz"


def test_what_is_written_is_read_back(head, written):
    read = files.read_preprocessed({"t1": written})
    assert (read.grid, read.scores) == (GRID, head.scores)
    assert np.array_equal(read.volumes["t1"], head.volumes["t1"])
    assert np.array_equal(read.brain_mask, head.brain_mask)
    assert np.allclose(pose_of(read.to_native["t1"]), POSE)


@pytest.mark.parametrize("reader", [sitk.ReadImage, files.read_image])
def test_marker_is_on_the_left_in_dicom_coordinates(written, reader):
    image = reader(written)
    k, j, i = np.unravel_index(sitk.GetArrayViewFromImage(image).argmax(), image.GetSize()[::-1])
    assert image.TransformIndexToPhysicalPoint((int(i), int(j), int(k)))[0] > 30


@pytest.mark.parametrize("axes", ["LPS", "LAS", "PIL", "SRA"])
def test_any_axis_order_is_read_into_ras(head, written, axes):
    order = nib.orientations.ornt_transform(*map(nib.orientations.axcodes2ornt, ("RAS", axes)))
    nib.load(written).as_reoriented(order).to_filename(other := written.with_name("other.nii"))
    read = files.read_preprocessed({"t1": other})
    assert read.grid == GRID
    assert np.array_equal(read.volumes["t1"], head.volumes["t1"])
    assert np.array_equal(read.brain_mask, head.brain_mask)


def test_scaling_units_and_a_fourth_axis_of_one_are_honoured(tmp_path):
    image = nib.Nifti2Image(np.full((4, 5, 6, 1), 1000, np.int16), np.diag([0.002, 0.002, 0.002, 1]))
    image.header.set_slope_inter(1, -1024)
    image.header.set_xyzt_units("meter")
    image.to_filename(path := tmp_path / "患者 1.nii")
    read = files.read_image(path)
    assert (read[0, 0, 0], read.GetSize(), read.GetSpacing()) == (-24, (4, 5, 6), pytest.approx((2, 2, 2)))


def nifti(shape=(4, 4, 4), affine=np.eye(4), qform=None):  # noqa: B008
    image = nib.Nifti1Image(np.ones(shape, np.float32), affine)
    if qform is not None:
        image.set_qform(qform, 1)
    return image.to_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "cannot be read"),
        (b"id,text\n" * 100, "cannot be read"),
        (nifti()[:-40], "cannot be read"),
        (nifti((4, 4, 4, 2)), "not one grey-scale volume"),
        (nifti(affine=None), "left and right are unknown"),
        (nifti(qform=np.diag([-1, 1, 1, 1])), "disagree on left and right"),
        (nifti(affine=np.diag([1, 1, 5, 1])), "not cubes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (path := tmp_path / "t1.nii").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        files.read_preprocessed({"t1": path})


def test_volumes_on_different_grids_are_refused(written):
    (other := written.with_name("t2.nii")).write_bytes(nifti())
    with pytest.raises(InputError, match="not on the same grid"):
        files.read_preprocessed({"t1": written, "t2": other})


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 2}, "format"), ({"preprocessing_version": 0}, "preprocess it again")]
)
def test_output_of_another_version_is_refused(written, change, cause):
    quality = written.with_name("qc.json")
    quality.write_text(json.dumps(json.loads(quality.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        files.read_preprocessed({"t1": written})


def test_refusal_keeps_its_scores_and_disowns_older_volumes(written):
    files.write_refusal(written.parent, Refusal("Half a head.", "t1", {"coverage": 0.5}))
    assert json.loads(written.with_name("qc.json").read_text())["scores"] == {"coverage": 0.5}
    with pytest.raises(InputError, match="Half a head"):
        files.read_preprocessed({"t1": written})


def test_picture_shows_the_patients_left_on_its_right(head, tmp_path):
    quality_picture.draw(head, tmp_path / "qc.png")
    axial = np.array_split(np.asarray(Image.open(tmp_path / "qc.png"))[:280], 5, axis=1)[2]
    assert np.nonzero(axial.min(axis=2) > 240)[1].mean() > 0.6 * axial.shape[1]


def test_normalising_an_mri_twice_or_rescaled_changes_nothing(head):
    voxels, mask = head.volumes["t1"], head.brain_mask
    once = normalise(voxels, mask, "t1")
    assert (once[mask].mean(), once[mask].std()) == pytest.approx((0, 1), abs=1e-4)
    assert not once[~mask].any()
    for stored in (once, 40 * voxels):
        assert np.allclose(normalise(stored, mask, "t1"), once, atol=1e-4)


def test_cta_is_windowed_in_hounsfield_units():
    voxels, mask = np.array([-50, 25, 400, 400], np.float32), np.array([True, True, True, False])
    assert normalise(voxels, mask, "cta").tolist() == [0, 0.25, 1, 0]
