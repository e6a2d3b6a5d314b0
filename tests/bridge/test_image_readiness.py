"""When a route that reads images starts, and what it says of images that never became whole."""

import time

import pytest

from pacs_bridge.intake.images import abort_open_transfers
from pacs_bridge.jobs.analysis import analyse
from pacs_bridge.records.tables import Result, Run
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import oru
from tests.support.models import tiny_image_model


@pytest.fixture(scope="module")
def cta(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("cta"), cta_phantom(0, spacing=(1.5, 1.5, 2)).volumes)


@pytest.fixture(scope="module")
def mri(tmp_path_factory):
    return Study(tmp_path_factory.mktemp("mri"), mri_phantom(0, roles=("t1", "flair"), spacing=(2, 2, 4)).volumes)


@pytest.fixture(scope="module")
def stroke(tmp_path_factory):
    model = tiny_image_model(tmp_path_factory.mktemp("lvo"), "lvo")
    return {"name": "stroke-cta", "modality": "CT", "priority": "stat", "models": [model]}


@pytest.fixture(scope="module")
def tumour(tmp_path_factory):
    return {
        "models": [tiny_image_model(tmp_path_factory.mktemp("idh"), "idh", ("t1", "flair"), optional_roles=("flair",))]
    }


def would_start(desk):
    desk.settle(jobs=())
    return bool(desk.rows(Run))


def pass_the_deadline(desk, study):
    desk.settings["routes"][0]["deadline_seconds"] = 0
    desk.configure()
    desk.hl7(oru("", status="P", patient_id=study.patient_id, accession=study.accession))


def test_cta_gets_its_result_with_no_report_and_the_report_adds_nothing(tmp_path, stroke, cta):
    with Desk(tmp_path, stroke) as desk:
        desk.send(cta)
        desk.hl7(oru("FINDINGS: The intracranial arteries are patent.", modality="CT"))
        [sr] = desk.srs(cta)
        assert "Probability" in sr


def test_series_on_an_open_association_is_not_ready(tmp_path, stroke, cta):
    with Desk(tmp_path, stroke) as desk:
        arrival = desk.send(cta, end=None, settle=False)
        assert not would_start(desk)
        assert desk.case(cta).state == "receiving"
        arrival.close(released=True)
        assert would_start(desk)


def test_series_is_ready_only_once_quiet(tmp_path, stroke, cta):
    with Desk(tmp_path, stroke | {"priority": "routine"}, dicom={"quiet_seconds": 600}) as desk:
        desk.send(cta, settle=False)
        assert not would_start(desk)
        assert desk.case(cta).due_at > time.time() + 400


@pytest.mark.parametrize("more_comes", [False, True])
def test_stroke_is_analysed_during_the_quiet_time_and_kept_only_if_it_stays_quiet(
    tmp_path, stroke, cta, monkeypatch, more_comes
):
    with Desk(tmp_path, stroke, dicom={"quiet_seconds": 600}) as desk:
        desk.send(cta, settle=False)
        assert would_start(desk), desk.case(cta).reason
        waits, real_time = [], time.time

        def instead_of_sleeping(_):
            waits.append(desk.rows(Result))
            if more_comes:
                desk.send(cta.rewritten(tmp_path / "again", ImageComments="Sent again")[:1], settle=False)
            monkeypatch.setattr(time, "time", lambda: real_time() + 601)

        monkeypatch.setattr("pacs_bridge.jobs.analysis.sleep", instead_of_sleeping)
        analyse(desk.site, desk.rows(Run)[0].uid)
        assert (waits, len(desk.rows(Result))) == ([[]], 0 if more_comes else 1)


@pytest.mark.parametrize("end", ["abort", "restart"])
def test_abort_or_restart_is_never_the_end_of_a_series(tmp_path, stroke, cta, end):
    with Desk(tmp_path, stroke) as desk:
        desk.send(cta.files[:-2], end=end if end == "abort" else None, settle=False)
        abort_open_transfers(desk.site, "desk", before=time.time())
        assert not would_start(desk)
        assert "broken off" in desk.case(cta).reason
        desk.send(cta.files[-2:], settle=False)
        assert would_start(desk)


def test_series_sent_before_a_cut_are_whole_once_the_sender_resumes(tmp_path, tumour, mri):
    with Desk(tmp_path, tumour) as desk:
        desk.send(mri.series("t1") + mri.series("flair")[:5], end="abort", settle=False)
        assert not would_start(desk)
        desk.send(mri.series("flair")[5:], settle=False)
        assert would_start(desk)


@pytest.mark.parametrize(
    ("part", "end", "words"),
    [
        (lambda files: files[:-2], "abort", "broken off"),
        (lambda files: files[:30] + files[45:], "release", "missing"),
        (lambda files: files[:25], "release", "mm"),
    ],
)
def test_series_that_never_becomes_whole_is_not_analysed_until_it_does(tmp_path, stroke, cta, part, end, words):
    with Desk(tmp_path, stroke) as desk:
        desk.send(part(cta.files), end=end)
        assert (desk.case(cta).state, desk.srs(cta)) == ("waiting", [])
        pass_the_deadline(desk, cta)
        [sr] = desk.srs(cta)
        assert "not analysed" in sr.lower()
        assert words in sr
        desk.send(cta, settle=False)
        desk.settle(jobs=())
        assert len(desk.rows(Run)) == 2


def test_mri_whose_series_come_far_apart_gets_one_result(tmp_path, tumour, mri, monkeypatch):
    with Desk(tmp_path, tumour) as desk:
        desk.hl7(oru(GLIOMA))
        desk.send(mri.series("t1"))
        five_minutes_on = time.time() + 300
        with monkeypatch.context() as later:
            later.setattr(time, "time", lambda: five_minutes_on)
            desk.hl7(oru("", status="P"))
        assert "no flair series" in desk.case(mri).reason
        desk.send(mri.series("flair"))
        [sr] = desk.srs(mri)
        assert "Probability" in sr


def test_route_goes_on_at_its_deadline_with_what_its_model_accepts(tmp_path, tumour, mri):
    with Desk(tmp_path, tumour) as desk:
        desk.hl7(oru(GLIOMA))
        desk.send(mri.series("t1") + mri.series("flair")[:8])
        assert "not whole" in desk.case(mri).reason
        pass_the_deadline(desk, mri)
        [sr] = desk.srs(mri)
        assert "Probability" in sr


def test_result_of_input_that_changed_during_the_analysis_is_dropped(tmp_path, report_model, monkeypatch):
    from pacs_apps import run as application

    study, real_run = Study(tmp_path / "study"), application.run
    with Desk(tmp_path / "site", {"models": [report_model]}) as desk:

        def run_while_another_patients_images_come(*arguments):
            outcome = real_run(*arguments)
            desk.send(study.rewritten(tmp_path / "resent", PatientID="P2"), settle=False)
            return outcome

        monkeypatch.setattr(application, "run", run_while_another_patients_images_come)
        desk.send(study)
        desk.hl7(oru(GLIOMA))
        assert (desk.case(study).state, desk.srs(study)) == ("held", [])
