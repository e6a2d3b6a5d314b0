import errno
import gc
import json
import os
import shutil
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from holoscan_cli.packager.config_reader import ApplicationConfiguration
from PIL import ImageColor

import pacs_apps
from pacs_apps import volumes
from pacs_apps.__main__ import read_request, run_package
from pacs_apps.analysis import pixels
from pacs_apps.phantom_study import write_study
from pacs_apps.request import Outcome, Request, ResultRequest, SourceReport
from pacs_apps.results.summary import PICTURE_BOX, URGENT
from pacs_apps.series import scan
from pacs_models.errors import InputError
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom
from tests.support.models import tiny_image_model, tiny_report_model
from tests.support.results import GLIOMA, NORMAL, FixedModel, analyse, one_image_study
from tests.support.validators import assert_valid, sr_text

LEFT_MARKER_LPS = (35.0, 0.0, 30.0)  # In DICOM, x grows towards the patient's left.


@pytest.fixture(scope="module")
def mri(tmp_path_factory):
    """A healthy head with a bright ball in the left hemisphere of its FLAIR."""
    images = mri_phantom(1, roles=("t1", "t2", "flair"), tumour=False).volumes
    flair = images["flair"]
    points = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat32, flair.GetSize(), flair.GetOrigin(), flair.GetSpacing(), flair.GetDirection()
    )
    voxels = sitk.GetArrayFromImage(flair)
    voxels[np.linalg.norm(sitk.GetArrayFromImage(points) - LEFT_MARKER_LPS, axis=-1) < 10] = 2 * voxels.max()
    images["flair"] = sitk.GetImageFromArray(voxels)
    images["flair"].CopyInformation(flair)
    folder = tmp_path_factory.mktemp("mri")
    write_study(folder, images)
    return folder


