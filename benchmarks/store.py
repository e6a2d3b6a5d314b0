"""Durable, indexed C-STORE from DCMTK's storescu: `pacs-bridge serve` beside Orthanc with TCP_NODELAY=1.

    python -m benchmarks.store [--repeats 3]

Synthetic uncompressed images, new to the receiver in every run. Both receivers sync each file before they answer.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from tests.support.bridge import Bridge, Study
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import program, wait_for

KINDS = {"CT 512²": ("cta", 512), "MR 256²": ("t1", 256)}
IMAGES = 320


def images_a_second(port, folders):
    os.sync()
    start = time.perf_counter()
    command = [program("storescu"), "--scan-directories", "--recurse", "127.0.0.1", str(port)]
    senders = [subprocess.Popen([*command, folder], env=os.environ | {"TCP_NODELAY": "1"}) for folder in folders]
    assert not any(sender.wait() for sender in senders)
    return IMAGES / (time.perf_counter() - start)


def studies(folder, role, size, count):
    voxels = np.random.default_rng(0).integers(0, 1000, (IMAGES // count, size, size), np.int16)
    folder = Path(tempfile.mkdtemp(dir=folder))
    return [Study(folder / str(n), {role: sitk.GetImageFromArray(voxels)}).folder for n in range(count)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with (
        tempfile.TemporaryDirectory() as scratch,
        loopback_only(),
        orthanc(Path(scratch, "orthanc"), SyncStorageArea=True, DicomThreadsCount=8) as peer,
        Bridge(Path(scratch, "site"), {}, {"name": "stroke-cta", "modality": "CT"}) as bridge,
    ):
        wait_for(lambda: "is ready" in bridge.log)
        print("images    associations  pacs-bridge /s  Orthanc /s  ratio")
        for name, (role, size) in KINDS.items():
            for associations in (1, 8):
                runs = []
                for _ in range(repeats):
                    folders = studies(scratch, role, size, associations)
                    runs.append(
                        [images_a_second(port, folders) for port in (bridge.settings["dicom"]["port"], peer.dicom_port)]
                    )
                ours, theirs = map(statistics.median, zip(*runs, strict=True))
                print(f"{name}  {associations:13}  {ours:14.0f}  {theirs:10.0f}  {ours / theirs:5.2f}", flush=True)


if __name__ == "__main__":
    main()
