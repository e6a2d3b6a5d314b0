"""Settings, the database's schema, and the commands that set up and watch a site."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from typer.testing import CliRunner

from pacs_bridge.cli import build
from pacs_bridge.records.tables import Case, Table
from pacs_bridge.settings import load_settings
from pacs_models.errors import InputError
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import oru
from tests.support.outside import cli

CONFIG = Path(__file__).parents[2] / "config"


def run(*arguments):
    return CliRunner().invoke(build(), list(map(str, arguments)))


def settings_from(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text)
    return load_settings(tmp_path / "site.yaml")


def test_init_writes_a_closed_site_and_never_overwrites_one(tmp_path, monkeypatch):
    assert run("init", tmp_path / "site").exit_code == 0
    monkeypatch.setenv("PACS_BRIDGE_DICOM__PORT", "4242")
    monkeypatch.setenv("PACS_BRIDGE_DATA", "/no/setting/has/this/name")
    settings = load_settings(tmp_path / "site" / "pacs-bridge.yaml")
    assert (settings.dicom.port, settings.dicom.ae_title, settings.data_dir) == (
        4242,
        "PACSBRIDGE",
        tmp_path / "site" / "data",
    )
    assert {settings.dicom.host, settings.hl7.host, settings.web.host} == {"127.0.0.1"}
    assert [(route.name, route.urgent) for route in settings.routes] == [("stroke-cta", True), ("brain-mri", False)]
    assert "already there" in str(run("init", tmp_path / "site").exception)


def test_example_sites_load():
    assert load_settings(CONFIG.parent / "docker" / "site" / "pacs-bridge.yaml").route["brain-mri"].concepts
    settings = load_settings(CONFIG / "hospital.yaml")
    assert settings.route["stroke-cta"].models == (CONFIG / "models" / "lvo",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dicom: {prot: 104}", "dicom.prot"),
        ("dicom: {host: 0.0.0.0}", "needs `allowed`"),
        ("hl7: {host: ''}", "needs `allowed`"),
        ("hl7: {host: 127.example.org}", "needs `allowed`"),
        ("dicom: {ae_title: MUCH_TOO_LONG_A_TITLE}", "dicom.ae_title"),
        ("routes: [{name: a, modality: MR, destinations: pacs}]", "'pacs', which is not under `peers`"),
        ("routes: [{name: a, modality: MR}, {name: a, modality: CT}]", "one name"),
        ("routes: [{name: a, modality: MR, description: '('}]", "not a regular expression"),
        ("routes: [{name: a, modality: mri}]", "DICOM calls it MR"),
        ("routes: [{name: a, modality: 'CT, MR'}]", "one DICOM modality"),
        ("role_rules: [{description: '(', role: t1}]", "regular expression"),
        ("routes: [{name: a, modality: CT}]\nroutes: []", "line 2: `routes` is there twice"),
        ("routes: [{name: a, modality: CT, name: b}]", "`name` is there twice"),
        ("dicom: [", "not valid YAML"),
        ("just words", "keys and values"),
    ],
)
def test_wrong_settings_are_refused_with_their_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        settings_from(tmp_path, text)


def test_migrations_give_the_tables_that_the_code_expects(tmp_path):
    with Desk(tmp_path) as desk, desk.site.records.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_check_names_what_is_wrong(tmp_path, report_model):
    with Desk(tmp_path, {"models": [report_model]}) as desk:
        assert run("check", "--config", desk.config).exit_code == 0
        desk.pacs.stop()
        desk.settings["routes"][0]["models"] = ["missing"]
        desk.configure()
        with socket.create_server(("127.0.0.1", desk.settings["hl7"]["port"])):
            failed = run("check", "--config", desk.config)
    assert str(failed.exception) == "These checks failed: hl7 port, route brain-mri, model missing, peer pacs."


def test_status_lists_cases_and_shows_a_timeline(tmp_path, report_model):
    study = Study(tmp_path / "study")
    with Desk(tmp_path / "site", {"models": [report_model]}) as desk:
        desk.send(study)
        desk.hl7(oru(GLIOMA), oru(GLIOMA, accession="A2"))
        [case] = json.loads(run("status", "--json", "--config", desk.config).stdout)
        assert [case[key] for key in ("study_uid", "state", "instances", "reports")] == [study.uid, "done", 3, 1]
        with desk.site.records.write() as session:
            session.add_all(Case(study_uid=f"1.{n}", accession="é\x1b") for n in range(450))
        assert len(json.loads(run("status", "--json", "--config", desk.config).stdout)) == 451
        assert run("status", "--json", "--state", "held", "--config", desk.config).stdout == "[]\n"
        assert "1 of the latest reports name no study" in run("status", "--config", desk.config).stdout
        timeline = run("status", "A1", "--config", desk.config).stdout
    stages = [timeline.rindex(words) for words in ("Received 1 series", "Analysed. idh", "reached pacs")]
    assert stages == sorted(stages)


def test_refused_message_is_shown_and_can_be_replayed_under_a_profile(tmp_path):
    from pacs_bridge.intake.messages import store_frame
    from pacs_hl7.intake import read_messages
    from pacs_hl7.messages import UnreadableMessage

    study, raw = Study(tmp_path / "study"), oru("影像所见：左侧额叶占位。", charset="gb18030")
    with Desk(tmp_path / "site", {}) as desk:
        desk.send(study)
        with pytest.raises(UnreadableMessage) as refusal:
            read_messages(raw)
        store_frame(desk.site, raw, [], str(refusal.value))
        assert str(refusal.value) in run("status", "--config", desk.config).stdout
        (desk.folder / "ris.yaml").write_text("charset: gb18030")
        desk.settings["hl7"]["profile"] = "ris.yaml"
        desk.configure()
        assert "1 messages are now read" in run("retry", "--messages", "--config", desk.config).stdout
        desk.settle()
        assert desk.case(study).reports == 1


def test_error_is_one_plain_line(tmp_path):
    done = cli("status", "--config", tmp_path / "absent.yaml", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert done.stderr.startswith("Error: There is no settings file")


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_import_no_heavy_library(tmp_path, command):
    run("init", tmp_path)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pacs_bridge", command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "pydicom", "dbos"}
