"""The DICOM port, over real sockets, from pynetdicom and from DCMTK."""

import contextlib
import errno
import os
import socket
import struct
import subprocess
import threading
import time

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, build_context
from pynetdicom.dimse import DIMSEServiceProvider

from pacs_bridge.intake.dicom_listener import DicomListener
from pacs_bridge.pacs.framing import STATUS
from pacs_bridge.records.tables import Case, Transfer
from tests.support.bridge import Desk, Study
from tests.support.certificates import certificates
from tests.support.outside import dicom_set, program, wait_for
from tests.support.raw_dicom import ABORT, RELEASE, as_one_pdu, associated, store_pdus

SYNTAXES = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]


@contextlib.contextmanager
def listening(folder, **dicom):
    with Desk(folder, {}, dicom=dicom) as desk:
        desk.listener = DicomListener(desk.site)
        desk.port = desk.settings["dicom"]["port"]
        try:
            yield desk
        finally:
            desk.listener.stop()


@pytest.fixture
def desk(tmp_path):
    with listening(tmp_path / "site") as desk:
        yield desk


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture
def image(study):
    return pydicom.dcmread(study.files[0])


def associate(desk, image, syntax=None, calling="PACS", **options):
    contexts = [
        build_context(image.SOPClassUID, syntax or image.file_meta.TransferSyntaxUID),
        build_context("1.2.840.10008.1.1"),
    ]
    return AE(calling).associate("127.0.0.1", desk.port, contexts, **options)


def store(desk, *images, **options):
    association = associate(desk, images[0], **options)
    answers = [association.send_c_store(image) for image in images]
    association.release()
    return answers


def is_admitted(desk, image):
    association = associate(desk, image)
    established = association.is_established
    association.release()
    return established


def stored(desk):
    return sorted(desk.site.archive.root.glob("studies/**/*.dcm"))


def carriages(desk):
    return [each.carriage for each in desk.rows(Transfer)]


def data_set_of(path):
    raw = path.read_bytes()
    return raw[144 + struct.unpack_from("<L", raw, 140)[0] :]


def test_echo_and_store_share_an_association(desk, image):
    association = associate(desk, image)
    answers = [association.send_c_echo(), association.send_c_store(image), association.send_c_echo()]
    association.release()
    assert [each.Status for each in answers] == [0, 0, 0]
    wait_for(lambda: carriages(desk) == ["ended"])


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda each: each.keyword)
def test_object_is_on_disk_when_success_is_answered(desk, image, syntax):
    association = associate(desk, image, syntax)
    assert association.send_c_store(image).Status == 0
    kept = pydicom.dcmread(*stored(desk))
    association.release()
    assert (kept.file_meta.TransferSyntaxUID, kept.PixelData) == (syntax, image.PixelData)


def test_real_objects_in_every_syntax_are_stored_as_received(desk):
    by_syntax = {}
    for path in sorted(each for each in dicom_set("dcm_qa_ts").rglob("*") if each.is_file()):
        with contextlib.suppress(pydicom.errors.InvalidDicomError):
            by_syntax.setdefault(pydicom.dcmread(path, stop_before_pixels=True).file_meta.TransferSyntaxUID, path)
    assert len(by_syntax) >= 6
    for syntax, path in by_syntax.items():
        sent = pydicom.dcmread(path)
        assert store(desk, sent)[0].Status == 0
        kept = pydicom.dcmread(next(each for each in stored(desk) if each.stem.endswith(f"_{sent.SOPInstanceUID}")))
        assert (kept.file_meta.TransferSyntaxUID, kept.PixelData) == (syntax, sent.PixelData)


@pytest.mark.parametrize("options", [[], ["--max-send-pdu", "4096"]])
def test_dcmtk_can_send_and_a_duplicate_changes_nothing(desk, tmp_path, options):
    study = Study(tmp_path / "study", attributes={"ImageComments": "x" * 9000})
    subprocess.run([program("echoscu"), "127.0.0.1", str(desk.port)], check=True)
    command = [program("storescu"), *options, "127.0.0.1", str(desk.port), *study.files]
    subprocess.run(command, check=True)
    before = [path.stat().st_mtime_ns for path in stored(desk)]
    subprocess.run(command, check=True)
    assert [path.stat().st_mtime_ns for path in stored(desk)] == before
    assert {data_set_of(path) for path in stored(desk)} == {data_set_of(path) for path in study.files}
    assert all(pydicom.dcmread(path).file_meta.MediaStorageSOPClassUID == uid.MRImageStorage for path in stored(desk))


