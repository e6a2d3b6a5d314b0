"""The 20 BraTS cases as a dataset, which the MRI benchmarks share. A hash of the name holds out five."""

import csv
import hashlib
import json
import os
import time
from pathlib import Path

import numpy as np
import torch

from pacs_models.dataset import Dataset, Row, read_dataset
from pacs_models.imaging.grid import PREPROCESSING_VERSION
from pacs_models.model import Model, load_model
from pacs_models.training.train import train

FILES = {"t1": "t1", "t1c": "t1ce", "t2": "t2", "flair": "flair", "mask": "seg"}
HELD_OUT = 5


def public_data() -> Path:
    return Path(os.environ["PACS_BRIDGE_DATA"]).resolve()


def brats(folder: Path) -> Dataset:
    """The volumes are stripped and co-registered already, so they are read as they are."""
    cases = sorted((public_data() / "nifti/brats").glob("Brats*"), key=lambda case: _hash(case.name))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "dataset.json").write_text(json.dumps({"format": 1, "preprocessing_version": PREPROCESSING_VERSION}))
    with (folder / "dataset.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "split", *FILES])
        for rank, case in enumerate(cases):
            paths = [case / f"{name}.nii.gz" for name in FILES.values()]
            table.writerow([case.name, "test" if rank < HELD_OUT else "train", *paths])
    return read_dataset(folder)


def held_out(dataset: Dataset) -> list[Row]:
    return [row for row in dataset.rows if row.cells["split"] == "test"]


def trained(recipe: str, dataset: Dataset, folder: Path) -> Model:
    fresh, wall, cpu = not (folder / recipe).exists(), time.perf_counter(), time.process_time()
    train(recipe, dataset, [], folder / recipe)
    if fresh:
        wall, cpu = (time.perf_counter() - wall) / 60, (time.process_time() - cpu) / 60
        print(f"{recipe} trained in {wall:.1f} minutes ({cpu:.1f} of CPU time), {torch.get_num_threads()} threads")
    return load_model(folder / recipe)


def dice(found: np.ndarray, true: np.ndarray) -> float:
    return float(2 * (found & true).sum() / (found.sum() + true.sum()))


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()
