"""Whatever happens at a hospital, in whatever order, the PACS ends up with the truth or a person is asked.

Each report gives its mass a size of its own, so an SR shows which reports it rests on.
"""

import re
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread, current_thread, main_thread

import pydicom
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from sqlalchemy import update

from pacs_bridge.cases import actions, recall
from pacs_bridge.cases.review import review
from pacs_bridge.housekeeping import DAY, keep_house
from pacs_bridge.jobs import analysis
from pacs_bridge.jobs.delivery import deliver
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.records.tables import Case, Result, Run, Table
from pacs_models.errors import InputError
from tests.bridge.test_report_life import at
from tests.support.bridge import GLIOMA, Desk, Study
from tests.support.hl7 import merge, oru
from tests.support.validators import sr_text

JOBS = {"analyse": (Run, analysis.analyse), "deliver": (Result, deliver)}
MOVED = "1.2.3"
COPIES = {
    "as scanned": {},
    "new accession": {"AccessionNumber": "A2"},
    "other patient": {"PatientID": "P2"},
    "other patient and accession": {"PatientID": "P2", "AccessionNumber": "A2"},
    "moved": {"PatientID": "P2", "AccessionNumber": "A2", "StudyInstanceUID": MOVED},
}
THEN = st.sampled_from(["settle", "analyse", "nothing", "review", "begin analyse", "begin deliver", "settle"])


@dataclass(frozen=True)
class Sent:
    """A version of a report."""

    patient: str
    accession: str
    status: str
    minute: int
    size: int
    raw: bytes


class Sr:
    def __init__(self, path):
        self.bytes, sr = path.read_bytes(), pydicom.dcmread(path)
        self.uid, self.series, self.study = sr.SOPInstanceUID, sr.SeriesInstanceUID, sr.StudyInstanceUID
        self.patient, self.accession = sr.PatientID, sr.AccessionNumber
        self.version = int(re.match(r"AI v(\d+)", sr.SeriesDescription)[1])
        self.sizes = {int(each) for each in re.findall(r"Diameter: (\d+) mm", sr_text(sr))}
        assert self.sizes or "withdrawn" in sr.SeriesDescription
        earlier = sr.get("PredecessorDocumentsSequence", ())
        self.replaces = {series.SeriesInstanceUID for each in earlier for series in each.ReferencedSeriesSequence}

    def __repr__(self):
        return f"v{self.version} of {self.sizes or 'nothing'} under {self.patient}"


class Job(Thread):
    """Stops halfway, where it would take its time, until it is told to go on, to fail or to die."""

    def __init__(self, job, *arguments):
        super().__init__(daemon=True)
        self.work, self.stopped, self.told, self.fault = lambda: job(*arguments), SimpleQueue(), SimpleQueue(), None
        self.start()
        self.stopped.get()

    def run(self):
        try:
            self.work()
        except SystemExit:
            pass
        except Exception as error:  # noqa: BLE001  `end` raises it.
            self.fault = error
        self.stopped.put(None)

    @staticmethod
    def halfway():
        if (job := current_thread()) is not main_thread():
            job.stopped.put(None)
            if fault := {"die": SystemExit, "fail": RuntimeError}.get(job.told.get()):
                raise fault

    def end(self, how):
        self.told.put(how)
        self.join()
        if self.fault:
            raise self.fault


