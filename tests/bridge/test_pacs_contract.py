"""One contract for every back end, against a real Orthanc and DCMTK's dcmqrscp."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pydicom
import pytest
from pydicom.uid import BasicTextSRStorage, RLELossless

from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.interface import BACKGROUND_MESSAGE_ID, ChangeFeed, ListedStudy, PeerUnavailable, StudyQuery
from pacs_bridge.pacs.settings import DicomWebSettings, DimseSettings, OrthancSettings, Timeouts
from tests.support.dcmtk import dcmqrscp
from tests.support.network import loopback_only
from tests.support.orthanc import orthanc
from tests.support.outside import wait_for
from tests.support.retrieval import IMAGE_BYTES, OWN_AE, Relay, receiver, running, uids, write_series

ON_ORTHANC = ["orthanc-get", "orthanc-move", "orthanc-dicomweb", "orthanc-rest"]
EVERY = [*ON_ORTHANC, "dcmqrscp-get", "dcmqrscp-move"]
every = pytest.mark.parametrize("name", EVERY)
every_query = pytest.mark.parametrize("name", [name for name in EVERY if not name.endswith("move")])

RESULT_CAP, INSTANCE_CAP = 4, 8
CROWD = [("20230301", time) for time in ("000000", "0830", "083000.5", "120000", "120001", "235959.9")]
CROWD += [(day, "090000") for day in ("20230228", "20230302", "20230615")]


class Site(SimpleNamespace):
    def pacs(self, name, **options):
        """A client whose images pass through `relay(name)`."""
        archive, protocol = name.split("-")
        if protocol in ("dicomweb", "rest"):
            url = f"http://127.0.0.1:{self.relay(name).port}"
            if protocol == "rest":
                return connect(OrthancSettings(url=url, **options), OWN_AE)
            return connect(DicomWebSettings(url=f"{url}/dicom-web", **options), OWN_AE)
        server = getattr(self, archive)
        port = server.dicom_port if protocol == "move" else self.relay(name).port
        settings = DimseSettings(host="127.0.0.1", port=port, ae_title=server.ae_title, retrieve=protocol, **options)
        return connect(settings, OWN_AE, self.receiver.commitments)

    def relay(self, name):
        return self.relays[name if name.endswith("get") else "move" if name.endswith("move") else "http"]


@pytest.fixture(scope="module")
def whole_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with loopback_only(), ExitStack() as stack:
        site = Site(receiver=stack.enter_context(receiver(folder / "commitments")))
        site.relays = {"move": stack.enter_context(running(Relay(site.receiver.port)))}
        us = {"bridge": (OWN_AE, site.relays["move"].port)}
        caps = {"LimitFindResults": RESULT_CAP, "LimitFindInstances": INSTANCE_CAP}
        site.orthanc = stack.enter_context(orthanc(folder / "orthanc", modalities=us, **caps))
        site.dcmqrscp = stack.enter_context(dcmqrscp(folder / "dcmqrscp", modalities=us))
        for name, port in [
            ("http", site.orthanc.config["HttpPort"]),
            ("orthanc-get", site.orthanc.dicom_port),
            ("dcmqrscp-get", site.dcmqrscp.dicom_port),
        ]:
            site.relays[name] = stack.enter_context(running(Relay(port)))

        study = {"AccessionNumber": "ACC9001", "IssuerOfPatientID": "NORTH", "PatientBirthDate": "19600229"}
        study["StudyDescription"] = "MRI brain"
        site.series, site.files = write_series(folder, 6, SeriesDescription="T1", **study)
        study["StudyInstanceUID"] = site.series.study_uid
        site.report, _ = write_series(folder, Modality="SR", SOPClassUID=BasicTextSRStorage, **study)
        site.long_series, site.long_files = write_series(folder, INSTANCE_CAP + 2, StudyDate="20240106")
        site.starred, _ = write_series(folder, AccessionNumber="ACC9*", StudyDate="20240107")
        site.punctuated, _ = write_series(folder, AccessionNumber="A 24/1+2&3", StudyDate="20240109")
        write_series(folder, AccessionNumber="ACC91", StudyDate="20240108", Modality="CT")
        site.crowd = {write_series(folder, StudyDate=day, StudyTime=time)[0].study_uid for day, time in CROWD}
        for server in (site.orthanc, site.dcmqrscp):
            server.upload(sorted(folder.glob("*.dcm")))
        yield site


@pytest.fixture
def site(whole_site):
    whole_site.receiver.reset()
    yield whole_site
    for relay in whole_site.relays.values():
        relay.mend()


def found(pacs, **query):
    return [study.study_uid for study in pacs.studies(StudyQuery(**query))]


@every
def test_study_is_found_listed_and_fetched_with_no_patient_in_the_log(site, name, caplog):
    caplog.set_level(logging.DEBUG)
    pacs, inbox = site.pacs(name), site.receiver.inbox
    pacs.echo()
    [study] = pacs.studies(StudyQuery(accession="ACC9001"))
    expected = ListedStudy(
        site.series.study_uid, "MRN7741", "NORTH", date(1960, 2, 29), "ACC9001", date(2024, 1, 5), "MRI brain"
    )
    assert study == replace(expected, modalities=("MR", "SR") if name in ON_ORTHANC else ())
    listed = {series.modality: series for series in pacs.series(study.study_uid)}
    assert {series.series_uid for series in listed.values()} == {site.series.series_uid, site.report.series_uid}
    assert name not in ON_ORTHANC or listed["MR"] == replace(site.series, description="T1")
    assert pacs.instances(listed["MR"]) == uids(site.files)

    pacs.retrieve(listed["MR"], inbox)  # a move of the whole study would fail on the SR, which the receiver refuses

    assert sorted(inbox.arrived, key=lambda one: one.InstanceNumber) == [pydicom.dcmread(f) for f in site.files]
    assert not [secret for secret in ("MRN7741", "ACC9001", "19600229", "Quillfeather") if secret in caplog.text]


@every_query
def test_values_are_never_wildcards_or_lists(site, name):
    pacs = site.pacs(name)
    assert found(pacs, accession="ACC9*") == [site.starred.study_uid]
    assert found(pacs, accession="A 24/1+2&3") == [site.punctuated.study_uid]
    for accession in ("*", "ACC9?", " ", "acc91", "ACC91\\ACC9001", "ACC91,ACC9001", "ACC91&limit=1", "号"):
        assert found(pacs, accession=accession) == []
    for uid in ("*", "1.2.*", "../patients", f"{site.series.study_uid}\\{site.starred.study_uid}"):
        assert found(pacs, study_uid=uid) == pacs.series(uid) == []


@every_query
def test_query_selects_by_day_and_modality(site, name):
    pacs = site.pacs(name)
    assert found(pacs, modality="MR", first_day=date(2024, 1, 7), last_day=date(2024, 1, 8)) == [site.starred.study_uid]
    assert found(pacs, study_uid="1.2.3") == pacs.series("1.2.3") == []


@every_query
def test_capped_query_gives_every_study_once(site, name):
    """Orthanc ends a capped C-FIND with FE00, and caps QIDO-RS and its REST search without a word."""
    assert len(site.orthanc.http.post("/tools/find", json={"Level": "Study", "Query": {}}).json()) < len(CROWD) - 3
    assert sorted(found(site.pacs(name), last_day=date(2023, 12, 31))) == sorted(site.crowd)


@every
def test_series_longer_than_the_cap_on_listings_comes_whole(site, name):
    site.pacs(name).retrieve(site.long_series, site.receiver.inbox)
    assert site.receiver.inbox.held(site.long_series.series_uid) == uids(site.long_files)


@pytest.mark.parametrize("name", ["orthanc-get", "orthanc-dicomweb"])
def test_capped_listing_is_not_passed_off_as_whole(site, name):
    with pytest.raises(PeerUnavailable, match="lists only"):
        site.pacs(name).instances(site.long_series)


@every
def test_only_what_is_missing_crosses_the_network(site, name):
    pacs, inbox = site.pacs(name), site.receiver.reset(site.files[:4])
    pacs.retrieve(site.series, inbox)
    pacs.retrieve(site.series, inbox)
    assert sorted(one.InstanceNumber for one in inbox.arrived) == [4, 5]
    assert site.relay(name).passed < 4 * IMAGE_BYTES


@every
def test_limit_fetches_no_more(site, name):
    site.pacs(name).retrieve(site.series, site.receiver.inbox, limit=1)
    assert len(site.receiver.inbox.arrived) == 1
    assert site.relay(name).passed < 2 * IMAGE_BYTES


@pytest.mark.parametrize("name", ["orthanc-move", "dcmqrscp-move"])
def test_partial_move_says_how_much_came_and_is_finished_later(site, name):
    pacs, inbox = site.pacs(name), site.receiver.inbox
    site.receiver.refuses = lambda uid: len(inbox.arrived) >= 4
    with pytest.raises(PeerUnavailable, match=r"C-MOVE with status .*4 of 6 objects"):
        pacs.retrieve(site.series, inbox)
    site.receiver.refuses = lambda uid: False
    pacs.retrieve(site.series, inbox)
    assert sorted(one.InstanceNumber for one in inbox.arrived) == list(range(6))


@every
@pytest.mark.parametrize("hang", [False, True], ids=["cut", "stalled"])
def test_transfer_that_stops_within_an_image_raises_and_is_finished_later(site, name, hang):
    inbox, relay = site.receiver.inbox, site.relay(name)
    relay.budget, relay.hang = IMAGE_BYTES // 2, hang
    with pytest.raises(PeerUnavailable, match="0 of 6 objects"):
        site.pacs(name, timeouts=Timeouts(progress=1)).retrieve(site.series, inbox)
    relay.mend()
    site.pacs(name).retrieve(site.series, inbox)
    assert [len(one.PixelData) for one in inbox.arrived] == [IMAGE_BYTES] * 6


@pytest.mark.parametrize("archive", ["orthanc", "dcmqrscp"])
def test_outage_raises_from_every_call_and_the_same_client_recovers(site, archive):
    clients = [site.pacs(name) for name in EVERY if name.startswith(archive)]
    getattr(site, archive).stop()
    try:
        for pacs in clients:
            for call, *arguments in [
                (pacs.echo,),
                (pacs.store, site.files),
                (found, pacs),
                (pacs.series, site.series.study_uid),
                (pacs.instances, site.series),
                (pacs.retrieve, site.series, site.receiver.inbox),
            ]:
                with pytest.raises(PeerUnavailable, match=r"127\.0\.0\.1"):
                    call(*arguments)
    finally:
        getattr(site, archive).start()
    for pacs in clients:
        assert pacs.instances(site.series) == uids(site.files)


@every_query
def test_stored_objects_come_back_unchanged_also_when_sent_twice(site, name, tmp_path):
    syntax = {"syntax": RLELossless} if name in ON_ORTHANC else {}
    series, files = write_series(tmp_path, 2, StudyDate="20250101", **syntax)
    pacs, inbox = site.pacs(name), site.receiver.inbox
    pacs.store(files)
    pacs.store(files[:1])
    pacs.retrieve(series, inbox)
    for came, file in zip(sorted(inbox.arrived, key=lambda one: one.InstanceNumber), files, strict=True):
        sent = pydicom.dcmread(file)
        assert (came, came.file_meta.TransferSyntaxUID) == (sent, sent.file_meta.TransferSyntaxUID)


@pytest.mark.parametrize("name", ["orthanc-get", "orthanc-dicomweb", "orthanc-rest"])
def test_object_that_the_pacs_cannot_file_is_a_failure(site, name, tmp_path):
    _, [file] = write_series(tmp_path)
    image = pydicom.dcmread(file)
    del image.SeriesInstanceUID
    image.save_as(file)
    with pytest.raises(PeerUnavailable) as failure:
        site.pacs(name).store([file])
    assert "MRN7741" not in str(failure.value)


@pytest.mark.parametrize("name", ["orthanc-get", "orthanc-dicomweb", "orthanc-rest"])
def test_text_in_iso_2022_is_read(site, name, tmp_path):
    japanese = {"SpecificCharacterSet": ["", "ISO 2022 IR 87"], "PatientName": "Yamada^Tarou=山田^太郎"}
    series, files = write_series(tmp_path, StudyDate="20250102", **japanese)
    site.orthanc.upload(files)
    pacs = site.pacs(name)
    assert found(pacs, study_uid=series.study_uid) == [series.study_uid]
    pacs.retrieve(series, site.receiver.inbox)
    assert site.receiver.inbox.arrived[0].PatientName == japanese["PatientName"]


@pytest.mark.parametrize("name", ["orthanc-get", "orthanc-dicomweb", "orthanc-rest"])
def test_study_filed_under_two_patients_shows_both(site, name, tmp_path):
    series, files = write_series(tmp_path, StudyDate="20250103")
    _, others = write_series(tmp_path, StudyDate="20250103", StudyInstanceUID=series.study_uid, PatientID="OTHER")
    site.orthanc.upload(files + others)
    studies = site.pacs(name).studies(StudyQuery(study_uid=series.study_uid))
    assert sorted(study.patient_id for study in studies) == ["MRN7741", "OTHER"]


@pytest.mark.parametrize("name", ["orthanc-move", "dcmqrscp-move"])
def test_listener_can_tell_a_background_move(site, name):
    pacs = site.pacs(name)
    pacs.retrieve(site.series, site.receiver.inbox, limit=1, background=True)
    pacs.retrieve(site.series, site.receiver.inbox, limit=2)
    assert [one == BACKGROUND_MESSAGE_ID for one in site.receiver.message_ids] == [True, False]


@pytest.mark.parametrize("name", ["orthanc-get", "orthanc-dicomweb", "orthanc-rest"])
def test_fault_of_the_inbox_is_not_blamed_on_the_pacs(site, name):
    def full(part10):
        raise OSError("No space left on device")

    site.receiver.inbox.put = full
    with pytest.raises(OSError, match="No space"):
        site.pacs(name).retrieve(site.series, site.receiver.inbox)


def test_rest_store_notices_that_orthanc_kept_an_older_object(site, tmp_path):
    _, [file] = write_series(tmp_path, StudyDate="20250104")
    site.pacs("orthanc-get").store([file])
    site.pacs("orthanc-rest").store([file])
    changed = pydicom.dcmread(file)
    changed.ImageComments = "corrected"
    changed.save_as(file)
    with pytest.raises(PeerUnavailable, match="keeps a different object"):
        site.pacs("orthanc-rest").store([file])


def test_change_feed_gives_each_stable_study_once_and_skips_a_deleted_one(site, tmp_path):
    feed = site.pacs("orthanc-rest")
    assert isinstance(feed, ChangeFeed)
    assert not isinstance(site.pacs("orthanc-dicomweb"), ChangeFeed)
    nothing, start = feed.changes(None)
    (kept, files), (deleted, others) = (write_series(tmp_path, 2, StudyDate="20250105") for _ in range(2))
    site.orthanc.upload(files + others)
    wait_for(lambda: {kept.study_uid, deleted.study_uid} <= set(feed.changes(start)[0]))
    site.orthanc.http.delete(site.orthanc.http.post("/tools/lookup", content=deleted.study_uid).json()[0]["Path"])

    stable, position = feed.changes(start)

    assert (nothing, stable.count(kept.study_uid), deleted.study_uid in stable) == ([], 1, False)
    assert feed.changes(position) == ([], position)
    assert kept.study_uid in feed.changes(position + 10**6)[0]  # as after Orthanc's database was replaced


def test_storage_commitment_result_comes_through_the_listener(site, tmp_path):
    _, files = write_series(tmp_path, 2, StudyDate="20250106")
    site.pacs("orthanc-get", storage_commitment=True).store(files)
    assert site.relays["move"].passed
    assert not list(site.receiver.commitments.iterdir())


def test_storage_commitment_result_that_never_comes_is_a_failure(site, tmp_path):
    _, files = write_series(tmp_path, StudyDate="20250107")
    site.relays["move"].budget = 0
    with pytest.raises(PeerUnavailable, match="no storage commitment result"):
        site.pacs("orthanc-get", storage_commitment=True, timeouts=Timeouts(commitment=0.3)).store(files)
