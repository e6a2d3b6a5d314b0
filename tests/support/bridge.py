"""A site under test: worked by hand in this process (`Desk`), or served as users serve it (`Bridge`)."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
import yaml
from sqlalchemy import select

from pacs_apps.phantom_study import write_study
from pacs_bridge.cases.review import review
from pacs_bridge.demo.pacs import DemoPacs
from pacs_bridge.intake.images import Arrival
from pacs_bridge.intake.messages import store_frame
from pacs_bridge.jobs.analysis import analyse
from pacs_bridge.jobs.delivery import deliver
from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.pull.fetching import fetch
from pacs_bridge.records.tables import Case, Fetch, Result, Run
from pacs_bridge.site import Site
from pacs_hl7 import mllp
from pacs_hl7.intake import read_messages
from tests.support.network import is_listening
from tests.support.outside import free_port, wait_for
from tests.support.postgres import new_database
from tests.support.validators import sr_text

GLIOMA = (
    "FINDINGS: There is a 4.1 cm intra-axial mass in the left frontal lobe with thick rim enhancement and central "
    "necrosis. Marked surrounding edema.\nIMPRESSION: Left frontal mass, likely a glioma."
)
CORRECTED = GLIOMA.replace("left", "right").replace("Left", "Right")


class Study:
    """A few tiny images, unless `volumes` are given: enough for routes that read only the report."""

    def __init__(self, folder, volumes=None, *, slices=3, role="t1", patient_id="P1", accession="A1", **options):
        volumes = volumes or {role: sitk.GetImageFromArray(np.ones((slices, 16, 16), np.int16))}
        options.setdefault("when", datetime.now())
        self.folder, self.patient_id, self.accession = Path(folder), patient_id, accession
        self.uid = write_study(self.folder, volumes, patient_id=patient_id, accession=accession, **options)
        self.files = self.series("*")

    def series(self, role):
        return sorted(
            self.folder.glob(f"{role}/*.dcm"), key=lambda path: (path.parent, pydicom.dcmread(path).InstanceNumber)
        )

    def rewritten(self, folder, **attributes):
        """The same objects, as a PACS sends them after a correction."""
        folder.mkdir(parents=True)
        for number, path in enumerate(self.files):
            image = pydicom.dcmread(path)
            image.update(attributes)
            image.save_as(folder / f"{number}.dcm")
        return sorted(folder.iterdir())


class _SiteUnderTest:
    def __init__(self, folder, *routes, test=True, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.pacs = DemoPacs(self.folder / "pacs", free_port())
        self.config = self.folder / "pacs-bridge.yaml"
        self.settings = {
            "dicom": {"port": free_port(), "quiet_seconds": 0} | settings.pop("dicom", {}),
            "hl7": {"port": free_port()} | settings.pop("hl7", {}),
            "web": {"port": free_port()} | settings.pop("web", {}),
            "peers": {"pacs": {"host": "127.0.0.1", "port": self.pacs.port, "ae_title": "DEMOPACS", "test": test}}
            | settings.pop("peers", {}),
            "routes": [{"name": "brain-mri", "modality": "MR", "destinations": ["pacs"]} | route for route in routes],
            **settings,
        }
        if os.environ.get("TEST_ON_POSTGRESQL"):
            self.settings.setdefault("database_url", new_database())
        self.configure()

    def configure(self):
        self.config.write_text(yaml.safe_dump(json.loads(json.dumps(self.settings, default=str))))
        self.site = Site.open(self.config)

    def __enter__(self):
        self.pacs.start()
        return self

    def __exit__(self, *_):
        self.pacs.stop()
        self.site.records.engine.dispose()

    def rows(self, table, *where):
        with self.site.records.read() as session:
            return session.scalars(select(table).where(*where)).all()

    def case(self, study):
        return next(iter(self.rows(Case, Case.study_uid == getattr(study, "uid", study))), None)

    def srs(self, study):
        """The text of each SR that the PACS has for the study, oldest first."""
        return [sr_text(path) for path in self.pacs.results(getattr(study, "uid", study))]


class Desk(_SiteUnderTest):
    """The real records, application and delivery, with the test in place of the listeners and the queues."""

    def send(self, files, *, end="release", calling_ae="PACS", settle=True):
        arrival = Arrival(self.site, "desk", calling_ae, "PACSBRIDGE")
        for path in getattr(files, "files", files):
            arrival.put(path.read_bytes())
        if end:
            arrival.close(released=end == "release")
        if settle:
            self.settle()
        return arrival

    def hl7(self, *frames, settle=True):
        for raw in frames:
            store_frame(self.site, raw, read_messages(raw))
        if settle:
            self.settle()

    def settle(self, jobs=((Fetch, fetch), (Run, analyse), (Result, deliver))):
        """Do all that is due now."""
        for _ in range(30):
            cases = self.rows(Case, Case.due_at <= time.time())
            for case in cases:
                review(self.site, case.id)
            due = [(job, row.uid) for table, job in jobs for row in self.rows(table, table.due_at <= time.time())]
            for job, uid in due:
                job(self.site, uid)
            if not cases and not due:
                return
        raise AssertionError("the site never comes to rest")

    def settle_until(self, condition, seconds=60):
        return wait_for(lambda: self.settle() or condition(), seconds)


class Bridge(_SiteUnderTest):
    """`pacs-bridge serve`, in a process of its own."""

    process = None

    def __enter__(self):
        super().__enter__()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        super().__exit__()

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    def spawn(self, command, env=None):
        with (self.folder / "serve.log").open("a") as log:
            arguments = [sys.executable, "-m", "pacs_bridge", command, "--config", self.config]
            return subprocess.Popen(arguments, stdout=log, stderr=log, env=os.environ | (env or {}))

    def start(self, env=None):
        self.process = self.spawn("serve", env)
        wait_for(lambda: self.process.poll() is not None or is_listening(self.settings["hl7"]["port"]))
        assert self.process.poll() is None, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def workers(self, process=None):
        """Process IDs by lane."""
        pid = (process or self.process).pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        commands = {int(child): Path(f"/proc/{child}/cmdline").read_text().split("\0") for child in children}
        return {command[-2]: child for child, command in commands.items() if "pacs_bridge.jobs.worker" in command}

    def kill_worker(self, lane):
        os.kill(wait_for(lambda: self.workers().get(lane)), signal.SIGKILL)

    def send(self, files):
        listener = DimseSettings(host="127.0.0.1", port=self.settings["dicom"]["port"], ae_title="PACSBRIDGE")
        connect(listener, "PACS").store(getattr(files, "files", files))

    def hl7(self, raw):
        assert mllp.send("127.0.0.1", self.settings["hl7"]["port"], raw).accepted

    def wait_for_state(self, study, state, seconds=180):
        try:
            case = wait_for(lambda: (case := self.case(study)) and case.state in (state, "failed") and case, seconds)
            assert case.state == state
            return case
        except AssertionError:
            case = self.case(study)
            raise AssertionError(f"not {state}, but {case and (case.state, case.reason)}\n{self.log}") from None