class Hospital(RuleBasedStateMachine):
    def __init__(self, empty_desk, study, copies):
        super().__init__()
        self.empty_desk, self.uid, self.copies = empty_desk, study.uid, copies
        self.desk, self.pacs, self.srs, self.bad, self.faults = None, "up", [], [], []
        self.reports, self.images, self.linked, self.arriving, self.begun = [], {}, set(), [], {}
        self.merged = self.paused = self.recalled = False
        self.unsure = False  # The service has had to guess which version the PACS shows.
        self.sizes = iter(range(11, 200))

    @initialize(hours=st.sampled_from([0, 36]), cap=st.sampled_from([99, 99, 1]), early=st.integers(0, 5), then=THEN)
    def open(self, hours, cap, early, then):
        self.desk = self.empty_desk(hours, cap)
        self.site = self.desk.site
        self.site.pacs = lambda _: self
        self.send_images("as scanned", slice(2), "release", "nothing")
        if early < 5:
            self.send_report("P1", "A1", "F", False, then)

    # What the documents promise

    def is_one(self, a, b):
        return a == b or self.merged

    def standing(self, case):
        """The sizes in the signed report that holds for a case."""
        signed, sizes = False, set()
        for each in sorted(self.reports, key=lambda each: each.minute):
            own = self.is_one(each.patient, case.patient_id) or (case.id, each.patient) in self.linked
            if not own or each.accession != case.accession:
                continue
            if each.status in "XW":
                signed, sizes = False, set()
            elif each.status in "FC":
                signed, sizes = True, {each.size}
            elif each.status == "B" and signed:
                sizes.add(each.size)
        return sizes

    def shown(self, study):
        return [each for each in self.srs if each.study == study]

    def check_is_true(self, sr):
        case = self.desk.case(sr.study)
        assert self.is_one(sr.patient, case.patient_id), f"{sr} is another patient's"
        assert all(self.is_one(sr.patient, each) for each in self.images[sr.study].values()), f"{sr}: not the images'"
        assert sr.sizes == self.standing(case), f"{sr}, but the report has {self.standing(case)}"

    def store(self, files):
        """The PACS. A job would take a failed assertion for an outage, so it is kept for later."""
        try:
            self.receive(Sr(files[-1]))
        except AssertionError as fault:
            self.faults.append(fault)

    def receive(self, sr):
        if sr.sizes:
            self.check_is_true(sr)
            assert not self.paused, f"{sr} was sent by a paused route"
            assert not self.desk.case(sr.study).dismissed, f"{sr} was sent for a dismissed case"
        self.unsure |= self.pacs == "mute" or current_thread() is not main_thread()
        Job.halfway()
        if self.pacs == "down":
            raise PeerUnavailable("The PACS is down.")
        if twin := next((each for each in self.srs if sr.uid == each.uid or sr.series == each.series), None):
            assert twin.bytes == sr.bytes, "a UID was used again"
        else:
            assert all(each.version < sr.version for each in self.shown(sr.study)), f"{sr} came after {self.srs}"
            self.srs.append(sr)
        if self.pacs == "mute":
            raise PeerUnavailable("The PACS stored it, but did not say so.")

    def check_at_rest(self, case):
        shown = self.shown(case.study_uid)
        for number, sr in enumerate(shown):
            later = [each for each in shown[number + 1 :] if self.is_one(each.patient, sr.patient)]
            if sr.sizes and not later:
                self.check_is_true(sr)
                assert sr not in self.bad, f"{sr} outlived the withdrawal of its model"
            elif sr.sizes and not self.unsure:
                assert any(sr.series in each.replaces for each in later), f"nothing names {sr} as replaced: {shown}"
        assert case.reason
        assert case.state in ("held", "failed", "waiting", "done", "skipped", "dismissed"), case.reason
        if case.state in ("waiting", "done", "skipped") and self.standing(case) and not self.recalled:
            assert shown, f"nothing was sent: {case.reason}"
            assert shown[-1].sizes, f"the report has no result: {case.reason}"

    # The service's work

    def work(self, what):
        if what == "settle":
            self.desk.settle([job for name, job in JOBS.items() if name not in self.begun])
        elif what != "nothing":
            for case in self.desk.rows(Case, Case.due_at <= time.time()):
                review(self.site, case.id)
        if what == "begin deliver":
            self.take("analyse", halfway=False)
        if (job := what.removeprefix("begin ")) in JOBS:
            self.take(job, halfway=job != what)
        if self.faults:
            raise self.faults.pop()

    @rule(job=st.sampled_from(list(JOBS)), halfway=st.booleans())
    def take(self, job, halfway):
        """Also what another worker has begun, as when that one is thought dead."""
        table, perform = JOBS[job]
        for row in self.desk.rows(table, table.due_at.is_not(None)):
            if halfway and job not in self.begun:
                self.begun[job] = Job(perform, self.site, row.uid)
            else:
                perform(self.site, row.uid)

    @precondition(lambda self: self.begun)
    @rule(how=st.sampled_from(["go on", "fail", "die"]), then=THEN)
    def end_job(self, how, then):
        job, begun = self.begun.popitem()
        begun.end(how)
        if job == "deliver":
            with self.site.records.write() as session:  # Time passes.
                session.execute(update(Result).values(sending_since=Result.sending_since - DAY))
        self.work(then)

    # What happens

    @rule(
        copy=st.sampled_from(list(reversed(COPIES))),
        part=st.sampled_from([slice(2), slice(2), slice(1), slice(1, 2)]),
        end=st.sampled_from(["release", "release", "abort", None]),
        then=THEN,
    )
    def send_images(self, copy, part, end, then):
        files, changes = self.copies[copy][part], COPIES[copy]
        arrival = self.desk.send(files, end=end, settle=False)
        self.arriving += [arrival] * (end is None)
        held = self.images.setdefault(changes.get("StudyInstanceUID", self.uid), {})
        held |= {path.name: changes.get("PatientID", "P1") for path in files}
        self.work(then)

    @rule(
        patient=st.sampled_from(["P1", "P1", "P2"]),
        accession=st.sampled_from(["A1", "A1", "A1", "A2"]),
        status=st.sampled_from("CFXWBP"),
        late=st.sampled_from([False, False, True]),
        then=THEN,
    )
    def send_report(self, patient, accession, status, late, then):
        size = next(self.sizes)
        minute = -size if late else size
        text = {"X": "", "W": "", "B": f"There is also a {size} mm mass in the left parietal lobe."}.get(
            status, GLIOMA.replace("4.1 cm", f"{size} mm")
        )
        raw = oru(text, patient_id=patient, accession=accession, status=status, time=at(minute))
        self.reports.append(Sent(patient, accession, status, minute, size, raw))
        self.desk.hl7(raw, settle=False)
        self.work(then)

    @rule(status=st.sampled_from("CCXW"), then=THEN)
    def change_report(self, status, then):
        """The commonest event of all."""
        for case in self.desk.rows(Case)[-1:]:
            self.send_report(case.patient_id, case.accession, status, False, then)

    @precondition(lambda self: len(self.reports) > 2 and not self.merged)
    @rule(then=THEN)
    def merge_patients(self, then):
        self.merged = True
        self.desk.hl7(merge(prior="P1", surviving="P2"), settle=False)
        self.work(then)

    @rule(state=st.sampled_from(["down", "up", "mute"]))
    def pacs_goes(self, state):
        self.pacs = state

    @rule(action=st.sampled_from(["retry", "dismiss", "link", "unlink"]), last=st.booleans(), then=THEN)
    def person_acts(self, action, last, then):
        if cases := self.desk.rows(Case):
            with suppress(InputError):
                self.act(action, cases[-last])
        self.work(then)

    def act(self, action, case):
        if action in ("link", "unlink"):
            actions.judge_report(self.site, case.id, "ana", belongs=action == "link")
            if action == "link":
                self.linked.add((case.id, "P2" if case.patient_id == "P1" else "P1"))
        else:
            getattr(actions, action)(self.site, case.id, "ana")
            if self.desk.case(case.study_uid).patient_id != case.patient_id:
                self.linked = {each for each in self.linked if each[0] != case.id}

    @rule(paused=st.booleans(), then=THEN)
    def pause(self, paused, then):
        self.paused = paused
        recall.set_paused(self.site, "brain-mri", "ana", paused=paused)
        self.work(then)

    @rule(then=THEN)
    def withdraw_model(self, then):
        self.bad = list(self.srs)
        self.recalled |= bool(recall.withdraw_model(self.site, self.site.cards["brain-mri"][0].version, "ana"))
        self.work(then)

    @precondition(lambda self: not self.begun and not self.arriving)
    @rule(days=st.sampled_from([40, 40, 100, 400]), then=THEN)
    def keep_house(self, days, then):
        keep_house(self.site, time.time() + days * DAY)
        cases = self.desk.rows(Case)
        if days > 90:
            self.reports = [each for each in self.reports if each.accession in {case.accession for case in cases}]
        self.srs = [each for each in self.srs if each.study in {case.study_uid for case in cases}]
        for uid, held in self.images.items():
            if len(self.site.archive.image_files(uid)) < len(held):
                held.clear()
        self.work(then)

    # In the end

    @rule()
    def come_to_rest(self):
        while self.begun:
            self.end_job("go on", "nothing")
        while self.arriving:
            self.arriving.pop().close(released=True)
        self.pacs = "up"
        self.pause(False, "nothing")
        for _ in range(3):
            self.take("deliver", halfway=False)
            self.work("settle")
        assert not any(self.desk.rows(table, table.due_at.is_not(None)) for table in (Case, Run))
        for case in self.desk.rows(Case):
            if "could not be withdrawn" not in case.reason:  # There a result waits for the person's retry.
                assert not self.desk.rows(Result, Result.case_id == case.id, Result.due_at.is_not(None))
            if not re.search("did not reach|could not be withdrawn", case.reason):
                self.check_at_rest(case)

    def follow_the_manual(self, case):
        """The table of held and failed cases in docs/operating.md."""
        if re.search("Withdrawal .* did not reach|could not be withdrawn", case.reason):
            self.act("retry", case)
        elif "more than one patient ID" in case.reason:
            self.send_images("other patient", slice(2), "release", "settle")
            self.act("retry", case)
        elif "another patient's study" in case.reason:
            self.act("dismiss", case)
        elif "A report names this study" in case.reason:
            self.act("unlink", case)
        elif "after the images were deleted" in case.reason:
            particulars = {"PatientID": case.patient_id, "AccessionNumber": case.accession}
            scanned = {"PatientID": "P1", "AccessionNumber": "A1"}
            copy = next(name for name, changes in COPIES.items() if scanned | changes == particulars)
            self.send_images("moved" if case.study_uid == MOVED else copy, slice(2), "release", "nothing")
        else:
            assert re.search("hourly cap|did not reach|analysis failed|worker died", case.reason), case.reason
            self.act("retry", case)

    def end(self):
        self.come_to_rest()
        for _ in range(8):
            for case in self.desk.rows(Case, Case.state.in_(["held", "failed"]))[:1]:
                self.follow_the_manual(case)
                self.come_to_rest()
        assert not [case.reason for case in self.desk.rows(Case, Case.state.in_(["held", "failed"]))]
        before = list(self.srs)
        self.desk.hl7(*(each.raw.replace(b"|RIS|", b"|RIS2|") for each in reversed(self.reports)))
        for case in self.desk.rows(Case, Case.state == "done", Case.instances > 0) * (not self.recalled):
            self.act("retry", case)
        self.come_to_rest()
        assert self.srs == before, "unchanged input gave something new"

    def teardown(self):
        try:
            if self.desk and not sys.exception():
                self.end()
        finally:
            for job in self.begun.values():
                job.end("die")


