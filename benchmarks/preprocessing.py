"""One three-contrast MRI study from NIfTI files to the 256³ grid: ours beside ANTs and ROBEX.

    PACS_BRIDGE_DATA=... python benchmarks/preprocessing.py [--paper] [--ants]

Ours is the median of warm runs. A peer takes minutes, so it runs once, timed after its imports.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import preprocessing_peer as peer
import SimpleITK as sitk

from pacs_models.imaging.files import read_native
from pacs_models.imaging.geometry import shrink
from pacs_models.imaging.grid import Grid
from pacs_models.imaging.intensity import normalise
from pacs_models.imaging.preprocess import preprocess
from pacs_models.imaging.template import T1_PATH

FILES = {"t1": "T1W.nii.gz", "t2": "T2W.nii.gz", "flair": "FLAIR.nii.gz"}
PEERS = {"paper": ("The paper's recipe (N4 shrink 2)", 2, 60), "ants": ("ANTs at its defaults (shrink 4)", 4, 30)}


def ours(paths):
    start = time.perf_counter()
    head = preprocess(read_native(paths), Grid((256, 256, 256)))
    for role, voxels in head.volumes.items():
        normalise(voxels, head.brain_mask, role)
    return time.perf_counter() - start


def coarsened(paths, spacing, folder):
    for role, image in read_native(paths).items():
        sitk.WriteImage(shrink(image, spacing), folder / FILES[role])
    sitk.WriteImage(shrink(sitk.ReadImage(T1_PATH), spacing), folder / "template.nii.gz")
    return {role: folder / FILES[role] for role in paths}, folder / "template.nii.gz"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag, (name, _, _) in PEERS.items():
        parser.add_argument(f"--{flag}", action="store_true", help=name)
    parser.add_argument("--study", default="patient01_study1", help="a study of ms-brain-masks that has a T2")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--venv", type=Path, default=peer.ENVIRONMENT, help="where the peers are installed")
    parser.add_argument("--coarsen", type=float, metavar="MM", help="only to try the script: shrink the input first")
    options = parser.parse_args()
    study = Path(os.environ["PACS_BRIDGE_DATA"]) / "nifti" / "ms-brain-masks" / options.study
    paths, template = {role: study / name for role, name in FILES.items()}, T1_PATH
    with tempfile.TemporaryDirectory() as folder:
        if options.coarsen:
            paths, template = coarsened(paths, options.coarsen, Path(folder))
        first, *warm = (ours(paths) for _ in range(options.repeats + 1))
        median = statistics.median(warm)
        print(f"pacs-bridge: {median:.2f} s warm ({min(warm):.2f} to {max(warm):.2f}), {first:.1f} s the first time")
        for flag, (name, factor, target) in PEERS.items():
            if getattr(options, flag):
                steps = peer.run(options.venv, "pipeline", paths=[*paths.values()], template=template, shrink=factor)
                total, parts = sum(steps.values()), ", ".join(f"{step} {s:.0f}" for step, s in steps.items())
                print(f"{name}: {total:.0f} s ({parts}); ratio {total / median:.0f}, target {target}", flush=True)


if __name__ == "__main__":
    main()
