"""One CTA of 182 × 218 × 182 through the paper's ResNet18 on the CPU: ours, beside eager PyTorch on MONAI's network.

    python benchmarks/lvo_inference.py [--repeats 3]

The model takes one real training step at full size first. Both sides start from the same input tensor and the same
weights. "float32" is what a CPU without bfloat16 instructions gets, and what a close call costs on top.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch

from pacs_models.card import CARD
from pacs_models.dataset import read_dataset
from pacs_models.imaging.grid import Grid
from pacs_models.model import load_model
from pacs_models.networks.classifier import Classifier
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.recipes import load_recipe
from pacs_models.splits import Splits
from pacs_models.training.train import train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        dataset, folder = read_dataset(write_cohort(Path(scratch), "cta", 3, 0, Grid())), Path(scratch, "model")
        recipe = load_recipe("lvo-sc", {"training.max_steps": 1, "training.batch_size": 1})
        card = train(recipe, dataset, ["lvo"], folder, splits=Splits(dataset.rows), quiet=True)
        # After one step every answer is a close call. A trained model's lie far from its threshold.
        clear = card.model_copy(update={"heads": (card.heads[0].model_copy(update={"threshold": 0.99}),)})
        (folder / CARD).write_text(clear.model_dump_json())
        plain, model = load_model(folder, fast=False).network, load_model(folder)
        sample = dataset.sample(dataset.rows[0], ["cta"])

    encoded = plain.encode(sample)
    sides = {
        "eager PyTorch": lambda: plain.head(plain.encoder.resnet(encoded["image"][None])),
        "ours": lambda: model.network.infer([encoded])["logits"],
        "ours, float32": lambda: Classifier.infer(model.network, [encoded])["logits"],
    }
    seconds, logits = {name: [] for name in sides}, {}
    with torch.no_grad():
        for _ in range(repeats + 1):
            for name, run in sides.items():
                start = time.perf_counter(), time.process_time()
                logits[name] = float(run())
                seconds[name].append((time.perf_counter() - start[0], time.process_time() - start[1]))
    medians = {
        name: [statistics.median(kind) for kind in zip(*times[1:], strict=True)] for name, times in seconds.items()
    }
    print(
        f"{torch.get_num_threads()} threads; bfloat16 {'in use' if model.network.cuts is not None else 'not available'}"
    )
    eager_wall, eager_cpu = medians["eager PyTorch"]
    for name, (wall, cpu) in medians.items():
        print(
            f"{name:14} {wall:.2f} s ({eager_wall / wall:.2f}×)   CPU {cpu:.2f} s ({eager_cpu / cpu:.2f}×)"
            f"   logit differs by {abs(logits[name] - logits['eager PyTorch']):.1e}"
        )


if __name__ == "__main__":
    main()
