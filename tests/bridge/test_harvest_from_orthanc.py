"""A served, scheduled harvest of 200 phantom studies by C-MOVE, killed twice; then the whole loop on its dataset."""

import json
import os
import re
import time
from collections import Counter
from datetime import date, datetime, timedelta
from types import SimpleNamespace

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.datadict import DicomDictionary
from sqlalchemy import func, select

from pacs_apps.request import Outcome
from pacs_apps.volumes import study_volumes
from pacs_bridge.harvest import progress
from pacs_bridge.harvest.ledger import SERVED, Fate, Why, set_time
from pacs_bridge.harvest.pairs import load_scrubber
from pacs_bridge.intake.messages import store_frame
from pacs_bridge.records.tables import Case, Harvested, Run
from pacs_hl7.intake import read_messages
from pacs_hl7.messages import RESULT_NOTICE
from pacs_models.dataset import read_dataset
from pacs_models.errors import UnfitInput
from pacs_models.imaging.preprocess import preprocess
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.tables import write_table
from tests.support.bridge import Bridge, Study
from tests.support.harvest import bytes_under, peer_of, upload
from tests.support.hl7 import message, obx, oru, segment
from tests.support.models import tiny_image_model
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import cli, dicom_set, free_port, wait_for
from tests.support.validators import assert_valid, sr_text

pytestmark = [pytest.mark.acceptance, pytest.mark.timeout(3600)]

SPACING = (2, 2, 3)  # about the coarsest at which the gate still finds the arteries
PLAN = {
    "pair": 84,
    "corrected": 4,
    "planted": 2,
    "no bolus": 5,
    "knee": 20,
    "no report": 24,
    "training": 5,
    "ours": 4,
    "preliminary": 14,
    "stranger": 8,
    "withdrawn": 8,
    "minor": 12,
    "opted out": 10,
}
TAKEN = ("pair", "corrected", "planted")
# Orthanc is asked for a series' objects once before each retrieval.
COUNT_RETRIEVALS = """
function IncomingFindRequestFilter(query, origin)
  if query['0008,0018'] ~= nil then
    local file = io.open('%s', 'a'); file:write(query['0020,000d'], '\\n'); file:close()
  end
  return query
end
"""
PLANTED = re.compile(
    rb"(?i)zqxv[a-z]{3}|brightwater|quillfeather|marchbanks|thistledown|MRN77\d{4}|ACC55\d{4}|19640121|1964-01-21"
    rb"|555.?0142|1\.2\.826\.0\.1|" + "欧阳修文".encode()
)
# Within findings, since a sentence about a call or a signature would be dropped whole and never reach the scrubber.
PLANTED_TEXT = (
    "\nThe left carotid stenosis of odile brightwater (欧阳修文, 21/01/1964, {patient_id})"
    " is unchanged from {accession}."
    "\nThe aneurysm that QUILLFEATHER coiled at Thistledown Infirmary is small, as in Tobias Marchbanks (555-0142)."
    "\nThere is no hemorrhage near the stent of {markers}."
)


