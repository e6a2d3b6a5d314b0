"""`serve` as a process: killed, crashed and stopped."""

import os
import signal
import threading
from pathlib import Path

import pydicom
import pytest
from pynetdicom import AE, build_context

from pacs_bridge.records.tables import Result, Run, Transfer
from tests.support.bridge import GLIOMA, Bridge, Study
from tests.support.hl7 import oru
from tests.support.outside import wait_for

# Each process of the service loads this. A file named for a case stalls or crashes the worker that writes its result.
SABOTAGE = """
import os, sys, time

def hook(event, arguments):
    if event == "open" and "/results/" in str(arguments[0]) and "dispatch" not in sys.argv:
        order = os.path.join(os.path.dirname(__file__), str(arguments[0]).split("/results/")[0].split("/")[-1])
        if os.path.exists(order + ".crash"):
            os.kill(os.getpid(), 9)
        while os.path.exists(order + ".stall"):
            os.makedirs(order + ".stalled", exist_ok=True)
            time.sleep(0.1)

sys.addaudithook(hook)
"""


class Sabotaged(Bridge):
    def start(self):
        (self.folder / "sitecustomize.py").write_text(SABOTAGE)
        super().start({"PYTHONPATH": str(self.folder)})

    def marker(self, study, suffix):
        return self.folder / f"{self.site.archive.case(study.uid).name}.{suffix}"

    def kill_and_revive(self, victim):
        if victim == "listener":
            self.kill()
            self.start()
        else:
            self.kill_worker(victim)


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    """Its route returns the report's concepts, which needs no model and so starts soonest."""
    with Sabotaged(tmp_path_factory.mktemp("site"), {"concepts": True}, jobs={"tries": 2}) as bridge:
        yield bridge


@pytest.fixture
def study(tmp_path):
    return Study(
        tmp_path, slices=6, accession=f"A1{os.urandom(4).hex()}", patient_name="Zebedee^Quill", patient_id="Q7731"
    )


def report(study):
    return oru(GLIOMA, patient_id=study.patient_id, accession=study.accession, name="Zebedee^Quill")


def assert_exactly_one_result(bridge, study):
    case = bridge.wait_for_state(study, "done")
    assert (case.instances, len(bridge.srs(study)), len(bridge.rows(Result, Result.case_id == case.id))) == (6, 1, 1)


def is_alive(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


@pytest.mark.parametrize("victim", ["listener", pytest.param("dispatch", marks=pytest.mark.acceptance)])
def test_kill_during_receipt_loses_nothing_acknowledged(bridge, study, victim):
    images = [pydicom.dcmread(path) for path in study.files]
    context = build_context(images[0].SOPClassUID, images[0].file_meta.TransferSyntaxUID)
    association = AE().associate("127.0.0.1", bridge.settings["dicom"]["port"], [context])
    assert [association.send_c_store(image).Status for image in images[:4]] == [0] * 4
    bridge.hl7(report(study))
    workers = wait_for(bridge.workers)
    bridge.kill_and_revive(victim)
    association.abort()
    wait_for(lambda: not is_alive(workers["dispatch"]))
    wait_for(
        lambda: (
            [each.carriage for each in bridge.rows(Transfer, Transfer.case_id == bridge.case(study).id)] == ["aborted"]
        )
    )
    assert bridge.case(study).instances == 4
    bridge.send(study.files[4:])
    assert_exactly_one_result(bridge, study)


@pytest.mark.parametrize("victim", ["routine", pytest.param("listener", marks=pytest.mark.acceptance)])
def test_kill_during_analysis_gives_exactly_one_result(bridge, study, victim):
    bridge.marker(study, "stall").touch()
    bridge.send(study)
    bridge.hl7(report(study))
    wait_for(bridge.marker(study, "stalled").exists)
    bridge.kill_and_revive(victim)
    bridge.marker(study, "stall").unlink()
    assert_exactly_one_result(bridge, study)
    assert [run.attempts for run in bridge.rows(Run, Run.case_id == bridge.case(study).id)] == [2]


@pytest.mark.parametrize("victim", ["dispatch", pytest.param("listener", marks=pytest.mark.acceptance)])
def test_kill_during_delivery_resends_the_same_object(bridge, study, victim, monkeypatch):
    stored, killed, received, store = threading.Event(), threading.Event(), [], bridge.pacs._store

    def store_but_answer_late(event):
        status = store(event)
        if event.dataset.Modality == "SR":
            received.append(event.encoded_dataset(include_meta=False))
            stored.set()
            killed.wait(120)
        return status

    bridge.pacs.stop()
    monkeypatch.setattr(bridge.pacs, "_store", store_but_answer_late)
    bridge.pacs.start()
    bridge.send(study)
    bridge.hl7(report(study))
    assert stored.wait(120)
    bridge.kill_and_revive(victim)
    killed.set()
    assert_exactly_one_result(bridge, study)
    assert len(received) == 2
    assert received[0] == received[1]


@pytest.mark.acceptance
def test_study_that_crashes_the_worker_fails_alone(bridge, study, tmp_path_factory):
    poison = Study(tmp_path_factory.mktemp("poison"), accession="A666")
    bridge.marker(poison, "crash").touch()
    for each in (poison, study):
        bridge.send(each)
        bridge.hl7(report(each))
    assert "2 times" in bridge.wait_for_state(poison, "failed").reason
    assert_exactly_one_result(bridge, study)
    assert bridge.srs(poison) == []


def test_sigterm_stops_every_process_and_leaves_private_data_and_a_clean_log(bridge, study):
    bridge.send(study)
    bridge.hl7(report(study))
    assert_exactly_one_result(bridge, study)
    workers = bridge.workers()
    bridge.process.send_signal(signal.SIGTERM)
    assert bridge.process.wait(60) == 0
    assert sorted(workers) == ["dispatch", "routine"]
    assert not any(map(is_alive, workers.values()))
    assert not [word for word in ("Zebedee", "Q7731", "frontal", "Traceback") if word in bridge.log], bridge.log
    assert not [path for path in (bridge.site.archive.root / "studies").rglob("*") if path.stat().st_mode & 0o077]
    assert bridge.site.archive.root.stat().st_mode & 0o077 == 0
