"""The MRI recipes at a size that trains in seconds and offline, and aids with a set rule."""

import functools

import numpy as np
import torch
from transformers import ResNetConfig, ResNetModel, Swinv2Config, Swinv2Model, ViTConfig, ViTModel

from pacs_models.imaging.masks import largest
from pacs_models.recipes import load_recipe
from pacs_models.training.train import train
from tests.support.models import _scratch, cohort
from tests.support.results import FixedModel

CLASSIFIERS = ("mri-deeprisk", "mri-resnet2d", "mri-resnet3d", "mri-densenet", "mri-vit", "mri-swin")
_PICTURE = {"image_size": 32, "patch_size": 4, "initializer_range": 0.15}  # which suits so narrow a network
_HUB = {
    "vit": lambda: ViTModel(
        ViTConfig(hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2, **_PICTURE)
    ),
    "swin": lambda: Swinv2Model(Swinv2Config(embed_dim=24, depths=[1, 1], num_heads=[2, 2], window_size=4, **_PICTURE)),
    "resnet": lambda: ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])),
}


@functools.cache
def hub_stand_in(name):
    """The same class and files as on the hub, tiny, with random weights."""
    torch.manual_seed(0)
    folder = _scratch()
    _HUB[name]().save_pretrained(folder)
    return str(folder)


def reduced(name, **changes):
    """`changes` are keys of the recipe, with `__` for the dot."""
    network = {"spacing": 5, "crop": [160, 190, 160], "width": 8, "blocks": [1, 1, 1, 1]}
    training = {"epochs": 16, "batch_size": 16, "learning_rate": 3e-3}
    if name == "mri-resnet3d":
        network = {"spacing": 8, "width": 4, "coarse": True}
    elif name == "mri-densenet":
        network["slices"] = 5  # a slab as thick as 24 slices at 1 mm
    elif name in ("mri-vit", "mri-swin"):
        network["base"], training["epochs"] = hub_stand_in(name.removeprefix("mri-")), 18
    elif name == "mri-segmenter":
        network = {"spacing": 8, "crop": [160, 192, 160], "filters": [8, 16, 16], "patch": 16, "norm": "batch"}
        training = {"max_steps": 100, "batch_size": 4, "optimiser": "adam", "betas": [0.9, 0.99], "learning_rate": 2e-2}
    elif name == "mri-pgan":
        network = {"spacing": 8, "crop": [192, 192, 160], "width": 8, "blocks": 1, "base": hub_stand_in("resnet")}
        training = {"max_steps": 60, "learning_rate": 1e-2}
    own = {key.replace("__", "."): value for key, value in changes.items()}
    return load_recipe(name, {"network": network, "training": training} | own)


@functools.cache
def tiny(name, *tasks, **changes):
    """A model folder, shared by the run: do not write to it."""
    folder = _scratch()
    train(reduced(name, **changes), cohort("mri", 40), tasks, folder, quiet=True)
    return folder


class FixedAid(FixedModel):
    """As a segmenter it takes what is far brighter than the rest for the tumour. As a synthesiser it copies."""

    def __init__(self, makes, roles, **card):
        super().__init__(roles=roles, makes=makes, **{"name": f"{makes}-maker", **card})
        self.network = self

    def segment(self, images):
        self.samples.append(images)
        voxels = images.volumes[self.card.roles[-1]]
        bright = voxels > 2.5 * np.median(voxels[images.brain_mask])
        return largest(bright) if bright.sum() > 1000 else np.zeros_like(bright)

    def synthesise(self, images):
        return images.volumes[self.card.roles[0]]
