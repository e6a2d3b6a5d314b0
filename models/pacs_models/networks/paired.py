"""What the stage 1 networks share: an image encoder, and rows that pair a volume with its report."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

from pacs_models.dataset import Row
from pacs_models.errors import InputError
from pacs_models.networks import network_class
from pacs_models.networks.base import Example, Network, Tensors
from pacs_models.networks.volumes import encode_volumes
from pacs_models.networks.whole_brain import EncoderOptions, WholeBrainClassifier
from pacs_models.pretraining.losses import info_nce_loss, joint_batch, recall_at, soft_clip_loss
from pacs_models.sample import Sample
from pacs_models.tasks import Task
from pacs_models.text.mirror import swap_sides

RECALLS = (1, 5, 10)


class PairedOptions(EncoderOptions):
    encoder: str = "resnet3d"  # the architecture of stage 2


class PairedNetwork(Network):
    """The image encoder has the name that it has in stage 2, which is how its weights get there."""

    source: ClassVar[Literal["report", "images"]] = "images"

    def __init__(self, options: PairedOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        classifier = network_class(options.encoder)
        if not issubclass(classifier, WholeBrainClassifier):
            raise InputError(f"The architecture {options.encoder} has no whole-brain encoder to pretrain.")
        self.encoder = classifier.encoder_class(options)

    def lacks(self, row: Row) -> str | None:
        return None if row.text else "no text"

    def understands(self, text: str) -> bool:
        return bool(text.strip())

    def encode_report(self, text: str) -> Tensor:
        raise NotImplementedError

    def encode(self, sample: Sample) -> Tensors:
        return {"image": encode_volumes(sample.images, self.options)}

    def encode_example(self, example: Example) -> Tensors:
        text = example.row.text or ""
        mirrored = {"mirrored report": self.encode_report(swap_sides(text))} if self.options.mirror else {}
        return self.encode(example.sample()) | {"report": self.encode_report(text)} | mirrored

    def augment(self, encoded: Tensors, random: np.random.Generator) -> Tensors:
        if self.options.mirror and random.random() < 0.5:
            return {"image": encoded["image"].flip(1), "report": encoded["mirrored report"]}
        return {"image": encoded["image"], "report": encoded["report"]}


class ContrastiveOptions(PairedOptions):
    projection: int = Field(256, ge=2)
    loss: Literal["paper", "infonce"] = "paper"
    temperature: float | None = Field(None, gt=0)  # by default 1 in the paper's loss; InfoNCE learns it from 0.07


class Projection(nn.Module):
    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.linear, self.residual, self.norm = nn.Linear(features, size), nn.Linear(size, size), nn.LayerNorm(size)

    def forward(self, features: Tensor) -> Tensor:
        projected = self.linear(features)
        normed: Tensor = self.norm(projected + self.residual(gelu(projected)))
        return normed.float()


class Contrastive(PairedNetwork):
    """CLIP. A subclass supplies `report_vectors`."""

    def __init__(self, options: ContrastiveOptions, tasks: Sequence[Task], folder: Path | None = None) -> None:
        super().__init__(options, tasks, folder)
        self.image_projection = Projection(self.encoder.features, options.projection)
        if options.loss == "infonce":
            self.log_temperature = nn.Parameter(torch.tensor(options.temperature or 0.07).log())

    def image_vectors(self, images: Tensor) -> Tensor:
        return self.image_projection.forward(self.encoder(images))

    def report_vectors(self, reports: Tensor) -> Tensor:
        raise NotImplementedError

    def contrast(self, images: Tensor, reports: Tensor) -> Tensor:
        images, reports = joint_batch(images), joint_batch(reports)
        with torch.autocast(images.device.type, enabled=False):  # Products reach 256, where bfloat16 counts in twos.
            if self.options.loss == "paper":
                return soft_clip_loss(images, reports, self.options.temperature or 1.0)
            return info_nce_loss(images, reports, self.log_temperature.exp().clamp(min=0.01))

    def loss(self, batch: Tensors, phase: str) -> Tensor:
        return self.contrast(self.image_vectors(batch["image"]), self.report_vectors(batch["report"]))

    def validation_outputs(self, batch: Tensors) -> Tensors:
        return {"images": self.image_vectors(batch["image"]), "reports": self.report_vectors(batch["report"])}

    def validation_score(self, outputs: Tensors) -> float:
        """One less the mean recall at 1, 5 and 10, of reports from images and of images from reports."""
        similarities = normalize(outputs["images"]) @ normalize(outputs["reports"]).T
        return 1 - float(np.mean([recall_at(way, k) for way in (similarities, similarities.T) for k in RECALLS]))
