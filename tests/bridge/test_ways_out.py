"""What must not be sent after all, and cases that must not be left with no way forward."""

from datetime import date, timedelta
from threading import Event

import pydicom
import pytest
from dbos import DBOS

from pacs_bridge.cases import actions, recall
from pacs_bridge.cases import review as reviewing
from pacs_bridge.jobs import delivery, workflows
from pacs_bridge.jobs.analysis import analyse
from pacs_bridge.jobs.delivery import deliver
from pacs_bridge.jobs.dispatcher import Dispatcher
from pacs_bridge.jobs.workflows import Jobs
from pacs_bridge.records.tables import Case, Fetch, Result, Run
from pacs_models.errors import InputError
from tests.bridge.test_report_life import at
from tests.support.bridge import CORRECTED, GLIOMA, Desk, Study
from tests.support.hl7 import merge, order, oru
from tests.support.outside import wait_for

ANALYSES, DELIVERIES = [(Run, analyse)], [(Result, deliver)]


@pytest.fixture
def desk(tmp_path, report_model):
    with Desk(tmp_path / "site", {"models": [report_model]}, test=False, jobs={"retry_hours": 0}) as desk:
        yield desk


@pytest.fixture
def study(desk, tmp_path):
    """Its result is made, and yet to be sent."""
    desk.send(study := Study(tmp_path / "study"))
    desk.hl7(oru(GLIOMA, time=at(0)), settle=False)
    desk.settle(ANALYSES)
    return study


@pytest.fixture
def delivered(desk, study):
    desk.settle()
    assert len(desk.srs(study)) == 1


@pytest.fixture
def jobs(desk):
    def start():
        return Jobs(desk.site, "dispatch", "test")

    yield start
    DBOS.destroy(destroy_registry=True)


def act(desk, action, study):
    action(desk.site, desk.case(study).id, "ana")
    desk.settle()


def change_route(desk, **changes):
    desk.settings["routes"][0] |= changes
    desk.configure()


def test_result_whose_report_is_withdrawn_before_it_goes_is_never_sent(desk, study):
    desk.hl7(oru("", status="W", time=at(5)), settle=False)
    desk.settle(DELIVERIES)  # The worker that would write the withdrawal is busy.
    desk.settle()
    assert (desk.srs(study), desk.case(study).state) == ([], "done")


def test_withdrawal_does_not_overtake_a_result_that_is_being_sent(desk, study, monkeypatch):
    send, arrived = delivery._send, []

    def send_slowly(site, study_uid, result):
        if result.version == 1:
            desk.hl7(oru("", status="W", time=at(5)))
        send(site, study_uid, result)
        arrived.append(result.version)

    monkeypatch.setattr(delivery, "_send", send_slowly)
    desk.settle_until(lambda: len(arrived) == 2)
    assert arrived == [1, 2]


def test_withdrawal_that_does_not_fit_the_study_is_put_to_a_person(desk, study, delivered):
    desk.hl7(oru("", status="X", time=at(5), exam_date=date.today() - timedelta(9)))
    assert desk.case(study).state == "held"
    assert "withdraws" in desk.case(study).reason
    actions.judge_report(desk.site, desk.case(study).id, "ana", belongs=True)
    desk.settle()
    assert "cancelled" in desk.srs(study)[1]


def test_addendum_does_not_sign_a_draft(desk, tmp_path):
    desk.send(study := Study(tmp_path / "study"))
    desk.hl7(oru(GLIOMA, status="P", time=at(0)), oru("The mass measures 5 cm.", status="B", time=at(9)))
    assert desk.srs(study) == []
    desk.hl7(oru(CORRECTED, time=at(5)))
    assert len(desk.srs(study)) == 1


def test_retry_sends_what_a_dismissal_had_stopped(desk, study):
    act(desk, actions.dismiss, study)
    assert (desk.case(study).state, desk.srs(study)) == ("dismissed", [])
    act(desk, actions.retry, study)
    assert len(desk.srs(study)) == 1


