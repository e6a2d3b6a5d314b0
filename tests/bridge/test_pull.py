"""Studies that were not pushed, or not whole, come from a real Orthanc."""

import os
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.pull import requested
from pacs_bridge.pull.fetching import fetch
from pacs_bridge.pull.polling import poll
from pacs_bridge.records.tables import Case, Fetch, Run, Transfer
from pacs_models.errors import InputError
from pacs_models.phantoms.cta import cta_phantom
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import order, oru
from tests.support.models import tiny_image_model
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import cli, free_port, wait_for

ONLY_FETCH = ((Fetch, fetch),)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with loopback_only():
        port = free_port()
        with orthanc(tmp_path_factory.mktemp("orthanc"), modalities={"bridge": ("PACSBRIDGE", port)}) as server:
            server.bridge_port = port
            yield server


@pytest.fixture(scope="module")
def stroke(tmp_path_factory):
    return {"name": "stroke-cta", "modality": "CT", "models": [tiny_image_model(tmp_path_factory.mktemp("lvo"), "lvo")]}


@pytest.fixture(scope="module")
def angiogram():
    return cta_phantom(0, spacing=(4, 4, 3)).volumes


def desk_for(folder, archive, route, how="get", test=True):
    dimse = {"host": "127.0.0.1", "port": archive.dicom_port, "ae_title": archive.ae_title, "retrieve": how}
    peer = {
        "dicomweb": {"protocol": "dicomweb", "url": f"{archive.url}/dicom-web"},
        "orthanc": {"protocol": "orthanc", "url": archive.url},
    }.get(how, dimse)
    route = {"source": "pacs"} | route
    return Desk(folder / "site", route, peers={"pacs": peer | {"test": test}}, dicom={"port": archive.bridge_port})


def archived(archive, folder, *volumes, **options):
    study = Study(folder, *volumes, **{"accession": f"A{time.time_ns() % 10**12}"} | options)
    archive.upload(study.files)
    return study


@pytest.mark.parametrize("how", ["get", "move", "dicomweb", "orthanc"])
def test_report_fetches_one_image_and_its_result_goes_back_the_same_way(tmp_path, archive, report_model, how):
    study = archived(archive, tmp_path / "study")
    with desk_for(tmp_path, archive, {"models": [report_model], "calling_ae": "SCANNER"}, how) as desk:
        listener = DicomListener(desk.site)
        try:
            desk.hl7(oru(GLIOMA, accession=study.accession))
            desk.settle_until(lambda: desk.case(study).state == "done" and desk.case(study).instances == 1)
        finally:
            listener.stop()
    assert len(archive.instances(study.uid, "SR")) == 1


def test_order_fetches_its_study_once_scanned_and_leaves_what_has_no_role(tmp_path, archive, stroke, angiogram):
    with desk_for(tmp_path, archive, stroke) as desk:
        desk.hl7(order(accession="A77", modality="CT"))
        assert "does not have the study yet" in desk.rows(Fetch)[0].reason
        study = archived(archive, tmp_path / "study", angiogram, accession="A77")
        archived(
            archive,
            tmp_path / "scout",
            role="cta",
            accession="A77",
            study_uid=study.uid,
            attributes={"SeriesDescription": "Topogram"},
        )
        wait_for(lambda: desk.settle(ONLY_FETCH) or desk.rows(Run))
        assert desk.case(study).instances == len(study.files)


def test_order_is_not_asked_for_long_before_its_day_or_once_cancelled(tmp_path, archive, stroke):
    with desk_for(tmp_path, archive, stroke) as desk:
        desk.hl7(order(accession="A78", modality="CT", exam_date=date.today() + timedelta(days=30)))
        [booked] = desk.rows(Fetch)
        assert (booked.attempts, round((booked.due_at - time.time()) / 86400)) == (0, 29)
        desk.hl7(order(accession="A78", modality="CT", cancelled=True))
        assert desk.rows(Fetch)[0].due_at is None


def test_angiogram_that_reaches_the_pacs_after_the_deadline_is_still_fetched(
    tmp_path, archive, stroke, angiogram, monkeypatch
):
    monkeypatch.setattr("pacs_bridge.cases.plan.ASK_AGAIN_SECONDS", 0.2)
    scout = archived(archive, tmp_path / "scout", role="cta", attributes={"SeriesDescription": "Topogram"})
    with desk_for(tmp_path, archive, stroke | {"deadline_seconds": 0}) as desk:
        desk.hl7(order(accession=scout.accession, modality="CT"))
        assert [run.progress for run in desk.rows(Run)] == ["done"]
        archived(archive, tmp_path / "study", angiogram, accession=scout.accession, study_uid=scout.uid)
        assert wait_for(lambda: desk.settle(ONLY_FETCH) or len(desk.rows(Run)) == 2)