@pytest.fixture(scope="module")
def cta(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cta")
    write_study(folder, cta_phantom(1, spacing=1.5, occlusion="m1", side="right").volumes)
    return folder


@pytest.fixture
def built(monkeypatch):
    """The roles whose pixels were read."""
    roles, build = [], volumes.build
    monkeypatch.setattr(volumes, "build", lambda series, role, **how: roles.append(role) or build(series, role, **how))
    return roles


def picture(capture):
    left, top, right, bottom = PICTURE_BOX
    return capture.pixel_array[top:bottom, left:right]


def after(folder, version=2):
    return (ResultRequest(version=version, predecessor=folder / "sr.dcm"),)


def lvo(**options):
    return FixedModel("lvo", roles=("cta",), **options)


def test_left_marker_ends_up_by_the_l_and_a_disagreement_is_flagged(mri, tmp_path, built):
    images = FixedModel("idh", roles=("t1", "flair"), probability=0.2)
    t1_alone = FixedModel("grade", roles=("t1",))
    _, sr, capture = analyse(mri, tmp_path, images, t1_alone, FixedModel("idh"), report=GLIOMA)
    page = picture(capture)
    half = page.shape[1] // 2
    rows, columns = np.nonzero(page[:, 45:-45].min(axis=2) > 245)
    assert len(rows) > 200 and (columns + 45 > half).all()
    # Of the two letters, only the L has no ink in its upper right corner.
    for strip, is_l in ((page[40:-60, 4:40], False), (page[40:-60, -40:-4], True)):
        ink = strip.min(axis=2) > 128
        letter = ink[ink.any(axis=1)][:, ink.any(axis=0)]
        assert letter[: len(letter) // 2, letter.shape[1] // 2 :].any() != is_l
    text = sr_text(sr)
    assert "from the images. If this is a glioma: IDH-wildtype" in text
    assert "from the report. If this is a glioma: IDH-mutant" in text
    assert text.count("disagree") == 1 and "The report and the images disagree on IDH status." in text
    assert sorted(built) == ["flair", "t1"] and list(t1_alone.samples[0].images.volumes) == ["t1"]
    references = sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    assert [len(series.ReferencedSOPSequence) for series in references] == [
        len(list((mri / role).iterdir())) for role in ("t1", "flair")
    ]
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


def test_next_version_repeats_image_findings_without_the_pixels(cta, tmp_path, built):
    study, model, cache = shutil.copytree(cta, tmp_path / "study"), lvo(side="right"), tmp_path / "cache"
    first, sr, capture = analyse(study, tmp_path / "1", model, cache=cache, route="stroke-cta")
    columns = np.nonzero((picture(capture) == ImageColor.getrgb(URGENT)).all(axis=2))[1]
    assert len(columns) and columns.max() <= picture(capture).shape[1] // 2 + 2  # the patient's right, by the R
    assert (cache / "qc.png").is_file() and json.loads((cache / "qc.json").read_text())["scores"]

    report = SourceReport(text="CTA HEAD\nFINDINGS: Occlusion of the right M1 segment.")
    request = {"cache": cache, "route": "stroke-cta", "report": report, "results": after(tmp_path / "1")}
    second, next_sr, next_capture = analyse(study, tmp_path / "2", model, **request)
    assert built == ["cta"] and second.findings == first.findings
    assert np.array_equal(picture(next_capture), picture(capture))
    [predecessor] = next_sr.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert predecessor.ReferencedSOPInstanceUID == sr.SOPInstanceUID
    assert next_sr.SeriesInstanceUID != sr.SeriesInstanceUID and "v2 stroke-cta" in next_sr.SeriesDescription
    assert sr.SeriesDescription in sr_text(next_sr) and sr.SeriesDescription in next_capture.ImageComments

    analyse(study, tmp_path / "3", lvo(version="new"), cache=cache)
    os.utime(next(study.rglob("*.dcm")), (1, 1))
    analyse(study, tmp_path / "4", model, cache=cache)
    assert built == ["cta"] * 3


def test_damaged_cache_is_worked_out_again(cta, tmp_path, built):
    first, _, _ = analyse(cta, tmp_path, lvo(), cache=tmp_path)
    next(tmp_path.glob("findings-*")).write_text('{"format": 1, "findi')
    assert analyse(cta, tmp_path, lvo(), cache=tmp_path)[0].findings == first.findings
    assert built == ["cta", "cta"]


def test_no_pixel_is_read_where_the_gate_abstains_or_only_a_report_is_needed(mri, tmp_path, built):
    outcome, sr, capture = analyse(mri, tmp_path, FixedModel("idh", roles=("t1",)), lvo(), report=NORMAL)
    assert [finding.abstention for finding in outcome.findings] == ["not_applicable"] * 2
    assert outcome.results == () and sr is None and capture is None
    assert analyse(mri, tmp_path, FixedModel("idh"), report=GLIOMA)[1] is not None
    assert built == []


def test_child_gets_no_tumour_prediction_and_no_stale_result(tmp_path):
    analyse(one_image_study(tmp_path / "adult"), tmp_path / "out", FixedModel("idh"), report=GLIOMA)
    child = one_image_study(tmp_path / "child", PatientBirthDate="20200101", StudyDate="20260101")
    outcome, sr, _ = analyse(child, tmp_path / "out", FixedModel("idh"), report=GLIOMA)
    assert outcome.findings[0].abstention == "not_applicable" and sr is None


def test_report_model_gives_no_finding_without_a_report(tmp_path):
    outcome, sr, _ = analyse(one_image_study(tmp_path / "study"), tmp_path, FixedModel("idh"))
    assert outcome.findings == () and sr is None


def assert_not_analysed(result, cause):
    outcome, sr, _ = result
    assert outcome.findings[0].abstention == "not_analysed" and cause in outcome.findings[0].reason
    assert "not analysed" in sr_text(sr) and cause in sr_text(sr) and "Probability" not in sr_text(sr)


def test_missing_role_is_not_analysed(mri, tmp_path, built):
    model = FixedModel("idh", roles=("t1", "t1c"))
    assert_not_analysed(analyse(mri, tmp_path, model, report=GLIOMA), "no usable contrast-enhanced T1")
    assert built == []


def test_ct_with_no_angiogram_is_not_analysed_only_if_one_was_meant(tmp_path):
    plain = {"SeriesDescription": "Scout", "StudyDescription": "CT head", "ProtocolName": None}
    study = one_image_study(tmp_path / "study", "cta", ContrastBolusAgent=None, **plain)
    assert analyse(study, tmp_path, lvo())[0].findings[0].abstention == "not_applicable"
    assert_not_analysed(analyse(study, tmp_path, lvo(), order="CTA head and neck"), "no usable CTA")


def test_unfinished_series_is_not_analysed(cta, tmp_path, built):
    unfinished = {scan(cta)[0].uid: "the association was aborted"}
    assert_not_analysed(analyse(cta, tmp_path, lvo(), unfinished=unfinished), "the association was aborted")
    assert built == []


def test_series_with_a_hole_is_not_analysed(cta, tmp_path):
    study = shutil.copytree(cta, tmp_path / "study")
    for path in scan(study)[0].files[40:56]:
        path.unlink()
    assert_not_analysed(analyse(study, tmp_path, lvo()), "slices are missing")
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


def test_failed_bolus_is_not_analysed(tmp_path):
    write_study(tmp_path / "study", cta_phantom(1, spacing=2.0, contrast=False).volumes)
    result = analyse(tmp_path / "study", tmp_path, lvo(), cache=tmp_path / "cache")
    quality = json.loads((tmp_path / "cache/qc.json").read_text())
    assert not quality["passed"]
    assert_not_analysed(result, quality["reason"].rstrip("."))


@pytest.mark.parametrize(("air", "builds"), [(0, 1), (50, 2), pytest.param(120, 2, marks=pytest.mark.acceptance)])
def test_long_cta_is_read_no_further_down_than_its_head_needs(cta, tmp_path, built, air, builds):
    scan = sitk.ConstantPad(volumes.study_volumes(cta)["cta"], (0, 0, 80), (0, 0, 0), 60)
    write_study(tmp_path / "study", {"cta": sitk.ConstantPad(scan, (0, 0, 0), (0, 0, round(air / 1.5)), -1000)})
    whole = pixels.preprocess(volumes.study_volumes(tmp_path / "study"))
    analyse(tmp_path / "study", tmp_path, model := lvo(), results=())
    assert len(built) == builds
    assert np.array_equal(model.samples[0].images.volumes["cta"], whole.volumes["cta"])


def test_failed_run_gives_its_error_and_keeps_no_volume(cta, tmp_path, monkeypatch):
    seen = []

    def on_a_full_disk(images, grid):
        seen.append(weakref.ref(images["cta"]))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pixels, "preprocess", on_a_full_disk)
    with pytest.raises(OSError, match="No space"):
        analyse(cta, tmp_path, lvo())
    gc.collect()
    assert seen[0]() is None and not list(tmp_path.iterdir())


def test_result_that_no_longer_applies_is_superseded_once(tmp_path):
    study, model = one_image_study(tmp_path / "study"), FixedModel("idh")
    analyse(study, tmp_path / "1", model, report=GLIOMA)
    _, sr, _ = analyse(study, tmp_path / "2", model, lvo(), report=NORMAL, results=after(tmp_path / "1"))
    assert "no longer holds" in sr_text(sr) and "IDH status no longer applies" in sr_text(sr)
    assert "mutant" not in sr_text(sr) and "occlusion" not in sr_text(sr)
    assert_valid(*(tmp_path / "2").glob("*.dcm"))
    assert analyse(study, tmp_path / "3", model, report=NORMAL, results=after(tmp_path / "2", 3))[1] is None


def test_withdrawal_goes_to_the_predecessors_patient(tmp_path):
    study = one_image_study(tmp_path / "study", PatientID="OLD", PatientName="王^小东", IssuerOfPatientID="NORTH")
    _, first, _ = analyse(study, tmp_path / "1", FixedModel("idh"), report=GLIOMA)
    moved, note = one_image_study(tmp_path / "moved", PatientID="NEW"), "The images were moved."
    request = {"withdraw": True, "note": note, "report": GLIOMA, "results": after(tmp_path / "1")}
    outcome, sr, capture = analyse(moved, tmp_path / "2", FixedModel("idh"), **request)
    for result in (sr, capture):
        for keyword in ("PatientID", "PatientName", "IssuerOfPatientID", "StudyInstanceUID"):
            assert result[keyword] == first[keyword]
    assert outcome.findings == () and outcome.results[0].sentences[0] == note
    assert "withdrawn" in sr.SeriesDescription and "MRI unspecified" in sr_text(sr) and "mutant" not in sr_text(sr)
    assert_valid(*(tmp_path / "2").glob("*.dcm"))


def test_our_own_result_in_the_folder_does_not_name_the_patient(tmp_path):
    analyse(one_image_study(tmp_path / "old", PatientID="OLD"), tmp_path / "study/0", FixedModel("idh"), report=GLIOMA)
    with pytest.raises(InputError, match="no DICOM images"):
        analyse(tmp_path / "study", tmp_path, FixedModel("idh"), report=GLIOMA)
    study = one_image_study(tmp_path / "study", PatientID="NEW")
    assert analyse(study, tmp_path, FixedModel("idh"), report=GLIOMA)[1].PatientID == "NEW"


def test_study_of_two_patients_is_refused_unless_they_are_known_to_be_one(tmp_path):
    for role, patient in (("t1", "A"), ("t2", "B")):
        study = one_image_study(tmp_path / "study", role, PatientID=patient, StudyInstanceUID="1.2.3")
    with pytest.raises(InputError, match="patient IDs"):
        analyse(study, tmp_path, FixedModel("idh"), report=GLIOMA)
    assert analyse(study, tmp_path, FixedModel("idh"), report=GLIOMA, patient_id="B")[1].PatientID == "B"


def test_runs_side_by_side_keep_their_patients_apart(tmp_path):
    def patient_of_result(patient):
        study = one_image_study(tmp_path / patient / "study", PatientID=patient)
        return analyse(study, tmp_path / patient, FixedModel("idh"), report=GLIOMA)[1].PatientID

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(patient_of_result, "ABCD")) == list("ABCD")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"rout": "x"}', "rout"),
        ('{"results": [{"folder": "../x"}]}', "within the output"),
        ('{"results": [{}, {}]}', "folder of its own"),
        ("{", "JSON"),
    ],
)
def test_wrong_request_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "request.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_request(tmp_path)


