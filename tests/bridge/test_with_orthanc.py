"""The main job on real input: a real Orthanc routes real studies to the bridge, and gets SRs back."""

import json
from pathlib import Path

import pydicom
import pytest

from pacs_bridge.records.tables import Result, Transfer
from pacs_models.tables import read_table, write_table
from tests.support.bridge import Bridge
from tests.support.hl7 import oru
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import cli, data, dicom_set, free_port, wait_for
from tests.support.validators import assert_pixelmed_valid, assert_valid, sr_text

pytestmark = pytest.mark.acceptance
RULE = (Path(__file__).parents[2] / "config" / "orthanc-route.lua").read_text()


def real_study(name):
    files = [path for path in sorted(dicom_set(name).rglob("*")) if path.is_file() and pydicom.misc.is_dicom(path)]
    headers = {path: pydicom.dcmread(path, stop_before_pixels=True) for path in files}
    images = {path: header for path, header in headers.items() if header.get("Modality") == "MR"}
    return list(images), next(iter(images.values()))


def report_for(header, text, **options):
    fields = {"patient_id": header.PatientID, "accession": header.AccessionNumber, "study_uid": header.StudyInstanceUID}
    return oru(text, **fields | options)


def test_orthanc_routes_real_studies_and_gets_one_valid_sr_for_each(tmp_path):
    rows = [row for row in read_table(data("reports/glioma.csv")).rows if row["idh"]]
    unseen, training = rows[:2], rows[2:]
    write_table(tmp_path / "train.csv", training)
    cli("train", "report-tiny", "--data", tmp_path / "train.csv", "--task", "idh", "--out", tmp_path / "model")
    studies = [real_study(name) for name in ("siemens-volunteer", "vs-seg-001")]

    with (
        loopback_only(),
        orthanc(tmp_path / "orthanc", modalities={"bridge": ("PACSBRIDGE", port := free_port())}, lua=RULE) as pacs,
    ):
        peer = {"host": "127.0.0.1", "port": pacs.dicom_port, "ae_title": pacs.ae_title, "test": True}
        route = {"models": [tmp_path / "model"]}
        with Bridge(tmp_path / "site", route, dicom={"port": port}, peers={"pacs": peer}) as bridge:
            bridge.hl7(report_for(studies[0][1], unseen[0]["text"]))
            for files, _ in studies:
                pacs.upload(files)
            second = studies[1][1]
            bridge.hl7(report_for(second, unseen[1]["text"], patient_id="SOMEONE-ELSE"))
            assert "patient ID" in bridge.wait_for_state(second.StudyInstanceUID, "held").reason
            assert pacs.instances(second.StudyInstanceUID, "SR") == []
            cli("unlink", second.StudyInstanceUID, "--config", bridge.config)
            bridge.hl7(report_for(second, unseen[1]["text"]))
            for _, header in studies:
                bridge.wait_for_state(header.StudyInstanceUID, "done")

            # Orthanc has routed every object, our SRs too, back to the bridge.
            def sent_on():
                jobs = pacs.http.get("/jobs?expand").json()
                return jobs and all(job["State"] == "Success" for job in jobs)

            wait_for(sent_on)
            wait_for(lambda: not bridge.rows(Transfer, Transfer.carriage == "open"))
            status = json.loads(cli("status", "--json", "--config", bridge.config).stdout)
            assert {(each["state"], each["instances"], each["reports"]) for each in status} == {
                ("done", len({pydicom.dcmread(path).SOPInstanceUID for path in files}), 1) for files, _ in studies
            }
            assert len(bridge.rows(Result)) == 2
            written = []
            for _, header in studies:
                [sr], [picture] = (pacs.instances(header.StudyInstanceUID, kind) for kind in ("SR", "OT"))
                assert (sr.PatientID, sr.PatientName) == (header.PatientID, header.PatientName)
                assert "IDH" in sr_text(sr)
                assert "Probability" in sr_text(sr)
                for each in (sr, picture):
                    written.append(tmp_path / f"{each.SOPInstanceUID}.dcm")
                    each.save_as(written[-1])
            assert len(pacs.http.get("/studies").json()) == 2
    assert_valid(*written)
    assert_pixelmed_valid(*written)
