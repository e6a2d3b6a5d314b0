"""Classifiers that read axial slices of every contrast as the channels of one picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, PositiveInt
from torch import nn

from pacs_models.dataset import Row
from pacs_models.errors import InputError, UnfitInput
from pacs_models.imaging.files import read_labels
from pacs_models.networks.backbones import PretrainedBackbone, densenet, resnet
from pacs_models.networks.base import Tensors
from pacs_models.networks.brain_box import BrainBox
from pacs_models.networks.classifier import Classifier, ClassifierOptions
from pacs_models.networks.contrast_dropout import DropoutOptions, drop_contrasts
from pacs_models.sample import NO_MASK, Sample
from pacs_models.tasks import Task

SMALLEST = 32  # pixels along an edge; the convolutional backbones halve it five times


class SliceOptions(DropoutOptions, ClassifierOptions):
    through: Literal["tumour", "brain"] = "tumour"  # neighbours of the largest tumour area, or equidistant ones
    slices: PositiveInt = 1
    read_mask: bool = False  # the tumour's mask, as one more contrast
    backbone: Literal["resnet", "bottleneck-resnet", "densenet", "pretrained"] = "resnet"
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (3, 4, 6, 3)  # in each stage
    width: int = Field(64, ge=2)
    attention: bool = False  # ResNets
    base: str = ""  # pretrained: a name on the hub, or a folder
    mirror: bool = True  # swap the hemispheres of half the training samples


class SliceClassifier(Classifier):
    source: ClassVar[Literal["report", "images"]] = "images"
    Options = SliceOptions

    def __init__(self, options: SliceOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        if min(options.shape[:2]) < SMALLEST and options.backbone != "pretrained":
            raise InputError(f"A slice needs {SMALLEST} pixels along each edge: lower network.spacing.")
        self.needs_mask = options.through == "tumour" or options.read_mask
        channels = (len(options.roles) + options.read_mask) * options.slices
        self.encoder = _backbone(options, channels, folder)
        with torch.no_grad():
            features = self.encoder.eval()(torch.zeros(1, channels, SMALLEST, SMALLEST)).shape[1]
        self.head = nn.Linear(features, len(tasks))

    def lacks(self, row: Row) -> str | None:
        if self.needs_mask and row.mask is None:
            return "no mask (`pacs-bridge segment` adds them)"
        return "an empty mask" if self.needs_mask and row.mask and not read_labels(row.mask).any() else None

    def encode(self, sample: Sample) -> Tensors:
        if self.needs_mask and (sample.mask is None or not sample.mask.any()):
            raise UnfitInput(NO_MASK)
        view = BrainBox.of(sample.images, self.options)
        return {"image": view.slices(self._levels(view, sample), sample.mask if self.options.read_mask else None)}

    def _levels(self, view: BrainBox, sample: Sample) -> NDArray[np.intp]:
        count, heights = self.options.slices, view.box[2]
        levels = np.linspace(heights.start, heights.stop - 1, count + 2)[1:-1]
        if self.options.through == "tumour" and sample.mask is not None:
            steps = np.arange(count) - (count - 1) // 2
            levels = sample.mask.sum(axis=(0, 1)).argmax() + steps * self.options.spacing / view.images.grid.spacing
        return np.asarray(np.floor(levels + 0.5), np.intp)

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        image, roles = encoded["image"], len(self.roles)
        image = torch.cat([drop_contrasts(image[:roles], self.options, random), image[roles:]])
        return encoded | {"image": image.flip(2) if self.options.mirror and random.random() < 0.5 else image}

    def forward(self, batch: Tensors) -> Tensors:
        return {"logits": self.head(self.encoder(batch["image"].flatten(1, 2)))}

    def save(self, folder: Path) -> None:
        if isinstance(self.encoder, PretrainedBackbone):
            self.encoder.model.config.save_pretrained(folder)
        super().save(folder)


def _backbone(options: SliceOptions, channels: int, folder: Path | None) -> nn.Module:
    if options.backbone == "pretrained":
        return PretrainedBackbone(channels, options.base, folder)
    if options.backbone == "densenet":
        return densenet(channels, options.blocks, options.width)
    bottleneck = options.backbone == "bottleneck-resnet"
    return resnet(channels, options.blocks, options.width, bottleneck=bottleneck, attention=options.attention)
