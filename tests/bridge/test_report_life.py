"""Reports and their studies, from arrival to the result in the PACS."""

from datetime import date, datetime, timedelta
from io import BytesIO
from itertools import permutations
from pathlib import Path

import pydicom
import pytest

from pacs_bridge.cases import actions, recall
from pacs_bridge.records.tables import Audit, Result
from pacs_bridge.report_versions import standing
from pacs_hl7.intake import read_messages
from pacs_models.errors import InputError
from tests.support.bridge import CORRECTED, GLIOMA, Desk, Study
from tests.support.hl7 import merge, oru
from tests.support.models import tiny_report_model

NOON = datetime.now().replace(hour=12)


def at(minutes):
    return NOON + timedelta(minutes=minutes)


@pytest.fixture
def desk(tmp_path, report_model):
    with Desk(tmp_path / "site", {"models": [report_model]}, test=False) as desk:
        yield desk


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def reported(desk, study):
    desk.send(study)
    desk.hl7(oru(GLIOMA, time=at(0)))
    assert len(desk.srs(study)) == 1


def test_images_wait_for_the_final_report(desk, study):
    desk.send(study)
    desk.hl7(oru(GLIOMA, status="P", time=at(0)))
    assert (desk.case(study).state, desk.srs(study)) == ("waiting", [])
    desk.hl7(oru("", status="U", time=at(1)))
    [sr] = desk.srs(study)
    assert "IDH" in sr
    assert (desk.case(study).state, desk.case(study).instances, desk.case(study).reports) == ("done", 3, 2)


def test_report_waits_for_its_images_across_a_restart(desk, study):
    desk.hl7(oru(GLIOMA))
    desk.configure()
    desk.send(study)
    assert len(desk.srs(study)) == 1


def test_unchanged_input_gives_nothing_new(desk, study, reported, tmp_path):
    desk.hl7(oru(GLIOMA, time=at(5)))
    desk.send(study)
    desk.send(desk.pacs.results(study.uid) + desk.pacs.results(study.uid, "OT"))
    actions.retry(desk.site, desk.case(study).id, "tester")
    desk.settle()
    assert (len(desk.srs(study)), desk.case(study).instances, desk.case(study).state) == (1, 3, "done")


def test_change_of_model_gives_nothing_new(desk, study, reported, tmp_path):
    desk.settings["routes"][0]["models"] = [tiny_report_model(tmp_path / "other", "grade", demo=False)]
    desk.configure()
    desk.send(study)
    assert len(desk.srs(study)) == 1


def test_correction_supersedes_in_a_new_series(desk, study, reported):
    desk.hl7(oru(CORRECTED, status="C", time=at(5)))
    first, second = map(pydicom.dcmread, desk.pacs.results(study.uid))
    assert first.SeriesInstanceUID != second.SeriesInstanceUID
    named = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert named.ReferencedSOPInstanceUID == first.SOPInstanceUID


def test_final_that_arrives_after_its_correction_changes_nothing(desk, study):
    desk.send(study)
    desk.hl7(oru(CORRECTED, status="C", time=at(5)))
    desk.hl7(oru(GLIOMA, time=at(0)))
    assert len(desk.srs(study)) == 1


@pytest.mark.parametrize(("status", "words"), [("X", "cancelled"), ("W", "another patient's")])
def test_withdrawn_report_gets_a_result_that_says_so(desk, study, reported, status, words):
    desk.hl7(oru("", status=status, time=at(5)))
    _, withdrawal = desk.srs(study)
    assert words in withdrawal
    assert "Probability" not in withdrawal
    desk.hl7(oru(GLIOMA, time=at(9)))
    assert "IDH" in desk.srs(study)[2]


def test_result_that_no_longer_applies_is_superseded(desk, study, reported):
    desk.hl7(oru("FINDINGS: No mass. Normal brain.\nIMPRESSION: Normal MRI of the brain.", status="C", time=at(5)))
    assert "Probability" not in desk.srs(study)[1]


def test_nothing_is_sent_where_no_task_applies(desk, study):
    desk.send(study)
    desk.hl7(oru("FINDINGS: No mass. Normal brain.\nIMPRESSION: Normal MRI of the brain."))
    assert (desk.case(study).state, desk.srs(study)) == ("skipped", [])
    assert "No task applies" in desk.case(study).reason


