import re

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacs_apps.request import ResultRequest, SourceReport, SrStyle
from pacs_apps.results.subject import age_of, subject_of
from pacs_apps.results.wording import percent
from pacs_models.card import Performance
from pacs_models.tasks import Code
from tests.support.dicom import dataset
from tests.support.outside import dicom_set
from tests.support.results import GLIOMA, MASS, NORMAL, FixedModel, analyse, one_image_study
from tests.support.validators import assert_pixelmed_valid, assert_valid, sr_text

CHINESE = "左侧额叶见不规则肿块，大小约4.2×3.1cm，增强扫描明显强化。"
CTA_REPORT = SourceReport(text="CTA HEAD\nFINDINGS: Occlusion of the left M1 segment.")


@pytest.fixture
def study(tmp_path):
    return one_image_study(tmp_path / "study")


def items(item):
    yield item
    for child in item.get("ContentSequence", []):
        yield from items(child)


def name_of(item):
    return item.ConceptNameCodeSequence[0].CodeMeaning


def test_sr_states_all_that_a_reader_needs(study, tmp_path):
    outcome, sr, _ = analyse(study, tmp_path, FixedModel("idh", threshold=0.4), report=GLIOMA)
    text = sr_text(sr)
    for phrase in (
        "If this is a glioma: IDH-mutant (predicted)",
        "Probability of IDH-mutant 87%, threshold 40%",
        MASS,
        "model report-model, version 3f9a1c07",
        "AUC 0.83 (95% CI 0.75 to 0.90), sensitivity 0.81, specificity 0.77 on 120 held-out cases",
        "accession A7, status final",
        "not a diagnosis",
        "Finding: IDH-mutant\nFinding Site: Brain",
        "Probability of IDH-mutant: 87 %\nThreshold Value: 40 %",
    ):
        assert phrase in text
    assert "ventricles" not in text and "DEMO" not in text
    assert all(sentence in text for sentence in outcome.results[0].sentences)
    assert outcome.results[0].files == ("summary.dcm", "sr.dcm")
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


def test_sr_has_the_shape_that_viewers_can_read(study, tmp_path):
    _, sr, capture = analyse(study, tmp_path, FixedModel("idh", "grade"), report=GLIOMA)
    source = pydicom.dcmread(next(study.rglob("*.dcm")))
    assert sr.SOPClassUID == pydicom.uid.Comprehensive3DSRStorage
    assert (sr.CompletionFlag, sr.VerificationFlag) == ("COMPLETE", "UNVERIFIED")
    assert sr.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert sr.ConceptNameCodeSequence[0].CodeValue == "126001"
    containers = [item for item in items(sr) if item.ValueType == "CONTAINER"]
    assert {item.ContinuityOfContent for item in containers} == {"SEPARATE"}
    assert [name_of(item) for item in containers[1:3]] == ["Qualitative Evaluations", "Imaging Measurements"]
    assert {item.ValueType for item in containers[1].ContentSequence} == {"TEXT"}
    assert not {item.ValueType for item in items(sr)} & {"IMAGE", "SCOORD", "SCOORD3D"}
    [series] = sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    assert [each.ReferencedSOPInstanceUID for each in series.ReferencedSOPSequence] == [source.SOPInstanceUID]
    assert "PertinentOtherEvidenceSequence" not in sr
    assert len({sr.SeriesInstanceUID, capture.SeriesInstanceUID, source.SeriesInstanceUID}) == 3
    assert sr.StudyInstanceUID == capture.StudyInstanceUID == source.StudyInstanceUID
    assert sr.Manufacturer == capture.Manufacturer == "pacs-bridge"


def test_occlusion_result_names_its_side_and_what_was_not_assessed(tmp_path):
    study = one_image_study(tmp_path / "study", "cta")
    _, found, _ = analyse(study, tmp_path, FixedModel("lvo", side="left"), report=CTA_REPORT)
    assert "on the patient's left" in sr_text(found) and "Laterality: Left" in sr_text(found)
    assert "CT unspecified body region" in sr_text(found)
    assert found.ConceptNameCodeSequence[0].CodeValue not in ("126000", "126001")
    _, clear, _ = analyse(
        study, tmp_path, FixedModel("lvo", side="left", probability=0.1, evidence=()), report=CTA_REPORT
    )
    assert "Not assessed: basilar" in sr_text(clear)
    assert not re.search("no occlusion|left", sr_text(clear), re.IGNORECASE)


