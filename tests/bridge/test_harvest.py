"""The harvest's decisions, against a real Orthanc and the real scrubber. Only preprocessing is stood in for."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import date, datetime, timedelta
from unittest.mock import Mock

import pydicom
import pytest
from pydicom import Dataset
from pydicom.misc import is_dicom
from pydicom.uid import BasicTextSRStorage, generate_uid
from threadpoolctl import threadpool_info, threadpool_limits

from pacs_apps.results import MANUFACTURER
from pacs_bridge.deidentify import ScrubbingUnavailable
from pacs_bridge.harvest import pairs, progress
from pacs_bridge.harvest.forget import forget, person_with
from pacs_bridge.harvest.ledger import SERVED, Why, set_time
from pacs_bridge.harvest.pace import Busy, turn
from pacs_bridge.harvest.run import dry_run
from pacs_bridge.harvest.schedule import Schedule
from pacs_bridge.harvest.staging import Staging
from pacs_bridge.housekeeping import DAY, keep_house
from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.records.tables import Case, Fetch, Harvested, Message
from pacs_hl7.messages import RESULT_NOTICE, PatientId
from pacs_models.dataset import read_dataset
from pacs_models.errors import InputError
from pacs_models.imaging.gate import Refusal
from pacs_models.tables import write_table
from tests.support.bridge import GLIOMA, Study
from tests.support.harvest import (
    CORRECTION,
    REPORT,
    Harvester,
    block,
    bytes_under,
    delete_study,
    preprocess_by,
    quick_preprocess,
    upload,
)
from tests.support.hl7 import merge, message, oru, pid
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import cli, dicom_set, free_port, wait_for

LATER = datetime.now() + timedelta(hours=1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pairs.load_scrubber(None)  # While it can still be downloaded.
    with loopback_only():
        modalities = {"bridge": ("PACSBRIDGE", free_port())}
        with orthanc(tmp_path_factory.mktemp("orthanc"), modalities=modalities) as running:
            yield running


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    preprocess_by(monkeypatch, quick_preprocess)


@pytest.fixture
def site(tmp_path, server):
    return Harvester(tmp_path, server)


@pytest.fixture
def fetched(monkeypatch):
    """The study of each object that is fetched."""
    studies, put = [], Staging.put
    monkeypatch.setattr(Staging, "put", lambda self, part10: (studies.append(self.study_uid), put(self, part10)))
    return studies


def test_only_signed_reports_of_adults_are_paired_and_the_rest_is_explained(site, fetched):
    good = site.study("P1", "A1", birth_date="19200101", sex="F")
    site.study("P2", "A2", birth_date="20100101")
    site.study("P3", "A3", description="CT knee")
    site.study("P4", "A4", f"{RESULT_NOTICE}\n{REPORT}")
    for number, options in enumerate([{"status": "P"}, {"processing": "T"}, {"patient_id": "X9"}, {"status": "X"}], 5):
        site.hl7(site.report(site.study(f"P{number}", f"A{number}", None), **options))
    counted = dry_run(site.site)
    assert not site.dataset.exists() and not fetched and progress(site.site) is None

    tally = site.harvest()
    reasons = (Why.MINOR, Why.NOT_SELECTED, Why.UNSIGNED, Why.CONFLICT, Why.WITHDRAWN)
    assert tally.left_out == counted.left_out == dict.fromkeys(reasons, 1) | {Why.NO_REPORT: 2}
    assert (tally.added, counted.added, progress(site.site)) == (1, 1, tally)
    assert set(fetched) == {good.uid} and site.rows(Case) == []
    row = site.table["A1"]
    assert (row["age"], row["sex"], row["synthetic"]) == ("90", "F", "1")
    assert row["text"] == "FINDINGS:\nThe left M1 segment is occluded.\n\nIMPRESSION:\nLeft M1 occlusion."
    assert 1 <= (site.day - date.fromisoformat(row["date"])).days <= 365
    dataset = read_dataset(site.dataset)
    assert dataset.rows[0].on_grid and dataset.sample(dataset.rows[0], ["cta"]).images.grid.spacing == 8
    assert site.dataset.stat().st_mode & 0o077 == 0


def test_nothing_is_fetched_twice_not_even_after_a_failure_or_a_refusal(site, fetched, monkeypatch):
    site.study("P1", "A1")
    site.study("P2", "A2", birth_date="")
    site.study("P3", "A3", attributes={"SliceThickness": 9})
    with monkeypatch.context() as patch:
        patch.setattr(pairs, "load_scrubber", lambda _: (_ for _ in ()).throw(ScrubbingUnavailable("No model.")))
        with pytest.raises(ScrubbingUnavailable):
            site.harvest()
    assert site.table == {} and progress(site.site).state == "failed" and fetched
    assert site.harvest().left_out == site.harvest().left_out == {Why.NO_AGE: 1, Why.UNFIT: 1}
    assert len(fetched) == 3 * 26 and list(site.table) == ["A1"]
    assert not list(site.site.archive.root.rglob("*.dcm"))
    site.harvest(again=True)
    assert len(fetched) == 5 * 26


def test_files_staged_before_the_machine_started_are_fetched_again(site, fetched, monkeypatch):
    study = site.study("P1", "A1")
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(pairs.Pairs, "take", Mock(side_effect=KeyboardInterrupt))
        site.harvest()
    torn = next(Staging(site.site, study.uid).folder.iterdir())
    torn.write_bytes(b"")
    os.utime(torn, (0, 0))
    assert site.harvest().added == 1 and len(fetched) == 26 + 1


def test_a_withdrawal_outlasts_retention_though_its_study_is_no_pair_yet(tmp_path, server):
    site = Harvester(tmp_path, server, harvest={"reports": {"table": tmp_path / "ris.csv"}, "description": "angio"})
    refused, unselected = site.study("P1", "A1", birth_date=""), site.study("P2", "A2", None, description="CT head")
    write_table(tmp_path / "ris.csv", [{"accession": "A2", "mrn": "P2", "text": REPORT}])
    assert site.harvest().left_out == {Why.NO_AGE: 1, Why.NOT_SELECTED: 1}
    site.hl7(*(site.report(study, "", status="W", time=LATER) for study in (refused, unselected)))
    site.harvest()
    set_time(site.site, "covered", time.time())
    keep_house(site.site, time.time() + 100 * DAY)
    site.set(description=None, minimum_age=0)
    assert len(site.rows(Message)) == 1 and site.harvest(again=True).left_out == {Why.WITHDRAWN: 2}


def test_a_fault_in_every_study_stops_the_run_before_the_archive_is_used_up(site, monkeypatch):
    monkeypatch.setattr("pacs_bridge.harvest.run.MOST_FAILURES_IN_A_ROW", 1)
    preprocess_by(monkeypatch, None)
    site.study("P1", "A1")
    with pytest.raises(InputError, match="in a row"):
        site.harvest()


def test_corrections_and_withdrawals_apply_after_retention_has_deleted_the_report(site, fetched):
    studies = [site.study(f"P{n}", f"A1{n}", patient_name="Brightwater^Odile") for n in range(4)]
    site.set(opt_out=site.folder / "opt-out.txt")
    (site.folder / "opt-out.txt").write_text("patient_id\n")
    site.harvest()
    set_time(site.site, "covered", time.time())
    keep_house(site.site, time.time() + 100 * DAY)
    assert site.rows(Message) == [] and site.harvest().pairs == 4

    addendum = "ADDENDUM:\nFINDINGS: There is also an aneurysm of the basilar artery, as odile feared."
    site.hl7(site.report(studies[0], CORRECTION, status="C", time=LATER))
    site.hl7(site.report(studies[1], addendum, status="B", time=LATER))
    site.hl7(site.report(studies[2], "", status="W", time=LATER))
    (site.folder / "opt-out.txt").write_text("p3\n")
    keep_house(site.site, time.time() + 100 * DAY)
    tally, table = site.harvest(), site.table
    assert (tally.corrected, tally.removed, sorted(table)) == (2, 2, ["A10", "A11"])
    assert "right M1" in table["A10"]["text"] and "left" not in table["A10"]["text"].lower()
    assert (
        "left M1" in table["A11"]["text"] and "aneurysm" in table["A11"]["text"] and "odile" not in table["A11"]["text"]
    )
    assert {path.name for path in (site.dataset / "volumes").iterdir()} == {row["id"] for row in table.values()}
    assert len(fetched) == 4 * 26

    (site.folder / "opt-out.txt").unlink()
    site.study("P5", "A5")
    with pytest.raises(InputError, match="opt-out"):
        site.harvest()
    assert len(site.table) == 2


def test_a_pair_leaves_when_its_images_turn_out_to_be_another_patients(site):
    refiled, pushed, moved, _ = (site.study(f"P{n}", f"A1{n}") for n in range(4))
    site.harvest()
    delete_study(site.server, refiled)
    upload(site.server, refiled.rewritten(site.folder / "refiled", PatientID="OTHER1"))
    site.send(pushed.rewritten(site.folder / "pushed", PatientID="OTHER2"))
    delete_study(site.server, moved)
    elsewhere = {"PatientID": "OTHER3", "StudyInstanceUID": generate_uid(), "AccessionNumber": "B3"}
    upload(site.server, moved.rewritten(site.folder / "moved", **elsewhere))
    site.hl7(site.report(moved, patient_id="OTHER3", accession="B3"))
    assert site.harvest().removed == 3 and sorted(site.table) == ["A13", "B3"]
    assert site.harvest().left_out == {Why.CONFLICT: 1, Why.OTHER_PATIENT: 1} and len(site.table) == 2


def test_a_report_must_fit_the_headers_and_not_only_the_pacs_index(site):
    study = site.study("P1", "A1", None)
    site.hl7(site.report(study, birth_date="19600101"))
    second = {"SeriesInstanceUID": generate_uid(), "PatientBirthDate": "19710304"}
    upload(site.server, study.rewritten(site.folder / "second", **second))
    assert site.harvest().left_out == {Why.CONFLICT: 1} and site.table == {}


def test_a_merge_gives_two_patients_one_pseudonym_and_one_shift_of_dates(site):
    site.study("OLD", "A1")
    site.harvest()
    site.study("NEW", "A2", day=10)
    site.harvest()
    first = site.table["A1"]
    assert first["patient"] != site.table["A2"]["patient"]
    site.hl7(merge(prior="OLD", surviving="NEW"))
    site.study("NEW", "A3", day=20)
    site.harvest()
    table = site.table
    assert table["A1"] == first and {row["patient"] for row in table.values()} == {first["patient"]}
    assert [(date.fromisoformat(table[a]["date"]) - date.fromisoformat(first["date"])).days for a in sorted(table)] == [
        *range(0, 30, 10)
    ]


def test_old_hl7_files_and_a_table_give_reports_and_wake_no_case(tmp_path, server):
    route = {"modality": "CT", "source": "archive", "concepts": True}
    old = {"hl7_folder": tmp_path / "old", "table": tmp_path / "ris.csv"}
    site = Harvester(tmp_path, server, route, harvest={"reports": old})
    merged, tabled, draft = (site.study(f"P{n}", f"A1{n}", None) for n in range(3))
    site.send(tabled)
    revision, fetches = site.case(tabled).revision, len(site.rows(Fetch))
    (tmp_path / "old").mkdir()
    addendum = site.report(merged, "ADDENDUM:\nFINDINGS: There is also an aneurysm.", status="B", time=LATER)
    (tmp_path / "old/a.hl7").write_bytes(addendum + merge(prior="FORMER", surviving="P0") + message("ORU^R01"))
    (tmp_path / "old/b.hl7").write_bytes(site.report(merged, patient_id="FORMER"))
    rows = [
        {
            "Accession": "A11",
            "MRN": "P1",
            "Status": "Final",
            "Signed by": "Rose Hill",
            "Text": f"{REPORT} Told rose hill.",
        },
        {"Accession": "A12", "MRN": "P2", "Status": "", "Text": REPORT},
    ]
    write_table(old["table"], rows)
    tally = site.harvest()
    assert (tally.left_out, tally.unreadable_messages) == ({Why.UNSIGNED: 1}, 1)
    assert "aneurysm" in site.table["A10"]["text"] and "rose" not in site.table["A11"]["text"]
    assert (site.case(tabled).revision, len(site.rows(Fetch)), site.case(draft)) == (revision, fetches, None)

    write_table(old["table"], [rows[0] | {"Text": CORRECTION}])
    site.hl7(site.report(merged, "", status="X", time=LATER + timedelta(1)))
    site.harvest()
    assert list(site.table) == ["A11"] and "right M1" in site.table["A11"]["text"]


def upload_sr(site, study, text, verification="VERIFIED", at="20240101120000", **attributes):
    def item(kind, name, **more):
        code, node = Dataset(), Dataset()
        code.CodeMeaning = name
        node.update({"RelationshipType": "CONTAINS", "ValueType": kind, "ConceptNameCodeSequence": [code], **more})
        return node

    sr, observer = pydicom.dcmread(study.files[0], stop_before_pixels=True), Dataset()
    observer.VerifyingObserverName, observer.VerificationDateTime = "Quillfeather^Ada", at
    sr.update(item("CONTAINER", "Diagnostic Imaging Report"))
    sr.ContentSequence = [
        item("CONTAINER", name, ContentSequence=[item("TEXT", "Finding", TextValue=value)])
        for name, value in (("History", "Fell at home."), ("Findings", text))
    ]
    sr.SOPClassUID, sr.Modality, sr.SeriesDescription = BasicTextSRStorage, "SR", "Report"
    sr.SeriesInstanceUID, sr.SOPInstanceUID = generate_uid(), generate_uid()
    sr.VerificationFlag, sr.CompletionFlag, sr.VerifyingObserverSequence = verification, "COMPLETE", [observer]
    sr.update(attributes)
    sr.save_as(site.folder / "sr.dcm", enforce_file_format=True)
    upload(site.server, [site.folder / "sr.dcm"])


def test_verified_srs_in_the_pacs_are_reports(site, fetched):
    site.set(reports={"pacs_sr": True})
    signed, unsigned = site.study("P1", "A1", None), site.study("P2", "A2", None)
    upload_sr(site, signed, "The left M1 segment is occluded.")
    upload_sr(site, unsigned, "The left M1 segment is occluded.", "UNVERIFIED")
    assert site.harvest().left_out == {Why.UNSIGNED: 1}
    assert site.table["A1"]["text"] == "FINDINGS:\nThe left M1 segment is occluded."
    upload_sr(site, signed, "The right M1 segment is occluded.", at="20240102120000")
    assert site.harvest().corrected == 1 and "right" in site.table["A1"]["text"]
    assert len(fetched) == 26 + 3


def test_a_dated_label_goes_to_the_last_study_before_it(site):
    for accession, day in (("A1", 0), ("A2", 5), ("A3", 20)):
        site.study("P1", accession, day=day)
    site.study("P2", "B1")
    when = site.day + timedelta(10)
    rows = [
        {"Patient ID": "P1", "Surgery date": when, "IDH": "mutant", "Name": "Brightwater"},
        {"Patient ID": "P2", "Surgery date": when + timedelta(200), "IDH": "0"},
    ]
    write_table(site.folder / "pathology.csv", rows)
    write_table(site.folder / "lvo.csv", [{"accession": a, "lvo": v} for a, v in (("B1", 1), ("A1", 1), ("A1", 0))])
    tables = [
        {"table": site.folder / f"{name}.csv", "columns": c} for name, c in (("pathology", "IDH"), ("lvo", "lvo"))
    ]
    site.set(labels=tables)
    assert site.harvest().labelled == 2
    labels = {accession: (row["idh"], row["lvo"]) for accession, row in site.table.items()}
    assert labels == {"A1": ("", ""), "A2": ("mutant", ""), "A3": ("", ""), "B1": ("", "1")}
    site.set(labels=[tables[0] | {"columns": ["name"]}])
    with pytest.raises(InputError, match="row 2: name is no class name"):
        site.harvest()
    assert b"Brightwater" not in bytes_under(site.dataset)


@pytest.mark.parametrize("protocol", ["move", "get", "dicomweb"])
def test_harvested_images_make_no_case_over_any_protocol(tmp_path, server, protocol):
    port = server.config["DicomModalities"]["bridge"][2]
    site = Harvester(tmp_path, server, protocol=protocol, dicom={"port": port})
    site.study("P1", "A1")
    listener = DicomListener(site.site)
    try:
        assert site.harvest().added == 1
    finally:
        listener.stop()
    assert site.rows(Case) == [] and not list(site.site.archive.root.glob("harvest-*/*"))


def test_our_own_sr_is_no_report_and_stalls_no_move(tmp_path, server):
    port = server.config["DicomModalities"]["bridge"][2]
    site = Harvester(tmp_path, server, protocol="move", dicom={"port": port}, harvest={"reports": {"pacs_sr": True}})
    upload_sr(site, site.study("P1", "A1", None), "Occlusion.", Manufacturer=MANUFACTURER)
    listener = DicomListener(site.site)
    try:
        assert site.harvest().left_out == {Why.NO_REPORT: 1}
    finally:
        listener.stop()


def test_a_study_that_a_route_would_still_take_is_not_moved(tmp_path, server):
    site = Harvester(tmp_path, server, {"modality": "CT", "max_age_days": 36500}, protocol="move")
    site.study("P1", "A1")
    assert site.harvest().left_out == {Why.IN_USE: 1}


def test_two_studies_are_preprocessed_at_once_but_one_that_was_begun_before_is_alone(site, monkeypatch):
    studies = [site.study(f"P{n}", f"A{n}", day=9 - n) for n in range(1, 5)]
    with site.site.records.write() as session:
        session.add(Harvested(study_uid=studies[2].uid, patient_id="P3", accession="A3", fate="wanted", attempts=1))
    first_two, in_hand, together, take = threading.Barrier(2, timeout=60), set(), set(), pairs.Pairs.take

    def watched(self, study, modality):
        in_hand.add(study.accession)
        together.add(frozenset(in_hand))
        if study.accession in ("A1", "A2"):
            first_two.wait()
        outcome = take(self, study, modality)
        in_hand.remove(study.accession)
        return outcome

    monkeypatch.setattr(pairs.Pairs, "take", watched)
    assert site.harvest().added == 4
    assert {each for each in together if len(each) > 1} == {frozenset({"A1", "A2"})}


def test_a_study_that_finishes_leaves_the_other_its_one_blas_thread(site, monkeypatch):
    site.study("P1", "A1", day=1)
    site.study("P2", "A2")
    first_in, both_in, first_out, threads = threading.Lock(), threading.Event(), threading.Event(), set()

    def limited(volumes, grid):
        with threadpool_limits(1, "blas") if (first := first_in.acquire(blocking=False)) else nullcontext():
            if first:
                both_in.wait(60)
            else:
                both_in.set()
                first_out.wait(60)
                threads.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")
        first_out.set()
        return quick_preprocess(volumes, grid)

    preprocess_by(monkeypatch, limited)
    with ThreadPoolExecutor() as passing:  # Only the thread that set a limit can change it, for as long as it lives.
        passing.submit(threadpool_limits, 2, "blas").result()
    assert site.harvest().added == 2 and threads == {1}


@pytest.mark.parametrize(
    ("unfit", "scores", "kept"),
    [(["t1"], {}, ["t2"]), (["t1", "t2"], {}, []), (["t2"], {"mirror": 2}, [])],
    ids=["one", "all", "mirrored"],
)
def test_an_unfit_contrast_is_left_out_unless_the_sides_are_in_doubt(site, monkeypatch, unfit, scores, kept):
    def gated(volumes, grid):
        for role in volumes.keys() & unfit:
            raise Refusal("It is unfit.", role, scores)
        return quick_preprocess(volumes, grid)

    preprocess_by(monkeypatch, gated)
    site.set(modality="MR")
    when = datetime.combine(site.day, datetime.min.time())
    study = Study(site.folder / "mri", dict.fromkeys(("t1", "t2", "flair"), block()), when=when)
    flair = study.series("flair")
    upload(site.server, set(study.files) - set(flair[10:13]))  # which cannot be built into a volume
    site.hl7(site.report(study, GLIOMA, modality="MR"))
    assert site.harvest().left_out == ({} if kept else {Why.UNFIT: 1})
    assert [role for role in ("t1", "t2", "flair") if role in site.table.get("A1", {})] == kept


STUCK = """
import pathlib, runpy, time
from pacs_bridge.harvest.pairs import Pairs
from pacs_bridge.harvest import overlap
overlap._take_share = lambda: None
Pairs.take = lambda _, study, __: (pathlib.Path(f"{study.accession}.taken").touch(), time.sleep(60))
runpy.run_module("pacs_bridge", run_name="__main__")
"""


def test_the_turn_is_not_given_up_while_a_study_is_in_hand_though_ctrl_c_is_pressed_twice(site):
    site.study("P1", "A1")
    site.study("P2", "A2")
    with subprocess.Popen([sys.executable, "-c", STUCK, "harvest", "--config", site.config], cwd=site.folder) as run:
        try:
            wait_for(lambda: len(list(site.folder.glob("*.taken"))) == 2)
            for _ in range(2):
                with pytest.raises(Busy), turn(site.site, patience=0.4):
                    pass
                run.send_signal(signal.SIGINT)
            with turn(site.site, patience=10):
                assert run.wait(5)
        finally:
            run.kill()


def test_a_case_lends_its_files_and_an_active_one_is_not_moved_again(tmp_path, server):
    site = Harvester(tmp_path, server, protocol="move")  # Nothing listens, so a move would fail.
    whole, part = site.study("P1", "A1"), site.study("P2", "A2")
    site.send(whole)
    site.send(part.files[:5])
    assert site.harvest().left_out == {Why.IN_USE: 1} and list(site.table) == ["A1"]
    assert len(site.site.archive.image_files(whole.uid)) == 26


def test_a_study_that_the_pacs_fails_to_send_holds_up_no_other(site, monkeypatch):
    bad, put = site.study("P1", "A1", day=1), Staging.put
    site.study("P2", "A2")

    def failing(self, part10):
        if self.study_uid == bad.uid and len(list(self.folder.iterdir())) == 10:
            raise PeerUnavailable("stalled")
        put(self, part10)

    with monkeypatch.context() as patch:
        patch.setattr(Staging, "put", failing)
        assert site.harvest().left_out == {Why.NOT_SENT: 1} and list(site.table) == ["A2"]
    assert site.harvest().pairs == 2


def test_a_lost_key_or_dataset_stops_the_harvest_and_changes_nothing(site):
    site.study("P1", "A1")
    site.harvest()
    key, before = site.site.archive.root / "harvest.key", bytes_under(site.dataset)
    secret = key.read_bytes()
    assert secret.strip() not in before
    key.unlink()
    with pytest.raises(InputError, match="key"):
        site.harvest()
    key.write_text("another" * 8)
    with pytest.raises(InputError, match="not the key"):
        site.harvest()
    key.write_bytes(secret)
    stranger = Harvester(site.folder / "other", site.server, harvest={"dataset": site.dataset, "key_file": key})
    with pytest.raises(InputError, match="other records"):
        stranger.harvest()
    assert bytes_under(site.dataset) == before
    row = site.table["A1"]
    shutil.rmtree(site.dataset)
    with pytest.raises(InputError, match="--start-over"):
        site.harvest()
    assert site.harvest(start_over=True).added == 1 and site.table["A1"] == row
    shutil.rmtree(site.dataset / "volumes" / row["id"])
    assert site.harvest(again=True).left_out == {Why.DELETED: 1} and site.table == {}


def test_forget_purges_every_copy_and_the_patient_stays_out(tmp_path, server):
    route = {"modality": "CT", "concepts": True}
    site = Harvester(tmp_path, server, route, harvest={"reports": {"hl7_folder": tmp_path / "old"}})
    theirs = site.study("ZQ7741", "ACC90417", f"{REPORT} Peculiar fenestration.", patient_name="Brightwater^Odile")
    former, other = site.study("ZQ1188", "ACC90418", None), site.study("P2", "A2", None)
    (tmp_path / "old").mkdir()
    (tmp_path / "old/a.hl7").write_bytes(site.report(former))
    site.hl7(merge(prior="ZQ1188", surviving="ZQ7741"), message("ADT^A08", pid("ZQ7741", name="Brightwater^Odile")))
    site.hl7(site.report(other) + site.report(former))
    site.send(theirs)
    site.send(other)
    assert site.harvest().pairs == 3
    (site.dataset / "dataset-preprocessed").mkdir()

    purged = forget(site.site, person_with(site.site, PatientId("ZQ1188")), "officer")
    assert (purged.pairs, purged.cases, purged.unchecked) == (2, 1, ())
    os.utime(tmp_path / "old/a.hl7")
    for _ in range(2):
        left = bytes_under(site.dataset, site.site.archive.root)
        assert [
            each for each in (b"ZQ7741", b"ZQ1188", b"Brightwater", b"ACC9041", b"fenestration") if each in left
        ] == []
        assert list(site.table) == ["A2"] and len(list((site.dataset / "volumes").iterdir())) == 1
        assert site.harvest().left_out == {Why.FORGOTTEN: 2}
    assert site.case(other).reports == 1 and not (site.dataset / "dataset-preprocessed").exists()


def test_a_firing_has_one_run_among_machines_and_waits_for_hours_and_disk(site):
    site.study("P1", "A1")
    closed = f"{datetime.now() + timedelta(hours=2):%H:%M}-{datetime.now() + timedelta(hours=3):%H:%M}"
    site.set(schedule=f"0 {(datetime.now().hour + 12) % 24} * * *", hours=closed)
    Schedule(site.site).attend()
    set_time(site.site, SERVED, time.time() - DAY)
    Schedule(site.site).attend()
    assert progress(site.site) is None

    site.settings["retention"] = {"min_free_gb": 1e9}
    site.set(hours=None)
    Schedule(site.site).attend()
    assert "disk" in progress(site.site).reason and site.rows(Harvested) == []

    site.settings["retention"] = {"min_free_gb": 0}
    site.configure()
    with turn(site.site):
        Schedule(site.site).attend()
        with pytest.raises(Busy), turn(site.site):
            pass
    assert site.table == {}
    Schedule(site.site).attend()
    first = progress(site.site)
    Schedule(site.site).attend()
    assert first.added == 1 and progress(site.site) == first


def test_the_commands_say_what_they_would_do_and_what_they_did(site):
    site.study("P1", "A1")
    site.study("P2", "A2", None)
    said = cli("harvest", "--dry-run", "--list", "--config", site.config).stdout
    assert "2 studies: 1 to fetch" in said and re.search(r"A2 .* It has no report\.", said)
    site.harvest()
    assert "Deleted 1 pairs, 0 cases and 1 messages" in cli("forget", "P1", "--yes", "--config", site.config).stdout
    assert site.table == {}


@pytest.mark.acceptance
def test_a_real_mri_leaves_stripped_of_its_face(site, monkeypatch):
    monkeypatch.undo()
    files = [path for path in dicom_set("siemens-volunteer").rglob("*") if path.is_file() and is_dicom(path)]
    upload(site.server, files)
    header = next(each for each in map(pydicom.dcmread, files) if each.get("Modality") == "MR")
    site.set(modality="MR", since=header.StudyDate[:4] + "-01-01", until=header.StudyDate[:4] + "-12-31")
    site.set(description=".", minimum_age=0, spacing=2)
    site.hl7(oru(GLIOMA, patient_id=header.PatientID, accession="", study_uid=header.StudyInstanceUID))
    assert site.harvest().added == 1
    dataset = read_dataset(site.dataset)
    (row,) = dataset.rows
    head = dataset.sample(row, ["t1", "t2"]).images
    assert set(row.volumes) == {"t1", "t2"} and not row.synthetic and head.scores["face_ml"] < 0.5
    assert not any(volume[~head.brain_mask].any() for volume in head.volumes.values())
    assert not any(
        str(header[key].value).encode() in bytes_under(site.dataset) for key in ("StudyInstanceUID", "StudyDate")
    )
