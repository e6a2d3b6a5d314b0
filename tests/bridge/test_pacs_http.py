"""What web servers do that Orthanc cannot be made to."""

import json
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from pacs_bridge.pacs.connect import connect
from pacs_bridge.pacs.interface import ListedSeries, PeerUnavailable, StudyQuery
from pacs_bridge.pacs.settings import Credentials, DicomWebSettings, OrthancSettings
from tests.support.retrieval import OWN_AE, MemoryInbox, running, uids, write_series

SERIES = ListedSeries("1.2", "1.2.3")
INSTANCES = [f"1.2.3.{n}" for n in range(7)]
MORE = {"Warning": '299 pacs: "There are 4 additional results that can be requested"'}


@contextmanager
def server(answer, settings=DicomWebSettings, **options):
    """`answer(request)` gives the status, the body and the headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, headers = answer(self)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):  # the client has given up
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with running(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as it:
        yield connect(settings(url=f"http://127.0.0.1:{it.server_port}", **options), OWN_AE)


def matches(instances):
    return [{"00080018": {"vr": "UI", "Value": [uid]}} for uid in instances]


def wado(files, cut=0):
    """A server that lists no images."""
    parts = b"".join(b"\r\n--b\r\nContent-Type: application/dicom\r\n\r\n" + file.read_bytes() for file in files)
    body = parts + b"\r\n--b--"
    headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary="b"'}
    return lambda request: (501, b"", {}) if "?" in request.path else (200, body[: len(body) - cut], headers)


def test_pages_are_followed_though_the_server_shortens_them():
    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query)["offset"][0])
        return (200, matches(page), {}) if (page := INSTANCES[offset : offset + 3]) else (204, b"", {})

    with server(answer) as pacs:
        assert pacs.instances(SERIES) == set(INSTANCES)


def test_server_that_ignores_the_offset_gives_no_partial_answer():
    with server(lambda _: (200, matches(INSTANCES[:3]), MORE)) as pacs, pytest.raises(PeerUnavailable, match="only 3"):
        pacs.instances(SERIES)


def test_matches_for_other_values_than_were_asked_for_are_dropped():
    other = {"0020000D": {"Value": ["1.9"]}, "0020000E": {"Value": ["1.9.1"]}, "00080050": {"Value": ["OTHER"]}}
    with server(lambda _: (200, [other], {})) as pacs:
        assert list(pacs.studies(StudyQuery(accession="ACC1"))) == list(pacs.studies(StudyQuery("1.2"))) == []
        assert pacs.series("1.2") == []


def test_fewer_series_than_the_study_counts_is_no_answer():
    row = {"0020000D": {"Value": ["1.2"]}, "0020000E": {"Value": ["1.2.3"]}, "00201206": {"Value": [2]}}
    with server(lambda _: (200, [row], {})) as pacs, pytest.raises(PeerUnavailable, match="only 1 of the study's"):
        pacs.series("1.2")


@pytest.mark.parametrize("status", [200, 202, 409])
def test_failure_in_the_body_of_a_stow_answer_is_a_failure(tmp_path, status):
    receipt = {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [0xA700]}}]}}
    with server(lambda _: (status, receipt, {})) as pacs, pytest.raises(PeerUnavailable, match="Out of Resources"):
        pacs.store(write_series(tmp_path)[1])


def test_stow_with_a_warning_is_a_success_and_sends_the_file_as_it_is(tmp_path):
    _, [file] = write_series(tmp_path)
    receipt = {"00081199": {"vr": "SQ", "Value": [{"00081196": {"vr": "US", "Value": [0xB000]}}]}}
    came = []
    with server(lambda request: came.append(request.body) or (202, receipt, {})) as pacs:
        pacs.store([file])
    assert file.read_bytes() in came[0]


@pytest.mark.parametrize("settings", [DicomWebSettings, OrthancSettings])
@pytest.mark.parametrize("status", [200, 302, 401, 500])
def test_web_page_is_never_taken_for_an_answer_nor_quoted(tmp_path, settings, status):
    with server(lambda _: (status, b"<html>Quillfeather</html>", {"Location": "/login"}), settings) as pacs:
        query, files = pacs.studies(StudyQuery(accession="ACC1")), write_series(tmp_path)[1]
        for call in (pacs.echo, lambda: list(query), lambda: pacs.store(files)):
            with pytest.raises(PeerUnavailable, match="cannot be read" if status == 200 else f"HTTP {status}") as error:
                call()
            assert "Quillfeather" not in str(error.value)
            assert "ACC1" not in str(error.value)
            assert error.value.__suppress_context__


def test_series_that_is_neither_listed_nor_counted_is_whole_when_its_answer_ends(tmp_path):
    series, files = write_series(tmp_path, 3)
    inbox = MemoryInbox()
    with server(wado(files)) as pacs:
        pacs.retrieve(replace(series, instances=None), inbox)
    assert inbox.held(series.series_uid) == uids(files)


def test_part_that_was_cut_short_is_not_kept(tmp_path):
    series, files = write_series(tmp_path, 3)
    inbox = MemoryInbox()
    with server(wado(files, cut=100)) as pacs, pytest.raises(PeerUnavailable, match="broke off"):
        pacs.retrieve(replace(series, instances=None), inbox)
    assert inbox.held(series.series_uid) == uids(files[:2])


def test_part_of_another_study_or_that_is_not_dicom_is_not_kept(tmp_path):
    series, _ = write_series(tmp_path, 2)
    _, [stranger] = write_series(tmp_path, SeriesInstanceUID=series.series_uid)
    (junk := tmp_path / "junk").write_bytes(b"not DICOM")
    inbox = MemoryInbox()
    with server(wado([stranger, junk])) as pacs, pytest.raises(PeerUnavailable, match="2 refused"):
        pacs.retrieve(series, inbox)
    assert not inbox.arrived


def test_token_is_read_anew_for_each_call(tmp_path):
    file, sent = tmp_path / "token", []

    def answer(request):
        sent.append(request.headers["Authorization"])
        return 204, b"", {}

    with server(answer, credentials=Credentials(file=file)) as pacs:
        for saved in ("first\n", "\ufeffsecond\r\n"):
            file.write_text(saved)
            pacs.echo()
    assert sent == ["Bearer first", "Bearer second"]


@pytest.mark.parametrize("settings", [DicomWebSettings, OrthancSettings])
def test_timeout_is_the_configured_one_and_not_the_five_seconds_of_the_library(settings):
    slow = server(lambda _: time.sleep(1) or (204, b"", {}), settings, timeouts={"progress": 0.1})
    with slow as pacs, pytest.raises(PeerUnavailable, match="stalled"):
        pacs.echo()
