import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from pacs_apps.phantom_study import write_study
from pacs_bridge.cli.inspect import app
from pacs_models.errors import InputError
from pacs_models.phantoms.mri import mri_phantom
from tests.support.hl7 import merge, message, order, oru

REPORT = "FINDINGS:\nThere is a mass in the left frontal lobe. No hemorrhage.\nIMPRESSION:\nGlioma."


def inspect(path, *options):
    return CliRunner().invoke(app, [str(path), *map(str, options)])


def saved(tmp_path, content, name="input"):
    (path := tmp_path / name).write_bytes(content)
    return path


def test_hl7_file_gives_a_row_for_each_report_or_other_message(tmp_path):
    raw = oru(REPORT, patient_id="7", accession="A77", study_uid="1.2.3") + order() + merge(prior="1", surviving="2")
    report, ordered, merged = json.loads(inspect(saved(tmp_path, raw), "--json").stdout)
    expected = {"patient_ids": ["7"], "accessions": ["A77"], "study_uid": "1.2.3", "status": "final", "text": REPORT}
    assert expected.items() <= report.items()
    assert report["impression"] == "Glioma."
    found = {(each["finding"], each["side"], each["negated"]) for each in report["concepts"]}
    assert ("mass", "left", False) in found
    assert (ordered["type"], ordered["accessions"]) == ("ORM^O01", ["A1"])
    assert (merged["patient_ids"], merged["prior_patient_ids"]) == (["2"], ["1"])


def test_text_file_is_read_as_a_report_without_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "pacs_bridge", "inspect", saved(tmp_path, REPORT.encode())]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    (row,) = json.loads(done.stdout)
    assert (row["type"], row["impression"]) == ("text", "Glioma.")
    assert " torch\n" not in done.stderr


def test_profile_is_used(tmp_path):
    path = saved(tmp_path, oru("左侧额叶占位。", charset="gb18030"))
    assert "charset" in str(inspect(path).exception)
    assert "左侧额叶占位" in inspect(path, "--profile", saved(tmp_path, b"charset: gbk", "ris.yaml")).stdout


def test_unreadable_message_is_named_and_the_others_are_shown(tmp_path):
    done = inspect(saved(tmp_path, oru(REPORT) + message("ORU^R01")), "--json")
    assert len(json.loads(done.stdout)) == 1
    assert "message 2" in str(done.exception)


def test_markup_and_terminal_codes_in_a_message_stay_text(tmp_path):
    shown = inspect(saved(tmp_path, oru("Mass.", description="[/bold]\x1b[2J"))).stdout
    assert "[/bold]" in shown
    assert "\x1b" not in shown


def test_folder_gives_each_series_its_role(tmp_path):
    volumes = mri_phantom(1, roles=("t1", "flair"), spacing=(4, 4, 4)).volumes
    write_study(tmp_path, volumes, patient_id="7", patient_name="Phantom^Pat", accession="A1")
    rows = json.loads(inspect(tmp_path, "--json").stdout)
    assert {(row["role"], row["chosen"]) for row in rows} == {("t1", True), ("flair", True)}
    assert all(row["series_uid"] and row["description"] and row["reason"] for row in rows)
    assert "flair" in inspect(tmp_path).stdout


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"%PDF-1.4", "neither"), (bytes(128) + b"DICM", "folder of its study")]
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    error = inspect(saved(tmp_path, content)).exception
    assert isinstance(error, InputError)
    assert cause in str(error)


def test_missing_path_and_empty_folder_are_errors(tmp_path):
    assert "no file or folder" in str(inspect(tmp_path / "absent").exception)
    assert "no DICOM" in str(inspect(tmp_path).exception)
