"""What archives do that neither Orthanc nor dcmqrscp can be made to."""

import itertools
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE, evt, sop_class
from pynetdicom.dimse_primitives import C_MOVE
from pynetdicom.service_class import QueryRetrieveServiceClass

from pacs_bridge.pacs import contexts
from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import DimseSettings, Timeouts
from tests.support.outside import wait_for
from tests.support.retrieval import OWN_AE, MemoryInbox, serving, uids, write_series


@contextmanager
def archive(handlers, syntaxes=uid.ExplicitVRLittleEndian, commitments=None, **options):
    ae = AE("ARCHIVE")
    ae.require_called_aet = True
    ae.add_supported_context(uid.MRImageStorage, syntaxes, scu_role=True, scp_role=True)
    for service in ("Find", "Get", "Move"):
        ae.add_supported_context(getattr(sop_class, f"StudyRootQueryRetrieveInformationModel{service}"))
    ae.add_supported_context(sop_class.StorageCommitmentPushModel)
    with serving(ae, list(handlers.items())) as port:
        settings = DimseSettings(**{"host": "127.0.0.1", "port": port, "ae_title": "ARCHIVE", **options})
        yield connect(settings, OWN_AE, commitments)


def listing(files):
    def on_find(event):
        for file in files:
            yield 0xFF00, pydicom.dcmread(file, stop_before_pixels=True)

    return on_find


def sending(files):
    def on_get(event):
        yield len(files)
        for file in files:
            yield 0xFF00, pydicom.dcmread(file)

    return on_get


@pytest.fixture
def on_move(monkeypatch):
    """Script the archive's C-MOVE as a generator of (status, completed), free of pynetdicom's own bookkeeping."""

    def script(responses):
        def move(service, request, context):
            for status, completed in responses():
                if not service.assoc.dul.is_alive() or service.assoc.acse.is_aborted():
                    return
                response = C_MOVE()
                response.MessageIDBeingRespondedTo, response.Status = request.MessageID, status
                response.NumberOfCompletedSuboperations = completed
                service.dimse.send_msg(response, context.context_id)

        monkeypatch.setattr(QueryRetrieveServiceClass, "_move_scp", move)

    return script


@pytest.mark.parametrize("warning", [0xB000, 0xB006, 0xB007, 0x0107])
def test_store_with_a_warning_is_a_success(tmp_path, warning):
    _, files = write_series(tmp_path, 2)
    came = []
    with archive({evt.EVT_C_STORE: lambda event: came.append(event.encoded_dataset(False)) or warning}) as pacs:
        pacs.store(files)
    assert [file.read_bytes().endswith(sent) for file, sent in zip(files, came, strict=True)] == [True, True]


def test_failed_store_names_the_status_and_not_the_comment(tmp_path):
    status = pydicom.Dataset()
    status.Status, status.ErrorComment = 0xA700, "No room for Quillfeather"
    with archive({evt.EVT_C_STORE: lambda event: status}) as pacs, pytest.raises(PeerUnavailable) as failure:
        pacs.store(write_series(tmp_path)[1])
    assert str(failure.value).endswith("C-STORE with status A700 (Refused: Out of Resources)")


def test_refused_sop_class_is_named_and_nothing_is_sent(tmp_path):
    files = write_series(tmp_path)[1] + write_series(tmp_path, SOPClassUID=uid.Comprehensive3DSRStorage)[1]
    came = []
    with archive({evt.EVT_C_STORE: came.append}) as pacs:
        for some in (files, files[1:]):
            with pytest.raises(PeerUnavailable, match="does not accept Comprehensive 3D SR Storage"):
                pacs.store(some)
    assert not came


def test_archive_that_knows_only_implicit_vr_gets_that(tmp_path):
    _, files = write_series(tmp_path)
    inbox = MemoryInbox()
    store = {evt.EVT_C_STORE: lambda event: inbox.put(event.encoded_dataset()) or 0}
    with archive(store, uid.ImplicitVRLittleEndian) as pacs:
        pacs.store(files)
    assert inbox.arrived == [pydicom.dcmread(files[0])]


