"""Durable, indexed C-STORE from DCMTK's storescu: `pacs-bridge serve` beside Orthanc with TCP_NODELAY=1.

    python -m benchmarks.store [--repeats 6] [--images 320 1280]

Synthetic uncompressed images, new to the receiver in every run, shared out among the associations. Both receivers
sync each file before they answer. DCMTK's storescp, which is told to drop what it gets, shows what the senders allow.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmarks.timing import touch_memory
from tests.support.bridge import Bridge, Study
from tests.support.network import is_listening, loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import free_port, program, wait_for

KINDS = {"CT 512²": ("cta", 512), "MR 256²": ("t1", 256)}
NO_DELAY = os.environ | {"TCP_NODELAY": "1"}


def seconds_to_send(port, folders, size):
    os.sync()
    touch_memory(size)
    start = time.perf_counter()
    command = [program("storescu"), "--scan-directories", "--recurse", "127.0.0.1", str(port)]
    senders = [subprocess.Popen([*command, folder], env=NO_DELAY) for folder in folders]
    assert not any(sender.wait() for sender in senders)
    return time.perf_counter() - start


@contextmanager
def dropping_receiver():
    port = free_port()
    with subprocess.Popen([program("storescp"), "--ignore", "--fork", "-pdu", "131072", str(port)], env=NO_DELAY) as it:
        try:
            wait_for(lambda: is_listening(port))
            yield port
        finally:
            it.kill()


def rates(scratch, ports, role, side, images, associations, repeats):
    """The median of each receiver. They take turns to go first."""
    voxels = np.random.default_rng(0).integers(0, 1000, (images // associations, side, side), np.int16)
    seconds = {port: [] for port in ports}
    for repeat in range(repeats):
        folder = Path(scratch, "sent")
        studies = [Study(folder / str(n), {role: sitk.GetImageFromArray(voxels)}).folder for n in range(associations)]
        for port in np.roll(ports, repeat):
            seconds[port].append(seconds_to_send(port, studies, voxels.nbytes * associations))
        shutil.rmtree(folder)
    return [images / statistics.median(seconds[port]) for port in ports]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--images", type=int, nargs="+", default=[320, 1280])
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        loopback_only(),
        orthanc(Path(scratch, "orthanc"), SyncStorageArea=True, DicomThreadsCount=8) as peer,
        Bridge(Path(scratch, "site"), {}, {"name": "cta", "modality": "CT"}, dicom={"quiet_seconds": 2}) as bridge,
        dropping_receiver() as dropping,
    ):
        wait_for(lambda: "is ready" in bridge.log)
        ports = [bridge.settings["dicom"]["port"], peer.dicom_port, dropping]
        print("kind     images  associations  pacs-bridge /s  Orthanc /s  ratio  dropped /s")
        for images in options.images:
            for name, (role, side) in KINDS.items():
                for count in (1, 8):
                    ours, theirs, most = rates(scratch, ports, role, side, images, count, options.repeats)
                    row = f"{name}  {images:6}  {count:12}  {ours:14.0f}  {theirs:10.0f}  {ours / theirs:5.2f}"
                    print(f"{row}  {most:10.0f}", flush=True)


if __name__ == "__main__":
    main()
