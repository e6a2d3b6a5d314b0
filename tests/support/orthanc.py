"""A real Orthanc, with its DICOMweb plugin under /dicom-web."""

import json
import os
import subprocess
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import httpx
import pydicom
import pytest

from tests.support.network import is_listening, is_loopback_only
from tests.support.outside import free_port, program, wait_for

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


class Orthanc:
    def __init__(self, folder, modalities, lua, config):
        if not PLUGIN.exists():
            pytest.skip("orthanc-dicomweb is not installed")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "script.lua").write_text(lua)
        self.config = {
            "DicomAet": "ORTHANC",
            "DicomPort": free_port(),
            "HttpPort": free_port(),
            "HttpThreadsCount": 8,
            "StorageDirectory": str(self.folder / "storage"),
            "SyncStorageArea": False,
            "Plugins": [str(PLUGIN)],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
            "LuaScripts": [str(self.folder / "script.lua")],
            "DicomModalities": {name: [ae, "127.0.0.1", port] for name, (ae, port) in modalities.items()},
            "StableAge": 1,
            **config,
        }
        self.ae_title, self.dicom_port = self.config["DicomAet"], self.config["DicomPort"]
        self.url = f"http://127.0.0.1:{self.config['HttpPort']}"
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)
        self.process = None

    def start(self):
        """With `config` as it now is, and all that was stored before."""
        assert is_loopback_only(), "Orthanc listens on every interface: start it inside loopback_only()"
        (self.folder / "orthanc.json").write_text(json.dumps(self.config))
        log = self.folder / "orthanc.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [program("Orthanc"), self.folder / "orthanc.json"],
                stdout=output,
                stderr=output,
                env={**os.environ, "TCP_NODELAY": "1"},
            )
        wait_for(lambda: self.process.poll() is not None or is_listening(self.config["HttpPort"]))
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        """As a crash does. Its index is in SQLite and survives."""
        if self.process:
            self.process.kill()
            self.process.wait()

    def upload(self, paths):
        for path in paths:
            self.http.post("/instances", content=Path(path).read_bytes()).raise_for_status()

    def instances(self, study_uid, modality=None):
        return [
            pydicom.dcmread(BytesIO(self.http.get(f"/instances/{instance}/file").content))
            for study in self.http.post("/tools/lookup", content=study_uid).json()
            for series in self.http.get(f"/studies/{study['ID']}/series").json()
            if modality in (None, series["MainDicomTags"].get("Modality"))
            for instance in series["Instances"]
        ]


@contextmanager
def orthanc(folder, *, modalities=None, lua="", **config):
    """`modalities` is {name: (AE title, port)}: only those may query and retrieve. `config` is Orthanc's own keys."""
    server = Orthanc(folder, modalities or {}, lua, config)
    try:
        server.start()
        yield server
    finally:
        server.stop()
        server.http.close()