@pytest.mark.parametrize("same_time", [False, True])
def test_versions_give_one_text_in_any_order(same_time):
    sent = [("P", "FINDINGS: Draft."), ("F", GLIOMA), ("C", CORRECTED), ("B", "The mass measures 5 cm.")]
    versions = [
        read_messages(oru(text, status=status, time=at(0 if same_time else minute)))[0].items[0]
        for minute, (status, text) in enumerate(sent)
    ]
    [text] = {standing(order).text for order in permutations(versions)}
    assert text.startswith(CORRECTED)
    assert text.endswith("The mass measures 5 cm.")
    assert not standing(versions[3:]).text


@pytest.mark.parametrize(
    ("report", "words"),
    [
        ({"patient_id": "P2"}, "patient ID"),
        ({"patient_id": ""}, "patient ID"),
        ({"issuer": "ELSEWHERE"}, "patient ID"),
        ({"birth_date": date(1971, 2, 3)}, "birth date"),
        ({"exam_date": date.today() - timedelta(days=30)}, "exam date"),
    ],
)
def test_report_for_another_patient_is_held(desk, tmp_path, report, words):
    study = Study(tmp_path / "study", attributes={"IssuerOfPatientID": "HERE"})
    desk.send(study)
    desk.hl7(oru(GLIOMA, **report))
    assert (desk.case(study).state, desk.case(study).reports, desk.srs(study)) == ("held", 0, [])
    assert words in desk.case(study).reason


@pytest.mark.parametrize(
    ("release", "results"),
    [
        (lambda desk, case: actions.judge_report(desk.site, case.id, "tester", belongs=True), 1),
        (lambda desk, case: actions.judge_report(desk.site, case.id, "tester", belongs=False), 0),
        (lambda desk, case: desk.hl7(merge(prior="P1", surviving="P3"), merge(prior="P3", surviving="P2")), 1),
        (lambda desk, case: desk.hl7(oru("", patient_id="P2", status="W", time=at(5))), 0),
    ],
)
def test_hold_ends_by_a_person_a_merge_or_a_withdrawal(desk, study, release, results):
    desk.send(study)
    desk.hl7(oru(GLIOMA, patient_id="P2", time=at(0)))
    release(desk, desk.case(study))
    desk.settle()
    assert (desk.case(study).state, len(desk.srs(study))) == ("done" if results else "waiting", results)


def test_report_moved_to_another_patient_is_withdrawn_though_the_case_is_held(desk, study, reported):
    desk.hl7(oru("", status="W", time=at(5)), oru(GLIOMA, patient_id="P2", time=at(6)))
    assert "another patient's" in desk.srs(study)[1]
    assert desk.case(study).state == "held"


def test_one_report_covers_two_studies_of_a_patient(desk, study, tmp_path):
    other = Study(tmp_path / "other")
    desk.send(study.files + other.files)
    desk.hl7(oru(GLIOMA, study_uid=study.uid))
    assert (len(desk.srs(study)), len(desk.srs(other))) == (1, 1)


def test_training_messages_never_touch_a_real_destination(desk, study, reported):
    desk.hl7(
        oru("", status="X", time=at(5), processing="T"),
        oru(CORRECTED, patient_id="P2", processing="D"),
        merge(prior="P1", surviving="P2", processing="T"),
    )
    assert (len(desk.srs(study)), desk.case(study).state) == (1, "done")
    desk.hl7(oru(CORRECTED, patient_id="P2"))
    assert desk.case(study).state == "held"


def test_training_message_reaches_a_test_destination(tmp_path, study, report_model):
    with Desk(tmp_path / "site", {"models": [report_model]}) as desk:
        desk.send(study)
        desk.hl7(oru(GLIOMA, processing="T"))
        assert len(desk.srs(study)) == 1


