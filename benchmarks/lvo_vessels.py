"""An LVO model on vessel trees that were labelled on real CTAs, placed in phantom heads: whole, cut, and sham cut.

    python benchmarks/lvo_vessels.py [MODEL...] [--native] [--only whole "left M1" ...]

The trees are in $PACS_BRIDGE_DATA/nifti/cta/vessel-labels (TopCoW, University Hospital Zurich). The heads, the contrast
and the cuts are SYNTHETIC. With no model, lvo-tiny is trained on 200 generated trees, as in the demo. Heads are drawn
on the model's grid; with --native they are drawn at 1.5 mm, tilted, and preprocessed, which takes seconds each.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from pacs_models.evaluation.metrics import auc
from pacs_models.imaging.geometry import array_of
from pacs_models.imaging.grid import Grid, Preprocessed
from pacs_models.imaging.preprocess import preprocess
from pacs_models.model import load_model
from pacs_models.phantoms.canvas import Canvas, Pose
from pacs_models.phantoms.cohort import write_cohort
from pacs_models.phantoms.real_trees import RealTree, in_head
from pacs_models.phantoms.vessels import Blood
from pacs_models.sample import Sample
from pacs_models.training.train import train

VARIANTS = {
    "whole": lambda tree, side: tree.whole(),
    "sham": lambda tree, side: tree.cut_distal_branch(side),
    "left M1": lambda tree, side: tree.cut_m1("left"),
    "right M1": lambda tree, side: tree.cut_m1("right"),
    "M1, half refilled": lambda tree, side: tree.cut_m1(side, collaterals=0.5),
    "M1, all refilled": lambda tree, side: tree.cut_m1(side, collaterals=1),
    "both M1": lambda tree, side: tree.cut_m1("left", "right"),
    "basilar": lambda tree, side: tree.cut_basilar(),
}


def head(blood: Blood, seed: int, grid: Grid | None) -> Preprocessed:
    rng = np.random.default_rng(seed)
    if grid is None:
        return preprocess(in_head(blood, seed, Canvas.scanner(1.5, Pose(tuple(rng.uniform(-10, 10, 3))))))
    voxels = array_of(in_head(blood, seed, Canvas.standard(grid, rng))["cta"])
    return Preprocessed({"cta": voxels}, voxels != 0, grid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--native", action="store_true")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if not asked.models:
            asked.models = [Path(scratch, "lvo-tiny")]
            train("lvo-tiny", write_cohort(Path(scratch, "cohort"), "cta", 200), ["lvo"], asked.models[0], quiet=True)
        models = [load_model(folder) for folder in asked.models]

    answers = defaultdict(list)  # (model, variant): (finding, the side that was cut)
    for seed, path in enumerate(sorted(Path(os.environ["PACS_BRIDGE_DATA"], "nifti/cta/vessel-labels").glob("*.gz"))):
        tree, either = RealTree.read(path), ("left", "right")[seed % 2]
        for variant in dict.fromkeys(["whole", *asked.only]):
            images = head(VARIANTS[variant](tree, either), seed, None if asked.native else models[0].card.grid)
            side = {"left M1": "left", "right M1": "right"}.get(variant, either if variant.startswith("M1") else None)
            for number, model in enumerate(models):
                answers[number, variant].append((model.predict([Sample(images=images)])[0][0], side))

    for (number, variant), given in sorted(answers.items(), key=lambda item: item[0][0]):
        if variant == "whole":
            print(f"\n{models[number].folder}: real trees in SYNTHETIC heads")
        called = [(finding, side) for finding, side in given if finding.label == "occlusion"]
        line = f"{variant:18} called occluded {len(called):2} of {len(given)}"
        line += f", {sum(not finding.side for finding, _ in called):2} with no side"
        if variant != "whole":
            scores = [finding.probability for finding, _ in answers[number, "whole"] + given]
            line += f"   AUC against whole {auc([0] * len(given) + [1] * len(given), scores):.3f}"
        if given[0][1] and any(finding.side for finding, _ in called):
            line += f"   correct side {sum(finding.side == side for finding, side in called)} of {len(called)}"
        print(line)


if __name__ == "__main__":
    main()
