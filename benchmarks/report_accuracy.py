"""`report` beside the TF-IDF floor and a cohort-only baseline, by repeated cross-validation on glioma.csv.

The texts are written by language models, so the figures test the software and say nothing of clinical accuracy.
Every model is fitted and tuned inside the training folds, on `text`, and scored on both styles of the other patients.
The `report` recipe is the second of two designs that were scored here, so its figure is a little optimistic.

    PACS_BRIDGE_DATA=... python benchmarks/report_accuracy.py [--repeats 5] [--task idh]
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import torch
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from pacs_models.dataset import read_dataset
from pacs_models.networks import network_class
from pacs_models.networks.base import Example
from pacs_models.recipes import load_recipe
from pacs_models.sample import Sample
from pacs_models.tasks import load_task

RECIPES = ("report", "report-tfidf")
STYLES = ("text", "text_other_style")
FOLDS = 5
RESAMPLES = 2000


def held_out_scores(networks, examples, labels, cohorts, repeats):
    """{(model, style): [repeats, patients]}"""
    scores = {(name, style): np.zeros((repeats, len(labels))) for name in (*RECIPES, "cohort") for style in STYLES}
    for repeat in range(repeats):
        torch.manual_seed(repeat)
        for inside, outside in StratifiedKFold(FOLDS, shuffle=True, random_state=repeat).split(labels, labels):
            for name, network in networks.items():
                network.fit([examples[index] for index in inside])
                for style in STYLES:
                    encoded = [network.encode(Sample(examples[index].row.cells[style])) for index in outside]
                    scores[name, style][repeat, outside] = network.infer(encoded)["logits"][:, 0]
            for index in outside:
                same = labels[inside][cohorts[inside] == cohorts[index]]
                for style in STYLES:
                    scores["cohort", style][repeat, index] = (same.sum() + labels[inside].mean()) / (len(same) + 1)
    return scores


def mean_auc(scores, labels, groups):
    """Over the repeats, counting only pairs of patients in the same group."""
    wins = pairs = 0
    for group in set(groups):
        positive = labels[groups == group] == 1
        count = positive.sum()
        wins += rankdata(scores[:, groups == group], axis=1)[:, positive].sum(1).mean() - count * (count + 1) / 2
        pairs += count * (~positive).sum()
    return wins / pairs if pairs else np.nan


def compare(title, scores, labels, groups):
    """Intervals are from a bootstrap over patients, the same draw for every model."""
    random = np.random.default_rng(0)
    strata = [
        np.flatnonzero((labels == label) & (groups == group)) for label in (0, 1) for group in sorted(set(groups))
    ]
    draws = [np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata]) for _ in range(RESAMPLES)]
    draws.insert(0, np.arange(len(labels)))
    aucs = {key: np.array([mean_auc(s[:, d], labels[d], groups[d]) for d in draws]) for key, s in scores.items()}
    lines = {name: aucs[name, "text"] for name in (*RECIPES, "cohort") if (name, "text") in aucs}
    lines |= {f"report minus {name}": lines["report"] - lines[name] for name in list(lines)[1:]}
    lines |= {f"{name}, loss on the other style": lines[name] - aucs[name, STYLES[1]] for name in RECIPES}
    print(f"  {title}: {len(labels)} patients, {labels.sum():.0f} positive")
    for name, values in lines.items():
        low, high = np.percentile(values[1:], [2.5, 97.5])
        print(f"    {name:40}{values[0]:7.3f}  ({low:.3f} to {high:.3f})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--task", action="append", help="By default idh, codeletion and grade.")
    arguments = parser.parse_args()
    dataset = read_dataset(Path(os.environ["PACS_BRIDGE_DATA"]) / "reports/glioma.csv")
    tasks = [load_task(name) for name in arguments.task or ("idh", "codeletion", "grade")]
    networks = {}  # Kept over folds and tasks, so that each text is read once.
    for recipe in map(load_recipe, RECIPES):
        architecture = network_class(recipe.architecture)
        networks[recipe.name] = architecture(architecture.Options(**recipe.network), tasks[:1])
    for task in tasks:
        known = zip(dataset.rows, dataset.labels(task), strict=True)
        examples = [Example(dataset, row, (float(label),)) for row, label in known if label is not None]
        labels = np.array([example.labels[0] for example in examples])
        cohorts = np.array([example.row.cells["cohort"] for example in examples])
        scores = held_out_scores(networks, examples, labels, cohorts, arguments.repeats)
        print(f"{task.name}: AUC with 95% intervals, {arguments.repeats} × {FOLDS} folds, model-written texts")
        compare("overall", scores, labels, np.zeros(len(labels)))
        scores = {key: values for key, values in scores.items() if key[0] != "cohort"}
        compare("within cohorts", scores, labels, cohorts)
        for cohort in sorted(set(cohorts)):
            inside = cohorts == cohort
            if 0 < (positives := labels[inside].sum()) < inside.sum():
                areas = {
                    name: mean_auc(scores[name, "text"][:, inside], labels[inside], cohorts[inside]) for name in RECIPES
                }
                print(f"    {cohort} ({positives:.0f} of {inside.sum()}):", *(f"{n} {a:.3f}" for n, a in areas.items()))
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
