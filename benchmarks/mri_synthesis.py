"""FLAIR from T1, T1c and T2 on five held-out BraTS cases: mri-pgan-small beside a linear regression.

Then the two answers to a missing FLAIR, synthesis and contrast dropout, by the Dice of one segmenter.

    PACS_BRIDGE_DATA=... python benchmarks/mri_synthesis.py FOLDER

Models are kept in FOLDER. Give the one that mri_segmentation.py used, and its segmenter is not trained again.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from mri_brats import brats, dice, held_out, trained
from sklearn.linear_model import LinearRegression

from pacs_models.evaluation.contrasts import without
from pacs_models.imaging.grid import Preprocessed
from pacs_models.imaging.intensity import normalise
from pacs_models.monai_loading import load_monai

SOURCES = ("t1", "t1c", "t2")
ROLES = (*SOURCES, "flair")


def z_scores(images: Preprocessed, roles: tuple) -> np.ndarray:
    """[brain voxels, roles]"""
    return np.stack([normalise(images.volumes[r], images.brain_mask, r)[images.brain_mask] for r in roles], axis=1)


def likeness(made: np.ndarray, images: Preprocessed) -> tuple[float, float]:
    """PSNR and SSIM over the brain alone, with the real FLAIR's range as the peak."""
    load_monai()
    from monai.metrics.regression import compute_ssim_and_cs

    brain = images.brain_mask
    real = normalise(images.volumes["flair"], brain, "flair")
    low, peak = real.min(), np.ptp(real)
    pair = [torch.from_numpy(np.pad((one - low) * brain, 3))[None, None].float() for one in (made, real)]
    ssim, _ = compute_ssim_and_cs(*pair, 3, [7] * 3, [1.5] * 3, data_range=float(peak))
    return 10 * np.log10(peak**2 / np.square(made - real)[brain].mean()), ssim[0, 0].numpy()[brain].mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    dataset = brats(folder)
    pgan = trained("mri-pgan-small", dataset, folder).network
    test = held_out(dataset)
    voxels = np.concatenate([z_scores(dataset.sample(r, ROLES).images, ROLES) for r in dataset.rows if r not in test])
    regression = LinearRegression().fit(voxels[:, :-1], voxels[:, -1])

    def regress(images: Preprocessed) -> np.ndarray:
        made = np.zeros(images.brain_mask.shape, np.float32)
        made[images.brain_mask] = regression.predict(z_scores(images, SOURCES))
        return made

    samples = [dataset.sample(row, ROLES) for row in test]
    lacking = [without(sample, ["flair"]).images for sample in samples]
    made = {"pGAN": list(map(pgan.synthesise, lacking)), "linear regression": list(map(regress, lacking))}
    for name, flairs in made.items():
        psnr, ssim = np.array([likeness(flair, one.images) for flair, one in zip(flairs, samples, strict=True)]).T
        print(f"{name}: PSNR {psnr.mean():.2f} dB {psnr.round(1)}, SSIM {ssim.mean():.3f} {ssim.round(3)}")

    segmenter = trained("mri-segmenter-small", dataset, folder).network
    inputs = {"the real FLAIR": [sample.images for sample in samples], "no FLAIR (contrast dropout)": lacking}
    for name, flairs in made.items():
        filled = [replace(one, volumes=one.volumes | {"flair": f}) for one, f in zip(lacking, flairs, strict=True)]
        inputs[f"FLAIR by {name}"] = filled
    for name, heads in inputs.items():
        scores = [dice(segmenter.segment(head), one.mask) for head, one in zip(heads, samples, strict=True)]
        print(f"Whole-tumour Dice with {name}: {np.mean(scores):.3f}")


if __name__ == "__main__":
    main()
