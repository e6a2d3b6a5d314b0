import json
from datetime import date, datetime

import pydicom
import pytest
from PIL import Image
from typer.testing import CliRunner

from pacs_bridge.cli._report_file import MOST_CHARACTERS, read_report
from pacs_bridge.cli.analyze import app
from pacs_models.errors import InputError
from tests.support.hl7 import order, oru
from tests.support.models import tiny_report_model
from tests.support.outside import cli
from tests.support.results import GLIOMA, NORMAL, one_image_study
from tests.support.validators import assert_valid, sr_text

EARLY, LATE = datetime(2026, 1, 1, 9), datetime(2026, 1, 1, 11)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_report_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def study(tmp_path):
    return one_image_study(tmp_path / "study", PatientID="P1", AccessionNumber="A1")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "report").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "report"

    return save


@pytest.fixture
def analyze(tmp_path, model):
    def invoke(*arguments):
        command = [*arguments, "--model", model, "--out", tmp_path / "out"]
        return CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).stdout

    return invoke


def test_study_and_hl7_report_give_dicom_a_picture_and_json(analyze, study, saved, tmp_path):
    [row] = json.loads(analyze(study, "--report", saved(oru(GLIOMA.text)), "--json"))
    assert list(row) == ["task", "label", "probability", "abstained", "reason"]
    assert (row["task"], row["abstained"]) == ("idh", False) and 0 < row["probability"] < 1
    out = tmp_path / "out"
    assert f"IDH-{row['label']} (predicted)" in sr_text(out / "sr.dcm") and "accession A1" in sr_text(out / "sr.dcm")
    assert Image.open(out / "summary.png").width == pydicom.dcmread(out / "summary.dcm").Columns
    assert_valid(*out.glob("*.dcm"))

    assert "does not apply" in analyze(study, "--report", saved(NORMAL.text))
    assert [path.name for path in out.iterdir()] == ["outcome.json"]


def test_report_alone_prints_its_findings(analyze, saved, tmp_path):
    printed = analyze("--report", saved(GLIOMA.text))
    assert "If this is a glioma" in printed and "DEMO" in printed and "not a diagnosis" in printed
    assert not list(tmp_path.glob("out/*.dcm"))


@pytest.mark.parametrize(
    ("whose", "cause"),
    [
        ({"patient_id": "P2"}, "patient ID"),
        ({"birth_date": date(1999, 9, 9)}, "birth"),
        ({"accession": "B"}, "accession"),
    ],
)
def test_report_for_another_patient_or_study_is_refused(analyze, study, saved, tmp_path, whose, cause):
    with pytest.raises(InputError, match=f"not this study's.*{cause}"):
        analyze(study, "--report", saved(oru(GLIOMA.text, **whose)))
    assert not (tmp_path / "out").exists()


def test_hl7_below_a_title_is_not_taken_for_text(analyze, study, saved):
    with pytest.raises(InputError):
        analyze(study, "--report", saved(b"Export of 1 January\n" + oru(GLIOMA.text, patient_id="P2")))


def test_batch_gives_the_studys_own_report(analyze, study, saved):
    batch = oru(NORMAL.text, patient_id="P2", accession="A2") + oru(GLIOMA.text)
    assert not json.loads(analyze(study, "--report", saved(batch), "--json"))[0]["abstained"]


def test_missing_input_is_named(analyze, study, saved, tmp_path):
    with pytest.raises(InputError, match="Give a study folder"):
        analyze()
    with pytest.raises(InputError, match="--report"):
        analyze(study)
    with pytest.raises(InputError, match="does not exist"):
        analyze(tmp_path / "nowhere", "--report", saved(GLIOMA.text))


def test_latest_version_of_the_report_is_read(saved):
    report, procedure = read_report(saved(oru("Mended.", status="C", time=LATE) + oru("First.", time=EARLY)), None)
    assert (report.text, report.status, procedure) == ("Mended.", "corrected", "MRI BRAIN")


def test_text_from_windows_reads_the_same(saved):
    assert read_report(saved("\ufeff" + GLIOMA.text.replace("\n", "\r\n")), None)[0].text == GLIOMA.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "empty"),
        ("左侧额叶肿块".encode("gb18030"), "UTF-8"),
        ("A mass.".encode("utf-16-le"), "UTF-8"),
        (r"{\rtf1 A mass.}", "plain text"),
        ("a" * (MOST_CHARACTERS + 1), "longer than"),
        (order(), "no radiologist's report"),
        (oru("A mass.", time=EARLY) + oru("", status="X", time=LATE), "cancelled"),
        (oru("A mass.") + oru("Normal.", patient_id="P2"), "several studies"),
    ],
    ids=["empty", "gb18030", "utf-16", "rtf", "long", "order", "cancelled", "two patients"],
)
def test_unusable_report_is_refused_with_its_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_report(saved(content), None)


@pytest.mark.acceptance
def test_command_prints_json_alone_and_nothing_on_stderr(model, study, saved, tmp_path):
    done = cli("analyze", study, "--report", saved(GLIOMA.text), "--model", model, "--out", tmp_path / "out", "--json")
    assert json.loads(done.stdout)[0]["task"] == "idh" and done.stderr == ""
