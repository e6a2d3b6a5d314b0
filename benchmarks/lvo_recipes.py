"""The five LVO recipes over several seeds, on SYNTHETIC phantoms and a grid that suits two cores.

    python benchmarks/lvo_recipes.py OUT [--seeds 3] [--pairs 1000] [--labelled 402] [--fresh 300]

It writes three cohorts that share no patient, and gives them to `pacs-bridge compare`, whose table and plots go to
OUT/comparison. Then, for each contrastive stage 1, it scores retrieval and zero-shot on the fresh cohort, beside a
control that learnt from shuffled pairs, and counts the sides that `lvo` names. The same command again resumes.
All recipes get the same grid, width, epochs and learning rates. None of this says anything of real CTA.
"""

import argparse
import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np

from pacs_bridge.cli import build
from pacs_models.dataset import Dataset, read_dataset
from pacs_models.evaluation.metrics import auc
from pacs_models.model import load_model
from pacs_models.phantoms.cohort import TABLE, write_cohort
from pacs_models.pretraining.losses import recall_at
from pacs_models.pretraining.scoring import Embedder
from pacs_models.pretraining.stages import STAGE1, pretrain
from pacs_models.recipes import load_recipe

SHARED = [
    "network.spacing=4",
    "network.crop=[136,120,104]",
    "network.width=8",
    "network.coarse=true",
    "training.epochs=12",
    "training.learning_rate=0.001",
    "training.schedule=cosine",
]
FIRST = ["stage1.training.epochs=8", "stage1.training.learning_rate=0.002"]
TEXT = [*FIRST, "stage1.network.base=sentence-transformers/all-MiniLM-L6-v2", "stage1.network.frozen=true"]
OWN = {"lvo-sc": [], "lvo-smc": FIRST, "lvo-ssc": TEXT, "lvo-sscm": FIRST, "lvo": TEXT}
POSITIVE = ["Occlusion of the left M1 segment.", "Occlusion of the right M1 segment."]
NEGATIVE = ["No arterial occlusion."]


def cohort(folder: Path, count: int, seed: int) -> Dataset:
    folder = folder.with_name(f"{folder.name}-{count}")
    return read_dataset(
        folder / TABLE if (folder / "dataset.json").exists() else write_cohort(folder, "cta", count, seed)
    )


def print_stage1(name: str, folders: list[Path], fresh: Dataset) -> None:
    labels = [int(row.cells["lvo"]) for row in fresh.rows]
    embedders = [Embedder(folder) for folder in folders]
    recall = statistics.mean(recall_at(each.similarities(fresh), 10) for each in embedders)
    scores = [[score for score, _ in each.zero_shot(fresh, POSITIVE, NEGATIVE)] for each in embedders]
    area = statistics.mean(auc(labels, each) for each in scores)
    print(f"{name:14} recall@10 {recall:.3f} (chance {10 / len(labels):.3f})   zero-shot AUC {area:.3f}")


def print_sides(folders: list[Path], fresh: Dataset) -> None:
    right = [
        finding.side == row.cells["side"]
        for folder in folders
        for row, (finding,) in zip(fresh.rows, load_model(folder).predict_dataset(fresh), strict=True)
        if finding.side and row.cells["lvo"] == "1"
    ]
    print(f"lvo names the correct side in {sum(right)} of {len(right)} true positives ({np.mean(right):.1%}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    for option, default in (("--seeds", 3), ("--pairs", 1000), ("--labelled", 402), ("--fresh", 300)):
        parser.add_argument(option, type=int, default=default)
    asked = parser.parse_args()
    names = ("pairs", "labelled", "fresh")
    pairs, labelled, fresh = (cohort(asked.out / name, vars(asked)[name], seed) for seed, name in enumerate(names, 1))

    results = asked.out / "comparison"
    settings = SHARED + [f"{name}:{setting}" for name, own in OWN.items() for setting in own]
    command = ["compare", *OWN, "--data", labelled.path, "--pairs", pairs.path, "--outside", fresh.path]
    command += ["--task", "lvo", "--seeds", asked.seeds, "--out", results, *(f"--set={each}" for each in settings)]
    build()(list(map(str, command)), standalone_mode=False)

    def models(name: str) -> list[Path]:
        return [results / "models" / name / f"seed-{seed}" for seed in range(asked.seeds)]

    print(f"\nSYNTHETIC: {len(fresh.rows)} fresh phantoms, mean of {asked.seeds} seeds (the control has one).")
    print_sides(models("lvo"), fresh)
    for name in ("lvo-ssc", "lvo-sscm", "lvo"):
        print_stage1(name, [folder / STAGE1 for folder in models(name)], fresh)
    texts = np.random.default_rng(0).permutation([row.text for row in pairs.rows]).tolist()
    shuffled = pairs.subset(replace(row, text=text) for row, text in zip(pairs.rows, texts, strict=True))
    pretrain(load_recipe("lvo", SHARED + TEXT), shuffled, asked.out / "shuffled", leave_out=(), quiet=True)
    print_stage1("lvo, shuffled", [asked.out / "shuffled"], fresh)


if __name__ == "__main__":
    main()
