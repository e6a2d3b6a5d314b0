import time
from datetime import datetime, timedelta

import pytest
from dbos import DBOS

from pacs_bridge.cases.actions import retry
from pacs_bridge.harvest.ledger import COVERED, set_time
from pacs_bridge.harvest.pace import clinical_work, turn
from pacs_bridge.harvest.staging import Staging, close_stale_inboxes
from pacs_bridge.housekeeping import DAY, keep_house
from pacs_bridge.jobs.workflows import Jobs, drop_finished_workflows
from pacs_bridge.records.tables import Case, Document, Fetch, Listing, Mark, Message, Progress, Result, Run, Transfer
from pacs_models.errors import InputError
from pacs_models.phantoms.mri import mri_phantom
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import order, oru
from tests.support.models import tiny_image_model
from tests.support.outside import wait_for

ROUTE = {"concepts": True}
HARVEST = {"source": "pacs", "dataset": "dataset", "modality": "MR", "since": "2000-01-01"}


@pytest.fixture
def desk(tmp_path):
    with Desk(tmp_path / "site", ROUTE, retention={"min_free_gb": 0}) as site:
        yield site


def after(desk, days):
    keep_house(desk.site, time.time() + days * DAY)


def has_images(desk, study):
    return desk.site.archive.images(study.uid).exists()


def test_images_go_first_and_the_result_stands_until_the_whole_case_goes(desk, tmp_path):
    study = Study(tmp_path / "study")
    desk.send(study)
    desk.hl7(oru(GLIOMA), oru(GLIOMA, accession="A2", patient_id="P2"))
    after(desk, 29)
    assert has_images(desk, study)
    after(desk, 31)
    assert not has_images(desk, study) and len(desk.rows(Message)) == 2
    after(desk, 91)
    assert len(desk.rows(Message)) == 1

    desk.hl7(order())  # It wakes the case, which must still find its report.
    (result,) = desk.rows(Result)
    assert desk.case(study).state == "done" and len(desk.srs(study)) == 1
    assert any(desk.site.archive.result(study.uid, result.uid).iterdir())
    after(desk, 366)
    assert desk.rows(Case) == desk.rows(Message) == desk.rows(Document) == []
    assert not desk.site.archive.case(study.uid).exists() and not any(desk.site.archive.scratch.iterdir())


def test_a_study_that_fits_no_route_goes_sooner(desk, tmp_path):
    study = Study(tmp_path / "study", role="cta")
    desk.send(study)
    after(desk, 2)
    assert has_images(desk, study)
    after(desk, 4)
    assert not has_images(desk, study) and desk.case(study)


def test_what_a_report_a_person_or_a_delivery_still_needs_is_never_deleted(desk, tmp_path):
    waiting, held, arriving, undelivered = (Study(tmp_path / n, accession=n) for n in ("A1", "A2", "A3", "A4"))
    for study in (waiting, held, undelivered):
        desk.send(study)
    desk.send(arriving, end=None)
    desk.hl7(oru(GLIOMA, accession="A2", patient_id="OTHER"))
    desk.pacs.stop()
    desk.hl7(oru(GLIOMA, accession="A4"))
    desk.pacs.start()
    after(desk, 1000)
    assert all(has_images(desk, study) for study in (waiting, held, arriving, undelivered))
    assert len(desk.rows(Message)) == 2
    desk.hl7(oru(GLIOMA))
    retry(desk.site, desk.case(undelivered).id, "admin")
    desk.settle()
    assert len(desk.srs(waiting)) == len(desk.srs(undelivered)) == 1


def test_study_whose_report_does_not_come_shrinks_to_the_one_image_that_its_result_needs(desk, tmp_path):
    desk.send(study := Study(tmp_path / "study"))
    for days, images in ((29, 3), (31, 1), (1000, 1)):
        after(desk, days)
        assert len(desk.site.archive.image_files(study.uid)) == desk.case(study).instances == images
    desk.hl7(oru(GLIOMA))
    assert len(desk.srs(study)) == 1


def test_low_disk_takes_the_images_of_a_long_wait_and_the_late_report_asks_for_them(tmp_path):
    study = Study(tmp_path / "study", mri_phantom(0, roles=("t1",), spacing=(3, 3, 4)).volumes)
    route = {"models": [tiny_image_model(tmp_path / "model", "idh", ("t1", "flair"), optional_roles=("flair",))]}
    with Desk(tmp_path / "site", route | ROUTE | {"deadline_seconds": 0}, retention={"min_free_gb": 0}) as desk:
        desk.send(study)
        after(desk, 100)
        desk.settings["retention"] = {"min_free_gb": 1e9}
        desk.configure()
        after(desk, 29)
        assert desk.case(study).instances == len(study.files)
        after(desk, 31)
        assert not has_images(desk, study)
        desk.hl7(oru(GLIOMA))
        assert (desk.case(study).state, desk.case(study).reason[-21:]) == ("failed", "Send the study again.")
        with pytest.raises(InputError, match="Send the study again"):
            retry(desk.site, desk.case(study).id, "admin")
        desk.send(study)
        assert desk.case(study).state == "done"


