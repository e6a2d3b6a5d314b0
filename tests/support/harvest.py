"""An archive of past studies in a real Orthanc, and a site that harvests it."""

import gzip
import io
import itertools
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import SimpleITK as sitk

from pacs_apps.analysis import pixels
from pacs_bridge.harvest.run import harvest
from pacs_bridge.records.tables import Harvested
from pacs_models.imaging import preprocess
from pacs_models.imaging.grid import Preprocessed
from pacs_models.tables import read_table
from tests.support.bridge import Desk, Study
from tests.support.hl7 import oru

REPORT = "HISTORY: Fell at home.\nFINDINGS: The left M1 segment is occluded.\nIMPRESSION: Left M1 occlusion."
CORRECTION = REPORT.replace("left", "right").replace("Left", "Right")
_days = (date(2020, 1, 1) + timedelta(30 * number) for number in itertools.count())


def block():
    """The least that passes for a CTA by its headers. It is no head, so only `quick_preprocess` takes it."""
    image = sitk.GetImageFromArray(np.full((26, 8, 8), 40, np.int16))
    image.SetSpacing((20, 20, 4))
    return image


def quick_preprocess(volumes, grid):
    """For tests of the harvest's bookkeeping, which would otherwise spend all their time registering heads."""
    return Preprocessed({role: np.ones(grid.shape, np.float32) for role in volumes}, np.ones(grid.shape, bool), grid)


def preprocess_by(monkeypatch, function):
    for module in (pixels, preprocess):
        monkeypatch.setattr(module, "preprocess", function)


def upload(server, files):
    """As one archive, which is several times quicker than an object at a time."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for number, path in enumerate(files):
            archive.write(path, f"{number}.dcm")
    server.http.post("/instances", content=packed.getvalue()).raise_for_status()


def delete_study(server, study):
    for found in server.http.post("/tools/lookup", content=study.uid).json():
        server.http.delete(f"/studies/{found['ID']}").raise_for_status()


def peer_of(server, protocol="orthanc"):
    if protocol in ("get", "move"):
        return {"host": "127.0.0.1", "port": server.dicom_port, "ae_title": server.ae_title, "retrieve": protocol}
    return {"protocol": protocol, "url": server.url + "/dicom-web" * (protocol == "dicomweb")}


class Harvester(Desk):
    """Each has a month of the archive to itself, so tests can share one Orthanc."""

    def __init__(self, folder, server, *routes, protocol="orthanc", harvest=None, **settings):
        self.server, self.day, self.dataset = server, next(_days), folder / "dataset"
        selection = {"modality": "CT", "since": self.day, "until": self.day + timedelta(29)}
        own = {"source": "archive", "dataset": self.dataset, "spacing": 8, "studies_per_hour": 1e6, **selection}
        settings.setdefault("retention", {"min_free_gb": 0})
        peers = {"archive": peer_of(server, protocol)}
        super().__init__(folder, *routes, peers=peers, harvest=own | (harvest or {}), **settings)

    def set(self, **changes):
        self.settings["harvest"] |= changes
        self.configure()

    def study(self, patient_id, accession, text=REPORT, *, day=0, volume=None, **options):
        """In the archive, and with a final report on the feed unless `text` is None."""
        when = datetime.combine(self.day + timedelta(day), time(9))
        volumes = {"cta": volume or block()}
        study = Study(
            self.folder / accession, volumes, patient_id=patient_id, accession=accession, when=when, **options
        )
        upload(self.server, study.files)
        if text:
            self.hl7(self.report(study, text))
        return study

    def report(self, study, text=REPORT, **options):
        return oru(text, **{"patient_id": study.patient_id, "accession": study.accession, "modality": "CT"} | options)

    def harvest(self, **options):
        return harvest(self.site, **options)

    @property
    def table(self):
        """The dataset's rows, by the accession number that only the ledger can give."""
        accessions = {each.name: each.accession for each in self.rows(Harvested)}
        return {accessions[row["id"]]: row for row in read_table(self.dataset / "dataset.csv").rows}


def bytes_under(*paths):
    """Every file's name and content, unpacked too."""
    files = [file for path in paths for file in ([path] if path.is_file() else path.rglob("*")) if file.is_file()]
    unpacked = [gzip.decompress(file.read_bytes()) for file in files if file.suffix == ".gz"]
    return b"\n".join([*(str(file).encode() + b"\n" + file.read_bytes() for file in files), *unpacked])
