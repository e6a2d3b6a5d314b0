"""DIMSE statuses in words. A peer's error comment is never quoted: it may name the patient."""

from collections.abc import Mapping

from pydicom import Dataset
from pynetdicom.status import GENERAL_STATUS, code_to_category

from pacs_bridge.pacs.answers import Refused
from pacs_bridge.pacs.interface import PeerUnavailable

Meanings = Mapping[int, tuple[str, str]]


def code_of(status: Dataset, peer: object, request: str) -> int:
    if "Status" not in status:
        raise PeerUnavailable(f"{peer} stalled or broke off during {request}")
    return int(status.Status)


def in_words(code: int, meanings: Meanings) -> str:
    category, meaning = meanings.get(code, (code_to_category(code), ""))
    return f"status {code:04X} ({meaning or category})"


def require_success(status: Dataset, peer: object, request: str, meanings: Meanings = GENERAL_STATUS) -> None:
    code = code_of(status, peer, request)
    if code_to_category(code) not in ("Success", "Warning"):
        raise Refused(f"{peer} answered {request} with {in_words(code, meanings)}")
