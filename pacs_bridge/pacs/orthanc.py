"""Orthanc through its REST API, with its change feed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import httpx
from pydicom import dcmread
from pyorthanc import Orthanc

from pacs_bridge.pacs.answers import Answer, Level, Refused, Row, listed_study
from pacs_bridge.pacs.client import Client
from pacs_bridge.pacs.http import Server
from pacs_bridge.pacs.interface import ListedStudy
from pacs_bridge.pacs.settings import OrthancSettings
from pacs_bridge.pacs.transfer import Transfer

CHANGES_PER_PAGE = 1000
STUDIES_PER_CALL = 100


class OrthancPacs(Client):
    def __init__(self, settings: OrthancSettings) -> None:
        super().__init__(settings.timeouts)
        self._server = Server(settings)

    @contextmanager
    def _api(self) -> Iterator[Any]:
        """It gives raw responses, because pyorthanc's own errors quote the body."""
        with self._server.session() as options, Orthanc(str(self._server), return_raw_response=True, **options) as api:
            yield api

    def echo(self) -> None:
        with self._api() as api, self._server.reading():
            _json(api.get_system())["ApiVersion"]

    def store(self, files: Sequence[Path]) -> None:
        with self._api() as api:
            for file in files:
                response = api.post_instances(file.read_bytes())
                with self._server.reading():
                    receipt = _json(response)
                    status = receipt["Status"]
                if status == "AlreadyStored":
                    kept = api.get_instances_id_file(receipt["ID"]).raise_for_status().content
                    if dcmread(BytesIO(kept)) != dcmread(file):
                        raise Refused(f"{self._server} keeps a different object under the same SOP Instance UID")
                elif status != "Success":
                    raise Refused(f"{self._server} did not store an object: {status}")

    def changes(self, since: int | None) -> tuple[list[str], int]:
        uids: dict[str, None] = {}
        with self._api() as api, self._server.reading():
            if since is None:
                return [], int(_json(api.get_changes({"last": ""}))["Last"])
            while len(uids) < STUDIES_PER_CALL:
                page = _json(api.get_changes({"since": since, "limit": CHANGES_PER_PAGE}))
                if page["Last"] < since:  # Its database was replaced, and counts from the start again.
                    since = 0
                    continue
                for change in page["Changes"]:
                    if change["ChangeType"] == "StableStudy" and (
                        study := _unless_gone(api.get_studies_id(change["ID"]))
                    ):
                        uids[study["MainDicomTags"]["StudyInstanceUID"]] = None
                since = int(page["Last"])
                if page["Done"]:
                    break
        return list(uids), since

    def _find(self, level: Level, keys: Row) -> Answer:
        with self._api() as api, self._server.reading():
            if level == "STUDY":
                found = _json(api.post_tools_find({"Level": "Study", "Query": keys, "Expand": True}))
                return Answer([_row(study) for study in found])
            # Unlike a search, the children of a resource are never capped.
            hits = _json(api.post(f"{self._server}/tools/lookup", content=keys["StudyInstanceUID"]))
            studies = [hit for hit in hits if hit["Type"] == "Study"]
            series = [one for study in studies for one in _json(api.get_studies_id_series(study["ID"]))]
            if level == "SERIES":
                return Answer(
                    [_row(one) | {"NumberOfSeriesRelatedInstances": str(len(one["Instances"]))} for one in series]
                )
            asked = [one for one in series if one["MainDicomTags"]["SeriesInstanceUID"] == keys["SeriesInstanceUID"]]
            return Answer([_row(each) for one in asked for each in _json(api.get_series_id_instances(one["ID"]))])

    def _study(self, row: Row) -> ListedStudy:
        """Orthanc's index holds neither the issuer nor a study's modalities."""
        with self._api() as api, self._server.reading():
            series = _unless_gone(api.get_studies_id_series(row["ID"])) or []
            patient = _unless_gone(api.get_studies_id_module_patient(row["ID"], {"simplify": ""})) or {}
            modalities = "\\".join(one["MainDicomTags"].get("Modality", "") for one in series)
            issuer = (patient.get("IssuerOfPatientID") or "").strip()
        return listed_study(row | {"ModalitiesInStudy": modalities, "IssuerOfPatientID": issuer})

    def _fetch(self, transfer: Transfer, uids: list[str] | None) -> None:
        with self._api() as api:
            for uid in uids or [uid for uid in transfer.listed if uid not in transfer.held]:
                transfer.check_clock()
                transfer.accept(api.get_instances_id_file(transfer.listed[uid]["ID"]).raise_for_status().content)


def _json(response: httpx.Response) -> Any:
    return response.raise_for_status().json()


def _unless_gone(response: httpx.Response) -> Any:
    return None if response.status_code == httpx.codes.NOT_FOUND else _json(response)


def _row(resource: Any) -> Row:
    tags = resource.get("PatientMainDicomTags", {}) | resource["MainDicomTags"]
    return {keyword: value.strip() for keyword, value in tags.items() if value} | {"ID": resource["ID"]}