def test_dismissing_a_correction_withdraws_what_it_would_have_corrected(desk, study, delivered):
    desk.hl7(oru(CORRECTED, status="C", time=at(5)), settle=False)
    desk.settle(ANALYSES)
    act(desk, actions.dismiss, study)
    assert "is withdrawn" in desk.srs(study)[1]
    assert desk.case(study).state == "dismissed"


@pytest.mark.parametrize("dismissed", [False, True])
def test_wrong_patients_withdrawal_that_was_given_up_can_be_sent_again(desk, study, delivered, tmp_path, dismissed):
    desk.pacs.stop()
    desk.send(study.rewritten(tmp_path / "moved", PatientID="P2", AccessionNumber="A2", StudyInstanceUID="1.2.3"))
    if dismissed:
        act(desk, actions.dismiss, study)
    assert "Withdrawal (version 2) did not reach" in desk.case(study).reason
    desk.pacs.start()
    act(desk, actions.retry, study)
    assert "may not be this patient's" in desk.srs(study)[1]
    assert desk.case(study).state == ("dismissed" if dismissed else "held")


def test_case_passes_to_another_patient_only_once_the_first_has_the_withdrawal(desk, study, delivered, tmp_path):
    desk.send(study.rewritten(tmp_path / "resent", PatientID="P2", AccessionNumber="A2"), settle=False)
    desk.hl7(oru(CORRECTED, patient_id="P2", accession="A2"), settle=False)
    desk.settle(ANALYSES)
    with pytest.raises(InputError, match="yet to be withdrawn"):
        actions.retry(desk.site, desk.case(study).id, "ana")
    desk.settle()
    act(desk, actions.retry, study)
    assert [pydicom.dcmread(path).PatientID for path in desk.pacs.results(study.uid)] == ["P1", "P1", "P2"]


@pytest.mark.parametrize("change", [{"destinations": []}, {"name": "renamed", "models": []}])
def test_results_are_withdrawn_from_where_the_route_no_longer_sends(desk, study, delivered, change):
    [card] = desk.site.cards["brain-mri"]
    change_route(desk, **change)
    assert recall.withdraw_model(desk.site, card.name, "ana") == 0  # Unrelated models share a name.
    assert recall.withdraw_model(desk.site, card.version, "ana") == 1
    desk.settle()
    assert "has withdrawn" in desk.srs(study)[1]


def test_route_that_was_put_in_shadow_sends_nothing_more(desk, study):
    change_route(desk, destinations=[])
    desk.settle()
    assert (desk.case(study).state, desk.srs(study)) == ("failed", [])
    act(desk, actions.dismiss, study)
    assert desk.case(study).state == "dismissed"


def test_taking_a_routes_model_away_withdraws_nothing(desk, study, delivered):
    change_route(desk, models=[])
    desk.hl7(order())
    assert len(desk.srs(study)) == 1


def test_withdrawing_a_stroke_model_delays_no_stroke_and_needs_no_worker_of_its_own(desk, study, delivered, jobs):
    [card] = desk.site.cards["brain-mri"]
    change_route(desk, priority="stat")
    recall.withdraw_model(desk.site, card.version, "ana")
    dispatcher = Dispatcher(desk.site, jobs())
    wait_for(lambda: dispatcher.dispatch() or len(desk.srs(study)) == 2, 20)
    assert not desk.rows(Run, Run.withdrawal)[0].urgent


def test_route_that_is_resumed_during_a_review_does_not_stay_paused(desk, tmp_path, monkeypatch):
    recall.set_paused(desk.site, "brain-mri", "ana", paused=True)
    desk.hl7(oru(GLIOMA))
    summary = reviewing._summary

    def resume_meanwhile(*arguments):
        monkeypatch.undo()
        recall.set_paused(desk.site, "brain-mri", "ana", paused=False)
        return summary(*arguments)

    monkeypatch.setattr(reviewing, "_summary", resume_meanwhile)
    desk.send(study := Study(tmp_path / "study"))
    assert len(desk.srs(study)) == 1


