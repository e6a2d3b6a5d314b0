"""Files DICOM objects under their cases.

The records hold a row per series and association, written before its first file. So each image costs one file and
no transaction, and after a crash the open rows say which folders to look at again.
"""

import time
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from pydicom import Dataset
from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from pacs_apps.results import MANUFACTURER
from pacs_bridge.archive import make_folder
from pacs_bridge.matching import StudyIdentity, header_text, same_id
from pacs_bridge.pacs.identity import identify, read_header
from pacs_bridge.records.database import touch
from pacs_bridge.records.documents import aliases_of
from pacs_bridge.records.tables import Carriage, Case, Event, Transfer, new_uid
from pacs_bridge.site import Site
from pacs_hl7.messages import PatientId


class Asked(Enum):
    """Why an object comes. A PACS need not say that it is answering a C-MOVE, so a push looks like that too."""

    UNKNOWN = auto()
    FOR_A_CASE = auto()
    FOR_HARVEST = auto()


@dataclass
class _Carried:
    transfer_id: int
    folder: Path
    last_image_at: float = 0


class Arrival:
    """What one association, or one fetch, brings. `close` must follow."""

    def __init__(self, site: Site, receiver: str, calling_ae: str = "", called_ae: str = "") -> None:
        self.site, self.association = site, new_uid()
        self.sender = {"receiver": receiver, "calling_ae": calling_ae, "called_ae": called_ae}
        self.carried: dict[tuple[str, ...], _Carried] = {}
        self.unstored: set[str] = set()

    def put(self, part10: bytes, asked: Asked = Asked.UNKNOWN) -> None:
        """Returns once the object is on disk. Our own results, routed back, are dropped: the archive has them."""
        found = identify(part10)
        study_uid, series_uid, sop_uid = found.study_uid, found.series_uid, found.sop_uid
        archive, key = self.site.archive, (study_uid, series_uid, found.patient_id, found.issuer)
        for_a_case = asked is Asked.FOR_A_CASE or (asked is Asked.UNKNOWN and key in self.carried)
        if not for_a_case and (inbox := archive.harvest_inbox(study_uid)).is_dir():
            archive.store(inbox, series_uid, sop_uid, part10)
        elif asked is not Asked.FOR_HARVEST and found.manufacturer != MANUFACTURER:
            self.unstored.add(sop_uid)
            if key not in self.carried:
                self.carried[key] = self._open(read_header(part10), pulled=asked is Asked.FOR_A_CASE)
            archive.store(self.carried[key].folder, series_uid, sop_uid, part10, pushed=asked is Asked.UNKNOWN)
            self.carried[key].last_image_at = time.time()
            self.unstored.remove(sop_uid)

    def _open(self, header: Dataset, *, pulled: bool) -> _Carried:
        study, series_uid = StudyIdentity.of(header), header_text(header, "SeriesInstanceUID")
        folder = self.site.archive.images(study.study_uid)
        with self.site.records.write() as session:
            make_folder(folder)
            case = _case_for(session, study, header)
            transfer = Transfer(
                case_id=case.id,
                association=self.association,
                series_uid=series_uid,
                modality=header_text(header, "Modality"),
                description=header_text(header, "SeriesDescription"),
                patient_id=study.patient.value,
                issuer=study.patient.issuer,
                pulled=pulled,
                **self.sender,
            )
            session.add(transfer)
            session.flush()
            # Another case has this series if the PACS has moved it to another study.
            touch(session, Case.id.in_(select(Transfer.case_id).where(Transfer.series_uid == series_uid)))
        return _Carried(transfer.id, folder)

    def close(self, *, released: bool) -> None:
        if not self.carried:
            return
        with self.site.records.write() as session:
            for each in self.carried.values():
                if each.last_image_at and (transfer := session.get(Transfer, each.transfer_id)):
                    transfer.last_image_at = each.last_image_at
            # A series with an object that was refused has not ended, however politely the sender leaves.
            _close(self.site, session, self.association, released=released and not self.unstored)


def abort_open_transfers(site: Site, receiver: str, before: float) -> None:
    """At a start: what this receiver was taking in when it died has not ended."""
    with site.records.write() as session:
        still_open = select(Transfer.association).where(
            Transfer.carriage == Carriage.OPEN, Transfer.receiver == receiver, Transfer.started_at < before
        )
        for association in set(session.scalars(still_open)):
            _close(site, session, association, released=False)


def _case_for(session: Session, study: StudyIdentity, header: Dataset) -> Case:
    case = session.scalar(select(Case).where(Case.study_uid == study.study_uid))
    if case is None:
        case = Case(study_uid=study.study_uid, patient_id=study.patient.value, issuer=study.patient.issuer)
        session.add(case)
    owner = PatientId(case.patient_id, case.issuer or "")
    if owner.value == study.patient.value or any(same_id(owner, each) for each in aliases_of(session, study.patient)):
        adopt_particulars(case, header)
    session.flush()
    return case


def adopt_particulars(case: Case, header: Dataset) -> None:
    """A PACS corrects a study by sending it again, so the newest word wins where there is one."""
    study = StudyIdentity.of(header)
    if case.patient_id == study.patient.value:
        case.issuer = case.issuer or study.patient.issuer
    case.accession = study.accession or case.accession or ""
    case.birth_date = study.birth_date or case.birth_date
    case.study_date = study.study_date or case.study_date
    case.patient_name = header_text(header, "PatientName") or case.patient_name or ""
    case.description = header_text(header, "StudyDescription") or case.description or ""


def _close(site: Site, session: Session, association: str, *, released: bool) -> None:
    transfers = session.scalars(select(Transfer).where(Transfer.association == association)).all()
    for transfer in transfers:
        transfer.carriage = Carriage.ENDED if released else Carriage.ABORTED
    if transfers and not released:
        max(transfers, key=lambda each: each.last_image_at).cut = True
    for case in session.scalars(select(Case).where(Case.id.in_({each.case_id for each in transfers}))):
        case.instances = len(site.archive.image_files(case.study_uid))
        own = [each for each in transfers if each.case_id == case.id]
        text = f"{len(own)} series from {own[0].calling_ae}" + ("" if released else ", broken off")
        session.add(Event(case_id=case.id, text=f"Received {text}; {case.instances} objects are here."))
    changed: ColumnElement[bool] = Transfer.association == association
    if released:
        # The sender has taken up the series that it was cut off in, so those that it sent before the cut are whole.
        resumed = select(Transfer.association).where(
            Transfer.cut, Transfer.series_uid.in_({each.series_uid for each in transfers})
        )
        made_good = Transfer.association.in_(set(session.scalars(resumed)))
        session.execute(update(Transfer).where(made_good).values(carriage=Carriage.ENDED, cut=False))
        changed |= made_good
    touch(session, Case.id.in_(select(Transfer.case_id).where(changed)))
