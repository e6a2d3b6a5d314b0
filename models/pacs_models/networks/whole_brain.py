"""Classifiers that are one image encoder and a head. Stage 1 trains the same encoders on reports."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from torch import nn

from pacs_models.networks.base import Tensors
from pacs_models.networks.classifier import Classifier, ClassifierOptions, mean_auc
from pacs_models.networks.contrast_dropout import DropoutOptions, drop_contrasts
from pacs_models.networks.volumes import encode_volumes
from pacs_models.sample import Sample
from pacs_models.tasks import Task


class EncoderOptions(DropoutOptions):
    width: int = Field(64, ge=1)  # An encoder's features number 8 × width.
    coarse: bool = False  # ResNet: a 3³ stem and no pooling after it, which suits voxels of 3 mm and more
    patch: int = Field(16, ge=1)  # transformer: voxels along the edge of a patch
    layers: int = Field(12, ge=1)  # transformer
    mirror: bool = False  # swap the hemispheres of half the training samples


class WholeBrainOptions(EncoderOptions, ClassifierOptions):
    pass


class Encoder(nn.Module):
    """[samples, roles, x, y, z] to [samples, features]."""

    features: int

    def __init__(self, options: EncoderOptions) -> None:
        super().__init__()
        self.features = 8 * options.width


class WholeBrainClassifier(Classifier):
    source: ClassVar[Literal["report", "images"]] = "images"
    Options = WholeBrainOptions
    encoder_class: ClassVar[type[Encoder]]

    def __init__(self, options: WholeBrainOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.folder = folder
        self.encoder = self.encoder_class(options)
        self.head = self.make_head()

    def make_head(self) -> nn.Module:
        return nn.Linear(self.encoder.features, len(self.tasks))

    def encode(self, sample: Sample) -> Tensors:
        return {"image": encode_volumes(sample.images, self.options)}

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        flip = self.options.mirror and random.random() < 0.5
        image = drop_contrasts(encoded["image"], self.options, random)
        return encoded | {"image": image.flip(1) if flip else image}

    def forward(self, batch: Tensors) -> Tensors:
        return {"logits": self.head(self.encoder(batch["image"]))}

    def validation_score(self, outputs: Tensors) -> float:
        """One less the AUC, as in the CTA paper. The loss breaks ties, and stands in where the rows hold one class."""
        area, loss = mean_auc(outputs["logits"], outputs["labels"]), super().validation_score(outputs)
        return loss if area is None else 1 - area + 1e-7 * loss