def test_wrong_ae_title_is_named_as_the_cause():
    with archive({}, ae_title="TYPO") as pacs, pytest.raises(PeerUnavailable, match="Called AE title not recognised"):
        pacs.echo()


def test_query_that_fails_midway_gives_no_partial_answer(tmp_path):
    series, files = write_series(tmp_path, 2)
    find = {evt.EVT_C_FIND: lambda event: itertools.chain(listing(files[:1])(event), [(0xC001, None)])}
    with archive(find) as pacs, pytest.raises(PeerUnavailable, match="C001"):
        pacs.instances(replace(series, instances=None))


@pytest.mark.parametrize("keyword", ["StudyInstanceUID", "SeriesInstanceUID"])
def test_object_of_another_study_or_series_is_not_accepted(tmp_path, keyword):
    series, files = write_series(tmp_path, 2)
    stranger = pydicom.dcmread(files[1])
    stranger[keyword].value = "1.2.3"
    stranger.save_as(tmp_path / "stranger.dcm")
    inbox = MemoryInbox()
    handlers = {evt.EVT_C_FIND: listing(files), evt.EVT_C_GET: sending([files[0], tmp_path / "stranger.dcm"])}
    with archive(handlers, retrieve="get") as pacs, pytest.raises(PeerUnavailable, match=r"1 of 2.*another study"):
        pacs.retrieve(series, inbox)
    assert [one.SOPInstanceUID for one in inbox.arrived] == list(uids(files[:1]))


def test_archive_that_neither_lists_nor_counts_images_gives_the_whole_series(tmp_path):
    series, files = write_series(tmp_path, 3)
    inbox = MemoryInbox(files[:1])
    handlers = {evt.EVT_C_FIND: lambda event: [(0xA900, None)], evt.EVT_C_GET: sending(files)}
    with archive(handlers, retrieve="get") as pacs:
        pacs.retrieve(replace(series, instances=None), inbox)
    assert [one.InstanceNumber for one in inbox.arrived] == [1, 2]


def test_archive_that_retrieves_no_single_image_is_asked_for_the_series_and_stopped_at_the_limit(tmp_path):
    series, files = write_series(tmp_path, 4)

    def on_get(event):
        if event.identifier.QueryRetrieveLevel == "IMAGE":
            raise NotImplementedError
        return sending(files)(event)

    inbox = MemoryInbox()
    with archive({evt.EVT_C_FIND: listing(files), evt.EVT_C_GET: on_get}, retrieve="get") as pacs:
        pacs.retrieve(series, inbox, limit=2)
    assert len(inbox.arrived) == 2


def test_series_that_the_archive_does_not_have_is_not_called_complete(tmp_path):
    series, _ = write_series(tmp_path)
    handlers = {evt.EVT_C_FIND: listing([]), evt.EVT_C_GET: sending([])}
    with archive(handlers, retrieve="get") as pacs, pytest.raises(PeerUnavailable, match="0 of an unknown number"):
        pacs.retrieve(replace(series, instances=None), MemoryInbox())


def test_final_success_may_precede_the_last_image(tmp_path, on_move):
    series, files = write_series(tmp_path, 2)
    inbox, moves = MemoryInbox(), []

    def early_success():
        moves.append(threading.Timer(0.3, inbox.put, [files[1].read_bytes()]))
        inbox.put(files[0].read_bytes())
        moves[-1].start()
        yield 0x0000, 2

    on_move(early_success)
    with archive({evt.EVT_C_FIND: listing(files)}) as pacs:
        pacs.retrieve(series, inbox)
    assert (inbox.held(series.series_uid), len(moves)) == (uids(files), 1)


