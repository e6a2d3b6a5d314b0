"""Training and inference on a GPU at each recipe's full size, beside the same network in a stock PyTorch loop.

    python -m benchmarks.gpu [RECIPE...] [--steps 36]

It downloads nothing: pretrained models are built at their size with RANDOM weights, and the data are 1 mm phantoms.
Stock is float32 with PyTorch's defaults, fed by a DataLoader that has as many workers as ours and keeps nothing.
"Stock, no reading" repeats one batch that is already on the GPU. Ours is timed from its second epoch on.
"""

import argparse
import logging
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from pacs_models.dataset import read_dataset
from pacs_models.imaging.grid import Grid
from pacs_models.model import load_model
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.pretraining.stages import stage1_recipe
from pacs_models.splits import Splits
from pacs_models.training.examples import examples_for
from pacs_models.training.loop import Loop
from pacs_models.training.train import train
from tests.support.full_size import full_size, kind_and_tasks

RECIPES = ["report-roberta", "lvo", "lvo-sc", "lvo-ssc", "mri-resnet3d", "mri-resnet2d", "mri-segmenter", "mri-pgan"]
HEADS = 4  # drawn; rows repeat them
EPOCH = 6  # steps
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def phantoms(folder, kind, grid):
    if kind == "reports":  # Three in one fill an encoder's window, as real reports do.
        dataset = read_dataset(write_cohort(folder, kind, 100))
        return dataset.subset(replace(row, text=row.text.split("IMPRESSION")[0] * 3) for row in dataset.rows)
    with ThreadPoolExecutor() as pool:
        parts = list(
            pool.map(lambda seed: read_dataset(write_cohort(folder / str(seed), kind, 1, seed, grid)), range(HEADS))
        )
    return parts[0].subset(part.rows[0] for part in parts)


def repeated(dataset, count, tasks):
    rows = (dataset.rows[number % len(dataset.rows)] for number in range(count))
    return dataset.subset(
        replace(row, id=str(number), cells=row.cells | dict.fromkeys(tasks, str(number % 2)))
        for number, row in enumerate(rows)
    )


def now():
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def our_training(recipe, dataset, tasks, out):
    """Seconds a step, and the number of workers."""
    took, step, workers = [], Loop._step, []

    def timed(loop, *arguments):
        began = now()
        loss = step(loop, *arguments)
        took.append(now() - began)
        workers.append(loop.workers)
        return loss

    with patch.object(Loop, "_step", timed):
        train(recipe, dataset, tasks, out, splits=Splits(dataset.rows), quiet=True)
    return statistics.mean(took[EPOCH + 1 :]), workers[0]


class Decoded(Dataset):
    def __init__(self, network, examples):
        self.network, self.examples = network, examples

    def __len__(self):
        return 10**5

    def __getitem__(self, index):
        encoded = self.network.encode_example(self.examples[index % len(self.examples)])
        return self.network.augment(encoded, np.random.default_rng(index))


def stock_training(network, dataset, settings, workers):
    """Seconds a step, with the DataLoader and without."""
    examples = list(examples_for(network, dataset).values())
    if network.makes:
        network.prepare(examples)
    optimisers = {phase: torch.optim.Adam(parameters, 1e-5) for phase, parameters in network.train().phases().items()}

    def timed(batches):
        ends = []
        for batch in map(network.to_device, batches):
            for phase, optimiser in optimisers.items():
                optimiser.zero_grad()
                network.loss(batch, phase).backward()
                optimiser.step()
            ends.append(now())
        return (ends[-1] - ends[0]) / (len(ends) - 1), batch

    options = {"collate_fn": network.collate, "num_workers": workers, "pin_memory": DEVICE == "cuda"}
    loader = DataLoader(Decoded(network, examples), settings.batch_size, **options)
    fed, batch = timed(islice(loader, settings.max_steps))
    return fed, timed(repeat(batch, EPOCH))[0]


def latency(model, sample):
    """Milliseconds from a sample to its answer."""
    aid = model.card.makes and (model.network.segment if model.card.makes == "mask" else model.network.synthesise)
    took = []
    for _ in range(4):
        began = now()
        aid(sample.images) if aid else model.probabilities([sample])
        took.append(now() - began)
    return 1000 * statistics.median(took[1:])


def print_table_rate(model, dataset):
    samples = [dataset.sample(row) for row in dataset.rows] * 5
    times = [now()]
    for groups in ([samples], [[sample] for sample in samples]):
        for group in groups:
            model.probabilities(group)
        times.append(now())
    together, singly = len(samples) / np.diff(times)
    print(f"{'':16} a table: {together:.0f} reports a second; one at a time, {singly:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--steps", type=int, default=36)
    parser.add_argument("--spacing", type=float, default=1.0, help="Of the phantoms, in mm.")
    asked = parser.parse_args()
    logging.disable(logging.WARNING)  # that nothing is calibrated
    grid = Grid(tuple(round(length / asked.spacing) for length in Grid().shape), asked.spacing)
    print(torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU", f"torch {torch.__version__}", sep=", ")
    print(f"{'':16} {'Training, samples a second':^33} {'One answer, ms':>18}")
    print(f"{'':16} {'ours':>7} {'stock':>7} no reading {'ratio':>6} {'ours':>10} {'stock':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        cohorts = {}
        for name in asked.recipes:
            (kind, tasks), out = kind_and_tasks(name), Path(scratch, name)
            recipe = full_size(name, {"training.max_steps": max(asked.steps, EPOCH + 2), "training.epochs": 1000})
            if recipe.stage1 and not recipe.stage1.optional:
                recipe, tasks = stage1_recipe(recipe), []
            if kind not in cohorts:
                cohorts[kind] = phantoms(Path(scratch, kind), kind, grid)
            size = recipe.training.batch_size
            dataset = repeated(cohorts[kind], EPOCH * size * recipe.training.accumulation, tasks)
            seconds, workers = our_training(recipe, dataset, tasks, out)
            ours, plain = size * recipe.training.accumulation / seconds, load_model(out, fast=False)
            answer = ""
            if tasks or plain.card.makes:
                sample = dataset.sample(dataset.rows[0], plain.roles)
                answer = f"{latency(load_model(out), sample):10.1f} {latency(plain, sample):7.1f}"
            fed, unfed = (
                size / seconds for seconds in stock_training(plain.network, dataset, recipe.training, workers)
            )
            print(f"{recipe.name:16} {ours:7.1f} {fed:7.1f} {unfed:10.1f} {ours / fed:5.1f}× {answer}", flush=True)
            if kind == "reports":
                print_table_rate(load_model(out), cohorts[kind])


if __name__ == "__main__":
    main()
