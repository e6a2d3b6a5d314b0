"""A contrast that is unfit, beside others that are sound."""

import numpy as np
import pytest
import SimpleITK as sitk

from pacs_apps.phantom_study import write_study
from pacs_apps.series import scan
from pacs_models.phantoms.mri import mri_phantom
from tests.support.mri import FixedAid
from tests.support.results import GLIOMA, FixedModel, analyse
from tests.support.validators import sr_text

ROLES = ("t1", "flair")


@pytest.fixture(scope="module")
def images():
    return mri_phantom(1, roles=ROLES).volumes


def study_with(folder, images, role, change):
    spoilt = sitk.GetImageFromArray(change(sitk.GetArrayFromImage(images[role])))
    spoilt.CopyInformation(images[role])
    write_study(folder, images | {role: spoilt})
    return folder


def noise(voxels):
    return np.random.default_rng(0).uniform(1, 1000, voxels.shape)


def tolerant():
    return FixedModel("idh", roles=ROLES, optional_roles=ROLES)


@pytest.mark.parametrize(("bad", "good"), [("flair", "t1"), pytest.param("t1", "flair", marks=pytest.mark.acceptance)])
def test_contrast_that_fails_the_gate_is_left_out_by_the_models_that_can(images, tmp_path, bad, good):
    study = study_with(tmp_path / "study", images, bad, noise)
    models = tolerant(), FixedModel("grade", roles=(good,)), FixedModel("codeletion", roles=ROLES)
    for _ in range(2):  # The second is from the cache.
        outcome, sr, _ = analyse(study, tmp_path, *models, report=GLIOMA, cache=tmp_path / "cache")
        assert [finding.roles for finding in outcome.findings] == [(good,), (good,), ()]
        assert outcome.left_out == {bad: outcome.findings[2].reason}
        assert f"{bad.upper()} was left out, and the other contrasts were read. The {bad.upper()} series" in sr_text(sr)
        assert len(sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence) == 1
    assert len(models[0].samples) == 1


@pytest.mark.acceptance
def test_mirrored_contrast_is_not_left_out_since_either_may_be_the_wrong_one(images, tmp_path):
    study = study_with(tmp_path / "study", images, "t1", lambda voxels: voxels[:, :, ::-1])
    outcome, *_ = analyse(study, tmp_path, tolerant(), FixedModel("grade", roles=("t1",)), report=GLIOMA)
    assert all("left and right are in doubt" in finding.reason for finding in outcome.findings)


def test_series_that_its_headers_show_to_be_unfit_is_left_out_and_named(images, tmp_path):
    write_study(study := tmp_path / "study", images)
    for path in sorted((study / "flair").iterdir())[40:50]:
        path.unlink()
    needs_it_made = FixedModel("grade", roles=("t1", "t2")), FixedAid("t2", ("flair", "t2"))
    outcome, sr, _ = analyse(study, tmp_path, tolerant(), *needs_it_made, report=GLIOMA)
    assert [finding.abstention for finding in outcome.findings] == [None, "not_analysed"]
    assert "The FLAIR was left out" in sr_text(sr) and "slices are missing" in outcome.left_out["flair"]

    unfinished = {series.uid: "the association was aborted" for series in scan(study)}
    outcome, *_ = analyse(study, tmp_path, tolerant(), report=GLIOMA, unfinished=unfinished)
    assert "may be incomplete" in outcome.findings[0].reason and not outcome.left_out
