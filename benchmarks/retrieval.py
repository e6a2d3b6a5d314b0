"""Images a second out of one Orthanc: each of our clients beside the usual tool for that protocol.

Run from the repository's root: python -m benchmarks.retrieval [IMAGES] [ROUNDS]
Every contender writes each synthetic image to a file, unsynced. Ours first lists the objects, to count what arrives.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pyorthanc
from dicomweb_client import DICOMwebClient

from benchmarks.timing import touch_memory
from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.identity import identify
from pacs_bridge.pacs.settings import DicomWebSettings, DimseSettings, OrthancSettings
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import program
from tests.support.retrieval import OWN_AE, write_series

SIDE = 512


class FolderInbox:
    def __init__(self, folder):
        self.folder, self.uids = folder, set()

    def put(self, part10):
        uid = identify(part10).sop_uid
        (self.folder / uid).write_bytes(part10)
        self.uids.add(uid)

    def held(self, series_uid):
        return self.uids


def ours(settings, series, folder):
    connect(settings, OWN_AE).retrieve(series, FolderInbox(folder))


def getscu(server, series, folder):
    keys = [
        "QueryRetrieveLevel=SERIES",
        f"StudyInstanceUID={series.study_uid}",
        f"SeriesInstanceUID={series.series_uid}",
    ]
    options = ["-S", "+B", "-pdu", "131072", "-aet", OWN_AE, "-aec", server.ae_title, "-od", folder]
    options += [word for key in keys for word in ("-k", key)]
    command = [program("getscu"), *options, "127.0.0.1", str(server.dicom_port)]
    subprocess.run(command, check=True, env={**os.environ, "TCP_NODELAY": "1"})


def with_dicomweb_client(server, series, folder):
    for image in DICOMwebClient(f"{server.url}/dicom-web").iter_series(series.study_uid, series.series_uid):
        image.save_as(folder / image.SOPInstanceUID)


def with_pyorthanc(server, series, folder):
    with pyorthanc.Orthanc(server.url) as api:
        [found] = pyorthanc.find_series(api, {"SeriesInstanceUID": series.series_uid})
        for instance in found.instances:
            (folder / instance.id_).write_bytes(instance.get_dicom_file_content())


def rate(fetch, series):
    with tempfile.TemporaryDirectory() as folder:
        touch_memory(series.instances * 2 * SIDE**2)
        start = time.perf_counter()
        fetch(series, Path(folder))
        seconds = time.perf_counter() - start
        assert len(list(Path(folder).iterdir())) == series.instances
    return series.instances / seconds


def main(images=300, rounds=5):
    with (
        loopback_only(),
        tempfile.TemporaryDirectory() as folder,
        orthanc(folder, modalities={"bridge": (OWN_AE, 1)}, HttpCompressionEnabled=False) as server,
    ):
        series, files = write_series(Path(folder), images, side=SIDE)
        server.upload(files)
        get = DimseSettings(host="127.0.0.1", port=server.dicom_port, ae_title=server.ae_title, retrieve="get")
        for protocol, settings, name, peer in [
            ("C-GET", get, "DCMTK getscu", getscu),
            ("WADO-RS", DicomWebSettings(url=f"{server.url}/dicom-web"), "dicomweb-client", with_dicomweb_client),
            ("REST", OrthancSettings(url=server.url), "pyorthanc", with_pyorthanc),
        ]:
            rates = [
                (rate(partial(ours, settings), series), rate(partial(peer, server), series)) for _ in range(rounds)
            ]
            mine, theirs = map(statistics.median, zip(*rates, strict=True))
            print(f"{protocol:8} ours {mine:4.0f}/s, {name} {theirs:4.0f}/s, ratio {mine / theirs:.2f} (512² images)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