def marker(number):
    return "Zqxv" + "".join(chr(97 + number // 26**place % 26) for place in range(3))


def planted_header():
    """Every text attribute of the patient, study, visit and procedure groups, but those that choose the series."""
    choosing = re.compile("Description|^Manufacturer$|^PatientID$|^IssuerOfPatientID|^AccessionNumber|Timezone|Cod")
    keywords = [
        keyword
        for tag, (vr, _, _, _, keyword) in DicomDictionary.items()
        if tag >> 16 in (0x08, 0x10, 0x12, 0x32, 0x38, 0x40) and vr in ("PN", "LO", "SH", "ST", "LT")
        if keyword and not choosing.search(keyword)
    ]
    named = {"PatientName": "Brightwater^Odile=欧阳^修文", "InstitutionName": "Thistledown Infirmary"}
    return {keyword: marker(number) for number, keyword in enumerate(keywords)} | named | {"ImageComments": marker(999)}


def planted_report(study, text):
    """Every field that does not steer the matching holds a marker."""

    def filled(name, count, fields):
        return segment(name, {n: f"{marker(n + 50 * len(fields))}^{marker(n)}" for n in range(1, count)} | fields)

    markers = " or ".join(planted_header()[key].lower() for key in ("OperatorsName", "StationName", "PatientAddress"))
    text += PLANTED_TEXT.format(patient_id=study.patient_id, accession=study.accession, markers=markers)
    text = f"HISTORY: {marker(900)} fell.\n{text}\nElectronically signed by {marker(901)}, MD"
    return message(
        "ORU^R01",
        filled("PID", 40, {2: "", 3: study.patient_id, 4: "", 5: "Brightwater^Odile", 7: "19640121", 13: "555-0142"}),
        filled("NK1", 40, {2: "Marchbanks^Tobias"}),
        filled("PV1", 53, {8: "7^Quillfeather^Ada"}),
        filled("ORC", 25, {1: "RE", 5: ""}),
        filled("OBR", 47, {4: "1^CTA HEAD", 7: "", 18: study.accession, 22: "", 24: "CT", 25: "F"}),
        *(obx(line) for line in text.split("\n")),
        msh={4: "Thistledown Infirmary", 6: marker(902)},
    )


def fill_archive(server, site, folder):
    """Gives the studies by accession number. Those that must never be fetched share one 8 mm phantom."""
    kinds = np.random.default_rng(0).permutation([kind for kind, count in PLAN.items() for _ in range(count)])
    unfetched, studies = cta_phantom(0, spacing=8), {}
    for number, kind in enumerate(kinds):
        phantom = unfetched
        if kind in (*TAKEN, "no bolus"):
            occlusion = "m1" if number % 2 else None
            phantom = cta_phantom(number, spacing=SPACING, occlusion=occlusion, contrast=kind != "no bolus")
        ids = {"patient_id": f"MRN77{number:04}", "accession": f"ACC55{number:04}"}
        study = Study(
            folder / ids["accession"],
            phantom.volumes,
            when=datetime.now() - timedelta(5 + 3 * number),
            patient_name="Brightwater^Odile",
            birth_date=f"{date.today().year - 9}0101" if kind == "minor" else "19640121",
            description="CT knee" if kind == "knee" else None,
            attributes=planted_header() if kind == "planted" else None,
            **ids,
        )
        upload(server, study.files)
        study.kind, study.label, ids["modality"] = kind, phantom.labels["lvo"], "CT"
        later = datetime.now() + timedelta(hours=1)
        frames = {
            "planted": [planted_report(study, phantom.report)],
            "corrected": [
                oru(f"{phantom.report} A tiny lipoma.", status="C", time=later, **ids),
                oru("Normal.", **ids),
            ],
            "no report": [],
            "training": [oru(phantom.report, processing="T", **ids)],
            "ours": [oru(f"{RESULT_NOTICE}\n{phantom.report}", **ids)],
            "preliminary": [oru(phantom.report, status="P", **ids)],
            "stranger": [oru(phantom.report, **ids | {"patient_id": "MRN779999"})],
            "withdrawn": [oru(phantom.report, **ids), oru("", status="W", time=later, **ids)],
        }.get(kind, [oru(phantom.report, **ids)])
        for raw in frames:
            store_frame(site, raw, read_messages(raw))
        studies[study.accession] = study
    return studies


def assert_whole(dataset):
    """As `train` would find it at this moment."""
    read = read_dataset(dataset)
    for row in read.rows:
        assert row.text and read.sample(row, ["cta"]).images.brain_mask.any()


def send_stroke(bridge, server, name):
    phantom = cta_phantom(1001, spacing=SPACING, occlusion="m1", side="left")
    study = Study(bridge.folder / name, phantom.volumes, patient_id=name, accession=name)
    bridge.send(study)
    bridge.wait_for_state(study, "done", 900)
    (sr,) = server.instances(study.uid, "SR")
    return study, sr


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("loop"), free_port()
    load_scrubber(None)  # Downloads it if need be: the service will have no network.
    model, dataset, asked = tiny_image_model(folder / "first-model", "lvo"), folder / "dataset", folder / "asked.txt"
    options = {"modalities": {"bridge": ("PACSBRIDGE", port)}, "lua": COUNT_RETRIEVALS % asked, "LimitFindResults": 80}
    harvest = {
        "source": "pacs",
        "dataset": dataset,
        "modality": "CT",
        "since": date.today() - timedelta(700),
        "schedule": f"0 {(datetime.now().hour + 12) % 24} * * *",
        "studies_per_hour": 1e6,
        "spacing": 4,
        "opt_out": folder / "opt-out.csv",
        "labels": [{"table": folder / "labels.csv", "columns": ["lvo"]}],
    }
    with loopback_only(), orthanc(folder / "orthanc", **options) as server:
        bridge = Bridge(
            folder / "site",
            {"name": "stroke", "modality": "CT", "priority": "stat", "models": [model], "deadline_seconds": 2},
            dicom={"port": port},
            peers={"pacs": peer_of(server, "move") | {"test": True}},
            harvest=harvest,
            retention={"min_free_gb": 0},
        )
        studies = fill_archive(server, bridge.site, folder / "studies")
        write_table(harvest["opt_out"], [{"MRN": s.patient_id} for s in studies.values() if s.kind == "opted out"])
        write_table(folder / "labels.csv", [{"accession": name, "lvo": s.label} for name, s in studies.items()])
        set_time(bridge.site, SERVED, time.time() - 86400)  # Its hour came while the service was down.

        def wait_for_pairs(count):
            def reached():
                assert "Harvest failed" not in bridge.log and "Harvest finished" not in bridge.log, bridge.log
                with bridge.site.records.read() as session:
                    return session.scalar(select(func.count()).where(Harvested.fate == Fate.PAIR)) >= count

            wait_for(reached, 1500)

        with bridge:
            wait_for_pairs(15)
            niceness = os.getpriority(os.PRIO_PROCESS, bridge.workers()["harvest"])
            bridge.kill_worker("harvest")
            assert_whole(dataset)
            wait_for_pairs(30)
            stroke, _ = send_stroke(bridge, server, "STROKE1")
            wait_for_pairs(55)
            bridge.kill()
            assert_whole(dataset)
            bridge.start()
            wait_for(lambda: re.search("Harvest (finished|failed)", bridge.log), 1500)
            yield SimpleNamespace(**locals())


def passes_the_gate(study):
    try:
        return bool(preprocess(study_volumes(study.folder)))
    except UnfitInput:
        return False


def test_a_scheduled_harvest_that_is_killed_twice_ends_with_exactly_the_right_pairs(loop):
    names = {entry.name: entry.accession for entry in loop.bridge.rows(Harvested)}
    rows = {names[row.id]: row for row in read_dataset(loop.dataset).rows}
    meant = {name for name, study in loop.studies.items() if study.kind in TAKEN}
    faint = {name for name in meant - set(rows) if not passes_the_gate(loop.studies[name])}
    print(f"{len(rows)} pairs; {len(faint)} more had too faint a bolus at {SPACING} mm")
    assert len(loop.studies) == 200 and set(rows) == meant - faint and len(faint) < 15
    assert progress(loop.bridge.site).left_out == {
        Why.UNFIT: PLAN["no bolus"] + len(faint),
        Why.NOT_SELECTED: PLAN["knee"],
        Why.NO_REPORT: PLAN["no report"] + PLAN["training"] + PLAN["ours"],
        Why.UNSIGNED: PLAN["preliminary"],
        Why.CONFLICT: PLAN["stranger"],
        Why.WITHDRAWN: PLAN["withdrawn"],
        Why.MINOR: PLAN["minor"],
        Why.OPTED_OUT: PLAN["opted out"],
    }
    for name, row in rows.items():
        assert row.cells["lvo"] == str(loop.studies[name].label)
        assert ("lipoma" in row.text) == (loop.studies[name].kind == "corrected")
    assert {path.name for path in (loop.dataset / "volumes").iterdir()} == {row.id for row in rows.values()}
    assert_whole(loop.dataset)
    for name in sorted(rows)[::20]:  # Each text is beside its own head.
        stored = read_dataset(loop.dataset).sample(rows[name], ["cta"]).images
        own = preprocess(study_volumes(loop.studies[name].folder), stored.grid)
        assert np.allclose(stored.volumes["cta"], own.volumes["cta"], atol=1)

    # A kill may cut one retrieval short, which is then taken up where it stopped.
    retrievals = Counter(loop.asked.read_text().split())
    assert set(retrievals) == {study.uid for study in loop.studies.values() if study.kind in (*TAKEN, "no bolus")}
    assert retrievals.total() - len(retrievals) <= 2
    assert [case.study_uid for case in loop.bridge.rows(Case)] == [loop.stroke.uid]
    assert loop.niceness == 19 and not list(loop.bridge.site.archive.root.glob("harvest-*/*"))

    again = json.loads(cli("harvest", "--json", "--config", loop.bridge.config).stdout)
    assert (again["added"], again["pairs"]) == (0, len(rows)) and Counter(loop.asked.read_text().split()) == retrievals


@pytest.fixture(scope="module")
def trained(loop):
    """What the commands printed."""
    table, encoder, model = loop.dataset / "dataset.csv", loop.folder / "encoder", loop.folder / "model"
    brief = ("--set", "training.epochs=3")
    done = [
        cli("pretrain", "lvo-tiny", "--data", table, "--labelled", table, "--out", encoder, *brief),
        cli("train", "lvo-tiny", "--init", encoder, "--data", table, "--task", "lvo", "--out", model, *brief),
    ]
    return "".join(each.stdout + each.stderr for each in done)


def test_planted_identifiers_are_in_no_byte_of_the_dataset_the_models_or_the_log(loop, trained):
    cli("train", "report-tfidf", "--data", loop.dataset, "--task", "lvo", "--out", loop.folder / "text-model")
    planted = next(study for study in loop.studies.values() if study.kind == "planted")
    assert len(set(PLANTED.findall(planted.files[0].read_bytes()))) > 140
    assert all(
        (loop.dataset / "dataset.csv").read_text().count(each) == PLAN["planted"]
        for each in ("coiled at", "stenosis of [", "the stent of")
    )
    kept = [loop.dataset, *(loop.folder / name for name in ("encoder", "model", "text-model"))]
    assert PLANTED.findall(bytes_under(*kept) + (loop.bridge.log + trained).encode()) == []
    for path in (loop.dataset / "volumes").glob("*/*"):
        assert date.fromtimestamp(path.stat().st_mtime).year <= 2000
        if path.suffix == ".gz":
            assert path.read_bytes()[3:8] == bytes(5)  # The gzip header has neither a name nor a time.
            header = nibabel.load(path).header
            assert not header.extensions and not any(header[key] for key in ("descrip", "aux_file", "db_name"))
        else:
            assert json.loads(path.read_bytes())["to_native"] == {}


def test_a_model_trained_on_the_harvest_answers_a_pushed_cta_but_not_a_plain_ct(loop, trained, tmp_path):
    bridge = loop.bridge
    bridge.kill()
    bridge.settings["routes"][0]["models"] = [loop.folder / "model"]
    del bridge.settings["harvest"]
    bridge.configure()
    bridge.start()
    study, sr = send_stroke(bridge, loop.server, "STROKE2")
    sr.save_as(tmp_path / "sr.dcm")
    assert_valid(tmp_path / "sr.dcm")

    def findings(uid):
        runs = bridge.rows(Run, Run.case_id == bridge.case(uid).id)
        return [each for run in runs if run.outcome for each in Outcome.model_validate(run.outcome).findings]

    (finding,) = findings(study.uid)
    assert finding.probability is not None and finding.model_version == bridge.site.cards["stroke"][0].version
    assert "DEMO" in sr_text(sr) and "occlusion" in sr_text(sr)

    plain = [path for path in dicom_set("ge-tilt").rglob("*") if path.is_file() and pydicom.misc.is_dicom(path)]
    uid = pydicom.dcmread(plain[0]).StudyInstanceUID
    bridge.send(plain)
    wait_for(lambda: bridge.case(uid).state in ("skipped", "done"), 600)
    assert findings(uid) and all(each.probability is None and each.abstention for each in findings(uid))
    assert all("not analysed" in sr_text(each).lower() for each in loop.server.instances(uid, "SR"))
