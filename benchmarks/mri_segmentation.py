"""mri-segmenter-small, trained on 15 BraTS cases: Dice on the other five, also as served, and a healthy study.

    PACS_BRIDGE_DATA=... python benchmarks/mri_segmentation.py FOLDER

The model is kept in FOLDER, and a second run does not train it again.
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from mri_brats import brats, dice, held_out, public_data, trained

from pacs_apps.phantom_study import write_study
from pacs_apps.request import Request
from pacs_apps.results import SEG_FILE
from pacs_apps.run import run
from pacs_models.dataset import Row
from pacs_models.evaluation.contrasts import without
from pacs_models.imaging.files import read_image, read_native
from pacs_models.model import Model
from pacs_models.roles import Role

REMOVED = {"all four contrasts": (), "no FLAIR": ("flair",), "T1 and T2 alone": ("t1c", "flair")}


def healthy_study(segmenter: Model) -> str:
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(public_data() / "dicom/siemens-volunteer.tar.xz") as tar,
    ):
        tar.extractall(Path(scratch, "study"), filter="data")
        outcome = run(Path(scratch, "study"), Path(scratch, "result"), [segmenter], Request())
    return outcome.findings[0].reason if outcome.findings else f"a false tumour of {outcome.tumour_ml} mL"


def served(segmenter: Model, row: Row, roles: tuple[Role, ...]) -> str:
    """The case as DICOM through the whole application, and its SEG read back against the experts' mask."""
    truth = read_image(row.mask) > 0
    with tempfile.TemporaryDirectory() as scratch:
        study, result = Path(scratch, "study"), Path(scratch, "result")
        write_study(study, read_native({role: row.volumes[role] for role in roles}))
        outcome = run(study, result, [segmenter], Request())
        if outcome.tumour_ml is None:
            return outcome.findings[0].reason
        seg = pydicom.dcmread(result / SEG_FILE)
    true = sitk.GetArrayFromImage(truth) > 0
    found = np.zeros_like(true)
    for group, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        position = list(map(float, group.PlanePositionSequence[0].ImagePositionPatient))
        found[truth.TransformPhysicalPointToIndex(position)[2]] = pixels
    true_ml = true.sum() * np.prod(truth.GetSpacing()) / 1000
    return f"Dice {dice(found, true):.3f}, {outcome.tumour_ml} mL against {true_ml:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    dataset = brats(folder)
    segmenter = trained("mri-segmenter-small", dataset, folder)
    samples = [dataset.sample(row, segmenter.roles) for row in held_out(dataset)]
    for name, removed in REMOVED.items():
        scores = [dice(segmenter.network.segment(without(one, removed).images), one.mask) for one in samples]
        print(f"Whole-tumour Dice, {name}: mean {np.mean(scores):.3f} of", *(f"{score:.3f}" for score in scores))
    print(f"siemens-volunteer (T1 and T2): {healthy_study(segmenter)}")
    for row in held_out(dataset):
        print(f"{row.id} served from DICOM: {served(segmenter, row, segmenter.roles)}")
        print(f"    with T1 and T2 alone: {served(segmenter, row, ('t1', 't2'))}")


if __name__ == "__main__":
    main()