def test_pushed_series_is_counted_and_only_its_missing_part_is_fetched(tmp_path, archive, stroke, angiogram):
    study = archived(archive, tmp_path / "study", angiogram)
    with desk_for(tmp_path, archive, stroke) as desk:
        desk.send(study.files[:-3], settle=False)
        pushed = {path: path.stat().st_mtime_ns for path in desk.site.archive.image_files(study.uid)}
        desk.settle(jobs=())
        assert not desk.rows(Run)
        wait_for(lambda: desk.settle(ONLY_FETCH) or desk.rows(Run))
        assert desk.case(study).instances == len(study.files)
        assert pushed == {path: path.stat().st_mtime_ns for path in pushed}


def test_pushed_study_goes_on_when_the_pacs_cannot_be_asked(tmp_path, stroke, angiogram, monkeypatch):
    monkeypatch.setattr("pacs_bridge.cases.readiness.COUNT_WAIT_SECONDS", 1)
    with Desk(tmp_path / "site", stroke | {"source": "pacs"}) as desk:
        desk.pacs.stop()
        desk.send(Study(tmp_path / "study", angiogram), settle=False)
        assert wait_for(lambda: desk.settle(ONLY_FETCH) or desk.rows(Run))


@pytest.mark.parametrize(
    "report",
    [
        {"description": "MRI KNEE LEFT"},
        {"modality": "CT"},
        {"status": "P"},
        {"processing": "T"},
        {"exam_date": date.today() - timedelta(days=90)},
    ],
)
def test_report_that_fits_no_route_fetches_nothing(tmp_path, archive, report_model, report):
    with desk_for(tmp_path, archive, {"models": [report_model]}, test=False) as desk:
        desk.hl7(oru(GLIOMA, **report))
        assert desk.rows(Fetch) == []


def test_fetched_study_of_another_patient_is_held(tmp_path, archive, report_model):
    study = archived(archive, tmp_path / "study")
    with desk_for(tmp_path, archive, {"models": [report_model]}) as desk:
        desk.hl7(oru(GLIOMA, accession=study.accession, patient_id="P2"))
        assert desk.case(study).state == "held"


@pytest.mark.parametrize("how", ["get", "orthanc"])
def test_pacs_that_cannot_push_is_polled(tmp_path, archive, how):
    with desk_for(tmp_path, archive, {"poll_seconds": 1, "description": f"^brain {how}"}, how) as desk:
        route = desk.site.settings.routes[0]
        poll(desk.site, route)
        study = archived(archive, tmp_path / "study", description=f"Brain {how}")
        archived(archive, tmp_path / "knee", description="Knee")
        desk.settle_until(lambda: poll(desk.site, route) or desk.case(study))
        assert len(desk.rows(Case)) == 1


def test_pull_takes_numbers_a_table_and_a_range(tmp_path, archive):
    day = datetime(2019, 3, 4)
    by_number, by_uid, by_table = (archived(archive, tmp_path / name) for name in "abc")
    by_range = archived(archive, tmp_path / "d", when=day)
    archived(archive, tmp_path / "knee", when=day, description="Knee")
    (tmp_path / "list.csv").write_text(f"Studies to pull\n\nName;Accession Number\nx;{by_table.accession}\n;\n")
    with desk_for(tmp_path, archive, {}) as desk:
        options = [
            "--table",
            tmp_path / "list.csv",
            "--since",
            "2019-03-01",
            "--until",
            "31.03.2019",
            "--config",
            desk.config,
        ]
        done = cli("pull", by_number.accession, by_uid.uid, "NOSUCH1", *options, check=False)
        assert (done.returncode, done.stderr) == (1, "Error: 1 of 5 could not be pulled.\n")
        assert {case.study_uid for case in desk.rows(Case)} == {
            each.uid for each in (by_number, by_uid, by_table, by_range)
        }


def test_pulling_again_ends_the_transfer_that_a_killed_pull_left_open(tmp_path, archive, monkeypatch):
    study = archived(archive, tmp_path / "study")
    with desk_for(tmp_path, archive, {}) as desk:
        queries = requested.queries_for([study.accession])
        with monkeypatch.context() as killed:
            killed.setattr("pacs_bridge.intake.images.Arrival.close", lambda *_, **__: None)
            list(requested.pull(desk.site, "pacs", queries))
        assert desk.rows(Transfer, Transfer.carriage == "open")
        list(requested.pull(desk.site, "pacs", queries))
        assert not desk.rows(Transfer, Transfer.carriage == "open")


def test_retrieved_object_gets_its_name_only_once_it_is_on_disk(tmp_path, archive, monkeypatch):
    study, steps, fsync = archived(archive, tmp_path / "study"), [], os.fsync

    def watched(descriptor):
        steps.append(Path(f"/proc/self/fd/{descriptor}").readlink())
        fsync(descriptor)

    with desk_for(tmp_path, archive, {}) as desk:
        monkeypatch.setattr(os, "fsync", watched)
        list(requested.pull(desk.site, "pacs", requested.queries_for([study.accession])))
        assert [path.parent.name for path in steps if not path.is_dir()] == ["scratch"]
        assert steps[-1] == desk.site.archive.images(study.uid)


def test_table_with_no_known_column_is_refused(tmp_path):
    (tmp_path / "list.csv").write_text("number\n123\n")
    with pytest.raises(InputError, match="no column named"):
        requested.queries_in(tmp_path / "list.csv")