def test_images_resent_under_another_patient_withdraw_their_result(desk, study, reported, tmp_path):
    resent = study.rewritten(tmp_path / "resent", PatientID="P2", PatientName="Other^Olga", AccessionNumber="A2")
    desk.send(resent[:1])
    withdrawal = pydicom.dcmread(desk.pacs.results(study.uid)[1])
    assert (withdrawal.PatientID, desk.case(study).state) == ("P1", "held")
    assert "may not be this patient's" in desk.srs(study)[1]
    with pytest.raises(InputError, match="more than one patient ID"):
        actions.retry(desk.site, desk.case(study).id, "tester")

    desk.send(resent[1:])
    actions.retry(desk.site, desk.case(study).id, "tester")
    desk.hl7(oru(CORRECTED, patient_id="P2", accession="A2"))
    assert [pydicom.dcmread(path).PatientID for path in desk.pacs.results(study.uid)] == ["P1", "P1", "P2"]


def test_series_moved_to_another_patients_study_withdraws_its_result(desk, study, reported, tmp_path):
    desk.send(study.rewritten(tmp_path / "moved", PatientID="P2", AccessionNumber="A2", StudyInstanceUID="1.2.3"))
    assert "may not be this patient's" in desk.srs(study)[1]
    assert (desk.case(study).state, desk.case("1.2.3").state) == ("held", "waiting")


def test_images_resent_after_a_merge_keep_their_result(desk, study, reported, tmp_path):
    desk.hl7(merge(prior="P1", surviving="P2"))
    desk.send(study.rewritten(tmp_path / "merged", PatientID="P2"))
    assert "IDH" in desk.srs(study)[-1]
    assert pydicom.dcmread(desk.pacs.results(study.uid)[-1]).PatientID == "P2"
    assert desk.case(study).state == "done"


def test_old_study_is_skipped_until_a_person_asks(desk, tmp_path):
    study = Study(tmp_path / "prior", when=datetime.now() - timedelta(days=400))
    desk.send(study)
    desk.hl7(oru(GLIOMA))
    assert (desk.case(study).state, desk.srs(study)) == ("skipped", [])
    actions.retry(desk.site, desk.case(study).id, "tester")
    desk.settle()
    assert len(desk.srs(study)) == 1


def test_delivery_past_the_hourly_cap_is_held(tmp_path, report_model):
    with Desk(tmp_path / "site", {"models": [report_model], "hourly_cap": 2}, test=False) as desk:
        studies = [Study(tmp_path / str(n), accession=f"A{n}") for n in (1, 2, 3)]
        for study in studies:
            desk.send(study)
            desk.hl7(oru(GLIOMA, accession=study.accession, time=at(0)))
        assert [desk.case(each).state for each in studies] == ["done", "done", "held"]
        desk.hl7(oru("", accession="A1", status="X", time=at(5)))
        assert [len(desk.srs(each)) for each in studies] == [2, 1, 0]
        actions.retry(desk.site, desk.case(studies[2]).id, "tester")
        desk.settle()
        assert len(desk.srs(studies[2])) == 1


def test_demo_model_is_refused_on_a_route_to_a_real_pacs(tmp_path):
    desk = Desk(tmp_path / "site", {"models": [tiny_report_model(tmp_path / "demo")]}, test=False)
    with pytest.raises(InputError, match="demo model"):
        _ = desk.site.cards


def test_stored_demo_result_is_not_sent_once_its_destination_is_real(tmp_path, study):
    with Desk(tmp_path / "site", {"models": [tiny_report_model(tmp_path / "demo")]}) as desk:
        desk.pacs.stop()
        desk.send(study)
        desk.hl7(oru(GLIOMA))
        desk.settings["peers"]["pacs"]["test"], desk.settings["routes"][0]["models"] = False, []
        desk.configure()
        desk.pacs.start()
        actions.retry(desk.site, desk.case(study).id, "tester")
        desk.settle()
        assert (desk.case(study).state, desk.srs(study)) == ("failed", [])


def test_route_with_no_destination_runs_in_shadow(tmp_path, study, report_model):
    with Desk(tmp_path / "site", {"models": [report_model], "destinations": []}) as desk:
        desk.send(study)
        desk.hl7(oru(GLIOMA))
        assert (desk.case(study).state, len(desk.rows(Result)), desk.srs(study)) == ("done", 1, [])


