"""A PACS just big enough for the demo: it keeps what it is sent, a folder to a study."""

from pathlib import Path

from pydicom import dcmread
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from pacs_bridge.archive import digest

AE_TITLE = "DEMOPACS"


class DemoPacs:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder, self.port = folder, port
        self.ae = AE(AE_TITLE)
        self.ae.maximum_associations = 32
        self.ae.add_supported_context("1.2.840.10008.1.1")
        for context in AllStoragePresentationContexts:
            self.ae.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)

    def start(self) -> None:
        self.ae.start_server(("127.0.0.1", self.port), block=False, evt_handlers=[(evt.EVT_C_STORE, self._store)])

    def stop(self) -> None:
        self.ae.shutdown()

    def study(self, study_uid: str) -> Path:
        return self.folder / digest(study_uid)[:12]

    def results(self, study_uid: str, modality: str = "SR") -> list[Path]:
        """What has been sent to it, oldest series first."""
        files = self.study(study_uid).glob(f"{modality}-*.dcm")
        return sorted(files, key=lambda path: int(dcmread(path, specific_tags=["SeriesNumber"]).SeriesNumber))

    def _store(self, event: evt.Event) -> int:
        sent = event.dataset
        folder = self.study(sent.StudyInstanceUID)
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{'SR' if sent.Modality == 'SR' else 'OT'}-{digest(sent.SOPInstanceUID)[:12]}.part"
        partial.write_bytes(event.encoded_dataset())
        partial.replace(partial.with_suffix(".dcm"))
        return 0
