"""Small series, an inbox for them, and peers that misbehave on request."""

import select
import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from io import BytesIO

import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, RLELossless, generate_uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, evt

from pacs_bridge.pacs.commitment import accept_reports
from pacs_bridge.pacs.interface import ListedSeries

OWN_AE = "BRIDGE"
SIDE = 128
IMAGE_BYTES = SIDE * SIDE * 2


def write_series(folder, count=1, *, side=SIDE, syntax=ExplicitVRLittleEndian, **attributes):
    """The series as a PACS would list it, and its files."""
    attributes = {
        "SOPClassUID": MRImageStorage,
        "PatientName": "Quillfeather^Zenobia",
        "PatientID": "MRN7741",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "StudyDate": "20240105",
        "StudyTime": "101500",
        "Modality": "MR",
        **attributes,
    }
    files = []
    for number in range(count):
        image = pydicom.Dataset()
        image.update({"SOPInstanceUID": generate_uid(), "InstanceNumber": number, **attributes})
        image.update({"Rows": side, "Columns": side, "BitsAllocated": 16, "BitsStored": 16, "HighBit": 15})
        image.update({"SamplesPerPixel": 1, "PixelRepresentation": 0, "PhotometricInterpretation": "MONOCHROME2"})
        image.add_new("PixelData", "OW", bytes([number % 256]) * (side * side * 2))
        image.file_meta = pydicom.dataset.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian if syntax == RLELossless else syntax
        if syntax == RLELossless:
            image.compress(syntax, generate_instance_uid=False)
        files.append(folder / f"{generate_uid()}.dcm")
        image.save_as(files[-1], enforce_file_format=True)
    return ListedSeries(image.StudyInstanceUID, image.SeriesInstanceUID, image.Modality, instances=count), files


def uids(files):
    return {pydicom.dcmread(file).SOPInstanceUID for file in files}


class MemoryInbox:
    def __init__(self, files=()):
        self.before = [pydicom.dcmread(file) for file in files]
        self.arrived = []

    def put(self, part10):
        self.arrived.append(pydicom.dcmread(BytesIO(part10)))

    def held(self, series_uid):
        return {one.SOPInstanceUID for one in self.before + self.arrived if one.SeriesInstanceUID == series_uid}


def no_delay(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@contextmanager
def serving(ae, handlers, **options):
    """The port on which a pynetdicom application entity listens."""
    handlers = [(evt.EVT_CONN_OPEN, no_delay), *handlers]
    server = ae.make_server(("127.0.0.1", 0), evt_handlers=handlers, **options)
    with running(server):
        yield server.server_address[1]
        for association in server.active_associations:
            association.abort()


@contextmanager
def running(server):
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield server
    finally:
        socketserver.BaseServer.shutdown(server)
        server.server_close()


class Receiver:
    """Stands in for the service's listener. It takes MR images alone; `refuses` may turn one down."""

    def reset(self, files=()):
        self.inbox, self.message_ids, self.refuses = MemoryInbox(files), [], lambda uid: False
        return self.inbox

    def on_store(self, event):
        if self.refuses(event.request.AffectedSOPInstanceUID):
            return 0xA700
        self.message_ids.append(event.request.MoveOriginatorMessageID)
        self.inbox.put(event.encoded_dataset())
        return 0


@contextmanager
def receiver(commitments):
    ae, it = AE(OWN_AE), Receiver()
    ae.add_supported_context(MRImageStorage, [RLELossless, ExplicitVRLittleEndian, *ALL_TRANSFER_SYNTAXES])
    it.reset()
    it.commitments = commitments
    with serving(ae, [(evt.EVT_C_STORE, it.on_store), accept_reports(ae, commitments)]) as it.port:
        yield it


class Relay(socketserver.ThreadingTCPServer):
    """Fronts a port. Once `budget` bytes have passed on one connection it cuts it, or with `hang` goes silent."""

    daemon_threads = True

    def __init__(self, target, tls=None):
        super().__init__(("127.0.0.1", 0), None)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.target, self.port = target, self.server_address[1]
        self.mend()

    def mend(self):
        self.budget, self.hang, self.passed = 1 << 40, False, 0

    def finish_request(self, near, _):
        budget = self.budget
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while budget:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(min(budget, 65536))):
                    return
                budget -= len(data)
                self.passed += len(data)
                (far if source is near else near).sendall(data)
            while self.hang:
                time.sleep(0.02)
