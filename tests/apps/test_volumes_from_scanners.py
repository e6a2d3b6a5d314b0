"""Real scanners' series against other converters' NIfTI files."""

import nibabel as nib
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from pacs_apps.series import scan
from pacs_apps.volumes import build, study_volumes
from pacs_apps.volumes.native import write_native
from pacs_models.errors import UnfitInput
from tests.support.outside import dicom_set

GOOD = [
    *(
        f"{maker}/anatomical/{name}"
        for maker in ("ge", "generic", "philips", "philips_enhanced", "siemens")
        for name in ("001", "001_implicit")
    ),
    "generic/anatomical/002_non_isotropic",
    *(f"generic/compressed{codec}/001" for codec in ("", "_j2k", "_jpeg", "_jpegls", "_rle")),
    "failing/slicecount/001",
]


def converted(folder, out):
    ((_, path),) = write_native(folder, out)
    return nib.as_closest_canonical(nib.load(path))


def assert_same(ours, reference_path, any_scale=False):
    reference = nib.as_closest_canonical(nib.load(reference_path))
    voxels = reference.get_fdata().reshape(*ours.shape, -1)[..., 0]  # the first phase
    scale = ours.get_fdata().max() / voxels.max() if any_scale else 1
    np.testing.assert_allclose(ours.affine, reference.affine, atol=2e-3)
    np.testing.assert_allclose(ours.get_fdata(), voxels * scale, rtol=1e-6)


@pytest.mark.parametrize("name", GOOD)
def test_voxels_and_geometry_equal_those_of_dicom2nifti(tmp_path, name):
    root = dicom_set("dicom2nifti") / "dicom2nifti"
    assert_same(converted(root / name, tmp_path), root / f"{name}_ground_truth.nii.gz")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("failing/notavolume/001", "only one slice"),
        ("failing/sliceincrement/001", "gap of 10 mm"),
        ("failing/sliceincrement/002", "gap of 1.5 mm"),
        ("failing/sliceorientation/001", "differ in orientation"),
        ("ge/anatomical/001_single_slice", "only one slice"),
    ],
)
def test_bad_geometry_is_refused(name, cause):
    with pytest.raises(UnfitInput, match=cause):
        build(scan(dicom_set("dicom2nifti") / "dicom2nifti" / name)[0])


@pytest.mark.parametrize(
    ("archive", "name", "least"), [("dicom2nifti", "dicom2nifti/failing/gantrytilting", 0.8), ("ge-tilt", "", 0.998)]
)
def test_a_tilted_ct_has_each_pixel_where_its_header_puts_it(archive, name, least):
    """The first series holds noise, which interpolation blurs."""
    (series,) = scan(dicom_set(archive) / name)
    volume = build(series)
    for path in series.files[0], series.files[-1]:
        source = sitk.ReadImage(path, sitk.sitkFloat32)
        seen = sitk.Resample(volume, source, interpolator=sitk.sitkLinear, outputPixelType=sitk.sitkFloat32)
        assert np.corrcoef(sitk.GetArrayFromImage(source).ravel(), sitk.GetArrayFromImage(seen).ravel())[0, 1] > least


def test_mosaics_in_each_transfer_syntax_equal_those_of_dcm2niix(tmp_path):
    root = dicom_set("dcm_qa_ts") / "dcm_qa_ts"
    paths = sorted((root / "In").iterdir())
    assert len(paths) == 9
    for path in paths:
        reference = root / "Ref" / f"{pydicom.dcmread(path).SeriesNumber}.nii"
        assert_same(converted(path, tmp_path), reference)


@pytest.mark.parametrize("reference", ["Philips_WIP_B0_NS_801_e1.nii", "Siemens_REST1_w_SMS_PF7-8_6.nii"])
def test_enhanced_series_equal_those_of_dcm2niix(tmp_path, reference):
    maker = reference.split("_")[0]
    root = dicom_set("dcm_qa_enh") / "dcm_qa_enh"
    # dcm2niix also applies a private scale factor of Philips.
    assert_same(converted(root / "In" / maker, tmp_path), root / "Ref" / reference, any_scale=maker == "Philips")


def test_a_real_study_that_lost_a_slice_of_each_series_gives_its_t1_and_t2():
    volumes = study_volumes(dicom_set("siemens-volunteer"))
    assert {role: volume.GetDepth() for role, volume in volumes.items()} == {"t1": 176, "t2": 56}
