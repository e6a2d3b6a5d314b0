"""A PACS that speaks DICOMweb: QIDO-RS, WADO-RS and STOW-RS. Objects pass as bytes, in both directions."""

import re
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import httpx
from pydicom.datadict import tag_for_keyword
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS
from python_multipart.multipart import MultipartParser, parse_options_header

from pacs_bridge.pacs.answers import RETURNED, Answer, Level, Refused, Row
from pacs_bridge.pacs.client import Client
from pacs_bridge.pacs.http import Server
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.settings import DicomWebSettings
from pacs_bridge.pacs.status import in_words
from pacs_bridge.pacs.transfer import Transfer

JSON = {"Accept": "application/dicom+json"}
MULTIPART = 'multipart/related; type="application/dicom"'
NEEDS_ENCODING = r"[^\w.~/\x80-\U0010ffff-]"
PAGE = 1000
MAX_STUDIES = 5000  # a larger answer is split by date, since deep offsets are slow and shift as studies arrive
PATHS: dict[Level, str] = {
    "STUDY": "studies",
    "SERIES": "studies/{StudyInstanceUID}/series",
    "IMAGE": "studies/{StudyInstanceUID}/series/{SeriesInstanceUID}/instances",
}


class DicomWebPacs(Client):
    def __init__(self, settings: DicomWebSettings) -> None:
        super().__init__(settings.timeouts)
        self._server = Server(settings)

    @contextmanager
    def _http(self) -> Iterator[httpx.Client]:
        with self._server.session() as options, httpx.Client(base_url=str(self._server), **options) as http:
            yield http

    def echo(self) -> None:
        with self._http() as http:  # a UID that no study has, so that no archive is searched
            self._rows(http.get("studies", params={"StudyInstanceUID": "2.25.0", "limit": 1}, headers=JSON), "STUDY")

    def store(self, files: Sequence[Path]) -> None:
        with self._http() as http:
            for file in files:
                boundary = secrets.token_hex(16)
                head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
                response = http.post(
                    "studies",
                    content=head.encode() + file.read_bytes() + tail.encode(),
                    headers=JSON | {"Content-Type": f"{MULTIPART}; boundary={boundary}"},
                )
                self._require_stored(response)

    def _require_stored(self, response: httpx.Response) -> None:
        """Servers report a failure in the body under 200 and 202 as well as 409."""
        if response.status_code != httpx.codes.CONFLICT:
            response.raise_for_status()
        with self._server.reading():
            receipt = response.json() if response.content else {}
            if failures := _values(receipt, "FailedSOPSequence") + _values(receipt, "OtherFailuresSequence"):
                reasons = [int(code) for failure in failures for code in _values(failure, "FailureReason")]
                cause = in_words(reasons[0], STORAGE_SERVICE_CLASS_STATUS) if reasons else "no reason given"
                raise Refused(f"{self._server} did not store an object: {cause}")
            response.raise_for_status()
            if response.status_code == httpx.codes.ACCEPTED and not _values(receipt, "ReferencedSOPSequence"):
                raise Refused(f"{self._server} answered HTTP 202 without listing the object as stored")

    def _find(self, level: Level, keys: Row) -> Answer:
        answer = self._search(level, keys)
        # Orthanc 1.10 does not undo percent-encoding, so ask again with any one character in the place of each.
        plain = {keyword: re.sub(NEEDS_ENCODING, "?", value) for keyword, value in keys.items()}
        return answer if answer.rows or plain == keys else self._search(level, plain)

    def _search(self, level: Level, keys: Row) -> Answer:
        path = PATHS[level].format_map(keys)
        fields = [("includefield", _tag(keyword)) for keyword in RETURNED[level]]
        filters = list(keys.items()) if level == "STUDY" else []
        rows: dict[tuple[str, ...], Row] = {}
        offset, more = 0, False
        deadline = time.monotonic() + self._timeouts.overall
        with self._http() as http:
            # A server may shorten a page without a word, so only a page with nothing new ends the list.
            while level != "STUDY" or len(rows) < MAX_STUDIES:
                query = urlencode([*filters, *fields, ("limit", PAGE), ("offset", offset)], safe="?/", quote_via=quote)
                response = http.get(f"{path}?{query}", headers=JSON)
                if response.status_code == httpx.codes.NOT_FOUND and level != "STUDY" and not offset:
                    return Answer([])
                page, known = self._rows(response, level), len(rows)
                rows |= {tuple(row.values()): row for row in page}
                if len(rows) == known:
                    return Answer(list(rows.values()), capped=more or len(page) == PAGE)
                if time.monotonic() > deadline:
                    raise PeerUnavailable(f"{self._server} took more than {self._timeouts.overall:g} s over a query")
                offset += len(page)
                more = "additional results" in response.headers.get("Warning", "")  # PS3.18 8.3.4.4
        return Answer(list(rows.values()), capped=True)

    def _rows(self, response: httpx.Response, level: Level) -> list[Row]:
        response.raise_for_status()
        with self._server.reading():
            return [
                {keyword: "\\".join(map(str, _values(match, keyword))).strip() for keyword in RETURNED[level]}
                for match in (response.json() if response.content else [])
            ]

    def _fetch(self, transfer: Transfer, uids: list[str] | None) -> None:
        series = f"studies/{transfer.series.study_uid}/series/{transfer.series.series_uid}"
        accept = {"Accept": f"{MULTIPART}; transfer-syntax=*"}
        with self._http() as http:
            for path in [series] if uids is None else [f"{series}/instances/{uid}" for uid in uids]:
                with http.stream("GET", path, headers=accept) as response:
                    response.raise_for_status()
                    parts = 0
                    for part in self._parts(response, transfer):
                        parts += 1
                        transfer.accept(part)
                        if transfer.enough:
                            return
                    if uids is None and response.status_code == httpx.codes.OK:
                        transfer.announce(parts)

    def _parts(self, response: httpx.Response, transfer: Transfer) -> Iterator[bytes]:
        """Each part as soon as its closing boundary has come, so that one cut short is never passed on."""
        pieces: list[bytes] = []
        whole: list[bytes] = []
        ended: list[bool] = []

        def end_part() -> None:
            whole.append(b"".join(pieces))
            pieces.clear()

        with self._server.reading():
            parser = MultipartParser(
                parse_options_header(response.headers["Content-Type"])[1][b"boundary"],
                {
                    "on_part_data": lambda data, start, end: pieces.append(data[start:end]),
                    "on_part_end": end_part,
                    "on_end": lambda: ended.append(True),
                },
            )
        for chunk in response.iter_bytes():
            transfer.check_clock()
            with self._server.reading():
                parser.write(chunk)
            yield from whole
            whole.clear()
        if not ended:
            raise Refused(f"{self._server} broke off its answer")


def _tag(keyword: str) -> str:
    return f"{tag_for_keyword(keyword):08X}"


def _values(dataset: Any, keyword: str) -> list[Any]:
    return [value for value in dataset.get(_tag(keyword), {}).get("Value") or () if value is not None]