@pytest.mark.parametrize(
    ("route", "fits"),
    [
        ({"modality": "ct"}, False),
        ({"calling_ae": "OTHER"}, False),
        ({"calling_ae": ["OTHER", "PACS"], "called_ae": "PACSBRIDGE"}, True),
        ({"called_ae": "STROKE"}, False),
        ({"description": "knee"}, False),
        ({"description": "BRAIN|head"}, True),
    ],
)
def test_route_takes_only_what_it_declares(tmp_path, study, report_model, route, fits):
    with Desk(tmp_path / "site", {"models": [report_model], **route}) as desk:
        desk.send(study)
        assert (desk.case(study).reason == "No route fits it.") != fits


def test_outage_is_retried_then_fails_visibly_and_retry_sends_the_same_bytes(tmp_path, study, report_model):
    jobs = {"retry_hours": 0.5 / 3600, "longest_pause_seconds": 0.2}
    with Desk(tmp_path / "site", {"models": [report_model]}, jobs=jobs) as desk:
        desk.pacs.stop()
        desk.send(study)
        desk.hl7(oru(GLIOMA))
        desk.settle_until(lambda: desk.case(study).state == "failed")
        [result] = desk.rows(Result)
        assert result.attempts > 1
        assert "did not reach pacs" in desk.case(study).reason
        desk.pacs.start()
        actions.retry(desk.site, desk.case(study).id, "tester")
        desk.settle()
        [arrived] = desk.pacs.results(study.uid)
        stored = desk.site.archive.result(study.uid, result.uid) / result.outcome["results"][0]["files"][-1]
        assert pydicom.dcmread(arrived) == pydicom.dcmread(stored)


def test_result_superseded_during_an_outage_is_never_sent(desk, study):
    desk.pacs.stop()
    desk.send(study)
    desk.hl7(oru(GLIOMA, time=at(0)))
    desk.hl7(oru(CORRECTED, status="C", time=at(5)))
    desk.pacs.start()
    desk.settle_until(lambda: desk.case(study).state == "done")
    assert len(desk.srs(study)) == 1


def test_paused_route_works_through_its_cases_on_resuming(desk, study):
    recall.set_paused(desk.site, "brain-mri", "tester", paused=True)
    desk.send(study)
    desk.hl7(oru(GLIOMA))
    assert desk.srs(study) == []
    recall.set_paused(desk.site, "brain-mri", "tester", paused=False)
    desk.settle()
    assert len(desk.srs(study)) == 1


def test_bad_models_results_are_withdrawn_once_and_audited(desk, study, reported):
    version = desk.site.cards["brain-mri"][0].version
    assert recall.withdraw_model(desk.site, version, "tester") == 1
    desk.settle()
    desk.send(study)
    _, withdrawal = desk.srs(study)
    assert "has withdrawn" in withdrawal
    assert recall.withdraw_model(desk.site, version, "tester") == 0
    assert [each.actor for each in desk.rows(Audit)] == ["service", "tester", "service"]


def test_side_that_an_addendum_corrects_is_not_quoted(desk, study):
    text = "FINDINGS: There is a 4 cm enhancing intra-axial mass with necrosis in the left frontal lobe."
    desk.send(study)
    desk.hl7(oru(text, time=at(0)))
    desk.hl7(oru("Correction: the mass is in the right frontal lobe.", status="B", time=at(5)))
    first, second = desk.srs(study)
    assert "left frontal" in first
    assert "Probability" in second
    assert "left frontal" not in second


def test_full_disk_while_a_result_is_written_is_waited_out(desk, study, monkeypatch):
    save_as = pydicom.Dataset.save_as

    def save_to_a_full_disk(dataset, _, **options):
        with Path("/dev/full").open("wb", buffering=0) as full:
            save_as(dataset, NearlyFull(full), **options)

    class NearlyFull(BytesIO):
        def __init__(self, full):
            super().__init__()
            self.full = full

        def write(self, content):
            return self.full.write(content) if self.tell() > 1000 else super().write(content)

    monkeypatch.setattr("pacs_bridge.jobs.analysis.PASSING_FAULT_PAUSE_SECONDS", 2)
    desk.send(study)
    with monkeypatch.context() as patch:
        patch.setattr(pydicom.Dataset, "save_as", save_to_a_full_disk)
        desk.hl7(oru(GLIOMA))
    assert (desk.case(study).state, desk.srs(study)) == ("analysing", [])
    desk.settle_until(lambda: desk.case(study).state == "done")
