"""Results to a RIS, results with storage commitment, and TLS on the way in and out."""

import socket

import pytest

from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.records.tables import Result
from pacs_bridge.tls import TlsSettings
from pacs_hl7.mllp import MllpServer
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.certificates import certificates
from tests.support.hl7 import oru
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import free_port

QUICK = {"longest_pause_seconds": 0.1}


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


def test_result_goes_to_the_ris_over_tls_until_acknowledged_and_is_no_report_if_it_comes_back(
    tmp_path, study, report_model
):
    theirs, ours = certificates(tmp_path / "tls", "ris", "bridge")
    received = []

    def store(raw, messages, error):
        received.append((raw, messages[0].items[0]))
        if len(received) == 1:
            raise OSError("busy")

    ris = MllpServer("127.0.0.1", 0, store, tls=theirs.server_context())
    ris.start()
    peers = {"ris": {"protocol": "mllp", "host": "127.0.0.1", "port": ris.port, "tls": ours.model_dump()}}
    route = {"models": [report_model], "destinations": ["pacs", "ris"]}
    try:
        with Desk(tmp_path / "site", route, peers=peers, jobs=QUICK, test=False) as desk:
            desk.send(study)
            desk.hl7(oru(GLIOMA))
            desk.settle_until(lambda: desk.case(study).state == "done")
            (refused, _), (accepted, result) = received
            assert refused == accepted
            assert (result.exam.patient.ids[0].value, result.exam.accessions[0], result.status) == (
                "P1",
                "A1",
                "preliminary",
            )
            assert "IDH" in result.text
            desk.hl7(accepted)
            assert (desk.case(study).reports, len(desk.rows(Result)), len(desk.srs(study))) == (1, 2, 1)
    finally:
        ris.stop()


def test_case_is_done_only_once_the_pacs_commits(tmp_path, study, report_model):
    with (
        loopback_only(),
        orthanc(tmp_path / "orthanc", modalities={"bridge": ("PACSBRIDGE", port := free_port())}) as pacs,
    ):
        peer = {"host": "127.0.0.1", "port": pacs.dicom_port, "ae_title": pacs.ae_title, "storage_commitment": True}
        peer["timeouts"] = {"commitment": 3}
        with Desk(tmp_path / "site", {"models": [report_model]}, peers={"pacs": peer}, dicom={"port": port}) as desk:
            desk.send(study)
            desk.hl7(oru(GLIOMA))
            assert (desk.case(study).state, len(pacs.instances(study.uid, "SR"))) == ("delivering", 1)
            listener = DicomListener(desk.site)
            try:
                desk.settle_until(lambda: desk.case(study).state == "done")
            finally:
                listener.stop()


def test_dicom_port_with_tls_takes_only_peers_with_a_certificate(tmp_path, study):
    ours, theirs = certificates(tmp_path / "tls", "bridge", "pacs")
    with Desk(tmp_path / "site", {}, dicom={"tls": ours.model_dump()}) as desk:
        listener, port = DicomListener(desk.site), desk.settings["dicom"]["port"]

        def send(tls):
            connect(DimseSettings(host="127.0.0.1", port=port, ae_title="PACSBRIDGE", tls=tls), "PACS").store(
                study.files
            )

        try:
            for tls in (None, TlsSettings(ca=theirs.ca)):
                with pytest.raises(PeerUnavailable):
                    send(tls)
            assert desk.case(study) is None
            with socket.create_connection(("127.0.0.1", port)):  # A peer that never shakes hands holds up nobody.
                send(theirs)
            assert len(desk.site.archive.image_files(study.uid)) == 3
        finally:
            listener.stop()
