"""A 3D ResNet18 on the whole brain."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from torch import nn

import pacs_models.cuda_runtime  # noqa: F401
from pacs_models.networks.base import Tensors
from pacs_models.networks.classifier import Classifier, ClassifierOptions
from pacs_models.networks.volumes import VolumeOptions, encode_volumes
from pacs_models.sample import Sample
from pacs_models.tasks import Task


def resnet18_encoder(channels: int, width: int = 64) -> nn.Module:
    """[samples, channels, x, y, z] to [samples, 8 × width]. The stem has stride 2, which MONAI's default lacks."""
    from monai.networks.nets import ResNet

    planes = [width, 2 * width, 4 * width, 8 * width]
    encoder: nn.Module = ResNet(
        "basic", [2, 2, 2, 2], planes, n_input_channels=channels, conv1_t_stride=2, feed_forward=False
    )
    return encoder


class ResNet3dOptions(VolumeOptions, ClassifierOptions):
    width: int = Field(64, ge=1)  # channels of the first stage
    mirror: bool = False  # swap the hemispheres of half the training samples


class ResNet3d(Classifier):
    source: ClassVar[Literal["report", "images"]] = "images"
    Options = ResNet3dOptions

    def __init__(self, options: ResNet3dOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.encoder = resnet18_encoder(len(options.roles), options.width)
        self.head = nn.Linear(8 * options.width, len(tasks))

    def encode(self, sample: Sample) -> Tensors:
        return {"image": encode_volumes(sample.images, self.options)}

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        return (
            encoded | {"image": encoded["image"].flip(1)} if self.options.mirror and random.random() < 0.5 else encoded
        )

    def forward(self, batch: Tensors) -> Tensors:
        return {"logits": self.head(self.encoder(batch["image"]))}
