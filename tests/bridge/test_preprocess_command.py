import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from pacs_apps.phantom_study import write_study
from pacs_bridge.cli.preprocess import app
from pacs_models.errors import InputError, UnfitInput
from pacs_models.phantoms.cta import cta_phantom
from tests.support.dicom import T1, save, slices
from tests.support.outside import cli


def preprocess(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture(scope="module")
def angiogram():
    return cta_phantom(1, spacing=1.5).volumes


def test_dicom_and_nifti_of_one_head_give_the_same_volume(tmp_path, angiogram):
    write_study(tmp_path / "dicom", angiogram)
    (tmp_path / "nifti").mkdir()
    sitk.WriteImage(angiogram["cta"], tmp_path / "nifti" / "cta.nii.gz")
    results = []
    for form in "dicom", "nifti":
        out = tmp_path / f"from {form}"
        preprocess(tmp_path / form, "--out", out)
        assert names(out) == ["brain_mask.nii.gz", "cta.nii.gz", "qc.json", "qc.png"]
        results.append(nib.load(out / "cta.nii.gz").get_fdata().ravel())
    assert np.corrcoef(*results)[0, 1] > 0.98


def test_a_refusal_names_its_cause_and_leaves_no_earlier_volume(tmp_path):
    save(tmp_path / "in", slices(heights=[0, 4, 8, 150, 154], **T1))
    (out := tmp_path / "out").mkdir()
    for name in "qc.json", "t2.nii.gz", "notes.txt":
        (out / name).touch()
    done = cli("preprocess", tmp_path / "in", "--out", out, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Series 1 (t1) cannot be used: slices are missing")
    assert names(out) == ["notes.txt", "qc.json"]
    assert "slices are missing" in json.loads((out / "qc.json").read_text())["reason"]


def test_the_users_own_volumes_are_never_overwritten(tmp_path):
    (tmp_path / "t1.nii.gz").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        preprocess(tmp_path, "--out", tmp_path)
    assert (tmp_path / "t1.nii.gz").read_text() == "mine"


def test_a_study_with_no_role_is_refused_until_a_series_is_named(tmp_path):
    save(tmp_path / "in", slices("Nav", count=3))
    with pytest.raises(UnfitInput, match="No series"):
        preprocess(tmp_path / "in", "--out", tmp_path / "out")
    with pytest.raises(UnfitInput, match=r"\(t1c\) cannot be used: it covers too little"):
        preprocess(tmp_path / "in", "--out", tmp_path / "out", "--use", "t1c=nav")


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "no NIfTI file named for a role"), (["--role", "dwi"], "'dwi' is not a role"), (["--use", "t1"], "ROLE=")],
)
def test_wrong_input_is_named(tmp_path, options, cause):
    (tmp_path / "sub-01_T1w.nii.gz").touch()
    (tmp_path / "sub-01_T1w.json").touch()
    with pytest.raises(InputError, match=cause):
        preprocess(tmp_path, "--out", tmp_path / "out", *options)


def test_native_writes_each_volume_however_short_and_says_what_is_none(tmp_path):
    short = slices("Knee", count=3)
    save(tmp_path / "in", short + slices("Localizer", count=1, SeriesNumber=2))
    done = preprocess(tmp_path / "in", "--out", tmp_path / "out", "--native")
    assert names(tmp_path / "out") == [f"{short[0].SeriesInstanceUID}.nii.gz"]
    assert "Series 2 cannot be used: it is not a volume" in done.stderr


def test_native_fails_when_nothing_is_a_volume(tmp_path):
    save(tmp_path / "in", slices(heights=[0, 4, 8, 40]))
    with pytest.raises(UnfitInput, match="gap of 32 mm"):
        preprocess(tmp_path / "in", "--out", tmp_path / "out", "--native")


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_series_uid_cannot_name_a_file_outside_the_folder(tmp_path):
    save(tmp_path / "in", slices(count=2, SeriesInstanceUID="../x"))
    preprocess(tmp_path / "in", "--out", tmp_path / "out", "--native")
    assert names(tmp_path) == ["in", "out"]
    assert len(names(tmp_path / "out")) == 1