def test_title_and_class_follow_the_destination(study, tmp_path):
    title = Code(value="126000", scheme="DCM", meaning="Imaging Measurement Report")
    results = (
        ResultRequest(folder="a", style=SrStyle(title=title, sop_class="enhanced", summary_image=False)),
        ResultRequest(folder="b", style=SrStyle(sop_class="comprehensive")),
    )
    outcome, _, _ = analyse(study, tmp_path, FixedModel("idh"), report=GLIOMA, results=results)
    a, b = (pydicom.dcmread(tmp_path / folder / "sr.dcm") for folder in "ab")
    assert (a.SOPClassUID, a.ConceptNameCodeSequence[0].CodeValue) == (pydicom.uid.EnhancedSRStorage, "126000")
    assert b.SOPClassUID == pydicom.uid.ComprehensiveSRStorage
    assert a.SOPInstanceUID != b.SOPInstanceUID
    assert [result.files for result in outcome.results] == [("sr.dcm",), ("summary.dcm", "sr.dcm")]
    assert_valid(*tmp_path.glob("[ab]/*.dcm"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "attributes",
    [
        dict.fromkeys(
            ["PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate", "StudyTime"]
        ),
        {"PatientSex": "U", "PatientBirthDate": "00000000", "StudyDate": "2026.01.02", "StudyTime": "10:30:00"},
        {"SOPClassUID": "1.3.46.670589.11.0.0.12.2", "Modality": "OT"},
    ],
    ids=["missing", "invalid", "private class"],
)
def test_faulty_source_headers_still_give_a_valid_result(tmp_path, attributes):
    analyse(one_image_study(tmp_path / "study", **attributes), tmp_path, FixedModel("idh"), report=GLIOMA)
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎"),
        ("ISO_IR 100", "Müller^Jürgen"),
    ],
)
def test_names_issuer_and_chinese_text_survive(tmp_path, charset, name):
    issuer = dataset(LocalNamespaceEntityID=name[-2:])
    attributes = {"PatientName": name, "IssuerOfPatientID": "NORTH", "IssuerOfAccessionNumberSequence": [issuer]}
    study = one_image_study(tmp_path / "study", SpecificCharacterSet=charset, **attributes)
    _, sr, capture = analyse(study, tmp_path, FixedModel("idh", evidence=(CHINESE,)), report=GLIOMA)
    assert CHINESE in sr_text(sr)
    for result in (sr, capture):
        assert (str(result.PatientName), result.IssuerOfPatientID) == (name, "NORTH")
        assert result.IssuerOfAccessionNumberSequence[0].LocalNamespaceEntityID == name[-2:]
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


def test_no_warning_or_log_line_names_the_patient(tmp_path, recwarn, caplog):
    odd = {
        "PatientName": "王小东",
        "PatientID": "X" * 70,
        "PatientBirthDate": "1960-01-31",
        "AccessionNumber": "7" * 20,
    }
    study = one_image_study(tmp_path / "study", **odd)
    recwarn.clear()
    caplog.clear()
    caplog.set_level("INFO")
    _, sr, _ = analyse(study, tmp_path, FixedModel("idh"), report=GLIOMA)
    said = caplog.text + " ".join(str(warning.message) for warning in recwarn)
    assert not [value for value in odd.values() if value in said]
    assert {keyword: str(sr.get(keyword)) for keyword in odd} == odd | {"PatientBirthDate": "19600131"}


def test_long_and_odd_values_fit_their_fields(study, tmp_path):
    model = FixedModel("idh", probability=np.float32(1 / 3), threshold=1 / 7, evidence=("a\x00b\x0c\nc",))
    _, sr, _ = analyse(study, tmp_path, model, report=GLIOMA, route="脑\\" * 40)
    assert re.fullmatch(r"AI v1 脑/.* \d{4}-\d\d-\d\d \d\d:\d\d", sr.SeriesDescription)
    assert '"a b c"' in sr_text(sr)
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


@given(st.floats(0, 1), st.integers(0, 2))
def test_probability_never_prints_as_certain(probability, digits):
    assert 0 < float(percent(probability, digits).strip("<>%")) < 100


