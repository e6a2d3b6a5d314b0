"""Many senders, with processes killed, the PACS down and the disk full. SOAK_CASES=500 gives the long run."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import pydicom
import pytest

from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.records.tables import Case
from pacs_hl7 import mllp
from tests.support.bridge import CORRECTED, GLIOMA, Bridge, Study
from tests.support.hl7 import oru
from tests.support.outside import wait_for
from tests.support.validators import sr_text

pytestmark = [pytest.mark.acceptance, pytest.mark.timeout(1800)]
CASES, SENDERS = int(os.environ.get("SOAK_CASES", "60")), 20
# What is sent beside the images, the state that the case must end in, and words of its current SR.
KINDS = {
    "final": ([(GLIOMA, "F")], "done", "left frontal"),
    "corrected": ([(GLIOMA, "P"), (GLIOMA, "F"), (CORRECTED, "C")], "done", "right frontal"),
    "preliminary": ([(GLIOMA, "P")], "waiting", None),
    "stranger": ([(GLIOMA, "F")], "held", None),
}


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]).returncode:
        pytest.skip("a disk to fill cannot be mounted")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def until_acknowledged(send):
    """As a PACS or a RIS does."""

    def acknowledged():
        with suppress(OSError, PeerUnavailable):
            return send() is not False
        time.sleep(0.5)

    wait_for(acknowledged, 600)


def play(bridge, study, kind, seed):
    patient_id, port = "STRANGER" if kind == "stranger" else study.patient_id, bridge.settings["hl7"]["port"]
    start = datetime.now()
    reports = [
        oru(text, status=status, patient_id=patient_id, accession=study.accession, time=start + timedelta(minutes=n))
        for n, (text, status) in enumerate(KINDS[kind][0])
    ]
    steps = [
        lambda: bridge.send(study),
        *(lambda raw=raw: mllp.send("127.0.0.1", port, raw).accepted for raw in reports),
    ]
    chance = random.Random(seed)
    for step in chance.sample(steps, len(steps)) + chance.sample(steps, 1):
        until_acknowledged(step)
        time.sleep(chance.random() * 3)


def fill(disk):
    time.sleep(2)
    with suppress(OSError), Path("/dev/zero").open("rb") as zeros, (disk / "ballast").open("wb", 0) as ballast:
        shutil.copyfileobj(zeros, ballast)
    time.sleep(4)
    (disk / "ballast").unlink()


def make_trouble(bridge, chance):
    def kill(lane):
        return lambda: bridge.kill_worker(lane)

    def kill_everything():
        bridge.kill()
        bridge.start()

    def outage():
        bridge.pacs.stop()
        time.sleep(4)
        bridge.pacs.start()

    troubles = [kill("dispatch"), kill("routine"), kill_everything] * (1 + CASES // 200)
    for trouble in [outage, *chance.sample(troubles, len(troubles))]:
        time.sleep(1 + chance.random() * 3)
        trouble()


def footprint(bridge):
    """Resident megabytes and open descriptors, by process."""
    return {
        name: (
            int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256,
            len(list(Path(f"/proc/{pid}/fd").iterdir())),
        )
        for name, pid in (bridge.workers() | {"listener": bridge.process.pid}).items()
    }


def test_nothing_acknowledged_is_lost_and_each_case_has_one_current_result(tmp_path):
    chance = random.Random(0)
    kinds = chance.choices(list(KINDS), (5, 3, 1, 1), k=CASES)
    studies = [Study(tmp_path / str(n), patient_id=f"P{n}", accession=f"A{n + 1}") for n in range(CASES)]
    settings = {"data_dir": tmp_path / "disk", "jobs": {"tries": 10, "longest_pause_seconds": 2}}
    with (
        small_disk(tmp_path / "disk", 100 + CASES * 5) as disk,
        Bridge(tmp_path / "site", {"concepts": True}, **settings) as bridge,
        ThreadPoolExecutor(SENDERS) as senders,
    ):

        def send(numbers, meanwhile=lambda: None):
            played = senders.map(lambda n: play(bridge, studies[n], kinds[n], n), numbers)
            meanwhile()
            list(played)
            for n in numbers:
                bridge.wait_for_state(studies[n], KINDS[kinds[n]][1], 300)
            wait_for(
                lambda: not bridge.rows(Case, Case.due_at.is_not(None) | Case.state.in_(["analysing", "delivering"]))
            )

        wait_for(lambda: "routine-0 is ready" in bridge.log)
        troubled, warm = CASES // 3, CASES * 2 // 3
        send(range(troubled), lambda: make_trouble(bridge, chance))
        send(range(troubled, warm), lambda: fill(disk))  # Last, so that no restart helps the service to recover.
        before = footprint(bridge)
        send(range(warm, CASES))
        after = footprint(bridge)
        print(f"MB and descriptors after {warm} cases: {before}; after {CASES}: {after}")

        for study, kind in zip(studies, kinds, strict=True):
            _, state, words = KINDS[kind]
            case, srs = bridge.case(study), [pydicom.dcmread(path) for path in bridge.pacs.results(study.uid)]
            assert (case.state, case.instances, len(bridge.site.archive.image_files(study.uid))) == (state, 3, 3)
            assert len({sr.SeriesNumber for sr in srs}) == len(srs) <= (2 if kind == "corrected" else 1 if words else 0)
            assert not words or (srs[-1].PatientID == study.patient_id and words in sr_text(srs[-1]).lower())
        for name, (megabytes, descriptors) in after.items():
            assert megabytes < before[name][0] + 60 and descriptors < before[name][1] + 20, (name, before, after)