def test_command_in_several_fragments_is_stored_too(desk, image, monkeypatch):
    monkeypatch.setattr(DIMSEServiceProvider, "maximum_pdu_size", 64)
    assert store(desk, image)[0].Status == 0
    assert pydicom.dcmread(*stored(desk)).PixelData == image.PixelData


@pytest.mark.parametrize(
    "sop_class", [uid.EncapsulatedPDFStorage, uid.KeyObjectSelectionDocumentStorage, "1.3.12.2.1107.5.9.1"]
)
def test_objects_of_other_kinds_are_kept_with_their_study(desk, study, image, sop_class):
    desk.send(study)
    del image.PixelData
    image.SOPClassUID, image.SOPInstanceUID, image.SeriesInstanceUID, image.Modality = sop_class, "1.2.3", "1.2.4", "OT"
    assert store(desk, image)[0].Status == 0
    wait_for(lambda: desk.case(study).instances == 4)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_uid_never_becomes_a_path(desk, image, tmp_path):
    image.StudyInstanceUID = image.SeriesInstanceUID = image.SOPInstanceUID = "../../../../escaped"
    assert store(desk, image)[0].Status == 0
    assert len(stored(desk)) == 1
    assert not list(tmp_path.rglob("*escaped*"))


def test_object_with_no_study_is_refused_with_its_cause(desk, image):
    del image.StudyInstanceUID
    [answer] = store(desk, image)
    assert (answer.Status, desk.rows(Case)) == (0xC000, [])
    assert "StudyInstanceUID" in answer.ErrorComment