def test_transfer_of_a_listener_that_never_comes_back_is_broken_off(desk, tmp_path):
    desk.send(Study(tmp_path / "study"), end=None)
    for days, carriage in ((0.1, "open"), (1, "aborted")):
        after(desk, days)
        assert [each.carriage for each in desk.rows(Transfer)] == [carriage]


def test_what_the_harvest_has_yet_to_see_is_kept_unless_the_disk_is_low(desk, tmp_path):
    desk.settings["harvest"] = HARVEST
    desk.configure()
    study = Study(tmp_path / "study", when=datetime.now() - timedelta(1))
    desk.send(study)
    desk.hl7(oru(GLIOMA), oru(GLIOMA, accession="A2"), oru(GLIOMA, accession="A3", modality="CT"))
    after(desk, 100)
    assert has_images(desk, study) and len(desk.rows(Message)) == 2
    desk.settings["retention"] = {"min_free_gb": 1e9}
    desk.configure()
    after(desk, 100)
    assert not has_images(desk, study) and len(desk.rows(Message)) == 2
    set_time(desk.site, COVERED, time.time())
    after(desk, 100)
    assert len(desk.rows(Message)) == 1


def test_a_period_of_null_keeps_for_ever(desk, tmp_path):
    desk.settings["retention"] = {"images_days": None, "messages_days": None}
    desk.configure()
    study = Study(tmp_path / "study")
    desk.send(study)
    desk.hl7(oru(GLIOMA), oru(GLIOMA, accession="A2"))
    after(desk, 10_000)
    assert has_images(desk, study) and len(desk.rows(Message)) == 2


def test_leftovers_of_a_kill_are_swept_but_not_while_they_may_be_in_use(desk, tmp_path):
    study, archive = Study(tmp_path / "study"), desk.site.archive
    desk.send(study)
    folders = [archive.result(study.uid, "orphan"), archive.cache("1.2.3"), Staging(desk.site, "1.2.4").folder]
    for folder in [*folders, *(unknown := [archive.images("1.2.5"), archive.result("1.2.6", "sent")])]:
        folder.mkdir(parents=True)
    (partial := archive.scratch / "partial").touch()
    with desk.site.records.write() as session:
        session.add(Listing(study_uid="1.2.3", series_uid="1", instances=1))
        session.add(Fetch(key="over", route="r", exam="{}", progress=Progress.DONE, finished_at=time.time()))
        session.add(Fetch(key="due", route="r", exam="{}", due_at=time.time()))
    after(desk, 0)
    assert all(path.exists() for path in (*folders, partial)) and len(desk.rows(Fetch)) == 2
    after(desk, 8)
    assert not any(path.exists() for path in (*folders, partial)) and all(path.exists() for path in unknown)
    assert [each.key for each in desk.rows(Fetch)] == ["due"] and desk.rows(Listing) == []


def test_an_inbox_that_a_killed_harvest_left_open_is_closed_and_its_files_kept(desk, tmp_path):
    study = Study(tmp_path / "study")
    staging = Staging(desk.site, study.uid)
    staging.inbox.mkdir(parents=True)
    desk.send(study.files[:1])
    with turn(desk.site):
        close_stale_inboxes(desk.site)
    assert staging.inbox.exists() and desk.case(study) is None
    close_stale_inboxes(desk.site)
    desk.send(study)
    assert desk.case(study).instances == 3 and len(list(staging.folder.iterdir())) == 1


def test_the_harvest_yields_to_clinical_work_but_not_to_a_study_that_is_yet_to_be_scanned(desk, tmp_path):
    with desk.site.records.write() as session:
        session.add(Mark(kind="heartbeat", name="worker", value=time.time()))
        session.add(Fetch(key="ordered", route="r", exam="{}", due_at=time.time() + 300, attempts=3))
    assert not clinical_work(desk.site)
    arrival = desk.send(Study(tmp_path / "study"), end=None)
    assert clinical_work(desk.site)
    arrival.close(released=True)
    desk.hl7(oru(GLIOMA), settle=False)
    desk.settle(jobs=())
    assert clinical_work(desk.site)
    desk.settle()
    assert not clinical_work(desk.site)


def test_finished_jobs_are_dropped_after_a_day_and_waiting_ones_never(desk):
    try:
        jobs = Jobs(desk.site, "dispatch", "test")
        jobs.enqueue(Fetch, "done at once", urgent=True)
        jobs.enqueue(Run, "for another lane", urgent=False)
        wait_for(lambda: DBOS.list_workflows(status="SUCCESS"))
        drop_finished_workflows()
        assert len(DBOS.list_workflows()) == 2
        drop_finished_workflows(time.time() + 2 * DAY)
        assert [each.status for each in DBOS.list_workflows()] == ["ENQUEUED"]
    finally:
        DBOS.destroy(destroy_registry=True)
