import csv
import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from pacs_bridge.cli.phantoms import app
from pacs_models.errors import InputError
from pacs_models.imaging.files import read_preprocessed
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.phantoms.canvas import Pose
from pacs_models.phantoms.cohort import COARSE, write_cohort
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom
from pacs_models.phantoms.real_trees import M1, RealTree
from pacs_models.text.sections import split_sections
from tests.support.outside import data

array = sitk.GetArrayFromImage
LPS_SIGN = {"left": 1, "right": -1}  # DICOM's x grows towards the patient's left.
OTHER = {"left": "right", "right": "left"}


def centre(mask):
    return np.array(mask.TransformContinuousIndexToPhysicalPoint(np.argwhere(array(mask)).mean(axis=0)[::-1].tolist()))


def rows_of(table):
    return list(csv.DictReader(table.read_text(encoding="utf-8").splitlines(keepends=True)))


@pytest.mark.parametrize("side", ["left", "right"])
def test_tumour_lies_on_the_side_that_the_report_names(side):
    phantom = mri_phantom(3, roles=["flair"], spacing=(3, 3.5, 5), side=side)
    assert centre(phantom.mask)[0] * LPS_SIGN[side] > 15
    flair, mask = array(phantom.volumes["flair"]), array(phantom.mask) > 0
    assert flair[mask].mean() > 1.15 * flair[mask[:, :, ::-1]].mean()
    assert side in phantom.report.split() and OTHER[side] not in phantom.report.split()
    chinese = mri_phantom(3, roles=[], spacing=8, side=side, language="zh").report
    assert ("左侧" in chinese, "右侧" in chinese) == (side == "left", side == "right")


@pytest.mark.parametrize("side", ["left", "right"])
def test_occlusion_darkens_the_artery_on_the_side_that_the_report_names(side):
    patent, occluded = (cta_phantom(5, spacing=2.5, occlusion=site, side=side) for site in (None, "m1"))
    lost = patent.volumes["cta"] - occluded.volumes["cta"] > 60
    assert centre(lost)[0] * LPS_SIGN[side] > 15
    assert centre(occluded.mask)[0] * LPS_SIGN[side] > 15
    assert side in split_sections(occluded.report).impression.split(".")[0]
    assert (patent.labels, patent.side, occluded.labels, occluded.side) == ({"lvo": 0}, None, {"lvo": 1}, side)


def test_only_the_papers_vessels_count_as_large():
    assert cta_phantom(1, spacing=8, occlusion="basilar").labels == {"lvo": 0}
    both = cta_phantom(1, spacing=8, occlusion="m1", side="both")
    assert (both.labels, both.side) == ({"lvo": 1}, None)


def test_pose_moves_the_head_by_its_transform():
    pose = Pose((10, -6, 14), (30, -80, 400))
    upright, posed = (mri_phantom(2, roles=["t1"], spacing=4, pose=each) for each in (None, pose))
    expected = pose.transform.TransformPoint(centre(upright.mask).tolist())
    assert centre(posed.mask) == pytest.approx(expected, abs=1.5)


def test_a_seed_gives_the_same_head_whichever_contrasts_are_asked_for():
    one, two, other = (
        array(mri_phantom(seed, roles=roles, spacing=6).volumes["t2"])
        for seed, roles in [(1, ["t2"]), (1, ["adc", "t2"]), (2, ["t2"])]
    )
    assert np.array_equal(one, two) and not np.array_equal(one, other)


def test_unknown_site_role_or_spacing_is_refused():
    for wrong in (
        lambda: cta_phantom(0, occlusion="left"),
        lambda: cta_phantom(0, spacing=0.01),
        lambda: mri_phantom(0, roles=["cta"], spacing=8),
    ):
        with pytest.raises(InputError):
            wrong()


def test_cta_cohort_is_a_preprocessed_dataset_with_sides_in_place(tmp_path):
    rows = rows_of(write_cohort(tmp_path, "cta", 30, seed=1))
    assert json.loads((tmp_path / "dataset.json").read_text())["preprocessing_version"] == PREPROCESSING_VERSION
    assert {row["lvo"] for row in rows} == {"0", "1"} and {row["synthetic"] for row in rows} == {"1"}
    assert not any("lvo" in row["text"].lower() or "large vessel" in row["text"].lower() for row in rows)
    right_minus_left = {"left": [], "right": []}
    for row in rows:
        head = read_preprocessed({"cta": tmp_path / row["cta"]})
        assert head.grid == COARSE and not head.volumes["cta"][0].any()
        assert nib.load(tmp_path / row["cta"]).affine == pytest.approx(COARSE.affine)
        if row["lvo"] == "1":
            bright = np.maximum(head.volumes["cta"] - 55, 0)[:, 20:36, 8:22]
            right_minus_left[row["side"]].append(bright[24:].sum() - bright[:16].sum())
    assert np.mean(right_minus_left["left"]) > 0 > np.mean(right_minus_left["right"])


def test_reports_vary_follow_the_labels_and_never_state_them(tmp_path):
    rows = rows_of(write_cohort(tmp_path, "reports", 200, languages=("en", "zh")))
    assert len({row["text"] for row in rows}) == 200
    for word in (
        "idh",
        "mutant",
        "wild",
        "1p",
        "lymphoma",
        "glioblastoma",
        "low grade",
        "high grade",
        "淋巴瘤",
        "级别",
    ):
        assert not any(word in row["text"].lower() for row in rows)
    necrotic = [row["idh"] for row in rows if "necrosis" in row["text"] or "坏死" in row["text"]]
    assert len(necrotic) > 20 and set(necrotic) == {"0"}
    assert all(split_sections(row["text"]).findings and split_sections(row["text"]).impression for row in rows)


def test_command_writes_a_dataset_and_overwrites_none(tmp_path):
    arguments = ["mri", "--out", str(tmp_path), "--count", "2", "--spacing", "6"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert all(
        (tmp_path / row[role]).is_file() for row in rows_of(tmp_path / "dataset.csv") for role in ("t1c", "mask")
    )
    assert "not empty" in str(CliRunner().invoke(app, arguments).exception)


def test_real_tree_keeps_its_sides_and_loses_only_what_is_cut():
    tree = RealTree.read(data("nifti/cta/vessel-labels/topcow_ct_002.nii.gz"))
    assert tree.points[tree.labels == M1["right"]].mean(axis=0) == pytest.approx((24, 5, -16), abs=8)
    lost = tree.whole().arterial - tree.cut_m1("left").arterial
    assert lost.sum() > 500 and tree.points[lost > 0, 0].max() < -10
    assert 0 < (tree.whole().arterial - tree.cut_distal_branch("left").arterial).sum() < 0.2 * lost.sum()