def test_review_that_fails_does_not_lose_what_came_meanwhile(desk, tmp_path, monkeypatch, jobs):
    desk.send(study := Study(tmp_path / "study"), settle=False)

    def fail_as_the_report_comes(*_):
        monkeypatch.undo()
        desk.hl7(oru(GLIOMA), settle=False)
        raise FileNotFoundError

    monkeypatch.setattr(reviewing, "_summary", fail_as_the_report_comes)
    Dispatcher(desk.site, jobs()).dispatch()
    assert desk.case(study).state == "analysing"


def test_number_of_a_deleted_case_is_never_another_patients(desk, tmp_path):
    with desk.site.records.write() as session:
        session.add(gone := Case(study_uid="1.1"))
        session.flush()
        session.delete(gone)
    desk.send(study := Study(tmp_path / "study"))
    with pytest.raises(InputError, match="no longer on record"):
        actions.dismiss(desk.site, gone.id, "ana")
    assert not desk.case(study).dismissed


def test_job_whose_end_was_not_recorded_is_freed_but_a_running_one_is_not(desk, jobs, monkeypatch):
    started, release = [], Event()
    line = workflows.Line("dispatch", 2, lambda _, uid: started.append(uid) or release.wait(30))
    monkeypatch.setitem(workflows.LINES, "fetch-stat", line)
    queues = jobs()
    for uid in ("running", "stranded"):
        queues.enqueue(Fetch, uid, urgent=True)
    wait_for(lambda: len(started) == 2)

    def pending():
        return {each.deduplication_id: each.workflow_id for each in DBOS.list_workflows(status="PENDING")}

    try:
        queues._running.remove(pending()["stranded"])  # as when its job has returned, and DBOS could not write
        queues.cancel_stranded()
        assert len(pending()) == 2
        queues.cancel_stranded()
        assert list(pending()) == ["running"]
        for uid in ("running", "stranded"):
            queues.enqueue(Fetch, uid, urgent=True)
    finally:
        release.set()
    wait_for(lambda: not DBOS.list_workflows(status=["PENDING", "ENQUEUED"]))
    assert sorted(started) == ["running", "stranded", "stranded"]


def test_withdrawal_names_the_result_that_arrived_and_not_one_that_never_did(desk, study, delivered):
    desk.pacs.stop()
    desk.hl7(oru(CORRECTED, status="C", time=at(5)))
    desk.pacs.start()
    desk.hl7(oru("", status="W", time=at(9)))
    assert 'earlier result "AI v1 ' in desk.srs(study)[1]
    assert "No other earlier version holds" in desk.srs(study)[1]


def test_study_resent_under_a_merged_id_takes_its_new_accession_number(desk, tmp_path):
    desk.send(study := Study(tmp_path / "study"))
    desk.hl7(merge(prior="P1", surviving="P2"))
    desk.send(study.rewritten(tmp_path / "again", PatientID="P2", AccessionNumber="A2"))
    desk.hl7(oru(GLIOMA, patient_id="P2", accession="A2"))
    assert len(desk.srs(study)) == 1


def test_dismissal_withdraws_a_result_whose_first_withdrawal_never_arrived(desk, study, delivered):
    desk.pacs.stop()
    desk.hl7(oru("", status="W", time=at(5)))
    desk.hl7(oru(CORRECTED, time=at(9)), settle=False)
    desk.settle(ANALYSES)
    desk.pacs.start()
    act(desk, actions.dismiss, study)
    assert "is withdrawn" in desk.srs(study)[-1]


def test_result_that_never_went_is_not_withdrawn_after_an_earlier_withdrawal(desk, study, delivered):
    desk.hl7(oru("", status="W", time=at(5)))
    desk.hl7(oru(CORRECTED, time=at(7)), settle=False)
    desk.settle(ANALYSES)
    desk.hl7(oru("", status="X", time=at(9)))
    assert len(desk.srs(study)) == 2


def test_withdrawal_that_once_failed_does_not_stop_that_of_a_later_result(desk, study, delivered, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pacs_apps.run.run", lambda *_: 1 / 0)
        desk.hl7(oru("", status="X", time=at(5)))
    assert "could not be withdrawn" in desk.case(study).reason
    desk.hl7(oru(CORRECTED, time=at(7)))
    desk.hl7(oru("", status="W", time=at(9)))
    assert "another patient's" in desk.srs(study)[-1]
