"""PostgreSQL and shared storage: several workers, a worker lost for good, and a restored backup."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pacs_bridge.harvest.pairs import load_scrubber
from pacs_bridge.records.tables import Result, Run
from pacs_models.errors import InputError
from tests.bridge.test_serve import Sabotaged
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.harvest import Harvester, preprocess_by, quick_preprocess
from tests.support.hl7 import oru
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import wait_for
from tests.support.postgres import new_database


@pytest.mark.acceptance
def test_every_case_completes_once_though_one_of_three_workers_is_lost(tmp_path):
    studies = [Study(tmp_path / str(n), accession=f"A{n}") for n in range(1, 13)]
    jobs = {"heartbeat_seconds": 1.5}
    with Sabotaged(tmp_path / "site", {"concepts": True}, database_url=new_database(), jobs=jobs) as bridge:
        # The first study stalls `serve`'s own worker, which is then lost with its job in hand.
        bridge.marker(studies[0], "stall").touch()
        for study in studies:
            bridge.send(study)
            bridge.hl7(oru(GLIOMA, accession=study.accession))
            wait_for(bridge.marker(studies[0], "stalled").exists)
        others = [bridge.spawn("worker") for _ in range(2)]
        try:
            wait_for(lambda: bridge.log.count("is ready") == 6)
            bridge.kill()
            for study in studies:
                bridge.wait_for_state(study, "done")
        finally:
            for other in others:
                other.kill()
                other.wait()
        assert "Taking over the jobs of" in bridge.log
        assert [len(bridge.srs(study)) for study in studies] == [1] * 12
        assert (len(bridge.rows(Run)), len(bridge.rows(Result))) == (12, 12)


@pytest.mark.acceptance
def test_the_service_tests_pass_on_postgresql():
    here = Path(__file__).parent
    files = [here / f"test_{name}.py" for name in ("report_life", "site", "pull", "destinations", "dicom_listener")]
    command = [sys.executable, "-m", "pytest", "-q", "-m", "not acceptance", "--tb=short", *files]
    done = subprocess.run(command, env=os.environ | {"TEST_ON_POSTGRESQL": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]


@pytest.mark.acceptance
def test_site_on_postgresql_is_not_opened_without_its_url(tmp_path):
    desk = Desk(tmp_path, {}, database_url=new_database())
    desk.site.records.engine.dispose()
    desk.settings["database_url"] = None
    with pytest.raises(InputError, match="PACS_BRIDGE_DATABASE_URL"):
        desk.configure()


@pytest.mark.acceptance
def test_restored_backup_goes_on_with_its_harvest_under_the_same_pseudonyms(tmp_path, monkeypatch):
    preprocess_by(monkeypatch, quick_preprocess)
    load_scrubber(None)  # While it can still be downloaded.
    with loopback_only(), orthanc(tmp_path / "orthanc") as server:
        lost = Harvester(tmp_path / "site", server, database_url=None)
        lost.study("P1", "A1")
        lost.harvest()
        first = lost.table["A1"]
        lost.site.records.engine.dispose()
        shutil.copytree(lost.folder, tmp_path / "restored", copy_function=shutil.copy)
        shutil.rmtree(lost.folder)
        days = {key: lost.settings["harvest"][key] for key in ("since", "until")}
        restored = Harvester(tmp_path / "restored", server, harvest=days, database_url=None)
        restored.day = lost.day
        restored.study("P1", "A2", day=1)
        assert restored.harvest(again=True).added == 1
    assert restored.table["A1"] == first
    assert restored.table["A2"]["patient"] == first["patient"]


def test_restored_backup_resends_nothing_and_can_still_withdraw(tmp_path, report_model):
    study, report = Study(tmp_path / "study"), oru(GLIOMA)
    with Desk(tmp_path / "site", {"models": [report_model]}, database_url=None) as desk:
        desk.send(study)
        desk.hl7(report)
    # A copy that keeps no file times, in another place, and without the job queues.
    shutil.copytree(desk.site.archive.root, tmp_path / "restored" / "data", copy_function=shutil.copy)
    shutil.rmtree(desk.folder)
    with Desk(tmp_path / "restored", {"models": [report_model]}, database_url=None) as desk:
        desk.send(study)
        desk.hl7(report)
        assert (desk.case(study).state, desk.srs(study)) == ("done", [])
        desk.hl7(oru("", status="X"))
        [withdrawal] = desk.srs(study)
        assert "cancelled" in withdrawal
