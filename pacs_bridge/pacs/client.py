"""Queries and retrieval, as all three protocols do them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from pacs_bridge.pacs.answers import Answer, Level, Refused, Row, count, is_uid, listed_series, listed_study
from pacs_bridge.pacs.interface import Inbox, ListedSeries, ListedStudy, PeerUnavailable, StudyQuery
from pacs_bridge.pacs.settings import Timeouts
from pacs_bridge.pacs.splitting import Window, every_match
from pacs_bridge.pacs.transfer import Transfer


class Client(ABC):
    def __init__(self, timeouts: Timeouts) -> None:
        self._timeouts = timeouts

    @abstractmethod
    def _find(self, level: Level, keys: Row) -> Answer:
        """One query, asking for the attributes in `RETURNED`."""

    @abstractmethod
    def _fetch(self, transfer: Transfer, uids: list[str] | None) -> None:
        """One attempt at those objects, or at the whole series. Raises `Refused` if another might get further."""

    def _study(self, row: Row) -> ListedStudy:
        return listed_study(row)

    def studies(self, query: StudyQuery) -> Iterator[ListedStudy]:
        asked = (query.study_uid, query.accession, query.modality)
        study_uid, accession, modality = (value.strip() for value in asked)
        window = Window.between(query.first_day, query.last_day)
        if not window.days or any(value.isspace() for value in asked) or (study_uid and not is_uid(study_uid)):
            return
        keys = {
            "StudyInstanceUID": study_uid,
            "AccessionNumber": _tame(accession),
            "ModalitiesInStudy": _tame(modality),
        }
        keys = {keyword: value for keyword, value in keys.items() if value}
        for row in every_match(lambda ranges: self._find("STUDY", keys | ranges), window):
            # A PACS ignores the keys that it does not support, so each is checked again here.
            found = row.get("StudyInstanceUID", "")
            if not is_uid(found) or study_uid not in ("", found) or accession not in ("", row.get("AccessionNumber")):
                continue
            study = self._study(row)
            if (query.first_day or query.last_day) and not (
                study.study_date and study.study_date.toordinal() in window.days
            ):
                continue
            if modality and not study.modalities:
                study = replace(study, modalities=tuple(sorted({series.modality for series in self.series(found)})))
            if not modality or modality in study.modalities:
                yield study

    def series(self, study_uid: str) -> list[ListedSeries]:
        keys = {"StudyInstanceUID": study_uid}
        # Counted first: a series that arrives between the two queries must not look like a cap.
        studies = self._children("STUDY", keys, "StudyInstanceUID").rows
        stated = max((count(row.get("NumberOfStudyRelatedSeries", "")) or 0 for row in studies), default=0)
        answer = self._children("SERIES", keys, "SeriesInstanceUID")
        if answer.capped or len(answer.rows) < stated:
            raise Refused(f"the PACS lists only {len(answer.rows)} of the study's series: raise its limit on results")
        return [listed_series(study_uid, row) for row in answer.rows]

    def instances(self, series: ListedSeries) -> set[str]:
        answer = self._listing(series)
        if answer.capped or len(answer.rows) < (series.instances or 0):
            raise Refused(f"the PACS lists only {len(answer.rows)} of the series' objects: raise its limit on results")
        return {row["SOPInstanceUID"] for row in answer.rows}

    def retrieve(
        self, series: ListedSeries, inbox: Inbox, limit: int | None = None, *, background: bool = False
    ) -> None:
        if not (is_uid(series.study_uid) and is_uid(series.series_uid)):
            raise Refused("the study or series UID is not a UID")
        if limit is not None and len(inbox.held(series.series_uid)) >= limit:
            return
        try:
            listing = self._listing(series)
        except Refused:  # Some archives answer no query below the series.
            listing = Answer([], capped=True)
        transfer = Transfer(series, listing, inbox, self._timeouts, limit, background)
        while not transfer.done:
            before = len(transfer.held)
            failure: PeerUnavailable = Refused("the PACS sent less than it lists")
            try:
                transfer.check_clock()
                self._fetch(transfer, transfer.wanted())
            except PeerUnavailable as error:
                failure = error
            transfer.recount()
            if not transfer.done and (len(transfer.held) <= before or not isinstance(failure, Refused)):
                raise PeerUnavailable(f"{failure} ({transfer})") from None

    def _listing(self, series: ListedSeries) -> Answer:
        keys = {"StudyInstanceUID": series.study_uid, "SeriesInstanceUID": series.series_uid}
        return self._children("IMAGE", keys, "SOPInstanceUID")

    def _children(self, level: Level, parents: Row, unique: str) -> Answer:
        """What lies under those UIDs, each once, less any row that names another parent."""
        if not all(map(is_uid, parents.values())):
            return Answer([])
        answer = self._find(level, parents)
        rows = {
            row[unique]: row
            for row in answer.rows
            if is_uid(row.get(unique, "")) and all(row.get(key, "") in ("", uid) for key, uid in parents.items())
        }
        return Answer(list(rows.values()), answer.capped)


def _tame(value: str) -> str:
    """DICOM has no escape, so a wildcard or list separator is asked for as any one character."""
    return re.sub(r"[*\\,\x00-\x1f]", "?", value)
