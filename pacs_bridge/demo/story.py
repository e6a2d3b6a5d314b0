"""Plays the scanner, the RIS and the PACS around a real `pacs-bridge serve`."""

import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import yaml
from pydicom import Dataset, dcmread
from pydicom.uid import generate_uid
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from pacs_apps.phantom_study import write_study
from pacs_apps.results.capture import save_png
from pacs_bridge.console.owner import OWNER, owner_password
from pacs_bridge.demo.models import LVO_MODEL, REPORT_MODEL
from pacs_bridge.demo.pacs import AE_TITLE, DemoPacs
from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.process import child_command
from pacs_bridge.settings import Settings, load_settings
from pacs_hl7 import mllp
from pacs_hl7.messages import Exam, Patient, PatientId
from pacs_hl7.outbound import report_oru
from pacs_models.errors import InputError
from pacs_models.phantoms.cta import cta_phantom
from pacs_models.phantoms.mri import mri_phantom

WAIT_SECONDS = 240
console = Console(highlight=False)


@dataclass(frozen=True)
class DemoStudy:
    name: str
    truth: str
    exam: Exam
    files: list[Path]
    report: str


def play(out: Path, *, stay: bool) -> None:
    config = out / "demo.yaml"
    if out.is_dir() and any(out.iterdir()) and not config.exists():
        raise InputError(f"{out} holds other files. Give --out a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    pacs = DemoPacs(out / "pacs", _free_port())
    config.write_text(yaml.safe_dump(_site(pacs.port), sort_keys=False))
    settings = load_settings(config)
    with _step("Training a report model on phantom reports"):
        REPORT_MODEL.train_into(out / "models" / "report")
    with _step("Training an occlusion model on phantom angiograms"):
        LVO_MODEL.train_into(out / "models" / "lvo")
    with ExitStack() as running:
        pacs.start()
        running.callback(pacs.stop)
        bridge = running.enter_context(_serving(config, out / "bridge.log"))
        with _step("Scanning two phantoms, while the bridge starts"):
            studies = [_scan(pacs, "stroke-cta"), _scan(pacs, "brain-mri")]
        with _step("Sending the studies over DICOM and the report over HL7"):
            _send(settings, studies, bridge, out)
        for study in studies:
            with _step(f"Waiting for the {study.name} result to reach the PACS"):
                for _ in _patiently(bridge, out):
                    if pacs.results(study.exam.study_uid):
                        break
            _show(pacs, study, out)
        console.print(f"The demo PACS keeps its files in {pacs.folder}", markup=False)
        if stay:
            console.print(f"The console is at http://127.0.0.1:{settings.web.port}")
            console.print(f"Sign in as {OWNER}, password {owner_password(settings.data_dir)}\nCtrl-C ends the demo.")
            bridge.wait()


def _site(pacs_port: int) -> dict[str, object]:
    return {
        "data_dir": "data",
        **{name: {"port": _free_port()} for name in ("dicom", "hl7", "web")},
        "peers": {"pacs": {"host": "127.0.0.1", "port": pacs_port, "ae_title": AE_TITLE, "test": True}},
        "routes": [
            {
                "name": "stroke-cta",
                "modality": "CT",
                "priority": "stat",
                "models": ["models/lvo"],
                "destinations": ["pacs"],
            },
            {"name": "brain-mri", "modality": "MR", "models": ["models/report"], "destinations": ["pacs"]},
        ],
    }


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def _step(title: str) -> Iterator[None]:
    started = time.monotonic()
    console.print(f"[bold]{title}[/]")
    yield
    console.print(f"  [green]done[/] in {time.monotonic() - started:.1f} s")


@contextmanager
def _serving(config: Path, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    command = child_command("pacs_bridge", "serve", "--config", str(config))
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as bridge:
        try:
            yield bridge
        finally:
            bridge.terminate()


def _patiently(bridge: "subprocess.Popen[bytes]", out: Path) -> Iterator[None]:
    deadline = time.monotonic() + WAIT_SECONDS
    while bridge.poll() is None and time.monotonic() < deadline:
        yield
        time.sleep(0.1)
    raise InputError(
        f"The bridge gave no answer. See {out / 'bridge.log'} and `pacs-bridge status -c {out / 'demo.yaml'}`."
    )


def _scan(pacs: DemoPacs, name: str) -> DemoStudy:
    if name == "stroke-cta":
        phantom, truth = cta_phantom(1, occlusion="m1", side="left"), "an occluded left M1"
    else:
        phantom, truth = mri_phantom(1, roles=("t1c", "flair"), idh=0, side="right"), "an IDH-wildtype glioma"
    number, study_uid = uuid.uuid4().hex[:8].upper(), generate_uid()
    exam = Exam(Patient((PatientId(f"DEMO{number}"),), "Phantom^Demo"), (number,), study_uid, date.today())
    folder = pacs.study(study_uid)
    write_study(
        folder,
        phantom.volumes,
        patient_id=f"DEMO{number}",
        patient_name="Phantom^Demo",
        accession=number,
        study_uid=study_uid,
    )
    return DemoStudy(name, truth, exam, sorted(folder.rglob("*.dcm")), phantom.report if name == "brain-mri" else "")


def _send(settings: Settings, studies: list[DemoStudy], bridge: "subprocess.Popen[bytes]", out: Path) -> None:
    for _ in _patiently(bridge, out):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", settings.hl7.port)) == 0:
                break
    listener = connect(
        DimseSettings(host="127.0.0.1", port=settings.dicom.port, ae_title=settings.dicom.ae_title), AE_TITLE
    )
    for study in studies:
        listener.store(study.files)
        if study.report:
            message = report_oru(study.exam, study.report, control_id=study.exam.accessions[0], time=datetime.now())
            ack = mllp.send("127.0.0.1", settings.hl7.port, message)
            if not ack.accepted:
                raise InputError(f"The bridge refused the report: {ack.text}")


def _show(pacs: DemoPacs, study: DemoStudy, out: Path) -> None:
    sr = dcmread(pacs.results(study.exam.study_uid)[-1])
    picture = save_png(pacs.results(study.exam.study_uid, "OT")[-1], out / f"{study.name}.png")
    text = Text("\n".join(_sentences(sr)))
    console.print(Panel(text, title=Text(f"SR: {sr.SeriesDescription}"), subtitle=f"The phantom has {study.truth}"))
    console.print(f"  Summary picture: {picture}", markup=False)


def _sentences(sr: Dataset) -> list[str]:
    containers = (item for item in sr.ContentSequence if item.ValueType == "CONTAINER")
    return [item.TextValue for item in next(containers).ContentSequence if "TextValue" in item]
