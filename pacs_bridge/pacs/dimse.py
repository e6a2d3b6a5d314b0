"""A PACS that speaks DIMSE: C-ECHO, C-STORE, and Study Root C-FIND with C-GET or C-MOVE."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.filereader import read_file_meta_info
from pydicom.multival import MultiValue
from pynetdicom import build_context, build_role
from pynetdicom.association import Association
from pynetdicom.status import (
    QR_FIND_SERVICE_CLASS_STATUS,
    QR_MOVE_SERVICE_CLASS_STATUS,
    STORAGE_SERVICE_CLASS_STATUS,
    code_to_category,
)

from pacs_bridge.pacs import contexts
from pacs_bridge.pacs.answers import RETURNED, Answer, Level, Refused, Row, is_uid
from pacs_bridge.pacs.association import Peer
from pacs_bridge.pacs.client import Client
from pacs_bridge.pacs.commitment import require_commitment
from pacs_bridge.pacs.contexts import FIND, GET, MOVE, VERIFICATION
from pacs_bridge.pacs.framing import Message
from pacs_bridge.pacs.interface import BACKGROUND_MESSAGE_ID, PeerUnavailable
from pacs_bridge.pacs.settings import DimseSettings
from pacs_bridge.pacs.status import code_of, in_words, require_success
from pacs_bridge.pacs.transfer import Transfer
from pacs_bridge.pacs.wire import Receiver, has_spoken

PENDING = (0xFF00, 0xFF01)
OUT_OF_RESOURCES = range(0xA700, 0xA800)
UNKNOWN_DESTINATION = 0xA801
DOES_NOT_MATCH = 0xA900
MEDIUM, LOW = 0, 2
UIDS_PER_REQUEST = 500  # an explicit-VR value holds 64 KiB
RECOUNT_SECONDS = 0.1

Responses = Iterator[tuple[Dataset, Dataset | None]]


class DimsePacs(Client):
    def __init__(self, settings: DimseSettings, own_ae_title: str, commitments: Path | None = None) -> None:
        super().__init__(settings.timeouts)
        self._settings, self._own_ae_title, self._commitments = settings, own_ae_title, commitments
        self._peer = Peer(settings, own_ae_title)

    def echo(self) -> None:
        with self._peer.associate([build_context(VERIFICATION)]) as association:
            require_success(association.send_c_echo(), self._peer, "C-ECHO")

    def store(self, files: Sequence[Path]) -> None:
        if self._settings.storage_commitment and not self._commitments:
            raise ValueError("storage commitment needs the folder that the listener shares")
        if not files:
            return
        metas = [read_file_meta_info(file) for file in files]
        kinds = [(meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID) for meta in metas]
        with self._peer.associate(contexts.for_sending(kinds)) as association:
            accepted = {(cx.abstract_syntax, cx.transfer_syntax[0]) for cx in association.accepted_contexts}
            for sop_class, syntax in kinds:  # before any is sent, so that no result arrives in part
                usable = contexts.PLAIN if syntax in contexts.PLAIN else [syntax]
                if not any((sop_class, one) in accepted for one in usable):
                    raise Refused(f"{self._peer} does not accept {sop_class.name} in {syntax.name}")
            for file in files:
                status = association.send_c_store(dcmread(file), priority=MEDIUM)
                require_success(status, self._peer, "C-STORE", STORAGE_SERVICE_CLASS_STATUS)
        if self._settings.storage_commitment and self._commitments:
            objects: dict[str, str] = {meta.MediaStorageSOPInstanceUID: meta.MediaStorageSOPClassUID for meta in metas}
            require_commitment(self._peer, objects, self._commitments, self._timeouts.commitment)

    def _find(self, level: Level, keys: Row) -> Answer:
        rows: list[Row] = []
        deadline = time.monotonic() + self._timeouts.overall
        query = _identifier(level, dict.fromkeys(RETURNED[level], "") | keys)
        with self._peer.associate([build_context(FIND, [*contexts.PLAIN])]) as association:
            for status, match in association.send_c_find(query, FIND, priority=MEDIUM):
                if (code := code_of(status, self._peer, "C-FIND")) not in PENDING:
                    break
                if match is None:
                    raise Refused(f"{self._peer} answered C-FIND with a match that cannot be read")
                if time.monotonic() > deadline:
                    raise PeerUnavailable(f"{self._peer} took more than {self._timeouts.overall:g} s over C-FIND")
                rows.append({keyword: _text(match.get(keyword)) for keyword in RETURNED[level]})
        if code_to_category(code) in ("Cancel", "Warning") or (rows and code in OUT_OF_RESOURCES):
            return Answer(rows, capped=True)
        require_success(status, self._peer, "C-FIND", QR_FIND_SERVICE_CLASS_STATUS)
        return Answer(rows)

    def _fetch(self, transfer: Transfer, uids: list[str] | None) -> None:
        keys = {"StudyInstanceUID": transfer.series.study_uid, "SeriesInstanceUID": transfer.series.series_uid}
        request = self._move if self._settings.retrieve == "move" else self._get
        whole = uids is None
        if uids:
            status = request(
                transfer, _identifier("IMAGE", keys | {"SOPInstanceUID": "\\".join(uids[:UIDS_PER_REQUEST])})
            )
            # Refused outright, with no object tried: this archive retrieves nothing smaller than a series.
            whole = (status.Status == DOES_NOT_MATCH or status.Status >> 12 == 0xC) and not _total(status)
        if whole:
            status = request(transfer, _identifier("SERIES", keys))
            if status.Status == 0 or status.get("NumberOfFailedSuboperations"):
                transfer.announce(_total(status))
        if status.Status:
            hint = f": add {self._own_ae_title} to its destinations" if status.Status == UNKNOWN_DESTINATION else ""
            raise Refused(
                f"{self._peer} ended C-{self._settings.retrieve.upper()} with "
                f"{in_words(status.Status, QR_MOVE_SERVICE_CLASS_STATUS)}{hint}"
            )

    def _get(self, transfer: Transfer, identifier: Dataset) -> Dataset:
        classes = {sop_class for row in transfer.listed.values() if is_uid(sop_class := row.get("SOPClassUID", ""))}
        storage = contexts.for_receiving(classes, transfer.series.modality)
        roles = [build_role(uid, scp_role=True) for uid in {str(context.abstract_syntax) for context in storage}]
        errors: list[Exception] = []

        def store(message: Message, syntax: str) -> tuple[int, str]:
            try:
                if transfer.enough or message.data_set is None:
                    raise Refused("more came than was asked for" if transfer.enough else "an object is over 2 GB")
                return 0 if transfer.accept(message.part10(syntax)) else DOES_NOT_MATCH, ""
            except Exception as error:  # noqa: BLE001  In the association's thread, so it is raised from `check`.
                errors.append(error)
                return OUT_OF_RESOURCES[0], ""

        def check() -> None:
            if errors:
                raise errors[0]
            transfer.check_clock()

        proposed = [build_context(GET, [*contexts.PLAIN]), *storage]
        with self._peer.associate(proposed, roles, receiver=Receiver(store)) as association:
            if all(context.abstract_syntax != GET for context in association.accepted_contexts):
                raise Refused(f"{self._peer} does not accept C-GET: set retrieve to move")
            return self._final(association, association.send_c_get(identifier, GET, *_marks(transfer)), check)

    def _move(self, transfer: Transfer, identifier: Dataset) -> Dataset:
        whole = identifier.QueryRetrieveLevel == "SERIES"
        untouched, recounted = 0 if whole else len(transfer.held), time.monotonic()

        def check() -> None:
            nonlocal recounted
            if time.monotonic() - recounted > RECOUNT_SECONDS:
                transfer.recount()
                transfer.check_clock()
                if whole and transfer.enough:
                    raise Refused("more is coming than was asked for")
                recounted = time.monotonic()

        with self._peer.associate([build_context(MOVE, [*contexts.PLAIN])]) as association:
            responses = association.send_c_move(identifier, self._own_ae_title, MOVE, *_marks(transfer))
            status = self._final(association, responses, check)
        # The final response can precede the last image.
        sent = _total(status) - (status.get("NumberOfFailedSuboperations") or 0)
        uncounted = status.Status == 0 and "NumberOfCompletedSuboperations" not in status
        transfer.recount()
        _wait_until(lambda: transfer.done or (not uncounted and len(transfer.held) >= untouched + sent), check)
        return status

    def _final(self, association: Association, responses: Responses, check: Callable[[], None]) -> Dataset:
        """Progress is what reaches the inbox: archives move without a word, and say Pending without moving."""
        while True:
            _wait_until(lambda: has_spoken(association), check)
            status, _ = next(responses)
            if code_of(status, self._peer, f"C-{self._settings.retrieve.upper()}") not in PENDING:
                return status


def _wait_until(condition: Callable[[], bool], check: Callable[[], None]) -> None:
    while not condition():
        check()
        time.sleep(0.005)
    check()


def _marks(transfer: Transfer) -> tuple[int, int]:
    """Message ID and priority."""
    return (BACKGROUND_MESSAGE_ID, LOW) if transfer.background else (1, MEDIUM)


def _total(status: Dataset) -> int:
    return sum(status.get(f"NumberOf{kind}Suboperations") or 0 for kind in ("Completed", "Warning", "Failed"))


def _identifier(level: Level, keys: Row) -> Dataset:
    identifier = Dataset()
    identifier.QueryRetrieveLevel = level
    if not all(value.isascii() for value in keys.values()):
        identifier.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in keys.items():  # unchecked, because pydicom's warning would quote the value
        identifier.add(DataElement(keyword, dictionary_VR(keyword), value or None, validation_mode=config.IGNORE))
    return identifier


def _text(value: object) -> str:
    return "\\".join(map(str, value)) if isinstance(value, MultiValue) else str(value or "").strip()
