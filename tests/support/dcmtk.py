"""DCMTK's dcmqrscp as an archive."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.network import is_listening, is_loopback_only
from tests.support.outside import free_port, program, wait_for

CONFIG = """\
NetworkTCPPort = {port}
MaxPDUSize = 131072
MaxAssociations = 16
HostTable BEGIN
{hosts}
HostTable END
VendorTable BEGIN
VendorTable END
AETable BEGIN
{ae_title} {storage} RW (500, 1024mb) ANY
AETable END
"""


class Dcmqrscp:
    ae_title = "DCMQRSCP"

    def __init__(self, folder, modalities):
        self.folder, self.dicom_port, self.process = Path(folder), free_port(), None
        self.storage = self.folder / "storage"
        self.storage.mkdir(parents=True)
        hosts = "\n".join(f"{name} = ({ae}, 127.0.0.1, {port})" for name, (ae, port) in modalities.items())
        (self.folder / "dcmqrscp.cfg").write_text(
            CONFIG.format(port=self.dicom_port, hosts=hosts, ae_title=self.ae_title, storage=self.storage)
        )

    def start(self):
        assert is_loopback_only(), "dcmqrscp listens on every interface: start it inside loopback_only()"
        log = self.folder / "dcmqrscp.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [program("dcmqrscp"), "--config", self.folder / "dcmqrscp.cfg"],
                stdout=output,
                stderr=output,
                env={**os.environ, "TCP_NODELAY": "1"},
                start_new_session=True,
            )
        wait_for(lambda: self.process.poll() is not None or is_listening(self.dicom_port))
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)  # it forks for each association
            self.process.wait()

    def upload(self, paths):
        """The files are indexed where they lie."""
        subprocess.run([program("dcmqridx"), self.storage, *paths], check=True)


@contextmanager
def dcmqrscp(folder, *, modalities=None):
    """`modalities` is {name: (AE title, port)}, the destinations of a C-MOVE."""
    server = Dcmqrscp(folder, modalities or {})
    try:
        server.start()
        yield server
    finally:
        server.stop()