def test_move_that_says_pending_for_ever_is_given_up(tmp_path, on_move):
    series, files = write_series(tmp_path, 2)
    on_move(lambda: (time.sleep(0.02) or (0xFF00, n) for n in itertools.count()))
    with (
        archive({evt.EVT_C_FIND: listing(files)}, timeouts=Timeouts(progress=0.5)) as pacs,
        pytest.raises(PeerUnavailable, match=r"stalled.*0 of 2"),
    ):
        pacs.retrieve(series, MemoryInbox())


def test_silent_move_goes_on_while_images_come_but_not_past_the_overall_deadline(tmp_path, on_move):
    series, files = write_series(tmp_path, 15)
    inbox = MemoryInbox()

    def trickle():
        for file in files:
            time.sleep(0.1)
            inbox.put(file.read_bytes())
        yield 0x0000, len(files)

    on_move(trickle)
    with (
        archive({evt.EVT_C_FIND: listing(files)}, timeouts=Timeouts(progress=0.7, overall=1.2)) as pacs,
        pytest.raises(PeerUnavailable, match=r"series took more than 1\.2 s"),
    ):
        pacs.retrieve(series, inbox)


def test_unknown_move_destination_says_what_to_do(tmp_path, on_move):
    series, files = write_series(tmp_path)
    on_move(lambda: [(0xA801, 0)])
    with (
        archive({evt.EVT_C_FIND: listing(files)}) as pacs,
        pytest.raises(PeerUnavailable, match="add BRIDGE to its destinations"),
    ):
        pacs.retrieve(series, MemoryInbox())


@pytest.mark.parametrize("failed", [0, 1])
def test_commitment_result_on_the_same_association_is_heeded(tmp_path, failed):
    _, files = write_series(tmp_path, 2)

    def on_action(event):
        report = event.action_information
        report.FailedSOPSequence = report.ReferencedSOPSequence[:failed]
        report.ReferencedSOPSequence = report.ReferencedSOPSequence[failed:]
        target = sop_class.StorageCommitmentPushModel, sop_class.StorageCommitmentPushModelInstance
        threading.Timer(0.1, event.assoc.send_n_event_report, [report, 1 + failed, *target]).start()
        return 0, None

    handlers = {evt.EVT_C_STORE: lambda event: 0, evt.EVT_N_ACTION: on_action}
    with archive(handlers, commitments=tmp_path / "commitments", storage_commitment=True) as pacs:
        if failed:
            with pytest.raises(PeerUnavailable, match="did not commit to keeping 1 of 2"):
                pacs.store(files)
        else:
            pacs.store(files)
    assert not list((tmp_path / "commitments").iterdir())


@pytest.mark.parametrize("modality", ["CT", "MR", "SR", ""])
def test_c_get_stays_within_128_contexts_and_offers_jpeg_for_images(modality):
    offers = {(cx.abstract_syntax, cx.transfer_syntax[0]) for cx in contexts.for_receiving(set(), modality)}
    assert len(offers) < 128
    if modality in ("CT", "MR"):
        images = getattr(uid, f"{modality}ImageStorage")
        assert {(images, uid.JPEGLosslessSV1), (images, uid.JPEG2000), (images, uid.HTJ2KLossless)} <= offers
    else:
        assert (uid.BasicTextSRStorage, uid.ExplicitVRLittleEndian) in offers


def test_associations_leave_no_thread_or_open_file_behind(tmp_path):
    series, files = write_series(tmp_path)

    def in_use():
        return threading.active_count() + len(list(Path("/proc/self/fd").iterdir()))

    with archive({evt.EVT_C_FIND: listing(files), evt.EVT_C_GET: sending(files)}, retrieve="get") as pacs:
        before = in_use()
        for _ in range(3):
            pacs.retrieve(series, MemoryInbox())
            with pytest.raises(PeerUnavailable, match="does not accept Verification"):
                pacs.echo()
        assert wait_for(lambda: in_use() <= before, seconds=10)