def test_full_disk_answers_a700_and_the_series_has_not_ended(desk, image, monkeypatch):
    def no_space(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(os, "write", no_space)
        assert store(desk, image)[0].Status == 0xA700
    wait_for(lambda: carriages(desk) == ["aborted"])
    assert stored(desk) == []
    assert store(desk, image)[0].Status == 0


def test_unforeseen_fault_refuses_the_object_and_the_association_still_ends(desk, study, image, monkeypatch):
    association = associate(desk, image)
    assert association.send_c_store(image).Status == 0
    monkeypatch.setattr("pacs_bridge.archive.Archive.store", None)
    assert association.send_c_store(pydicom.dcmread(study.files[1])).Status == 0xC000
    association.release()
    wait_for(lambda: carriages(desk) == ["aborted"])


def test_senders_that_propose_the_same_are_served_side_by_side(desk, study):
    images = [pydicom.dcmread(path) for path in study.files]
    associations = [associate(desk, image) for image in images]
    assert [each.send_c_store(image).Status for each, image in zip(associations, images, strict=True)] == [0, 0, 0]
    for each in associations:
        each.release()
    wait_for(lambda: carriages(desk) == ["ended"] * 3)


def test_object_over_the_limit_is_refused_and_the_association_goes_on(tmp_path, study, image):
    image.ImageComments = "x" * 10000
    with listening(tmp_path / "site", max_object_mb=0.005) as desk:
        large, small = store(desk, image, pydicom.dcmread(study.files[1]))
        assert (large.Status, small.Status, len(stored(desk))) == (0xA700, 0, 1)
        assert "limit" in large.ErrorComment


@pytest.mark.parametrize("end", ["abort", "vanish", "idle"])
def test_association_that_is_not_released_leaves_its_series_unfinished(tmp_path, image, end):
    with listening(tmp_path / "site", idle_seconds=1 if end == "idle" else 300) as desk:
        association = associate(desk, image)
        association.send_c_store(image)
        if end == "abort":
            association.abort()
        elif end == "vanish":
            association.dul.socket.socket.shutdown(socket.SHUT_RDWR)
        wait_for(lambda: carriages(desk) == ["aborted"], 30)


@pytest.mark.parametrize(("pack", "secure"), [(b"".join, False), (as_one_pdu, False), (b"".join, True)])
def test_sender_that_waits_for_no_answer_has_every_object_stored(tmp_path, study, pack, secure):
    ours, theirs = certificates(tmp_path / "keys", "bridge", "pacs") if secure else (None, None)
    pdus = [pdu for path in study.files for pdu in store_pdus(data_set_of(path), 500)]
    with listening(tmp_path / "site", tls=ours and ours.model_dump(mode="json")) as desk:
        connection, answers = associated(desk.port, theirs and theirs.client_context())
        with connection:
            connection.sendall(pack(pdus) + RELEASE)
            assert [answers.message().number(STATUS) for _ in study.files] == [0, 0, 0]
        wait_for(lambda: carriages(desk) == ["ended"], 10)
    assert {data_set_of(path) for path in stored(desk)} == {data_set_of(path) for path in study.files}


@pytest.mark.parametrize("end", ["release", "abort", "unknown command"])
def test_series_has_not_ended_if_its_last_message_is_broken(desk, study, end):
    first, second = (store_pdus(data_set_of(path), 500) for path in study.files[:2])
    field = struct.pack("<HHL", 0, 0x100, 2)
    rest = {
        "release": [*second[:-1], RELEASE],
        "abort": [*second[:-1], ABORT],
        "unknown command": [pdu.replace(field + b"\1\0", field + b"\7\7") for pdu in second],
    }
    connection, answers = associated(desk.port)
    with connection:
        connection.sendall(b"".join(first + rest[end]))
        assert answers.message().number(STATUS) == 0
        wait_for(lambda: carriages(desk) != ["open"], 10)
    assert (carriages(desk), len(stored(desk))) == (["aborted"], 1)


def test_object_that_outlasts_the_idle_limit_leaves_no_transfer_open(tmp_path, study):
    with listening(tmp_path / "site", idle_seconds=0.5) as desk:
        connection, _ = associated(desk.port)
        with connection, contextlib.suppress(ConnectionError):
            slow = as_one_pdu(store_pdus(data_set_of(study.files[0]), 500))
            for at in range(10):
                connection.sendall(slow[at : at + 1])
                time.sleep(0.1)
            connection.sendall(slow[10:])
        wait_for(lambda: not desk.listener.ae.active_associations, 10)
        assert "open" not in carriages(desk)


def test_stop_does_not_wait_for_a_sender_that_has_stalled_within_an_object(desk, study):
    first, second = (store_pdus(data_set_of(path), 500) for path in study.files[:2])
    connection, answers = associated(desk.port)
    with connection:
        connection.sendall(b"".join(first + second[:-1]))
        assert answers.message().number(STATUS) == 0
        time.sleep(0.3)  # for it to be reading the second
        stopping = threading.Thread(target=desk.listener.stop)
        stopping.start()
        wait_for(lambda: not stopping.is_alive(), 10)
    assert carriages(desk) == ["aborted"]


@pytest.mark.parametrize(
    "junk", [b"GET / HTTP/1.1\r\n\r\n", b"\x01\x00\xff\xff\xff\xff", b"\x04\x00\x00\x00\x00\x02\x00\x00"]
)
def test_junk_ends_only_its_own_connection(desk, image, junk):
    with socket.create_connection(("127.0.0.1", desk.port), 20) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(junk)
        while connection.recv(100):
            pass
    assert store(desk, image)[0].Status == 0


@pytest.mark.parametrize(
    ("allowed", "admitted"),
    [
        ([{"address": "127.0.0.0/8", "ae_title": "PACS"}], True),
        (["127.0.0.1"], True),
        ([{"address": "127.0.0.1", "ae_title": "OTHER"}], False),
        (["127.0.0.2"], False),
    ],
)
def test_only_allowed_peers_may_associate(tmp_path, image, allowed, admitted):
    with listening(tmp_path / "site", allowed=allowed) as desk:
        association = associate(desk, image)
        assert (association.is_established, association.is_rejected) == (admitted, not admitted)
        association.release()


def test_port_probes_use_up_no_connections(tmp_path, image):
    with listening(tmp_path / "site", max_connections=2) as desk:
        for _ in range(5):
            socket.create_connection(("127.0.0.1", desk.port)).close()
        wait_for(lambda: is_admitted(desk, image), 15)


def test_connections_past_the_limit_are_rejected(tmp_path, image):
    with listening(tmp_path / "site", max_connections=2) as desk:
        associations = [associate(desk, image) for _ in range(3)]
        assert [each.is_established for each in associations] == [True, True, False]
        for each in associations:
            each.release()