def test_package_with_no_model_says_so(cta, tmp_path):
    with pytest.raises(InputError, match="no model folder"):
        run_package(cta, tmp_path, tmp_path)


def test_packager_accepts_the_configuration():
    configuration = ApplicationConfiguration()
    configuration.read(Path(pacs_apps.__file__).with_name("app.yaml"))
    assert configuration.title() == "pacs-bridge"


@pytest.mark.acceptance
def test_warm_up_loads_the_template_but_not_transformers_which_can_still_be_imported():
    script = (
        "import sys; from types import SimpleNamespace; from pacs_apps.warm_up import template, warm_up;"
        "warm_up([SimpleNamespace(roles=['t1'])]); assert template.cache_info().currsize;"
        "assert not any(name.startswith('transformers') for name in sys.modules); from transformers import BertModel"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.acceptance
def test_package_runs_from_its_environment_with_trained_models(mri, tmp_path):
    source = shutil.copytree(mri, tmp_path / "input")
    (source / "request.json").write_text(Request(route="map", report=GLIOMA).model_dump_json())
    tiny_report_model(tmp_path / "models/report")
    tiny_image_model(tmp_path / "models/images", roles=("t1", "flair"))
    folders = {"INPUT": source, "OUTPUT": tmp_path / "output", "MODEL": tmp_path / "models"}
    environment = os.environ | {f"HOLOSCAN_{name}_PATH": str(path) for name, path in folders.items()}
    command = [sys.executable, Path(pacs_apps.__file__).parent]  # as the packager's image starts it
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    outcome = Outcome.model_validate_json((tmp_path / "output/outcome.json").read_bytes())
    assert [finding.abstained for finding in outcome.findings] == [False, False] and len(outcome.seconds) == 7
    assert pydicom.dcmread(tmp_path / "output/sr.dcm").SeriesDescription.startswith("DEMO AI v1 map")
    assert_valid(*(tmp_path / "output").glob("*.dcm"))