@pytest.mark.parametrize(
    ("probability", "words"),
    [(0.0, "<1%, threshold 50%"), (1.0, ">99%, threshold 50%"), (0.498, "49.8%, threshold 50.0%")],
)
def test_rounding_misleads_no_reader(study, tmp_path, probability, words):
    _, sr, _ = analyse(study, tmp_path, FixedModel("idh", probability=probability), report=GLIOMA)
    assert words in sr_text(sr)
    assert all(0 < item.MeasuredValueSequence[0].NumericValue < 100 for item in items(sr) if item.ValueType == "NUM")


@pytest.mark.parametrize(
    ("performance", "words"),
    [(None, "performance not measured"), (Performance(cases=4, positives=0), "AUC not measured on 4 held-out")],
)
def test_performance_that_was_not_measured_is_said_so(study, tmp_path, performance, words):
    assert words in sr_text(analyse(study, tmp_path, FixedModel("idh", performance=performance), report=GLIOMA)[1])


def test_demo_result_and_its_withdrawal_say_demo(study, tmp_path):
    outcome, sr, capture = analyse(study, tmp_path / "1", FixedModel("idh", demo=True), report=GLIOMA)
    assert outcome.demo and outcome.results[0].sentences[0].startswith("DEMO") and "synthetic" in sr_text(sr)
    assert sr.SeriesDescription.startswith("DEMO") and capture.SeriesDescription.startswith("DEMO")
    after = (ResultRequest(version=2, predecessor=tmp_path / "1/sr.dcm"),)
    outcome, sr, _ = analyse(None, tmp_path / "2", withdraw=True, results=after)
    assert outcome.demo and sr.SeriesDescription.startswith("DEMO") and "DEMO:" in sr_text(sr)


def test_concepts_are_coded_and_need_no_model(study, tmp_path):
    report = SourceReport(text=f"{GLIOMA.text}\nNo hemorrhage.")
    _, sr, _ = analyse(study, tmp_path, report=report, concepts=True)
    assert re.search(
        r"Finding: mass\nFinding Site: frontal lobe\nLaterality: Left\n(.*\n)?Presence: Present", sr_text(sr), re.I
    )
    assert "Diameter: 42 mm" in sr_text(sr) and "Presence: Absent" in sr_text(sr)
    assert "surrounding" not in sr_text(sr)
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("attributes", "age"),
    [
        ({"PatientBirthDate": "20080302", "StudyDate": "20260302"}, 18),
        ({"PatientBirthDate": "20080303", "StudyDate": "20260302", "PatientAge": "018Y"}, 17),
        ({"PatientBirthDate": "20260302", "StudyDate": "20260302", "PatientAge": "000D"}, 0),
        ({"PatientBirthDate": "00000000", "PatientAge": "018M"}, 1.5),
        ({"PatientAge": "000Y"}, None),
        ({}, None),
    ],
)
def test_age_comes_from_the_headers(attributes, age):
    assert age_of(subject_of(dataset(**attributes))) == age


@pytest.mark.parametrize("name", ["siemens-volunteer", "vs-seg-001"])
def test_real_study_gets_a_valid_result(tmp_path, name):
    analyse(dicom_set(name), tmp_path, FixedModel("idh"), report=GLIOMA)
    assert_valid(tmp_path / "sr.dcm", tmp_path / "summary.dcm")


@pytest.mark.acceptance
def test_every_kind_of_result_follows_the_template(study, tmp_path):
    cta = one_image_study(tmp_path / "cta", "cta")
    tumour = FixedModel("idh", "codeletion", "grade", "tumour_type", evidence=(CHINESE,), demo=True)
    after = (ResultRequest(version=2, predecessor=tmp_path / "out/tumour/sr.dcm"),)
    enhanced = (ResultRequest(style=SrStyle(sop_class="enhanced")),)
    analyse(study, tmp_path / "out/tumour", tumour, report=GLIOMA, concepts=True)
    analyse(study, tmp_path / "out/enhanced", tumour, report=GLIOMA, results=enhanced)
    analyse(cta, tmp_path / "out/stroke", FixedModel("lvo", side="right"), report=CTA_REPORT)
    analyse(cta, tmp_path / "out/unfit", FixedModel("lvo", roles=("cta",)))
    analyse(study, tmp_path / "out/lapsed", tumour, report=NORMAL, results=after)
    analyse(None, tmp_path / "out/withdrawn", withdraw=True, results=after)
    reports = sorted(tmp_path.glob("out/*/sr.dcm"))
    assert len(reports) == 6
    assert_valid(*reports)
    assert_pixelmed_valid(*reports)
