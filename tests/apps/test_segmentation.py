"""A segmenter and a synthesiser beside the classifiers."""

import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import ImageColor

from pacs_apps import volumes
from pacs_apps.analysis import pixels
from pacs_apps.phantom_study import write_study
from pacs_apps.request import ResultRequest, SourceReport, SrStyle
from pacs_apps.results.summary import PICTURE_BOX
from pacs_models.errors import InputError
from pacs_models.phantoms.mri import mri_phantom
from tests.support.mri import FixedAid
from tests.support.results import GLIOMA, FixedModel, analyse
from tests.support.seg import points_of
from tests.support.validators import assert_pixelmed_valid, assert_valid, sr_text

BALL_LPS, BALL_MM = (30.0, -5.0, 30.0), 14  # In DICOM, x grows towards the patient's left.
MENINGIOMA = SourceReport(text="FINDINGS: A 3 cm dural-based extra-axial mass.\nIMPRESSION: Meningioma.")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A healthy head with a bright ball in the left hemisphere of its FLAIR, and none in its T1."""
    images = mri_phantom(1, roles=("t1", "flair"), tumour=False).volumes
    flair = images["flair"]
    points = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat32, flair.GetSize(), flair.GetOrigin(), flair.GetSpacing(), flair.GetDirection()
    )
    ball = np.linalg.norm(sitk.GetArrayFromImage(points) - BALL_LPS, axis=-1) < BALL_MM
    images["flair"] = sitk.GetImageFromArray(np.where(ball, 1900, sitk.GetArrayFromImage(flair)))
    images["flair"].CopyInformation(flair)
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, images, patient_name="王小东")
    return folder


@pytest.fixture(scope="module", autouse=True)
def _preprocess_once(study):
    head = pixels.preprocess(volumes.study_volumes(study))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pixels, "preprocess", lambda *_: head)
        patch.setattr(pixels, "_keep_quality", lambda *_: None)
        yield


def finds(**card):
    return FixedAid("mask", ("t1", "flair"), **card)


def finds_nothing():
    return FixedAid("mask", ("flair", "t1"))


def cannot_look():
    return FixedAid("mask", ("t1", "t2"))


def idh(roles=("t1",), **card):
    return FixedModel("idh", roles=roles, **card)


def after(folder, **style):
    return (ResultRequest(version=2, predecessor=folder / "sr.dcm", style=SrStyle(**style)),)


@pytest.fixture(scope="module")
def first(study, tmp_path_factory, _preprocess_once):
    folder, model = tmp_path_factory.mktemp("first"), idh(needs_mask=True)
    return folder, model, *analyse(study, folder, model, finds(), cache=folder / "cache")


def test_found_tumour_is_classified_with_no_report_and_its_seg_lies_on_it(study, first):
    folder, model, outcome, sr, _ = first
    assert outcome.results[0].files == ("summary.dcm", "seg.dcm", "sr.dcm")
    assert [finding.label for finding in outcome.findings] == ["mutant"] and model.samples[0].mask.any()
    seg = pydicom.dcmread(folder / "seg.dcm")
    points = points_of(seg, study / "flair")
    assert np.linalg.norm(points.mean(axis=0) - BALL_LPS) < 1
    assert np.linalg.norm(points - BALL_LPS, axis=1).max() < BALL_MM + 2
    assert outcome.tumour_ml == pytest.approx(4 / 3 * np.pi * BALL_MM**3 / 1000, rel=0.1)
    assert outcome.tumour_ml == pytest.approx(len(points) * 2**3 / 1000, rel=0.1)
    assert f"Volume: {outcome.tumour_ml:g} mL" in sr_text(sr) and seg.SOPInstanceUID in str(sr.ContentSequence[-1])
    assert any(f"{outcome.tumour_ml} mL" in sentence for sentence in outcome.results[0].sentences)
    assert (seg.PatientName, seg.StudyInstanceUID) == (sr.PatientName, sr.StudyInstanceUID) != ("", "")
    assert_valid(*folder.glob("*.dcm"))


def test_outline_is_drawn_by_the_l(first):
    left, top, right, bottom = PICTURE_BOX
    page = first[-1].pixel_array[top:bottom, left:right]
    rows, columns = np.nonzero((page == ImageColor.getrgb("#ffc247")).all(axis=2))
    assert len(rows) > 200 and columns.min() > page.shape[1] // 2
    assert page[int(rows.mean()), int(columns.mean())].min() > 230


@pytest.mark.acceptance
def test_sr_with_a_segment_follows_its_template(first):
    assert_pixelmed_valid(first[0] / "sr.dcm")


def test_next_version_repeats_the_outline_without_the_pixels(study, first, tmp_path):
    folder, segmenter, model = first[0], finds(), idh(needs_mask=True)
    cache = shutil.copytree(folder / "cache", tmp_path / "cache")
    outcome, *_ = analyse(study, tmp_path, model, segmenter, cache=cache, report=GLIOMA, results=after(folder))
    assert not segmenter.samples and not model.samples and outcome.tumour_ml == first[2].tumour_ml
    old, new = (pydicom.dcmread(path / "seg.dcm") for path in (folder, tmp_path))
    assert new.PixelData == old.PixelData and new.SeriesInstanceUID != old.SeriesInstanceUID

    for other_model, other_segmenter in ((idh(needs_mask=True, version="2"), finds()), (model, finds(version="2"))):
        analyse(study, tmp_path, other_model, other_segmenter, cache=cache, results=())
        assert other_model.samples[0].mask.any()


def test_report_that_rules_the_task_out_withdraws_a_found_tumour(study, first, tmp_path):
    shutil.copy(first[0] / "seg.dcm", tmp_path)
    request = {"cache": first[0] / "cache", "report": MENINGIOMA, "results": after(first[0])}
    outcome, sr, _ = analyse(study, tmp_path, idh(needs_mask=True), finds(), **request)
    assert "meningioma" in outcome.findings[0].reason and outcome.tumour_ml is None
    assert "withdrawn" in sr.SeriesDescription and "mL" not in sr_text(sr) and not (tmp_path / "seg.dcm").exists()


@pytest.mark.parametrize("report", [None, GLIOMA])
def test_no_tumour_found_no_tumour_prediction(study, tmp_path, report):
    segmenter, models = finds_nothing(), (idh(), idh(("t1c",), name="lacking"), FixedModel("grade"))
    for _ in range(2):
        outcome, sr, _ = analyse(study, tmp_path, *models, segmenter, report=report, cache=tmp_path)
        assert {(one.abstention, one.reason) for one in outcome.findings} == {("not_applicable", "no tumour found")}
        assert sr is None and len(outcome.findings) == 2 + bool(report)
    assert len(segmenter.samples) == 1 and not models[0].samples


def test_segmenter_that_cannot_look_leaves_the_gate_to_the_report(study, tmp_path):
    models = (idh(), FixedModel("grade", roles=("t1",), needs_mask=True), cannot_look())
    outcome, sr, _ = analyse(study, tmp_path, *models)
    assert [finding.abstention for finding in outcome.findings] == ["not_applicable"] * 2 and sr is None
    outcome, sr, _ = analyse(study, tmp_path, *models, report=GLIOMA)
    assert [finding.abstention for finding in outcome.findings] == [None, "not_analysed"]
    assert "Tumour outline, from the images: not analysed. The study has no usable T2" in sr_text(sr)


def test_slice_classifier_with_no_segmenter_is_not_analysed(study, tmp_path):
    outcome, sr, _ = analyse(study, tmp_path, idh(needs_mask=True), report=GLIOMA)
    assert outcome.findings[0].abstention == "not_analysed" and "no segmenter" in sr_text(sr)


def test_segmenter_alone_gives_a_volume_and_a_destination_may_decline_the_seg(study, tmp_path):
    declined = (ResultRequest(style=SrStyle(segmentation=False)),)
    outcome, sr, _ = analyse(study, tmp_path, finds(demo=True), results=declined)
    assert outcome.results[0].files == ("summary.dcm", "sr.dcm") and "Volume: " in sr_text(sr)
    assert outcome.demo and sr.SeriesDescription.startswith("DEMO")
    assert_valid(tmp_path / "sr.dcm")
    assert analyse(study, tmp_path, finds_nothing())[0].findings[0].reason == "no tumour found"


def test_sr_names_the_synthetic_contrast_and_a_demo_synthesiser_makes_it_demo(study, tmp_path):
    model, synthesiser = idh(("t1", "t2")), FixedAid("t2", ("flair", "t2"), demo=True)
    outcome, sr, _ = analyse(study, tmp_path, model, synthesiser, report=GLIOMA)
    assert list(model.samples[0].images.volumes) == ["t1", "t2"] and outcome.synthesised == ("t2",)
    assert "A synthetic T2, made from FLAIR" in sr_text(sr) and "Synthetic T2: model t2-maker" in sr_text(sr)
    assert sr.SeriesDescription.startswith("DEMO")


def test_nothing_is_synthesised_that_was_acquired_or_that_a_model_can_do_without(study, tmp_path):
    model = idh(("t1", "t2", "flair"), optional_roles=("t2",))
    aids = FixedAid("t2", ("t1", "t2")), FixedAid("flair", ("t1", "flair"))
    outcome, *_ = analyse(study, tmp_path, model, *aids, report=GLIOMA, results=())
    assert outcome.synthesised == () and list(model.samples[0].images.volumes) == ["t1", "flair"]


def test_synthesiser_that_lacks_its_own_sources_is_of_no_help(study, tmp_path):
    aids = FixedAid("t2", ("t1c", "t2")), FixedAid("t1c", ("t1", "t1c"))
    outcome, *_ = analyse(study, tmp_path, idh(("t2",)), *aids, report=GLIOMA, results=())
    assert outcome.findings[0].abstention == "not_analysed" and "no usable T2" in outcome.findings[0].reason


def test_two_segmenters_are_refused(study, tmp_path):
    with pytest.raises(InputError, match="Two of the models make the mask"):
        analyse(study, tmp_path, finds(), finds(version="2"))
