"""mri-segmenter-small, trained on 15 BraTS cases: Dice on the other five, and the gate on a healthy study.

    PACS_BRIDGE_DATA=... python benchmarks/mri_segmentation.py FOLDER

The model is kept in FOLDER, and a second run does not train it again.
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from mri_brats import brats, dice, held_out, public_data, trained

from pacs_apps.request import Request
from pacs_apps.run import run
from pacs_models.evaluation.contrasts import without
from pacs_models.model import Model

REMOVED = {"all four contrasts": (), "no FLAIR": ("flair",), "T1 and T2 alone": ("t1c", "flair")}


def healthy_study(segmenter: Model) -> str:
    with (
        tempfile.TemporaryDirectory() as scratch,
        tarfile.open(public_data() / "dicom/siemens-volunteer.tar.xz") as tar,
    ):
        tar.extractall(Path(scratch, "study"), filter="data")
        outcome = run(Path(scratch, "study"), Path(scratch, "result"), [segmenter], Request())
    return outcome.findings[0].reason if outcome.findings else f"a false tumour of {outcome.tumour_ml} mL"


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


if __name__ == "__main__":
    main()
