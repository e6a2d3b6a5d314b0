"""Storage commitment. The result may reach the listener, in another process, so it is handed over in a folder."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydicom import Dataset
from pydicom.uid import generate_uid
from pynetdicom import AE, build_context, evt

from pacs_bridge.pacs.answers import is_uid
from pacs_bridge.pacs.association import Peer
from pacs_bridge.pacs.contexts import COMMITMENT, COMMITMENT_INSTANCE
from pacs_bridge.pacs.interface import PeerUnavailable
from pacs_bridge.pacs.status import require_success

SAME_ASSOCIATION_SECONDS = 2  # some archives report only after we have released
REQUEST_COMMITMENT = 1
INVALID_ARGUMENT = 0x0115


def accept_reports(listener: AE, folder: Path) -> tuple[Any, Callable[..., tuple[int, None]], list[Path]]:
    """Let a listener take commitment results. Add what this returns to its `evt_handlers`."""
    listener.add_supported_context(COMMITMENT, scu_role=True, scp_role=True)
    return evt.EVT_N_EVENT_REPORT, _record, [folder]


def _record(event: evt.Event, folder: Path) -> tuple[int, None]:
    report = event.event_information
    transaction = str(report.get("TransactionUID", ""))
    if not is_uid(transaction) or not (waiting := folder / f"{transaction}.waiting").exists():
        return INVALID_ARGUMENT, None
    kept, failed = (
        {str(item.get("ReferencedSOPInstanceUID")) for item in report.get(sequence) or ()}
        for sequence in ("ReferencedSOPSequence", "FailedSOPSequence")
    )
    waiting.write_text("\n".join(kept - failed))
    waiting.rename(waiting.with_suffix(".committed"))
    return 0, None


def require_commitment(peer: Peer, objects: dict[str, str], folder: Path, seconds: float) -> None:
    """Return once the peer has taken responsibility for every object (SOP Instance UID to SOP class)."""
    request = Dataset()
    request.TransactionUID = generate_uid(None)
    request.ReferencedSOPSequence = [_reference(sop_class, uid) for uid, sop_class in objects.items()]
    waiting = folder / f"{request.TransactionUID}.waiting"
    result = waiting.with_suffix(".committed")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    waiting.touch(mode=0o600)
    try:
        handlers = [(evt.EVT_N_EVENT_REPORT, _record, [folder])]
        with peer.associate([build_context(COMMITMENT)], handlers=handlers) as association:
            status, _ = association.send_n_action(request, REQUEST_COMMITMENT, COMMITMENT, COMMITMENT_INSTANCE)
            require_success(status, peer, "the storage commitment request")
            _appears(result, min(seconds, SAME_ASSOCIATION_SECONDS))
            time.sleep(0.05)  # for our answer to a report on this association to leave before the release
        if not _appears(result, seconds - SAME_ASSOCIATION_SECONDS):
            raise PeerUnavailable(
                f"{peer} sent no storage commitment result in {seconds:g} s: does it know our listener's address?"
            )
        if lost := objects.keys() - result.read_text().split():
            raise PeerUnavailable(f"{peer} did not commit to keeping {len(lost)} of {len(objects)} objects")
    finally:
        waiting.unlink(missing_ok=True)
        result.unlink(missing_ok=True)


def _reference(sop_class: str, uid: str) -> Dataset:
    item = Dataset()
    item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, uid
    return item


def _appears(path: Path, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return path.exists()