@pytest.fixture
def hospital(tmp_path, report_model, monkeypatch):
    run = analysis._run_application
    monkeypatch.setattr(analysis, "_run_application", lambda *arguments: (run(*arguments), Job.halfway())[0])
    study = Study(tmp_path / "study", slices=2)
    copies = {name: study.rewritten(tmp_path / name, **changes) for name, changes in COPIES.items()}
    desks = {}

    def empty_desk(hours, cap):
        """Emptying a site is far quicker than making one."""
        if (hours, cap) not in desks:
            route = {"models": [report_model], "concepts": True, "hourly_cap": cap}
            peers = {"pacs": {"host": "127.0.0.1", "port": 1, "ae_title": "PACS", "sr": {"summary_image": False}}}
            desks[hours, cap] = Desk(tmp_path / f"{hours}-{cap}", route, peers=peers, jobs={"retry_hours": hours})
        site = desks[hours, cap].site
        shutil.rmtree(site.archive.root / "studies", ignore_errors=True)
        with site.records.write() as session:
            for table in Table.metadata.sorted_tables:
                session.execute(table.delete())
        return desks[hours, cap]

    yield lambda: Hospital(empty_desk, study, copies)
    for desk in desks.values():
        desk.site.records.engine.dispose()


@pytest.mark.parametrize("examples", [14, pytest.param(120, marks=pytest.mark.acceptance)])
def test_events_in_any_order_leave_the_truth_in_the_pacs_or_ask_a_person(hospital, examples):
    brief = settings(max_examples=examples, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(hospital, settings=brief)
